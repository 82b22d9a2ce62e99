//! The numbers from which the page's script draws.

use halk::{Contender, Trace, TracePoint};
use serde::Serialize;

use crate::detail::{Detail, Plots};
use crate::labels::Bin;
use crate::map::{Map, by_interest};
use crate::page::Subject;
use crate::text::{LONGEST_NAME, clipped, json, short};

/// The most sites that get plots of their own, and the most bytes that those take together.
const MOST_DETAILS: usize = 200;
const DETAIL_BYTES: usize = 1_200_000;

#[derive(Debug, Serialize)]
struct Overview {
    target: String,
    classes: Option<Vec<String>>,
    level: f64,
    map: Map,
    /// The method that was watched, and then the others of a comparison.
    methods: Vec<Course>,
    bins: Vec<(String, Bin)>,
}

/// One method over time.
#[derive(Debug, Serialize)]
struct Course {
    name: String,
    time: Vec<String>,
    error: Vec<Option<f64>>,
    disagreement: Vec<Option<f64>>,
    tolerance: Vec<Option<f64>>,
    atoms: Vec<Option<f64>>,
    max_atoms: Vec<Option<f64>>,
}

impl Course {
    fn new(name: String, trace: &Trace) -> Self {
        let column = |cell: fn(&TracePoint) -> Option<f64>| {
            trace.points.iter().map(|point| cell(point).map(short)).collect()
        };
        Self {
            name,
            time: trace.points.iter().map(|point| point.time.clone()).collect(),
            error: column(|point| point.error),
            disagreement: column(|point| point.disagreement),
            tolerance: column(|point| point.tolerance),
            atoms: column(|point| point.atoms),
            max_atoms: column(|point| point.max_atoms),
        }
    }
}

impl Subject<'_> {
    /// The script's data as JSON. Sites get plots, the most telling first, for as long as it stays within `room` bytes.
    pub fn charts(&self, room: usize) -> String {
        let Self { recorder, summary, model, .. } = *self;
        let (blueprint, gains) = (model.blueprint(), self.gains());
        let interest = by_interest(summary, &gains);
        let entries = self.comparison.map_or(&[][..], |comparison| &comparison.results);
        let others = entries.iter().skip(1).map(|entry| Course::new(entry.name.to_string(), &entry.trace));
        let bins = recorder.labels.bins.iter().filter(|bin| bin.rows > 0);
        let overview = Overview {
            target: clipped(&summary.target, LONGEST_NAME),
            classes: model
                .classes()
                .map(|all| all.iter().map(|class| clipped(class, LONGEST_NAME)).collect()),
            level: blueprint.settings.learner.level(),
            map: Map::new(&blueprint.graph, summary, &gains, &interest),
            methods: [Course::new(summary.method.to_string(), &recorder.trace)]
                .into_iter()
                .chain(others)
                .collect(),
            bins: bins.map(|bin| (blueprint.schema.time_text(bin.time), *bin)).collect(),
        };

        let chosen = &interest[..interest.len().min(MOST_DETAILS)];
        let mut heard: Vec<_> = vec![None; summary.sites.len()];
        chosen.iter().for_each(|site| heard[*site] = Some(Vec::new()));
        for ((_, to), link) in blueprint.graph.pairs().zip(&summary.links) {
            heard[to].iter_mut().for_each(|links| links.push((link.from.as_str(), link.status)));
        }
        let details = chosen.iter().filter_map(|&site| {
            let own = &summary.sites[site];
            Some(json(&Detail {
                site: overview.map.index(site)?,
                score: own.score,
                methods: entries
                    .iter()
                    .map(|entry| entry.summary.sites[site].score.error().map(short))
                    .collect(),
                plots: Plots::new(model, &own.site, recorder.samples.get(site)?, heard[site].take()?),
            }))
        });

        let start = format!("{{\"overview\":{},\"details\":[", json(&overview));
        let (room, mut used) = (room.saturating_sub(start.len() + "]}".len()).min(DETAIL_BYTES), 0);
        let fitting = details.take_while(|detail| {
            used += detail.len() + ",".len();
            used <= room
        });
        start + &fitting.collect::<Vec<_>>().join(",") + "]}"
    }

    /// For each site, the share of its error when alone that neighbours remove. Empty if that was not measured.
    fn gains(&self) -> Vec<Option<f64>> {
        let alone = self.comparison.and_then(|comparison| comparison.entry(Contender::Alone));
        let alone =
            alone.filter(|_| !self.summary.links.is_empty()).map_or(&[][..], |alone| &alone.summary.sites);
        let gain =
            |with: Option<f64>, without: Option<f64>| Some(1.0 - with? / without.filter(|e| *e > 0.0)?);
        self.summary.sites.iter().zip(alone).map(|(a, b)| gain(a.score.error(), b.score.error())).collect()
    }
}
