//! From the function's value to a numeric prediction: tracking, an interval, and the weight of a label.

use serde::{Deserialize, Serialize};

use super::function::{Doubt, Reading};
use super::interval::Band;
use super::model::Model;
use super::settings::Settings;
use super::tracker::Tracker;
use super::trust::lower_median;
use crate::Prediction;

/// Standard deviations beyond which an error counts as an outlier's.
const OUTLIER: f64 = 6.0;
/// The same under Huber's loss.
const HUBER: f64 = 1.345;
/// The errors that make a standard deviation to judge by.
const ENOUGH: f64 = 20.0;
/// The least error worth telling the neighbours, in units of the usual one.
const NOTABLE: f64 = 0.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Numbers {
    pub tracker: Tracker,
    /// The errors of the function alone, and of the prediction.
    plain: Band,
    tracked: Band,
}

/// What a label showed.
pub(super) struct Lesson {
    /// The weight that it should have in the fit.
    pub weight: f64,
    /// The prediction's error in units of the usual one, if the neighbours could use it.
    pub pulse: Option<f64>,
}

/// The numbers at the start of a memo. The tracker's inputs follow.
const HEAD: usize = 6;

impl Numbers {
    pub fn new(settings: &Settings, links: usize) -> Self {
        let band = Band::new(settings.level);
        Self { tracker: Tracker::new(settings.width, links), plain: band.clone(), tracked: band }
    }

    /// The usual variance of errors. A site that has made few borrows from its neighbours.
    fn usual(band: &Band, variance: f64, model: &Model) -> f64 {
        if band.count >= 3.0 {
            return variance;
        }
        let heard = model.sources.links.iter().map(|link| link.error).filter(|error| *error > 0.0);
        match lower_median(heard).unwrap_or(0.0).max(variance).max(model.surface.variance) {
            // With nothing to go by, the prior is a standard one.
            0.0 if band.count == 0.0 => 1.0,
            usual => usual,
        }
    }

    /// The interval of the function alone, for use without any recent label.
    pub fn reading(&self, model: &Model) -> Reading {
        let variance = Self::usual(&self.plain, self.plain.slow, model);
        Reading::Number { variance, quantile: self.plain.quantile }
    }

    /// Completes a prediction whose `function` is known.
    pub fn predict(&self, settings: &Settings, model: &Model, x: &[f64], doubt: Doubt, out: &mut Prediction) {
        let value = out.function[0];
        let half =
            |band: &Band, variance| band.quantile * doubt.deviation(Self::usual(band, variance, model));
        let (plain, tracked) =
            (half(&self.plain, self.plain.slow), half(&self.tracked, self.tracked.variance()));
        out.memo.resize(HEAD, 0.0);
        let correction = if settings.tracks {
            self.tracker.correction(&model.surface.basis, x, value, &mut out.memo)
        } else {
            0.0
        };
        let guess = value + self.tracker.gain * correction;
        out.memo[..HEAD].copy_from_slice(&[
            correction,
            guess,
            plain,
            tracked,
            doubt.leverage,
            doubt.variance,
        ]);
        out.values.push(guess);
        out.interval = Some((guess - tracked, guess + tracked));
    }

    /// Learns from the label `y` of an input at which the function had this `value`.
    pub fn learn(&mut self, settings: &Settings, memo: &[f64], x: &[f64], value: f64, y: f64) -> Lesson {
        let mut lesson = Lesson { weight: 1.0, pulse: None };
        let Some((&[correction, guess, plain, tracked, leverage, variance], inputs)) =
            memo.split_first_chunk()
        else {
            return lesson;
        };
        let (doubt, residual) = (Doubt { leverage, variance }, y - value);
        let deviation = doubt.deviation(self.plain.slow.max(self.plain.quick));
        let limit =
            if self.plain.count >= ENOUGH && deviation > 0.0 { OUTLIER * deviation } else { f64::INFINITY };
        let bend = if settings.huber { limit * HUBER / OUTLIER } else { limit };
        if residual.abs() > bend {
            lesson.weight = (bend / residual.abs()).max(1e-30);
        }
        let (clipped, error) = (residual.clamp(-limit, limit), (y - guess).clamp(-limit, limit));
        if settings.tracks {
            let calm =
                if self.tracked.slow > 0.0 { self.tracked.slow / self.tracked.variance() } else { 1.0 };
            self.tracker.learn(inputs, correction, x, value, clipped, calm);
            let pulse = error / self.tracked.slow.sqrt();
            lesson.pulse = (self.tracker.gain > 0.0 && pulse.abs() > NOTABLE).then_some(pulse);
        }
        self.plain.learn(clipped, doubt, residual.abs() > plain, settings.level);
        self.tracked.learn(error, doubt, (y - guess).abs() > tracked, settings.level);
        lesson
    }
}
