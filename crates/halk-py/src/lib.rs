//! The extension module `halk._halk`. The package in `python/halk` is its only caller, and `_halk.pyi` there
//! gives its types.

mod cell;
mod compare;
mod engine;
mod error;
mod input;
mod output;
mod report;
mod site;
mod watch;

use pyo3::prelude::*;

// A class lives in memory from Python's allocator, which aligns to no more than 8 bytes on some machines.
const _: () = assert!(
    align_of::<(
        engine::Engine,
        input::Settings,
        output::Predictions,
        report::Report,
        site::ArrayLearner,
        site::DictLearner
    )>() <= 8
);

#[pymodule]
mod _halk {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        compare::compare,
        engine::Engine,
        input::Settings,
        output::Predictions,
        report::Report,
        site::{ArrayLearner, DictLearner, is_date, is_word},
    };

    /// Runs the command line, and returns its exit status. `program` holds the words that start it again.
    #[pyfunction]
    fn run(py: Python<'_>, program: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| halk_cli::run_as(&program, arguments))
    }

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
