//! What every format is read through. A new format implements [`Sheet`], and `Source::open` learns to tell it.

use crate::cell::{Cell, Value};
use crate::error::{Place, Result};
use crate::options::Decimal;

/// About how many cells a block should have.
pub(super) const BLOCK_CELLS: usize = 4 << 10;

/// What the reader is told about a table, to find its way in a text file.
pub(crate) struct Expected<'a> {
    /// Names that the header is likely to have.
    pub columns: Vec<&'a str>,
    /// Those of them that hold sites' names, where a word above numbers is no unit.
    pub site_columns: Vec<&'a str>,
    /// Whether a row may leave out its last cells. Such a file has no unfinished rows to pass over.
    pub typed_by_hand: bool,
}

/// Sentences for the summary.
#[derive(Default)]
pub(crate) struct Remarks {
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

/// A column of the sheet being read, with its decimal mark.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    pub column: usize,
    pub decimal: Option<Decimal>,
}

/// A table being read, a block of rows at a time. Rows are numbered within the block.
pub(crate) trait Sheet {
    /// The column names, trimmed. More may be appended as blocks are read.
    fn columns(&self) -> &[String];

    /// Moves to the next block, and gives its number of rows: none at the end.
    ///
    /// `wanted` lists the columns that [`Self::values`] will be asked for. It changes only when the columns do.
    fn next_block(&mut self, wanted: &[Bound]) -> Result<usize>;

    fn cell(&self, row: usize, column: usize) -> Cell<'_>;

    /// What messages call the sheet.
    fn whole(&self) -> Place;

    fn place(&self, row: usize) -> Place;

    /// Reads a column of the block, which is `wanted[index]`. A fault comes with its row.
    fn values(&mut self, _index: usize, bound: Bound, values: &mut [Value]) -> Result<(), (usize, String)> {
        for (row, value) in values.iter_mut().enumerate() {
            *value =
                Value::read(self.cell(row, bound.column), bound.decimal).map_err(|fault| (row, fault))?;
        }
        Ok(())
    }

    /// The decimal mark that a column's numbers show.
    fn decimal(&self, _column: usize) -> Option<Decimal> {
        None
    }

    /// Says what was guessed or passed over.
    fn remark(&self, _remarks: &mut Remarks) {}
}

/// One row of the current block.
#[derive(Clone, Copy)]
pub(crate) struct SheetRow<'a> {
    pub sheet: &'a dyn Sheet,
    pub row: usize,
}

impl<'a> SheetRow<'a> {
    #[inline]
    pub fn cell(self, column: usize) -> Cell<'a> {
        self.sheet.cell(self.row, column)
    }

    pub fn place(self) -> Place {
        self.sheet.place(self.row)
    }

    pub fn place_of(self, column: usize) -> Place {
        self.place().in_column(&self.sheet.columns()[column])
    }
}

pub(crate) fn for_each_row(
    sheet: &mut dyn Sheet,
    mut visit: impl FnMut(SheetRow<'_>) -> Result<()>,
) -> Result<()> {
    while let rows @ 1.. = sheet.next_block(&[])? {
        (0..rows).try_for_each(|row| visit(SheetRow { sheet, row }))?;
    }
    Ok(())
}
