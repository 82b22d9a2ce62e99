//! What can go wrong with a table, and where.

use std::fmt;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault, with a message that names the flag, or the file, line and column.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting is malformed, or contradicts another.
    #[error("{flag}: {message}")]
    Setting {
        /// The flag, with its dashes.
        flag: &'static str,
        /// What is wrong with it.
        message: String,
    },
    /// The input cannot be read as a table, or does not fit the settings.
    #[error("{place}: {message}")]
    Input {
        /// Where the fault is.
        place: Box<Place>,
        /// What is wrong there.
        message: String,
    },
    /// The machine failed, as when a disk is full.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was being done.
        action: &'static str,
        /// The operating system's reason.
        cause: std::io::Error,
    },
}

impl Error {
    /// Whether the user can mend this by changing the call or the input.
    pub fn is_bad_input(&self) -> bool {
        !matches!(self, Self::Io { .. })
    }

    pub(crate) fn setting(flag: &'static str, message: impl Into<String>) -> Self {
        Self::Setting { flag, message: message.into() }
    }
}

/// A position in the input, as exact as is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Place {
    /// The file's path, or a description such as `standard input`.
    pub source: String,
    /// The line of a text file, from 1.
    pub line: Option<u64>,
    /// The row of a frame or a Parquet file, from 1.
    pub row: Option<u64>,
    /// The column's name.
    pub column: Option<String>,
}

impl Place {
    pub(crate) fn whole(source: &str) -> Self {
        Self { source: source.to_owned(), ..Self::default() }
    }

    pub(crate) fn line(source: &str, line: u64) -> Self {
        Self { line: Some(line), ..Self::whole(source) }
    }

    pub(crate) fn in_column(self, column: &str) -> Self {
        Self { column: Some(column.to_owned()), ..self }
    }

    /// An error about the input at this place.
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::Input { place: Box::new(self), message: message.into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.source)?;
        if let Some(line) = self.line {
            write!(out, ", line {line}")?;
        }
        if let Some(row) = self.row {
            write!(out, ", row {row}")?;
        }
        if let Some(column) = &self.column {
            write!(out, ", column {}", crate::names::quoted(column))?;
        }
        Ok(())
    }
}
