//! A network that has a schema: the state behind `halk.Network`.

use std::path::PathBuf;
use std::time::Instant;

use halk::table::{Cell, Row, nearest_name};
use halk::{Blueprint, Network, Table};
use halk_report::Recorder;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use serde_json::{Map, json};

use crate::cell::{as_dict, with_cell};
use crate::error::{Failure, Result, warn};
use crate::input::{Input, Settings, sources};
use crate::output::{Gathered, Predictions};
use crate::report::{Report, Subject, arguments};
use crate::watch::Watch;

type Outcome = (Predictions, Report);
/// One row's values, and its interval.
type Reply = (Vec<f64>, Option<(f64, f64)>);
/// Each atom's point, each atom's weights, and the class of each weight.
type Atoms = (Vec<Vec<f64>>, Vec<Vec<f64>>, Option<Vec<String>>);

#[pyclass(module = "halk._halk")]
pub(crate) struct Engine {
    /// Boxed because it is aligned to cache lines, and Python's objects are not.
    network: Box<Network>,
    row: Row,
}

impl From<Network> for Engine {
    fn from(network: Network) -> Self {
        Self { row: empty_row(&network), network: Box::new(network) }
    }
}

fn empty_row(network: &Network) -> Row {
    let mut row = Row::new(&network.blueprint().schema);
    row.set_decimal(network.blueprint().settings.table.decimal);
    row
}

fn is_blank(row: &Row) -> bool {
    row.inputs().all(|input| input.is_none())
}

impl Engine {
    /// Replays a table whose reading began at `clock`.
    fn replay(
        &mut self,
        table: Table,
        clock: Instant,
        arguments: Vec<String>,
        watch: &mut Watch,
    ) -> halk::Result<Outcome> {
        self.network.prepare(&table)?;
        self.row = empty_row(&self.network);
        let (network, opening) = (&mut self.network, clock.elapsed().as_secs_f64());
        let mut answers = Gathered::new(&table, network.blueprint(), network.classes());
        let mut recorder = Recorder::new(network, &table);
        watch.expect(table.counts().kept());
        let run = network.fit(&table, &mut [&mut answers, &mut recorder, watch])?;
        let mut summary = network.summary(run)?;
        summary.seconds.read += opening;
        summary.seconds.total = clock.elapsed().as_secs_f64();
        let report =
            Report { subject: Subject::Fit(Box::new(summary)), recorder, model: network.model()?, arguments };
        Ok((Predictions::new(table, answers, Vec::new()), report))
    }

    /// Reads a row, and warns of what looks wrong in it at the line that is `depth` calls up.
    fn fill_row(
        &mut self,
        cells: &Bound<'_, PyAny>,
        site: Option<Bound<'_, PyAny>>,
        time: Option<Bound<'_, PyAny>>,
        depth: i32,
    ) -> Result<()> {
        let (row, cells, mut all_known) = (&mut self.row, as_dict(cells)?, true);
        row.clear();
        for (name, value) in &cells {
            let name = name.cast::<PyString>().cloned().or_else(|_| name.str())?;
            all_known &= with_cell(&value, |cell| Ok(row.set(name.to_str()?, cell)?))?;
        }
        let schema = &self.network.blueprint().schema;
        if let Some(site) = site {
            with_cell(&site, |cell| {
                row.set_site(cell);
                Ok(())
            })?;
        }
        if let Some(time) = time {
            if schema.time_columns().is_empty() {
                return Err(Failure::value(
                    "this network's rounds follow the order of the rows; leave out time",
                ));
            }
            with_cell(&time, |cell| Ok(row.set_time(cell)?))?;
        }
        if let Some(meant) = self.network.site_meant_by(row.site()) {
            let message =
                format!("site {:?} is new, and has learned nothing; did you mean {meant:?}?", row.site());
            warn(cells.py(), &message, depth)?;
        }
        if !all_known
            && is_blank(row)
            && let Some(message) = self.on_strange_names(&cells)
        {
            warn(cells.py(), &message, depth)?;
        }
        Ok(())
    }

    /// The warning for a row that names none of the features, as opposed to one whose values are missing.
    fn on_strange_names(&self, cells: &Bound<'_, PyDict>) -> Option<String> {
        let names: Vec<_> = cells.keys().iter().map(|name| name.to_string()).collect();
        let mut probe = empty_row(&self.network);
        names.iter().for_each(|name| _ = probe.set(name, Cell::Text("present")));
        let columns = || self.network.blueprint().schema.feature_columns();
        let first = columns().next().filter(|_| is_blank(&probe))?;
        let slip = names.iter().find_map(|name| Some((name, nearest_name(name, columns())?)));
        let hint = slip.map_or(format!(", such as {first:?}"), |(name, meant)| {
            format!("; did you mean {meant:?} for {name:?}?")
        });
        Some(format!("the row has none of the model's features{hint}"))
    }
}

#[pymethods]
impl Engine {
    /// A network for rows that come one at a time.
    #[staticmethod]
    fn declare(settings: &Settings) -> Result<Self> {
        Ok(Network::new(Blueprint::declare(&settings.0, &[])?)?.into())
    }

