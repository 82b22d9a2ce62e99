//! Finds what repeats in a stream, such as a daily or weekly cycle, without being told the period.

use serde::{Deserialize, Serialize};

use crate::vector::{add_scaled, dot};

/// The longest lag, in labels: a week of hours, and a little more.
const LAGS: usize = 176;
/// The standard errors by which a lag must have foretold errors before it is used.
const NOTICED: f64 = 1.5;
/// The rows over which what was found fades by 1/e.
const RHYTHM_ROWS: f64 = 3000.0;
/// The most that a step or an error counts, in units of the usual one.
const LOUDEST: f64 = 2.0;

/// A filter over the residuals' past steps. Each lag is weighted by its own correlation with later errors.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Rhythm {
    /// The latest steps, oldest first, in units of the usual one. They are kept for up to twice the longest lag.
    steps: Vec<f64>,
    /// The mean size of a step.
    usual: f64,
    /// For each lag, longest first: the fading sum of step times error, and the weight that follows from it.
    sums: Vec<f64>,
    weights: Vec<f64>,
    /// The variance that such a sum has by chance.
    chance: f64,
}

/// The last `count` values, or all if there are fewer.
fn last(values: &[f64], count: usize) -> &[f64] {
    &values[values.len().saturating_sub(count)..]
}

impl Rhythm {
    /// The next error as far as the past steps foretell it, up to a factor.
    pub fn cue(&self) -> f64 {
        dot(last(&self.steps, self.weights.len()), &self.weights)
    }

    /// Takes in the error, in units of the usual one, of a prediction that was issued `age` labels ago.
    pub fn credit(&mut self, error: f64, age: usize) {
        let known = last(&self.steps[..self.steps.len().saturating_sub(age)], self.sums.len());
        let (error, first) = (error.clamp(-LOUDEST, LOUDEST), self.sums.len() - known.len());
        add_scaled(&mut self.sums[first..], error, known);
        self.chance += error * error;
    }

    /// Takes in the change from one residual to the next, the `count`-th.
    pub fn add_step(&mut self, step: f64, count: f64) {
        self.usual += (3.0 / (count + 2.0)).max(0.002) * (step.abs() - self.usual);
        if self.steps.len() >= 2 * LAGS {
            self.steps.drain(..LAGS / 2);
        }
        self.steps.push(if self.usual > 0.0 { (step / self.usual).clamp(-LOUDEST, LOUDEST) } else { 0.0 });
        if self.sums.len() < LAGS {
            self.sums.insert(0, 0.0);
        }
    }

    /// Weighs the lags again, `rows` after the last time. The weights have unit length, or are all zero.
    pub fn weigh(&mut self, rows: f64) {
        let (keep, least) = ((-rows / RHYTHM_ROWS).exp(), NOTICED * self.chance.sqrt());
        self.weights.clear();
        self.weights.extend(self.sums.iter().map(|sum| sum - sum.clamp(-least, least)));
        let length = dot(&self.weights, &self.weights).sqrt().max(least).max(1e-300);
        self.weights.iter_mut().for_each(|weight| *weight /= length);
        self.sums.iter_mut().for_each(|sum| *sum *= keep);
        self.chance *= keep * keep;
    }

    pub fn is_whole(&self) -> bool {
        self.weights.len() <= self.sums.len() && self.sums.len() <= self.steps.len() && self.chance >= 0.0
    }
}
