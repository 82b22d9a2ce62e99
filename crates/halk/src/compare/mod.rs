//! The same replay for every method and baseline.

mod baselines;
mod contender;
mod history;
mod verdict;

use halk_core::Options;
use halk_table::Table;
use serde::Serialize;

use crate::faults::Faults;
use crate::{Blueprint, Error, FaultOptions, Network, Observer, Result, Score, Summary, Trace};
use baselines::Baseline;

pub use contender::Contender;

/// How one contender did. As JSON it is a [`Summary`] with a `name` in place of the `method`.
#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    /// Who it is.
    pub name: Contender,
    /// What its replay came to.
    #[serde(flatten, serialize_with = "without_method")]
    pub summary: Summary,
    /// How its replay went over time.
    #[serde(skip)]
    pub trace: Trace,
}

/// The entry's name says what ran. A baseline has no method, and its summary's is only a stand-in.
fn without_method<S: serde::Serializer>(summary: &Summary, out: S) -> std::result::Result<S::Ok, S::Error> {
    let mut fields = serde_json::to_value(summary).map_err(serde::ser::Error::custom)?;
    fields.as_object_mut().map(|fields| fields.remove("method"));
    fields.serialize(out)
}

/// Every contender's result on the same rounds. `halk compare --json` prints it.
///
/// ```
/// use halk::{Blueprint, Comparison, Contender, Settings, Source, Table};
///
/// let rows: String = (0..400).map(|row| format!("s{},{},{}\n", row % 2, row % 7, 2 * (row % 7))).collect();
/// let settings = Settings::from_pairs([("target", "y")])?;
/// let table = Table::open(&[Source::bytes("line.csv", format!("site,x,y\n{rows}"))], &settings.table, None)?;
/// let comparison = Comparison::new(&Blueprint::for_table(&settings, &table)?, &table, &Contender::ALL)?;
/// assert!(comparison.error(Contender::Auto) < comparison.error(Contender::Persistence));
/// # Ok::<(), halk::Error>(())
/// ```
#[derive(Debug, Serialize)]
pub struct Comparison {
    /// The method that the settings name. `alone` is this method without links.
    pub chosen: Contender,
    /// What the results mean, in sentences.
    pub verdict: Vec<String>,
    /// One entry for each contender, the chosen method first.
    pub results: Vec<Entry>,
    /// What was skipped or looks wrong in the data, and which settings a contender had to do without.
    pub warnings: Vec<String>,
    /// The chosen method's network, as its replay left it.
    #[serde(skip)]
    pub network: Network,
}

impl Comparison {
    /// Replays `table` for the blueprint's own method, and for each of the `contenders`.
    pub fn new(blueprint: &Blueprint, table: &Table, contenders: &[Contender]) -> Result<Self> {
        Self::observed(blueprint, table, contenders, |_, replay| replay(&mut []))
    }

    /// The same, with observers: for each contender, `watch` must call the replay that it is given, once.
    ///
    /// The chosen method comes first. Another one comes twice if the settings made it fail, the second
    /// time with its own defaults.
    pub fn observed(
        blueprint: &Blueprint,
        table: &Table,
        contenders: &[Contender],
        mut watch: impl FnMut(Contender, &mut dyn FnMut(&mut [&mut dyn Observer]) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let mut run = |contender: Contender, blueprint: &Blueprint| {
            let mut outcome = None;
            watch(contender, &mut |observers| {
                outcome = Some(replay(contender, blueprint, table, observers)?);
                Ok(())
            })?;
            outcome.ok_or_else(|| Error::Failed(format!("the replay of {contender} was not called")))
        };
        let chosen = Contender::from(blueprint.settings.learner.method());
        let (first, network) = run(chosen, blueprint)?;
        let mut warnings = first.summary.warnings.clone();
        let mut results = vec![first];
        for other in Contender::ALL.into_iter().filter(|other| *other != chosen && contenders.contains(other))
        {
            let mut blueprint = other.blueprint(blueprint);
            let outcome = match run(other, &blueprint) {
                Err(Error::Learner(problem)) => {
                    warnings.push(format!("{other} ran with its own defaults, because {problem}"));
                    blueprint.settings.learner = without_details(&blueprint.settings.learner, other);
                    run(other, &blueprint)
                }
                outcome => outcome,
            };
            match outcome {
                Ok((entry, _)) => results.push(entry),
                Err(Error::Learner(problem)) => warnings.push(format!("{other} is left out: {problem}")),
                Err(error) => return Err(error),
            }
        }
        let mut comparison = Self { chosen, verdict: Vec::new(), results, warnings, network };
        comparison.verdict = verdict::sentences(&comparison);
        Ok(comparison)
    }

    /// One contender's entry, if it ran.
    pub fn entry(&self, contender: Contender) -> Option<&Entry> {
        self.results.iter().find(|entry| entry.name == contender)
    }

    /// One contender's RMSE, or its log loss for classes.
    pub fn error(&self, contender: Contender) -> Option<f64> {
        self.entry(contender)?.summary.score.error()
    }

    /// Every contender's trace, as one CSV.
    pub fn trace_csv(&self) -> String {
        Trace::csv(self.results.iter().map(|entry| (entry.name.name(), &entry.trace)))
    }
}

/// The settings that mean the same to every method, and that none can fail on.
fn without_details(options: &Options, contender: Contender) -> Options {
    let Options { method, tolerance, proximity, level, track, half_life, max_atoms, scale, seed, .. } =
        *options;
    let kernel = options.kernel.filter(|_| contender == Contender::HalkLinear);
    let details = Options { kernel, ..Options::default() };
    Options { method, tolerance, proximity, level, track, half_life, max_atoms, scale, seed, ..details }
}

fn replay(
    name: Contender,
    blueprint: &Blueprint,
    table: &Table,
    observers: &mut [&mut dyn Observer],
) -> Result<(Entry, Network)> {
    let is_baseline = !(name.is_networked() || name == Contender::Alone);
    let mut own = blueprint.clone();
    if is_baseline {
        own.settings.faults = FaultOptions::default();
    }
    let mut network = Network::new(own)?;
    let mut trace = Trace::new(&network, table);
    let mut all: Vec<&mut dyn Observer> = vec![&mut trace];
    all.extend(observers.iter_mut().map(|observer| &mut **observer as &mut dyn Observer));
    let summary = if is_baseline {
        // A baseline stands in for the sites, so it meets the same rounds and is scored by the same code.
        network.prepare(table)?;
        let mut baseline = Baseline::new(name, &network, Faults::new(blueprint))?;
        let run = network.fit_on(table, &mut all, |_| Ok(&mut baseline))?;
        let mut summary = network.summary(run)?;
        summary.function_score = Score::default();
        baseline.complete(&mut summary);
        summary
    } else {
        let run = network.fit(table, &mut all)?;
        network.summary(run)?
    };
    Ok((Entry { name, summary, trace }, network))
}
