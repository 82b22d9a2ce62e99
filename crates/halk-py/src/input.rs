//! Settings and tables, as they come from Python.

use std::path::PathBuf;

use halk::table::{Column, Frame};
use halk::{Error, Source};
use numpy::PyReadonlyArray1;
use numpy::datetime::{Datetime, units::Microseconds};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};
use serde_json::{Map, Value};

use crate::error::{Failure, Result};

/// A file's content, a file's path, or named columns.
#[derive(FromPyObject)]
pub(crate) enum Input<'py> {
    Content(Bound<'py, PyBytes>),
    Path(PathBuf),
    Columns(Vec<(String, Values<'py>)>),
}

#[derive(FromPyObject)]
pub(crate) enum Values<'py> {
    Float(PyReadonlyArray1<'py, f64>),
    Integer(PyReadonlyArray1<'py, i64>),
    Time(PyReadonlyArray1<'py, Datetime<Microseconds>>),
    Coded(PyReadonlyArray1<'py, i32>, Vec<String>),
    /// Every row's text in one, and the bytes that each takes.
    Joined(Bound<'py, PyString>, PyReadonlyArray1<'py, u32>),
}

impl Input<'_> {
    /// Columns go into `frame`, which is empty.
    fn into_source(self, mut frame: Frame) -> Result<Source> {
        let columns = match self {
            Self::Content(content) => return Ok(Source::bytes("the open file", content.as_bytes())),
            Self::Path(path) => return Ok(existing(Source::path(path))?),
            Self::Columns(columns) => columns,
        };
        for (name, values) in columns {
            let column = match values {
                Values::Float(values) => Column::Float(values.as_array().to_vec()),
                Values::Integer(values) => Column::Integer(values.as_array().to_vec()),
                Values::Time(times) => {
                    Column::Time(times.as_array().iter().map(|time| (*time).into()).collect())
                }
                Values::Joined(text, lengths) => {
                    let mut rest = text.to_str()?;
                    let cut = |length: &u32| {
                        let (first, after) = rest.split_at_checked(*length as usize).unwrap_or_default();
                        rest = after;
                        first.to_owned()
                    };
                    Column::Text(lengths.as_array().iter().map(cut).collect())
                }
                Values::Coded(codes, names) => {
                    Column::Categorical { codes: codes.as_array().to_vec(), names }
                }
            };
            frame.push(&name, column)?;
        }
        Ok(frame.into())
    }
}

/// Reading reports a missing file as bad input, where Python programs expect `FileNotFoundError`.
fn existing(source: Source) -> halk::Result<Source> {
    if let Source::Path(path) = &source {
        path.metadata().map_err(|source| Error::Read { path: path.clone(), source })?;
    }
    Ok(source)
}

pub(crate) fn sources(inputs: Vec<Input<'_>>) -> Result<Vec<Source>> {
    inputs.into_iter().map(|input| input.into_source(Frame::default())).collect()
}

/// Settings that have passed the command line's checks.
#[pyclass(frozen, module = "halk._halk")]
pub(crate) struct Settings(pub halk::Settings);

#[pymethods]
impl Settings {
    /// `keywords` is a JSON object. `sites` and `edges` are tables that take the place of those files.
    #[new]
    #[pyo3(signature = (keywords, sites=None, edges=None))]
    pub fn new(keywords: &str, sites: Option<Input<'_>>, edges: Option<Input<'_>>) -> Result<Self> {
        let keywords: Map<String, Value> =
            serde_json::from_str(keywords).map_err(|error| Failure::value(error.to_string()))?;
        let mut settings = halk::Settings::from_pairs(keywords.clone())?;
        let table = &mut settings.table;
        // A flag splits its value at commas, but each item of a list is one whole name.
        for (keyword, names) in [
            ("features", &mut table.features),
            ("ignore", &mut table.ignore),
            ("categories", &mut table.categories),
        ] {
            if let Some(Ok(list)) = keywords.get(keyword).cloned().map(serde_json::from_value) {
                *names = list;
            }
        }
        for path in settings.graph.sites.iter().chain(&settings.graph.edges) {
            existing(Source::path(path))?;
        }
        settings.graph.sites_table =
            sites.map(|sites| sites.into_source(Frame::named("sites"))).transpose()?;
        settings.graph.edges_table =
            edges.map(|edges| edges.into_source(Frame::named("edges"))).transpose()?;
        Ok(Self(settings))
    }
}
