//! Prediction intervals: a running variance of the errors, and a multiple of it that is corrected until it covers.

use serde::{Deserialize, Serialize};

use super::function::Doubt;

/// The rate of the quick running variance.
const QUICK: f64 = 0.15;
/// The quick variance's share of the one in use.
const QUICK_SHARE: f64 = 0.5;
/// The least step of the conformal correction.
const CONFORMAL_STEP: f64 = 0.02;
const FIRST_STEP: f64 = 0.5;
const FIRST_QUANTILE: f64 = 1.0;
const RECENCY: f64 = 4.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Band {
    /// Running means of the squared error, over a few rows and over many.
    pub quick: f64,
    pub slow: f64,
    /// The half-width in standard deviations.
    pub quantile: f64,
    pub count: f64,
}

impl Band {
    pub fn new(level: f64) -> Self {
        // A logistic distribution of unit variance, whose tails are a little heavier than the normal's.
        let quantile =
            FIRST_QUANTILE * 3.0_f64.sqrt() / std::f64::consts::PI * ((1.0 + level) / (1.0 - level)).ln();
        Self { quick: 0.0, slow: 0.0, quantile, count: 0.0 }
    }

    pub fn variance(&self) -> f64 {
        self.slow + QUICK_SHARE * (self.quick - self.slow)
    }

    /// Takes in an error, and whether the interval that was issued with it missed.
    pub fn learn(&mut self, error: f64, doubt: Doubt, missed: bool, level: f64) {
        self.count += 1.0;
        // What the doubt explained is no part of the usual error.
        let usual = self.variance();
        let total = doubt.deviation(usual).powi(2);
        let square = error * error * if usual > 0.0 { (usual / total).max(0.1) } else { 1.0 };
        let rate = (RECENCY / (self.count + RECENCY - 1.0)).max(0.002);
        self.slow += rate * (square - self.slow);
        self.quick += rate.max(QUICK) * (square - self.quick);
        if self.count > 1.0 && usual > 0.0 {
            let step = (FIRST_STEP / self.count.sqrt()).max(CONFORMAL_STEP);
            self.quantile *= 1.0 + step * (f64::from(missed) - (1.0 - level));
            self.quantile = self.quantile.clamp(1e-3, 1e3);
        }
    }
}
