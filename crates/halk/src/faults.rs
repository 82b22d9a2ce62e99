//! Faults to rehearse in a replay: what the settings declare, and what becomes of each label and message.
//!
//! Every draw is a function of the seed and of the message itself, so it does not depend on threads or on resuming.

use std::ops::RangeInclusive;

use clap::Args;
use serde::{Deserialize, Serialize};

use crate::{Blueprint, Error, Graph, Result, Rounds};

/// The most rounds by which a message may be late.
const LONGEST_LATENCY: u64 = 1000;

/// Faults to rehearse. Rounds count from 1, a range includes both ends, and either end may be left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Args)]
#[serde(default)]
#[command(next_help_heading = "Faults to rehearse")]
pub struct FaultOptions {
    /// The share of messages that are lost
    #[arg(long, value_name = "P")]
    pub drop: Option<f64>,
    /// Each message arrives from 0 to N rounds late
    #[arg(long, value_name = "N")]
    pub latency: Option<u64>,
    /// The share of messages that are sent twice
    #[arg(long, value_name = "P")]
    pub duplicate: Option<f64>,
    /// Cut these sites off from the rest, as in a,b@100:500 for rounds 100 to 500
    #[arg(long, value_name = "SITES[@FROM:TO]")]
    pub partition: Vec<String>,
    /// These sites neither learn nor talk, and then return as they were, as in a@100:500
    #[arg(long, value_name = "SITES[@FROM:TO]")]
    pub outage: Vec<String>,
    /// These sites learn labels that are off by OFFSET, as in a=2.5@100: ; scores use the true labels
    #[arg(long, value_name = "SITES=OFFSET[@FROM:TO]")]
    pub liar: Vec<String>,
}

impl FaultOptions {
    /// Whether any fault is declared.
    pub fn any(&self) -> bool {
        *self != Self::default()
    }

    /// Refuses values out of range, text that cannot be read, and sites that are not in the `graph`, if there is one.
    pub(crate) fn check(&self, graph: Option<&Graph>) -> Result<()> {
        for (flag, share) in [("drop", self.drop), ("duplicate", self.duplicate)] {
            if let Some(share) = share.filter(|share| !(0.0..=1.0).contains(share)) {
                return Err(Error::Input(format!("--{flag} must be from 0 to 1, such as 0.3, not {share}")));
            }
        }
        if self.latency > Some(LONGEST_LATENCY) {
            return Err(Error::Input(format!("--latency must be at most {LONGEST_LATENCY}")));
        }
        for (flag, texts) in [("partition", &self.partition), ("outage", &self.outage), ("liar", &self.liar)]
        {
            for text in texts {
                let example = if flag == "liar" { "a,b=2.5@100:500" } else { "a,b@100:500" };
                let (names, _) = Spell::read(text, flag == "liar").ok_or_else(|| {
                    Error::Input(format!("--{flag} {text} should be like {example}, for rounds 100 to 500"))
                })?;
                if let Some(name) =
                    graph.and_then(|graph| sites_named(names, graph).find_map(|site| site.err()))
                {
                    return Err(Error::Input(format!("--{flag} {text}: there is no site {name:?}")));
                }
            }
        }
        Ok(())
    }
}

/// Some sites, for some rounds.
#[derive(Debug)]
struct Spell {
    /// Sorted.
    sites: Vec<u32>,
    rounds: RangeInclusive<u64>,
    offset: f64,
}

impl Spell {
    /// Splits `SITES[=OFFSET][@FROM:TO]` into the names, and a spell that has no sites yet.
    fn read(text: &str, has_offset: bool) -> Option<(&str, Self)> {
        let (head, range) = text.rsplit_once('@').unwrap_or((text, ":"));
        let (from, to) = range.split_once(':')?;
        let end =
            |text: &str, open| if text.trim().is_empty() { Some(open) } else { text.trim().parse().ok() };
        let (names, offset) = if has_offset { head.rsplit_once('=')? } else { (head, "0") };
        let (rounds, offset) = (end(from, 0)?..=end(to, u64::MAX)?, offset.trim().parse::<f64>().ok()?);
        (!rounds.is_empty() && offset.is_finite())
            .then(|| (names, Self { sites: Vec::new(), rounds, offset }))
    }

