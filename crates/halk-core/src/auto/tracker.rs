//! Predicts the function's next residual from what has just happened here and next door.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::basis::Basis;
use super::regression::Regression;
use crate::vector::dot;

/// The rates of the running means of residuals and of the function's values. The first keeps the last row.
const RATES: [f64; 3] = [1.0, 0.3, 0.03];
/// The inputs that come from the site's own residuals and function values.
const CORE: usize = 2 * RATES.len() + 2;
/// The most features whose changes are inputs.
const MOST_FEATURES: usize = 24;
/// The most neighbours whose errors are inputs.
const MOST_LINKS: usize = 12;
/// The rows' worth of belief that a core input does not matter.
const CORE_RIDGE: f64 = 3.0;
/// The same for a feature's change.
const CHANGE_RIDGE: f64 = 100.0;
/// The same for a neighbour's error.
const LINK_RIDGE: f64 = 100.0;
/// The share of the squared error that the correction must save before it is used.
const GATE: f64 = 0.02;
/// The same, times the rows that the saving was measured on.
const GATE_ROWS: f64 = 10.0;
/// The first rows, whose residuals say more about a function that is still forming than about the stream.
const WARM_UP: f64 = 10.0;
const ROBUST: f64 = 0.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tracker {
    /// Running means of the residual and of the function's value.
    residuals: [f64; RATES.len()],
    values: [f64; RATES.len()],
    /// The residual and the value before the last.
    earlier: [f64; 2],
    /// The last value of each feature.
    features: Vec<f64>,
    /// Each neighbour's latest error, in units of its usual one.
    pub pulses: Vec<f64>,
    regression: Regression,
    factors: Vec<f64>,
    /// Fading sums of r², rc and c², for the residual r and the correction c.
    record: [f64; 3],
    /// The multiple of the correction that is used.
    pub gain: f64,
    count: f64,
}

impl Tracker {
    pub fn new(width: usize, links: usize) -> Self {
        let (width, links) = (if width <= MOST_FEATURES { width } else { 0 }, links.min(MOST_LINKS));
        let inputs = CORE + width + links;
        Self {
            residuals: Default::default(),
            values: Default::default(),
            earlier: Default::default(),
            features: vec![f64::NAN; width],
            pulses: vec![0.0; links],
            regression: Regression::new(inputs),
            factors: vec![0.0; inputs],
            record: [0.0; 3],
            gain: 0.0,
            count: 0.0,
        }
    }

    /// Appends the inputs to `memo`, and returns the correction before its gain.
    pub fn correction(&self, basis: &Basis, x: &[f64], value: f64, memo: &mut Vec<f64>) -> f64 {
        let start = memo.len();
        memo.extend(self.residuals);
        memo.extend(self.values.map(|mean| value - mean));
        memo.extend([self.earlier[0] - self.residuals[0], self.earlier[1] - self.values[0]]);
        memo.extend(self.features.iter().zip(x).zip(&basis.coordinates).map(|((last, x), coordinate)| {
            let change = coordinate.score(*x) - coordinate.score(*last);
            if change.is_nan() { 0.0 } else { change }
        }));
        memo.extend(&self.pulses);
        dot(&memo[start..], &self.factors)
    }

    /// Learns the residual of the function's `value` at `x`, given the inputs and correction as issued.
    pub fn learn(
        &mut self,
        inputs: &[f64],
        correction: f64,
        x: &[f64],
        value: f64,
        residual: f64,
        calm: f64,
    ) {
        self.count += 1.0;
        if self.count > WARM_UP && inputs.len() == self.factors.len() {
            let keep = (1.0 - 1.0 / self.count.min(2000.0)).powi(2);
            let parts = [residual * residual, residual * correction, correction * correction];
            self.record = std::array::from_fn(|k| keep * self.record[k] + parts[k]);
            let row = self.regression.push();
            row[..inputs.len()].copy_from_slice(inputs);
            row[inputs.len()] = residual;
            let root = calm.powf(ROBUST);
            row.iter_mut().for_each(|cell| *cell *= root);
            self.solve();
        }
        self.earlier = [self.residuals[0], self.values[0]];
        for ((residuals, values), rate) in self.residuals.iter_mut().zip(&mut self.values).zip(RATES) {
            // The first value is not a fit, so the means start from the second.
            let rate = rate.max(1.0 / (self.count - 1.0).max(1.0));
            *residuals += rate * (residual - *residuals);
            *values += rate * (value - *values);
        }
        self.features.iter_mut().zip(x).for_each(|(last, x)| *last = *x);
        self.pulses.fill(0.0);
    }

    fn solve(&mut self) {
        let Some((a, b)) = self.regression.settle() else { return };
        let (size, rows) = (self.factors.len(), self.regression.count / 3.0 + 0.5);
        let mut ridges = Matrix::zeros(size, size);
        for k in 0..size {
            let ridge = match k.checked_sub(CORE) {
                None => CORE_RIDGE,
                Some(k) if k < self.features.len() => CHANGE_RIDGE,
                Some(_) => LINK_RIDGE,
            };
            ridges[(k, k)] = ridge * a[(k, k)] / rows;
        }
        self.factors.copy_from_slice(a.factor(1.0, &ridges).solve(b).column(0));
        let [rr, rc, cc] = self.record;
        self.gain = 0.0;
        if rc > 0.0 && cc > 0.0 && rr > 0.0 {
            let gain = (rc / cc).min(1.0);
            let saved = gain * (2.0 * rc - gain * cc) / rr;
            self.gain = gain * (saved / (GATE + GATE_ROWS / self.count) - 1.0).clamp(0.0, 1.0);
        }
    }

    pub fn relink(&mut self, previous: &[Option<usize>]) {
        let (first, known) = (CORE + self.features.len(), self.pulses.len());
        let links = previous.iter().take(MOST_LINKS).map(|old| old.filter(|old| *old < known));
        self.pulses = links.clone().map(|old| old.map_or(0.0, |old| self.pulses[old])).collect();
        let mut inputs: Vec<_> = (0..first).map(Some).chain(links.map(|old| Some(first + old?))).collect();
        self.factors = inputs.iter().map(|old| old.map_or(0.0, |old| self.factors[old])).collect();
        inputs.push(Some(first + known));
        self.regression.rearrange(&inputs);
    }

    pub fn is_whole(&self, width: usize) -> bool {
        self.features.len() <= width
            && self.factors.len() == CORE + self.features.len() + self.pulses.len()
            && self.regression.is_whole(self.factors.len())
    }
}
