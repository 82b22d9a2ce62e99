//! A function under gradient steps: weights on a dictionary, terms not yet projected, and a running average.

use serde::{Deserialize, Serialize};

use crate::dictionary::{Candidate, Dictionary};
use crate::kernel::{Kernel, Points};
use crate::vector::{add_scaled, dot};

/// The weights of one output. Atoms come first in each list, then pending points.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Output {
    /// The weights of the current function, before `Expansion::factor` is applied.
    pub weights: Vec<f64>,
    /// The weights of the average as of the last projection, on atoms only.
    pub average: Vec<f64>,
    /// The value at each point of g, the sum of the pending terms, before the factor is applied.
    pub change: Vec<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Expansion {
    pub dictionary: Dictionary,
    pub pending: Points,
    pub outputs: Vec<Output>,
    /// The ridge's shrinkage since the last projection, kept apart so that a step need not touch every weight.
    pub factor: f64,
    /// Steps taken in all, and as of the last projection.
    pub steps: f64,
    pub averaged_steps: f64,
    /// Σε² over the steps since the last projection.
    pub allowance: f64,
    /// At the cap: projections to let pass before the next try at a swap, and the length of the last wait.
    pub wait: u32,
    pub patience: u32,
}

impl Expansion {
    pub fn new(width: usize, outputs: usize) -> Self {
        Self {
            dictionary: Dictionary::new(width),
            pending: Points::new(width),
            outputs: vec![Output::default(); outputs],
            factor: 1.0,
            steps: 0.0,
            averaged_steps: 0.0,
            allowance: 0.0,
            wait: 0,
            patience: 0,
        }
    }

    /// The length of a kernel row.
    pub fn points(&self) -> usize {
        self.dictionary.len() + self.pending.len()
    }

    pub fn add_output(&mut self) {
        let zeros = vec![0.0; self.points()];
        self.outputs.push(Output {
            weights: zeros.clone(),
            average: vec![0.0; self.dictionary.len()],
            change: zeros,
        });
    }

    pub fn extend_row(&self, kernel: &Kernel, z: &[f64], row: &mut Vec<f64>) {
        kernel.extend_row(self.dictionary.atoms(), z, row);
        kernel.extend_row(&self.pending, z, row);
    }

    /// The current function at the point whose kernel row this is.
    pub fn value(&self, output: usize, row: &[f64]) -> f64 {
        self.factor * dot(&self.outputs[output].weights, row)
    }

    /// The averaged function there, given the current function's value.
    pub fn average(&self, output: usize, row: &[f64], value: f64) -> f64 {
        let before = dot(&self.outputs[output].average, row);
        before + self.share_of_recent_steps() * (value - before)
    }

    /// Step t weighs t³ in the average, so the steps since the last projection hold this share of it.
    pub fn share_of_recent_steps(&self) -> f64 {
        1.0 - (self.averaged_steps / self.steps.max(1.0)).powi(4)
    }

    /// Begins a step that multiplies the function by `shrink` and may be compressed by `budget`.
    pub fn begin_step(&mut self, shrink: f64, budget: f64) {
        self.steps += 1.0;
        self.allowance += budget * budget;
        self.factor *= shrink;
        if self.factor.abs() < 1e-6 {
            self.apply_factor();
        }
    }

    pub fn apply_factor(&mut self) {
        if self.factor != 1.0 {
            for Output { weights, change, .. } in &mut self.outputs {
                weights.iter_mut().chain(change).for_each(|entry| *entry *= self.factor);
            }
            self.factor = 1.0;
        }
    }

    /// Adds `step · slopes · κ(z, ·)`. `row` holds κ(z, ·) at the atoms, at them and the pending points, or
    /// nothing, and is completed as needed.
    pub fn add_term(&mut self, kernel: &Kernel, z: &[f64], step: f64, slopes: &[f64], row: &mut Vec<f64>) {
        let atoms = self.dictionary.len();
        if row.len() < atoms {
            row.clear();
            kernel.extend_row(self.dictionary.atoms(), z, row);
        }
        if row.len() != self.points() {
            row.truncate(atoms);
            kernel.extend_row(&self.pending, z, row);
        }
        let diagonal = kernel.diagonal(z);
        for (Output { weights, change, .. }, slope) in self.outputs.iter_mut().zip(slopes) {
            let weight = step * slope / self.factor;
            let here = dot(&weights[atoms..], &row[atoms..]) + weight * diagonal;
            add_scaled(change, weight, row);
            change.push(here);
            weights.push(weight);
        }
        self.pending.push(z);
    }

    /// Moves the atoms to new coordinates, and keeps the function's values at them. Nothing may be pending.
    pub fn move_atoms(&mut self, kernel: &Kernel, relocate: impl Fn(&mut [f64])) {
        let old = std::mem::replace(&mut self.dictionary, Dictionary::new(self.pending.width()));
        let mut moved = vec![Output::default(); self.outputs.len()];
        let (mut z, mut row, mut candidate) = (Vec::new(), Vec::new(), Candidate::default());
        for index in 0..old.len() {
            old.atoms().read(index, &mut z);
            row.clear();
            kernel.extend_row(old.atoms(), &z, &mut row);
            relocate(&mut z);
            self.dictionary.examine(kernel, &z, &mut candidate);
            // Interpolating through atoms that now crowd each other would overshoot between them.
            if candidate.is_novel(if kernel.is_local() { 1e-2 } else { 1e-4 }) {
                self.dictionary.admit(&z, &candidate);
                for (new, old) in moved.iter_mut().zip(&self.outputs) {
                    new.weights.push(dot(&old.weights, &row));
                    new.average.push(dot(&old.average, &row));
                    new.change.push(0.0);
                }
            }
        }
        for output in &mut moved {
            self.dictionary.factor().solve(&mut output.weights);
            self.dictionary.factor().solve(&mut output.average);
        }
        self.outputs = moved;
    }

    pub fn is_whole(&self, width: usize) -> bool {
        let fits = |output: &Output| {
            [output.weights.len(), output.change.len()] == [self.points(); 2]
                && output.average.len() == self.dictionary.len()
        };
        self.dictionary.is_whole(width) && self.pending.width() == width && self.outputs.iter().all(fits)
    }
}
