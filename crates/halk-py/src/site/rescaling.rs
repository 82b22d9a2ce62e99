//! Knowing a row again after a running scaler has moved it.
//!
//! In a River pipeline, a scaler takes a row in between its prediction and its label, so the row comes back slightly
//! changed. For a feature that trends, the change is larger than the feature's recent spread, and always has the
//! same sign. A learner that saw only the later version would meet every prediction far outside what it had learned.

use serde::{Deserialize, Serialize};

/// The n-th row moves a running mean or spread by about 1/n. This many n-ths of a feature's range are put down to it.
const LEEWAY: f64 = 4.0;
/// The rows that must pass before that is a narrow gap.
const EARLY_ROWS: u64 = 16;
/// The rows that must come back moved, one after another, to show that there is a scaler.
const EVIDENCE: u64 = 8;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Rescaling {
    rows: u64,
    ranges: Vec<(f64, f64)>,
    streak: u64,
    /// A row that was asked about and did not come next. If it ever comes unchanged, labels are only late.
    awaited: Vec<f64>,
    is_late: bool,
}

impl Rescaling {
    /// Takes note of a labelled row. Returns whether it is the row that was last `asked` about, moved by a scaler.
    pub fn has_moved(&mut self, asked: &[f64], labelled: &[f64]) -> bool {
        self.rows += 1;
        if self.ranges.len() != labelled.len() {
            self.ranges = vec![(f64::MAX, f64::MIN); labelled.len()];
        }
        self.ranges
            .iter_mut()
            .zip(labelled)
            .for_each(|(range, x)| *range = (range.0.min(*x), range.1.max(*x)));
        if self.is_late || asked.len() != labelled.len() || super::are_same(asked, labelled) {
            return false;
        }
        self.is_late = super::are_same(&self.awaited, labelled);
        // A scaler makes its first rows all zeros, which could well come again.
        if self.awaited.len() != asked.len() && self.rows > 3 {
            self.awaited = asked.to_vec();
        }
        let share = LEEWAY / self.rows as f64;
        let mut features = asked.iter().zip(labelled).zip(&self.ranges);
        let is_near = features
            .all(|((a, b), (low, high))| a.to_bits() == b.to_bits() || (a - b).abs() <= share * (high - low));
        self.streak = if is_near && self.rows > EARLY_ROWS && !self.is_late { self.streak + 1 } else { 0 };
        self.streak > EVIDENCE
    }
}
