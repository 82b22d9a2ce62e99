//! From the function's value to a numeric prediction: tracking, an interval, and the weight of a label.

use serde::{Deserialize, Serialize};

use super::Lesson;
use super::function::{Doubt, Reading};
use super::interval::Band;
use super::model::Model;
use super::settings::Settings;
use super::tracker::{Outcome, Tracker};
use super::trust::lower_median;
use crate::Prediction;
use crate::scaling::Moments;

/// Standard deviations beyond which an error counts as an outlier's.
const OUTLIER: f64 = 6.0;
/// The errors until which the neighbours' count toward the usual one.
const BORROW: f64 = 20.0;
/// The same under Huber's loss.
const HUBER: f64 = 1.345;
/// The errors that make a standard deviation to judge by.
const ENOUGH: f64 = 20.0;
/// The least error worth telling the neighbours, in units of the usual one.
const NOTABLE: f64 = 0.7;
/// The numbers at the start of a note. The tracker's own follow.
const HEAD: usize = 7;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Numbers {
    pub tracker: Tracker,
    /// The errors of the function alone, and of the prediction.
    plain: Band,
    tracked: Band,
    labels: Moments,
}

/// The usual variance of errors. A site that has made few borrows from its neighbours.
fn usual(band: &Band, variance: f64, model: &Model) -> f64 {
    if band.count >= BORROW {
        return variance;
    }
    let heard = model.sources.links.iter().map(|link| link.error).filter(|error| *error > 0.0);
    match lower_median(heard) {
        Some(theirs) => theirs + band.count / BORROW * (variance - theirs),
        None if band.count > 0.0 => variance,
        None if model.is_fitted() => model.surface.variance,
        // With nothing to go by, the prior is a standard one.
        None => 1.0,
    }
}

impl Numbers {
    pub fn new(settings: &Settings, links: usize) -> Self {
        let (band, tracker) = (Band::new(settings.level), Tracker::new(settings.width, links));
        Self { tracker, plain: band.clone(), tracked: band, labels: Moments::default() }
    }

    /// The interval of the function alone, for use without any recent label.
    pub fn reading(&self, model: &Model) -> Reading {
        Reading::Number { variance: usual(&self.plain, self.plain.slow, model), quantile: self.plain.steady }
    }

    /// Completes a prediction whose `function` is known, and appends a note for [`Self::learn`] to its memo.
    pub fn predict(&self, settings: &Settings, model: &Model, x: &[f64], doubt: Doubt, out: &mut Prediction) {
        let (value, start) = (out.function[0], out.memo.len());
        let half = |band: &Band, variance| band.quantile * doubt.deviation(usual(band, variance, model));
        let (plain, tracked) =
            (half(&self.plain, self.plain.slow), half(&self.tracked, self.tracked.variance()));
        out.memo.resize(start + HEAD, 0.0);
        let mut correction = 0.0;
        if settings.tracks {
            correction = self.tracker.correction(&model.surface.basis, x, value, &mut out.memo);
        }
        // Recent errors say nothing about an input at which the function is blind.
        let guess = model.surface.span.confine(value + self.tracker.gain * correction * (1.0 - doubt.blind));
        let head: [f64; HEAD] = [value, correction, guess, plain, tracked, doubt.leverage, doubt.variance];
        out.memo[start..][..HEAD].copy_from_slice(&head);
        out.values.push(guess);
        out.interval = Some((guess - tracked, guess + tracked));
    }

    /// Learns from the label `y` of the input `x`, given the note that was made for it.
    pub fn learn(&mut self, settings: &Settings, note: &[f64], x: &[f64], y: f64) -> Lesson {
        let Some((&[value, correction, guess, plain, tracked, leverage, variance], note)) =
            note.split_first_chunk()
        else {
            return Lesson::default();
        };
        let (doubt, miss, overshoot) = (Doubt { leverage, variance, blind: 0.0 }, y - value, y - guess);
        let deviation = doubt.deviation(self.plain.slow.max(self.plain.quick));
        let judges = self.plain.count >= ENOUGH && deviation > 0.0;
        let limit = if judges { OUTLIER * deviation } else { f64::INFINITY };
        let (residual, error) = (miss.clamp(-limit, limit), overshoot.clamp(-limit, limit));
        let bend = if settings.huber { limit * HUBER / OUTLIER } else { limit };
        let mut lesson = Lesson {
            weight: if miss.abs() > bend { (bend / miss.abs()).max(1e-30) } else { 1.0 },
            square: miss * miss,
            surprise: Some(if error == 0.0 { 0.0 } else { error * error / self.tracked.slow }),
            pulse: None,
        };
        if settings.tracks {
            let (usual, spread) = (self.tracked.slow.sqrt(), self.labels.variance().sqrt());
            let height = if spread > 0.0 { (y - self.labels.mean) / spread } else { 0.0 };
            let calm = if usual > 0.0 { self.tracked.slow / self.tracked.variance() } else { 1.0 };
            self.labels.add(value + residual);
            self.tracker.learn(&Outcome { x, value, residual, note, correction, error, usual, height, calm });
            lesson.pulse = (self.tracker.gain > 0.0 && error.abs() > NOTABLE * usual).then(|| error / usual);
        }
        self.plain.learn(residual, doubt, miss.abs() > plain, settings.level);
        self.tracked.learn(error, doubt, overshoot.abs() > tracked, settings.level);
        lesson
    }
}
