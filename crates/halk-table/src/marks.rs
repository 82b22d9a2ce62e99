//! Telling the decimal mark from the numbers themselves.

use serde::{Deserialize, Serialize};

use crate::number::{self, Reading};
use crate::options::Decimal;

/// The decimal marks that numbers have shown: for each column, by how many cells the point leads the comma.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Marks(Vec<i32>);

impl Marks {
    /// The greatest lead that a stream keeps, so that it soon follows a change of mark.
    const STREAM_LEAD: i32 = 8;

    /// Counts a cell, if it is a number under only one mark.
    pub fn note(&mut self, column: usize, text: &str) {
        if let Reading::Marked(_, mark) = number::read(text) {
            self.0.resize(self.0.len().max(column + 1), 0);
            self.0[column] = self.0[column].saturating_add(if mark == Decimal::Point { 1 } else { -1 });
        }
    }

    /// Limits the weight of earlier rows. A stream calls it once a row.
    pub fn fade(&mut self) {
        self.0.iter_mut().for_each(|lead| *lead = (*lead).clamp(-Self::STREAM_LEAD, Self::STREAM_LEAD));
    }

    /// The mark that a column's own numbers show, or else the one that all numbers do.
    pub fn of(&self, column: usize) -> Option<Decimal> {
        self.0.get(column).copied().and_then(leader).or_else(|| self.overall())
    }

    /// The mark that most numbers show.
    pub fn overall(&self) -> Option<Decimal> {
        leader(self.0.iter().sum())
    }
}

fn leader(lead: i32) -> Option<Decimal> {
    (lead != 0).then_some(if lead > 0 { Decimal::Point } else { Decimal::Comma })
}
