//! Running moments, and the affine map from features to a kernel's coordinates.

use serde::{Deserialize, Serialize};

/// The running mean and variance of a stream, by Welford's update, which survives a huge offset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// How many numbers were added.
    pub count: f64,
    /// Their mean, or 0 before the first.
    pub mean: f64,
    squares: f64,
}

impl Moments {
    /// Adds a number. NaN is a missing one, and is passed over.
    pub fn add(&mut self, value: f64) {
        if !value.is_nan() {
            self.count += 1.0;
            let gap = value - self.mean;
            self.mean += gap / self.count;
            self.squares += gap * (value - self.mean);
        }
    }

    /// The variance, which is exactly 0 for a constant stream.
    pub fn variance(&self) -> f64 {
        self.squares / self.count.max(1.0)
    }
}

/// The map z = (x − centre) · gain for one feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// The feature value that maps to 0.
    pub centre: f64,
    /// The factor. It is 0 for a feature that has been constant, which then has no effect.
    pub gain: f64,
    /// The value that stands in for a missing one.
    pub fill: f64,
}

impl Axis {
    /// The coordinate of a feature value.
    pub fn apply(&self, x: f64) -> f64 {
        (if x.is_nan() { self.fill } else { x } - self.centre) * self.gain
    }

    /// The feature value of a coordinate.
    pub fn invert(&self, z: f64) -> f64 {
        if self.gain == 0.0 { self.fill } else { self.centre + z / self.gain }
    }
}

/// Appends the coordinates of `x` to `z`.
pub fn extend_scaled(axes: &[Axis], x: &[f64], z: &mut Vec<f64>) {
    z.extend(axes.iter().zip(x).map(|(axis, x)| axis.apply(*x)));
}

/// A mean that follows a stream with no horizon: value n has a weight that grows like n³.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecentMean {
    /// How many numbers were added.
    pub count: f64,
    /// Their weighted mean, or 0 before the first.
    pub mean: f64,
}

impl RecentMean {
    /// Adds a number.
    pub fn add(&mut self, value: f64) {
        self.count += 1.0;
        self.mean += (value - self.mean) * (4.0 / (self.count + 3.0));
    }
}
