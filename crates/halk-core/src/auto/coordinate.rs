//! How one feature is presented to the kernel and to the linear terms.

use serde::{Deserialize, Serialize};

/// The pieces of a warp.
const PIECES: usize = 8;
/// How far a warp moves from the feature's own scale (0) toward its ranks (1).
const WARP: f64 = 0.5;
/// Standard deviations beyond which a feature counts as no more extreme.
const CLIP: f64 = 5.0;
/// The share of its distinct values, at each end, that may be outliers. The rest are never clipped.
const TAIL: f64 = 0.1;
/// The same for what lies within this share of their range beyond them.
const SPARE_TAIL: f64 = 0.5;
/// How many widths of the known range a value may lie outside it before it starts to count as missing.
const NEAR: f64 = 1.0;
/// The same, for where it counts as wholly missing.
const FAR: f64 = 3.0;
/// The same, for where it counts in full toward a new scaling.
const OUTGROWN: f64 = 0.25;

/// The maps from a feature x to its standard score z, and from z to the kernel's coordinate u.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Coordinate {
    pub centre: f64,
    /// z = (x − centre) · gain. It is 0 for a feature that has been constant, which then has no effect.
    pub gain: f64,
    /// The least and greatest x seen.
    pub range: (f64, f64),
    /// u is linear in z between these knots, and level outside them.
    knots: [f64; PIECES + 1],
    slopes: [f64; PIECES],
    /// The factor on u, which is the inverse of this feature's length scale.
    pub bend: f64,
    /// The factor on z in the linear term.
    pub slope: f64,
    /// The variance that the function loses when this feature is missing.
    pub worth: f64,
}

impl Coordinate {
    /// Standardises a feature, given a sample of it in ascending order. The warp has unit variance too.
    pub fn fit(sorted: &[f64], range: (f64, f64), warps: bool) -> Self {
        let Some(last) = sorted.len().checked_sub(1) else { return Self { range, ..Self::default() } };
        // Outliers are drawn in, so that they cannot squeeze the other values together. They are judged among
        // distinct values, or a long spell at one value would make outliers of all the others.
        let mut distinct = sorted.to_vec();
        distinct.dedup();
        let [low, high] = [TAIL, 1.0 - TAIL].map(|share| quantile_of(&distinct, share));
        let margin = if high > low { 3.0 * (high - low) } else { f64::INFINITY };
        let (centre, variance) = moments_of(sorted.iter().map(|x| x.max(low - margin).min(high + margin)));
        let mut fitted = Self { centre, range, ..Self::default() };
        if variance < 1e-280 {
            return fitted;
        }
        fitted.gain = variance.sqrt().recip();
        let score = |x: f64| (x - fitted.centre) * fitted.gain;
        let ends = (
            score(low - SPARE_TAIL * (high - low)).min(-CLIP),
            score(high + SPARE_TAIL * (high - low)).max(CLIP),
        );
        fitted.knots = std::array::from_fn(|k| {
            score(quantile_of(sorted, k as f64 / PIECES as f64)).clamp(ends.0, ends.1)
        });
        let power = if warps { WARP * last as f64 / (last + PIECES) as f64 } else { 0.0 };
        fitted.slopes = std::array::from_fn(|k| (fitted.knots[k + 1] - fitted.knots[k] + 0.02).powf(-power));
        (fitted.knots[0], fitted.knots[PIECES]) = ends;
        let spread = moments_of(sorted.iter().map(|x| fitted.warp(fitted.score(*x)))).1.sqrt();
        fitted.slopes.iter_mut().for_each(|slope| *slope /= spread);
        fitted
    }

    /// Leaves a feature in its own units. A missing value stands at 0.
    pub fn raw(range: (f64, f64)) -> Self {
        let mut raw = Self { gain: 1.0, range, knots: [0.0; PIECES + 1], ..Self::default() };
        (raw.knots[0], raw.knots[PIECES]) = (-f64::MAX, f64::MAX);
        (raw.slopes[0], raw.slopes[PIECES - 1]) = (1.0, 1.0);
        raw
    }

    /// z, which is NaN for a missing feature.
    #[inline(always)]
    pub fn score(&self, x: f64) -> f64 {
        let z = (x - self.centre) * self.gain;
        let z = if z < self.knots[0] { self.knots[0] } else { z };
        if z > self.knots[PIECES] { self.knots[PIECES] } else { z }
    }

    /// u, before `bend`.
    #[inline(always)]
    pub fn warp(&self, z: f64) -> f64 {
        let mut parts = [0.0; PIECES];
        for (k, part) in parts.iter_mut().enumerate() {
            let above = if z > self.knots[k] { z } else { self.knots[k] };
            *part = self.slopes[k] * if above < self.knots[k + 1] { above } else { self.knots[k + 1] };
        }
        let [a, b, c, d, e, f, g, h] = parts;
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }

    /// How far a value is from being usable: 0 near the known range, and 1 if it is far outside or missing.
    #[inline(always)]
    pub fn absence(&self, x: f64) -> f64 {
        let (low, high) = self.range;
        if (x >= low && x <= high) || self.gain == 0.0 {
            0.0
        } else if x.is_nan() {
            1.0
        } else if high > low {
            (((low - x).max(x - high) / (high - low) - NEAR) / (FAR - NEAR)).clamp(0.0, 1.0)
        } else {
            0.0
        }
    }

    /// The standard deviations by which a value lies beyond both its known range and the scores' end. The function
    /// is level there, and the truth may not be.
    pub fn overreach(&self, x: f64) -> f64 {
        let is_outside = x < self.range.0 || x > self.range.1;
        if is_outside { ((x - self.centre) * self.gain - self.score(x)).abs().min(1e6) } else { 0.0 }
    }

    /// How far a value lies where this scaling was not made for it: from 0 inside the known range, up to 1.
    pub fn novelty(&self, x: f64) -> f64 {
        let (low, high) = self.range;
        if self.gain == 0.0 {
            return f64::from(!x.is_nan() && x != self.centre);
        }
        let excess = (low - x).max(x - high);
        if excess > 0.0 { (excess / (OUTGROWN * (high - low))).min(1.0) } else { 0.0 }
    }
}

fn quantile_of(sorted: &[f64], share: f64) -> f64 {
    sorted[(share * (sorted.len() - 1) as f64).round() as usize]
}

/// The mean and the variance of values in ascending order.
fn moments_of(values: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.len() as f64;
    // Sums around one of the values lose no digits to an offset, and give a constant no variance at all.
    let origin = values.clone().nth(values.len() / 2).unwrap_or_default();
    let (sum, squares) =
        values.fold((0.0, 0.0), |(sum, squares), x| (sum + (x - origin), squares + (x - origin).powi(2)));
    (origin + sum / count, squares / count - (sum / count).powi(2))
}
