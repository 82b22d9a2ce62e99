//! Compression: folds pending terms into the dictionary, within an allowance of squared Hilbert norm.

use std::cell::RefCell;

use super::expansion::{Expansion, Output};
use crate::dictionary::Candidate;
use crate::kernel::Kernel;
use crate::vector::{add_scaled, dot};

/// How many times its price in a dropped atom a new one must gain, at the cap.
const CLEAR_GAIN: f64 = 2.0;
/// The fewest and the most projections that pass between tries at a swap.
const SHORTEST_WAIT: u32 = 2;
const LONGEST_WAIT: u32 = 32;

/// How much may be kept, and how it is chosen.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub max_atoms: usize,
    /// Whether to follow the published pursuit to the letter: admit every term, then prune by the current function.
    pub exact: bool,
}

#[derive(Default)]
struct Scratch {
    candidate: Candidate,
    point: Vec<f64>,
    column: Vec<f64>,
    /// For each pending point, its kernel row against the atoms.
    rows: Vec<Vec<f64>>,
    /// For each output, what is left of g at each pending point.
    residuals: Vec<Vec<f64>>,
}

thread_local! {
    // Shared by all the sites that a thread runs, since it is many times the size of a small site.
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Expansion {
    /// Projects the pending terms, updates the average, and prunes with the allowance that is left.
    pub fn project(&mut self, kernel: &Kernel, limits: Limits) {
        self.apply_factor();
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.residuals.resize_with(self.outputs.len(), Vec::new);
            let error = if limits.exact {
                self.admit_all(kernel, scratch)
            } else {
                self.admit_best(kernel, limits, scratch)
            };
            let share = self.share_of_recent_steps();
            for Output { weights, average, change } in &mut self.outputs {
                average.resize(weights.len(), 0.0);
                average
                    .iter_mut()
                    .zip(&*weights)
                    .for_each(|(mean, weight)| *mean += share * (weight - *mean));
                change.clear();
            }
            self.prune(self.allowance - error, limits, &mut scratch.column);
        });
        self.outputs.iter_mut().for_each(|output| output.change.resize(output.weights.len(), 0.0));
        self.pending.clear();
        (self.averaged_steps, self.allowance) = (self.steps, 0.0);
    }

    /// Makes an atom of every pending point that rounding allows. Returns the squared error of the rest.
    fn admit_all(&mut self, kernel: &Kernel, scratch: &mut Scratch) -> f64 {
        let Scratch { candidate, point, .. } = scratch;
        let mut error = 0.0;
        for index in 0..self.pending.len() {
            self.pending.read(index, point);
            self.dictionary.examine(kernel, point, candidate);
            if candidate.is_novel(1e-14) {
                self.dictionary.admit(point, candidate);
                continue;
            }
            for output in &mut self.outputs {
                let weight = output.weights.remove(self.dictionary.len());
                add_scaled(&mut output.weights, weight, &candidate.weights);
                error += weight * weight * candidate.novelty;
            }
        }
        error
    }

    /// Projects g onto the atoms in one solve, then admits pending points by largest residual until the
    /// error is within the allowance. Returns the squared error, ‖g‖² − bᵀK⁻¹b with b = g(atoms).
    fn admit_best(&mut self, kernel: &Kernel, limits: Limits, scratch: &mut Scratch) -> f64 {
        let atoms = self.dictionary.len();
        let mut error = 0.0;
        for Output { weights, change, .. } in &mut self.outputs {
            let (b, at_pending) = change.split_at_mut(atoms);
            self.dictionary.factor().forward(b);
            error += dot(&weights[atoms..], at_pending) - dot(b, b);
            self.dictionary.factor().backward(b);
            weights.truncate(atoms);
            add_scaled(weights, 1.0, b);
        }
        if error <= self.allowance || self.pending.is_empty() {
            return error.max(0.0);
        }
        if atoms >= limits.max_atoms && self.wait > 0 {
            self.wait -= 1;
            return error;
        }
        self.measure_residuals(kernel, scratch);
        while error > self.allowance && self.dictionary.len() <= limits.max_atoms {
            let Some(gain) = self.admit_largest_residual(kernel, limits, scratch) else { break };
            error -= gain;
        }
        if atoms >= limits.max_atoms {
            // Tries cost M² each, so they thin out while they fail.
            let swapped = self.dictionary.len() > atoms;
            self.patience = if swapped { self.patience / 2 } else { LONGEST_WAIT.min(2 * self.patience + 1) };
            self.wait = self.patience.max(SHORTEST_WAIT);
        }
        error.max(0.0)
    }

    fn measure_residuals(&self, kernel: &Kernel, scratch: &mut Scratch) {
        let atoms = self.dictionary.len();
        if scratch.rows.len() < self.pending.len() {
            scratch.rows.resize_with(self.pending.len(), Vec::new);
        }
        scratch.residuals.iter_mut().for_each(Vec::clear);
        for (index, row) in scratch.rows[..self.pending.len()].iter_mut().enumerate() {
            self.pending.read(index, &mut scratch.point);
            row.clear();
            kernel.extend_row(self.dictionary.atoms(), &scratch.point, row);
            for (residuals, output) in scratch.residuals.iter_mut().zip(&self.outputs) {
                residuals.push(output.change[atoms + index] - dot(&output.change[..atoms], row));
            }
        }
    }

    /// Returns the squared error removed, or `None` if the best point is not worth an atom.
    fn admit_largest_residual(
        &mut self,
        kernel: &Kernel,
        limits: Limits,
        scratch: &mut Scratch,
    ) -> Option<f64> {
        let Scratch { candidate, point, column, rows, residuals } = scratch;
        let size = |index: usize| residuals.iter().map(|residuals| residuals[index].powi(2)).sum::<f64>();
        let (best, size) =
            (0..self.pending.len()).map(|index| (index, size(index))).max_by(|a, b| a.1.total_cmp(&b.1))?;
        self.pending.read(best, point);
        self.dictionary.examine(kernel, point, candidate);
        let gain = size / candidate.novelty;
        let full = self.dictionary.len() >= limits.max_atoms;
        let price = if full { self.cheapest_atom(limits)?.1 } else { 0.0 };
        if !(candidate.is_novel(1e-6) && gain > CLEAR_GAIN * price) {
            return None;
        }
        self.dictionary.admit(point, candidate);
        // `column` becomes the new direction, κ(point, ·) less its projection, at each pending point.
        column.clear();
        kernel.extend_row(&self.pending, point, column);
        for (value, row) in column.iter_mut().zip(rows) {
            row.push(*value);
            *value -= dot(&candidate.weights, row);
        }
        for (output, residuals) in self.outputs.iter_mut().zip(residuals) {
            let weight = residuals[best] / candidate.novelty;
            add_scaled(&mut output.weights, -weight, &candidate.weights);
            output.weights.push(weight);
            add_scaled(residuals, -weight, column);
        }
        Some(gain)
    }

    /// The atom whose loss adds the least squared error, w²/Q_jj, and that error.
    fn cheapest_atom(&self, limits: Limits) -> Option<(usize, f64)> {
        let cost = |(index, inverse): (usize, &f64)| {
            let square = |output: &Output| {
                let average = output.average.get(index).filter(|_| !limits.exact).unwrap_or(&0.0);
                output.weights[index].powi(2).max(average.powi(2))
            };
            (index, self.outputs.iter().map(square).sum::<f64>() / inverse)
        };
        self.dictionary.inverse_diagonal().iter().enumerate().map(cost).min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Kernel orthogonal matching pursuit: drops the cheapest atom and refits the rest, while the errors,
    /// which are orthogonal, sum to no more than `allowance`, and in any case down to the cap.
    fn prune(&mut self, mut allowance: f64, limits: Limits, column: &mut Vec<f64>) {
        while allowance >= 0.0 || self.dictionary.len() > limits.max_atoms {
            let Some((index, cost)) = self.cheapest_atom(limits) else { break };
            allowance -= cost;
            if !(allowance >= 0.0 || self.dictionary.len() > limits.max_atoms) {
                break;
            }
            self.dictionary.inverse_column(index, column);
            for weights in
                self.outputs.iter_mut().flat_map(|output| [&mut output.weights, &mut output.average])
            {
                let share = weights[index] / column[index];
                add_scaled(weights, -share, column);
                weights.remove(index);
            }
            self.dictionary.remove(index, column);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// ‖Σ w κ(z, ·)‖², straight from the definition.
    fn squared_norm(kernel: &Kernel, terms: &[(Vec<f64>, f64)]) -> f64 {
        terms.iter().flat_map(|(a, v)| terms.iter().map(move |(b, w)| v * w * kernel.value(a, b))).sum()
    }

    fn atoms(expansion: &Expansion, sign: f64) -> Vec<(Vec<f64>, f64)> {
        let weights = expansion.outputs[0].weights.iter().enumerate();
        weights
            .map(|(index, weight)| (expansion.dictionary.atoms().get(index).collect(), sign * weight))
            .collect()
    }

    #[test]
    fn a_projection_moves_the_function_no_further_than_its_allowance() {
        let mut rng = fastrand::Rng::with_seed(5);
        let kernels = [Kernel::Gaussian, Kernel::Matern, Kernel::Polynomial { degree: 2, offset: 1.0 }];
        for (kernel, exact) in kernels.iter().flat_map(|kernel| [(kernel, true), (kernel, false)]) {
            let mut expansion = Expansion::new(2, 1);
            for _ in 0..30 {
                let mut difference = atoms(&expansion, 1.0);
                for _ in 0..8 {
                    let (z, weight) = ([f64::from(rng.u8(..9)) / 3.0, rng.f64().round()], rng.f64() - 0.5);
                    difference.iter_mut().for_each(|term| term.1 *= 0.99);
                    difference.push((z.to_vec(), weight));
                    expansion.begin_step(0.99, 0.03);
                    expansion.add_term(kernel, &z, 1.0, &[weight], &mut Vec::new());
                }
                expansion.project(kernel, Limits { max_atoms: 100, exact });
                difference.extend(atoms(&expansion, -1.0));
                assert!(squared_norm(kernel, &difference) <= 8.0 * 0.03 * 0.03 + 1e-9, "{kernel:?}");
                assert!(expansion.dictionary.len() <= 18, "an input was kept twice");
            }
        }
    }
}
