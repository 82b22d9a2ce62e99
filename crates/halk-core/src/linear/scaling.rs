//! The coordinates of a site's weights: features standardised over the site and its neighbours.
//!
//! Weights travel in the features' own units, so sites need not agree on coordinates. Pooling the spreads only
//! keeps a site where a feature barely moves from sending slopes that are absurd where it moves a lot.

use serde::{Deserialize, Serialize};

use crate::scaling::{Axis, Moments};

/// The most by which a change of scale may enlarge a standardised weight. A slope that was learned over a
/// sliver of a feature's range says little about the rest.
const MOST_GROWTH: f64 = 2.0;

/// What one site has seen of one feature.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Spread {
    pub count: f64,
    pub mean: f64,
    pub deviation: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Scaling {
    pub axes: Vec<Axis>,
    /// The mean of ‖(1, z)‖², which sets the step. It is pooled too, or sites with small inputs would count for more.
    pub mean_norm: f64,
    moments: Vec<Moments>,
    seen: u64,
    next_review: u64,
}

impl Scaling {
    pub fn new(width: usize, scales: bool) -> Self {
        let axes = vec![Axis { gain: f64::from(!scales), ..Axis::default() }; width];
        Self { axes, mean_norm: 1.0, moments: vec![Moments::default(); width], seen: 0, next_review: 0 }
    }

    /// Takes note of an input. Returns whether the spreads have changed enough to act on.
    pub fn observe(&mut self, x: &[f64], scales: bool) -> bool {
        self.seen += 1;
        self.moments.iter_mut().zip(x).for_each(|(moments, x)| moments.add(*x));
        let is_far = |(axis, x): (&Axis, &f64)| {
            (axis.gain == 0.0 && (x - axis.fill).abs() > 0.0) || axis.apply(*x).abs() > 8.0
        };
        let is_due = self.seen >= self.next_review || (scales && self.axes.iter().zip(x).any(is_far));
        if is_due {
            self.next_review = self.seen + 1 + self.seen / 8;
        }
        is_due
    }

    /// Limits standardised features to a little more than the √n that n inputs can reach. Two inputs that
    /// happen to be close would otherwise set a slope that is absurd at the third.
    pub fn rein_in(&self, z: &mut [f64]) {
        let reach = 2.0 + (self.seen as f64).sqrt();
        z.iter_mut().for_each(|z| *z = z.clamp(-reach, reach));
    }

    pub fn spread(&self, feature: usize) -> Spread {
        let moments = self.moments[feature];
        Spread { count: moments.count, mean: moments.mean, deviation: moments.variance().sqrt() }
    }

    /// The axes and the mean norm for this site's inputs together with the `others`, each of which has a
    /// spread per feature or none.
    pub fn pooled<'a>(
        &self,
        others: impl Iterator<Item = &'a [Spread]> + Clone,
        scales: bool,
    ) -> (Vec<Axis>, f64) {
        let (mut axes, mut mean_norm) = (Vec::with_capacity(self.axes.len()), 1.0);
        for feature in 0..self.axes.len() {
            let theirs = others.clone().filter_map(|spreads| spreads.get(feature).copied());
            let (mut count, mut mean, mut squares) = (0.0, 0.0, 0.0);
            for part in theirs.chain([self.spread(feature)]).filter(|part| part.count > 0.0) {
                let (gap, share) = (part.mean - mean, part.count / (count + part.count));
                squares += part.count * part.deviation * part.deviation + gap * gap * count * share;
                mean += gap * share;
                count += part.count;
            }
            let variance = squares / count.max(1.0);
            let gain = if variance > 0.0 { variance.sqrt().recip() } else { 0.0 };
            axes.push(if scales {
                Axis { centre: mean, gain, fill: mean }
            } else {
                Axis { centre: 0.0, gain: 1.0, fill: mean }
            });
            mean_norm += if scales { f64::from(variance > 0.0) } else { mean * mean + variance };
        }
        (axes, mean_norm)
    }

    /// Rewrites weights (the intercept, then the slopes) from the present axes to `new` ones.
    pub fn carry(&self, weights: &mut [f64], new: &[Axis]) {
        let Some((intercept, slopes)) = weights.split_first_mut() else { return };
        for ((slope, old), new) in slopes.iter_mut().zip(&self.axes).zip(new) {
            *slope *= if new.gain > 0.0 { (old.gain / new.gain).min(MOST_GROWTH) } else { 0.0 };
            *intercept += *slope * new.gain * (new.centre - old.centre);
        }
    }

    /// Standardised weights in the features' own units.
    pub fn to_raw(&self, weights: &[f64]) -> impl Iterator<Item = f64> {
        let slopes = weights[1..].iter().zip(&self.axes).map(|(weight, axis)| weight * axis.gain);
        let shift: f64 = slopes.clone().zip(&self.axes).map(|(slope, axis)| slope * axis.centre).sum();
        [weights[0] - shift].into_iter().chain(slopes)
    }

    /// The inverse of [`to_raw`](Self::to_raw), in place.
    pub fn standardise(&self, weights: &mut [f64]) {
        for (feature, axis) in self.axes.iter().enumerate() {
            weights[0] += weights[1 + feature] * axis.centre;
            weights[1 + feature] = if axis.gain > 0.0 { weights[1 + feature] / axis.gain } else { 0.0 };
        }
    }

    pub fn is_whole(&self, width: usize) -> bool {
        [self.axes.len(), self.moments.len()] == [width; 2]
    }
}
