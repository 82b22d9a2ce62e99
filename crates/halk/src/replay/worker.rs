//! One thread's share of a replay: a run of sites, taken through each round in step with the other threads.

use std::collections::{BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::PoisonError;

use halk_core::{Agent, Label, Prediction, To};
use serde::{Deserialize, Serialize};

use super::late::Late;
use super::mail::{Mail, Office, Routes};
use crate::faults::Faults;
use crate::{Answers, Rounds, Traffic};

/// The most exchanges in one round. Built-in methods need five, so only an endless dialogue is cut short.
const MOST_EXCHANGES: usize = 32;

/// A row that has been predicted, and waits to be learned.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Waiting {
    pub round: u64,
    pub site: u32,
    x: Vec<f64>,
    issued: Prediction,
    /// The label: the number, or NaN and the class.
    value: f64,
    class: String,
}

/// A message on its way to one of this worker's sites. They are sorted, so the fields' order matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Delivery {
    link: u32,
    /// Where its bytes are in `Worker::received`.
    start: usize,
    end: usize,
}

/// What a worker keeps between batches.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(super) struct Worker {
    pub sites: Range<usize>,
    pub waiting: VecDeque<Waiting>,
    /// Messages that a fault holds back from this worker's sites.
    pub late: BTreeSet<Late>,
    pub traffic: Traffic,
    pub answers: Answers,
    /// The first failure, with its round and site.
    pub failure: Option<(u64, usize, halk_core::Error)>,
    spare: Vec<Waiting>,
    mail: Mail,
    received: Vec<u8>,
    inboxes: Vec<Vec<Delivery>>,
    /// The sites with something in their inbox, and those that have had a label or message since their last step.
    addressed: Vec<usize>,
    touched: Vec<usize>,
    exchanges: usize,
}

/// What all workers share.
#[derive(Clone, Copy)]
pub(super) struct Shared<'a> {
    pub office: &'a Office,
    pub routes: &'a Routes,
    pub delay: u64,
    pub faults: Option<&'a Faults>,
}

/// A worker at work on its sites.
pub(super) struct Shift<'a> {
    pub index: usize,
    pub worker: &'a mut Worker,
    pub agents: &'a mut [Agent],
    pub shared: Shared<'a>,
}

impl Waiting {
    pub fn fits(&self, sites: usize, width: usize) -> bool {
        (self.site as usize) < sites && [self.x.len(), self.issued.input.len()] == [width; 2]
    }
}

impl Worker {
    pub fn new(sites: Range<usize>) -> Self {
        Self { inboxes: vec![Vec::new(); sites.len()], sites, ..Self::default() }
    }
}

