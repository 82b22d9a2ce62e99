//! The page itself. Its words and figures are plain HTML, so they show even where scripts do not run.

use askama::Template;
use halk::{Comparison, Contender, Entry, Model, Summary};

use crate::text::{self, LONGEST_NAME, bytes, clipped, counted, grouped, number, percent, seconds};
use crate::verdict::Finding;
use crate::{MOST_BYTES, Recorder};

const STYLE: &str = include_str!("../assets/report.css");
const SCRIPT: &str = concat!(
    include_str!("../assets/elements.js"),
    include_str!("../assets/plot.js"),
    include_str!("../assets/layout.js"),
    include_str!("../assets/map.js"),
    include_str!("../assets/list.js"),
    include_str!("../assets/site.js"),
    include_str!("../assets/course.js"),
    include_str!("../assets/main.js"),
);

/// What a page is about.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub recorder: &'a Recorder,
    pub summary: &'a Summary,
    pub model: &'a Model,
    pub comparison: Option<&'a Comparison>,
}

/// The template escapes every field but `charts`.
#[derive(Template)]
#[template(path = "report.html")]
struct Page {
    target: String,
    headline: String,
    /// The size of the run, in a few phrases.
    scope: Vec<String>,
    classifies: bool,
    measure: &'static str,
    findings: Vec<Finding>,
    figures: Vec<Figure>,
    methods: Vec<MethodRow>,
    is_linked: bool,
    costs: Vec<(&'static str, String)>,
    warnings: Vec<String>,
    notes: Vec<String>,
    command: Option<Vec<String>>,
    charts: String,
}

struct Figure {
    name: &'static str,
    value: String,
    note: &'static str,
}

struct MethodRow {
    name: Contender,
    /// A class of the style sheet.
    kind: &'static str,
    error: String,
    /// The error as a percentage of the longest bar.
    bar: f64,
    rest: [String; 4],
}

impl Subject<'_> {
    pub fn page(&self, verb: &str, arguments: &[String]) -> String {
        let summary = self.summary;
        let mut page = Page {
            target: clipped(&summary.target, LONGEST_NAME),
            headline: self.headline(),
            scope: self.scope(),
            classifies: summary.classes.is_some(),
            measure: self.measure(),
            findings: self.findings(),
            figures: self.figures(),
            methods: self.comparison.map(method_rows).unwrap_or_default(),
            is_linked: !summary.links.is_empty(),
            costs: self.costs(),
            warnings: text::sentences(self.comparison.map_or(&summary.warnings, |all| &all.warnings)),
            notes: text::sentences(&summary.notes),
            command: text::command(&[&[verb.to_owned()], arguments].concat()),
            charts: String::new(),
        };
        page.charts = self.charts(MOST_BYTES.saturating_sub(page.to_string().len() + 1));
        page.to_string()
    }

    fn scope(&self) -> Vec<String> {
        let Summary { sites, rows, method, .. } = self.summary;
        let day = |time| {
            let text = self.model.blueprint().schema.time_text(time);
            text.split('T').next().unwrap_or_default().to_owned()
        };
        let period = self.recorder.period.map(|(first, last)| match (day(first), day(last)) {
            (first, last) if first == last => format!("time {first}"),
            (first, last) => format!("time {first} to {last}"),
        });
        let sizes = [counted(sites.len() as u64, "site"), counted(rows.read, "row")];
        sizes.into_iter().chain(period).chain([format!("method {method}")]).collect()
    }

    fn figures(&self) -> Vec<Figure> {
        let Summary { score, atoms, seconds: time, .. } = self.summary;
        let figures = [
            ("RMSE", score.rmse.map(halk::rounded), "root mean square error"),
            ("MAE", score.mae.map(halk::rounded), "mean absolute error"),
            ("Coverage", score.coverage.map(percent), "inside the interval"),
            ("Log loss", score.log_loss.map(halk::rounded), "lower is better"),
            ("Accuracy", score.accuracy.map(percent), "likeliest class right"),
            ("AUC", score.auc.map(halk::rounded), "0.5 is chance"),
            ("Model size", Some(format!("{:.0}", atoms.mean)), "atoms per site"),
            ("Sent", Some(bytes(self.summary.messages.bytes as f64)), "between sites"),
            ("Time", Some(seconds(time.learn)), "to predict and learn"),
        ];
        figures
            .into_iter()
            .filter_map(|(name, value, note)| Some(Figure { name, value: value?, note }))
            .collect()
    }

    fn costs(&self) -> Vec<(&'static str, String)> {
        let Summary { rows, messages, links, .. } = self.summary;
        let per = |count: u64| bytes(messages.bytes as f64 / count.max(1) as f64);
        vec![
            ("Rows read", grouped(rows.read)),
            ("Rows learned", grouped(rows.learned)),
            ("Rows skipped", grouped(rows.skipped)),
            ("Links, counting each direction", grouped(links.len() as u64)),
            ("Messages", grouped(messages.count)),
            ("Sent in all", bytes(messages.bytes as f64)),
            ("Sent per message", per(messages.count)),
            ("Sent per row learned", per(rows.learned)),
        ]
    }
}

fn method_rows(comparison: &Comparison) -> Vec<MethodRow> {
    let error = |entry: &Entry| entry.summary.score.error().unwrap_or(f64::INFINITY);
    let mut ranked: Vec<_> = comparison.results.iter().collect();
    ranked.sort_by(|a, b| error(a).total_cmp(&error(b)));
    // One method that fails badly must not flatten the differences among the rest.
    let limit = 5.0 * error(ranked[(ranked.len() - 1) / 2]);
    let longest = ranked.iter().map(|entry| error(entry).min(limit)).fold(f64::MIN_POSITIVE, f64::max);
    let row = |entry: &Entry| {
        let Summary { score, atoms, messages, seconds: time, .. } = &entry.summary;
        let kind = if entry.name.is_networked() { "method" } else { "baseline" };
        MethodRow {
            name: entry.name,
            kind: if entry.name == comparison.chosen { "chosen" } else { kind },
            error: number(score.error()),
            bar: score.error().map_or(0.0, |error| (100.0 * error / longest).min(100.0).round()),
            rest: [
                score.accuracy.map_or_else(|| number(score.mae), percent),
                format!("{:.0}", atoms.mean),
                bytes(messages.bytes as f64),
                seconds(time.learn),
            ],
        }
    };
    ranked.into_iter().map(row).collect()
}
