//! A node's dealings with its peers. Nothing here ever waits for one.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use halk_core::To;

use super::allowance::Allowance;
use super::presence::{Presence, Sender};
use crate::Result;
use crate::config::Config;
use crate::host::{Carrier, End};
use crate::mesh::directory::{Directory, Parcel};
use crate::mesh::frame::{self, FULL_FRAME, Header, Item, LARGEST_FRAME, PROTOCOL, Unreadable};
use crate::mesh::terms::Terms;
use crate::mesh::{Arrival, Mesh, Pace};
use crate::state::{Event, State};
use crate::status::report::{Drops, PeerReport, PeerState};
use crate::store::Store;

/// Missed heartbeats after which a peer is down.
const LEASE_BEATS: u32 = 6;
/// Zenoh does not tell its caller why a handshake failed, and drops what the access rules deny in silence.
const DOWN: &str = "if it is running, check its address, and that both nodes' certificates and configs come from \
    the latest halk deploy; HALK_LOG=info,zenoh=debug shows TLS errors";
const TWIN: &str = "two nodes are running under this name; the newer one is ignored";
const OWN_TWIN: &str = "it hears another node under this node's name, and ignores the newer of the two";

struct Peer {
    presence: Presence,
    parcel: Parcel,
    /// Why its frames are turned away, and when that last happened.
    refusal: Option<(String, Instant)>,
    /// Whether it says that this node has a twin.
    doubles_us: bool,
    last_frame: u64,
    expired: bool,
    report: PeerReport,
}

pub(super) struct Peers {
    mesh: Mesh,
    directory: Directory,
    peers: Vec<Peer>,
    allowances: Vec<Vec<Allowance>>,
    terms: Terms,
    started: Instant,
    lease: Duration,
    expiry: Duration,
}

impl Peers {
    pub fn open(
        config: &Config,
        state: &State,
        arrive: impl Fn(Arrival) + Clone + Send + Sync + 'static,
    ) -> Result<Self> {
        let heartbeat = Duration::from_secs_f64(config.heartbeat_seconds.unwrap_or(1.0));
        let (started, lease) = (Instant::now(), heartbeat * LEASE_BEATS);
        let terms = Terms::between_nodes(&state.recipe.schema, &state.recipe.options);
        let pace = Pace { heartbeat, lease, backlog: 4 * LARGEST_FRAME };
        let peer = |name: &String| Peer {
            presence: Presence::new(lease),
            parcel: Parcel::default(),
            refusal: None,
            doubles_us: false,
            last_frame: 0,
            expired: false,
            report: PeerReport { peer: name.clone(), ..PeerReport::default() },
        };
        Ok(Self {
            mesh: Mesh::open(config, &terms, pace, arrive)?,
            directory: Directory::new(&state.host.placements, &config.peers),
            peers: config.peers.iter().map(|config| peer(&config.name)).collect(),
            allowances: state
                .host
                .placements
                .iter()
                .map(|site| vec![Allowance::default(); site.links.len()])
                .collect(),
            terms,
            started,
            lease,
            expiry: Duration::from_secs_f64(config.expire_seconds.unwrap_or(600.0)),
        })
    }

    /// Takes in a frame, and records each message that reaches an agent.
    pub fn hear(&mut self, arrival: &Arrival, state: &mut State, store: &mut Store) -> Result<()> {
        let (index, now) = (arrival.peer, Instant::now());
        let items = match frame::unseal(&arrival.bytes) {
            Ok((header, items)) if header.terms != self.terms.digest() => {
                self.dispute(index, items, now);
                return Ok(());
            }
            Ok((header, items)) => match self.greet(index, &header, now) {
                Sender::Same => items,
                Sender::Departed | Sender::Twin => return Ok(()),
                Sender::First | Sender::Restarted | Sender::Incumbent => {
                    self.apply(&Event::Restarted(self.directory.all_ends(index)), state, store)?;
                    items
                }
            },
            Err(Unreadable::Protocol(version)) => {
                self.refuse(
                    index,
                    format!("it speaks protocol {version}, and this node protocol {PROTOCOL}"),
                    now,
                );
                return Ok(());
            }
            Err(Unreadable::Malformed) => {
                self.drops(index).malformed += 1;
                return Ok(());
            }
        };
        for item in frame::take_all(items) {
            match item {
                Ok(Item::Letter { from, to, message }) => {
                    let ends: Vec<_> = self.directory.ends(index, from, to).collect();
                    self.drops(index).misaddressed += u64::from(ends.is_empty());
                    ends.into_iter()
                        .try_for_each(|end| self.deliver(index, end, message, now, state, store))?;
                }
                Ok(Item::Terms(_) | Item::Barrier(_)) => {}
                Err(_) => self.drops(index).malformed += 1,
            }
        }
        Ok(())
    }

