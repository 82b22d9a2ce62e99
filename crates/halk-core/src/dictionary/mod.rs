//! A set of atoms that are linearly independent in the kernel's Hilbert space.

mod cholesky;

use serde::{Deserialize, Serialize};

use crate::kernel::{Kernel, Points};
use crate::vector::dot;

pub use cholesky::Cholesky;

/// Atoms, the Cholesky factor of their Gram matrix K, and the diagonal of Q = K⁻¹.
///
/// Adding or removing an atom costs O(M²). Q itself is never formed, because its updates drift.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dictionary {
    atoms: Points,
    factor: Cholesky,
    inverse_diagonal: Vec<f64>,
}

/// How a point stands to the span of a dictionary. Reuse one, so that its memory is reused.
#[derive(Clone, Debug, Default)]
pub struct Candidate {
    /// L⁻¹k.
    whitened: Vec<f64>,
    /// K⁻¹k: the weights of the nearest function in the span.
    pub weights: Vec<f64>,
    /// The squared distance of κ(x, ·) from the span.
    pub novelty: f64,
    /// κ(x, x).
    diagonal: f64,
}

impl Candidate {
    /// Whether more than the share `least` of κ(x, x) lies outside the span, by a margin that rounding
    /// cannot explain. Only such a point may be admitted, so repeated inputs never break the factor.
    pub fn is_novel(&self, least: f64) -> bool {
        let rounding = 1e-15 * dot(&self.weights, &self.weights);
        self.novelty > (least + rounding) * self.diagonal
    }
}

impl Dictionary {
    /// An empty dictionary for points with `width` coordinates.
    pub fn new(width: usize) -> Self {
        Self { atoms: Points::new(width), factor: Cholesky::default(), inverse_diagonal: Vec::new() }
    }

    /// The atoms, oldest first.
    pub fn atoms(&self) -> &Points {
        &self.atoms
    }

    /// The factor of the Gram matrix.
    pub fn factor(&self) -> &Cholesky {
        &self.factor
    }

    /// The number of atoms.
    pub fn len(&self) -> usize {
        self.atoms.len()
    }

    /// Whether there are no atoms.
    pub fn is_empty(&self) -> bool {
        self.atoms.is_empty()
    }

    /// Q_jj for each atom j. Dropping atom j from a function costs w_j²/Q_jj of squared norm.
    pub fn inverse_diagonal(&self) -> &[f64] {
        &self.inverse_diagonal
    }

    /// Measures `x` against the span of the atoms.
    pub fn examine(&self, kernel: &Kernel, x: &[f64], candidate: &mut Candidate) {
        candidate.whitened.clear();
        kernel.extend_row(&self.atoms, x, &mut candidate.whitened);
        self.factor.forward(&mut candidate.whitened);
        candidate.diagonal = kernel.diagonal(x);
        candidate.novelty = (candidate.diagonal - dot(&candidate.whitened, &candidate.whitened)).max(0.0);
        candidate.weights.clone_from(&candidate.whitened);
        self.factor.backward(&mut candidate.weights);
    }

    /// Adds `x`, which was the last point examined with `candidate` and was novel.
    pub fn admit(&mut self, x: &[f64], candidate: &Candidate) {
        self.atoms.push(x);
        self.factor.push(&candidate.whitened, candidate.novelty.sqrt());
        for (entry, weight) in self.inverse_diagonal.iter_mut().zip(&candidate.weights) {
            *entry += weight * weight / candidate.novelty;
        }
        self.inverse_diagonal.push(candidate.novelty.recip());
    }

    /// Fills `column` with column `index` of Q.
    pub fn inverse_column(&self, index: usize, column: &mut Vec<f64>) {
        column.clear();
        column.resize(self.len(), 0.0);
        column[index] = 1.0;
        self.factor.solve(column);
    }

    /// Removes an atom, given its [`inverse_column`](Self::inverse_column), which is then overwritten.
    pub fn remove(&mut self, index: usize, column: &mut Vec<f64>) {
        let pivot = column.remove(index);
        self.atoms.remove(index);
        self.factor.remove(index);
        self.inverse_diagonal.remove(index);
        for (entry, q) in self.inverse_diagonal.iter_mut().zip(column.iter()) {
            let rest = *entry - q * q / pivot;
            // A difference that has cancelled four digits is marked, to be solved afresh.
            *entry = if rest > 1e-4 * *entry { rest } else { f64::NAN };
        }
        // One entry is refreshed in any case, so that rounding cannot build up over many removals.
        for j in 0..self.len() {
            if self.inverse_diagonal[j].is_nan() || j == (pivot.to_bits() % self.len() as u64) as usize {
                column.fill(0.0);
                column[j] = 1.0;
                self.factor.forward(column);
                self.inverse_diagonal[j] = dot(column, column);
            }
        }
    }

    /// Whether the parts have matching sizes, which a saved dictionary must show.
    pub(crate) fn is_whole(&self, width: usize) -> bool {
        self.atoms.width() == width
            && self.factor.is_triangular()
            && [self.factor.len(), self.inverse_diagonal.len()] == [self.len(); 2]
    }
}

#[cfg(test)]
mod tests {
    use faer::linalg::solvers::DenseSolveCore;

    use super::*;

    #[test]
    fn thousands_of_changes_leave_the_inverse_that_faer_finds() {
        let (mut rng, kernel) = (fastrand::Rng::with_seed(2), Kernel::Gaussian);
        let (mut dictionary, mut candidate, mut column) =
            (Dictionary::new(2), Candidate::default(), Vec::new());
        for _ in 0..5000 {
            // A coarse grid makes many inputs exact repeats.
            let x = [f64::from(rng.u8(..12)) / 2.0, f64::from(rng.u8(..12)) / 2.0];
            dictionary.examine(&kernel, &x, &mut candidate);
            if candidate.is_novel(1e-8) {
                dictionary.admit(&x, &candidate);
            }
            if dictionary.len() > 40 {
                let index = rng.usize(..dictionary.len());
                dictionary.inverse_column(index, &mut column);
                dictionary.remove(index, &mut column);
            }
        }
        let atom = |index| dictionary.atoms().get(index).collect::<Vec<_>>();
        let gram = faer::Mat::from_fn(40, 40, |i, j| kernel.value(&atom(i), &atom(j)));
        let inverse = gram.llt(faer::Side::Lower).unwrap().inverse();
        for j in 0..40 {
            dictionary.inverse_column(j, &mut column);
            assert!((dictionary.inverse_diagonal()[j] / inverse[(j, j)] - 1.0).abs() < 1e-6);
            assert!((0..40).all(|i| (column[i] - inverse[(i, j)]).abs() < 1e-6 * inverse[(j, j)]));
        }
    }
}
