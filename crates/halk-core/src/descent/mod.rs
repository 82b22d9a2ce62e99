//! The primal-dual kernel method of Pradhan, Bedi, Koppel and Rajawat (2018), and its penalty form.
//! `docs/method.md` gives the equations, and says where this departs from the publication.

mod constrained;
mod coordinates;
mod expansion;
mod links;
mod projection;
mod step;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::learner::{decode, encode, relinked};
use crate::message::{Letter, Malformed, Post};
use crate::scaling::{Moments, RecentMean, extend_scaled};
use crate::{
    Error, Function, Kernel, KernelFunction, Learner, LinkStatus, Loss, Prediction, Readout, SiteSpec,
    StandardLoss, Status, Target,
};
use coordinates::Coordinates;
use expansion::Expansion;
use links::{Heard, Link};
use projection::Limits;
use step::Term;

pub(crate) use constrained::Constrained;
pub use constrained::CorrectedFunction;

/// The default cap on atoms.
const MAX_ATOMS: usize = 128;
/// The mean absolute errors beyond which a label is drawn in, and the labels that make such a mean.
const OUTLIER: f64 = 20.0;
const SETTLED: f64 = 32.0;

/// Adds another function's values at an input to ours, where the constraints are on the sum.
type Base<'a> = &'a mut dyn FnMut(&[f64], &mut [f64]);

/// What the steps are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The whole function, with a multiplier learned for each link.
    PrimalDual,
    /// The whole function, with fixed multipliers.
    Penalty,
    /// The least change to another learner's function that meets the given tolerances.
    Correction,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    coordinates: Coordinates,
    expansion: Expansion,
    /// Counts changes to the expansion, so that a prediction's kernel row is reused only while it holds.
    version: u64,
    terms: Vec<Term>,
    /// Whether one of the terms has a label.
    labelled: bool,
    links: Vec<Link>,
    labels: Moments,
    /// Neighbours' values, which stand in for labels until the first one.
    reports: Moments,
    /// The mean absolute error, in the function's units.
    error: RecentMean,
    /// The labels in a row that were drawn in.
    outliers: u8,
    /// The mean of κ(z, z).
    diagonal: RecentMean,
    /// The largest label so far, against which divergence is judged.
    largest_value: f64,
    diverged: bool,
}

/// A kernel expansion that learns by compressed functional gradient steps.
#[derive(Clone, Debug)]
pub(crate) struct Descent {
    spec: SiteSpec,
    role: Role,
    kernel: Kernel,
    loss: Arc<dyn Loss>,
    readout: Readout,
    limits: Limits,
    state: State,
    spare_terms: Vec<Term>,
    heard: Heard,
    slopes: Vec<f64>,
}

impl Descent {
    pub(crate) fn new(spec: &SiteSpec, role: Role) -> Result<Self, Error> {
        let kernel = spec.chosen_kernel().unwrap_or(Kernel::Gaussian);
        let loss = if role == Role::Correction { Arc::new(StandardLoss::Squared) } else { spec.loss()? };
        let options = &spec.options;
        let state = State {
            coordinates: Coordinates::new(spec.width, options, &kernel),
            expansion: Expansion::new(spec.width, spec.first_outputs()),
            version: 0,
            terms: Vec::new(),
            labelled: false,
            links: vec![Link::default(); spec.links.len()],
            labels: Moments::default(),
            reports: Moments::default(),
            error: RecentMean::default(),
            outliers: 0,
            diagonal: RecentMean::default(),
            largest_value: 0.0,
            diverged: false,
        };
        Ok(Self {
            readout: if role == Role::Correction { Readout::Value } else { spec.readout(loss.as_ref()) },
            limits: Limits {
                max_atoms: options.max_atoms.unwrap_or(MAX_ATOMS),
                exact: options.block == Some(1),
            },
            spec: spec.clone(),
            role,
            kernel,
            loss,
            state,
            spare_terms: Vec::new(),
            heard: Heard::default(),
            slopes: Vec::new(),
        })
    }

    /// Whether the expansion is a departure from the mean label, rather than from 0.
    fn has_level(&self) -> bool {
        self.spec.options.scales() && !self.spec.classifies() && self.role != Role::Correction
    }

    fn level(&self) -> f64 {
        let State { labels, reports, .. } = &self.state;
        match self.has_level() {
            true if labels.count > 0.0 => labels.mean,
            true => reports.mean,
            false => 0.0,
        }
    }

    /// Takes note of an input, and follows the data with the scaling and the bandwidth.
    fn observe(&mut self, x: &[f64]) {
        let state = &mut self.state;
        // Waiting terms are in the present coordinates, so a review waits for them.
        if !(state.coordinates.observe(x) && state.terms.is_empty()) {
            return;
        }
        if let Some(axes) = state.coordinates.review(&self.spec.options, &self.kernel) {
            state.expansion.project(&self.kernel, self.limits);
            state.expansion.move_atoms(&self.kernel, |z| {
                for ((z, old), new) in z.iter_mut().zip(&state.coordinates.axes).zip(&axes) {
                    *z = new.apply(old.invert(*z));
                }
            });
            state.coordinates.axes = axes;
        }
        state.version += 1;
    }

