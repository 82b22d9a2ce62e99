//! The range of each column in a site's own rows, and the reports that are out of all proportion to them.

use serde::{Deserialize, Serialize};

use super::rows::{Row, Rows};

/// How many widths of a range a report may lie outside it.
const PLAUSIBLE: f64 = 100.0;
/// The same in multiples of a constant's size, since it has no width to judge by.
const BESIDE_CONSTANT: f64 = 1000.0;
/// The largest score that a report may give a class.
const LARGEST_SCORE: f64 = 10.0;

type Range = (f64, f64);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ranges {
    /// The least and greatest value of each feature, and then of the first output.
    pub columns: Vec<Range>,
    pub rows: u64,
}

pub(super) fn widened((low, high): Range, x: f64) -> Range {
    (if x < low { x } else { low }, if x > high { x } else { high })
}

fn is_near(x: f64, (low, high): Range) -> bool {
    let limit = if high > low { PLAUSIBLE * (high - low) } else { BESIDE_CONSTANT * high.abs().max(1.0) };
    x.is_nan() || low > high || (low - x).max(x - high) <= limit
}

fn cell(row: &Row<'_>, column: usize) -> f64 {
    *row.x.get(column).unwrap_or_else(|| &row.y[0])
}

impl Ranges {
    pub fn new(width: usize) -> Self {
        Self { columns: vec![(f64::INFINITY, f64::NEG_INFINITY); width + 1], rows: 0 }
    }

    pub fn observe(&mut self, labels: &Rows) {
        for row in labels.iter() {
            let (features, output) = self.columns.split_at_mut(row.x.len());
            let cells = features.iter_mut().zip(row.x).chain(output.iter_mut().zip(row.y));
            cells.for_each(|(range, x)| *range = widened(*range, *x));
        }
        self.rows += labels.len() as u64;
    }

    /// Whether the site has had several labels, and all of them equal.
    pub fn is_stuck(&self) -> bool {
        self.rows > 1 && self.columns.last().is_some_and(|(low, high)| low == high)
    }

    /// For each report, whether it can share a scaling with the site's own rows. Those may be few and close
    /// together, so it is enough to be near the range that they span with the `witnesses` from other links.
    pub fn admit(&self, reports: &Rows, witnesses: &[&Rows], classifies: bool) -> Vec<bool> {
        let mut spans = std::collections::BTreeMap::new();
        let is_plausible = |report: Row<'_>| {
            let mut columns = self.columns.iter().take(report.x.len() + usize::from(!classifies)).enumerate();
            let with_others = |column, own| {
                let others = witnesses.iter().flat_map(|rows| rows.iter());
                let others = others.filter(|row| row.tag.link != report.tag.link);
                others.map(|row| cell(&row, column)).fold(own, widened)
            };
            let scores = if classifies { report.y } else { &[] };
            scores.iter().all(|score| score.abs() < LARGEST_SCORE)
                && columns.all(|(column, own)| {
                    let (x, key) = (cell(&report, column), (report.tag.link, column));
                    is_near(x, *own)
                        || is_near(x, *spans.entry(key).or_insert_with(|| with_others(column, *own)))
                })
        };
        reports.iter().map(is_plausible).collect()
    }
}
