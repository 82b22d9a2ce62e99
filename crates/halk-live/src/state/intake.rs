//! What happens to one message from a sensor.

use halk_core::Prediction;

use super::answer::{Kind, Reply};
use super::ledger::{Entry, Guess, Issued, Key, Ledger, MOST_AT_ONE_TIME, Observed, Standing};
use super::{Due, Round, State};
use crate::Result;
use crate::feed::Reading;
use crate::host::Carrier;
use crate::names::digest;

/// A message that has been understood, and has not yet changed anything.
struct Parsed {
    site: usize,
    time: Option<i64>,
    standing: Standing,
    /// Whether it is a label and nothing else.
    bare: bool,
}

impl State {
    /// Answers a message, and queues its label. One that is refused, with the reason, changes nothing.
    pub fn take(&mut self, reading: &Reading, carrier: &mut impl Carrier) -> Result<Result<Reply, String>> {
        let Parsed { site, time, standing, bare } = match self.parse(reading) {
            Ok(parsed) => parsed,
            Err(reason) => return Ok(Err(reason)),
        };
        let mut observed = self.observed();
        let (kind, guess) = match standing {
            Standing::Ambiguous => {
                return Ok(Err("several readings have this time; send the label with its features".into()));
            }
            Standing::Repeat(guess) => (Kind::Repeat, guess),
            Standing::Late if bare => (Kind::Late, Guess::Nothing),
            Standing::Late => (Kind::Late, self.predict(site).0),
            Standing::New(key) if bare => {
                observed.iter().for_each(|label| self.file(site, key, Entry::Early(label.clone())));
                (Kind::Early, Guess::Nothing)
            }
            Standing::New(key) => {
                (Kind::Reading, self.begin(site, time.map(|_| key), &mut observed, carrier)?)
            }
            Standing::Completes(key) => (Kind::Label, self.complete(site, key, observed.clone(), bare)),
        };
        let tally = &mut self.books[site].tally;
        tally.readings += u64::from(kind == Kind::Reading);
        tally.repeats += u64::from(kind == Kind::Repeat);
        tally.late += u64::from(kind == Kind::Late);
        Ok(Ok(Reply { site, time, kind, guess, observed }))
    }

    fn parse(&mut self, reading: &Reading) -> Result<Parsed, String> {
        let only_site = self.host.placements.first().filter(|_| self.books.len() == 1);
        let (row, schema) = (&mut self.row, &self.recipe.schema);
        let time = reading.fill(row, only_site.map(|site| site.name.as_str())).and_then(|()| row.time());
        let time = time
            .and_then(|time| self.progress.encoder.peek(row).map(|()| time))
            .map_err(|fault| fault.to_string())?;
        let site =
            self.host.find(row.site()).ok_or_else(|| format!("this node hosts no site {:?}", row.site()))?;
        if time.is_none() && schema.needs_time() {
            return Err(format!("it has no time; give {}", schema.time_columns().join(", ")));
        }
        let features = digest(
            row.inputs()
                .flatten()
                .flat_map(u64::to_le_bytes)
                .chain(row.inputs().map(|cell| cell.is_some().into())),
        );
        let blank = row.inputs().len() > 0 && row.inputs().all(|cell| cell.is_none());
        let unnamed = blank && !reading.names_any(schema.feature_columns());
        let (label, ledger) = (self.observed().as_ref().map(Observed::digest), &self.books[site].ledger);
        let parsed = |standing, bare| Ok(Parsed { site, time, standing, bare });
        match (time, label) {
            (None, _) | (_, None) if unnamed => {
                let features: Vec<_> = self.recipe.schema.feature_columns().collect();
                Err(format!(
                    "it has none of the features ({}), and is not a label with a time",
                    features.join(", ")
                ))
            }
            (None, _) if reading.resent => parsed(Standing::Repeat(Guess::Nothing), false),
            (None, _) => parsed(Standing::New((0, 0)), false),
            (Some(time), Some(_)) if blank => match ledger.label(time) {
                Some(standing) if unnamed || matches!(standing, Standing::Completes(_)) => {
                    parsed(standing, true)
                }
                None if unnamed => parsed(ledger.unknown(Ledger::early_key(time)), true),
                _ => parsed(ledger.reading((time, features), label), false),
            },
            (Some(time), _) => parsed(ledger.reading((time, features), label), false),
        }
    }

    fn observed(&self) -> Option<Observed> {
        let value = Some(self.row.label()).filter(|label| !label.is_nan() && !self.recipe.classifies());
        value.map(Observed::Value).or_else(|| self.row.class().map(|class| Observed::Class(class.to_owned())))
    }

    fn predict(&mut self, site: usize) -> (Guess, Issued) {
        let (mut issued, agent) = (self.spare.pop().unwrap_or_default(), &self.host.agents[site]);
        self.row.features().clone_into(&mut issued.x);
        agent.predict(&issued.x, &mut issued.prediction);
        if !agent.is_frozen() {
            return (Guess::of(&issued.prediction, self.classes(site)), issued);
        }
        // Tracking would follow a fault and hide it from the residuals, so a frozen site answers without it.
        let mut untracked = Prediction::default();
        self.frozen.entry(site).or_insert_with(|| agent.function()).predict(&issued.x, &mut untracked);
        (Guess::of(&untracked, self.classes(site)), issued)
    }

    /// Predicts a new reading. One with no time has no key, so its label cannot come later.
    fn begin(
        &mut self,
        site: usize,
        key: Option<Key>,
        observed: &mut Option<Observed>,
        carrier: &mut impl Carrier,
    ) -> Result<Guess> {
        self.progress.encoder.encode(&mut self.row)?;
        let round = Some(Round { timed: key.is_some(), key: self.row.round() });
        if self.progress.round != round || self.progress.due.len() >= MOST_AT_ONE_TIME {
            self.close(carrier)?;
            self.progress.round = round;
        }
        let (guess, issued) = self.predict(site);
        let early = key.and_then(|(time, _)| self.books[site].ledger.remove(Ledger::early_key(time)));
        if let (Some(Entry::Early(label)), None) = (early, &observed) {
            self.row.set_label(label.cell())?;
            self.reveal(self.row.round());
            *observed = Some(label);
        }
        let settled = Entry::Settled(guess, observed.as_ref().map(Observed::digest));
        let entry = match (observed.clone(), self.row.learn()) {
            (_, false) => settled,
            (None, true) => Entry::Waiting(guess, Box::new(issued)),
            (Some(label), true) => {
                self.progress.due.push(Due { site, issued, label });
                settled
            }
        };
        key.into_iter().zip([entry]).for_each(|(key, entry)| self.file(site, key, entry));
        Ok(guess)
    }

    /// Joins a label to the reading that waited for it.
    fn complete(&mut self, site: usize, key: Key, label: Option<Observed>, bare: bool) -> Guess {
        let (Some(Entry::Waiting(guess, issued)), Some(label)) = (self.books[site].ledger.remove(key), label)
        else {
            return Guess::Nothing;
        };
        self.file(site, key, Entry::Settled(guess, Some(label.digest())));
        // A label alone lacks the columns that --where tests, which its reading has passed.
        if bare || self.row.learn() {
            self.reveal(key.0);
            self.progress.due.push(Due { site, issued: *issued, label });
        }
        guess
    }

    fn reveal(&mut self, round: i64) {
        self.progress.encoder.reveal(&self.row, round);
    }

    fn file(&mut self, site: usize, key: Key, entry: Entry) {
        let book = &mut self.books[site];
        book.tally.unmatched += book.ledger.file(key, entry, self.progress.remember);
    }
}
