//! The agent: one site as a pure state machine. Samples and messages go in; predictions and messages come out.

mod saved;
pub(crate) mod screen;
mod window;

use serde::{Deserialize, Serialize};

use crate::learner::{encode, relinked};
use crate::message::{Letter, Malformed, Outbox, Post, Reader};
use crate::{Error, Learner, LinkStatus, Prediction, SiteSpec, Status, Target};
use screen::Screen;
use window::Window;

pub use saved::SiteFunction;

/// The most classes that a site will learn.
pub const MOST_CLASSES: usize = 256;
/// The longest name of a class, in bytes.
pub const LONGEST_CLASS: usize = 256;
/// The first rows, which are judged again in hindsight because nothing came before them.
const EARLY_ROWS: usize = 24;

/// A label as it arrives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Label<'a> {
    /// A number, in regression.
    Value(f64),
    /// The name of a class. New ones may come at any time.
    Class(&'a str),
}

/// What an agent has taken in and turned away.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// Labels learned.
    pub learned: u64,
    /// Labels refused as infinite, wild or out of bounds.
    pub wild_labels: u64,
    /// For each feature, the values that were treated as missing because they were infinite or wild.
    pub wild_features: Vec<u64>,
    /// Messages dropped as repeats.
    pub repeated: u64,
    /// Messages dropped as malformed.
    pub malformed: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct State {
    classes: Option<Vec<String>>,
    features: Vec<Screen>,
    labels: Screen,
    early: Vec<(Vec<f64>, Target)>,
    sequence: u64,
    windows: Vec<Window>,
    frozen: bool,
    counts: Counts,
}

impl State {
    fn post<'a>(&'a mut self, outbox: &'a mut Outbox) -> Post<'a> {
        let outbox = (!self.windows.is_empty()).then_some(outbox);
        Post { outbox, sequence: &mut self.sequence, classes: self.classes.as_deref() }
    }
}

/// One site. It screens what comes in, keeps track of classes and drops repeated messages, so that its
/// [`Learner`] need not. The replay, live nodes and Python all drive this same type.
#[derive(Debug)]
pub struct Agent {
    learner: Box<dyn Learner>,
    /// The learner's state before it had seen anything.
    blank: Box<[u8]>,
    bounds: Option<(f64, f64)>,
    state: State,
    /// Scratch space: this site's index for each output of a message's sender.
    outputs: Vec<usize>,
}

impl Agent {
    /// An agent that runs the method named in the settings.
    pub fn new(spec: &SiteSpec) -> Result<Self, Error> {
        Ok(Self::with_learner(spec, crate::methods::build(spec)?))
    }

    /// An agent that runs a learner of your own, which has seen nothing yet.
    pub fn with_learner(spec: &SiteSpec, learner: Box<dyn Learner>) -> Self {
        let state = State {
            classes: spec.classifies().then(Vec::new),
            features: vec![Screen::default(); spec.width],
            windows: vec![Window::default(); spec.links.len()],
            counts: Counts { wild_features: vec![0; spec.width], ..Counts::default() },
            ..State::default()
        };
        let bounds = spec.bounds.filter(|_| !spec.classifies());
        let mut agent = Self { blank: learner.save().into(), learner, bounds, state, outputs: Vec::new() };
        spec.classes.iter().flatten().for_each(|class| _ = agent.output_of(class));
        agent
    }

    /// Predicts the label of `x`, in which NaN is a missing feature. It changes no state.
    ///
    /// # Panics
    /// If `x` does not have the site's number of features.
    pub fn predict(&self, x: &[f64], prediction: &mut Prediction) {
        assert_eq!(x.len(), self.state.features.len(), "an input has the wrong number of features");
        saved::predict_screened(&self.state.features, self.bounds, x, prediction, |input, prediction| {
            self.learner.predict(input, prediction);
        });
    }

