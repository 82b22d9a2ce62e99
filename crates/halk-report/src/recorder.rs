//! Watching a replay, in memory that does not grow with the rows.

use halk::{Comparison, Model, Network, Observer, Played, Result, Summary, Table, Trace};

use crate::labels::Labels;
use crate::page::Subject;
use crate::sample::{Reading, Sample};

/// An [`Observer`] that keeps what a report needs of one replay.
#[derive(Clone, Debug)]
pub struct Recorder {
    rows: u64,
    pub(crate) trace: Trace,
    pub(crate) labels: Labels,
    /// One for each site, in the graph's order.
    pub(crate) samples: Vec<Sample>,
    /// The times of the first and the last row, if the table has times.
    pub(crate) period: Option<(i64, i64)>,
    has_time: bool,
}

impl Recorder {
    /// A recorder for the replay of `table`. Call [`Network::prepare`] first, so that its sites and classes are known.
    pub fn new(network: &Network, table: &Table) -> Self {
        let (blueprint, rows) = (network.blueprint(), table.counts().kept());
        let mut samples = vec![Sample::default(); blueprint.graph.sites().len()];
        for (name, rows) in table.sites().iter().zip(table.site_rows()) {
            if let Some(site) = blueprint.graph.find(name) {
                samples[site] = Sample::new(*rows, table.sites().len(), blueprint.schema.width());
            }
        }
        Self {
            rows,
            trace: Trace::new(network, table),
            labels: Labels::new(samples.len(), network.classes().map(<[String]>::len), rows),
            samples,
            period: None,
            has_time: table.has_time(),
        }
    }

    /// How the replay went over time.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// The page for the replay that was watched. `arguments` are those that repeat it after `halk fit`, unquoted.
    pub fn fit_page(&self, summary: &Summary, model: &Model, arguments: &[String]) -> String {
        Subject { recorder: self, summary, model, comparison: None }.page("fit", arguments)
    }

    /// The page for a comparison whose chosen method was watched and ended in `model`. `arguments` are those that
    /// repeat it after `halk compare`.
    pub fn comparison_page(&self, comparison: &Comparison, model: &Model, arguments: &[String]) -> String {
        let summary = &comparison.results[0].summary;
        Subject { recorder: self, summary, model, comparison: Some(comparison) }.page("compare", arguments)
    }
}

impl Observer for Recorder {
    fn see(&mut self, network: &Network, played: &Played<'_>) -> Result<()> {
        let classes = played.rounds.classes.map(<[String]>::len);
        if network.agents().len() != self.samples.len() || classes.unwrap_or(0) != self.labels.classes() {
            return Err(halk::Error::Input("call Network::prepare before Recorder::new".into()));
        }
        let first_scored = self.rows / 10;
        let per_row = ((self.rows - first_scored) as f64).recip();
        for (row, site) in played.rounds.site.iter().enumerate() {
            let (site, time, observed) = (*site as usize, played.times[row], played.observed[row]);
            let answer = played.answers.get(row);
            self.samples[site].offer(played.rounds.x(row), || {
                let output = match classes {
                    None => Some(0),
                    Some(2) => Some(1),
                    Some(_) => observed.is_finite().then_some(observed as usize),
                };
                let predicted = output.and_then(|output| answer.values.get(output)).copied();
                let class = classes.and(answer.class()).map(|class| class as u16);
                Reading {
                    time,
                    observed,
                    predicted: predicted.unwrap_or(f64::NAN),
                    interval: answer.interval,
                    class,
                }
            });
            if let Some(scored) = (played.before + row as u64).checked_sub(first_scored) {
                self.labels.add(site, time, scored as f64 * per_row, observed, &answer);
            }
        }
        if let (Some(first), Some(last), true) = (played.times.first(), played.times.last(), self.has_time) {
            self.period = Some((self.period.map_or(*first, |period| period.0), *last));
        }
        self.trace.see(network, played)
    }

    fn stride(&self) -> usize {
        self.trace.stride()
    }
}