    /// Draws in a label that is absurdly far from its prediction, since steps that shrink would take an age to undo
    /// it. The limit widens with each such label in a row, so a real jump soon passes.
    fn tamed(&mut self, issued: &Prediction, target: Target) -> Target {
        let State { error, outliers, .. } = &mut self.state;
        let (Target::Value(y), Some(guess)) = (target, issued.values.first()) else { return target };
        if self.spec.options.step.is_some() || error.count < SETTLED || error.mean == 0.0 {
            return target;
        }
        let limit = OUTLIER * error.mean * f64::from(*outliers).exp2();
        *outliers = if (y - guess).abs() > limit { outliers.saturating_add(1) } else { 0 };
        Target::Value(y.max(guess - limit).min(guess + limit))
    }

    /// Counts a label, and returns the index of the term that it belongs to.
    fn labelled_term(&mut self, x: &[f64], memo: &[f64], target: Target, base: Base<'_>) -> usize {
        // Default steps take a round's rows one by one, which learns more than one step on their sum.
        if self.state.labelled && self.spec.options.step.is_none() {
            self.descend();
        }
        let value = if let Target::Value(y) = target { y } else { 1.0 };
        self.state.labels.add(value);
        self.state.largest_value = self.state.largest_value.max(value.abs());
        self.observe(x);
        let term = self.term_at(x, memo, base).0;
        self.state.labelled = true;
        term
    }

    /// The current and the averaged function at `x`, before the readout.
    fn scores(&self, x: &[f64], Prediction { values, function, memo, .. }: &mut Prediction) {
        let (expansion, level) = (&self.state.expansion, self.level());
        extend_scaled(&self.state.coordinates.axes, x, values);
        let start = memo.len() + 1;
        memo.push(self.state.version as f64);
        expansion.extend_row(&self.kernel, values, memo);
        values.clear();
        let row = start..memo.len();
        for output in 0..expansion.outputs.len() {
            let sum = expansion.value(output, &memo[row.clone()]);
            values.push(level + sum);
            function.push(level + expansion.average(output, &memo[row.clone()], sum));
            memo.push(sum);
        }
    }

    fn averaged(&self) -> KernelFunction {
        let mut settled = self.clone();
        settled.descend();
        let State { mut expansion, coordinates, .. } = settled.state;
        expansion.project(&self.kernel, self.limits);
        KernelFunction {
            axes: coordinates.axes,
            kernel: self.kernel.clone(),
            atoms: expansion.dictionary.atoms().clone(),
            weights: expansion.outputs.into_iter().map(|output| output.average).collect(),
            level: self.level(),
            readout: self.readout,
        }
    }
}

impl Learner for Descent {
    fn predict(&self, x: &[f64], prediction: &mut Prediction) {
        self.scores(x, prediction);
        self.readout.apply(&mut prediction.values);
        self.readout.apply(&mut prediction.function);
    }

    fn learn(&mut self, issued: &Prediction, target: Target, post: &mut Post<'_>) {
        let target = self.tamed(issued, target);
        let index = self.labelled_term(&issued.input, &issued.memo, target, &mut |_, _| {});
        let State { terms, error, .. } = &mut self.state;
        let term = &mut terms[index];
        if let Target::Value(y) = target {
            error.add((term.values[0] - y).abs());
        }
        self.slopes.clone_from(&term.values);
        self.loss.slopes(&mut self.slopes, target, error.mean);
        let curvature = self.loss.curvature(error.mean);
        if let Target::Class(_) = target {
            // The move in scores that would cancel the slope.
            error.add(self.slopes.iter().map(|slope| slope.abs()).sum::<f64>() / curvature);
        }
        term.slopes.iter_mut().zip(&self.slopes).for_each(|(sum, slope)| *sum += slope);
        term.stiffness += curvature;
        self.query(&issued.input, index, post);
    }

    fn receive(&mut self, letter: Letter<'_>, post: &mut Post<'_>) -> Result<(), Malformed> {
        self.hear(letter, &mut |_, _| {}, post)
    }

    fn step(&mut self, _: &mut Post<'_>) -> Result<(), Error> {
        self.descend();
        match self.spec.options.step {
            Some(step) if self.state.diverged => Err(Error::Diverged { flag: "step", step }),
            _ => Ok(()),
        }
    }

    fn add_class(&mut self) {
        self.state.expansion.add_output();
        for term in &mut self.state.terms {
            term.values.push(0.0);
            term.slopes.push(0.0);
        }
    }

    fn relink(&mut self, previous: &[Option<usize>]) {
        self.state.links = relinked(&self.state.links, previous);
    }

    fn function(&self) -> Function {
        Function::Kernel(self.averaged())
    }

    fn status(&self) -> Status {
        Status { atoms: self.state.expansion.dictionary.len(), flagged: false }
    }

    fn link_status(&self, link: usize) -> LinkStatus {
        self.describe_link(link)
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.state)
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let (state, width): (State, _) = (decode(state)?, self.spec.width);
        let outputs = state.expansion.outputs.len();
        let fits =
            |term: &Term| [term.z.len(), term.values.len(), term.slopes.len()] == [width, outputs, outputs];
        if !(state.coordinates.is_whole(width)
            && state.expansion.is_whole(width)
            && state.terms.iter().all(fits))
        {
            return Err(Error::DamagedState);
        }
        self.state = state;
        Ok(())
    }
}
