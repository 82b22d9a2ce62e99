//! Writing predictions as CSV, one row for each row of the input.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;

use crate::cell::Cell;
use crate::error::{Error, Result};
use crate::number;
use crate::table::{InputRows, Table};

const BUFFER_BYTES: usize = 64 << 10;

/// Text as one CSV cell: quoted where it must be, and with an apostrophe before anything that a spreadsheet
/// would run as a formula.
///
/// ```
/// use halk_table::escape_text;
///
/// assert_eq!(escape_text("=1+1"), "'=1+1");
/// assert_eq!(escape_text("-5"), "-5");
/// assert_eq!(escape_text("Paris, \"Nord\""), "\"Paris, \"\"Nord\"\"\"");
/// ```
pub fn escape_text(text: &str) -> Cow<'_, str> {
    let formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite);
    let text: Cow<'_, str> = if formula { format!("'{text}").into() } else { text.into() };
    // Spreadsheets in many countries split at semicolons or tabs, which could start a new cell with a formula.
    if text.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t')) {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text
    }
}

/// Which of the input's cells start each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Echo {
    /// `time,site,observed`, as `halk fit` writes.
    TimeSiteObserved,
    /// `site`, as `halk predict` writes.
    Site,
}

/// Takes results in any order and writes them in input order, with empty cells for rows that have none.
///
/// A result is held only until the rows before it are written, so a table in time order streams.
pub struct PredictionWriter<'a, W> {
    input: InputRows<'a>,
    out: W,
    echo: Echo,
    extras: usize,
    buffer: String,
    /// The first row that lacks its result, and whether its first cells are in the buffer.
    next: u64,
    started: bool,
    /// The last cells of rows whose turn has not come.
    early: BTreeMap<u64, Box<str>>,
    cells: String,
}

impl<'a, W: Write> PredictionWriter<'a, W> {
    /// A writer whose columns are those of `echo`, then `prediction`, then `extras`. It does its own buffering.
    pub fn new(table: &'a Table, out: W, echo: Echo, extras: &[impl AsRef<str>]) -> Self {
        let mut buffer =
            String::from(if echo == Echo::Site { "site" } else { "time,site,observed" }) + ",prediction";
        extras.iter().for_each(|name| push_cell(Cell::Text(name.as_ref()), &mut buffer));
        buffer.push('\n');
        let (input, early, cells) = (table.input_rows(), BTreeMap::new(), String::new());
        Self { input, out, echo, extras: extras.len(), buffer, next: 0, started: false, early, cells }
    }

    /// Gives the result for one of [`Batch::rows`](crate::Batch::rows): a number or a class, and a number for
    /// each extra column. NaN is written as an empty cell.
    pub fn write(&mut self, row: u64, prediction: Cell<'_>, extras: &[f64]) -> Result<()> {
        self.cells.clear();
        push_cell(prediction, &mut self.cells);
        for index in 0..self.extras {
            push_cell(extras.get(index).map_or(Cell::Missing, |&extra| Cell::Number(extra)), &mut self.cells);
        }
        self.catch_up(false)?;
        if self.started && row == self.next {
            self.buffer.push_str(&self.cells);
            self.end_row()
        } else {
            self.early.insert(row, self.cells.as_str().into());
            Ok(())
        }
    }

    /// Writes the remaining rows, and gives the output back.
    pub fn finish(mut self) -> Result<W> {
        self.catch_up(true)?;
        self.out.write_all(self.buffer.as_bytes()).and_then(|()| self.out.flush()).map_err(cannot_write)?;
        Ok(self.out)
    }

    /// Writes rows until one is reached whose result is still to come.
    fn catch_up(&mut self, to_the_end: bool) -> Result<()> {
        loop {
            let mut skipped = false;
            if !self.started {
                let Some(row) = self.input.next_row()? else { return Ok(()) };
                if self.echo == Echo::Site {
                    self.buffer.push_str(&escape_text(row.site));
                } else {
                    self.buffer.push_str(&escape_text(row.time));
                    push_cell(Cell::Text(row.site), &mut self.buffer);
                    push_cell(row.observed, &mut self.buffer);
                }
                (self.started, skipped) = (true, row.skipped);
            }
            match self.early.remove(&self.next) {
                Some(cells) => self.buffer.push_str(&cells),
                None if skipped || to_the_end => {
                    self.buffer.extend(std::iter::repeat_n(',', 1 + self.extras))
                }
                None => return Ok(()),
            }
            self.end_row()?;
        }
    }

    fn end_row(&mut self) -> Result<()> {
        self.buffer.push('\n');
        (self.next, self.started) = (self.next + 1, false);
        if self.buffer.len() >= BUFFER_BYTES {
            self.out.write_all(self.buffer.as_bytes()).map_err(cannot_write)?;
            self.buffer.clear();
        }
        Ok(())
    }
}

fn cannot_write(cause: std::io::Error) -> Error {
    Error::Io { action: "write the predictions", cause }
}

/// Appends a comma and a cell.
fn push_cell(cell: Cell<'_>, out: &mut String) {
    out.push(',');
    match cell {
        Cell::Text(text) => out.push_str(&escape_text(text)),
        Cell::Number(number) if !number.is_nan() => number::write(number, out),
        other => out.push_str(other.text(&mut String::new())),
    }
}
