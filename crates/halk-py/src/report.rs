//! What a replay or a comparison came to. Its page is written only when somebody asks for it.

use std::sync::Arc;

use halk::{Comparison, Model, Settings, Source, Summary, Trace};
use halk_report::Recorder;
use pyo3::prelude::*;

pub(crate) enum Subject {
    Fit(Box<Summary>),
    Comparison(Box<Comparison>),
}

#[pyclass(frozen, module = "halk._halk")]
pub(crate) struct Report {
    pub subject: Subject,
    pub recorder: Recorder,
    pub model: Arc<Model>,
    pub arguments: Vec<String>,
}

/// The arguments that repeat a run on the command line, once the tables in memory have been saved.
pub(crate) fn arguments(sources: &[Source], settings: &Settings) -> Vec<String> {
    let name = |source: &Source| if let Source::Path(_) = source { source.name() } else { "data.csv".into() };
    let sites = settings.graph.sites_table.iter().map(|_| "--sites=sites.csv".into());
    let edges = settings.graph.edges_table.iter().map(|_| "--edges=edges.csv".into());
    sources.iter().map(name).chain(settings.flags()).chain(sites).chain(edges).collect()
}

#[pymethods]
impl Report {
    /// What `--json` prints.
    fn json(&self) -> PyResult<String> {
        let json = match &self.subject {
            Subject::Fit(summary) => serde_json::to_string(summary),
            Subject::Comparison(comparison) => serde_json::to_string(comparison),
        };
        Ok(json.map_err(std::io::Error::from)?)
    }

    /// What `--trace` writes.
    fn trace(&self) -> String {
        match &self.subject {
            Subject::Fit(summary) => {
                Trace::csv([(summary.method.to_string().as_str(), self.recorder.trace())])
            }
            Subject::Comparison(comparison) => comparison.trace_csv(),
        }
    }

    /// What `--report` writes.
    fn page(&self, py: Python<'_>) -> String {
        let Self { subject, recorder, model, arguments } = self;
        py.detach(|| match subject {
            Subject::Fit(summary) => recorder.fit_page(summary, model, arguments),
            Subject::Comparison(comparison) => recorder.comparison_page(comparison, model, arguments),
        })
    }
}
