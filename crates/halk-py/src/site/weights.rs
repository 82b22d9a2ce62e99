//! Sample weights. Learners have none, so a weight is the number of times that a row is learned.

use halk::{Error, Result};
use serde::{Deserialize, Serialize};

/// The heaviest weight. A row takes time in proportion to its weight.
const HEAVIEST: f64 = 10_000.0;

/// Refuses a weight that is no number of repeats.
pub(super) fn check(weight: f64) -> Result<()> {
    if (0.0..=HEAVIEST).contains(&weight) {
        return Ok(());
    }
    Err(Error::Input(format!(
        "a weight is the number of times to learn its row, and must be from 0 to {HEAVIEST}, not {weight}"
    )))
}

/// The factor that brings the mean of the weights above zero up to 1. Without it, weights that sum to 1 would
/// stand for a single row.
pub(super) fn lift(weights: &[f64]) -> f64 {
    let (count, sum) = (weights.iter().filter(|weight| **weight > 0.0).count(), weights.iter().sum::<f64>());
    (count as f64 / sum).max(1.0)
}

/// The fractions of rows that are still to be learned, kept for each class so that none pays for another.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Remainders(Vec<f64>);

impl Remainders {
    /// How often to learn a row, so that the repeats so far are the weights so far, rounded.
    pub fn repeats(&mut self, class: Option<usize>, weight: f64) -> u64 {
        let class = class.unwrap_or(0);
        if self.0.len() <= class {
            self.0.resize(class + 1, 0.5);
        }
        let owed = self.0[class] + weight.fract();
        self.0[class] = owed.fract();
        weight as u64 + owed as u64
    }
}
