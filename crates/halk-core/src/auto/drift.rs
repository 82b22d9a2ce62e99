//! Following change: a correction that is fitted to recent rows alone, and used as far as it predicts.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::statistics::normal_equations;

/// The rows after which a row counts 1/e in the correction.
const RECENT_ROWS: f64 = 150.0;
/// The same for the record of how well the correction has predicted.
const RECORD_ROWS: f64 = 100.0;
/// The correction's ridge.
const DRIFT_RIDGE: f64 = 0.3;
/// The share of the squared error that the correction must explain before older rows are dropped.
const CHANGE: f64 = 0.3;
/// The rows over which memory falls by the share of the error that the correction leaves.
const FORGET_ROWS: f64 = 16.0;
/// The share that it must explain before it is used.
const USEFUL: f64 = 0.02;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Drift {
    /// The Gram matrix of recent rows. It is empty until the site has a past to depart from.
    recent: Matrix,
    /// The correction's weights, which have the same shape as the function's, or none.
    pub correction: Matrix,
    /// Fading sums of r², rc and c², for the residual r of the lasting function and the correction c.
    record: [f64; 3],
}

impl Drift {
    /// Takes in the three sums over a batch of rows that the correction had not seen.
    pub fn judge(&mut self, sums: [f64; 3], rows: f64) {
        let keep = (-rows / RECORD_ROWS).exp();
        self.record = std::array::from_fn(|k| keep * self.record[k] + sums[k]);
    }

    /// The best multiple of the correction, and the share of the squared error that it explains.
    fn merit(&self) -> (f64, f64) {
        let [rr, rc, cc] = self.record;
        if rc <= 0.0 || rr <= 0.0 || cc <= 0.0 {
            return (0.0, 0.0);
        }
        let gain = (rc / cc).min(1.0);
        (gain, gain * (2.0 * rc - gain * cc) / rr)
    }

    /// The multiple of the correction to add to the function.
    pub fn gain(&self) -> f64 {
        let (gain, explained) = self.merit();
        gain * (explained / USEFUL - 1.0).clamp(0.0, 1.0)
    }

    /// The share of its memory that the site should keep, after a batch of `rows`.
    pub fn keep(&self, rows: f64) -> f64 {
        let left = (1.0 - self.merit().1) / (1.0 - CHANGE);
        left.clamp(1e-3, 1.0).powf(rows / FORGET_ROWS).max(0.01)
    }

    pub fn absorb(&mut self, gram: &Matrix, rows: f64) {
        if self.recent.height() == gram.height() {
            self.recent.scale((-rows / RECENT_ROWS).exp());
            self.recent.add(1.0, gram);
        } else {
            self.recent = gram.clone();
        }
    }

    /// Drops what was held in terms of a basis that no longer applies.
    pub fn restart(&mut self) {
        (self.recent, self.correction) = Default::default();
    }

    /// Fits the correction to what the function with these weights leaves of the recent rows.
    pub fn fit(&mut self, weights: &Matrix, penalty: &Matrix) {
        if self.recent.height() > 0 {
            let (mut a, mut b) = normal_equations(&self.recent, weights.height());
            a.mirror();
            b.add(-1.0, &a.times(weights));
            a[(0, 0)] += 1.0;
            self.correction = a.factor(DRIFT_RIDGE, penalty).solve(b);
        }
    }

    pub fn is_whole(&self, terms: usize, outputs: usize) -> bool {
        (self.recent.has_shape(0, 0) || self.recent.has_shape(terms + outputs, terms + outputs))
            && (self.correction.has_shape(0, 0) || self.correction.has_shape(terms, outputs))
    }
}
