//! What a replay came to. `--json` prints a [`Summary`].

use halk_core::{LinkStatus, Method, Screen};
use halk_table::{RowCounts, Table};
use serde::{Deserialize, Serialize};

use crate::score::Tally;
use crate::{Network, Played, Result, Score, Traffic};

/// The outcome of replaying one table. Scores leave out the first tenth of its rows.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The column that was predicted.
    pub target: String,
    /// How it was learned.
    pub method: Method,
    /// The classes, sorted. `None` in regression.
    pub classes: Option<Vec<String>>,
    /// What became of the rows.
    pub rows: Rows,
    /// The score of each prediction as it was issued.
    pub score: Score,
    /// The score of the function alone, which is what a saved model predicts with.
    pub function_score: Score,
    /// Atoms per site.
    pub atoms: Atoms,
    /// Messages between sites.
    pub messages: Traffic,
    /// Wall time.
    pub seconds: Seconds,
    /// Each site, in the graph's order.
    pub sites: Vec<SiteSummary>,
    /// Each link.
    pub links: Vec<LinkSummary>,
    /// What was used, dropped and guessed.
    pub notes: Vec<String>,
    /// What was skipped or looks wrong.
    pub warnings: Vec<String>,
}

/// Counts of rows.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Rows {
    /// In the table.
    pub read: u64,
    /// Whose label was learned.
    pub learned: u64,
    /// Without a site or a time, and so not predicted.
    pub skipped: u64,
    /// With a label that was infinite, wild or out of bounds. They are neither learned nor scored.
    pub wild_labels: u64,
    /// Values of features that were treated as missing for the same reasons.
    pub wild_features: u64,
}

/// Atoms per site.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Atoms {
    /// Their mean.
    pub mean: f64,
    /// The most at any site.
    pub max: usize,
}

/// Wall time, in seconds.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Seconds {
    /// Reading. Add the time that opening the table took, if you know it.
    pub read: f64,
    /// Predicting, learning and messaging.
    pub learn: f64,
    /// Everything.
    pub total: f64,
}

/// What a saved model says about a site.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SiteState {
    /// Labels learned since the network began.
    pub learned: u64,
    /// Atoms in its function.
    pub atoms: usize,
    /// Whether it last departed from its own past while its neighbours did not.
    pub flagged: bool,
}

/// One site's part in a replay.
#[derive(Clone, Debug, Serialize)]
pub struct SiteSummary {
    /// Its name.
    pub site: String,
    /// Its rows in the table.
    pub rows: u64,
    /// Its state at the end.
    #[serde(flatten)]
    pub state: SiteState,
    /// The rows at which it was flagged.
    pub flagged_rows: u64,
    /// Its score.
    pub score: Score,
}

/// One link at the end of a replay.
#[derive(Clone, Debug, Serialize)]
pub struct LinkSummary {
    /// The site whose inputs the disagreement is measured at, and whose reports earn the weight.
    pub from: String,
    /// The site that hears them.
    pub to: String,
    /// The link's state.
    #[serde(flatten)]
    pub status: LinkStatus,
}

#[derive(Clone, Debug, Default)]
struct SiteRun {
    rows: u64,
    flagged_rows: u64,
    tally: Tally,
    labels: Screen,
}

/// What the agents had counted, summed over sites.
#[derive(Clone, Debug)]
struct Totals {
    learned: u64,
    wild_labels: u64,
    wild_features: Vec<u64>,
    malformed: u64,
    traffic: Traffic,
}

impl Totals {
    fn of(network: &Network) -> Self {
        let counts = || network.agents().iter().map(halk_core::Agent::counts);
        let wild = |feature| counts().filter_map(|counts| counts.wild_features.get(feature)).sum::<u64>();
        Self {
            learned: counts().map(|counts| counts.learned).sum::<u64>(),
            wild_labels: counts().map(|counts| counts.wild_labels).sum(),
            wild_features: (0..network.blueprint().schema.width()).map(wild).collect(),
            malformed: counts().map(|counts| counts.malformed).sum(),
            traffic: network.traffic(),
        }
    }
}

/// The scores and counts that gather while a table is replayed.
#[derive(Clone, Debug)]
pub struct Run {
    pub(crate) seconds: Seconds,
    /// Rows that lay before their site's latest time.
    pub(crate) overlapping: u64,
    played: u64,
    counts: RowCounts,
    /// `None` for classes, which are never wild.
    bounds: Option<(f64, f64)>,
    tally: Tally,
    function_tally: Tally,
    sites: Vec<SiteRun>,
    before: Totals,
    notes: Vec<String>,
    warnings: Vec<String>,
}

