//! The times of readings that a site no longer remembers one by one.

use serde::{Deserialize, Serialize};

/// The number of spans at which half of the gaps between them are closed.
const MOST_SPANS: usize = 64;

/// Sorted spans, ends included, that cover every forgotten time.
///
/// One horizon would not do: a single time from a wrong clock would put every right one behind it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Forgotten(Vec<(i64, i64)>);

impl Forgotten {
    pub fn up_to(horizon: Option<i64>) -> Self {
        Self(horizon.map(|last| (i64::MIN, last)).into_iter().collect())
    }

    pub fn covers(&self, time: i64) -> bool {
        self.0.get(self.place(time)).is_some_and(|&(first, _)| first <= time)
    }

    fn place(&self, time: i64) -> usize {
        self.0.partition_point(|&(_, last)| last < time)
    }

    /// Adds a time. `remembered` counts the recent readings between two times.
    pub fn add(&mut self, time: i64, remembered: impl Fn(i64, i64) -> usize) {
        if !self.covers(time) {
            self.0.insert(self.place(time), (time, time));
        }
        if self.0.len() >= MOST_SPANS {
            self.close_gaps(remembered);
        }
    }

    /// Closes the narrowest gaps, but never the busiest, through which the site's clock is passing.
    fn close_gaps(&mut self, remembered: impl Fn(i64, i64) -> usize) {
        let ends = |gap: usize| (self.0[gap].1, self.0.get(gap + 1).map_or(i64::MAX, |next| next.0));
        let busiest = (0..self.0.len()).max_by_key(|&gap| remembered(ends(gap).0, ends(gap).1));
        let mut gaps: Vec<_> = (0..self.0.len() - 1).filter(|&gap| Some(gap) != busiest).collect();
        gaps.sort_by_key(|&gap| ends(gap).0.abs_diff(ends(gap).1));
        gaps.truncate(MOST_SPANS / 2);
        gaps.sort_unstable();
        for gap in gaps.into_iter().rev() {
            self.0[gap].1 = self.0.remove(gap + 1).1;
        }
    }
}
