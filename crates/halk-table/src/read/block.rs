//! Some rows of delimited text, with the position of every cell.

use std::ops::Range;

use wide::u8x16;

use super::Bound;
use super::memo::Memo;
use crate::cell::Value;

/// Bytes of text in one block: few enough to stay in the processor's cache.
pub(super) const BLOCK_BYTES: usize = 32 << 10;

#[derive(Debug, Default)]
pub(super) struct Block {
    width: usize,
    /// Where each cell starts, row after row, and where the next would. One byte parts each cell from the next.
    starts: Vec<u32>,
    /// The line on which each row starts.
    pub lines: Vec<u64>,
    text: String,
    /// The columns that were parsed in advance, one after another.
    pub values: Vec<Value>,
}

impl Block {
    pub fn clear(&mut self, width: usize) {
        self.width = width;
        self.starts.clear();
        self.lines.clear();
        self.text.clear();
        self.values.clear();
    }

    pub fn is_full(&self) -> bool {
        self.text.len() >= BLOCK_BYTES
    }

    /// The last cell of a line may end in a carriage return.
    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &str {
        &self.text[self.span(row, column)]
    }

    #[inline]
    fn span(&self, row: usize, column: usize) -> Range<usize> {
        let at = row * self.width + column;
        self.starts[at] as usize..self.starts[at + 1] as usize - 1
    }

    /// Parses a column. A fault comes with its row.
    pub fn parse(&self, bound: Bound, memo: &mut Memo, values: &mut [Value]) -> Result<(), (usize, String)> {
        let cells = self.starts[bound.column..].windows(2).step_by(self.width);
        for (row, (value, cell)) in values.iter_mut().zip(cells).enumerate() {
            let cell = cell[0] as usize..cell[1] as usize - 1;
            *value = memo.read(&self.text, cell, bound.decimal).map_err(|fault| (row, fault))?;
        }
        Ok(())
    }

    /// Parses the `wanted` columns in advance. It stops before one with a fault, which is met again later.
    pub fn parse_ahead(&mut self, wanted: &[Bound], memo: &mut Memo) {
        let (mut values, rows) = (std::mem::take(&mut self.values), self.lines.len());
        values.resize(wanted.len() * rows, Value::MISSING);
        let columns = wanted.iter().zip(values.chunks_mut(rows));
        let parsed = columns.map_while(|(&bound, values)| self.parse(bound, memo, values).ok()).count();
        values.truncate(parsed * rows);
        self.values = values;
    }

    /// Adds a row by copying its cells. Any that it lacks are empty.
    pub fn copy_row<'a>(&mut self, line: u64, cells: impl Iterator<Item = &'a str>) {
        if self.starts.is_empty() {
            self.starts.push(0);
        }
        for cell in cells.chain(std::iter::repeat("")).take(self.width) {
            self.text.push_str(cell);
            self.text.push('\n');
            self.starts.push(self.text.len() as u32);
        }
        self.lines.push(line);
    }

    /// Fills an empty block with the first lines of `window`, for as long as they are plain: no quotes,
    /// the header's number of cells, and a first cell that `is_usual`. Gives their length.
    ///
    /// Nearly every line is plain, and these are split 64 bytes at a time.
    pub fn take_plain_lines(
        &mut self,
        window: &str,
        first_line: u64,
        delimiter: u8,
        is_usual: impl Fn(&str) -> bool,
    ) -> usize {
        let text = window.as_bytes();
        let ahead = &text[..text.len().min(BLOCK_BYTES)];
        let unquoted = &ahead[..memchr::memchr(b'"', ahead).unwrap_or(ahead.len())];
        self.starts.push(0);
        for (bytes, start) in unquoted.as_chunks().0.iter().zip((1..).step_by(64)) {
            let mut found = cell_ends(bytes, delimiter);
            self.starts.extend((0..found.count_ones()).map(|_| {
                let at = found.trailing_zeros();
                found &= found - 1;
                start + at
            }));
        }

        let (mut rows, mut end, mut returns) = (0, 0, 0);
        while let Some(&next) = self.starts.get((rows + 1) * self.width) {
            let line = &text[end..next as usize];
            if !line.ends_with(b"\n") || !is_usual(&window[self.span(rows, 0)]) {
                break;
            }
            (rows, end, returns) = (rows + 1, next as usize, returns + usize::from(line.ends_with(b"\r\n")));
        }
        // Any other line end would mean that short lines have added up to the width of one.
        let count = |byte| memchr::memchr_iter(byte, &text[..end]).count();
        if rows == 0 || count(b'\n') != rows || count(b'\r') != returns {
            self.starts.clear();
            return 0;
        }
        self.text.push_str(&window[..end]);
        self.lines.extend((first_line..).take(rows));
        end
    }
}

/// A bit for each byte that is a delimiter or a line feed.
#[inline]
fn cell_ends(bytes: &[u8; 64], delimiter: u8) -> u64 {
    bytes.as_chunks().0.iter().rfold(0, |found, &lane| {
        let lane = u8x16::from_array(lane);
        let ends = lane.simd_eq(u8x16::splat(delimiter)) | lane.simd_eq(u8x16::splat(b'\n'));
        found << 16 | u64::from(ends.to_bitmask())
    })
}
