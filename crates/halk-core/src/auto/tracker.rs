//! Predicts the function's next residual from what has just happened here and next door.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::basis::Basis;
use super::function::Surface;
use super::record::Record;
use super::regression::Regression;
use super::rhythm::Rhythm;
use crate::vector::dot;

/// The rates of the running means of residuals and of the function's values. The first keeps the last row.
const RATES: [f64; 3] = [1.0, 0.3, 0.03];
/// The share that each fading sum of the neighbours' errors keeps from one label to the next.
const ECHOES: [f64; 2] = [0.5, 0.9];
/// The inputs that weigh recent residuals and recent values of the function. They are in the target's units.
const OWN: usize = 2 * RATES.len() + 2;
/// Those, then the rhythm's cue, the sum of the neighbours' errors, and its echoes.
const CORE: usize = OWN + 2 + ECHOES.len();
/// The inputs that let those weights vary with the situation.
const BENT: usize = 6;
/// The most features whose changes are inputs.
const MOST_FEATURES: usize = 48;
/// The most features for which a change may also count in proportion to the target's level.
const MOST_SCALED: usize = 16;
/// The most neighbours whose errors are separate inputs.
const MOST_LINKS: usize = 12;
/// The rows' worth of belief that a core input does not matter.
const CORE_RIDGE: f64 = 1.0;
/// The same for an input that lets weights vary.
const BENT_RIDGE: f64 = 30.0;
/// The same for a feature's change.
const CHANGE_RIDGE: f64 = 20.0;
/// The same for a feature's change times the target's level.
const SCALED_RIDGE: f64 = 100.0;
/// The same for a neighbour's error.
const LINK_RIDGE: f64 = 300.0;
/// The standard errors by which the correction must have succeeded before it is used.
const GATE: f64 = 1.0;
/// The first rows, whose residuals say more about a function that is still forming than about the stream.
const WARM_UP: f64 = 10.0;
/// The most standard deviations by which a feature counts as having changed.
const MOST_CHANGE: f64 = 2.0;
/// The least variance that a ridge assumes for an input: as a share of the residual's if it is in the target's
/// units, and as it stands if it has none. An input that has barely moved must not earn a huge factor.
const LEAST_SHARE_OF_RESIDUAL: f64 = 0.2;
const LEAST_VARIANCE: f64 = 0.02;

