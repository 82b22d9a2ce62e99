//! The function that the default method saves.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::basis::Basis;
use super::classes::Odds;
use super::span::Span;
use crate::vector::dot;
use crate::{Atom, Prediction, Predictor};

/// f(x) = centre + wᵀφ(x) for each output, and what is known of how far it can be trusted at x.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Surface {
    pub basis: Basis,
    /// A column of weights for each output.
    pub weights: Matrix,
    /// The recent mean of each output, which is the answer where the features say nothing.
    pub levels: Vec<f64>,
    /// The variance of the labels.
    pub variance: f64,
    /// For each atom, the variance of the fitted value there, as a share of the noise's.
    pub leverage: Vec<f64>,
    /// The kernel value that nearly every input seen has reached with some atom.
    pub reach: f64,
    /// It stays empty, and so confines nothing, for classes and under explicit settings.
    pub span: Span,
}

/// What adds to the usual variance σ² of errors at one input: it becomes σ²(1 + leverage) + variance.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Doubt {
    pub leverage: f64,
    pub variance: f64,
    /// How far the features say nothing, from 0 to 1.
    pub blind: f64,
}

impl Doubt {
    pub fn widen(self, usual: f64) -> f64 {
        usual * (1.0 + self.leverage) + self.variance
    }

    pub fn deviation(self, usual: f64) -> f64 {
        self.widen(usual).sqrt()
    }
}

impl Surface {
    /// Fills `values` with f(x) and `terms` with φ(x). Both arrive empty.
    pub fn evaluate(&self, x: &[f64], values: &mut Vec<f64>, terms: &mut Vec<f64>) -> Doubt {
        values.resize(x.len(), 0.0);
        let unusual = self.basis.extend(x, values, terms);
        values.clear();
        let value = |weights| self.span.confine(self.basis.centre + dot(weights, terms));
        values.extend(self.weights.columns().map(value));

        let mut doubt = Doubt::default();
        let kernels = &terms[self.basis.first_atom()..];
        if self.basis.kernel.is_local() && !kernels.is_empty() {
            let (nearest, closeness) = largest(kernels);
            doubt.leverage = self.leverage[nearest];
            if closeness < self.reach {
                doubt.variance = self.variance * (1.0 - closeness / self.reach).powi(2);
            }
        }
        if unusual {
            let mut blind = f64::from(self.basis.coordinates.iter().any(|coordinate| coordinate.gain != 0.0));
            for (coordinate, x) in self.basis.coordinates.iter().zip(x).filter(|(c, _)| c.gain != 0.0) {
                let absence = coordinate.absence(*x);
                doubt.variance +=
                    (absence + (1.0 - absence) * coordinate.overreach(*x).powi(2)) * coordinate.worth;
                blind = blind.min(absence);
            }
            values.iter_mut().zip(&self.levels).for_each(|(value, level)| *value += blind * (level - *value));
            doubt.variance = doubt.variance.min(self.variance).max(blind * self.variance);
            (doubt.leverage, doubt.blind) = (doubt.leverage + blind, blind);
        }
        doubt
    }

    pub fn is_whole(&self, width: usize, outputs: usize) -> bool {
        self.basis.is_whole(width)
            && self.weights.has_shape(self.basis.len(), outputs)
            && [self.levels.len(), self.leverage.len()] == [outputs, self.basis.atoms.len()]
    }
}

/// The index and value of the largest of some kernel values.
pub(super) fn largest(values: &[f64]) -> (usize, f64) {
    let (groups, rest) = values.as_chunks::<8>();
    let larger = |a: f64, b: &f64| if *b > a { *b } else { a };
    let tops =
        groups.iter().fold([0.0; 8], |tops, group| std::array::from_fn(|k| larger(tops[k], &group[k])));
    let top = tops.iter().chain(rest).fold(0.0, larger);
    // The margin gives a tie to the first atom, however rounding falls.
    (values.iter().position(|value| *value >= top - 1e-9).unwrap_or(0), top)
}

/// How the surface becomes what a user reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Reading {
    /// A number, in an interval of `quantile` deviations to each side, where errors usually have `variance`.
    Number { variance: f64, quantile: f64 },
    /// A probability for each class.
    Classes(Odds),
}

/// The function of the default method: a constant, linear terms and kernels, with intervals or probabilities.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AutoFunction {
    pub(super) surface: Surface,
    pub(super) reading: Reading,
}

impl Predictor for AutoFunction {
    fn predict(&self, x: &[f64], prediction: &mut Prediction) {
        let Prediction { values, memo, interval, .. } = prediction;
        let doubt = self.surface.evaluate(x, values, memo);
        match &self.reading {
            Reading::Number { variance, quantile } => {
                let half = quantile * doubt.deviation(*variance);
                *interval = Some((values[0] - half, values[0] + half));
            }
            Reading::Classes(odds) => odds.apply(values),
        }
    }

    fn atoms(&self) -> Vec<Atom> {
        let Surface { basis, weights, .. } = &self.surface;
        let atom = |(index, point): (usize, &[f64])| Atom {
            point: point.to_vec(),
            weights: weights.columns().map(|weights| weights[basis.first_atom() + index]).collect(),
        };
        basis.places.columns().enumerate().map(atom).collect()
    }

    fn is_whole(&self, width: usize, outputs: usize) -> bool {
        self.surface.is_whole(width, outputs) && (outputs == 1 || matches!(self.reading, Reading::Classes(_)))
    }
}
