//! Messages that a rehearsed fault holds back.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::faults::Faults;

/// A message in flight. They are delivered in sorted order, so the fields' order matters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Late {
    pub due: u64,
    pub to: u32,
    pub from: u32,
    sequence: u64,
    copy: usize,
    pub bytes: Vec<u8>,
}

impl Late {
    /// Adds to `late` each copy of a message that comes after its time. Returns whether one comes on time.
    pub fn hold(
        faults: &Faults,
        (from, to): (u32, u32),
        bytes: &[u8],
        round: u64,
        late: &mut BTreeSet<Self>,
    ) -> bool {
        if !faults.connects(from, to, round) {
            return false;
        }
        // A message begins with its sender's sequence number.
        let sequence = postcard::take_from_bytes(bytes).map_or(0, |(sequence, _)| sequence);
        let mut on_time = false;
        for (copy, lateness) in faults.lateness(from, to, sequence).into_iter().enumerate() {
            match lateness {
                Some(0) if !on_time => on_time = true,
                Some(rounds) => {
                    _ = late.insert(Self {
                        due: round + rounds,
                        to,
                        from,
                        sequence,
                        copy,
                        bytes: bytes.into(),
                    })
                }
                None => {}
            }
        }
        on_time
    }

    pub fn fits(&self, sites: usize) -> bool {
        (self.from.max(self.to) as usize) < sites
    }
}
