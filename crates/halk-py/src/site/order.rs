//! The order in which an array's rows are learned.
//!
//! A learner takes its rows for a stream, and forgets early ones when later ones differ. An array that was sorted
//! looks like a stream that never stops changing, so its rows are mixed first.

use numpy::ndarray::{ArrayView1, ArrayView2};

/// The fewest rows that can be told to be sorted on purpose.
const FEWEST_SORTED: usize = 12;
/// Labels that step one way this many times for each step back are sorted files, joined. A real series is rougher.
const STEPS_PER_BREAK: usize = 50;

/// Whether the rows that are learned are sorted by a feature or by the label, or grouped by class.
pub(super) fn is_sorted(
    x: &ArrayView2<'_, f64>,
    labels: &ArrayView1<'_, f64>,
    repeats: &[u64],
    classifies: bool,
) -> bool {
    let learned = |column: ArrayView1<'_, f64>| {
        let values = column.into_iter().zip(repeats).filter(|(value, count)| **count > 0 && !value.is_nan());
        values.map(|(value, _)| *value).collect::<Vec<_>>()
    };
    let is_monotonic = |values: &[f64]| {
        values.first() != values.last() && (values.is_sorted() || values.iter().rev().is_sorted())
    };
    let is_in_sorted_runs = |values: &[f64]| {
        let rises = values.windows(2).filter(|pair| pair[0] < pair[1]).count();
        let falls = values.windows(2).filter(|pair| pair[0] > pair[1]).count();
        rises.max(falls) > STEPS_PER_BREAK * rises.min(falls)
    };
    let is_grouped = |mut classes: Vec<f64>| {
        classes.dedup();
        classes.sort_by(f64::total_cmp);
        classes.len() > 1 && classes.is_sorted_by(|a, b| a < b)
    };
    let labels = learned(labels.view());
    labels.len() >= FEWEST_SORTED
        && (x.columns().into_iter().any(|column| is_monotonic(&learned(column)))
            || if classifies { is_grouped(labels) } else { is_in_sorted_runs(&labels) })
}

/// Each row's index, as often as it repeats. If `mixed`, every stretch of them is spread over the whole array.
pub(super) fn visits(repeats: &[u64], mixed: bool) -> Box<dyn Iterator<Item = usize> + '_> {
    let rows = repeats.iter().enumerate().flat_map(|(row, count)| std::iter::repeat_n(row, *count as usize));
    if !mixed {
        return Box::new(rows);
    }
    // Steps of the golden ratio fill a circle evenly, and put neighbours, such as a row's repeats, far apart.
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let mut places: Vec<_> = (0_u64..).map(|place| place.wrapping_mul(GOLDEN)).zip(rows).collect();
    places.sort_unstable();
    Box::new(places.into_iter().map(|(_, row)| row))
}
