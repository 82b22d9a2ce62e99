//! Learned functions, apart from the state that learning needs. This is the stable part of a model file:
//! variants are only ever added, at the end.

use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::auto::AutoFunction;
use crate::descent::CorrectedFunction;
use crate::kernel::{Kernel, Points};
use crate::scaling::{Axis, extend_scaled};
use crate::vector::dot;
use crate::{Prediction, Readout};

/// What every kind of function can do. Implement it for the function of a learner of your own.
pub trait Predictor: Debug + Send + Sync {
    /// Fills `values` and, if there is one, `interval`. They arrive empty, as does `memo`, which is scratch space.
    fn predict(&self, x: &[f64], prediction: &mut Prediction);

    /// The kept kernel points.
    fn atoms(&self) -> Vec<Atom> {
        Vec::new()
    }

    /// Whether the parts fit each other and this shape. A function from a file must show it before use.
    fn is_whole(&self, _width: usize, _outputs: usize) -> bool {
        true
    }
}

/// A kept kernel point.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Atom {
    /// Where it is, in the features' own units.
    pub point: Vec<f64>,
    /// Its weight for each output.
    pub weights: Vec<f64>,
}

/// The function that a site has learned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Function {
    /// A weighted sum of kernels.
    Kernel(KernelFunction),
    /// Another function, corrected to meet tolerances.
    Corrected(Box<CorrectedFunction>),
    /// The function of the default method.
    Auto(Box<AutoFunction>),
    /// The function of a learner supplied from Rust. It cannot be written to a file, and must stay the last variant.
    #[serde(skip)]
    Custom(Arc<dyn Predictor>),
}

impl std::ops::Deref for Function {
    type Target = dyn Predictor;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Kernel(function) => function,
            Self::Corrected(function) => function.as_ref(),
            Self::Auto(function) => function.as_ref(),
            Self::Custom(function) => function.as_ref(),
        }
    }
}

/// f(x) = level + Σ w κ(atom, z(x)), for each output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelFunction {
    /// The map z from features to the kernel's coordinates.
    pub axes: Vec<Axis>,
    /// κ.
    pub kernel: Kernel,
    /// The atoms, in the kernel's coordinates.
    pub atoms: Points,
    /// For each output, a weight per atom.
    pub weights: Vec<Vec<f64>>,
    /// The constant that is added to every output.
    pub level: f64,
    /// How the sums become predictions.
    pub readout: Readout,
}

impl Predictor for KernelFunction {
    fn predict(&self, x: &[f64], prediction: &mut Prediction) {
        let Prediction { values, memo: row, .. } = prediction;
        extend_scaled(&self.axes, x, values);
        self.kernel.extend_row(&self.atoms, values, row);
        values.clear();
        values.extend(self.weights.iter().map(|weights| self.level + dot(weights, row)));
        self.readout.apply(values);
    }

    fn atoms(&self) -> Vec<Atom> {
        let atom = |index| Atom {
            point: self.atoms.get(index).zip(&self.axes).map(|(z, axis)| axis.invert(z)).collect(),
            weights: self.weights.iter().map(|weights| weights[index]).collect(),
        };
        (0..self.atoms.len()).map(atom).collect()
    }

    fn is_whole(&self, width: usize, outputs: usize) -> bool {
        [self.axes.len(), self.atoms.width(), self.weights.len()] == [width, width, outputs]
            && self.weights.iter().all(|weights| weights.len() == self.atoms.len())
    }
}
