//! `halk fit`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use halk::table::Echo;
use halk::{
    Columns, Network, Observer, OutputFile, PredictionsCsv, Result, Run, Settings, Source, Summary, Table,
    Trace, counted, rounded,
};
use halk_report::Recorder;

use crate::print;
use crate::progress::Progress;

const EXAMPLES: &str = "\
Examples:
  halk fit weather.csv --target visib --sites sites.csv --report visib.html
  halk fit stations/*.csv --target pm25 --cyclic wind_dir=360 --out pm25.halk
  halk fit today.csv --resume pm25.halk --out pm25.halk --predictions today-predicted.csv";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Fit {
    /// Tables: CSV, TSV, JSON Lines or Parquet, perhaps gzipped; - for standard input
    #[arg(required = true, value_name = "DATA")]
    pub data: Vec<PathBuf>,
    /// Save the model
    #[arg(long, value_name = "MODEL")]
    pub out: Option<PathBuf>,
    /// Continue a saved model, with its settings and graph
    #[arg(long, value_name = "MODEL")]
    pub resume: Option<PathBuf>,
    /// Write each row's prediction, made before its label was learned, as CSV
    #[arg(long, value_name = "FILE")]
    pub predictions: Option<PathBuf>,
    /// Write the verdict, a map and plots as one HTML page that works offline
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Write loss, violation, multipliers and atoms over time, as CSV
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub settings: Settings,
}

impl Fit {
    /// Reads the data, has `replay` run it through the network, and writes the outputs.
    pub fn run(
        &self,
        replay: impl FnOnce(&mut Network, &Table, &mut [&mut dyn Observer]) -> Result<Run>,
    ) -> Result<()> {
        let clock = Instant::now();
        self.check_paths()?;
        let (mut network, table) = self.open()?;
        let opening = clock.elapsed().as_secs_f64();

        let columns = Columns::new(network.blueprint(), network.classes());
        let file = self.predictions.as_deref().map(OutputFile::create).transpose()?;
        let mut predictions =
            file.map(|file| PredictionsCsv::new(&table, file, Echo::TimeSiteObserved, columns));
        let mut progress = Progress::new(table.counts().kept());
        let mut trace = self.trace.as_ref().map(|_| Trace::new(&network, &table));
        let mut recorder = self.report.as_ref().map(|_| Recorder::new(&network, &table));
        let mut observers: Vec<&mut dyn Observer> = vec![&mut progress];
        observers.extend(predictions.iter_mut().map(|observer| observer as &mut dyn Observer));
        observers.extend(trace.iter_mut().map(|observer| observer as &mut dyn Observer));
        observers.extend(recorder.iter_mut().map(|observer| observer as &mut dyn Observer));
        let run = replay(&mut network, &table, &mut observers)?;
        if self.out.is_none() {
            // Nothing will follow, so there is no need to keep the last round open.
            network.flush()?;
        }
        let mut summary = network.summary(run)?;
        drop(progress);

        // The model goes last: after a failure, resuming from the old one repeats the run and loses nothing.
        predictions.map(|predictions| predictions.finish()?.commit()).transpose()?;
        if let Some((path, trace)) = self.trace.as_ref().zip(trace.as_ref()) {
            let csv = Trace::csv([(summary.method.to_string().as_str(), trace)]);
            OutputFile::create(path)?.commit_with(csv.as_bytes())?;
        }
        if let Some((path, recorder)) = self.report.as_ref().zip(recorder) {
            let page = recorder.fit_page(&summary, &*network.model()?, &self.arguments());
            OutputFile::create(path)?.commit_with(page.as_bytes())?;
        }
        self.out.as_ref().map(|path| network.save(path)).transpose()?;
        summary.seconds.read += opening;
        summary.seconds.total = clock.elapsed().as_secs_f64();
        print::warnings(&summary.warnings);
        if self.json { print::json(&summary) } else { print::text(&describe(&summary, network.blueprint())) }
    }

    /// The arguments that repeat the run. Outputs are left out, so that repeating it overwrites nothing.
    pub fn arguments(&self) -> Vec<String> {
        let data = self.data.iter().map(|path| match path.display().to_string() {
            name if name.starts_with('-') && name != "-" => format!("./{name}"),
            name => name,
        });
        let resume = self.resume.iter().map(|path| format!("--resume={}", path.display()));
        data.chain(resume).chain(self.settings.flags()).collect()
    }

    /// The table, and the network that is ready for it.
    pub fn open(&self) -> Result<(Network, Table)> {
        let sources: Vec<_> = self.data.iter().map(Source::path).collect();
        let (mut network, table) = match &self.resume {
            Some(path) => {
                let mut network = Network::load(path)?;
                let table = network.open_more(&sources, &self.settings)?;
                (network, table)
            }
            None => Network::open(&sources, &self.settings)?,
        };
        network.prepare(&table)?;
        Ok((network, table))
    }

    /// Refuses outputs that cannot be written or would replace an input, before any work is done.
    pub fn check_paths(&self) -> Result<()> {
        let graph = &self.settings.graph;
        let inputs: Vec<&Path> =
            self.data.iter().chain(&graph.sites).chain(&graph.edges).map(PathBuf::as_path).collect();
        let named = [
            ("--out", &self.out),
            ("--predictions", &self.predictions),
            ("--report", &self.report),
            ("--trace", &self.trace),
        ];
        let outputs: Vec<_> =
            named.iter().filter_map(|(flag, path)| Some((*flag, path.as_deref()?))).collect();
        halk::refuse_overwriting(&inputs, &outputs)?;
        // A resumed model may be replaced by its successor, and by nothing else.
        halk::refuse_overwriting(
            self.resume.as_deref().as_slice(),
            &outputs[usize::from(self.out.is_some())..],
        )?;
        let files = outputs.iter().filter(|(_, path)| path.is_file() || path.is_dir() || !path.exists());
        files.into_iter().try_for_each(|(_, path)| OutputFile::create(path).map(drop))
    }
}

fn describe(summary: &Summary, blueprint: &halk::Blueprint) -> String {
    let Summary { rows, score, function_score, .. } = summary;
    let mut lines = vec![format!(
        "Learned {} at {} from {} of {} (method {}, {:.2} s).\n",
        print::plain(&summary.target),
        counted(summary.sites.len() as u64, "site"),
        rows.learned,
        counted(rows.read, "row"),
        summary.method,
        summary.seconds.total,
    )];
    lines.push(format!("  Next reading    {}", print::score(score)));
    lines.push(format!("  Function alone  {}", print::score(function_score)));
    if let (Some(coverage), Some(width)) = (score.coverage, score.width) {
        let level = 100.0 * blueprint.settings.learner.level();
        let (held, width) = (100.0 * coverage, rounded(width));
        lines.push(format!(
            "  Intervals       held {held:.1}% of the labels (aim {level:.0}%), and were {width} wide"
        ));
    }
    lines.push(format!("  Atoms           {:.0} a site, {} at most", summary.atoms.mean, summary.atoms.max));
    if !summary.links.is_empty() {
        let (links, bytes) =
            (counted(summary.links.len() as u64, "link"), indicatif::DecimalBytes(summary.messages.bytes));
        lines.push(format!("  Messages        {} over {links}, {bytes} in all", summary.messages.count));
    }
    lines.push("\nEach row was predicted before it was learned; the first tenth is not scored.".into());
    if score.error().zip(function_score.error()).is_some_and(|(next, function)| function > 1.15 * next) {
        lines.push(
            "The next reading is easier than the function alone, because the latest labels say much about it.\n\
             `halk predict` has no labels, so expect the function's score from it."
                .into(),
        );
    }
    if summary.sites.len() > 1 {
        let measure = if summary.classes.is_some() { "log loss" } else { "RMSE" };
        let mut sites: Vec<_> = summary.sites.iter().collect();
        if sites.len() > print::MOST_ROWS {
            let error = |site: &halk::SiteSummary| site.score.error().unwrap_or(0.0);
            sites.sort_by(|a, b| error(b).total_cmp(&error(a)));
            lines.push("\nThe sites with the largest errors:".into());
        }
        let rows = sites.iter().map(|site| {
            vec![
                site.site.clone(),
                site.rows.to_string(),
                site.state.atoms.to_string(),
                print::number(site.score.error()),
            ]
        });
        lines.push(format!("\n{}", print::table(&["site", "rows", "atoms", measure], 1, rows).trim_end()));
    }
    lines.push(String::new());
    lines.extend(summary.notes.iter().map(|note| format!("note: {}", print::plain(note))));
    lines.join("\n") + "\n"
}