impl Run {
    pub(crate) fn new(network: &Network, table: &Table) -> Self {
        let blueprint = network.blueprint();
        let mut before = Totals::of(network);
        // Labels that an earlier table left waiting were counted with that table.
        before.learned += network.labels_waiting();
        Self {
            seconds: Seconds::default(),
            overlapping: 0,
            played: 0,
            counts: table.counts(),
            bounds: (!blueprint.classifies())
                .then(|| blueprint.schema.target_bounds().unwrap_or((f64::MIN, f64::MAX))),
            tally: Tally::default(),
            function_tally: Tally::default(),
            sites: vec![SiteRun::default(); network.agents().len()],
            before,
            notes: table.notes().to_vec(),
            warnings: table.warnings().to_vec(),
        }
    }

    pub(crate) fn rows_played(&self) -> u64 {
        self.played
    }

    /// The label to score by. A wild one, such as an undeclared -9999, would drown the others, and becomes NaN.
    #[inline]
    pub(crate) fn screen(&mut self, site: usize, label: f64) -> f64 {
        let is_wild = |(low, high)| !(low..=high).contains(&label) || self.sites[site].labels.observe(label);
        if self.bounds.is_some_and(is_wild) { f64::NAN } else { label }
    }

    pub(crate) fn score(&mut self, played: &Played<'_>) {
        let (first_scored, classifies) = (self.counts.kept() / 10, self.bounds.is_none());
        for (row, (site, label)) in played.rounds.site.iter().zip(played.observed).enumerate() {
            let (site, answer) = (&mut self.sites[*site as usize], played.answers.get(row));
            site.rows += 1;
            site.flagged_rows += u64::from(answer.flagged);
            if self.played >= first_scored {
                site.tally.add(answer.values, answer.interval, *label, classifies);
                self.tally.add(answer.values, answer.interval, *label, classifies);
                self.function_tally.add(answer.function, None, *label, classifies);
            }
            self.played += 1;
        }
    }
}

impl Network {
    /// The outcome of the latest [`fit`](Self::fit), as if its last round had ended.
    pub fn summary(&mut self, run: Run) -> Result<Summary> {
        let clock = std::time::Instant::now();
        let model = self.model()?;
        let learn = run.seconds.learn + clock.elapsed().as_secs_f64();
        let (blueprint, now, before) = (self.blueprint(), Totals::of(self), &run.before);
        let sites = blueprint.graph.sites().iter().zip(model.sites()).zip(&run.sites);
        let sites = sites.map(|((site, state), run)| SiteSummary {
            site: site.name.clone(),
            rows: run.rows,
            state: *state,
            flagged_rows: run.flagged_rows,
            score: run.tally.score(),
        });
        let wild_features: Vec<_> =
            now.wild_features.iter().zip(&before.wild_features).map(|(a, b)| a - b).collect();
        let atoms = || model.sites().iter().map(|site| site.atoms);
        let mut summary = Summary {
            target: blueprint.schema.target().to_owned(),
            method: blueprint.settings.learner.method(),
            classes: self.classes().map(<[String]>::to_vec),
            rows: Rows {
                read: run.counts.read,
                learned: now.learned.saturating_sub(before.learned),
                skipped: run.counts.skipped(),
                wild_labels: now.wild_labels - before.wild_labels,
                wild_features: wild_features.iter().sum(),
            },
            score: run.tally.score(),
            function_score: run.function_tally.score(),
            atoms: Atoms {
                mean: atoms().sum::<usize>() as f64 / atoms().len().max(1) as f64,
                max: atoms().max().unwrap_or(0),
            },
            messages: Traffic {
                count: now.traffic.count - before.traffic.count,
                bytes: now.traffic.bytes - before.traffic.bytes,
            },
            seconds: Seconds { read: run.seconds.read, learn, total: run.seconds.read + learn },
            sites: sites.collect(),
            links: model.links().collect(),
            notes: run.notes,
            warnings: run.warnings,
        };
        let found = crate::remarks::Findings {
            wild_features,
            overlapping: run.overlapping,
            malformed: now.malformed - before.malformed,
        };
        crate::remarks::add(&mut summary, blueprint, &found);
        Ok(summary)
    }
}
