//! The contract between an agent and the method that it runs.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::message::{Letter, Malformed, Post};
use crate::{Error, Function};

/// A label as a learner sees it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// A finite number, in regression.
    Value(f64),
    /// The index of an output, in classification.
    Class(usize),
}

/// What a site says about one input. It is handed back with the label, however late that comes.
///
/// Reuse one, so that its memory is reused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prediction {
    /// The best guess at this reading: one number, or a probability for each class that the site knows.
    pub values: Vec<f64>,
    /// The same from the function alone, as a saved model would give it.
    pub function: Vec<f64>,
    /// The lower and upper end of the prediction interval, where the method gives one.
    pub interval: Option<(f64, f64)>,
    /// The input as the learner saw it, with missing and wild features as NaN. The agent sets it.
    pub input: Vec<f64>,
    /// The learner's note to itself, such as a kernel row that learning would otherwise compute again.
    pub memo: Vec<f64>,
}

impl Prediction {
    pub(crate) fn clear(&mut self) {
        self.values.clear();
        self.function.clear();
        self.memo.clear();
        self.interval = None;
    }
}

/// What a site knows about the link from one neighbour to itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkStatus {
    /// μ, the price of the link's constraint.
    pub multiplier: f64,
    /// The recent mean of the proximity h between the two functions, at the neighbour's inputs.
    pub disagreement: f64,
    /// γ, as given or as derived, where a constraint is enforced.
    pub tolerance: Option<f64>,
    /// The weight from 0 to 1 that the neighbour has earned here, where the method weighs neighbours.
    pub weight: Option<f64>,
}

/// The state of a learner, for people to watch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// The number of atoms kept.
    pub atoms: usize,
    /// Whether the site now departs from its own past while its neighbours do not.
    pub flagged: bool,
}

/// A learning method for one site. Implement it to run a method of your own on the same agent and engine.
///
/// In each round the driver predicts every row, passes on the labels that are due, delivers messages, and
/// calls [`step`](Self::step). A learner reads no clock and draws only from seeded generators in its state.
pub trait Learner: Debug + Send + Sync {
    /// Fills `values`, `function`, `interval` and `memo`, which arrive empty. Features may be NaN.
    fn predict(&self, x: &[f64], prediction: &mut Prediction);

    /// Learns the label of `issued.input`. Other labels, steps and classes may have come since it was issued.
    fn learn(&mut self, issued: &Prediction, target: Target, post: &mut Post<'_>);

    /// Sees a label while learning is frozen: intervals and the health flag may use it, the function may not.
    fn watch(&mut self, _issued: &Prediction, _target: Target) {}

    /// Takes in a neighbour's message. A malformed one must leave the learner as it was.
    fn receive(&mut self, letter: Letter<'_>, post: &mut Post<'_>) -> Result<(), Malformed>;

    /// Ends a round in which the site had a label or a message.
    fn step(&mut self, post: &mut Post<'_>) -> Result<(), Error>;

    /// Adds an output for a new class. A classifier starts with none.
    fn add_class(&mut self);

    /// Renumbers the links: link k takes over the state of link `previous[k]`, or starts afresh on `None`.
    fn relink(&mut self, previous: &[Option<usize>]);

    /// The function to save, with every label so far taken into account.
    fn function(&self) -> Function;

    /// The state of the site.
    fn status(&self) -> Status;

    /// The state of the link from one neighbour.
    fn link_status(&self, link: usize) -> LinkStatus;

    /// Everything that the learner has learned, but not its settings.
    fn save(&self) -> Vec<u8>;

    /// Takes on a saved state, bit for bit. If the links have changed, [`relink`](Self::relink) follows.
    fn restore(&mut self, state: &[u8]) -> Result<(), Error>;
}

/// Rearranges per-link state as [`Learner::relink`] describes.
pub fn relinked<T: Clone + Default>(links: &[T], previous: &[Option<usize>]) -> Vec<T> {
    previous
        .iter()
        .map(|index| index.and_then(|index| links.get(index)).cloned().unwrap_or_default())
        .collect()
}

/// A learner's state as bytes, for [`Learner::save`].
///
/// # Panics
/// If postcard cannot represent the state's type.
pub fn encode<T: Serialize>(state: &T) -> Vec<u8> {
    postcard::to_stdvec(state).expect("states hold plain data")
}

/// The inverse of [`encode`], for [`Learner::restore`].
pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Error> {
    postcard::from_bytes(bytes).map_err(|_| Error::DamagedState)
}