impl Shift<'_> {
    /// Predicts this worker's rows. `open` is the round that the last batch left open.
    pub fn play(&mut self, rounds: &Rounds<'_>, mut open: Option<u64>) {
        self.worker.answers.reset(rounds.classes);
        for (row, (&round, &site)) in rounds.round.iter().zip(rounds.site).enumerate() {
            if let Some(ended) = open.replace(round).filter(|open| *open != round) {
                self.close(ended);
            }
            if !self.worker.sites.contains(&(site as usize)) {
                continue;
            }
            let (agent, x) = (&self.agents[site as usize - self.worker.sites.start], rounds.x(row));
            let mut entry = self.worker.spare.pop().unwrap_or_default();
            agent.predict(x, &mut entry.issued);
            self.worker.answers.push(&entry.issued, agent.status().flagged, agent.classes(), rounds.classes);
            let label = self.shared.faults.map_or(rounds.label[row], |faults| faults.label(rounds, row));
            match (Rounds { label: &[label], ..*rounds }).label(0) {
                Some(Label::Value(value)) => entry.value = value,
                Some(Label::Class(class)) => {
                    entry.value = f64::NAN;
                    class.clone_into(&mut entry.class);
                }
                None => {
                    self.worker.spare.push(entry);
                    continue;
                }
            }
            (entry.round, entry.site) = (round, site);
            x.clone_into(&mut entry.x);
            self.worker.waiting.push_back(entry);
        }
    }

    /// Ends a round: learns the labels that are due, then passes messages and steps until all is quiet.
    pub fn close(&mut self, round: u64) {
        let worker = &mut *self.worker;
        while let Some(entry) = worker.waiting.pop_front_if(|entry| entry.round + self.shared.delay <= round)
        {
            let label =
                if entry.value.is_nan() { Label::Class(&entry.class) } else { Label::Value(entry.value) };
            let site = entry.site as usize;
            self.agents[site - worker.sites.start].learn(
                &entry.x,
                &entry.issued,
                label,
                &mut worker.mail.outbox,
            );
            worker.mail.sign(site);
            worker.touched.push(site);
            worker.spare.push(entry);
        }
        if self.shared.routes.is_empty() {
            return self.step(round);
        }
        if let Some(faults) = self.shared.faults {
            self.deliver_late(faults, round);
        }
        let mut stepped = false;
        for _ in 0..MOST_EXCHANGES {
            if self.exchange(round) {
                stepped = false;
            } else if stepped {
                return;
            } else {
                self.step(round);
                stepped = true;
            }
        }
        self.step(round);
        self.worker.mail.clear();
    }

    /// Hands over the messages that were held back until this round.
    fn deliver_late(&mut self, faults: &Faults, round: u64) {
        let Worker { sites, late, touched, mail, .. } = self.worker;
        while let Some(Late { due, to, from, bytes, .. }) =
            late.first().is_some_and(|first| first.due <= round).then(|| late.pop_first()).flatten()
        {
            let site = to as usize;
            // The link is looked up now, because the graph may have changed on the way.
            let route = self.shared.routes.of(from, To::All, &(site..site + 1)).next();
            if let Some(route) = route.filter(|_| faults.connects(from, to, due)) {
                _ = self.agents[site - sites.start].receive(route.link as usize, &bytes, &mut mail.outbox);
                mail.sign(site);
                touched.push(site);
            }
        }
    }

    fn step(&mut self, round: u64) {
        let Worker { touched, sites, mail, failure, .. } = self.worker;
        touched.sort_unstable();
        touched.dedup();
        for site in touched.drain(..) {
            if let Err(error) = self.agents[site - sites.start].step(&mut mail.outbox) {
                failure.get_or_insert((round, site, error));
            }
            mail.sign(site);
        }
    }

    /// Delivers what every worker's sites have sent. Returns whether there was anything, which all workers agree on.
    fn exchange(&mut self, round: u64) -> bool {
        let office = self.shared.office;
        let slots = &office.slots[self.worker.exchanges % 2];
        self.worker.exchanges += 1;
        self.worker.received.clear();
        let mut own = std::mem::take(&mut self.worker.mail);
        let mut any = self.sort(&own, round);
        if slots.len() > 1 {
            let mut slot = slots[self.index].write().unwrap_or_else(PoisonError::into_inner);
            std::mem::swap(&mut own, &mut slot);
            drop(slot);
            office.barrier.wait(self.worker.exchanges * slots.len());
            for slot in slots[..self.index].iter().chain(&slots[self.index + 1..]) {
                any |= self.sort(&slot.read().unwrap_or_else(PoisonError::into_inner), round);
            }
        }
        own.clear();
        self.worker.mail = own;
        self.deliver();
        any
    }

    /// Puts the messages for this worker's sites into their inboxes. Returns whether the mail held any at all.
    fn sort(&mut self, mail: &Mail, round: u64) -> bool {
        let Worker { sites, received, inboxes, addressed, traffic, late, .. } = self.worker;
        for ((to, bytes), sender) in mail.outbox.iter().zip(&mail.senders) {
            let (start, end) = (received.len(), received.len() + bytes.len());
            for route in self.shared.routes.of(*sender, to, sites) {
                if received.len() == start {
                    received.extend_from_slice(bytes);
                }
                *traffic += Traffic { count: 1, bytes: bytes.len() as u64 };
                if let Some(faults) = self.shared.faults
                    && !Late::hold(faults, (*sender, route.to), bytes, round, late)
                {
                    continue;
                }
                let inbox = &mut inboxes[route.to as usize - sites.start];
                if inbox.is_empty() {
                    addressed.push(route.to as usize);
                }
                inbox.push(Delivery { link: route.link, start, end });
            }
        }
        !mail.outbox.is_empty()
    }

    /// Each site reads its messages by link, and from one link in the order sent.
    fn deliver(&mut self) {
        let Worker { sites, received, inboxes, addressed, touched, mail, .. } = self.worker;
        for site in addressed.drain(..) {
            let (agent, inbox) = (&mut self.agents[site - sites.start], &mut inboxes[site - sites.start]);
            inbox.sort_unstable();
            for Delivery { link, start, end } in inbox.drain(..) {
                // The agent counts a malformed message, and the summary reports the count.
                _ = agent.receive(link as usize, &received[start..end], &mut mail.outbox);
            }
            mail.sign(site);
            touched.push(site);
        }
    }
}
