//! A table that is already in memory.

use std::ops::Range;

use super::{BLOCK_CELLS, Bound, Sheet};
use crate::cell::{Cell, trim};
use crate::error::{Place, Result};
use crate::names::count;

/// Named, typed columns of equal length. It gives the same numbers as the same table in CSV.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    name: Option<&'static str>,
    names: Vec<String>,
    columns: Vec<Column>,
}

/// The values of one column of a [`Frame`].
#[derive(Clone, Debug)]
pub enum Column {
    /// Numbers, with NaN for missing.
    Float(Vec<f64>),
    /// Whole numbers, with `i64::MIN` for missing.
    Integer(Vec<i64>),
    /// Text, empty for missing.
    Text(Vec<String>),
    /// Text that repeats.
    Categorical {
        /// Each row's position in `names`. Any other code, such as -1, is missing.
        codes: Vec<i32>,
        /// The distinct texts.
        names: Vec<String>,
    },
    /// Microseconds since 1970 began, in UTC, with `i64::MIN` for missing.
    Time(Vec<i64>),
}

impl Column {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Float(values) => values.len(),
            Self::Integer(values) | Self::Time(values) => values.len(),
            Self::Text(values) => values.len(),
            Self::Categorical { codes, .. } => codes.len(),
        }
    }

    #[inline]
    pub(super) fn cell(&self, row: usize) -> Cell<'_> {
        match self {
            Self::Float(values) => Cell::Number(values[row]),
            Self::Integer(values) | Self::Time(values) if values[row] == i64::MIN => Cell::Missing,
            Self::Integer(values) => Cell::Integer(values[row]),
            Self::Time(values) => Cell::Time(values[row]),
            Self::Text(values) => Cell::Text(&values[row]),
            Self::Categorical { codes, names } => {
                let name = usize::try_from(codes[row]).ok().and_then(|code| names.get(code));
                name.map_or(Cell::Missing, |name| Cell::Text(name))
            }
        }
    }
}

impl Frame {
    /// An empty frame that messages call `name`.
    pub fn named(name: &'static str) -> Self {
        Self { name: Some(name), ..Self::default() }
    }

    pub(super) fn name(&self) -> &'static str {
        self.name.unwrap_or("the frame")
    }

    /// Adds a column, which must be as long as the others.
    pub fn push(&mut self, name: &str, column: Column) -> Result<()> {
        if !self.columns.is_empty() && column.len() != self.rows() {
            let message =
                format!("it has {}, and the others {}", count(column.len() as u64, "row"), self.rows());
            return Err(Place::whole(self.name()).in_column(name).error(message));
        }
        self.names.push(trim(name).to_owned());
        self.columns.push(column);
        Ok(())
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Column::len)
    }
}

pub(super) struct FrameSheet<'a> {
    frame: &'a Frame,
    block: Range<usize>,
}

impl<'a> FrameSheet<'a> {
    pub fn new(frame: &'a Frame) -> Self {
        Self { frame, block: 0..0 }
    }
}

impl Sheet for FrameSheet<'_> {
    fn columns(&self) -> &[String] {
        &self.frame.names
    }

    fn next_block(&mut self, _: &[Bound]) -> Result<usize> {
        let rows = BLOCK_CELLS.div_ceil(self.frame.columns.len().max(1));
        self.block = self.block.end..self.frame.rows().min(self.block.end + rows);
        Ok(self.block.len())
    }

    #[inline]
    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.frame.columns[column].cell(self.block.start + row)
    }

    fn whole(&self) -> Place {
        Place::whole(self.frame.name())
    }

    fn place(&self, row: usize) -> Place {
        Place { row: Some((self.block.start + row + 1) as u64), ..self.whole() }
    }
}