    /// Learns the label of `x`, for which `issued` was predicted. Returns whether the label was fit to learn.
    pub fn learn(&mut self, x: &[f64], issued: &Prediction, label: Label<'_>, outbox: &mut Outbox) -> bool {
        let State { features, counts, .. } = &mut self.state;
        for ((screen, wild), x) in features.iter_mut().zip(&mut counts.wild_features).zip(x) {
            *wild += u64::from(screen.observe(*x));
        }
        let target = match label {
            Label::Value(y) if y.is_nan() => return false,
            Label::Value(y) => {
                let possible = self.bounds.is_none_or(|(low, high)| (low..=high).contains(&y));
                (self.state.classes.is_none() && possible && !self.state.labels.observe(y))
                    .then_some(Target::Value(y))
            }
            Label::Class(name) => self.output_of(name).map(Target::Class),
        };
        let Some(target) = target else {
            self.state.counts.wild_labels += 1;
            return false;
        };
        if self.state.frozen {
            self.learner.watch(issued, target);
            return false;
        }
        self.learner.learn(issued, target, &mut self.state.post(outbox));
        self.state.counts.learned += 1;
        if self.state.counts.learned <= EARLY_ROWS as u64 {
            self.state.early.push((issued.input.clone(), target));
        }
        true
    }

    /// Takes in a message from the neighbour at index `link`. Repeats are counted and have no effect.
    pub fn receive(&mut self, link: usize, message: &[u8], outbox: &mut Outbox) -> Result<(), Malformed> {
        let result = self.open(link, Reader(message), outbox);
        self.state.counts.malformed += u64::from(result.is_err());
        result
    }

    fn open(&mut self, link: usize, mut body: Reader<'_>, outbox: &mut Outbox) -> Result<(), Malformed> {
        let sequence = body.take()?;
        if !self.state.windows.get(link).ok_or(Malformed)?.is_new(sequence) {
            self.state.counts.repeated += 1;
            return Ok(());
        }
        if !self.state.frozen {
            self.outputs.clear();
            if self.state.classes.is_none() {
                self.outputs.push(0);
            } else {
                for _ in 0..body.take::<usize>()? {
                    let output = self.output_of(body.take()?).filter(|output| !self.outputs.contains(output));
                    self.outputs.push(output.ok_or(Malformed)?);
                }
            }
            let letter = Letter { link, kind: body.take()?, outputs: &self.outputs, body };
            self.learner.receive(letter, &mut self.state.post(outbox))?;
        }
        self.state.windows[link].mark(sequence);
        Ok(())
    }

    /// Ends a round in which the site had a label or a message.
    pub fn step(&mut self, outbox: &mut Outbox) -> Result<(), Error> {
        if self.state.frozen {
            return Ok(());
        }
        if !self.state.early.is_empty() {
            self.review_early_rows()?;
        }
        self.learner.step(&mut self.state.post(outbox))
    }

    /// Starts again without any early value that the rows after it have shown to be wild.
    fn review_early_rows(&mut self) -> Result<(), Error> {
        let State { early, counts, features, labels, .. } = &mut self.state;
        let (width, before) = (features.len(), counts.clone());
        for (column, screen) in features.iter_mut().chain([labels]).enumerate() {
            let cell = |(x, target): &(Vec<f64>, Target)| match (x.get(column), target) {
                (Some(value), _) | (None, Target::Value(value)) => *value,
                (None, Target::Class(_)) => f64::NAN,
            };
            let Some(row) = Screen::odd_one_out(early.iter().map(cell)) else { continue };
            if column < width {
                early[row].0[column] = f64::NAN;
                counts.wild_features[column] += 1;
            } else {
                early.remove(row);
                counts.wild_labels += 1;
            }
            *screen = Screen::default();
            early.iter().for_each(|row| _ = screen.observe(cell(row)));
        }
        if *counts != before {
            self.learner.restore(&self.blank)?;
            self.learner.relink(&vec![None; self.state.windows.len()]);
            self.state.classes.iter().flatten().for_each(|_| self.learner.add_class());
            let mut unsent = Post { outbox: None, sequence: &mut 0, classes: None };
            for (x, target) in &self.state.early {
                let mut issued = Prediction { input: x.clone(), ..Prediction::default() };
                self.learner.predict(x, &mut issued);
                self.learner.learn(&issued, *target, &mut unsent);
                self.learner.step(&mut unsent)?;
            }
        }
        if self.state.counts.learned >= EARLY_ROWS as u64 {
            self.state.early = Vec::new();
        }
        Ok(())
    }

