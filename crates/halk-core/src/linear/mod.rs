//! Linear models that share their weights: consensus (Nedić and Ozdaglar, 2009) and multitask diffusion
//! (Chen, Richard and Sayed, 2014). `docs/comparing.md` gives the equations.

mod neighbours;
mod scaling;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::learner::{decode, encode, relinked};
use crate::message::{Letter, Malformed, Post};
use crate::scaling::{RecentMean, extend_scaled};
use crate::vector::{add_scaled, dot};
use crate::{
    Error, Function, Kernel, KernelFunction, Learner, LinkStatus, Loss, Points, Prediction, Readout,
    SiteSpec, Status, Target,
};
use neighbours::{Link, News};
use scaling::Scaling;

/// The default step at the t-th label is this over √t, before it is normalised.
const STEP: f64 = 10.0;
/// At the t-th label, diffusion's default pulls add up to this over t: neighbours count as so many labels.
const PULL: f64 = 10.0;

/// How a site uses its neighbours' weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sharing {
    /// It averages them with its own, so all sites approach one model.
    Consensus,
    /// Its gradient step also pulls toward them, so models stay close and different.
    Diffusion,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    scaling: Scaling,
    /// For each output, the intercept and then a slope per standardised feature.
    weights: Vec<Vec<f64>>,
    /// The same averaged over time, with weights that grow like t³, and the number of terms.
    average: Vec<Vec<f64>>,
    averaged: f64,
    /// The squared slope of the loss under the average, less that under the current weights.
    cost_of_average: RecentMean,
    /// The mean absolute error, in the function's units. Its count is that of the labels.
    error: RecentMean,
    /// The largest label so far, against which divergence is judged.
    largest_value: f64,
    diverged: bool,
    links: Vec<Link>,
    news: News,
}

impl State {
    fn extend_average(&mut self) {
        self.averaged += 1.0;
        let share = 4.0 / (self.averaged + 3.0);
        for (average, weight) in self.average.iter_mut().flatten().zip(self.weights.iter().flatten()) {
            *average += share * (weight - *average);
        }
    }
}

/// A linear model that learns by gradient steps.
#[derive(Clone, Debug)]
pub(crate) struct Linear {
    spec: SiteSpec,
    sharing: Sharing,
    loss: Arc<dyn Loss>,
    readout: Readout,
    state: State,
    /// Scratch space: (1, z) for the row being learned, the loss's slopes there, and anything else.
    basis: Vec<f64>,
    slopes: Vec<f64>,
    scratch: Vec<f64>,
}

impl Linear {
    pub(crate) fn new(spec: &SiteSpec, sharing: Sharing) -> Result<Self, Error> {
        if !matches!(spec.chosen_kernel(), None | Some(Kernel::Polynomial { degree: 1, offset: 1.0 })) {
            let flag = if spec.options.offset.is_some() { "offset" } else { "kernel" };
            let problem = format!("does not apply to --method {}, which is linear", spec.options.method());
            return Err(Error::setting(flag, problem));
        }
        let (loss, zeros) = (spec.loss()?, vec![vec![0.0; 1 + spec.width]; spec.first_outputs()]);
        let state = State {
            scaling: Scaling::new(spec.width, spec.options.scales()),
            weights: zeros.clone(),
            average: zeros,
            averaged: 0.0,
            cost_of_average: RecentMean::default(),
            error: RecentMean::default(),
            largest_value: 1.0,
            diverged: false,
            links: vec![Link::default(); spec.links.len()],
            news: News::default(),
        };
        let (readout, [basis, slopes, scratch]) = (spec.readout(loss.as_ref()), Default::default());
        Ok(Self { spec: spec.clone(), sharing, loss, readout, state, basis, slopes, scratch })
    }

