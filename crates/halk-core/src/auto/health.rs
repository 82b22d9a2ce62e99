//! Tells a failing sensor from a change of weather: errors that have grown here, and not next door.

use serde::{Deserialize, Serialize};

use crate::learner::relinked;

/// The rows that make a past to depart from.
const PAST: f64 = 30.0;
/// The strain from which a site tells its neighbours that something is going on.
const UNEASY: f64 = 3.0;
/// The strain from which it departs from its past.
const DEPARTED: f64 = 8.0;
/// The most that one row counts, so that no single outlier raises the flag.
const MOST_PER_ROW: f64 = 30.0;
/// The rows between warnings.
const REPEAT: f64 = 4.0;
/// The site's own rows for which a neighbour's unease is remembered.
const REMEMBERED: u8 = 48;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Health {
    /// The function's usual squared error, which large errors move only slowly.
    usual: f64,
    /// The recent squared error over the usual one.
    strain: f64,
    count: f64,
    /// The count at the last warning.
    warned: f64,
    /// For each link, the rows for which its neighbour still counts as uneasy.
    uneasy: Vec<u8>,
}

impl Health {
    /// Takes in a squared error, and returns it as a capped multiple of the usual one.
    pub fn observe(&mut self, square: f64) -> f64 {
        self.count += 1.0;
        let ratio = if square > 0.0 { (square / self.usual).min(MOST_PER_ROW) } else { 0.0 };
        let settled = self.count > PAST && self.usual > 0.0;
        let rate = (4.0 / (self.count + 3.0)).max(0.002) * if self.strain > DEPARTED { 0.1 } else { 1.0 };
        self.usual += rate * (if settled { ratio * self.usual } else { square } - self.usual);
        if self.count > PAST {
            self.strain += 0.1 * (ratio - self.strain);
        }
        self.uneasy.iter_mut().for_each(|rows| *rows = rows.saturating_sub(1));
        ratio
    }

    /// Whether to tell the neighbours of large errors now: at once, and then every few rows.
    pub fn warns(&mut self) -> bool {
        let warns = self.strain > UNEASY && self.count >= self.warned + REPEAT;
        if warns {
            self.warned = self.count;
        }
        warns
    }

    pub fn hear_warning(&mut self, link: usize) {
        self.uneasy[link] = REMEMBERED;
    }

    pub fn is_flagged(&self) -> bool {
        let uneasy = self.uneasy.iter().filter(|rows| **rows > 0).count();
        self.strain > DEPARTED && 2 * uneasy < self.uneasy.len().max(1)
    }

    pub fn relink(&mut self, previous: &[Option<usize>]) {
        self.uneasy = relinked(&self.uneasy, previous);
    }

    pub fn links(&self) -> usize {
        self.uneasy.len()
    }
}
