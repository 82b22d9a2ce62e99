//! Long work without the interpreter's lock, which still shows progress and stops on Ctrl-C.

use std::time::{Duration, Instant};

use halk::{Error, Network, Observer, Played};
use pyo3::prelude::*;

use crate::error::Result;

/// The time between visits to the interpreter. Each may have to wait for another thread's turn to end.
const PAUSE: Duration = Duration::from_millis(100);
/// The rows between looks at the clock.
const ROWS_PER_LOOK: u64 = 64;

pub(crate) struct Watch {
    /// Called with the rows done and the rows in all.
    progress: Option<Py<PyAny>>,
    done: u64,
    total: u64,
    next_look: u64,
    visited: Instant,
    raised: Option<PyErr>,
}

impl Watch {
    /// Runs `job` while other Python threads run. An exception that a visit met takes the place of its result.
    pub fn over<T: Send>(
        py: Python<'_>,
        progress: Option<Py<PyAny>>,
        job: impl FnOnce(&mut Self) -> halk::Result<T> + Send,
    ) -> Result<T> {
        let mut watch =
            Self { progress, done: 0, total: 0, next_look: 0, visited: Instant::now(), raised: None };
        let result = py.detach(|| job(&mut watch));
        watch.raised.map_or_else(|| Ok(result?), |error| Err(error.into()))
    }

    /// Says how many rows there will be.
    pub fn expect(&mut self, rows: u64) {
        self.total = rows;
    }

    /// Counts rows as done. Fails if the work is to stop.
    #[inline]
    pub fn advance(&mut self, rows: u64) -> halk::Result<()> {
        self.done += rows;
        if self.done < self.next_look { Ok(()) } else { self.look() }
    }

    fn look(&mut self) -> halk::Result<()> {
        self.next_look = self.done + ROWS_PER_LOOK;
        if self.raised.is_none() && self.visited.elapsed() >= PAUSE {
            self.raised = Python::attach(|py| self.visit(py)).err();
            self.visited = Instant::now();
        }
        if self.raised.is_some() { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn visit(&self, py: Python<'_>) -> PyResult<()> {
        py.check_signals()?;
        self.progress.iter().try_for_each(|progress| progress.call1(py, (self.done, self.total)).map(drop))
    }
}

impl Observer for Watch {
    fn see(&mut self, _: &Network, played: &Played<'_>) -> halk::Result<()> {
        self.advance(played.positions.len() as u64)
    }
}
