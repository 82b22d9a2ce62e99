//! Kernels, and rows of their values between one input and many points.

mod points;
mod rows;

use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use points::Points;

/// A kernel of your own. It must be symmetric and positive semi-definite.
///
/// Its arguments have been standardised and divided by the bandwidth, unless scaling is off.
pub trait CustomKernel: Debug + Send + Sync {
    /// κ(a, b).
    fn value(&self, a: &[f64], b: &[f64]) -> f64;
}

/// A kernel of unit bandwidth. Other bandwidths come from scaling the inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Kernel {
    /// exp(−‖a − b‖²/2).
    Gaussian,
    /// Matérn-3/2: (1 + r) exp(−r), with r = √3 ‖a − b‖.
    Matern,
    /// (a·b + offset)^degree. Degree 1 is the linear kernel.
    Polynomial {
        /// The power.
        degree: u8,
        /// The constant inside the power.
        offset: f64,
    },
    /// A kernel supplied from Rust. Functions that use one cannot be written to a file.
    #[serde(skip)]
    Custom(Arc<dyn CustomKernel>),
}

impl Kernel {
    /// κ(a, b), by the plain formula.
    pub fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        let squared_distance = || a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum::<f64>();
        match self {
            Self::Gaussian => (-0.5 * squared_distance()).exp(),
            Self::Matern => {
                let r = (3.0 * squared_distance()).sqrt();
                (1.0 + r) * (-r).exp()
            }
            Self::Polynomial { degree, offset } => {
                (a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() + offset).powi(i32::from(*degree))
            }
            Self::Custom(kernel) => kernel.value(a, b),
        }
    }

    /// κ(x, x).
    pub fn diagonal(&self, x: &[f64]) -> f64 {
        if self.is_local() { 1.0 } else { self.value(x, x) }
    }

    /// Whether the kernel is known to depend on distance alone, and to fade with it.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Gaussian | Self::Matern)
    }

    /// Appends κ(x, p) to `row` for each of the points p.
    pub fn extend_row(&self, points: &Points, x: &[f64], row: &mut Vec<f64>) {
        if let Self::Custom(kernel) = self {
            let mut point = Vec::with_capacity(x.len());
            row.extend((0..points.len()).map(|index| {
                points.read(index, &mut point);
                kernel.value(x, &point)
            }));
        } else {
            rows::extend(pulp::Arch::new(), self, points, x, row);
        }
    }
}
