//! How a replay went over time, in a bounded number of points.

use std::fmt::Write;

use halk_core::{Agent, LinkStatus};
use halk_table::Table;
use serde::Serialize;

use crate::{Network, Observer, Played, Result, Tally};

/// The most points in a trace.
const POINTS: u64 = 200;

/// An [`Observer`] that records loss, disagreement, multipliers and atoms at up to 200 evenly spaced moments.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Trace {
    /// The moments, oldest first.
    pub points: Vec<TracePoint>,
    #[serde(skip)]
    total: u64,
    #[serde(skip)]
    window: Tally,
    #[serde(skip)]
    whole: Tally,
    /// The labels that the network's agents had learned before this replay.
    #[serde(skip)]
    learned: u64,
}

/// One moment of a replay. A measure that does not apply is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TracePoint {
    /// The rows so far.
    pub rows: u64,
    /// The number of the latest round.
    pub round: u64,
    /// Its time.
    pub time: String,
    /// The RMSE, or the log loss for classes, of the rows since the previous point.
    pub error: Option<f64>,
    /// The mean loss of the same rows: half the squared error, or the log loss.
    pub loss: Option<f64>,
    /// The mean loss of all rows so far.
    pub mean_loss: Option<f64>,
    /// The links' recent disagreement, on average.
    pub disagreement: Option<f64>,
    /// Their tolerance, on average over those that have one.
    pub tolerance: Option<f64>,
    /// By how much a link exceeds its tolerance, on average over the same links. One within it counts as 0.
    pub violation: Option<f64>,
    /// The mean multiplier.
    pub multiplier: Option<f64>,
    /// The largest multiplier.
    pub max_multiplier: Option<f64>,
    /// Atoms per site.
    pub atoms: Option<f64>,
    /// The most atoms at any site.
    pub max_atoms: Option<f64>,
}

impl Trace {
    /// A trace for the replay of `table` through `network`.
    pub fn new(network: &Network, table: &Table) -> Self {
        Self { total: table.counts().kept(), learned: learned(network), ..Self::default() }
    }

    /// Several traces as one CSV, each under the name of its method.
    pub fn csv<'a>(traces: impl IntoIterator<Item = (&'a str, &'a Self)>) -> String {
        let mut text = String::from(
            "method,rows,round,time,error,loss,mean_loss,disagreement,tolerance,violation,\
             multiplier,max_multiplier,atoms,max_atoms\n",
        );
        for (name, trace) in traces {
            for point in &trace.points {
                _ = write!(text, "{name},{},{},{}", point.rows, point.round, point.time);
                let losses = [point.error, point.loss, point.mean_loss];
                let links = [point.disagreement, point.tolerance, point.violation];
                let sizes = [point.multiplier, point.max_multiplier, point.atoms, point.max_atoms];
                for cell in losses.into_iter().chain(links).chain(sizes) {
                    text.push(',');
                    text.extend(cell.map(|number| format!("{number:?}")));
                }
                text.push('\n');
            }
        }
        text
    }
}

impl TracePoint {
    fn measure(&mut self, network: &Network) {
        let sites = network.agents().iter().zip(network.blueprint().graph.sites());
        let links: Vec<LinkStatus> = sites
            .flat_map(|(agent, site)| (0..site.neighbours.len()).map(|link| agent.link_status(link)))
            .collect();
        let excess = |link: &LinkStatus| Some((link.disagreement - link.tolerance?).max(0.0));
        let multipliers = links.iter().map(|link| link.multiplier);
        let atoms = network.agents().iter().map(|agent| agent.status().atoms as f64);
        self.disagreement = mean(links.iter().map(|link| link.disagreement));
        self.tolerance = mean(links.iter().filter_map(|link| link.tolerance));
        self.violation = mean(links.iter().filter_map(excess));
        (self.multiplier, self.max_multiplier) = (mean(multipliers.clone()), multipliers.reduce(f64::max));
        (self.atoms, self.max_atoms) = (mean(atoms.clone()), atoms.reduce(f64::max));
    }
}

impl Observer for Trace {
    fn see(&mut self, network: &Network, played: &Played<'_>) -> Result<()> {
        let classifies = played.rounds.classes.is_some();
        for (row, label) in played.observed.iter().enumerate() {
            for tally in [&mut self.window, &mut self.whole] {
                tally.add(played.answers.get(row).values, None, *label, classifies);
            }
        }
        let rows = played.before + played.observed.len() as u64;
        let slot = |rows: u64| rows * POINTS / self.total.max(1);
        let latest = played.rounds.round.last().zip(played.times.last());
        let Some((&round, &time)) = latest.filter(|_| slot(rows) > slot(played.before)) else {
            return Ok(());
        };
        let loss = |score: crate::Score| score.rmse.map(|rmse| rmse * rmse / 2.0).or(score.log_loss);
        let recent = std::mem::take(&mut self.window).score();
        let mut point = TracePoint {
            rows,
            round,
            time: network.blueprint().schema.time_text(time),
            error: recent.error(),
            loss: loss(recent),
            mean_loss: loss(self.whole.score()),
            ..TracePoint::default()
        };
        // When the sites run elsewhere, the network's own agents stand still and say nothing about them.
        if learned(network) > self.learned {
            point.measure(network);
        }
        self.points.push(point);
        Ok(())
    }

    fn stride(&self) -> usize {
        self.total.div_ceil(POINTS).max(1) as usize
    }
}

fn learned(network: &Network) -> u64 {
    network.agents().iter().map(Agent::counts).map(|counts| counts.learned).sum()
}

pub(crate) fn mean(numbers: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = numbers.into_iter().fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    (count > 0.0).then(|| sum / count)
}