    /// Moves every set of weights to coordinates that suit the inputs seen so far.
    fn rescale(&mut self) {
        let State { scaling, weights, average, links, .. } = &mut self.state;
        let (axes, mean_norm) =
            scaling.pooled(links.iter().map(|link| &link.spreads[..]), self.spec.options.scales());
        let theirs = links.iter_mut().flat_map(|link| &mut link.weights);
        weights.iter_mut().chain(average).chain(theirs).for_each(|weights| scaling.carry(weights, &axes));
        (scaling.axes, scaling.mean_norm) = (axes, mean_norm);
    }

    /// μ, the pull toward each neighbour.
    fn pull(&self) -> f64 {
        let State { error, links, .. } = &self.state;
        let fading = || PULL * self.loss.curvature(error.mean) / error.count.max(1.0);
        match self.sharing {
            Sharing::Consensus => 0.0,
            Sharing::Diffusion => {
                self.spec.options.penalty.unwrap_or_else(|| fading() / links.len().max(1) as f64)
            }
        }
    }

    /// Sets `slopes` to ∂ℓ/∂f at `basis`, and keeps the running measures of error and disagreement.
    fn assess(&mut self, target: Target) {
        let Self { state, basis, slopes, scratch, loss, spec, .. } = self;
        for (scores, weights) in [(&mut *slopes, &state.weights), (&mut *scratch, &state.average)] {
            scores.clear();
            scores.extend(weights.iter().map(|weights| dot(weights, basis)));
        }
        for (index, link) in state.links.iter_mut().enumerate().filter(|(_, link)| !link.weights.is_empty()) {
            let gap = |(output, ours): (usize, &f64)| {
                Some(spec.proximity(index).value(dot(link.weights_of(output)?, basis), *ours))
            };
            let gap = slopes.iter().enumerate().filter_map(gap).sum();
            link.disagreement.add(gap);
        }
        if let Target::Value(y) = target {
            state.largest_value = state.largest_value.max(y.abs());
            state.error.add((slopes[0] - y).abs());
        }
        state.diverged |= !slopes.iter().all(|score| score.abs() <= 1e6 * state.largest_value);
        loss.slopes(slopes, target, state.error.mean);
        loss.slopes(scratch, target, state.error.mean);
        state.cost_of_average.add(dot(scratch, scratch) - dot(slopes, slopes));
        if let Target::Class(_) = target {
            state.error.add(slopes.iter().map(|slope| slope.abs()).sum::<f64>() / loss.curvature(0.0));
        }
    }

    /// w ← w − η [ℓ′ (1, z) + λ w + μ Σ (w − wⱼ)].
    fn descend(&mut self) {
        let (pull, options, state) = (self.pull(), &self.spec.options, &mut self.state);
        let ridge = options.ridge.unwrap_or(0.0);
        let step = options.step.unwrap_or_else(|| {
            let norm = dot(&self.basis, &self.basis);
            // The implicit step: it stays below 1/stiffness, where a plain one diverges past 2/stiffness.
            let slowness = state.scaling.mean_norm * state.error.count.sqrt() / STEP;
            let curvature = self.loss.curvature(state.error.mean);
            (curvature * (slowness + norm) + ridge + pull * state.links.len() as f64).recip()
        });
        // Standardised labels would have no intercept, so the ridge leaves it alone.
        let free = usize::from(options.scales());
        for (output, (weights, slope)) in state.weights.iter_mut().zip(&self.slopes).enumerate() {
            self.scratch.clone_from(weights);
            add_scaled(weights, -step * slope, &self.basis);
            add_scaled(&mut weights[free..], -step * ridge, &self.scratch[free..]);
            for theirs in state.links.iter().filter(|_| pull > 0.0).filter_map(|link| link.weights_of(output))
            {
                add_scaled(weights, step * pull, theirs);
                add_scaled(weights, -step * pull, &self.scratch);
            }
        }
        state.extend_average();
    }
}

