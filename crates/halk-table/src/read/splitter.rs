//! Cutting delimited text into blocks of rows, and passing over the lines that are not rows.

use super::block::{BLOCK_BYTES, Block};
use super::layout::Layout;

use super::record::Record;
use super::text::{Text, line_ends};
use super::{Expected, Remarks};
use crate::cell::{Value, trim};
use crate::error::Result;
use crate::limits;
use crate::names::{count, key, quoted};
use crate::time::is_date;

pub(super) struct Splitter {
    text: Text,
    pub layout: Layout,
    record: Record,

    /// The line on which the record starts.
    line: u64,
    /// The fewest cells that a row may have.
    needed: usize,
    /// Lines among the rows that are plainly not data, and those that may be damaged rows.
    harmless: Passed,
    doubtful: Passed,
}

/// What a line below the header is.
enum Verdict {
    Row,
    Harmless,
    Doubtful,
}

/// How many lines were passed over, and the number and start of the first.
#[derive(Default)]
struct Passed(u64, Option<(u64, String)>);

impl Splitter {
    pub fn open(mut text: Text, expected: &Expected<'_>) -> Result<Self> {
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

            needed: if expected.typed_by_hand { 1 } else { named },
            harmless: Passed::default(),
            doubtful: Passed::default(),
        })
    }

    /// Splits the next record, whatever it holds.
    fn next_record(&mut self) -> Result<bool> {
        let text = &mut self.text;
        loop {
            self.line = text.line;
            if let Some(extent) = self.record.split(text.rest(), self.layout.delimiter) {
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

    fn is_last(&self) -> bool {
        let blank = |c: char| c.is_whitespace() || c == char::from(self.layout.delimiter);
        self.text.ended && self.text.rest().chars().all(blank)
    }

    /// Whether the record is a header again, as where files were joined, or a row of totals at the end.
    fn is_header_or_total(&self, first: &str) -> bool {
        first == self.layout.columns[0] && self.record.cells().eq(&self.layout.columns)
            || self.is_last() && ["total", "totals", "grandtotal", "sum"].contains(&key(first).as_str())
    }

    /// Fails on a record that looks like a row, but whose cells may have slipped into other columns.
    fn judge(&self, first: &str) -> Result<Verdict> {
        let (cells, columns) = (self.record.len(), self.layout.columns.len());
        if self.is_header_or_total(first) || cells != columns && first.starts_with(['#', '`']) {
            return Ok(Verdict::Harmless);
        }
        if cells == columns || cells >= self.needed && self.record.cells().skip(columns).all(str::is_empty) {
            return Ok(Verdict::Row);
        }
        if cells == 1 && Value::of_text(first).is_word() && !is_date(first) {
            let is_footer = self.is_last() && !first.starts_with(char::is_numeric);
            return Ok(if is_footer { Verdict::Harmless } else { Verdict::Doubtful });
        }
        // A logger that is still writing leaves its last line unfinished.
        if cells < columns && self.text.ends_abruptly && self.is_last() {
            return Ok(Verdict::Doubtful);
        }
        let help = if cells > columns { "; a cell that holds the delimiter needs quotes" } else { "" };
        let cells = count(cells as u64, "cell");
        Err(self
            .text
            .place(self.line)
            .error(format!("the row has {cells}, but the header has {columns}{help}")))
    }

    /// Fills the block from lines that need no judging, if the next ones are such.
    fn take_plain_lines(&mut self, block: &mut Block) {
        let Self { text, layout, .. } = self;
        if text.ended || layout.delimiter == b' ' {
            return;
        }
        let is_usual = |first: &str| !["", layout.columns[0].as_str()].contains(&trim(first));
        text.position += block.take_plain_lines(text.rest(), text.line, layout.delimiter, is_usual);
        text.line += block.lines.len() as u64;
    }

    /// Fills the block record by record.
    fn copy_rows(&mut self, block: &mut Block) -> Result<()> {
        while !block.is_full() && self.next_record()? {
            if self.record.cells().all(str::is_empty) {
                continue;
            }
            let first = self.record.cells().next().unwrap_or_default();
            let passed = match self.judge(first)? {
                Verdict::Row => {
                    block.copy_row(self.line, self.record.cells());
                    continue;
                }
                Verdict::Harmless => &mut self.harmless,
                Verdict::Doubtful => &mut self.doubtful,
            };
            passed.0 += 1;
            passed.1.get_or_insert_with(|| (self.line, quoted(first)));
        }
        Ok(())
    }

    /// Whether the file goes on past what was read as a sample.
    pub fn has_more_to_read(&self) -> bool {
        !self.text.ended
    }

    /// Replaces `block` with the next rows. It is left empty at the end.
    pub fn fill(&mut self, block: &mut Block) -> Result<()> {
        block.clear(self.layout.columns.len());
        if self.text.rest().len() < BLOCK_BYTES {
            self.text.extend()?;
        }
        self.take_plain_lines(block);
        if block.lines.is_empty() {
            self.copy_rows(block)?;
        }
        Ok(())
    }

    pub fn remark(&self, remarks: &mut Remarks) {
        let file = self.text.whole();
        let sentence = |Passed(lines, first): &Passed, lacking| {
            let (line, start) = first.as_ref()?;
            Some(format!(
                "{file}: passed over {} with {lacking}, first line {line} ({start})",
                count(*lines, "line")
            ))
        };
        remarks.notes.extend(self.layout.notes.iter().map(|note| format!("{file}: {note}")));
        remarks.notes.extend(sentence(&self.harmless, "no data"));
        remarks.warnings.extend(sentence(&self.doubtful, "too few cells for a row"));
    }
}
