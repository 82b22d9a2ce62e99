//! The library's errors as ordinary Python exceptions, with the same wording.

use std::ffi::CString;
use std::io;

use halk::Error;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

/// A result that `?` can take from the library and from Python alike.
pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// Gives a `DataWarning`, at the line that is `depth` calls above the Python code that called us.
#[cold]
pub(crate) fn warn(py: Python<'_>, message: &str, depth: i32) -> PyResult<()> {
    let category = py.import("halk._notices")?.getattr("DataWarning")?;
    PyErr::warn(py, &category, &CString::new(message)?, 1 + depth)
}

/// An exception on its way to Python.
pub(crate) struct Failure(PyErr);

impl Failure {
    /// A `ValueError`.
    pub fn value(message: impl Into<String>) -> Self {
        Self(PyValueError::new_err(message.into()))
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        failure.0
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match &error {
            Error::Read { source: cause, .. }
            | Error::Write { source: cause, .. }
            | Error::Table(halk::table::Error::Io { cause, .. }) => {
                Self(io::Error::new(cause.kind(), message).into())
            }
            _ if error.is_bad_input() => Self::value(message),
            _ => Self(PyRuntimeError::new_err(message)),
        }
    }
}

impl From<halk::table::Error> for Failure {
    fn from(error: halk::table::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<halk::core::Error> for Failure {
    fn from(error: halk::core::Error) -> Self {
        Error::from(error).into()
    }
}