    fn deliver(
        &mut self,
        index: usize,
        end: End,
        message: &[u8],
        now: Instant,
        state: &mut State,
        store: &mut Store,
    ) -> Result<()> {
        let readings = state.books[end.site].tally.readings;
        if !self.allowances[end.site][end.link].spend(message.len(), readings, now) {
            self.drops(index).flooding += 1;
            return Ok(());
        }
        let outcome = state.host.receive(end, message, self)?;
        store.record(&Event::Message(end, message));
        let report = &mut self.peers[index].report;
        *if outcome.is_ok() { &mut report.received } else { &mut report.drops.malformed } += 1;
        Ok(())
    }

    /// Applies an event, and records it.
    pub fn apply(&mut self, event: &Event<'_>, state: &mut State, store: &mut Store) -> Result<()> {
        state.apply(event, self).map(|()| store.record(event))
    }

    fn greet(&mut self, index: usize, header: &Header, now: Instant) -> Sender {
        let peer = &mut self.peers[index];
        let sender = peer.presence.hear(header.instance, now);
        match sender {
            Sender::Departed | Sender::Twin => {
                peer.report.drops.refused += 1;
                return sender;
            }
            Sender::Same => {
                peer.report.drops.lost +=
                    header.number.saturating_sub(peer.last_frame).saturating_sub(1).min(1 << 32)
            }
            Sender::Incumbent => peer.report.restarts = peer.report.restarts.saturating_sub(1),
            Sender::Restarted => {
                peer.report.restarts += 1;
                tracing::info!(peer = peer.report.peer, "a peer has restarted");
            }
            Sender::First => {}
        }
        (peer.last_frame, peer.doubles_us, peer.expired) = (header.number, header.doubled, false);
        if sender != Sender::Same {
            // It need not wait for a heartbeat to learn that this node is here.
            self.mesh.offer(index, Vec::new());
        }
        self.judge(index, now);
        sender
    }

    /// Refuses a peer whose terms differ, and has both sides spell them out.
    fn dispute(&mut self, index: usize, items: &[u8], now: Instant) {
        let spelled_out = match frame::take_all(items).next() {
            Some(Ok(Item::Terms(theirs))) => self.terms.difference(&theirs, "there", "here"),
            _ => self.peers[index].refusal.take().map(|(reason, _)| reason),
        };
        self.refuse(index, spelled_out.unwrap_or_else(|| "its settings differ".into()), now);
    }

    fn refuse(&mut self, index: usize, reason: String, now: Instant) {
        self.peers[index].refusal = Some((reason, now));
        self.drops(index).refused += 1;
    }

