//! Splitting delimited text into cells.
//!
//! This follows RFC 4180, and also allows padding around quoted cells and any line end. A line with no quote,
//! which is nearly every line, is split where it lies.

use super::text::line_ends;

/// The cells of one row.
#[derive(Debug, Default)]
pub(super) struct Record {
    /// Cell `i` runs from `starts[i]` to one byte before `starts[i + 1]`. Entries past `length` are spare.
    starts: Vec<usize>,
    length: usize,
    /// Whether the cells are in `unquoted`, and not in the text that was split.
    copied: bool,
    unquoted: String,
}

/// How much text a record took.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub bytes: usize,
    pub lines: u64,
}

impl Record {
    #[inline]
    pub fn len(&self) -> usize {
        self.length
    }

    /// A cell, given the text that was split. Cells past the last are empty.
    #[inline]
    pub fn cell<'a>(&'a self, text: &'a str, index: usize) -> &'a str {
        if index >= self.length {
            return "";
        }
        &(if self.copied { &self.unquoted } else { text })[self.starts[index]..self.starts[index + 1] - 1]
    }

    pub fn cells<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        (0..self.length).map(|index| crate::cell::trim(self.cell(text, index)))
    }

    /// Splits the record that starts at `from`. Gives `None` if the text ends before the record does.
    #[inline]
    pub fn split(&mut self, text: &str, from: usize, delimiter: u8) -> Option<Extent> {
        let bytes = &text.as_bytes()[from..];
        let end = memchr::memchr3(b'\n', b'\r', b'"', bytes)?;
        self.copied = bytes[end] == b'"' || delimiter == b' ';
        let (end, lines) = if self.copied {
            let end = self.unquote(&text[from..], delimiter)?;
            (end, 1 + line_ends(&bytes[..end]))
        } else {
            self.find_starts(&bytes[..end], from, delimiter);
            (end, 1)
        };
        Some(Extent { bytes: end + if bytes[end..].starts_with(b"\r\n") { 2 } else { 1 }, lines })
    }

    #[inline]
    fn find_starts(&mut self, line: &[u8], offset: usize, delimiter: u8) {
        if self.starts.len() < line.len() + 2 {
            self.starts.resize(line.len() + 2, 0);
        }
        let starts = &mut self.starts[..];
        starts[0] = offset;
        let mut cells = 1;
        // Writing at every byte costs less than a branch that cannot be predicted.
        for (at, &byte) in line.iter().enumerate() {
            starts[cells] = offset + at + 1;
            cells += usize::from(byte == delimiter);
        }
        starts[cells] = offset + line.len() + 1;
        self.length = cells;
    }

    /// Copies the cells out without their quotes, and gives the position of the line end.
    fn unquote(&mut self, text: &str, delimiter: u8) -> Option<usize> {
        self.unquoted.clear();
        self.starts.clear();
        self.starts.push(0);
        let mut rest = text;
        loop {
            rest = rest.trim_start_matches(' ');
            while let Some(inside) = rest.strip_prefix('"') {
                let (part, after) = inside.split_once('"')?;
                self.unquoted.push_str(part);
                if after.starts_with('"') {
                    self.unquoted.push('"');
                }
                rest = after;
            }
            let end = rest.bytes().position(|byte| [delimiter, b'\n', b'\r'].contains(&byte))?;
            self.unquoted.push_str(&rest[..end]);
            self.unquoted.push('\n');
            self.starts.push(self.unquoted.len());
            if rest.as_bytes()[end] != delimiter {
                self.length = self.starts.len() - 1;
                return Some(text.len() - rest.len() + end);
            }
            rest = &rest[end + 1..];
        }
    }
}
