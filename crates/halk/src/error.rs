//! The one error type of the library.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// Why a call failed. Its text names the flag, or the file, line and column.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A table could not be read or written.
    #[error(transparent)]
    Table(#[from] halk_table::Error),
    /// A learner refused its settings or its state, or diverged.
    #[error(transparent)]
    Learner(#[from] halk_core::Error),
    /// The settings or the data do not make sense.
    #[error("{0}")]
    Input(String),
    /// A file could not be opened or read.
    #[error("cannot read {path}: {source}")]
    Read {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// A file could not be written. What was there before is unharmed.
    #[error("cannot write {path}: {source}")]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// The caller asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// Something failed through no fault of the input.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// Whether the call or its input was at fault, rather than the machine.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Table(error) => error.is_bad_input(),
            Self::Learner(_) | Self::Input(_) | Self::Read { .. } => true,
            Self::Write { source, .. } => {
                matches!(source.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory)
            }
            Self::Interrupted | Self::Failed(_) => false,
        }
    }

    /// For `map_err` on a write to `path`.
    pub fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self {
        move |source| Self::Write { path: path.to_owned(), source }
    }
}

/// The result of a call to the library.
pub type Result<T> = std::result::Result<T, Error>;
