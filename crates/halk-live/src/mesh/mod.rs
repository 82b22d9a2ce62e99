//! Frames to and from other nodes, over Zenoh.

pub(crate) mod directory;
pub(crate) mod frame;
pub(crate) mod session;
pub(crate) mod terms;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use zenoh::Wait;
use zenoh::pubsub::Publisher;
use zenoh::qos::CongestionControl;

use crate::Result;
use crate::config::Config;
use frame::{Header, Item, LARGEST_FRAME};
use terms::Terms;

/// Frames that may wait for one peer.
const OUTGOING_FRAMES: usize = 16;
/// What a waiting frame costs beside its bytes.
const FRAME_OVERHEAD: usize = 256;

/// How patient the links are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    /// The longest that a link stays idle.
    pub heartbeat: Duration,
    /// The silence after which a link counts as down.
    pub lease: Duration,
    /// The bytes from one peer that may wait to be read. More are dropped.
    pub backlog: usize,
}

/// What the threads of one link share.
#[derive(Debug, Default)]
pub(crate) struct Gauges {
    waiting: AtomicUsize,
    pub oversized: AtomicU64,
    pub overflowed: AtomicU64,
    pub bytes_sent: AtomicU64,
    pub bytes_received: AtomicU64,
    /// Whether to tell the peer that two nodes use its name.
    pub doubled: AtomicBool,
    /// Whether to tell the peer this node's terms in full.
    pub disputed: AtomicBool,
}

/// A frame as it arrived. It counts toward its sender's backlog until it is dropped.
#[derive(Debug)]
pub(crate) struct Arrival {
    pub peer: usize,
    pub bytes: Vec<u8>,
    gauges: Arc<Gauges>,
}

impl Drop for Arrival {
    fn drop(&mut self) {
        self.gauges.waiting.fetch_sub(self.bytes.len() + FRAME_OVERHEAD, Relaxed);
    }
}

struct Outlet {
    publisher: Publisher<'static>,
    header: Mutex<Header>,
    gauges: Arc<Gauges>,
}

impl Outlet {
    fn send(&self, items: &[u8]) {
        let Ok(mut header) = self.header.lock() else { return };
        header.number += 1;
        header.doubled = self.gauges.doubled.load(Relaxed);
        let frame = frame::seal(&header, items);
        self.gauges.bytes_sent.fetch_add(frame.len() as u64, Relaxed);
        // The receiver counts a frame that fails here, by the gap in the numbers.
        _ = self.publisher.put(frame).wait();
    }
}

struct Link {
    outlet: Arc<Outlet>,
    queue: SyncSender<Vec<u8>>,
    thread: JoinHandle<()>,
}

/// The links to a node's peers, in the order of its config. Each has its own thread, so a peer that stops
/// reading holds up nobody else.
pub(crate) struct Mesh {
    session: Option<zenoh::Session>,
    links: Vec<Link>,
}

impl Mesh {
    /// Starts listening and dialling. A node without peers opens no socket.
    pub fn open(
        config: &Config,
        terms: &Terms,
        pace: Pace,
        arrive: impl Fn(Arrival) + Clone + Send + Sync + 'static,
    ) -> Result<Self> {
        if config.peers.is_empty() {
            return Ok(Self { session: None, links: Vec::new() });
        }
        let session = session::open(config, pace.lease)?;
        let header = Header { instance: fresh_number(), number: 0, terms: terms.digest(), doubled: false };
        let mut full_terms = Vec::new();
        frame::put(&Item::Terms(terms.clone()), &mut full_terms);
        let mut links = Vec::new();
        for (index, peer) in config.peers.iter().enumerate() {
            let (gauges, arrive) = (Arc::<Gauges>::default(), arrive.clone());
            let shared = gauges.clone();
            let subscriber =
                session.declare_subscriber(session::key(&peer.name, config.name())).callback(move |sample| {
                    admit(index, sample.payload(), &shared, pace.backlog).into_iter().for_each(&arrive);
                });
            subscriber.background().wait().map_err(session::failed)?;
            let publisher = session.declare_publisher(session::key(config.name(), &peer.name));
            let publisher = publisher.congestion_control(CongestionControl::Block).express(true).wait();
            let outlet = Arc::new(Outlet {
                publisher: publisher.map_err(session::failed)?,
                header: Mutex::new(header),
                gauges,
            });
            let (queue, frames) = mpsc::sync_channel(OUTGOING_FRAMES);
            let (shared, full_terms) = (outlet.clone(), full_terms.clone());
            let thread = thread::spawn(move || keep_sending(&shared, &frames, &full_terms, pace.heartbeat));
            links.push(Link { outlet, queue, thread });
        }
        Ok(Self { session: Some(session), links })
    }

    /// Queues items for a peer without waiting. Returns whether there was room.
    pub fn offer(&self, peer: usize, items: Vec<u8>) -> bool {
        self.links[peer].queue.try_send(items).is_ok()
    }

    /// Sends items to a peer, and waits for room if there is none.
    pub fn send(&self, peer: usize, items: &[u8]) {
        self.links[peer].outlet.send(items);
    }

    pub fn gauges(&self, peer: usize) -> &Gauges {
        &self.links[peer].outlet.gauges
    }

    /// Sends what is queued and closes the session, but gives up on peers that do not read.
    pub fn close(self) {
        let Some(session) = self.session else { return };
        let (done, finished) = mpsc::channel::<()>();
        thread::spawn(move || {
            let threads: Vec<_> = self.links.into_iter().map(|link| link.thread).collect();
            threads.into_iter().for_each(|thread| _ = thread.join());
            _ = session.close().wait();
            drop(done);
        });
        _ = finished.recv_timeout(Duration::from_secs(1));
    }
}

/// A number that no other process will draw. The standard hasher is keyed from the system's randomness.
pub(crate) fn fresh_number() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}

/// Runs on Zenoh's thread, so it only counts and copies.
fn admit(
    peer: usize,
    payload: &zenoh::bytes::ZBytes,
    gauges: &Arc<Gauges>,
    backlog: usize,
) -> Option<Arrival> {
    gauges.bytes_received.fetch_add(payload.len() as u64, Relaxed);
    if payload.len() > LARGEST_FRAME {
        gauges.oversized.fetch_add(1, Relaxed);
    } else if gauges.waiting.load(Relaxed) > backlog {
        gauges.overflowed.fetch_add(1, Relaxed);
    } else {
        gauges.waiting.fetch_add(payload.len() + FRAME_OVERHEAD, Relaxed);
        return Some(Arrival { peer, bytes: payload.to_bytes().into_owned(), gauges: gauges.clone() });
    }
    None
}

fn keep_sending(outlet: &Outlet, frames: &mpsc::Receiver<Vec<u8>>, full_terms: &[u8], heartbeat: Duration) {
    // The first beats come quickly, so that a peer that is already up is joined at once.
    let mut wait = Duration::from_millis(5);
    loop {
        match frames.recv_timeout(wait) {
            Ok(items) => outlet.send(&items),
            Err(RecvTimeoutError::Timeout) => {
                outlet.send(if outlet.gauges.disputed.load(Relaxed) { full_terms } else { &[] });
                wait = wait.mul_f64(1.5).min(heartbeat);
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}
