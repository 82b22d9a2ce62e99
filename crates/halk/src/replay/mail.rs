//! Carries messages between the sites of a replay, in an order that does not depend on the threads.

use std::ops::Range;
use std::sync::RwLock;

use halk_core::{Outbox, To};

use super::barrier::Barrier;
use crate::Graph;

/// What one worker's sites have sent since the last exchange.
#[derive(Debug, Default)]
#[repr(align(128))]
pub(super) struct Mail {
    pub outbox: Outbox,
    /// The sender of each message in the outbox.
    pub senders: Vec<u32>,
}

impl Mail {
    /// Marks the messages since the last call as sent by `site`.
    pub fn sign(&mut self, site: usize) {
        self.senders.resize(self.outbox.len(), site as u32);
    }

    pub fn clear(&mut self) {
        self.outbox.clear();
        self.senders.clear();
    }
}

/// Where the workers leave their mail for each other.
#[derive(Debug, Default)]
pub(super) struct Office {
    /// A slot per worker, twice over: one set is being read while the other is filled, so one meeting
    /// per exchange is enough.
    pub slots: [Vec<RwLock<Mail>>; 2],
    pub barrier: Barrier,
}

impl Office {
    pub fn new(workers: usize) -> Self {
        Self { slots: [(); 2].map(|()| (0..workers).map(|_| RwLock::default()).collect()), ..Self::default() }
    }
}

/// A link, seen from its sender.
#[derive(Clone, Copy, Debug)]
pub(super) struct Route {
    pub to: u32,
    /// The link's number at the receiver.
    pub link: u32,
}

/// Every site's routes, in one block of memory.
#[derive(Debug, Default)]
pub(super) struct Routes {
    routes: Vec<Route>,
    starts: Vec<usize>,
}

impl Routes {
    pub fn new(graph: &Graph) -> Self {
        let mut new = Self { routes: Vec::with_capacity(graph.links()), starts: vec![0] };
        for (index, site) in graph.sites().iter().enumerate() {
            let route = |to| Some(Route { to: to as u32, link: graph.link(to, index)? as u32 });
            new.routes.extend(site.neighbours.iter().filter_map(|other| route(other.site)));
            new.starts.push(new.routes.len());
        }
        new
    }

    pub fn is_empty(&self) -> bool {
        self.routes.is_empty()
    }

    /// The routes of a message that end at one of the sites `among`.
    pub fn of(&self, sender: u32, to: To, among: &Range<usize>) -> impl Iterator<Item = Route> {
        let all = &self.routes[self.starts[sender as usize]..self.starts[sender as usize + 1]];
        let chosen = match to {
            To::All => all,
            To::Link(link) => all.get(link..=link).unwrap_or_default(),
        };
        chosen.iter().copied().filter(|route| among.contains(&(route.to as usize)))
    }
}
