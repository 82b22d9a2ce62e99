//! What goes into a network and what comes out, a few thousand rows at a time.

use halk_core::{Label, Prediction};
use serde::{Deserialize, Serialize};

use crate::Result;

/// Rows in the order of their rounds. A round may begin in one such batch and end in the next.
#[derive(Clone, Copy, Debug)]
pub struct Rounds<'a> {
    /// The number of features in a row.
    pub width: usize,
    /// The features, row after row. NaN is a missing one.
    pub features: &'a [f64],
    /// Each row's site, as an index into the graph.
    pub site: &'a [u32],
    /// Each row's round. Rounds are counted without gaps from the network's start.
    pub round: &'a [u64],
    /// Each row's label as a number or as an index into `classes`, or NaN if the row is not to be learned.
    pub label: &'a [f64],
    /// Every class so far, sorted. `None` in regression.
    pub classes: Option<&'a [String]>,
}

impl<'a> Rounds<'a> {
    /// The features of one row.
    pub fn x(&self, row: usize) -> &'a [f64] {
        &self.features[row * self.width..][..self.width]
    }

    /// The label of one row, if it is to be learned.
    pub fn label(&self, row: usize) -> Option<Label<'a>> {
        let label = Some(self.label[row]).filter(|label| !label.is_nan())?;
        Some(self.classes.map_or(Label::Value(label), |classes| Label::Class(&classes[label as usize])))
    }
}

/// One answer per row: the prediction, the function's value, the interval and the health flag.
///
/// In classification the first two hold a probability for every class of the network, in sorted order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answers {
    outputs: usize,
    cells: Vec<f64>,
}

/// The answer for one row. A site that knows no class yet gives NaN.
#[derive(Clone, Copy, Debug)]
pub struct Answer<'a> {
    /// The prediction of the reading.
    pub values: &'a [f64],
    /// The value of the function alone.
    pub function: &'a [f64],
    /// The prediction interval, where the method gives one.
    pub interval: Option<(f64, f64)>,
    /// Whether the site was departing from its own past while its neighbours were not.
    pub flagged: bool,
}

impl Answer<'_> {
    /// The index of the most probable class. Ties go to the first.
    pub fn class(&self) -> Option<usize> {
        let top = self.values.iter().copied().fold(f64::NAN, f64::max);
        self.values.iter().position(|value| *value == top)
    }
}

impl Answers {
    /// Empties the list, and sets it up for these classes, or for regression.
    pub fn reset(&mut self, classes: Option<&[String]>) {
        self.outputs = classes.map_or(1, <[String]>::len);
        self.cells.clear();
    }

    fn stride(&self) -> usize {
        2 * self.outputs + 3
    }

    /// The number of answers.
    pub fn len(&self) -> usize {
        self.cells.len() / self.stride()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Adds a site's prediction. `known` names its values, and `classes` is the list given to `reset`.
    pub fn push(
        &mut self,
        prediction: &Prediction,
        flagged: bool,
        known: &[String],
        classes: Option<&[String]>,
    ) {
        for values in [&prediction.values, &prediction.function] {
            let Some(classes) = classes else {
                self.cells.push(values.first().copied().unwrap_or(f64::NAN));
                continue;
            };
            let start = self.cells.len();
            self.cells.resize(start + self.outputs, if values.is_empty() { f64::NAN } else { 0.0 });
            for (class, value) in known.iter().zip(values) {
                if let Ok(column) = classes.binary_search(class) {
                    self.cells[start + column] = *value;
                }
            }
        }
        let (lower, upper) = prediction.interval.unwrap_or((f64::NAN, f64::NAN));
        self.cells.extend([lower, upper, f64::from(flagged)]);
    }

    /// Adds a copy of an answer from a list with the same classes.
    pub fn push_from(&mut self, other: &Self, index: usize) {
        self.cells.extend_from_slice(&other.cells[index * self.stride()..][..self.stride()]);
    }

    /// One answer.
    pub fn get(&self, index: usize) -> Answer<'_> {
        let (values, rest) = self.cells[index * self.stride()..][..self.stride()].split_at(self.outputs);
        let (function, rest) = rest.split_at(self.outputs);
        Answer {
            values,
            function,
            interval: (!rest[0].is_nan()).then(|| (rest[0], rest[1])),
            flagged: rest[2] > 0.0,
        }
    }
}

/// Messages sent, counted once for each link that they cross.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traffic {
    /// How many.
    pub count: u64,
    /// Their size, without the transport's framing.
    pub bytes: u64,
}

impl std::ops::AddAssign for Traffic {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.bytes += other.bytes;
    }
}

/// Somewhere other than this process for a network's sites to run. See [`Network::fit_on`](crate::Network::fit_on).
pub trait Backend {
    /// Plays rows as the replay would, and pushes one answer for each, in order.
    fn play(&mut self, rounds: &Rounds<'_>, answers: &mut Answers) -> Result<()>;

    /// Learns every label that still waits. Returns each site's [`Agent::save`](halk_core::Agent::save), in the
    /// graph's order, and the traffic.
    fn finish(&mut self) -> Result<(Vec<Vec<u8>>, Traffic)>;
}
