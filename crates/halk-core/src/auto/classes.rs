//! Turns least-squares scores into calibrated probabilities, with and without the site's recent labels.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::regression::Regression;
use crate::vector::softmax;

/// What describes a class at one input: two forms of its score, then two signs of its recent labels.
const CUES: usize = 4;
/// For each cue, the precision of the belief that scores are probabilities as they stand.
const BELIEF: [f64; CUES] = [10.0, 0.5, 1.0, 0.3];
/// The χ² from which on a departure from that belief is followed.
const CAUSE: f64 = 1.5;
/// How softly a score is kept above zero, once there are many rows.
const SOFTNESS: f64 = 0.02;
/// How much of the function's log loss recent labels must save before they are used.
const CLASS_GATE: f64 = 0.95;

/// p ∝ exp(a log s⁺ + b s) for a class with score s, where s⁺ is s kept softly above zero.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Odds {
    softness: f64,
    factors: [f64; 2],
}

impl Odds {
    fn log_positive(&self, score: f64) -> f64 {
        let score = score.clamp(-10.0, 10.0);
        (score + (score * score + 4.0 * self.softness * self.softness).sqrt()).ln()
    }

    pub fn apply(&self, scores: &mut [f64]) {
        for score in scores.iter_mut() {
            *score = self.factors[0] * self.log_positive(*score) + self.factors[1] * *score;
        }
        to_probabilities(scores);
    }
}

fn to_probabilities(logits: &mut [f64]) {
    softmax(logits);
    // No class is ever ruled out.
    let total = 1.0 + 1e-6 * logits.len() as f64;
    logits.iter_mut().for_each(|p| *p = (*p + 1e-6) / total);
}

/// A softmax over classes whose logits share one set of factors, fitted by Newton steps.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Logit {
    factors: [f64; CUES],
    regression: Regression,
    /// Its fading log loss.
    loss: f64,
}

impl Logit {
    const START: [f64; CUES] = [1.0, 0.0, 0.0, 0.0];

    fn extend(&self, cues: &[[f64; CUES]], probabilities: &mut Vec<f64>) {
        probabilities.extend(cues.iter().map(|cues| inner(cues, &self.factors)));
        to_probabilities(probabilities);
    }

    /// Adds the loss's quadratic expansion as least-squares rows, one for each class.
    fn learn(&mut self, cues: &[[f64; CUES]], used: usize, class: usize, keep: f64, p: &mut Vec<f64>) {
        p.clear();
        self.extend(cues, p);
        self.loss = keep * self.loss - p[class].ln();
        let mean: [f64; CUES] = std::array::from_fn(|k| cues.iter().zip(&*p).map(|(c, p)| p * c[k]).sum());
        for (index, (cues, p)) in cues.iter().zip(&*p).enumerate() {
            // A confident mistake has almost no curvature, and a full Newton step on it would overshoot.
            let root = if index == class { p.max(0.05) } else { *p }.sqrt();
            let gaps = std::array::from_fn(|k| if k < used { root * (cues[k] - mean[k]) } else { 0.0 });
            let moved = inner(&gaps, &self.factors) - inner(&gaps, &Self::START);
            let row = self.regression.push();
            row[..CUES].copy_from_slice(&gaps);
            row[CUES] = moved + (f64::from(index == class) - p) / root;
        }
        if let Some((a, b)) = self.regression.settle() {
            let mut prior = Matrix::zeros(CUES, CUES);
            BELIEF.iter().enumerate().for_each(|(k, ridge)| prior[(k, k)] = *ridge);
            let mut step = a.factor(1.0, &prior).solve(b.clone());
            // The James-Stein factor leaves the scores alone until there is clear cause.
            step.scale(1.0 - CAUSE / step.inner(&b).max(CAUSE));
            self.factors = std::array::from_fn(|k| Self::START[k] + step[(k, 0)]);
            // A higher score never means a lower probability.
            self.factors[0] = self.factors[0].max(0.0);
            self.factors[1] = self.factors[1].max(-0.5 * self.factors[0]);
        }
    }
}

fn inner(a: &[f64; CUES], b: &[f64; CUES]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Classes {
    plain: Logit,
    tracked: Logit,
    /// For each class, how far its labels exceeded its probability: at the last row, and over recent rows.
    excess: Vec<[f64; 2]>,
    count: f64,
    #[serde(skip)]
    scratch: Vec<f64>,
}

impl Classes {
    pub fn new() -> Self {
        let logit = Logit { factors: Logit::START, regression: Regression::new(CUES), loss: 0.0 };
        Self { plain: logit.clone(), tracked: logit, excess: Vec::new(), count: 0.0, scratch: Vec::new() }
    }

    pub fn add_class(&mut self) {
        self.excess.push([0.0; 2]);
    }

    /// The calibration of the function alone, for a site that remembers this many rows.
    pub fn odds(&self, rows: f64) -> Odds {
        let softness = SOFTNESS.max(1.0 / (rows + 2.0)) * 2.0 / self.excess.len().max(2) as f64;
        Odds { softness, factors: [self.plain.factors[0], self.plain.factors[1]] }
    }

    /// Turns the scores in `function` into probabilities, fills `values`, and notes the cues in `memo`.
    pub fn predict(
        &self,
        rows: f64,
        tracks: bool,
        function: &mut Vec<f64>,
        values: &mut Vec<f64>,
        memo: &mut Vec<f64>,
    ) {
        let (odds, start) = (self.odds(rows), memo.len());
        for (score, [last, recent]) in function.iter().zip(&self.excess) {
            memo.extend([odds.log_positive(*score), *score, *last, *recent]);
        }
        function.clear();
        self.plain.extend(memo[start..].as_chunks().0, function);
        if tracks && self.count >= 20.0 && self.tracked.loss < CLASS_GATE * self.plain.loss {
            self.tracked.extend(memo[start..].as_chunks().0, values);
        } else {
            values.extend_from_slice(function);
        }
    }

    /// Learns from a label, given the cues and the function's probabilities as they were issued.
    pub fn learn(&mut self, memo: &[f64], function: &[f64], class: usize, tracks: bool) {
        let cues = memo.as_chunks().0;
        self.count += 1.0;
        if class < cues.len() && cues.len() > 1 {
            let keep = (1.0 - 1.0 / self.count.min(2000.0)).powi(2);
            self.plain.learn(cues, 2, class, keep, &mut self.scratch);
            if tracks {
                self.tracked.learn(cues, CUES, class, keep, &mut self.scratch);
            }
        }
        for (index, [last, recent]) in self.excess.iter_mut().enumerate() {
            *last = f64::from(index == class) - function.get(index).unwrap_or(&0.0);
            *recent += 0.2 * (*last - *recent);
        }
    }

    pub fn is_whole(&self, outputs: usize) -> bool {
        self.excess.len() == outputs
            && [&self.plain, &self.tracked].iter().all(|l| l.regression.is_whole(CUES))
    }
}
