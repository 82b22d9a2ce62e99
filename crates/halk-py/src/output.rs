//! Answers as columns in input order, which Python makes into a frame.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use halk::table::Cell;
use halk::{Answer, Blueprint, Columns, Network, Observer, Played, Table};
use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use crate::error::Result;

/// Numbers, or each row's position in a list of texts. NaN and -1 are missing.
#[derive(IntoPyObject)]
pub(crate) enum Values<'py> {
    Numbers(Bound<'py, PyArray1<f64>>),
    Coded(Bound<'py, PyArray1<i32>>, Vec<String>),
}

/// The answer for each row of a table, and what identifies the row.
#[pyclass(module = "halk._halk")]
pub(crate) struct Predictions {
    /// Locked only so that any thread may hold this object.
    table: Mutex<Table>,
    answers: Gathered,
    /// What was skipped or looked wrong, where no summary says so.
    #[pyo3(get)]
    warnings: Vec<String>,
}

/// The columns from `prediction` on. A class is kept as its position among the classes.
pub(crate) struct Gathered {
    columns: Columns,
    classes: Option<Vec<String>>,
    predictions: Vec<f64>,
    extras: Vec<Vec<f64>>,
    cells: Vec<f64>,
}

impl Gathered {
    pub fn new(table: &Table, blueprint: &Blueprint, classes: Option<&[String]>) -> Self {
        let (columns, empty) =
            (Columns::new(blueprint, classes), vec![f64::NAN; table.counts().read as usize]);
        let extras = vec![empty.clone(); columns.names().len()];
        Self {
            columns,
            classes: classes.map(<[String]>::to_vec),
            predictions: empty,
            extras,
            cells: Vec::new(),
        }
    }

    pub fn put(&mut self, position: u64, answer: &Answer<'_>) {
        self.predictions[position as usize] = match self.columns.cells(answer, &mut self.cells) {
            Cell::Number(value) => value,
            _ => answer.class().map_or(f64::NAN, |class| class as f64),
        };
        self.extras.iter_mut().zip(&self.cells).for_each(|(column, cell)| column[position as usize] = *cell);
    }

    fn labels<'py>(&self, py: Python<'py>, labels: Vec<f64>) -> Values<'py> {
        let Some(classes) = &self.classes else { return Values::Numbers(labels.into_pyarray(py)) };
        let codes = labels.iter().map(|class| if class.is_nan() { -1 } else { *class as i32 });
        Values::Coded(PyArray1::from_iter(py, codes), classes.clone())
    }
}

impl Observer for Gathered {
    fn see(&mut self, _: &Network, played: &Played<'_>) -> halk::Result<()> {
        played.positions.iter().enumerate().for_each(|(row, at)| self.put(*at, &played.answers.get(row)));
        Ok(())
    }
}

impl Predictions {
    pub fn new(table: Table, answers: Gathered, warnings: Vec<String>) -> Self {
        Self { table: Mutex::new(table), answers, warnings }
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Predictions {
    /// The name of the input's column that holds the `time`, the `site` or the `observed` label, if one does.
    fn source_of(&self, column: &str) -> Option<String> {
        let table = self.table();
        let schema = table.schema();
        let name = match (column, &schema.time_columns()[..]) {
            ("time", [only]) => Some(*only),
            ("site", _) => schema.site_column(),
            ("observed", _) => Some(schema.target()),
            _ => None,
        };
        name.map(str::to_owned)
    }

    /// Each row's `time` or `site`, as it was written.
    fn written<'py>(&self, py: Python<'py>, column: &str) -> Result<Values<'py>> {
        let table = self.table();
        let (mut rows, mut codes) = (table.input_rows(), Vec::new());
        let (mut names, mut known) = (Vec::<String>::new(), HashMap::from([(String::new(), -1)]));
        while let Some(row) = rows.next_row()? {
            let text = if column == "time" { row.time } else { row.site };
            codes.push(known.get(text).copied().unwrap_or_else(|| {
                known.insert(text.to_owned(), names.len() as i32);
                names.push(text.to_owned());
                names.len() as i32 - 1
            }));
        }
        Ok(Values::Coded(codes.into_pyarray(py), names))
    }

    /// Each row's label.
    fn observed<'py>(&self, py: Python<'py>) -> Result<Values<'py>> {
        let classes = self.answers.classes.as_deref().unwrap_or_default();
        let table = self.table();
        let (mut rows, mut labels) = (table.input_rows(), Vec::with_capacity(self.answers.predictions.len()));
        while let Some(row) = rows.next_row()? {
            labels.push(match row.observed {
                Cell::Number(value) => value,
                Cell::Text(class) => classes
                    .binary_search_by(|other| other.as_str().cmp(class))
                    .map_or(f64::NAN, |at| at as f64),
                _ => f64::NAN,
            });
        }
        Ok(self.answers.labels(py, labels))
    }

    /// Hands over the columns from `prediction` on.
    fn take<'py>(&mut self, py: Python<'py>) -> Vec<(String, Values<'py>)> {
        let answers = &mut self.answers;
        let (predictions, extras) =
            (std::mem::take(&mut answers.predictions), std::mem::take(&mut answers.extras));
        let extras = extras.into_iter().map(|column| Values::Numbers(column.into_pyarray(py)));
        let first = ("prediction".to_owned(), answers.labels(py, predictions));
        std::iter::once(first).chain(answers.columns.names().iter().cloned().zip(extras)).collect()
    }
}