    /// A new network, after it has replayed `data`.
    #[staticmethod]
    fn fit(
        py: Python<'_>,
        settings: &Settings,
        data: Vec<Input<'_>>,
        progress: Option<Py<PyAny>>,
    ) -> Result<(Self, Outcome)> {
        let sources = sources(data)?;
        Watch::over(py, progress, |watch| {
            let clock = Instant::now();
            let (network, table) = Network::open(&sources, &settings.0)?;
            let mut engine = Self::from(network);
            let outcome = engine.replay(table, clock, arguments(&sources, &settings.0), watch)?;
            Ok((engine, outcome))
        })
    }

    fn resume(
        &mut self,
        py: Python<'_>,
        settings: &Settings,
        data: Vec<Input<'_>>,
        progress: Option<Py<PyAny>>,
    ) -> Result<Outcome> {
        let sources = sources(data)?;
        Watch::over(py, progress, |watch| {
            let clock = Instant::now();
            let table = self.network.open_more(&sources, &settings.0)?;
            let mut arguments = arguments(&sources, &settings.0);
            arguments.push("--resume=model.halk".into());
            self.replay(table, clock, arguments, watch)
        })
    }

    fn predict(
        &mut self,
        py: Python<'_>,
        settings: &Settings,
        data: Vec<Input<'_>>,
        progress: Option<Py<PyAny>>,
    ) -> Result<Predictions> {
        let sources = sources(data)?;
        Watch::over(py, progress, |watch| {
            let model = self.network.model()?;
            let table = model.open(&sources, &settings.0.table)?;
            let mut answers = Gathered::new(&table, model.blueprint(), model.classes());
            watch.expect(table.counts().kept());
            let warnings = model.predict(&table, |position, answer| {
                answers.put(position, &answer);
                watch.advance(1)
            })?;
            Ok(Predictions::new(table, answers, warnings))
        })
    }

    /// The answer for one row, which is not taken in.
    fn preview(
        &mut self,
        row: &Bound<'_, PyAny>,
        site: Option<Bound<'_, PyAny>>,
        time: Option<Bound<'_, PyAny>>,
    ) -> Result<Reply> {
        self.fill_row(row, site, time, 2)?;
        let answer = self.network.preview(&mut self.row)?;
        Ok((answer.values.to_vec(), answer.interval))
    }

    /// Takes one row in. Returns whether it had a label.
    fn feed(
        &mut self,
        row: &Bound<'_, PyAny>,
        label: Option<Bound<'_, PyAny>>,
        site: Option<Bound<'_, PyAny>>,
        time: Option<Bound<'_, PyAny>>,
    ) -> Result<bool> {
        self.fill_row(row, site, time, 1)?;
        if let Some(label) = label {
            with_cell(&label, |cell| Ok(self.row.set_label(cell)?))?;
        }
        self.network.feed(&mut self.row)?;
        let is_labelled = self.row.class().is_some() || !self.row.label().is_nan();
        if is_labelled && self.network.overlapped() {
            warn(
                row.py(),
                "a row is earlier than what the model has already seen of its site, and was not learned",
                1,
            )?;
        }
        Ok(is_labelled)
    }

    fn flush(&mut self, py: Python<'_>) -> Result<()> {
        Ok(py.detach(|| self.network.flush())?)
    }

    fn classes(&self) -> Option<Vec<String>> {
        self.network.classes().map(<[String]>::to_vec)
    }

    /// The settings, graph, sites and links, as JSON.
    fn describe(&mut self, py: Python<'_>) -> Result<String> {
        let model = py.detach(|| self.network.model())?;
        let Blueprint { settings, graph, linking, .. } = model.blueprint();
        let description = json!({
            "settings": settings.pairs().into_iter().collect::<Map<_, _>>(),
            "graph": graph,
            "by_edges": linking == halk::BY_EDGES,
            "sites": model.sites(),
            "links": model.links().collect::<Vec<_>>(),
        });
        Ok(description.to_string())
    }

    fn features(&self) -> Vec<String> {
        self.network.blueprint().schema.feature_names()
    }

    /// Every column that the model reads.
    fn columns(&self) -> Vec<&str> {
        self.network.blueprint().schema.columns()
    }

    fn atoms(&mut self, py: Python<'_>, site: &str) -> Result<Atoms> {
        let model = py.detach(|| self.network.model())?;
        let function = model.function(site)?;
        let (points, weights) =
            function.function.atoms().into_iter().map(|atom| (atom.point, atom.weights)).unzip();
        Ok((points, weights, function.classes.clone()))
    }

    fn save(&mut self, py: Python<'_>, path: PathBuf) -> Result<()> {
        Ok(py.detach(|| self.network.save(path))?)
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<Self> {
        Ok(py.detach(|| Network::load(path))?.into())
    }

    /// The content of a model file.
    fn dumps(&mut self, py: Python<'_>) -> Result<Vec<u8>> {
        Ok(py.detach(|| self.network.to_bytes())?)
    }

    #[staticmethod]
    fn loads(py: Python<'_>, content: &[u8]) -> Result<Self> {
        Ok(py.detach(|| Network::from_bytes(content, "the pickle"))?.into())
    }
}
