//! The state that a stream of rows carries, and the step that turns a row's values into features.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::cell::Value;
use crate::feature::{Input, put};
use crate::schema::Schema;

/// What earlier rows leave for later ones: each site's row count, and the values that `--lags` needs.
///
/// Save it with the model. To encode rows without moving the stream on, use [`Encoder::peek`] or a clone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Encoder {
    pub(crate) clock: Clock,
    pub(crate) sites: BTreeMap<String, SiteMemory>,
}

impl Encoder {
    /// An encoder that has seen nothing. A label becomes a lag `delay` rounds after its own round has closed.
    pub fn new(delay: u64) -> Self {
        Self { clock: Clock { delay, ..Clock::default() }, sites: BTreeMap::new() }
    }

    /// Changes the delay, as when a saved model goes live and labels come late by themselves.
    pub fn set_delay(&mut self, delay: u64) {
        self.clock.delay = delay;
    }

    /// A copy that knows only these sites.
    pub fn keeping<'a>(&self, sites: impl IntoIterator<Item = &'a str>) -> Self {
        let kept =
            sites.into_iter().filter_map(|name| Some((name.to_owned(), self.sites.get(name)?.clone())));
        Self { clock: self.clock, sites: kept.collect() }
    }

    pub(crate) fn site(&mut self, name: &str) -> &mut SiteMemory {
        // `entry` would allocate the name on every row.
        if !self.sites.contains_key(name) {
            self.sites.insert(name.to_owned(), SiteMemory::default());
        }
        self.sites.get_mut(name).expect("the site was just added")
    }
}

/// Counts rounds, to know when a delayed label arrives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Clock {
    delay: u64,
    rounds: u64,
    latest: Option<i64>,
}

impl Clock {
    /// The clock once a row with this round key has come.
    #[inline]
    pub fn at(self, key: i64) -> Self {
        if self.latest < Some(key) {
            Self { rounds: self.rounds.saturating_add(1), latest: Some(key), ..self }
        } else {
            self
        }
    }

    /// The round count from which a label of the current round is known.
    fn label_due(self) -> u64 {
        if self.delay == 0 { 0 } else { self.rounds.saturating_add(self.delay).saturating_add(1) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SiteMemory {
    pub rows: i64,
    /// For each of [`Schema::lagged`], the site's last value in each recent round, oldest first.
    histories: Vec<VecDeque<Past>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Past {
    key: i64,
    due: u64,
    value: Value,
}

/// A row whose cells have been read.
pub(crate) struct Parsed<'a> {
    pub key: i64,
    /// One for each of the schema's inputs.
    pub values: &'a [Value],
    /// Missing unless it may be learned.
    pub label: Value,
}

/// How many entries of a history a row may see: those of earlier rounds that have arrived.
fn known(history: &VecDeque<Past>, key: i64, clock: Clock) -> usize {
    history.iter().rposition(|past| past.key < key && past.due <= clock.rounds).map_or(0, |last| last + 1)
}

impl SiteMemory {
    /// Writes the features that come from the row alone, and gives the rest of `out`, for its lags.
    #[inline]
    pub fn encode_current<'a>(
        schema: &Schema,
        key: i64,
        values: impl Iterator<Item = Value>,
        mut out: &'a mut [f64],
    ) -> &'a mut [f64] {
        for (input, value) in schema.inputs.iter().zip(values) {
            if input.current {
                out = input.kind.encode(value, out);
            }
        }
        schema.calendar.iter().fold(out, |out, cycle| put(cycle.encode(key), out))
    }

    /// Writes the features that come from earlier rows.
    pub fn encode_lags(&self, schema: &Schema, key: i64, clock: Clock, mut out: &mut [f64]) {
        let none = VecDeque::new();
        for (index, (_, input)) in schema.lagged().enumerate() {
            let history = self.histories.get(index).unwrap_or(&none);
            let known = known(history, key, clock);
            for &lag in &input.lags {
                let past = known.checked_sub(lag).and_then(|index| history.get(index));
                out = input.kind.encode(past.map_or(Value::MISSING, |past| past.value), out);
            }
        }
    }

    /// Keeps the row's values for later rows.
    pub fn remember(&mut self, schema: &Schema, row: &Parsed<'_>, clock: Clock) {
        for (index, (position, input)) in schema.lagged().enumerate() {
            let (value, due) = position.map_or((row.label, clock.label_due()), |at| (row.values[at], 0));
            self.insert(index, input, Past { key: row.key, due, value }, clock);
        }
    }

    /// Keeps a label that came after its row.
    pub fn remember_label(&mut self, schema: &Schema, key: i64, value: Value, clock: Clock) {
        if !schema.target.lags.is_empty() {
            self.insert(0, &schema.target, Past { key, due: 0, value }, clock);
        }
    }

    fn insert(&mut self, index: usize, input: &Input, past: Past, clock: Clock) {
        if !input.kind.is_usable(past.value) || input.bounds.exclude(past.value) {
            return;
        }
        if self.histories.len() <= index {
            self.histories.resize_with(index + 1, VecDeque::new);
        }
        let history = &mut self.histories[index];
        let at = history.iter().rposition(|earlier| earlier.key < past.key).map_or(0, |last| last + 1);
        match history.get_mut(at) {
            Some(same_round) if same_round.key == past.key => *same_round = past,
            _ => history.insert(at, past),
        }
        let newest = history.back().map_or(past.key, |last| last.key);
        let needed = input.lags.last().copied().unwrap_or(0);
        history.drain(..known(history, newest, clock).saturating_sub(needed));
    }

    /// Drops what lies after `key`, for a table that goes back over times already seen.
    pub fn forget_after(&mut self, key: i64) {
        self.histories.iter_mut().for_each(|history| history.retain(|past| past.key <= key));
    }
}
