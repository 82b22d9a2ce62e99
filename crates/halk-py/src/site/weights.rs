//! Sample weights. Learners have none, so a weight is the number of times that a row is learned.

use halk::{Error, Result};
use serde::{Deserialize, Serialize};

/// The heaviest weight. A row takes time in proportion to its weight.
const HEAVIEST: f64 = 10_000.0;
/// The heaviest weight that a whole array may have, and still be taken to count copies of its rows.
const MOST_COPIES: f64 = 4.0;

/// Refuses a weight that is no number of repeats.
pub(super) fn check(weight: f64) -> Result<()> {
    if (0.0..=HEAVIEST).contains(&weight) {
        return Ok(());
    }
    Err(Error::Input(format!(
        "a weight is the number of times to learn its row, and must be from 0 to {HEAVIEST}, not {weight}"
    )))
}

/// Whether a whole array's weights are small counts, from 1 up, which mean the same as copies of their rows.
pub(super) fn are_counts(weights: &[f64]) -> bool {
    weights.contains(&1.0)
        && weights.iter().all(|weight| (0.0..=MOST_COPIES).contains(weight) && weight.fract() == 0.0)
}

/// Brings the mean of the weights above zero to 1. Weights that sum to 1 would otherwise stand for a single row,
/// and large ones would make the learner take each row's noise for a pattern.
pub(super) fn normalize(weights: &mut [f64]) -> Result<()> {
    if let Some(weight) = weights.iter().find(|weight| !(0.0..f64::INFINITY).contains(*weight)) {
        return Err(Error::Input(format!("a weight must be finite and not negative, not {weight}")));
    }
    let top = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let count = weights.iter().filter(|weight| **weight > 0.0).count() as f64;
    let mean = weights.iter().map(|weight| weight / top).sum::<f64>() / count;
    weights.iter_mut().filter(|weight| **weight > 0.0).for_each(|weight| *weight = *weight / top / mean);
    Ok(())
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
