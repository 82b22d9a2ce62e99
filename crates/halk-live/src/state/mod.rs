//! Everything that a node must not forget, as a state machine. The same events give the same state, so a
//! checkpoint and the events since then restore a node exactly.

pub(crate) mod answer;
mod forgotten;
mod intake;
pub(crate) mod ledger;
pub(crate) mod snapshot;

use std::borrow::Cow;
use std::collections::HashMap;

use halk_core::SiteFunction;
use halk_table::{Decimal, Encoder, Marks, Row};
use serde::{Deserialize, Serialize};

use crate::feed::Reading;
use crate::host::{Carrier, End, Host, Placement};
use crate::recipe::Recipe;
use crate::{Error, Result};
use answer::{Answer, Reply};
use ledger::{Issued, Ledger, Observed};
use snapshot::SavedSite;

/// Predictions whose memory is kept for reuse.
const SPARE: usize = 1024;

/// Something that changes the state. Journals hold these, so new kinds go at the end.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Event<'a> {
    Reading(Cow<'a, Reading>),
    Message(End, #[serde(with = "serde_bytes")] &'a [u8]),
    /// The open round ends without waiting for a later time.
    Close,
    /// The neighbours on these links may number their messages afresh.
    Restarted(Vec<End>),
    /// The neighbours on these links have long been silent.
    Expired(Vec<End>),
    Freeze {
        site: usize,
        frozen: bool,
    },
    /// The config names other sites or links, or another length for the ledgers.
    Rearrange {
        placements: Vec<Placement>,
        remember: usize,
    },
    /// The config gives another decimal mark.
    Decimal(Option<Decimal>),
}

/// What has come for one site.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub readings: u64,
    pub repeats: u64,
    pub late: u64,
    /// Readings whose label never came, and labels whose reading never came.
    pub unmatched: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Book {
    pub ledger: Ledger,
    pub tally: Tally,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Round {
    timed: bool,
    key: i64,
}

/// A label that is learned when the open round ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Due {
    site: usize,
    issued: Issued,
    label: Observed,
}

/// The part of the state that belongs to no one site.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Progress {
    encoder: Encoder,
    marks: Marks,
    remember: usize,
    round: Option<Round>,
    due: Vec<Due>,
    /// Sites that the config no longer names. A slip in a name must not erase what a site has learned.
    retired: Vec<SavedSite>,
}

#[derive(Debug)]
pub(crate) struct State {
    pub recipe: Recipe,
    pub host: Host,
    pub books: Vec<Book>,
    progress: Progress,
    row: Row,
    spare: Vec<Issued>,
    /// The functions of frozen sites, made when first needed.
    frozen: HashMap<usize, SiteFunction>,
}

impl State {
    pub fn apply(&mut self, event: &Event<'_>, carrier: &mut impl Carrier) -> Result<()> {
        match event {
            Event::Reading(reading) => drop(self.take(reading, carrier)?),
            Event::Message(end, message) => drop(self.host.receive(self.checked(*end)?, message, carrier)?),
            Event::Close => self.close(carrier)?,
            Event::Restarted(ends) | Event::Expired(ends) => {
                for end in ends {
                    let End { site, link } = self.checked(*end)?;
                    let agent = &mut self.host.agents[site];
                    if matches!(event, Event::Expired(_)) {
                        agent.forget(link)
                    } else {
                        agent.expect_restart(link)
                    }
                }
            }
            Event::Freeze { site, frozen } => {
                self.close(carrier)?;
                self.host.agents.get_mut(*site).ok_or_else(misfit)?.freeze(*frozen);
                self.frozen.remove(site);
            }
            Event::Decimal(decimal) => {
                self.recipe.decimal = *decimal;
                self.row.set_decimal(*decimal);
            }
            Event::Rearrange { placements, remember } => {
                self.progress.remember = *remember;
                if *placements != self.host.placements {
                    self.close(carrier)?;
                    self.rearrange(placements)?;
                }
            }
        }
        Ok(())
    }

    fn checked(&self, end: End) -> Result<End> {
        self.host
            .placements
            .get(end.site)
            .filter(|site| end.link < site.links.len())
            .map(|_| end)
            .ok_or_else(misfit)
    }

    /// Whether these are the sites, links and ledger length in use.
    pub fn is_arranged(&self, placements: &[Placement], remember: usize) -> bool {
        self.host.placements == placements && self.progress.remember == remember
    }

    /// Whether ending the round would change anything.
    pub fn is_open(&self) -> bool {
        !self.progress.due.is_empty() || !self.host.touched().is_empty()
    }

    fn close(&mut self, carrier: &mut impl Carrier) -> Result<()> {
        for Due { site, issued, label } in self.progress.due.drain(..) {
            self.host.learn(site, &issued.x, &issued.prediction, label.label());
            if self.spare.len() < SPARE {
                self.spare.push(issued);
            }
        }
        self.host.close(carrier)
    }

    /// For each site, the labels that wait in the open round.
    pub fn open_labels(&self) -> Vec<u64> {
        let mut counts = vec![0; self.books.len()];
        self.progress.due.iter().for_each(|due| counts[due.site] += 1);
        counts
    }

    /// The cells of the last message.
    pub fn row(&self) -> &Row {
        &self.row
    }

    fn classes(&self, site: usize) -> Option<&[String]> {
        self.recipe.classifies().then(|| self.host.agents[site].classes())
    }

    /// Appends a reply as JSON.
    pub fn write_answer(&self, reply: &Reply, out: &mut Vec<u8>) {
        let (name, flagged) =
            (&self.host.placements[reply.site].name, self.host.agents[reply.site].status().flagged);
        Answer::new(reply, name, self.classes(reply.site), flagged).write(out);
    }
}

pub(crate) fn misfit() -> Error {
    Error::Failed("the saved state is damaged: its parts do not fit each other".into())
}
