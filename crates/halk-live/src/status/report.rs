//! What a node says about itself.

use std::fmt;

use halk_core::LinkStatus;
use serde::{Deserialize, Serialize};

use crate::host::End;
use crate::state::State;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Report {
    pub node: String,
    pub running: bool,
    /// The address of the Prometheus metrics.
    pub metrics: Option<String>,
    pub input: InputReport,
    pub sites: Vec<SiteReport>,
    pub peers: Vec<PeerReport>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct InputReport {
    pub connected: bool,
    /// Messages that could not be read as readings.
    pub refused: u64,
    /// Answers that the broker had no room for.
    pub unpublished: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SiteReport {
    pub site: String,
    pub readings: u64,
    /// Labels learned, with those of the open round.
    pub learned: u64,
    pub waiting: usize,
    pub repeats: u64,
    pub late: u64,
    pub unmatched: u64,
    pub wild: u64,
    pub atoms: usize,
    pub flagged: bool,
    pub frozen: bool,
    pub links: Vec<LinkReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LinkReport {
    pub from: String,
    /// The node that hosts the neighbour, unless it is this one.
    pub peer: Option<String>,
    pub multiplier: Option<f64>,
    pub disagreement: Option<f64>,
    pub tolerance: Option<f64>,
    pub weight: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PeerReport {
    pub peer: String,
    pub state: PeerState,
    pub reason: Option<String>,
    pub last_heard_seconds: Option<f64>,
    /// Whether what was held about its sites has been forgotten.
    pub expired: bool,
    pub restarts: u64,
    pub received: u64,
    pub sent: u64,
    pub bytes_received: u64,
    pub bytes_sent: u64,
    pub drops: Drops,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PeerState {
    #[default]
    Connecting,
    Up,
    Down,
    Refused,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Drops {
    pub malformed: u64,
    pub oversized: u64,
    pub flooding: u64,
    pub misaddressed: u64,
    pub refused: u64,
    pub lost: u64,
    pub unsent: u64,
}

impl Drops {
    pub fn by_reason(&self) -> [(&'static str, u64); 7] {
        let Self { malformed, oversized, flooding, misaddressed, refused, lost, unsent } = *self;
        [
            ("malformed", malformed),
            ("oversized", oversized),
            ("flooding", flooding),
            ("misaddressed", misaddressed),
            ("refused", refused),
            ("lost", lost),
            ("unsent", unsent),
        ]
    }
}

impl fmt::Display for PeerState {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl Report {
    /// `host` gives the index of the peer at the far end of a link.
    pub fn running(
        node: &str,
        state: &State,
        input: InputReport,
        peers: Vec<PeerReport>,
        host: impl Fn(End) -> Option<usize>,
    ) -> Self {
        let sites = sites(state, |end| host(end).map(|index| peers[index].peer.clone()));
        Self { node: node.to_owned(), running: true, metrics: None, input, sites, peers }
    }

    pub fn stopped(node: &str, state: &State) -> Self {
        Self { node: node.to_owned(), sites: sites(state, |_| None), ..Self::default() }
    }
}

fn sites(state: &State, peer: impl Fn(End) -> Option<String>) -> Vec<SiteReport> {
    let report = |(site, open): (usize, u64)| {
        let (agent, book, placement) =
            (&state.host.agents[site], &state.books[site], &state.host.placements[site]);
        let (counts, status, frozen) = (agent.counts(), agent.status(), agent.is_frozen());
        let link = |(link, (from, _)): (usize, &(String, _))| {
            let LinkStatus { multiplier, disagreement, tolerance, weight } = agent.link_status(link);
            let (from, peer) = (from.clone(), peer(End { site, link }));
            LinkReport {
                from,
                peer,
                multiplier: Some(multiplier),
                disagreement: Some(disagreement),
                tolerance,
                weight,
            }
        };
        SiteReport {
            site: placement.name.clone(),
            readings: book.tally.readings,
            learned: counts.learned + if frozen { 0 } else { open },
            waiting: book.ledger.waiting().count(),
            repeats: book.tally.repeats,
            late: book.tally.late,
            unmatched: book.tally.unmatched,
            wild: counts.wild_labels + counts.wild_features.iter().sum::<u64>(),
            atoms: status.atoms,
            flagged: status.flagged,
            frozen,
            links: placement.links.iter().enumerate().map(link).collect(),
        }
    };
    state.open_labels().into_iter().enumerate().map(report).collect()
}
