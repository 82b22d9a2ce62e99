//! CSV, TSV and their kin.

use super::Sheet;
use super::layout::Layout;
use super::record::Record;
use super::text::{Text, line_ends};
use crate::cell::{Cell, Value, trim};
use crate::error::{Place, Result};
use crate::limits;
use crate::names::{count, key, quoted};
use crate::options::Decimal;
use crate::time::is_date;

pub(super) struct Delimited {
    text: Text,
    layout: Layout,
    record: Record,
    /// The line on which the current row starts.
    line: u64,
    /// Cells up to the last column that has a name.
    named: usize,
    /// Lines among the rows that were not data, and the first of them.
    passed: u64,
    first_passed: Option<(u64, String)>,
}

impl Delimited {
    pub fn open(mut text: Text, expected: &[&str]) -> Result<Self> {
        let layout = loop {
            match Layout::find(&text.window, expected) {
                Some(layout) => break layout,
                None if text.window.len() <= limits::LINE_BYTES && text.extend()? => {}
                None if text.window.trim().is_empty() => return Err(text.whole().error("it is empty")),
                None => return Err(text.whole().error("it has no header with the names of the columns")),
            }
        };
        text.line += line_ends(&text.window.as_bytes()[..layout.body]);
        text.position = layout.body;
        let named = layout.columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        Ok(Self {
            line: text.line,
            text,
            layout,
            record: Record::default(),
            named,
            passed: 0,
            first_passed: None,
        })
    }

    /// Splits the next record, whatever it holds.
    #[inline]
    fn next_record(&mut self) -> Result<bool> {
        let text = &mut self.text;
        loop {
            self.line = text.line;
            if let Some(extent) = self.record.split(&text.window, text.position, self.layout.delimiter) {
                text.position += extent.bytes;
                text.line += extent.lines;
                return Ok(true);
            }
            let unclosed = text.rest().len();
            if unclosed > limits::LINE_BYTES || !text.extend()? {
                let error = || text.place(text.line).error("a quote opens in this row and never closes");
                return if unclosed == 0 { Ok(false) } else { Err(error()) };
            }
        }
    }

    fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.cells(&self.text.window)
    }

    fn is_last(&self) -> bool {
        let blank = |c: char| c.is_whitespace() || c == char::from(self.layout.delimiter);
        self.text.ended && self.text.rest().chars().all(blank)
    }

    /// Whether the record is a header again, as where files were joined, or a row of totals at the end.
    #[inline]
    fn is_header_or_total(&self, first: &str) -> bool {
        first == self.layout.columns[0] && self.cells().eq(&self.layout.columns)
            || self.is_last() && ["total", "totals", "grandtotal", "sum"].contains(&key(first).as_str())
    }

    /// Whether a record with the wrong number of cells is a row. Fails unless it is clear what it is.
    fn is_ragged_row(&self, first: &str) -> Result<bool> {
        let (cells, columns) = (self.record.len(), self.layout.columns.len());
        if cells >= self.named && self.cells().skip(columns).all(str::is_empty) {
            return Ok(true);
        }
        let remark =
            first.starts_with('#') || cells == 1 && Value::of_text(first).is_word() && !is_date(first);
        let cut_off = cells < columns && self.text.ends_abruptly && self.is_last();
        if remark || cut_off {
            return Ok(false);
        }
        let help = if cells > columns { "; a cell that holds the delimiter needs quotes" } else { "" };
        let cells = count(cells as u64, "cell");
        Err(self.place().error(format!("the row has {cells}, but the header has {columns}{help}")))
    }
}

impl Sheet for Delimited {
    fn columns(&self) -> &[String] {
        &self.layout.columns
    }

    fn advance(&mut self) -> Result<bool> {
        while self.next_record()? {
            let first = trim(self.record.cell(&self.text.window, 0));
            if first.is_empty() && self.cells().all(str::is_empty) {
                continue;
            }
            let whole = self.record.len() == self.layout.columns.len();
            if !self.is_header_or_total(first) && (whole || self.is_ragged_row(first)?) {
                return Ok(true);
            }
            self.passed += 1;
            self.first_passed.get_or_insert_with(|| (self.line, quoted(first)));
        }
        Ok(false)
    }

    #[inline]
    fn cell(&self, column: usize) -> Cell<'_> {
        Cell::Text(self.record.cell(&self.text.window, column))
    }

    fn place(&self) -> Place {
        self.text.place(self.line)
    }

    fn decimal(&self, column: usize) -> Option<Decimal> {
        self.layout.decimals[column]
    }

    fn notes(&self) -> Vec<String> {
        let passed = self.first_passed.iter().map(|(line, start)| {
            format!(
                "passed over {} with no full row of data, from line {line} ({start})",
                count(self.passed, "line")
            )
        });
        self.layout.notes.iter().cloned().chain(passed).collect()
    }
}
