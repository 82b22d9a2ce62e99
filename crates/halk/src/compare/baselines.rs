//! The contenders that are no network: one central model, and two that repeat a site's past.

use halk_core::{Agent, Prediction, SiteSpec, Track};

use super::Contender;
use super::history::{History, Past};
use crate::faults::Faults;
use crate::replay::{Progress, Replay};
use crate::{Answers, Atoms, Backend, Blueprint, Graph, Network, Place, Result, Rounds, Summary, Traffic};

/// Up to this many sites, the central model gets a 0/1 feature for each.
const MOST_INDICATORS: usize = 16;

pub(super) struct Baseline {
    name: Contender,
    history: History,
    /// Outages and lies reach the baselines too. They send no messages that could be lost.
    faults: Option<Faults>,
    centre: Option<Centre>,
    /// The states of the network's own agents, which are never used and go back as they came.
    idle: Vec<Vec<u8>>,
}

/// The pooled model. Beside a row's features it is told the site (by indicators, coordinates and its mean label)
/// and, in place of the tracking that each site does for itself, the site's two latest labels.
struct Centre {
    replay: Replay,
    /// For each site, the features that never change.
    identities: Vec<Vec<f64>>,
    lags: usize,
    width: usize,
    features: Vec<f64>,
    traffic: Traffic,
}

impl Centre {
    fn new(blueprint: &Blueprint) -> Result<Self> {
        let sites = blueprint.graph.sites();
        let indicators = if (2..=MOST_INDICATORS).contains(&sites.len()) { sites.len() } else { 0 };
        let placed = indicators == 0 && sites.iter().any(|site| site.place.is_some());
        let identity = |index: usize| {
            let place = match sites[index].place {
                Some(Place::Globe { lat: a, lon: b } | Place::Plane { x: a, y: b }) => [a, b],
                None => [f64::NAN; 2],
            };
            let marks = (0..indicators).map(|other| f64::from(other == index));
            marks.chain(place.into_iter().filter(|_| placed)).collect::<Vec<_>>()
        };
        let identities: Vec<_> = (0..sites.len()).map(identity).collect();
        let lags = if blueprint.settings.learner.track == Some(Track::Off) { 0 } else { 2 };
        let width = blueprint.schema.width() + identities.first().map_or(0, Vec::len) + 1 + lags;

        let mut central = Blueprint { graph: Graph::default(), ..blueprint.clone() };
        central.graph.add_site("centre");
        let agents = central.specs().map(|spec| Agent::new(&SiteSpec { width, ..spec }));
        let replay =
            Replay::new(agents.collect::<std::result::Result<_, _>>()?, &central, Progress::default());
        Ok(Self { replay, identities, lags, width, features: Vec::new(), traffic: Traffic::default() })
    }

    fn push(&mut self, x: &[f64], site: usize, past: &Past, labels_persist: bool) {
        self.features.extend(x.iter().chain(&self.identities[site]));
        self.features.push(past.latest[0].map_or(f64::NAN, |_| past.moments.mean));
        // Labels that say nothing about the next would only be noise to the kernel, so they go as missing.
        let lag = |label: &Option<f64>| label.filter(|_| labels_persist).unwrap_or(f64::NAN);
        self.features.extend(past.latest[..self.lags].iter().map(lag));
        // Every row travels to the centre.
        self.traffic += Traffic { count: 1, bytes: 8 * (x.len() as u64 + 1) };
    }
}

impl Baseline {
    /// `network` must have been prepared for its table.
    pub fn new(name: Contender, network: &Network, faults: Option<Faults>) -> Result<Self> {
        Ok(Self {
            name,
            faults,
            history: History::new(network.blueprint(), network.classes().map_or(0, <[String]>::len)),
            centre: (name == Contender::Pooled).then(|| Centre::new(network.blueprint())).transpose()?,
            idle: network.agents().iter().map(Agent::save).collect(),
        })
    }

    /// Fills in what the network's idle agents could not know.
    pub fn complete(&self, summary: &mut Summary) {
        for (site, past) in summary.sites.iter_mut().zip(&self.history.sites) {
            site.state.learned = past.moments.count as u64;
        }
        summary.rows.learned = summary.sites.iter().map(|site| site.state.learned).sum();
        let atoms = self.centre.as_ref().map_or(0, |centre| centre.replay.agents[0].status().atoms);
        summary.atoms = Atoms { mean: atoms as f64, max: atoms };
    }
}

/// What a trivial baseline says. For classes, counts are smoothed so that no class is ruled out.
fn guess(name: Contender, past: &Past, classifies: bool, values: &mut Vec<f64>) {
    let (seen, classes) = (past.moments.count, past.counts.len() as f64);
    values.clear();
    match (past.latest[0].filter(|_| name == Contender::Persistence), classifies) {
        (latest, false) => values.push(latest.unwrap_or(past.moments.mean)),
        (Some(latest), true) if classes > 1.0 => {
            let repeat = (past.repeats + 1.0) / (seen + 1.0);
            values.resize(past.counts.len(), (1.0 - repeat) / (classes - 1.0));
            values[latest as usize] = repeat;
        }
        (_, true) => values.extend(past.counts.iter().map(|count| (count + 0.5) / (seen + 0.5 * classes))),
    }
}

impl Backend for &mut Baseline {
    fn play(&mut self, rounds: &Rounds<'_>, answers: &mut Answers) -> Result<()> {
        let received =
            |row| self.faults.as_ref().map_or(rounds.label[row], |faults| faults.label(rounds, row));
        let labels: Vec<_> = (0..rounds.label.len()).map(received).collect();
        let (rounds, mut prediction) = (&Rounds { label: &labels, ..*rounds }, Prediction::default());
        for (row, (&round, &site)) in rounds.round.iter().zip(rounds.site).enumerate() {
            self.history.advance(round);
            let past = &self.history.sites[site as usize];
            if let Some(centre) = &mut self.centre {
                centre.push(rounds.x(row), site as usize, past, self.history.labels_persist());
            } else {
                guess(self.name, past, rounds.classes.is_some(), &mut prediction.values);
                answers.push(&prediction, false, rounds.classes.unwrap_or_default(), rounds.classes);
            }
            self.history.post(round, site as usize, rounds.label[row]);
        }
        if let Some(Centre { replay, features, width, .. }) = &mut self.centre {
            let site = &vec![0; rounds.site.len()];
            replay.play(&Rounds { width: *width, features, site, ..*rounds }, answers)?;
            features.clear();
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(Vec<Vec<u8>>, Traffic)> {
        self.history.advance(u64::MAX);
        let traffic = self.centre.as_ref().map(|centre| centre.traffic).unwrap_or_default();
        Ok((std::mem::take(&mut self.idle), traffic))
    }
}