    fn covers(&self, site: u32, round: u64) -> bool {
        self.rounds.contains(&round) && self.sites.binary_search(&site).is_ok()
    }
}

/// The index of each site in a list, or the name that is not a site's. One name may itself hold commas.
fn sites_named<'a>(names: &'a str, graph: &Graph) -> impl Iterator<Item = std::result::Result<u32, &'a str>> {
    let most = if graph.find(names).is_some() { 1 } else { usize::MAX };
    names.splitn(most, ',').map(str::trim).map(|name| graph.find(name).map(|site| site as u32).ok_or(name))
}

/// The declared faults, for one graph.
#[derive(Debug)]
pub(crate) struct Faults {
    seed: u64,
    label_delay: u64,
    drop: f64,
    latency: u64,
    duplicate: f64,
    partitions: Vec<Spell>,
    outages: Vec<Spell>,
    lies: Vec<Spell>,
}

impl Faults {
    /// `None` when no fault is declared.
    pub fn new(Blueprint { settings, graph, .. }: &Blueprint) -> Option<Self> {
        let spells = |texts: &[String], has_offset| {
            let spells = texts.iter().filter_map(|text| Spell::read(text, has_offset));
            let placed = spells.map(|(names, mut spell)| {
                spell.sites.extend(sites_named(names, graph).flatten());
                spell.sites.sort_unstable();
                spell
            });
            placed.collect()
        };
        let options = &settings.faults;
        options.any().then(|| Self {
            seed: settings.learner.seed.unwrap_or(0),
            label_delay: settings.delay(),
            drop: options.drop.unwrap_or(0.0),
            latency: options.latency.unwrap_or(0),
            duplicate: options.duplicate.unwrap_or(0.0),
            partitions: spells(&options.partition, false),
            outages: spells(&options.outage, false),
            lies: spells(&options.liar, true),
        })
    }

    fn is_down(&self, site: u32, round: u64) -> bool {
        self.outages.iter().any(|outage| outage.covers(site, round))
    }

    /// The label that a row's site gets, or NaN if the site is down when the row or the label comes.
    /// A lie about a class moves it along the sorted classes.
    pub fn label(&self, rounds: &Rounds<'_>, row: usize) -> f64 {
        let (site, round, label) = (rounds.site[row], rounds.round[row], rounds.label[row]);
        if self.is_down(site, round) || self.is_down(site, round + self.label_delay) {
            return f64::NAN;
        }
        let lie: f64 = self.lies.iter().filter(|lie| lie.covers(site, round)).map(|lie| lie.offset).sum();
        rounds.classes.map_or(label + lie, |classes| (label + lie.round()).rem_euclid(classes.len() as f64))
    }

    /// Whether a message can get from one site to another in this round.
    pub fn connects(&self, from: u32, to: u32, round: u64) -> bool {
        let parts = |partition: &Spell| partition.covers(from, round) != partition.covers(to, round);
        !(self.is_down(to, round) || self.partitions.iter().any(parts))
    }

    /// For each of a message's two possible copies, the rounds that it is late by, or `None` if it never comes.
    pub fn lateness(&self, from: u32, to: u32, sequence: u64) -> [Option<u64>; 2] {
        let mix = |seed: u64, part: u64| fastrand::Rng::with_seed(seed ^ part).u64(..);
        let mut rng =
            fastrand::Rng::with_seed([0, from.into(), to.into(), sequence].into_iter().fold(self.seed, mix));
        [true, rng.f64() < self.duplicate]
            .map(|sent| (sent && rng.f64() >= self.drop).then(|| rng.u64(..=self.latency)))
    }
}
