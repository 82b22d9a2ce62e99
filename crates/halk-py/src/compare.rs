//! Every method and baseline on one table.

use std::time::Instant;

use clap::ValueEnum;
use halk::{Comparison, Contender, Network};
use halk_report::Recorder;
use pyo3::prelude::*;

use crate::error::{Failure, Result};
use crate::input::{Input, Settings, sources};
use crate::report::{Report, Subject, arguments};
use crate::watch::Watch;

/// Compares the method of the settings with those named in `only`, or with all if it is empty.
#[pyfunction]
pub(crate) fn compare(
    py: Python<'_>,
    settings: &Settings,
    data: Vec<Input<'_>>,
    only: Vec<String>,
    progress: Option<Py<PyAny>>,
) -> Result<Report> {
    let named = only.iter().map(|name| contender(name)).collect::<Result<Vec<_>>>()?;
    let contenders = if named.is_empty() { &Contender::ALL[..] } else { &named };
    let sources = sources(data)?;
    Watch::over(py, progress, |watch| {
        let clock = Instant::now();
        let (mut network, table) = Network::open(&sources, &settings.0)?;
        network.prepare(&table)?;
        let (blueprint, opening) = (network.blueprint(), clock.elapsed().as_secs_f64());
        let chosen = Contender::from(blueprint.settings.learner.method());
        let runs = Contender::ALL.iter().filter(|name| **name == chosen || contenders.contains(name)).count();
        watch.expect(table.counts().kept() * runs as u64);
        let mut recorder = Recorder::new(&network, &table);
        let mut comparison = Comparison::observed(blueprint, &table, contenders, |name, replay| {
            if name == chosen { replay(&mut [watch, &mut recorder]) } else { replay(&mut [watch]) }
        })?;
        for entry in &mut comparison.results {
            entry.summary.seconds.read += opening;
            entry.summary.seconds.total += opening;
        }
        let (model, mut arguments) = (comparison.network.model()?, arguments(&sources, &settings.0));
        arguments.extend((!only.is_empty()).then(|| format!("--only={}", only.join(","))));
        Ok(Report { subject: Subject::Comparison(Box::new(comparison)), recorder, model, arguments })
    })
}

fn contender(name: &str) -> Result<Contender> {
    Contender::from_str(name, false).map_err(|_| {
        let names = Contender::ALL.map(Contender::name).join(", ");
        Failure::value(format!("invalid value '{name}' for 'only'; [possible values: {names}]"))
    })
}
