//! Where a network stands in its stream: the numbering of rounds, and what has been seen of each site.

use halk_table::Encoder;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stream {
    pub encoder: Encoder,
    /// Rounds begun so far, and the time of the open one.
    rounds: u64,
    open: Option<i64>,
    /// Each site's latest time.
    latest: Vec<Option<i64>>,
}

impl Stream {
    pub fn new(delay: u64) -> Self {
        Self { encoder: Encoder::new(delay), ..Self::default() }
    }

    /// The round of a row, and whether the row is new to its site. One that lies before the site's latest
    /// time, as when two exports overlap, would be learned twice.
    #[inline]
    pub fn place(&mut self, site: usize, time: i64) -> (u64, bool) {
        self.rounds += u64::from(self.open.replace(time) != Some(time));
        if self.latest.len() <= site {
            self.latest.resize(site + 1, None);
        }
        let is_new = self.latest[site] <= Some(time);
        self.latest[site] = self.latest[site].max(Some(time));
        (self.rounds, is_new)
    }

    /// Whether a row at this time would join the open round.
    pub fn is_open(&self, time: i64) -> bool {
        self.open == Some(time)
    }

    /// Makes the next row begin a round, whatever its time.
    pub fn close(&mut self) {
        self.open = None;
    }
}
