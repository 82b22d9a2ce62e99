//! Splitting one row of delimited text into cells.
//!
//! This follows RFC 4180, and also allows padding around quoted cells and any line end.

use super::text::line_ends;
use crate::cell::trim;

/// The cells of one row, without their quotes.
#[derive(Debug, Default)]
pub(super) struct Record {
    text: String,
    ends: Vec<usize>,
}

/// How much text a record took.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extent {
    pub bytes: usize,
    pub lines: u64,
}

impl Record {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// The cells, trimmed.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.ends.iter().scan(0, |start, &end| Some(trim(&self.text[std::mem::replace(start, end)..end])))
    }

    /// Splits the record that `text` starts with. Gives `None` if the text ends before the record does.
    pub fn split(&mut self, text: &str, delimiter: u8) -> Option<Extent> {
        self.text.clear();
        self.ends.clear();
        let (mut rest, mut lines) = (text, 1);
        loop {
            rest = rest.trim_start_matches(' ');
            while let Some(inside) = rest.strip_prefix('"') {
                let (part, after) = inside.split_at(inside.bytes().position(|byte| byte == b'"')?);
                lines += line_ends(part.as_bytes());
                self.text.push_str(part);
                rest = &after[1..];
                if rest.starts_with('"') {
                    self.text.push('"');
                }
            }
            let (cell, after) = rest
                .split_at(rest.bytes().position(|byte| byte == delimiter || matches!(byte, b'\n' | b'\r'))?);
            self.text.push_str(cell);
            self.ends.push(self.text.len());
            rest = &after[if after.starts_with("\r\n") { 2 } else { 1 }..];
            if after.as_bytes()[0] != delimiter {
                return Some(Extent { bytes: text.len() - rest.len(), lines });
            }
        }
    }
}