    /// Brings a peer's state up to date, and logs a change.
    fn judge(&mut self, index: usize, now: Instant) {
        let (peer, gauges) = (&mut self.peers[index], self.mesh.gauges(index));
        peer.refusal.take_if(|(_, at)| now - *at > self.lease);
        let doubled = peer.presence.is_doubled(now);
        gauges.doubled.store(doubled, Relaxed);
        gauges.disputed.store(peer.refusal.is_some(), Relaxed);
        let (state, reason) = match &peer.refusal {
            _ if peer.presence.is_up(now) => {
                (PeerState::Up, doubled.then_some(TWIN).or(peer.doubles_us.then_some(OWN_TWIN)))
            }
            Some((reason, _)) => (PeerState::Refused, Some(reason.as_str())),
            None if peer.presence.silence(now).is_none() && now - self.started < self.lease => {
                (PeerState::Connecting, None)
            }
            None => (PeerState::Down, None),
        };
        let report = &mut peer.report;
        if (state, reason) != (report.state, report.reason.as_deref()) {
            (report.state, report.reason) = (state, reason.map(str::to_owned));
            match (state, reason) {
                (_, Some(reason)) => {
                    tracing::error!(peer = report.peer, %state, reason, "a peer is in conflict")
                }
                (PeerState::Down, _) => {
                    tracing::warn!(peer = report.peer, help = DOWN, "a peer is down; going on without it")
                }
                _ => tracing::info!(peer = report.peer, %state, "a peer has changed state"),
            }
        }
    }

    /// Sends what waits, and forgets peers that have long been silent.
    pub fn tend(&mut self, state: &mut State, store: &mut Store) -> Result<()> {
        let now = Instant::now();
        for index in 0..self.peers.len() {
            self.judge(index, now);
            self.dispatch(index);
            let peer = &mut self.peers[index];
            let silence = peer.presence.silence(now).unwrap_or(now - self.started);
            if silence > self.expiry.max(self.lease) && !std::mem::replace(&mut peer.expired, true) {
                tracing::warn!(peer = peer.report.peer, "forgetting what was held about a silent peer");
                self.apply(&Event::Expired(self.directory.all_ends(index)), state, store)?;
            }
        }
        Ok(())
    }

    fn dispatch(&mut self, index: usize) {
        let Peer { parcel, report, .. } = &mut self.peers[index];
        if parcel.letters > 0 && (report.state != PeerState::Connecting || parcel.items.len() >= FULL_FRAME) {
            let Parcel { items, letters } = std::mem::take(parcel);
            let sent = report.state == PeerState::Up && self.mesh.offer(index, items);
            *if sent { &mut report.sent } else { &mut report.drops.unsent } += letters;
        }
    }

    fn drops(&mut self, index: usize) -> &mut Drops {
        &mut self.peers[index].report.drops
    }

    pub fn any_up(&self) -> bool {
        self.peers.iter().any(|peer| peer.report.state == PeerState::Up)
    }

    pub fn has_letters(&self) -> bool {
        self.peers.iter().any(|peer| peer.parcel.letters > 0)
    }

    pub fn has_letters_for_newcomer(&self) -> bool {
        self.peers.iter().any(|peer| peer.parcel.letters > 0 && peer.report.state == PeerState::Connecting)
    }

    /// The index of the peer that hosts the neighbour on a link.
    pub fn host(&self, end: End) -> Option<usize> {
        self.directory.host(end)
    }

    pub fn reports(&self) -> Vec<PeerReport> {
        let report = |(index, peer): (usize, &Peer)| {
            let (mut report, gauges) = (peer.report.clone(), self.mesh.gauges(index));
            report.last_heard_seconds =
                peer.presence.silence(Instant::now()).map(|silence| silence.as_secs_f64());
            report.expired = peer.expired;
            (report.bytes_sent, report.bytes_received) =
                (gauges.bytes_sent.load(Relaxed), gauges.bytes_received.load(Relaxed));
            report.drops.oversized = gauges.oversized.load(Relaxed);
            report.drops.flooding += gauges.overflowed.load(Relaxed);
            report
        };
        self.peers.iter().enumerate().map(report).collect()
    }

    pub fn close(mut self) {
        (0..self.peers.len()).for_each(|index| self.dispatch(index));
        self.mesh.close();
    }
}

impl Carrier for Peers {
    fn post(&mut self, site: usize, to: To, message: &[u8]) {
        for turn in 0..self.directory.recipients(site, to).len() {
            let index = self.directory.recipients(site, to)[turn];
            let parcel = &mut self.peers[index].parcel;
            self.directory.pack(site, to, message, parcel);
            if parcel.items.len() >= FULL_FRAME {
                self.dispatch(index);
            }
        }
    }
}
