//! The default method: second-order fits with the neighbours as a prior. `docs/auto.md` explains the design.

mod algebra;
mod basis;
mod choose;
mod classes;
mod coordinate;
mod drift;
mod function;
mod grid;
mod health;
mod interval;
mod model;
mod numbers;
mod pursuit;
mod rebuild;
mod regression;
mod rows;
mod settings;
mod statistics;
mod tracker;
mod trust;
mod wire;

use serde::{Deserialize, Serialize};

use crate::learner::{decode, encode};
use crate::message::{Letter, Malformed, Post};
use crate::{Error, Function, Learner, LinkStatus, Prediction, SiteSpec, Status, Target, To};
use classes::Classes;
use function::Reading;
use health::Health;
use model::{BATCH, Model};
use numbers::{Lesson, Numbers};
use rows::Tag;
use settings::Settings;

pub use function::AutoFunction;

/// The least rate at which the running level follows the labels.
const LEVEL_RATE: f64 = 0.01;

/// What turns the function's values into predictions.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum Head {
    Numbers(Box<Numbers>),
    Classes(Box<Classes>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct State {
    model: Model,
    head: Head,
    health: Health,
}

#[derive(Debug)]
pub(crate) struct Auto {
    settings: Settings,
    state: State,
}

impl Auto {
    pub(crate) fn new(spec: &SiteSpec) -> Result<Self, Error> {
        let (settings, links) = (Settings::new(spec)?, spec.links.len());
        let head = if settings.classifies {
            Head::Classes(Box::new(Classes::new()))
        } else {
            Head::Numbers(Box::new(Numbers::new(&settings, links)))
        };
        let mut health = Health::default();
        health.relink(&vec![None; links]);
        let model = Model::new(spec.width, spec.first_outputs(), links, spec.seed);
        Ok(Self { settings, state: State { model, head, health } })
    }

    /// Compares a label with what was issued for it, and lets everything but the function learn from that.
    fn review(&mut self, issued: &Prediction, target: Target) -> (Lesson, f64) {
        let State { head, health, .. } = &mut self.state;
        let mut lesson = Lesson { weight: 1.0, pulse: None };
        // The last number of a memo is the function's value, or NaN if it was issued before any fit.
        let Some(value) = issued.memo.last().copied().filter(|value| !value.is_nan()) else {
            return (lesson, 0.0);
        };
        let memo = &issued.memo[..issued.memo.len() - 1];
        let square = match (head, target) {
            (Head::Numbers(numbers), Target::Value(y)) => {
                lesson = numbers.learn(&self.settings, memo, &issued.input, value, y);
                (y - value).powi(2)
            }
            (Head::Classes(classes), Target::Class(class)) => {
                classes.learn(memo, &issued.function, class, self.settings.tracks);
                (1.0 - issued.function.get(class).unwrap_or(&0.0)).powi(2)
            }
            _ => 0.0,
        };
        (lesson, health.observe(square))
    }

    fn refit(&mut self, post: &mut Post<'_>) {
        let news = self.state.model.refit(&self.settings);
        wire::send_report(&self.state.model, &news, post);
    }
}

impl Learner for Auto {
    fn predict(&self, x: &[f64], prediction: &mut Prediction) {
        let State { model, head, .. } = &self.state;
        let doubt = model.surface.evaluate(x, &mut prediction.function, &mut prediction.memo);
        let value = prediction.function.first().copied().filter(|_| model.is_fitted());
        prediction.memo.clear();
        match head {
            Head::Numbers(numbers) => numbers.predict(&self.settings, model, x, doubt, prediction),
            Head::Classes(classes) => {
                let Prediction { function, values, memo, .. } = prediction;
                classes.predict(model.remembered(), self.settings.tracks, function, values, memo);
            }
        }
        prediction.memo.push(value.unwrap_or(f64::NAN));
    }

    fn learn(&mut self, issued: &Prediction, target: Target, post: &mut Post<'_>) {
        let (lesson, surprise) = self.review(issued, target);
        let model = &mut self.state.model;
        let rate = (model.learned + model.labels.len() as f64 + 1.0).recip().max(LEVEL_RATE);
        let (x, y) = model.labels.push(Tag { link: None, weight: lesson.weight, trust: 1.0 });
        x.copy_from_slice(&issued.input);
        match target {
            Target::Value(value) => y[0] = value,
            Target::Class(class) => y[class] = 1.0,
        }
        for (level, y) in model.surface.levels.iter_mut().zip(y) {
            *level += rate * lesson.weight * (*y - *level);
        }
        model.surprise += surprise;
        if model.labels.len() as f64 >= BATCH {
            self.refit(post);
        }
        if let Some(pulse) = lesson.pulse {
            wire::send_pulse(pulse, post);
        }
        if self.state.health.warns() {
            post.send(To::All, wire::WARNING, |_| ());
        }
    }

    fn watch(&mut self, issued: &Prediction, target: Target) {
        self.review(issued, target);
    }

    fn receive(&mut self, letter: Letter<'_>, post: &mut Post<'_>) -> Result<(), Malformed> {
        let (State { model, head, health }, link) = (&mut self.state, letter.link);
        match (letter.kind, head) {
            (wire::PULSE, Head::Numbers(numbers)) => {
                let error = wire::read_pulse(letter)?;
                if let Some(pulse) = numbers.tracker.pulses.get_mut(link) {
                    *pulse = error;
                }
            }
            (wire::WARNING, _) if letter.body.is_empty() => health.hear_warning(link),
            (wire::REPORT, _) => {
                wire::receive_report(model, self.settings.width, letter)?;
                if model.reports.len() as f64 > 16.0 * BATCH {
                    self.refit(post);
                }
            }
            _ => return Err(Malformed),
        }
        Ok(())
    }

    fn step(&mut self, post: &mut Post<'_>) -> Result<(), Error> {
        if self.state.model.is_due() {
            self.refit(post);
        }
        Ok(())
    }

    fn add_class(&mut self) {
        if let Head::Classes(classes) = &mut self.state.head {
            classes.add_class();
            self.state.model.add_output();
        }
    }

    fn relink(&mut self, previous: &[Option<usize>]) {
        self.state.model.relink(&self.settings, previous);
        self.state.health.relink(previous);
        if let Head::Numbers(numbers) = &mut self.state.head {
            numbers.tracker.relink(previous);
        }
    }

    fn function(&self) -> Function {
        let mut model = self.state.model.clone();
        if !(model.labels.is_empty() && model.reports.is_empty()) {
            model.refit(&self.settings);
        }
        let reading = match &self.state.head {
            Head::Numbers(numbers) => numbers.reading(&model),
            Head::Classes(classes) => Reading::Classes(classes.odds(model.remembered())),
        };
        Function::Auto(Box::new(AutoFunction { surface: model.surface, reading }))
    }

    fn status(&self) -> Status {
        Status { atoms: self.state.model.surface.basis.atoms.len(), flagged: self.state.health.is_flagged() }
    }

    fn link_status(&self, link: usize) -> LinkStatus {
        let neighbour = &self.state.model.sources.links[link];
        let (weight, disagreement) = (Some(neighbour.weight), neighbour.disagreement.mean);
        LinkStatus { weight, disagreement, ..LinkStatus::default() }
    }

    fn save(&self) -> Vec<u8> {
        let Settings { kernel: Some(crate::Kernel::Custom(_)), .. } = self.settings else {
            return encode(&self.state);
        };
        // A kernel supplied from Rust cannot be written. It is a setting, so `restore` puts it back.
        let mut state = self.state.clone();
        state.model.surface.basis.kernel = crate::Kernel::Matern;
        encode(&state)
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        let (mut state, width): (State, _) = (decode(state)?, self.settings.width);
        let outputs = state.model.outputs();
        let head_fits = match &state.head {
            Head::Numbers(numbers) => {
                !self.settings.classifies && outputs == 1 && numbers.tracker.is_whole(width)
            }
            Head::Classes(classes) => self.settings.classifies && classes.is_whole(outputs),
        };
        if !(head_fits
            && state.model.is_whole(width)
            && state.health.links() == state.model.sources.links.len())
        {
            return Err(Error::DamagedState);
        }
        if let Some(kernel) = &self.settings.kernel {
            state.model.surface.basis.kernel = kernel.clone();
        }
        self.state = state;
        Ok(())
    }
}
