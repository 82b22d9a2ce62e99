//! One site's recent readings: joins late labels to them, and keeps any from being learned twice.

use std::collections::{BTreeMap, VecDeque};

use halk_core::{Label, Prediction};
use halk_table::Cell;
use serde::{Deserialize, Serialize};

use super::forgotten::Forgotten;
use crate::names::digest;

/// The most readings of one site that may share a time.
pub(crate) const MOST_AT_ONE_TIME: usize = 1 << 17;

/// A reading's time, and a digest of its features.
pub(crate) type Key = (i64, u64);

/// What one half of a row says to the tests of `where`.
pub(crate) type Verdicts = Vec<Option<bool>>;

/// A label that is kept for later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Observed {
    Value(f64),
    Class(String),
}

impl From<Label<'_>> for Observed {
    fn from(label: Label<'_>) -> Self {
        match label {
            Label::Value(value) => Self::Value(value),
            Label::Class(class) => Self::Class(class.to_owned()),
        }
    }
}

impl Observed {
    pub fn label(&self) -> Label<'_> {
        match self {
            Self::Value(value) => Label::Value(*value),
            Self::Class(class) => Label::Class(class),
        }
    }

    pub fn cell(&self) -> Cell<'_> {
        match self {
            Self::Value(value) => Cell::Number(*value),
            Self::Class(class) => Cell::Text(class),
        }
    }

    pub fn digest(&self) -> u64 {
        match self {
            Self::Value(value) => digest(value.to_le_bytes()),
            Self::Class(class) => digest(class.bytes()),
        }
    }
}

/// As much of a prediction as is published.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Guess {
    Nothing,
    /// A number and its interval, whose ends are NaN if it has none.
    Value(f64, [f64; 2]),
    /// The index of a class among the site's own, and the published probability.
    Class(usize, f64),
}

/// What learning needs of a reading that has been predicted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Issued {
    pub x: Vec<f64>,
    pub prediction: Prediction,
    pub verdicts: Verdicts,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Entry {
    /// Predicted, with no label yet.
    Waiting(Guess, Box<Issued>),
    /// Predicted, and never to be learned again. It holds the label's digest, if there was one.
    Settled(Guess, Option<u64>),
    /// A label that came before its reading.
    Early(Observed, Verdicts),
}

/// What the ledger knows of a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Standing {
    /// A new reading, to be filed under this key.
    New(Key),
    /// The label of the reading that waits under this key.
    Completes(Key),
    /// It has come before, and was given this answer.
    Repeat(Guess),
    /// A label alone, which several waiting readings could claim.
    Ambiguous,
    /// From a time that the ledger has forgotten, so it may have come before.
    Late,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    entries: BTreeMap<Key, Entry>,
    /// The keys as they came. Entries leave in this order, so that a wrong time holds no place for ever.
    arrivals: VecDeque<Key>,
    forgotten: Forgotten,
}

impl Ledger {
    /// A ledger for which everything up to this time is late.
    pub fn after(horizon: Option<i64>) -> Self {
        Self { forgotten: Forgotten::up_to(horizon), ..Self::default() }
    }

    /// The key of a label that has no reading yet.
    pub fn early_key(time: i64) -> Key {
        (time, 0)
    }

    /// Looks up a reading, with the digest of its label if it has one.
    pub fn reading(&self, key: Key, label: Option<u64>) -> Standing {
        match (self.entries.get(&key), label) {
            (Some(Entry::Waiting(..)), Some(_)) => Standing::Completes(key),
            // The same features with another label are a second measurement, as they are in a table.
            (Some(Entry::Settled(_, Some(known))), Some(label)) if label != *known => {
                self.reading((key.0, key.1 ^ label), Some(label))
            }
            (Some(Entry::Waiting(guess, _) | Entry::Settled(guess, _)), _) => Standing::Repeat(*guess),
            _ => self.unknown(key),
        }
    }

    /// Looks up a label that names only its time. `None` if no reading has that time.
    pub fn label(&self, time: i64) -> Option<Standing> {
        let entries = self.entries.range((time, 0)..=(time, u64::MAX));
        let mut waiting = entries.clone().filter(|(_, entry)| matches!(entry, Entry::Waiting(..)));
        Some(match (entries.clone().next()?, entries.clone().nth(1), waiting.next()) {
            ((key, Entry::Waiting(..)), None, _) => Standing::Completes(*key),
            (_, _, Some(_)) => Standing::Ambiguous,
            ((_, Entry::Settled(guess, _)), None, _) => Standing::Repeat(*guess),
            _ => Standing::Repeat(Guess::Nothing),
        })
    }

