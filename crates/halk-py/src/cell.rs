//! One Python value as a table's cell.

use halk::table::Cell;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyFloat, PyInt, PyString, PyType};

use crate::error::Result;

/// Calls `take` with the cell that `value` would be in a CSV file. Times and `pandas.NA` go by their text.
pub(crate) fn with_cell<T>(value: &Bound<'_, PyAny>, take: impl FnOnce(Cell<'_>) -> Result<T>) -> Result<T> {
    static NUMBER: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if let Ok(number) = value.cast::<PyFloat>() {
        take(Cell::Number(number.value()))
    } else if let Ok(text) = value.cast::<PyString>() {
        take(Cell::Text(text.to_str()?))
    } else if value.is_none() {
        take(Cell::Missing)
    } else if !value.is_exact_instance_of::<PyInt>()
        && let Ok(truth) = value.extract::<bool>()
    {
        take(Cell::Text(if truth { "True" } else { "False" }))
    } else if let Ok(integer) = value.extract() {
        take(Cell::Integer(integer))
    } else if value.is_instance(NUMBER.import(value.py(), "numbers", "Number")?)? {
        take(Cell::Number(value.extract()?))
    } else {
        take(Cell::Text(value.str()?.to_str()?))
    }
}

/// A row as a dictionary. Other mappings, such as a pandas row, are copied into one.
pub(crate) fn as_dict<'py>(row: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyDict>> {
    match row.cast::<PyDict>() {
        Ok(row) => Ok(row.clone()),
        Err(_) if row.hasattr("keys")? => Ok(row.py().get_type::<PyDict>().call1((row,))?.cast_into()?),
        Err(_) => Err(pyo3::exceptions::PyTypeError::new_err(format!(
            "a row is a dictionary of names and values, not a {}",
            row.get_type().name()?
        ))),
    }
}
