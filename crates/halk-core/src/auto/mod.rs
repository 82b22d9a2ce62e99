//! The default method: second-order fits with the neighbours as a prior. `docs/auto.md` explains the design.

mod algebra;
mod atoms;
mod basis;
mod change;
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
mod plan;
mod ranges;
mod rebuild;
mod record;
mod refit;
mod regression;
mod relevance;
mod rhythm;
mod rows;
mod settings;
mod share;
mod span;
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
use model::Model;
use numbers::Numbers;
use settings::Settings;

pub use function::AutoFunction;

/// What a label has shown.
struct Lesson {
    /// The weight that it should have in the fit.
    weight: f64,
    /// The function's squared error.
    square: f64,
    /// The prediction's squared error over the usual one, where that differs from the function's.
    surprise: Option<f64>,
    /// The prediction's error in units of the usual one, if the neighbours could use it.
    pulse: Option<f64>,
}

impl Default for Lesson {
    fn default() -> Self {
        Self { weight: 1.0, square: 0.0, surprise: None, pulse: None }
    }
}

/// The parts of a prediction's memo.
struct Memo<'a> {
    /// φ(x), in the basis of this edition.
    terms: &'a [f64],
    edition: f64,
    /// What the head wrote.
    note: &'a [f64],
}

impl<'a> Memo<'a> {
    /// `None` for a prediction from before the first fit or a fresh start, which says nothing about errors.
    fn read(memo: &'a [f64], model: &Model) -> Option<Self> {
        let (rest, &[terms, edition]) = memo.split_last_chunk()?;
        let (terms, note) = rest.split_at_checked(terms as usize)?;
        (edition > model.superseded).then_some(Self { terms, edition, note })
    }
}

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
        let model = Model::new(&settings, spec.first_outputs(), links, spec.seed);
        Ok(Self { settings, state: State { model, head, health } })
    }

    /// Compares a label with what was issued for it, and lets everything but the function learn from that.
    fn review(&mut self, issued: &Prediction, note: &[f64], target: Target) -> Lesson {
        let mut lesson = match (&mut self.state.head, target) {
            (Head::Numbers(numbers), Target::Value(y)) => {
                numbers.learn(&self.settings, note, &issued.input, y)
            }
            (Head::Classes(classes), Target::Class(class)) => {
                classes.learn(note, &issued.function, class, self.settings.tracks);
                let square = (1.0 - issued.function.get(class).unwrap_or(&0.0)).powi(2);
                Lesson { square, ..Lesson::default() }
            }
            _ => Lesson::default(),
        };
        let strain = self.state.health.observe(lesson.square);
        lesson.surprise.get_or_insert(strain);
        lesson
    }

    fn refit(&mut self, post: &mut Post<'_>) {
        let model = &mut self.state.model;
        let (labelled, superseded) = (!model.labels.is_empty(), model.superseded);
        let news = model.refit(&self.settings, false);
        match &mut self.state.head {
            // The errors of the change itself would outweigh all that follow.
            Head::Numbers(numbers) if model.superseded > superseded => {
                **numbers = Numbers::new(&self.settings, model.sources.links.len());
            }
            Head::Numbers(numbers) => numbers.tracker.rebase(&model.surface),
            Head::Classes(_) => {}
        }
        wire::send_report(&self.settings, model, &news, labelled, post);
    }
}

impl Learner for Auto {
    fn predict(&self, x: &[f64], prediction: &mut Prediction) {
        let State { model, head, .. } = &self.state;
        let doubt = model.surface.evaluate(x, &mut prediction.function, &mut prediction.memo);
        let terms = prediction.memo.len();
        match head {
            Head::Numbers(numbers) => numbers.predict(&self.settings, model, x, doubt, prediction),
            Head::Classes(classes) => {
                let Prediction { function, values, memo, .. } = prediction;
                classes.predict(model.remembered(), self.settings.tracks, function, values, memo);
            }
        }
        prediction.memo.extend([terms as f64, model.edition]);
    }

    fn learn(&mut self, issued: &Prediction, target: Target, post: &mut Post<'_>) {
        let memo = Memo::read(&issued.memo, &self.state.model);
        let lesson = memo.as_ref().map(|memo| self.review(issued, memo.note, target)).unwrap_or_default();
        let model = &mut self.state.model;
        let terms = memo.filter(|memo| memo.edition == model.edition).map(|memo| memo.terms);
        if let (Target::Value(y), true) = (target, self.settings.confines()) {
            model.surface.span.add_label(y);
        }
        model.queue(&issued.input, terms, target, lesson.weight);
        model.alarm.observe(lesson.surprise.unwrap_or(0.0));
        if model.is_full() {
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
        if let Some(memo) = Memo::read(&issued.memo, &self.state.model) {
            self.review(issued, memo.note, target);
        }
    }

    fn receive(&mut self, letter: Letter<'_>, post: &mut Post<'_>) -> Result<(), Malformed> {
        let (State { model, head, health }, link) = (&mut self.state, letter.link);
        match (letter.kind, head) {
            (wire::PULSE, Head::Numbers(numbers)) => {
                numbers.tracker.hear(link, wire::read_pulse(letter)?);
            }
            (wire::WARNING, _) if letter.body.is_empty() => health.hear_warning(link),
            (wire::REPORT, _) => {
                wire::receive_report(model, self.settings.width, letter)?;
                if model.is_full() {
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
        model.refit(&self.settings, true);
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
        let (weight, disagreement) = (Some(neighbour.weight()), neighbour.disagreement.mean);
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
        state.model.redesign();
        self.state = state;
        Ok(())
    }
}