    /// The output that stands for a class, added if the class is new and within the limits.
    fn output_of(&mut self, name: &str) -> Option<usize> {
        let classes = self.state.classes.as_mut()?;
        classes.iter().position(|class| class == name).or_else(|| {
            (classes.len() < MOST_CLASSES && name.len() <= LONGEST_CLASS).then(|| {
                classes.push(name.to_owned());
                self.learner.add_class();
                classes.len() - 1
            })
        })
    }

    /// The class of each of a prediction's values. It is empty in regression.
    pub fn classes(&self) -> &[String] {
        self.state.classes.as_deref().unwrap_or_default()
    }

    /// Stops or restarts learning. A frozen site still predicts and watches its errors, and ignores messages.
    pub fn freeze(&mut self, frozen: bool) {
        self.state.frozen = frozen;
    }

    /// Whether learning is frozen.
    pub fn is_frozen(&self) -> bool {
        self.state.frozen
    }

    /// Accepts low sequence numbers from a neighbour again, after it has restarted.
    pub fn expect_restart(&mut self, link: usize) {
        if let Some(window) = self.state.windows.get_mut(link) {
            *window = Window::default();
        }
    }

    /// Drops what is held about one link, as when its neighbour has long been silent.
    pub fn forget(&mut self, link: usize) {
        let kept: Vec<_> = (0..self.state.windows.len()).map(|k| (k != link).then_some(k)).collect();
        self.learner.relink(&kept);
    }

    /// The function to save, with every label so far taken into account.
    pub fn function(&self) -> SiteFunction {
        let State { classes, features, .. } = &self.state;
        let function = self.learner.function();
        SiteFunction { function, classes: classes.clone(), screens: features.clone(), bounds: self.bounds }
    }

    /// The state of the site.
    pub fn status(&self) -> Status {
        self.learner.status()
    }

    /// The state of the link from one neighbour.
    pub fn link_status(&self, link: usize) -> LinkStatus {
        self.learner.link_status(link)
    }

    /// What has been taken in and turned away.
    pub fn counts(&self) -> &Counts {
        &self.state.counts
    }

    /// Everything needed to go on, bit for bit, in an agent that is built from the same settings.
    pub fn save(&self) -> Vec<u8> {
        [encode(&self.state), self.learner.save()].concat()
    }

    /// Takes on a saved state. If the links have changed since, `previous` gives each present link's
    /// index at the time of saving, or `None` for a new one.
    pub fn restore(&mut self, saved: &[u8], previous: Option<&[Option<usize>]>) -> Result<(), Error> {
        let mut reader = Reader(saved);
        let mut state: State = reader.take().map_err(|_| Error::DamagedState)?;
        if let Some(previous) = previous {
            state.windows = relinked(&state.windows, previous);
        }
        let width = self.state.features.len();
        let mut widths = state.early.iter().map(|(x, _)| x.len()).chain([state.features.len()]);
        if !widths.all(|other| other == width)
            || state.windows.len() != self.state.windows.len()
            || state.classes.is_some() != self.state.classes.is_some()
        {
            return Err(Error::DamagedState);
        }
        self.learner.restore(reader.0)?;
        if let Some(previous) = previous {
            self.learner.relink(previous);
        }
        self.state = state;
        Ok(())
    }
}