impl Learner for Linear {
    fn predict(&self, x: &[f64], Prediction { values, function, memo: basis, .. }: &mut Prediction) {
        let State { scaling, weights, average, cost_of_average, .. } = &self.state;
        basis.push(1.0);
        extend_scaled(&scaling.axes, x, basis);
        // The average has less noise and the current weights follow change, so use whichever has done better.
        let best = if cost_of_average.mean < 0.0 { average } else { weights };
        function.extend(average.iter().map(|weights| dot(weights, basis)));
        if self.spec.options.scales() {
            scaling.rein_in(&mut basis[1..]);
        }
        values.extend(best.iter().map(|weights| dot(weights, basis)));
        self.readout.apply(function);
        self.readout.apply(values);
        basis.clear();
    }

    fn learn(&mut self, issued: &Prediction, target: Target, post: &mut Post<'_>) {
        let scales = self.spec.options.scales();
        if self.state.scaling.observe(&issued.input, scales) {
            self.rescale();
            self.send_spreads(post);
        }
        if let (Target::Value(y), true) = (target, scales && self.state.averaged == 0.0) {
            // Start at the labels' level, however far from 0 that is.
            (self.state.weights[0][0], self.state.average[0][0]) = (y, y);
        }
        self.basis.clear();
        self.basis.push(1.0);
        extend_scaled(&self.state.scaling.axes, &issued.input, &mut self.basis);
        self.assess(target);
        self.descend();
        self.state.news.labelled = true;
    }

    fn receive(&mut self, letter: Letter<'_>, _: &mut Post<'_>) -> Result<(), Malformed> {
        self.hear(letter)
    }

    fn step(&mut self, post: &mut Post<'_>) -> Result<(), Error> {
        if let Some(step) = self.spec.options.step.filter(|_| self.state.diverged) {
            return Err(Error::Diverged { flag: "step", step });
        }
        self.exchange(post);
        Ok(())
    }

    fn add_class(&mut self) {
        self.state.weights.push(vec![0.0; 1 + self.spec.width]);
        self.state.average.push(vec![0.0; 1 + self.spec.width]);
    }

    fn relink(&mut self, previous: &[Option<usize>]) {
        self.state.links = relinked(&self.state.links, previous);
    }

    /// With κ(a, z) = a·z + 1, the atoms are the origin and one unit along each feature.
    fn function(&self) -> Function {
        let width = self.spec.width;
        let mut atoms = Points::new(width);
        for atom in 0..=width {
            atoms.push(&(1..=width).map(|feature| f64::from(feature == atom)).collect::<Vec<_>>());
        }
        let mut weights = self.state.average.clone();
        weights.iter_mut().for_each(|weights| weights[0] -= weights[1..].iter().sum::<f64>());
        let (axes, kernel) = (self.state.scaling.axes.clone(), Kernel::Polynomial { degree: 1, offset: 1.0 });
        Function::Kernel(KernelFunction { axes, kernel, atoms, weights, level: 0.0, readout: self.readout })
    }

    fn status(&self) -> Status {
        Status { atoms: 1 + self.spec.width, flagged: false }
    }

    fn link_status(&self, link: usize) -> LinkStatus {
        let (disagreement, tolerance) = (self.state.links[link].disagreement.mean, self.spec.tolerance(link));
        LinkStatus { multiplier: self.pull(), disagreement, tolerance, weight: None }
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.state)
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let (state, width): (State, _) = (decode(state)?, self.spec.width);
        let theirs = state.links.iter().flat_map(|link| &link.weights).filter(|weights| !weights.is_empty());
        if !(state.scaling.is_whole(width)
            && state.weights.len() == state.average.len()
            && (self.spec.classifies() || state.weights.len() == 1)
            && state
                .weights
                .iter()
                .chain(&state.average)
                .chain(theirs)
                .all(|weights| weights.len() == 1 + width))
        {
            return Err(Error::DamagedState);
        }
        self.state = state;
        Ok(())
    }
}
