//! Tolerances on top of a learner that knows nothing of them.
//!
//! Write f = g + u, with g the learner's unconstrained fit. Under the squared loss the objective is then a
//! constant plus ½E u² + (λ/2)‖u‖², so u is learned by the primal-dual steps with every label zero and h taken
//! on g + u. While no constraint binds, u stays exactly 0. For classes, u is added to the log-probabilities.

use serde::{Deserialize, Serialize};

use super::links::QUERY;
use super::{Descent, Role};
use crate::learner::{decode, encode};
use crate::message::{Letter, Malformed, Post};
use crate::vector::softmax;
use crate::{
    Atom, Error, Function, KernelFunction, Learner, LinkStatus, Prediction, Predictor, SiteSpec, Status,
    Target,
};

#[derive(Debug)]
pub(crate) struct Constrained {
    free: Box<dyn Learner>,
    correction: Descent,
    scratch: Prediction,
}

impl Constrained {
    pub(crate) fn new(spec: &SiteSpec, free: Box<dyn Learner>) -> Result<Self, Error> {
        Ok(Self { free, correction: Descent::new(spec, Role::Correction)?, scratch: Prediction::default() })
    }

    /// The correction, and a way to add g's scores to its values.
    fn parts(&mut self) -> (&mut Descent, impl FnMut(&[f64], &mut [f64])) {
        let Self { free, correction, scratch } = self;
        let classifies = correction.spec.classifies();
        (correction, move |x: &[f64], values: &mut [f64]| {
            scratch.clear();
            free.predict(x, scratch);
            if classifies {
                to_scores(&mut scratch.function);
            }
            values.iter_mut().zip(&scratch.function).for_each(|(value, free)| *value += free);
        })
    }

    /// g's own prediction, from the corrected one that was issued.
    fn uncorrected(&mut self, issued: &Prediction) {
        let (memo, outputs) = (&issued.memo, issued.values.len());
        let (free, tail) = memo.split_at(memo.len() - 2 * outputs - 2);
        self.scratch.clear();
        self.scratch.input.clone_from(&issued.input);
        self.scratch.memo.extend_from_slice(free);
        self.scratch.values.extend_from_slice(&tail[..outputs]);
        self.scratch.function.extend_from_slice(&tail[outputs..2 * outputs]);
        self.scratch.interval = issued.interval.map(|_| (tail[2 * outputs], tail[2 * outputs + 1]));
    }
}

/// Turns probabilities into log-probabilities that sum to 0.
fn to_scores(values: &mut [f64]) {
    values.iter_mut().for_each(|value| *value = value.max(1e-12).ln());
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
}

fn correct(values: &mut [f64], correction: &[f64], classifies: bool) {
    if correction.iter().all(|change| *change == 0.0) {
        return;
    }
    if classifies {
        to_scores(values);
    }
    values.iter_mut().zip(correction).for_each(|(value, change)| *value += change);
    if classifies {
        softmax(values);
    }
}

/// The interval was calibrated around g, so it is stretched to hold g + u, not moved.
fn stretch(prediction: &mut Prediction) {
    if let (Some((lower, upper)), Some(value)) = (&mut prediction.interval, prediction.values.first()) {
        (*lower, *upper) = (lower.min(*value), upper.max(*value));
    }
}

thread_local! {
    static CORRECTION: std::cell::RefCell<Prediction> = std::cell::RefCell::default();
}

impl Learner for Constrained {
    fn predict(&self, x: &[f64], prediction: &mut Prediction) {
        self.free.predict(x, prediction);
        let Prediction { values, function, memo, interval, .. } = prediction;
        memo.extend(values.iter().chain(&*function));
        memo.extend(<[f64; 2]>::from(interval.unwrap_or_default()));
        CORRECTION.with_borrow_mut(|correction| {
            correction.clear();
            self.correction.scores(x, correction);
            correct(values, &correction.function, self.correction.spec.classifies());
            correct(function, &correction.function, self.correction.spec.classifies());
        });
        stretch(prediction);
    }

    fn learn(&mut self, issued: &Prediction, target: Target, post: &mut Post<'_>) {
        let (correction, mut base) = self.parts();
        let index = correction.labelled_term(&issued.input, &[], target, &mut base);
        let (expansion, term) = (&correction.state.expansion, &mut correction.state.terms[index]);
        term.slopes
            .iter_mut()
            .enumerate()
            .for_each(|(output, slope)| *slope += expansion.value(output, &term.row));
        term.stiffness += 1.0;
        correction.query(&issued.input, index, post);
        drop(base);
        self.uncorrected(issued);
        self.free.learn(&self.scratch, target, post);
    }

    fn watch(&mut self, issued: &Prediction, target: Target) {
        self.uncorrected(issued);
        self.free.watch(&self.scratch, target);
    }

    fn receive(&mut self, letter: Letter<'_>, post: &mut Post<'_>) -> Result<(), Malformed> {
        if letter.kind < QUERY {
            return self.free.receive(letter, post);
        }
        let (correction, mut base) = self.parts();
        correction.hear(letter, &mut base, post)
    }

    fn step(&mut self, post: &mut Post<'_>) -> Result<(), Error> {
        self.free.step(post)?;
        self.correction.step(post)
    }

    fn add_class(&mut self) {
        self.free.add_class();
        self.correction.add_class();
    }

    fn relink(&mut self, previous: &[Option<usize>]) {
        self.free.relink(previous);
        self.correction.relink(previous);
    }

    fn function(&self) -> Function {
        let (free, classifies) = (self.free.function(), self.correction.spec.classifies());
        Function::Corrected(Box::new(CorrectedFunction {
            free,
            correction: self.correction.averaged(),
            classifies,
        }))
    }

    fn status(&self) -> Status {
        let free = self.free.status();
        Status { atoms: free.atoms + self.correction.status().atoms, ..free }
    }

    fn link_status(&self, link: usize) -> LinkStatus {
        LinkStatus { weight: self.free.link_status(link).weight, ..self.correction.link_status(link) }
    }

    fn save(&self) -> Vec<u8> {
        encode(&(self.free.save(), self.correction.save()))
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let (free, correction) = decode(state)?;
        self.free.restore(free)?;
        self.correction.restore(correction)
    }
}

/// A function g, plus the correction u that keeps it within its links' tolerances.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CorrectedFunction {
    free: Function,
    correction: KernelFunction,
    classifies: bool,
}

impl Predictor for CorrectedFunction {
    fn predict(&self, x: &[f64], prediction: &mut Prediction) {
        self.free.predict(x, prediction);
        CORRECTION.with_borrow_mut(|correction| {
            correction.clear();
            self.correction.predict(x, correction);
            correct(&mut prediction.values, &correction.values, self.classifies);
        });
        stretch(prediction);
    }

    fn atoms(&self) -> Vec<Atom> {
        [self.free.atoms(), self.correction.atoms()].concat()
    }

    fn is_whole(&self, width: usize, outputs: usize) -> bool {
        !matches!(self.free, Function::Corrected(_))
            && self.free.is_whole(width, outputs)
            && self.correction.is_whole(width, outputs)
    }
}
