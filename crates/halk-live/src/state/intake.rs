//! What happens to one message from a sensor.

use halk_core::Prediction;
use halk_table::Marks;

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
        let mut marks = self.progress.marks.clone();
        let Parsed { site, time, standing, bare } = match self.parse(reading, &mut marks) {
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
                if let Some(label) = observed.clone() {
                    self.file(site, key, Entry::Early(label, self.row.verdicts().collect()));
                }
                (Kind::Early, Guess::Nothing)
            }
            Standing::New(key) => {
                (Kind::Reading, self.begin(site, time.map(|_| key), &mut observed, carrier)?)
            }
            Standing::Completes(key) => (Kind::Label, self.complete(site, key, observed.clone())),
        };
        self.progress.marks = marks;
        let time = time.map(|_| reading.sent_time(&mut self.row));
        let tally = &mut self.books[site].tally;
        tally.readings += u64::from(kind == Kind::Reading);
        tally.repeats += u64::from(kind == Kind::Repeat);
        tally.late += u64::from(kind == Kind::Late);
        Ok(Ok(Reply { site, time, kind, guess, observed }))
    }

    fn parse(&mut self, reading: &Reading, marks: &mut Marks) -> Result<Parsed, String> {
        let only_site = self.host.placements.first().filter(|_| self.books.len() == 1);
        let (row, schema) = (&mut self.row, &self.recipe.schema);
        let time =
            reading.fill(row, only_site.map(|site| site.name.as_str()), marks).and_then(|()| row.time());
        let time = time
            .and_then(|time| self.progress.encoder.peek(row).map(|()| time))
            .map_err(|fault| flags_as_keys(&fault.to_string()))?;
        let site =
            self.host.find(row.site()).ok_or_else(|| format!("this node hosts no site {:?}", row.site()))?;
        if time.is_none() && schema.needs_time() {
            return Err(format!("it has no time; give {}", schema.time_columns().join(", ")));
        }
        // Among numbers a word is a missing label, as in a table. Before any, the task is more likely wrong.
        if row.unusable_words().any(|column| column == schema.target())
            && self.host.agents[site].counts().learned == 0
            && self.progress.due.iter().all(|due| due.site != site)
        {
            return Err(format!(
                "the label {:?} is text; for classes set task = \"classify\" under [settings], or else list the word in missing",
                schema.target()
            ));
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
        issued.verdicts = self.row.verdicts().collect();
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
        // One straggler says nothing of the clock, but a run of them does.
        if key.is_some_and(|(time, _)| self.books[site].ledger.advances(time)) {
            self.progress.encoder.rewind(&self.row);
        }
        self.progress.encoder.encode(&mut self.row)?;
        let round = Some(Round { timed: key.is_some(), key: self.row.round() });
        if self.progress.round != round || self.progress.due.len() >= MOST_AT_ONE_TIME {
            self.close(carrier)?;
            self.progress.round = round;
        }
        let (guess, issued) = self.predict(site);
        let mut learn = self.row.learn();
        let early = key.and_then(|(time, _)| self.books[site].ledger.take_early(time));
        if let (Some((label, verdicts)), None) = (early, &observed) {
            learn = self.row.learn_with(&verdicts);
            if learn {
                self.row.set_label(label.cell())?;
                self.reveal(self.row.round());
            }
            *observed = Some(label);
        }
        let entry = match observed {
            None => {
                // Thousands may wait, so a copy with no spare room does, and the buffers are used again.
                let waiting = Entry::Waiting(guess, Box::new(issued.clone()));
                self.spare.push(issued);
                waiting
            }
            Some(label) => {
                self.progress.due.extend(learn.then(|| Due { site, issued, label: label.clone() }));
                Entry::Settled(guess, Some(label.digest()))
            }
        };
        key.into_iter().zip([entry]).for_each(|(key, entry)| self.file(site, key, entry));
        Ok(guess)
    }

    /// Joins a label to the reading that waited for it.
    fn complete(&mut self, site: usize, key: Key, label: Option<Observed>) -> Guess {
        let Some(label) = label else { return Guess::Nothing };
        let Some((guess, issued)) = self.books[site].ledger.settle(key, &label) else {
            return Guess::Nothing;
        };
        if self.row.learn_with(&issued.verdicts) {
            self.reveal(key.0);
            self.progress.due.push(Due { site, issued, label });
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

/// Tables word their advice as flags, which a node does not take.
fn flags_as_keys(reason: &str) -> String {
    const KEYS: [(&str, &str); 5] = [
        ("--time-format day-first", r#"time_format = "day-first""#),
        ("--time-format month-first", r#"time_format = "month-first""#),
        ("--time and --time-format", "time and time_format"),
        ("--decimal point", r#"decimal = "point""#),
        ("--decimal comma", r#"decimal = "comma""#),
    ];
    let reworded = KEYS.iter().fold(reason.to_owned(), |text, (flag, key)| text.replace(flag, key));
    if reworded == reason { reworded } else { reworded + " under [settings], or in the fit of the model" }
}