/// A label and what had been issued for it.
pub(super) struct Outcome<'a> {
    pub x: &'a [f64],
    /// The function's value, and how far the label was from it.
    pub value: f64,
    pub residual: f64,
    /// What the tracker noted, and its correction before the gain.
    pub note: &'a [f64],
    pub correction: f64,
    /// The error of the prediction, and the usual size of that error.
    pub error: f64,
    pub usual: f64,
    /// How far the label lies from the labels' mean, in standard deviations.
    pub height: f64,
    /// The usual variance of errors over the recent one.
    pub calm: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Recent {
    /// Running means of the residual and of the function's value.
    residuals: [f64; RATES.len()],
    values: [f64; RATES.len()],
    /// The residual and the value before the last.
    earlier: [f64; 2],
    /// The last error, kept within its usual size, and that size.
    error: f64,
    usual: f64,
    /// The last label's height, kept within ±2.
    height: f64,
    /// The sum of the neighbours' errors since the last label, and fading sums of the earlier ones.
    heard: f64,
    echoes: [f64; ECHOES.len()],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tracker {
    recent: Recent,
    /// The last value of each feature.
    features: Vec<f64>,
    /// Each neighbour's latest error, in units of its usual one.
    pulses: Vec<f64>,
    rhythm: Rhythm,
    regression: Regression,
    factors: Vec<f64>,
    record: Record,
    /// The multiple of the correction that is used.
    pub gain: f64,
    count: f64,
}

/// The index of the first input that belongs to a link, for a tracker that follows this many features.
fn first_link(features: usize) -> usize {
    CORE + BENT + if features <= MOST_SCALED { 2 * features } else { features }
}

/// x for small x, levelling off at ±1.
fn squash(x: f64, scale: f64) -> f64 {
    x / (scale + x.abs() + 1e-300)
}

impl Tracker {
    pub fn new(width: usize, links: usize) -> Self {
        let (width, links) = (if width <= MOST_FEATURES { width } else { 0 }, links.min(MOST_LINKS));
        let inputs = first_link(width) + links;
        Self {
            recent: Recent::default(),
            features: vec![f64::NAN; width],
            pulses: vec![0.0; links],
            rhythm: Rhythm::default(),
            regression: Regression::new(inputs),
            factors: vec![0.0; inputs],
            record: Record::default(),
            gain: 0.0,
            count: 0.0,
        }
    }

    /// Appends the inputs and the number of labels so far to `memo`, and returns the correction before its gain.
    pub fn correction(&self, basis: &Basis, x: &[f64], value: f64, memo: &mut Vec<f64>) -> f64 {
        let Recent { residuals, values, earlier, error, usual, height, heard, echoes } = self.recent;
        let (start, residual, step) = (memo.len(), residuals[0], value - values[0]);
        let jolt = squash(step, 4.0 * usual).abs();
        memo.extend(residuals);
        memo.extend(values.map(|mean| value - mean));
        memo.extend([earlier[0] - residual, earlier[1] - values[0], self.rhythm.cue(), heard]);
        memo.extend(echoes);
        memo.extend([residual * jolt, step * jolt, step * squash(residual, 4.0 * usual)]);
        memo.extend([residual * height, step * height, error]);

        let changes = memo.len();
        memo.extend(self.features.iter().zip(x).zip(&basis.coordinates).map(|((last, x), coordinate)| {
            let change = (x - last) * coordinate.gain;
            if change.is_nan() { 0.0 } else { change.clamp(-MOST_CHANGE, MOST_CHANGE) }
        }));
        if self.features.len() <= MOST_SCALED {
            memo.extend_from_within(changes..);
            memo[changes + self.features.len()..].iter_mut().for_each(|change| *change *= height);
        }
        memo.extend(&self.pulses);
        memo.push(self.count);
        dot(&memo[start..], &self.factors)
    }

    /// Takes in a neighbour's latest error, in units of its usual one.
    pub fn hear(&mut self, link: usize, pulse: f64) {
        if let Some(latest) = self.pulses.get_mut(link) {
            self.recent.heard += pulse - std::mem::replace(latest, pulse);
        }
    }

    pub fn learn(&mut self, outcome: &Outcome<'_>) {
        let Outcome { x, value, residual, note, correction, error, usual, height, calm } = *outcome;
        self.count += 1.0;
        if let Some((issued, inputs)) = note.split_last()
            && self.count > WARM_UP
            && inputs.len() == self.factors.len()
        {
            if usual > 0.0 {
                let unforeseen = residual - correction + self.factors[OWN] * inputs[OWN];
                self.rhythm.credit(unforeseen / usual, (self.count - 1.0 - issued) as usize);
            }
            self.record.fade((1.0 - 1.0 / self.count.min(2000.0)).powi(2));
            self.record.add_row(&[residual], &[correction]);
            // Stormy spells count for less, or a few of them would settle every factor.
            let root = calm.sqrt().sqrt();
            let row = self.regression.push();
            row.iter_mut().zip(inputs).for_each(|(cell, input)| *cell = root * input);
            row[inputs.len()] = root * residual;
            self.solve();
        }
        let recent = &mut self.recent;
        if self.count > 1.0 {
            self.rhythm.add_step(residual - recent.residuals[0], self.count);
        }
        recent.earlier = [recent.residuals[0], recent.values[0]];
        for ((residuals, values), rate) in recent.residuals.iter_mut().zip(&mut recent.values).zip(RATES) {
            let rate = rate.max(1.0 / self.count);
            *residuals += rate * (residual - *residuals);
            *values += rate * (value - *values);
        }
        (recent.error, recent.usual) = (error.max(-usual).min(usual), usual);
        recent.height = 2.0 * squash(height, 2.0);
        for (echo, keep) in recent.echoes.iter_mut().zip(ECHOES) {
            // Whole steps let the sum come to rest at zero.
            *echo = (256.0 * keep * (*echo + recent.heard)).trunc() / 256.0;
        }
        recent.heard = 0.0;
        self.features.iter_mut().zip(x).for_each(|(last, x)| *last = *x);
        self.pulses.fill(0.0);
    }

    /// Restates the recent residuals against a function that has just been fitted again. Its jump would
    /// otherwise pass for a change in the stream.
    pub fn rebase(&mut self, surface: &Surface) {
        if self.count > WARM_UP && self.features.len() == surface.basis.coordinates.len() {
            let mut value = Vec::new();
            surface.evaluate(&self.features, &mut value, &mut Vec::new());
            let Recent { residuals, values, earlier, .. } = &mut self.recent;
            let jump = value[0] - values[0];
            residuals.iter_mut().chain(&mut earlier[..1]).for_each(|residual| *residual -= jump);
            values.iter_mut().for_each(|value| *value += jump);
            earlier[1] += jump;
        }
    }

    fn solve(&mut self) {
        let waiting = self.regression.waiting();
        let Some((a, b)) = self.regression.settle() else { return };
        self.rhythm.weigh(waiting);
        let (size, rows) = (self.factors.len(), self.regression.count / 2.0 + 0.5);
        let groups = [
            (CORE, CORE_RIDGE),
            (CORE + BENT, BENT_RIDGE),
            (CORE + BENT + self.features.len(), CHANGE_RIDGE),
            (first_link(self.features.len()), SCALED_RIDGE),
        ];
        let mut ridges = Matrix::zeros(size, size);
        for k in 0..size {
            let ridge = groups.iter().find(|(end, _)| k < *end).map_or(LINK_RIDGE, |(_, ridge)| *ridge);
            let least = if k < OWN || (CORE..CORE + BENT).contains(&k) {
                LEAST_SHARE_OF_RESIDUAL * self.regression.squares() / rows
            } else if k == OWN {
                // The cue is zero until a rhythm is found, and then of size 1.
                1.0
            } else {
                LEAST_VARIANCE
            };
            ridges[(k, k)] = ridge * (a[(k, k)] / rows).max(least);
        }
        self.factors.copy_from_slice(a.factor(1.0, &ridges).solve(b).column(0));
        self.gain = self.record.merit(GATE).0;
    }

    pub fn relink(&mut self, previous: &[Option<usize>]) {
        let (first, known) = (first_link(self.features.len()), self.pulses.len());
        let links = previous.iter().take(MOST_LINKS).map(|old| old.filter(|old| *old < known));
        self.pulses = links.clone().map(|old| old.map_or(0.0, |old| self.pulses[old])).collect();
        let mut inputs: Vec<_> = (0..first).map(Some).chain(links.map(|old| Some(first + old?))).collect();
        self.factors = inputs.iter().map(|old| old.map_or(0.0, |old| self.factors[old])).collect();
        inputs.push(Some(first + known));
        self.regression.rearrange(&inputs);
    }

    pub fn is_whole(&self, width: usize) -> bool {
        self.features.len() <= width
            && self.factors.len() == first_link(self.features.len()) + self.pulses.len()
            && self.rhythm.is_whole()
            && self.regression.is_whole(self.factors.len())
    }
}
