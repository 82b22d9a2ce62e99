//! Carries messages between paced nodes, each of which waits for all others at every exchange.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use halk_core::To;

use crate::config::Config;
use crate::host::{Carrier, Inbox};
use crate::mesh::directory::{Directory, Parcel};
use crate::mesh::frame::{self, FULL_FRAME, Item};
use crate::mesh::terms::Terms;
use crate::mesh::{Arrival, Mesh, Pace};
use crate::{Error, Result};

/// A paced node may be slow, but never far ahead, so no frame is dropped.
const PACE: Pace =
    Pace { heartbeat: Duration::from_millis(250), lease: Duration::from_secs(600), backlog: usize::MAX };
/// The silence after which a node counts as unreachable.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Lockstep {
    mesh: Mesh,
    directory: Directory,
    arrivals: Receiver<Arrival>,
    parcels: Vec<Parcel>,
    /// For each peer, the frames that have come and not been read, and the number of the last.
    frames: Vec<(VecDeque<Arrival>, Option<u64>)>,
}

impl Lockstep {
    /// Waits until every peer is heard.
    pub fn connect(config: &Config) -> Result<Self> {
        let (arrive, arrivals) = mpsc::channel();
        let mesh = Mesh::open(config, &Terms::default(), PACE, move |arrival| _ = arrive.send(arrival))?;
        let directory = Directory::new(&config.placements(), &config.peers);
        let (parcels, frames) = config.peers.iter().map(|_| Default::default()).unzip();
        let mut new = Self { mesh, directory, arrivals, parcels, frames };
        while let Some(peer) = new.frames.iter().position(|(_, last)| last.is_none()) {
            new.wait_for(peer)?;
        }
        Ok(new)
    }

    /// Files frames until one, if only a heartbeat, comes from this peer.
    fn wait_for(&mut self, peer: usize) -> Result<()> {
        let (before, mut waited) = (self.frames[peer].1, Duration::ZERO);
        while self.frames[peer].1 == before {
            let start = Instant::now();
            if let Ok(arrival) = self.arrivals.recv_timeout(PACE.heartbeat) {
                self.file(arrival)?;
            }
            // Time during which this process was suspended is not the peer's silence.
            waited += start.elapsed().min(PACE.heartbeat);
            if waited > PATIENCE {
                return Err(broken("a node is silent"));
            }
        }
        Ok(())
    }

    fn file(&mut self, arrival: Arrival) -> Result<()> {
        let (header, items) = frame::unseal(&arrival.bytes).map_err(|_| broken("a frame is malformed"))?;
        let (frames, last) = &mut self.frames[arrival.peer];
        if last.replace(header.number).is_some_and(|last| last + 1 != header.number) {
            return Err(broken("a frame was lost"));
        }
        if !items.is_empty() {
            frames.push_back(arrival);
        }
        Ok(())
    }

    /// Reads a peer's letters up to its barrier. Returns whether any of its sites spoke.
    fn collect(&mut self, peer: usize, inbox: &mut Inbox) -> Result<bool> {
        loop {
            let Some(arrival) = self.frames[peer].0.pop_front() else {
                self.wait_for(peer)?;
                continue;
            };
            let items = frame::unseal(&arrival.bytes).map_or(&[][..], |(_, items)| items);
            for item in frame::take_all(items) {
                match item {
                    Ok(Item::Letter { from, to, message }) => {
                        inbox.add(message, self.directory.ends(peer, from, to))
                    }
                    Ok(Item::Barrier(any)) => return Ok(any),
                    _ => return Err(broken("a frame is malformed")),
                }
            }
        }
    }
}

impl Carrier for Lockstep {
    fn post(&mut self, site: usize, to: To, message: &[u8]) {
        for &peer in self.directory.recipients(site, to) {
            let parcel = &mut self.parcels[peer];
            self.directory.pack(site, to, message, parcel);
            if parcel.items.len() >= FULL_FRAME {
                self.mesh.send(peer, &parcel.items);
                parcel.items.clear();
            }
        }
    }

    fn meet(&mut self, any_here: bool, inbox: &mut Inbox) -> Result<bool> {
        for (peer, Parcel { items, .. }) in self.parcels.iter_mut().enumerate() {
            frame::put(&Item::Barrier(any_here), items);
            self.mesh.send(peer, items);
            items.clear();
        }
        (0..self.parcels.len()).try_fold(any_here, |any, peer| Ok(self.collect(peer, inbox)? | any))
    }
}

fn broken(problem: &str) -> Error {
    Error::Failed(format!("the nodes of the cluster cannot reach each other: {problem}"))
}
