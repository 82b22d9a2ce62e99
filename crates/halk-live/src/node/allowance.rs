//! Keeps a fast neighbour from swamping a slow site.

use std::time::Instant;

/// The messages that a link may bring at once.
const BURST: f64 = 4096.0;
/// What each of the site's own readings adds, so that neighbours at a like rate lose nothing.
const PER_READING: f64 = 8.0;
/// What each second adds, so that a site with no readings still learns from its neighbours.
const PER_SECOND: f64 = 20.0;
/// A message counts once more for each this many bytes.
const BYTES_PER_MESSAGE: usize = 4096;

/// A leaky bucket for one link.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Allowance {
    spent: f64,
    /// When the last message came, and how many readings the site had had by then.
    last: Option<(Instant, u64)>,
}

impl Allowance {
    /// Whether a message of this size may pass.
    pub fn spend(&mut self, bytes: usize, readings: u64, now: Instant) -> bool {
        if let Some((then, earlier)) = self.last.replace((now, readings)) {
            let earned = PER_SECOND * (now - then).as_secs_f64() + PER_READING * (readings - earlier) as f64;
            self.spent = (self.spent - earned).max(0.0);
        }
        let passes = self.spent < BURST;
        if passes {
            self.spent += (1 + bytes / BYTES_PER_MESSAGE) as f64;
        }
        passes
    }
}
