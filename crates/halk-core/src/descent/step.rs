//! The primal step: gathers a round's gradient terms, and applies them together.

use serde::{Deserialize, Serialize};

use super::{Base, Descent};
use crate::scaling::extend_scaled;

/// The default step at the t-th update is this over √t, before it is normalised.
const STEP: f64 = 4.0;
/// P in the default budget Pη², for a target of unit spread.
const PARSIMONY: f64 = 0.1;
/// The most terms that wait for the end of a round, under default steps and under explicit ones.
const LARGEST_BATCH: [usize; 2] = [64, 4096];

/// One input's part of the gradient, slopes · κ(z, ·).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Term {
    pub z: Vec<f64>,
    pub row: Vec<f64>,
    /// The function's values at z, as the round found it.
    pub values: Vec<f64>,
    pub slopes: Vec<f64>,
    /// How fast the slopes change with the values.
    pub stiffness: f64,
}

impl Descent {
    /// The index of this round's term at `x`, and whether it had to be made. `memo` is that of a prediction
    /// for `x`, or empty.
    pub(super) fn term_at(&mut self, x: &[f64], memo: &[f64], base: Base<'_>) -> (usize, bool) {
        if self.state.terms.len() >= LARGEST_BATCH[usize::from(self.spec.options.step.is_some())] {
            self.descend();
        }
        let (level, state) = (self.level(), &mut self.state);
        let mut term = self.spare_terms.pop().unwrap_or_default();
        term.z.clear();
        extend_scaled(&state.coordinates.axes, x, &mut term.z);
        if let Some(index) = state.terms.iter().position(|other| other.z == term.z) {
            self.spare_terms.push(term);
            return (index, false);
        }
        let (outputs, points) = (state.expansion.outputs.len(), state.expansion.points());
        term.row.clear();
        term.values.clear();
        if memo.len() == 1 + points + outputs && memo[0] == state.version as f64 {
            term.row.extend_from_slice(&memo[1..=points]);
            term.values.extend(memo[1 + points..].iter().map(|sum| level + sum));
        } else {
            state.expansion.extend_row(&self.kernel, &term.z, &mut term.row);
            term.values.extend((0..outputs).map(|output| level + state.expansion.value(output, &term.row)));
        }
        base(x, &mut term.values);
        term.slopes.clear();
        term.slopes.resize(outputs, 0.0);
        term.stiffness = 0.0;
        state.terms.push(term);
        (state.terms.len() - 1, true)
    }

    /// f ← (1 − ηλ) f − η Σ slopes κ(z, ·), then compression when a block is full.
    pub(super) fn descend(&mut self) {
        if self.state.terms.is_empty() {
            return;
        }
        let (state, options) = (&mut self.state, &self.spec.options);
        // The ridge belongs to the site's own loss, so it acts only in rounds with a label.
        let ridge = if std::mem::take(&mut state.labelled) { options.ridge.unwrap_or(0.0) } else { 0.0 };
        let (step, rate) = options.step.map(|step| (step, step)).unwrap_or_else(|| {
            let mut stiffness = ridge;
            for term in &state.terms {
                let diagonal = self.kernel.diagonal(&term.z);
                state.diagonal.add(diagonal);
                stiffness += term.stiffness * diagonal;
            }
            let rate = STEP / (state.expansion.steps + 1.0).sqrt();
            let error =
                if state.labels.count > 0.0 { state.error.mean } else { state.reports.variance().sqrt() };
            let inverse = (self.loss.curvature(error) * state.diagonal.mean / rate).max(1e-200);
            // The implicit step: it stays below 1/stiffness, where a plain one diverges past 2/stiffness.
            ((inverse + stiffness).recip(), rate / (1.0 + rate))
        });
        let spread = || if self.spec.classifies() { 1.0 } else { state.labels.variance().sqrt() };
        let budget = options
            .budget
            .unwrap_or_else(|| options.parsimony.unwrap_or_else(|| PARSIMONY * spread()) * rate * rate);
        state.expansion.begin_step(1.0 - step * ridge, budget);
        state.version += 1;

        // The published method projects once a round, however many terms the round has.
        let block = if self.limits.exact { 256 } else { options.block.unwrap_or(64) };
        let mut rows_hold = true;
        for mut term in state.terms.drain(..) {
            if !rows_hold {
                term.row.clear();
            }
            if term.slopes.iter().any(|slope| *slope != 0.0) {
                state.expansion.add_term(&self.kernel, &term.z, -step, &term.slopes, &mut term.row);
            }
            let size = term.values.iter().map(|value| value.abs()).sum::<f64>();
            state.diverged |= options.step.is_some()
                && state.labels.count > 0.0
                && (size.is_nan() || size > 1e6 * state.largest_value.max(1.0));
            if state.expansion.pending.len() >= block {
                state.expansion.project(&self.kernel, self.limits);
                rows_hold = false;
            }
            self.spare_terms.push(term);
        }
        if self.limits.exact {
            state.expansion.project(&self.kernel, self.limits);
        }
    }
}
