//! `halk compare`.

use std::time::Instant;

use halk::table::Echo;
use halk::{
    Columns, Comparison, Contender, Entry, Error, Observer, OutputFile, PredictionsCsv, Result, counted,
};
use halk_report::Recorder;

use crate::fit::Fit;
use crate::print;
use crate::progress::Progress;

const EXAMPLES: &str = "\
--out and --predictions are those of the method that --method names, and `alone` is that method with no links.

Examples:
  halk compare weather.csv --target visib --sites sites.csv --report visib.html
  halk compare weather.csv --target visib --only alone,persistence --delay 6";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("resume", |arg| arg.hide(true)))]
pub(crate) struct Compare {
    /// Compare the chosen method with these only [default: all]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<Contender>,
    #[command(flatten)]
    fit: Fit,
}

impl Compare {
    pub fn run(&self) -> Result<()> {
        let (fit, clock) = (&self.fit, Instant::now());
        if fit.resume.is_some() {
            return Err(Error::Input("--resume cannot be compared: every method must start afresh".into()));
        }
        fit.check_paths()?;
        let (network, table) = fit.open()?;
        let opening = clock.elapsed().as_secs_f64();
        let (blueprint, columns) =
            (network.blueprint().clone(), Columns::new(network.blueprint(), network.classes()));
        let mut recorder = fit.report.as_ref().map(|_| Recorder::new(&network, &table));
        drop(network);

        let chosen = Contender::from(blueprint.settings.learner.method());
        let contenders = if self.only.is_empty() { &Contender::ALL[..] } else { &self.only };
        let runs = Contender::ALL.iter().filter(|name| **name == chosen || contenders.contains(name)).count();
        let mut progress = Progress::new(table.counts().kept() * runs as u64);
        let file = fit.predictions.as_deref().map(OutputFile::create).transpose()?;
        let mut predictions =
            file.map(|file| PredictionsCsv::new(&table, file, Echo::TimeSiteObserved, columns));
        let mut comparison = Comparison::observed(&blueprint, &table, contenders, |name, replay| {
            let mut observers: Vec<&mut dyn Observer> = vec![&mut progress];
            if name == chosen {
                observers.extend(predictions.iter_mut().map(|observer| observer as &mut dyn Observer));
                observers.extend(recorder.iter_mut().map(|observer| observer as &mut dyn Observer));
            }
            replay(&mut observers)
        })?;
        drop(progress);
        for Entry { summary, .. } in &mut comparison.results {
            summary.seconds.read += opening;
            summary.seconds.total += opening;
        }

        predictions.map(|predictions| predictions.finish()?.commit()).transpose()?;
        if let Some(path) = &fit.trace {
            OutputFile::create(path)?.commit_with(comparison.trace_csv().as_bytes())?;
        }
        if let Some((path, recorder)) = fit.report.as_ref().zip(recorder) {
            let only = self.only.iter().map(|name| format!("--only={name}"));
            let arguments: Vec<_> = fit.arguments().into_iter().chain(only).collect();
            let model = comparison.network.model()?;
            let page = recorder.comparison_page(&comparison, &model, &arguments);
            OutputFile::create(path)?.commit_with(page.as_bytes())?;
        }
        fit.out.as_ref().map(|path| comparison.network.save(path)).transpose()?;
        print::warnings(&comparison.warnings);
        if fit.json { print::json(&comparison) } else { print::text(&describe(&comparison)) }
    }
}

fn describe(comparison: &Comparison) -> String {
    let first = &comparison.results[0].summary;
    let mut ranked: Vec<_> = comparison.results.iter().collect();
    let error = |entry: &Entry| entry.summary.score.error().unwrap_or(f64::INFINITY);
    ranked.sort_by(|a, b| error(a).total_cmp(&error(b)));
    let measures = if first.classes.is_some() { ["log loss", "accuracy"] } else { ["RMSE", "MAE"] };
    let rows = ranked.iter().map(|Entry { name, summary, .. }| {
        vec![
            name.to_string(),
            print::number(summary.score.error()),
            print::number(summary.score.mae.or(summary.score.accuracy)),
            format!("{:.0}", summary.atoms.mean),
            indicatif::DecimalBytes(summary.messages.bytes).to_string(),
            format!("{:.3}", summary.seconds.learn),
        ]
    });
    let mut parts = vec![
        format!(
            "Predicted {} at {} over {}, each row before it was learned; the first tenth is not scored.\n",
            print::plain(&first.target),
            counted(first.sites.len() as u64, "site"),
            counted(first.rows.read, "row"),
        ),
        print::table(&["method", measures[0], measures[1], "atoms", "sent", "seconds"], 1, rows),
        comparison.verdict.iter().map(|sentence| format!("{sentence}\n")).collect(),
    ];
    if first.sites.len() > 1 {
        let header: Vec<_> =
            ["site"].into_iter().chain(ranked.iter().map(|entry| entry.name.name())).collect();
        let rows = first.sites.iter().enumerate().map(|(index, site)| {
            let errors = ranked.iter().map(|entry| print::number(entry.summary.sites[index].score.error()));
            [site.site.clone()].into_iter().chain(errors).collect()
        });
        parts.push(format!("By site ({}):\n{}", measures[0], print::table(&header, 1, rows)));
    }
    parts.push(first.notes.iter().map(|note| format!("note: {}\n", print::plain(note))).collect());
    parts.join("\n")
}
