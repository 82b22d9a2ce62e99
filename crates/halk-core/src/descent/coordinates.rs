//! Online scaling and the bandwidth, as one map from features to the kernel's coordinates.

use serde::{Deserialize, Serialize};

use crate::scaling::{Axis, Moments};
use crate::{Kernel, Options};

/// The default bandwidth of a local kernel, as a share of the inputs' root mean square distance from their mean.
const BANDWIDTH: f64 = 0.7;
/// The change of scale that is worth moving the atoms for.
const DRIFT: f64 = 0.2;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Coordinates {
    pub axes: Vec<Axis>,
    moments: Vec<Moments>,
    last: Vec<f64>,
    seen: u64,
    next_review: u64,
}

impl Coordinates {
    pub fn new(width: usize, options: &Options, kernel: &Kernel) -> Self {
        let mut new = Self {
            axes: Vec::new(),
            moments: vec![Moments::default(); width],
            last: Vec::new(),
            seen: 0,
            next_review: 1,
        };
        new.axes = new.wanted(options, kernel).collect();
        new
    }

    /// Takes note of an input. Returns whether the axes are due for [`review`](Self::review).
    #[inline]
    pub fn observe(&mut self, x: &[f64]) -> bool {
        // A stuck sensor would otherwise shrink the spread, and with it the bandwidth.
        if self.last == x {
            return self.seen >= self.next_review;
        }
        x.clone_into(&mut self.last);
        self.seen += 1;
        for ((moments, axis), x) in self.moments.iter_mut().zip(&self.axes).zip(x) {
            moments.add(*x);
            // An input that the axis cannot see, or that is far out on it, does not wait for the next review.
            if (axis.gain == 0.0 && *x != axis.fill && !x.is_nan())
                || ((x - axis.fill) * axis.gain).abs() > 8.0
            {
                self.next_review = 0;
            }
        }
        self.seen >= self.next_review
    }

    /// Returns new axes if the data has drifted from the present ones.
    pub fn review(&mut self, options: &Options, kernel: &Kernel) -> Option<Vec<Axis>> {
        self.next_review = self.seen + 1 + self.seen / 2;
        self.axes.iter_mut().zip(&self.moments).for_each(|(axis, moments)| {
            // On a constant axis the fill is where the atoms are, so it stays until they move.
            if axis.gain != 0.0 || moments.variance() == 0.0 {
                axis.fill = moments.mean;
            }
        });
        let drifted = self.wanted(options, kernel).zip(&self.axes).any(|(new, old)| {
            let shifted = !kernel.is_local() && ((new.centre - old.centre) * new.gain).abs() > DRIFT;
            shifted || (new.gain - old.gain).abs() > DRIFT * new.gain
        });
        drifted.then(|| self.wanted(options, kernel).collect())
    }

    fn wanted(&self, options: &Options, kernel: &Kernel) -> impl Iterator<Item = Axis> {
        let scales = options.scales();
        let variance =
            |moments: &Moments| if scales { f64::from(moments.variance() > 0.0) } else { moments.variance() };
        let radius = self.moments.iter().map(variance).sum::<f64>().sqrt();
        let bandwidth = options.bandwidth.unwrap_or(match kernel {
            Kernel::Gaussian => BANDWIDTH * radius,
            // Its tails are heavier, but it falls faster near 0.
            Kernel::Matern => 1.5 * BANDWIDTH * radius,
            _ if scales => radius,
            _ => 1.0,
        });
        self.moments.iter().map(move |moments| {
            let length = bandwidth * if scales { moments.variance().sqrt() } else { 1.0 };
            let gain = if length > 0.0 { length.recip() } else { 0.0 };
            Axis { centre: if scales { moments.mean } else { 0.0 }, gain, fill: moments.mean }
        })
    }

    pub fn is_whole(&self, width: usize) -> bool {
        [self.axes.len(), self.moments.len()] == [width; 2]
    }
}