    pub fn unknown(&self, key: Key) -> Standing {
        if self.forgotten.covers(key.0) { Standing::Late } else { Standing::New(key) }
    }

    /// Whether this time is later than that of the entry that came last.
    pub fn advances(&self, time: i64) -> bool {
        self.arrivals.back().is_some_and(|last| last.0 < time)
    }

    /// Removes the label that came before the reading at this time, if one did.
    pub fn take_early(&mut self, time: i64) -> Option<(Observed, Verdicts)> {
        let key = Self::early_key(time);
        let Entry::Early(label, verdicts) = self.entries.get(&key)?.clone() else { return None };
        self.entries.remove(&key);
        self.arrivals.remove(self.arrivals.iter().rposition(|other| *other == key)?);
        Some((label, verdicts))
    }

    /// Marks a waiting reading as labelled, and gives what was kept of it.
    pub fn settle(&mut self, key: Key, label: &Observed) -> Option<(Guess, Issued)> {
        let entry = self.entries.get_mut(&key)?;
        let Entry::Waiting(guess, issued) = entry else { return None };
        let (guess, issued) = (*guess, std::mem::take(&mut **issued));
        *entry = Entry::Settled(guess, Some(label.digest()));
        Some((guess, issued))
    }

    /// Files an entry, and drops the first comers beyond `limit`. Returns how many of those still waited for a partner.
    pub fn file(&mut self, key: Key, entry: Entry, limit: usize) -> u64 {
        if self.entries.insert(key, entry).is_none() {
            self.arrivals.push_back(key);
        }
        let mut unmatched = 0;
        while let Some(&oldest) = self.arrivals.front() {
            // Dropping part of a round that is still coming would make the rest of it late.
            if self.entries.len() <= if oldest.0 == key.0 { limit.max(MOST_AT_ONE_TIME) } else { limit } {
                break;
            }
            self.arrivals.pop_front();
            unmatched += u64::from(!matches!(self.entries.remove(&oldest), Some(Entry::Settled(..))));
            self.forgotten.add(oldest.0, |from, to| self.entries.range((from, 0)..=(to, 0)).count());
        }
        unmatched
    }

    /// The readings that wait for their labels.
    pub fn waiting(&self) -> impl Iterator<Item = &Issued> {
        self.entries
            .values()
            .filter_map(|entry| if let Entry::Waiting(_, issued) = entry { Some(&**issued) } else { None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn however_messages_repeat_and_overtake_none_is_new_twice() {
        let (mut rng, mut ledger) = (fastrand::Rng::with_seed(1), Ledger::default());
        let mut seen = std::collections::HashSet::new();
        for now in 0..50_000 {
            let age = if rng.u8(..20) == 0 { rng.i64(..5000).rem_euclid(5000) } else { rng.i64(0..5) };
            let (key, label) = ((now / 4 - age, digest([rng.u8(..3)])), digest([rng.u8(7..9)]));
            match ledger.reading(key, Some(label)) {
                Standing::New(filed) => {
                    assert!(seen.insert((key, label)));
                    ledger.file(filed, Entry::Settled(Guess::Nothing, Some(label)), 100);
                }
                Standing::Repeat(_) => assert!(seen.contains(&(key, label))),
                standing => assert!(standing == Standing::Late && age > 10),
            }
            assert!(ledger.entries.len() <= 106);
        }
    }

    #[test]
    fn a_wrong_clock_makes_no_right_reading_late_and_no_repeat_new() {
        let clocks: [fn(i64) -> Option<i64>; 3] = [
            |now| (now % 20 == 0).then_some(now * 1000),
            |now| (10_500..12_000).contains(&now).then_some(now * 1000),
            |now| (now % 20 == 0).then(|| fastrand::Rng::with_seed(now as u64).i64(20_000..1_000_000)),
        ];
        for wrong in clocks {
            let (mut ledger, key) = (Ledger::after(Some(0)), |now| (wrong(now).unwrap_or(now), 1));
            for now in 10_000..20_000 {
                match ledger.reading(key(now), None) {
                    Standing::New(key) => _ = ledger.file(key, Entry::Settled(Guess::Nothing, None), 100),
                    standing => assert!(wrong(now).is_some(), "{now} is {standing:?}"),
                }
            }
            assert!((10_000..20_000).all(|now| !matches!(ledger.reading(key(now), None), Standing::New(_))));
        }
    }
}
