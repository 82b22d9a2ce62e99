//! The order in which an array's rows are learned.
//!
//! A learner takes its rows for a stream, and forgets early ones when later ones differ. An array that was sorted
//! looks like a stream that never stops changing, so its rows are mixed first.

use numpy::ndarray::{ArrayView1, ArrayView2};

/// The fewest rows that can be told to be sorted on purpose.
const FEWEST_SORTED: usize = 12;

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
    let is_grouped = |mut classes: Vec<f64>| {
        classes.dedup();
        classes.sort_by(f64::total_cmp);
        classes.len() > 1 && classes.is_sorted_by(|a, b| a < b)
    };
    let labels = learned(labels.view());
    labels.len() >= FEWEST_SORTED
        && (x.columns().into_iter().any(|column| is_monotonic(&learned(column)))
            || if classifies { is_grouped(labels) } else { is_monotonic(&labels) })
}

/// Each row's index, as often as it repeats. If `mixed`, every stretch of them is spread over the whole array.
pub(super) fn visits(repeats: &[u64], mixed: bool) -> impl Iterator<Item = usize> {
    let mut total = 0;
    let ends: Vec<_> = repeats
        .iter()
        .map(|count| {
            total += count;
            total
        })
        .collect();
    // Steps of the golden ratio fill a circle evenly, and reach every place once if they share no factor with it.
    let golden = (total as f64 * 0.381_966_011_250_105) as u64;
    let step = if mixed { (golden..total).find(|step| gcd(*step, total) == 1).unwrap_or(1) } else { 1 };
    let places = std::iter::successors(Some(0), move |place| Some((place + step) % total.max(1)));
    (0..total).zip(places).map(move |(_, place)| ends.partition_point(|end| *end <= place))
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
