//! One site up close: its readings, and its function beside its neighbours'.

use halk::core::{LinkStatus, Prediction, SiteFunction};
use halk::table::Schema;
use halk::{Model, Score};
use serde::Serialize;

use crate::sample::{Reading, Sample};
use crate::text::{LONGEST_NAME, clipped, coarse, short};

const MOST_NEIGHBOURS: usize = 8;
const MOST_FEATURES: usize = 6;
/// The points at which a function of one feature is drawn.
const GRID: usize = 48;
/// The groups of rows by which a feature's influence is judged.
const GROUPS: usize = 8;

#[derive(Debug, Serialize)]
pub(crate) struct Detail {
    /// The site's index on the map.
    pub site: usize,
    pub score: Score,
    /// The error of each method of a comparison.
    pub methods: Vec<Option<f64>>,
    #[serde(flatten)]
    pub plots: Plots,
}

#[derive(Debug, Serialize)]
pub(crate) struct Plots {
    spread: Readings,
    latest: Readings,
    /// The features that the function follows most, with their values at the rows of `spread`.
    features: Vec<(String, Vec<f64>)>,
    /// With one feature, where the curves were evaluated. Otherwise that was at the rows of `spread`.
    grid: Option<Vec<f64>>,
    /// The class whose probability the curves give.
    class: Option<usize>,
    curve: Vec<f64>,
    neighbours: Vec<Neighbour>,
    degree: usize,
}

#[derive(Debug, Serialize)]
struct Readings {
    time: Vec<String>,
    observed: Vec<f64>,
    predicted: Vec<f64>,
    lower: Vec<f64>,
    upper: Vec<f64>,
    class: Vec<Option<u16>>,
}

#[derive(Debug, Serialize)]
struct Neighbour {
    name: String,
    weight: Option<f64>,
    multiplier: f64,
    disagreement: f64,
    tolerance: Option<f64>,
    curve: Vec<f64>,
}

impl Readings {
    fn new(rows: &[Reading], schema: &Schema) -> Self {
        let column = |cell: fn(&Reading) -> f64| {
            let cells = coarse(rows.iter().map(cell));
            if cells.iter().all(|cell| cell.is_nan()) { Vec::new() } else { cells }
        };
        let classifies = rows.iter().any(|row| row.class.is_some());
        Self {
            time: rows.iter().map(|row| schema.time_text(row.time)).collect(),
            observed: column(|row| row.observed),
            predicted: column(|row| row.predicted),
            lower: column(|row| row.interval.map_or(f64::NAN, |(lower, _)| lower)),
            upper: column(|row| row.interval.map_or(f64::NAN, |(_, upper)| upper)),
            class: rows.iter().filter(|_| classifies).map(|row| row.class).collect(),
        }
    }
}

impl Plots {
    /// `heard` holds each neighbour's name and the state of its link to the site.
    pub fn new(model: &Model, site: &str, sample: &Sample, mut heard: Vec<(&str, LinkStatus)>) -> Self {
        let schema = &model.blueprint().schema;
        let (width, rows) = (schema.width(), sample.spread.len());
        let class = model.classes().map(|classes| class_to_draw(classes.len(), &sample.spread));
        let class_name = model.classes().zip(class).and_then(|(classes, class)| classes.get(class));
        let evaluate = |site: &str, inputs: &[f64]| match model.function(site) {
            Ok(function) if width > 0 => values(function, inputs, width, class_name),
            _ => (Vec::new(), Vec::new()),
        };
        let (own, inputs) = evaluate(site, &sample.features);
        let column = |feature: usize| inputs.iter().copied().skip(feature).step_by(width);
        let grid = (width == 1 && rows > 0).then(|| {
            let (low, high) = (column(0).fold(f64::NAN, f64::min), column(0).fold(f64::NAN, f64::max));
            (0..GRID).map(|k| low + (high - low) * k as f64 / (GRID - 1) as f64).collect::<Vec<_>>()
        });
        let curve = |site: &str| coarse(evaluate(site, grid.as_ref().unwrap_or(&inputs)).0);

        let names = schema.feature_names();
        let mut ranked: Vec<_> = (0..width).filter_map(|k| Some((k, influence(column(k), &own)?))).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let features = ranked.iter().take(MOST_FEATURES);

        let degree = heard.len();
        heard.sort_by(|a, b| b.1.weight.unwrap_or(0.0).total_cmp(&a.1.weight.unwrap_or(0.0)));
        // Of many, keep both ends: those that the site leans on, and those that it shuts out.
        if degree > MOST_NEIGHBOURS {
            heard.drain(MOST_NEIGHBOURS / 2..degree - MOST_NEIGHBOURS / 2);
        }
        let neighbours = heard.into_iter().map(|(name, link)| Neighbour {
            name: clipped(name, LONGEST_NAME),
            weight: link.weight.map(short),
            multiplier: short(link.multiplier),
            disagreement: short(link.disagreement),
            tolerance: link.tolerance.map(short),
            curve: curve(name),
        });
        Self {
            spread: Readings::new(&sample.spread, schema),
            latest: Readings::new(&sample.latest, schema),
            features: features
                .map(|(k, _)| (clipped(&names[*k], LONGEST_NAME), coarse(column(*k))))
                .collect(),
            class,
            curve: curve(site),
            neighbours: neighbours.collect(),
            degree,
            grid: grid.map(coarse),
        }
    }
}

/// The last of two classes, as in the predictions file. Of more, the site's commonest.
fn class_to_draw(classes: usize, rows: &[Reading]) -> usize {
    let count = |class: &usize| rows.iter().filter(|row| row.observed == *class as f64).count();
    if classes == 2 { 1 } else { (0..classes).max_by_key(count).unwrap_or(0) }
}

/// A function's value, or its probability of `class`, at each input; and the inputs with wild values as NaN.
fn values(
    function: &SiteFunction,
    inputs: &[f64],
    width: usize,
    class: Option<&String>,
) -> (Vec<f64>, Vec<f64>) {
    let output =
        function.classes.as_ref().map_or(Some(0), |known| known.iter().position(|c| Some(c) == class));
    let (mut prediction, mut screened) = (Prediction::default(), Vec::with_capacity(inputs.len()));
    let values = inputs.chunks_exact(width).map(|x| {
        function.predict(x, &mut prediction);
        screened.extend(&prediction.input);
        output.map_or(0.0, |output| prediction.values.get(output).copied().unwrap_or(f64::NAN))
    });
    (values.collect(), screened)
}

/// How much of the values' variation lies between groups of rows with a like feature. `None` if it is constant.
fn influence(feature: impl Iterator<Item = f64>, values: &[f64]) -> Option<f64> {
    let mut rows: Vec<_> = feature.zip(values.iter().copied()).filter(|(x, y)| (x + y).is_finite()).collect();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    if rows.first()?.0 == rows.last()?.0 {
        return None;
    }
    let mean = |rows: &[(f64, f64)]| rows.iter().map(|row| row.1).sum::<f64>() / rows.len() as f64;
    let (overall, size) = (mean(&rows), rows.len().div_ceil(GROUPS));
    let (mut rest, mut between) = (&rows[..], 0.0);
    while let Some(last) = rest.get(size - 1).or(rest.last()) {
        // Ties share a group. Split in time order, they would credit the feature with the drift.
        let group;
        (group, rest) = rest.split_at(rest.partition_point(|row| row.0 <= last.0));
        between += group.len() as f64 * (mean(group) - overall).powi(2);
    }
    Some(between)
}
