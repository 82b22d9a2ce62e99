//! Prediction intervals: a running variance of the errors, and a multiple of it that is corrected until it covers.

use serde::{Deserialize, Serialize};

use super::function::Doubt;

/// The rate of the quick running variance.
const QUICK: f64 = 0.15;
/// The quick variance's share of the one in use.
const QUICK_SHARE: f64 = 0.5;
/// The step of the conformal correction at the first row. It shrinks like 1/√n, down to the next.
const FIRST_STEP: f64 = 0.5;
const LEAST_STEP: f64 = 0.02;
/// The power of its number by which a row's weight in the slow variance grows, plus one.
const RECENCY: f64 = 3.0;
/// The least share of a squared error that counts as usual, whatever the doubt was.
const LEAST_SHARE: f64 = 0.1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Band {
    /// Running means of the squared error, over a few rows and over many.
    pub quick: f64,
    pub slow: f64,
    /// The half-width in standard deviations.
    pub quantile: f64,
    /// Its long-run mean, for an interval that no later label will correct.
    pub steady: f64,
    pub count: f64,
}

impl Band {
    pub fn new(level: f64) -> Self {
        // A logistic distribution, whose tails are a little heavier than the normal's, with a margin for
        // a variance that rests on few errors.
        let quantile = 1.05 * 3.0_f64.sqrt() / std::f64::consts::PI * ((1.0 + level) / (1.0 - level)).ln();
        Self { quick: 0.0, slow: 0.0, quantile, steady: quantile, count: 0.0 }
    }

    pub fn variance(&self) -> f64 {
        self.slow + QUICK_SHARE * (self.quick - self.slow)
    }

    /// Takes in an error, and whether the interval that was issued with it missed.
    pub fn learn(&mut self, error: f64, doubt: Doubt, missed: bool, level: f64) {
        self.count += 1.0;
        // What the doubt explained is no part of the usual error.
        let usual = self.variance();
        let share = if usual > 0.0 { usual / doubt.widen(usual) } else { 1.0 / (1.0 + doubt.leverage) };
        let square = error * error * share.max(LEAST_SHARE);
        let rate = (RECENCY / (self.count + RECENCY - 1.0)).max(0.002);
        self.slow += rate * (square - self.slow);
        self.quick += rate.max(QUICK) * (square - self.quick);
        if self.count > 1.0 && usual > 0.0 {
            let step = (FIRST_STEP / self.count.sqrt()).max(LEAST_STEP);
            self.quantile =
                (self.quantile * (1.0 + step * (f64::from(missed) - (1.0 - level)))).clamp(1e-3, 1e3);
            self.steady += rate * (self.quantile - self.steady);
        }
    }
}
