//! Losses ℓ(f, y), as the slopes that a gradient step needs.

use std::fmt::Debug;

use crate::Target;
use crate::vector::softmax;

/// A convex loss. Implement it to give a site a loss of your own.
///
/// `error` is the site's recent mean absolute error, for losses that need a scale.
pub trait Loss: Debug + Send + Sync {
    /// Replaces the function's values, one per output, with ∂ℓ/∂f.
    fn slopes(&self, values: &mut [f64], target: Target, error: f64);

    /// How fast the slope changes with f, at most or (across a kink) typically. Default steps divide by it.
    fn curvature(&self, _error: f64) -> f64 {
        1.0
    }

    /// Turns a classifier's scores into probabilities.
    fn readout(&self) -> Readout {
        Readout::Softmax(1.0)
    }
}

/// How scores become what a user reads.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum Readout {
    /// The score is the prediction.
    Value,
    /// Class probabilities are the softmax of the scores times this factor.
    Softmax(f64),
    /// Class probabilities are the scores, kept positive and made to sum to 1.
    Share,
}

impl Readout {
    /// Converts scores in place.
    pub fn apply(self, scores: &mut [f64]) {
        match self {
            Self::Value => {}
            Self::Softmax(factor) => {
                scores.iter_mut().for_each(|score| *score *= factor);
                softmax(scores);
            }
            Self::Share => {
                // Any shortfall from 1 is what the site does not know, and goes to all classes alike.
                let unknown = (1.0 - scores.iter().sum::<f64>()) / scores.len() as f64;
                scores.iter_mut().for_each(|score| *score = (*score + unknown).max(1e-3));
                let total: f64 = scores.iter().sum();
                scores.iter_mut().for_each(|score| *score /= total);
            }
        }
    }
}

/// The built-in losses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StandardLoss {
    /// ½(f − y)². For classes, y is 1 for the true class and 0 for the others.
    Squared,
    /// Squared up to 1.7 mean absolute errors (1.35 standard deviations of normal noise), then absolute.
    Huber,
    /// The pinball loss for this quantile.
    Quantile(f64),
    /// The cross-entropy of the softmax.
    Logistic,
    /// max(0, 1 + the best wrong score − the true score).
    Hinge,
}

impl Loss for StandardLoss {
    fn slopes(&self, values: &mut [f64], target: Target, error: f64) {
        if let (Self::Hinge, Target::Class(class)) = (self, target) {
            let wrong =
                (0..values.len()).filter(|k| *k != class).max_by(|a, b| values[*a].total_cmp(&values[*b]));
            let rival = wrong.filter(|rival| values[class] - values[*rival] < 1.0);
            values.fill(0.0);
            if let Some(rival) = rival {
                (values[class], values[rival]) = (-1.0, 1.0);
            }
            return;
        }
        if *self == Self::Logistic {
            softmax(values);
        }
        match target {
            Target::Value(y) => values[0] -= y,
            Target::Class(class) => values[class] -= 1.0,
        }
        match *self {
            Self::Huber => values[0] = values[0].clamp(-1.7 * error, 1.7 * error),
            Self::Quantile(level) if values[0] != 0.0 => values[0] = f64::from(values[0] > 0.0) - level,
            _ => {}
        }
    }

    fn curvature(&self, error: f64) -> f64 {
        match self {
            Self::Squared | Self::Huber => 1.0,
            // The slope crosses its whole range over the spread of the errors.
            Self::Quantile(_) => 0.5 / error.max(1e-100),
            Self::Logistic => 0.5,
            Self::Hinge => 2.0,
        }
    }

    fn readout(&self) -> Readout {
        match self {
            Self::Logistic => Readout::Softmax(1.0),
            // Hinge scores are not calibrated. This reads a full margin as odds of about 7 to 1.
            Self::Hinge => Readout::Softmax(2.0),
            _ => Readout::Share,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slopes_are_the_derivatives_of_the_textbook_losses() {
        type Formula = fn(&[f64]) -> f64;
        let cases: [(StandardLoss, Target, Formula); 6] = [
            (StandardLoss::Squared, Target::Value(0.3), |f| (f[0] - 0.3).powi(2) / 2.0),
            (StandardLoss::Huber, Target::Value(0.0), |f| {
                if f[0].abs() < 1.7 { f[0] * f[0] / 2.0 } else { 1.7 * (f[0].abs() - 0.85) }
            }),
            (StandardLoss::Quantile(0.9), Target::Value(0.0), |f| (-0.9 * f[0]).max(0.1 * f[0])),
            (StandardLoss::Logistic, Target::Class(1), |f| {
                f.iter().map(|f| f.exp()).sum::<f64>().ln() - f[1]
            }),
            (StandardLoss::Hinge, Target::Class(1), |f| (1.0 + f[0].max(f[2]) - f[1]).max(0.0)),
            (StandardLoss::Squared, Target::Class(2), |f| {
                (f[0].powi(2) + f[1].powi(2) + (f[2] - 1.0).powi(2)) / 2.0
            }),
        ];
        let mut rng = fastrand::Rng::with_seed(3);
        for (loss, target, formula) in cases.iter().cycle().take(300) {
            let outputs = if matches!(target, Target::Class(_)) { 3 } else { 1 };
            let values: Vec<f64> = (0..outputs).map(|_| 6.0 * rng.f64() - 3.0).collect();
            let mut slopes = values.clone();
            loss.slopes(&mut slopes, *target, 1.0);
            for k in 0..outputs {
                let mut moved = values.clone();
                moved[k] += 1e-7;
                assert!(((formula(&moved) - formula(&values)) / 1e-7 - slopes[k]).abs() < 1e-5, "{loss:?}");
            }
        }
    }
}
