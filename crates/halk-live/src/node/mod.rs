//! A running node. One thread owns the state, and the threads that do input and output wake it.

mod allowance;
mod peers;
mod presence;
mod remarks;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use serde_json::json;

use crate::config::Config;
use crate::feed::{self, Batch, Feed, News, Receipt};
use crate::mesh::Arrival;
use crate::recipe::Start;
use crate::state::answer::Kind;
use crate::state::{Event, State};
use crate::status::report::{InputReport, Report};
use crate::status::server::{Request, Server};
use crate::store::Store;
use crate::{Error, Result, files};
use peers::Peers;
use remarks::Remarks;

/// How long a round waits for more readings while neighbours wait for its messages.
const LINGER: Duration = Duration::from_millis(100);
/// How long letters are gathered into one frame.
const GATHER: Duration = Duration::from_millis(20);
/// How often an idle node looks at its clocks.
const IDLE: Duration = Duration::from_millis(200);
/// How long after its start a node that is stopping still waits for its links to come up.
const GREETING: Duration = Duration::from_secs(1);
/// How long a node that is signalled may take to stop in good order.
const GRACE: Duration = Duration::from_secs(15);
/// The most wakings whose events share one write to the journal.
const TURN: usize = 64;

enum Wake {
    Feed(News),
    Frame(Arrival),
    Request(Request),
    Signal,
}

struct Node {
    name: String,
    state: State,
    store: Store,
    peers: Peers,
    feed: Box<dyn Feed>,
    input: InputReport,
    /// What may be released once the turn's events are in the journal.
    receipts: Vec<Receipt>,
    /// When a reading last came or a round was last ended for want of one, and when letters last left.
    last_active: Instant,
    last_tended: Instant,
    remarks: Remarks,
}

/// Runs a node until it is signalled or, unless it is to `stay`, its input ends.
pub(crate) fn run(config: &Config, stay: bool) -> Result<()> {
    let (waker, wakes) = mpsc::channel();
    stop_on_signal(waker.clone())?;
    let (store, state) = open_state(config)?;
    let [for_frames, for_feed] = [waker.clone(), waker.clone()];
    let peers = Peers::open(config, &state, move |arrival| _ = for_frames.send(Wake::Frame(arrival)))?;
    let server = Server::start(config, move |request| _ = waker.send(Wake::Request(request)))?;
    let feed = feed::open(config, &state.recipe.schema, move |news| _ = for_feed.send(Wake::Feed(news)))?;
    let (name, now) = (config.name().to_owned(), Instant::now());
    tracing::info!(
        node = name,
        sites = config.sites.len(),
        peers = config.peers.len(),
        metrics = server.url(),
        "running"
    );
    let (input, receipts) = Default::default();
    let mut node = Node {
        name,
        state,
        store,
        peers,
        feed,
        input,
        receipts,
        last_active: now,
        last_tended: now,
        remarks: Remarks::default(),
    };
    // After a failure the state may be ahead of the journal, so only a clean stop saves it.
    let outcome = node.serve(&wakes, stay).and_then(|()| node.store.checkpoint(&node.state));
    node.feed.close();
    node.peers.close();
    outcome.inspect(|()| tracing::info!(node = node.name, "stopped"))
}

/// The node's saved state, or else its starting state, with the sites and links of its config.
pub(crate) fn open_state(config: &Config) -> Result<(Store, State)> {
    let start = Start::load(config)?;
    let (recipe, placements, remember) = (start.recipe.clone(), config.placements(), config.remember());
    let sync_every = Duration::from_secs_f64(config.sync_seconds.unwrap_or(1.0));
    let (mut store, mut state) =
        Store::open(config.state_folder(), sync_every, move || start.state(&config.placements(), remember))?;
    if let Some(difference) = recipe.difference(&state.recipe) {
        return Err(files::fault(
            config.state_folder(),
            format!("{difference}; put the setting back, or remove the folder to start afresh"),
        ));
    }
    let changes = [
        (!state.is_arranged(&placements, remember)).then_some(Event::Rearrange { placements, remember }),
        (state.recipe.decimal != recipe.decimal).then_some(Event::Decimal(recipe.decimal)),
    ];
    for event in changes.iter().flatten() {
        state.apply(event, &mut crate::host::Nobody)?;
        store.record(event);
        store.commit()?;
    }
    Ok((store, state))
}

