//! Where a network stands in its stream: the numbering of rounds, and what has been seen of each site.

use halk_table::Encoder;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stream {
    pub encoder: Encoder,
    /// Rounds begun so far, and the time of the open one.
    rounds: u64,
    open: Option<i64>,
    /// Each site's latest time, and whether its rows have since gone back before it.
    latest: Vec<(Option<i64>, bool)>,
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
            self.latest.resize(site + 1, (None, false));
        }
        let (latest, rewound) = &mut self.latest[site];
        // A repeat of the latest time is more of the same round, unless the overlap led up to it.
        let is_new = *latest < Some(time) || (*latest == Some(time) && !*rewound);
        (*latest, *rewound) = (Some(time).max(*latest), !is_new);
        (self.rounds, is_new)
    }

    pub fn latest(&self, site: usize) -> Option<i64> {
        self.latest.get(site)?.0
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
