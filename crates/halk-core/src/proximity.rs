//! Measures of disagreement h(a, b) between two sites' values at one input.

use std::fmt::Debug;

use crate::ProximityName;

/// A convex measure of disagreement. Implement it to give a link a measure of your own.
///
/// With several outputs it is summed over them.
pub trait Proximity: Debug + Send + Sync {
    /// h(a, b), where a is the sender's value and b the receiver's.
    fn value(&self, a: f64, b: f64) -> f64;

    /// ∂h/∂a and ∂h/∂b.
    fn slopes(&self, a: f64, b: f64) -> (f64, f64);

    /// How fast the slopes change, at most or (across a kink) when h is about `typical`.
    fn curvature(&self, _typical: f64) -> f64 {
        1.0
    }
}

impl Proximity for ProximityName {
    fn value(&self, a: f64, b: f64) -> f64 {
        match self {
            Self::Squared => 0.5 * (a - b) * (a - b),
            Self::Absolute => (a - b).abs(),
        }
    }

    fn slopes(&self, a: f64, b: f64) -> (f64, f64) {
        let slope = if *self == Self::Squared || a == b { a - b } else { (a - b).signum() };
        (slope, -slope)
    }

    fn curvature(&self, typical: f64) -> f64 {
        match self {
            Self::Squared => 1.0,
            Self::Absolute => typical.max(1e-100).recip(),
        }
    }
}
