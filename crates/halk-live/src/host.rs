//! The agents of one process, and the messages between them.

use std::collections::HashMap;
use std::ops::Range;

use halk::Traffic;
use halk_core::message::Malformed;
use halk_core::{Agent, Label, Outbox, Prediction, To};
use serde::{Deserialize, Serialize};

use crate::Result;

/// The most exchanges in one round, as in the replay.
const MOST_EXCHANGES: usize = 32;

/// A site's name and its links, each as the neighbour's name and the link's own tolerance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Placement {
    pub name: String,
    pub links: Vec<(String, Option<f64>)>,
}

impl Placement {
    pub fn link(&self, neighbour: &str) -> Option<usize> {
        self.links.iter().position(|(name, _)| name == neighbour)
    }
}

/// The receiving end of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct End {
    pub site: usize,
    pub link: usize,
}

/// Takes messages to neighbours in other processes.
pub(crate) trait Carrier {
    /// Sees every message, and passes on those that leave this process.
    fn post(&mut self, site: usize, to: To, message: &[u8]);

    /// In a paced run, waits for the other processes' messages. Returns whether any process had one.
    fn meet(&mut self, any_here: bool, _inbox: &mut Inbox) -> Result<bool> {
        Ok(any_here)
    }
}

/// The carrier while a journal is replayed, whose messages were sent the first time.
pub(crate) struct Nobody;

impl Carrier for Nobody {
    fn post(&mut self, _: usize, _: To, _: &[u8]) {}
}

/// Messages that are about to be delivered.
#[derive(Debug, Default)]
pub(crate) struct Inbox {
    bytes: Vec<u8>,
    deliveries: Vec<(End, Range<usize>)>,
}

impl Inbox {
    pub fn add(&mut self, message: &[u8], ends: impl IntoIterator<Item = End>) {
        let (start, before) = (self.bytes.len(), self.deliveries.len());
        self.deliveries.extend(ends.into_iter().map(|end| (end, start..start + message.len())));
        if self.deliveries.len() > before {
            self.bytes.extend_from_slice(message);
        }
    }
}

/// Runs sites through rounds in the replay's order, so that the same rows give the same numbers.
#[derive(Debug, Default)]
pub(crate) struct Host {
    pub placements: Vec<Placement>,
    pub agents: Vec<Agent>,
    /// What has been delivered from inboxes.
    pub traffic: Traffic,
    index: HashMap<String, usize>,
    /// For each site and link, the far end if it is in this process.
    routes: Vec<Vec<Option<End>>>,
    outbox: Outbox,
    /// The sender of each message in the outbox.
    senders: Vec<usize>,
    inbox: Inbox,
    /// The sites that have had a label or a message since their last step, as a list and as flags.
    touched: Vec<usize>,
    is_touched: Vec<bool>,
}

impl Host {
    pub fn new(placements: Vec<Placement>, agents: Vec<Agent>) -> Self {
        let index: HashMap<_, _> =
            placements.iter().enumerate().map(|(site, place)| (place.name.clone(), site)).collect();
        let end = |from: &Placement, to: &str| {
            let site = *index.get(to)?;
            Some(End { site, link: placements[site].link(&from.name)? })
        };
        let routes =
            placements.iter().map(|from| from.links.iter().map(|(to, _)| end(from, to)).collect()).collect();
        Self { is_touched: vec![false; agents.len()], placements, agents, index, routes, ..Self::default() }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.index.get(name).copied()
    }

    /// The sites that owe a step.
    pub fn touched(&self) -> &[usize] {
        &self.touched
    }

    /// Notes that a site owes a step, and that what is new in the outbox came from it.
    pub fn touch(&mut self, site: usize) {
        self.senders.resize(self.outbox.len(), site);
        if !std::mem::replace(&mut self.is_touched[site], true) {
            self.touched.push(site);
        }
    }

    pub fn learn(&mut self, site: usize, x: &[f64], issued: &Prediction, label: Label<'_>) {
        self.agents[site].learn(x, issued, label, &mut self.outbox);
        self.touch(site);
    }

    /// Delivers a message from another process at once, and sends the replies.
    pub fn receive(
        &mut self,
        end: End,
        message: &[u8],
        carrier: &mut impl Carrier,
    ) -> Result<Result<(), Malformed>> {
        let outcome = self.agents[end.site].receive(end.link, message, &mut self.outbox);
        if outcome.is_ok() {
            self.touch(end.site);
        }
        self.senders.resize(self.outbox.len(), end.site);
        self.converse(carrier)?;
        Ok(outcome)
    }

    fn converse(&mut self, carrier: &mut impl Carrier) -> Result<()> {
        for _ in 0..MOST_EXCHANGES {
            if !self.exchange(carrier)? {
                break;
            }
        }
        self.clear_outbox();
        Ok(())
    }

    /// Ends a round: passes messages and steps until all is quiet.
    pub fn close(&mut self, carrier: &mut impl Carrier) -> Result<()> {
        let mut stepped = false;
        for _ in 0..MOST_EXCHANGES {
            if self.exchange(carrier)? {
                stepped = false;
            } else if stepped {
                return Ok(());
            } else {
                self.step()?;
                stepped = true;
            }
        }
        self.step()?;
        self.clear_outbox();
        Ok(())
    }

    fn step(&mut self) -> Result<()> {
        for site in self.touched.drain(..) {
            self.is_touched[site] = false;
            self.agents[site].step(&mut self.outbox)?;
            self.senders.resize(self.outbox.len(), site);
        }
        Ok(())
    }

    /// Delivers what has been sent. Returns whether there was anything.
    fn exchange(&mut self, carrier: &mut impl Carrier) -> Result<bool> {
        let mut inbox = std::mem::take(&mut self.inbox);
        for ((to, message), &site) in self.outbox.iter().zip(&self.senders) {
            inbox.add(message, addressed(&self.routes[site], to).iter().flatten().copied());
            carrier.post(site, to, message);
        }
        let any = carrier.meet(!self.outbox.is_empty(), &mut inbox)?;
        self.clear_outbox();
        // Each site reads its messages by link, and from one link in the order sent.
        inbox.deliveries.sort_unstable_by_key(|(end, bytes)| (*end, bytes.start));
        for (end, bytes) in inbox.deliveries.drain(..) {
            self.traffic += Traffic { count: 1, bytes: bytes.len() as u64 };
            // The agent counts a malformed message.
            _ = self.agents[end.site].receive(end.link, &inbox.bytes[bytes], &mut self.outbox);
            self.touch(end.site);
        }
        inbox.bytes.clear();
        self.inbox = inbox;
        Ok(any)
    }

    fn clear_outbox(&mut self) {
        self.outbox.clear();
        self.senders.clear();
    }
}

/// The entries, out of one per link, that a message is for.
pub(crate) fn addressed<T>(links: &[T], to: To) -> &[T] {
    match to {
        To::All => links,
        To::Link(link) => links.get(link..=link).unwrap_or_default(),
    }
}
