//! Messages between neighbours, as the bytes that travel.
//!
//! A message is its sender's sequence number, the sender's class names (in classification only), a kind,
//! and a body that the learner lays out. All of it is postcard. Each message stands alone, so any may be
//! lost, repeated or overtaken.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The largest magnitude that a number may have, so that squares and their sums stay finite.
pub const LARGEST: f64 = 1e100;

/// A message that cannot be decoded, or that holds numbers out of range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed message")]
pub struct Malformed;

/// Whom a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum To {
    /// Every neighbour.
    All,
    /// The neighbour at this index among the sender's links.
    Link(usize),
}

/// Messages waiting for the driver to carry them. Reuse one, so that its memory is reused.
#[derive(Clone, Debug, Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    letters: Vec<(To, Range<usize>)>,
}

impl Outbox {
    /// The number of messages.
    pub fn len(&self) -> usize {
        self.letters.len()
    }

    /// Whether there are no messages.
    pub fn is_empty(&self) -> bool {
        self.letters.is_empty()
    }

    /// One message and its address.
    pub fn get(&self, index: usize) -> (To, &[u8]) {
        let (to, range) = &self.letters[index];
        (*to, &self.bytes[range.clone()])
    }

    /// The messages, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (To, &[u8])> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Forgets every message.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.letters.clear();
    }
}

/// A learner's way to send messages.
#[derive(Debug)]
pub struct Post<'a> {
    /// Absent when there is nobody to write to.
    pub(crate) outbox: Option<&'a mut Outbox>,
    pub(crate) sequence: &'a mut u64,
    pub(crate) classes: Option<&'a [String]>,
}

impl Post<'_> {
    /// Sends one message, whose body `write` lays out. Kinds from 128 up belong to the proximity constraints.
    pub fn send(&mut self, to: To, kind: u8, write: impl FnOnce(&mut Writer<'_>)) {
        let Some(outbox) = &mut self.outbox else { return };
        let start = outbox.bytes.len();
        let mut writer = Writer(&mut outbox.bytes);
        *self.sequence += 1;
        writer.put(self.sequence);
        if let Some(classes) = self.classes {
            writer.put(classes);
        }
        writer.put(&kind);
        write(&mut writer);
        outbox.letters.push((to, start..outbox.bytes.len()));
    }
}

/// Appends values to a message.
#[derive(Debug)]
pub struct Writer<'a>(&'a mut Vec<u8>);

impl Writer<'_> {
    /// Appends one value.
    ///
    /// # Panics
    /// If postcard cannot represent the value's type.
    pub fn put<T: Serialize + ?Sized>(&mut self, value: &T) {
        postcard::to_io(value, &mut *self.0).expect("messages hold plain data");
    }

    /// Appends numbers whose count the reader knows.
    pub fn numbers(&mut self, numbers: &[f64]) {
        self.0.extend(numbers.iter().flat_map(|number| number.to_le_bytes()));
    }
}

/// Takes values from a message, in the order in which they were put.
#[derive(Clone, Debug)]
pub struct Reader<'a>(pub(crate) &'a [u8]);

impl<'a> Reader<'a> {
    /// Takes one value. The caller checks its range.
    pub fn take<T: Deserialize<'a>>(&mut self) -> Result<T, Malformed> {
        let (value, rest) = postcard::take_from_bytes(self.0).map_err(|_| Malformed)?;
        self.0 = rest;
        Ok(value)
    }

    /// Takes a number, no larger than [`LARGEST`].
    pub fn number(&mut self) -> Result<f64, Malformed> {
        self.feature().and_then(|number| if number.is_nan() { Err(Malformed) } else { Ok(number) })
    }

    /// Takes a feature: a number, or NaN for a missing one.
    pub fn feature(&mut self) -> Result<f64, Malformed> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(Malformed)?;
        self.0 = rest;
        let number = f64::from_le_bytes(*bytes);
        if number.abs() > LARGEST { Err(Malformed) } else { Ok(number) }
    }

    /// Whether everything has been taken.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// A message as a learner receives it: known to be new, and from a neighbour.
#[derive(Debug)]
pub struct Letter<'a> {
    /// The sender's index among this site's links.
    pub link: usize,
    /// The kind that the sender gave.
    pub kind: u8,
    /// This site's index for each of the sender's outputs. Sites meet classes in different orders, and
    /// this site may know more of them. In regression it is `[0]`.
    pub outputs: &'a [usize],
    /// What the sender wrote.
    pub body: Reader<'a>,
}