fn stop_on_signal(waker: Sender<Wake>) -> Result<()> {
    let mut signals = 0;
    let handler = move || {
        signals += 1;
        // The journal holds every answered reading, so a node that is stuck in a write may simply end.
        if signals > 1 {
            std::process::exit(1);
        }
        _ = waker.send(Wake::Signal);
        std::thread::spawn(|| {
            std::thread::sleep(GRACE);
            std::process::exit(1);
        });
    };
    ctrlc::set_handler(handler).map_err(|cause| Error::Failed(format!("cannot watch for signals: {cause}")))
}

impl Node {
    fn serve(&mut self, wakes: &Receiver<Wake>, stay: bool) -> Result<()> {
        let (mut ending, started) = (None, Instant::now());
        loop {
            let busy = self.peers.has_letters() || self.is_awaited();
            let first = wakes.recv_timeout(if busy { GATHER } else { IDLE });
            for wake in first.into_iter().chain(wakes.try_iter().take(TURN)) {
                match wake {
                    Wake::Feed(News::Batch(batch)) => self.read(batch)?,
                    Wake::Feed(News::End(Ok(()))) if stay => {
                        tracing::info!("the input has ended; staying for the neighbours")
                    }
                    Wake::Feed(News::End(outcome)) => ending = Some(outcome),
                    Wake::Frame(arrival) => self.peers.hear(&arrival, &mut self.state, &mut self.store)?,
                    Wake::Request(request) => self.respond(request)?,
                    Wake::Signal => ending = Some(Ok(())),
                }
            }
            self.store.commit()?;
            self.input.unpublished += self.feed.flush(std::mem::take(&mut self.receipts));
            self.tend(ending.is_some())?;
            // A short file can be over before the links are up, and the neighbours should still hear of it.
            let greeting = self.peers.has_letters_for_newcomer() && started.elapsed() < GREETING;
            if let Some(outcome) = ending.take_if(|_| !greeting) {
                return outcome;
            }
        }
    }

    /// Whether a neighbour would gain by the end of the open round. If none would, it stays open as in a replay.
    fn is_awaited(&self) -> bool {
        self.state.is_open() && self.peers.any_up()
    }

    fn tend(&mut self, ending: bool) -> Result<()> {
        let (now, closing) =
            (Instant::now(), self.is_awaited() && (ending || self.last_active.elapsed() >= LINGER));
        if closing {
            self.peers.apply(&Event::Close, &mut self.state, &mut self.store)?;
            self.last_active = now;
        }
        if closing || now - self.last_tended >= GATHER {
            self.peers.tend(&mut self.state, &mut self.store)?;
            self.last_tended = now;
        }
        self.store.tend(&self.state)
    }

    fn read(&mut self, Batch { readings, acknowledge }: Batch) -> Result<()> {
        let mut json = Vec::new();
        for reading in readings {
            json.clear();
            let outcome = match &reading {
                Ok(reading) => self.state.take(reading, &mut self.peers)?.map(|reply| (reading, reply)),
                Err(reason) => Err(reason.clone()),
            };
            match outcome {
                Ok((reading, reply)) => {
                    self.store.record(&Event::Reading(Cow::Borrowed(reading)));
                    self.state.write_answer(&reply, &mut json);
                    self.feed.answer(Some(reply.site), &json);
                    self.remarks.note(&reply, &self.state);
                }
                Err(reason) => self.refuse(&reason),
            }
        }
        self.receipts.push(acknowledge);
        self.last_active = Instant::now();
        Ok(())
    }

    fn refuse(&mut self, reason: &str) {
        self.input.refused += 1;
        if self.input.refused <= 10 || self.input.refused.is_power_of_two() {
            tracing::warn!(reason, refused = self.input.refused, "a reading was refused");
        }
        let answer = json!({ "event": Kind::Refused, "prediction": null, "reason": reason });
        self.feed.answer(None, answer.to_string().as_bytes());
    }

    fn respond(&mut self, Request { freeze, reply }: Request) -> Result<()> {
        match freeze.map(|freeze| freeze.events(&self.state)).transpose() {
            Ok(events) => {
                events
                    .iter()
                    .flatten()
                    .try_for_each(|event| self.peers.apply(event, &mut self.state, &mut self.store))?;
                self.store.commit()?;
                let input = InputReport { connected: self.feed.is_connected(), ..self.input };
                _ = reply.send(Ok(Report::running(
                    &self.name,
                    &self.state,
                    input,
                    self.peers.reports(),
                    |end| self.peers.host(end),
                )));
            }
            Err(reason) => _ = reply.send(Err(reason)),
        }
        Ok(())
    }
}
