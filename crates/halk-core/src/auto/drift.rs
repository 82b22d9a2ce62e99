//! Following change: a correction that is fitted to recent rows alone, and used as far as it predicts.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::record::Record;
use super::statistics::normal_equations;

/// The rows after which a row counts 1/e in the correction.
const RECENT_ROWS: f64 = 200.0;
/// The same for the record of how well the correction has predicted.
const RECORD_ROWS: f64 = 60.0;
/// The correction's ridge.
const DRIFT_RIDGE: f64 = 0.1;
/// The share of the squared error that the correction must explain before older rows are dropped.
const CHANGE: f64 = 0.35;
/// The most rows of one batch that count toward forgetting.
const FORGET_CAP: f64 = 32.0;
/// The rows over which memory falls by the share of the error that the correction leaves.
const FORGET_ROWS: f64 = 16.0;
/// The standard errors by which it must have succeeded on the residuals, and on their steps.
const LEVEL_DOUBT: f64 = 2.5;
const STEP_DOUBT: f64 = 1.5;
/// The share of the residuals that it must explain to count whatever their steps say: in the very next
/// rows, and over a batch that is long beside `PASSING` rows, which passing noise does not outlast.
const SHIFT: f64 = 0.8;
const LASTING_SHIFT: f64 = 0.3;
const PASSING: f64 = 100.0;
/// The share of its success that counts for classes, whose errors come in bursts.
const CLASS_CREDIT: f64 = 0.7;
/// The share that it must explain before it is used.
const USEFUL: f64 = 0.02;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Drift {
    /// The Gram matrix of recent rows. It is empty until the site has a past to depart from.
    recent: Matrix,
    /// The correction's weights, which have the same shape as the function's, or none.
    pub correction: Matrix,
    /// How well the correction has predicted the lasting function's residuals, and their steps from row to row.
    levels: Record,
    steps: Record,
    /// The rows of the last batch that it was judged by.
    batch: f64,
}

impl Drift {
    /// Takes in the residuals and the corrections of a batch of rows that the correction had not seen.
    pub fn judge(&mut self, residuals: &Matrix, corrections: &Matrix) {
        self.batch = residuals.width() as f64;
        let keep = (-self.batch / RECORD_ROWS).exp();
        let (residual_steps, correction_steps) = (residuals.steps(), corrections.steps());
        for (record, r, c) in [
            (&mut self.levels, residuals, corrections),
            (&mut self.steps, &residual_steps, &correction_steps),
        ] {
            record.fade(keep);
            r.columns().zip(c.columns()).for_each(|(r, c)| record.add_row(r, c));
        }
    }

    /// As [`Record::merit`]. Noise that merely persists for a while is easy to explain in level and hard to
    /// explain in its steps, so the level counts alone only where much of it is explained.
    fn merit(&self) -> (f64, f64) {
        let (gain, explained) = self.levels.merit(LEVEL_DOUBT);
        let in_steps = explained.min(self.steps.merit(STEP_DOUBT).1);
        if self.correction.width() > 1 {
            // A long spell of one class is no change.
            return (gain, CLASS_CREDIT * in_steps);
        }
        let least = LASTING_SHIFT + (SHIFT - LASTING_SHIFT) * (-self.batch / PASSING).exp();
        (gain, in_steps.max((explained - least) / (1.0 - least)))
    }

    /// The multiple of the correction to add to the function.
    fn gain(&self) -> f64 {
        let (gain, explained) = self.merit();
        gain * (explained / USEFUL - 1.0).clamp(0.0, 1.0)
    }

    /// The share of its memory that the site should keep, after a batch of `rows`.
    pub fn keep(&mut self, rows: f64) -> f64 {
        let left = (1.0 - self.merit().1) / (1.0 - CHANGE);
        let keep = left.clamp(1e-3, 1.0).powf(rows.min(FORGET_CAP) / FORGET_ROWS).max(0.01);
        // The record is about a function that fades with that memory.
        self.levels.fade(keep);
        self.steps.fade(keep);
        keep
    }

    pub fn absorb(&mut self, gram: Matrix, rows: f64) {
        if self.recent.height() == gram.height() {
            self.recent.scale((-rows / RECENT_ROWS).exp());
            self.recent.add(1.0, &gram);
        } else {
            self.recent = gram;
        }
    }

    /// Drops what was held in terms of a basis that no longer applies.
    pub fn restart(&mut self) {
        (self.recent, self.correction) = Default::default();
    }

    /// Fits the correction to what these weights leave of the recent rows, and adds as much of it as it has earned.
    pub fn correct(&mut self, weights: &mut Matrix, penalty: &Matrix) {
        if self.recent.height() > 0 {
            let (mut a, mut b) = normal_equations(&self.recent, weights.height());
            a.mirror();
            b.add(-1.0, &a.times(weights));
            a[(0, 0)] += 1.0;
            self.correction = a.factor(DRIFT_RIDGE, penalty).solve(b);
            weights.add(self.gain(), &self.correction);
        }
    }

    pub fn is_whole(&self, terms: usize, outputs: usize) -> bool {
        (self.recent.has_shape(0, 0) || self.recent.has_shape(terms + outputs, terms + outputs))
            && (self.correction.has_shape(0, 0) || self.correction.has_shape(terms, outputs))
    }
}
