//! Bytes as a window of whole lines of text.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Bytes;
use crate::error::{Error, Place, Result};
use crate::limits;
use crate::names::quoted;

/// Bytes read at a time. The first block is also the sample from which a file's layout is settled.
const BLOCK: u64 = 256 << 10;

pub(super) struct Text {
    name: String,
    bytes: Bytes,
    /// Bytes after the last line end.
    partial: Vec<u8>,
    /// Whole lines, each with its line end.
    pub window: String,
    /// Where the unread part of the window starts, and the number of that line.
    pub position: usize,
    pub line: u64,
    pub ended: bool,
    /// Whether the file's last line had no line end.
    pub ends_abruptly: bool,
}

pub(super) fn unreadable(name: &str, cause: &io::Error) -> Error {
    Place::whole(name).error(format!("cannot read it: {cause}"))
}

/// How many lines end in `text`, under any convention.
pub(super) fn line_ends(text: &[u8]) -> u64 {
    memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n")).count() as u64
}

impl Text {
    pub fn open(name: String, bytes: Bytes, encoding: Option<&str>) -> Result<Self> {
        let encoding = encoding.map(|label| {
            let known = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
            known(label).or_else(|| known(&label.replace(['-', '_'], ""))).ok_or_else(|| {
                let examples = "utf-8, utf-16le, windows-1252, shift_jis or gbk";
                Error::setting(
                    "--encoding",
                    format!("{} is not a known name, such as {examples}", quoted(label)),
                )
            })
        });
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding(encoding.transpose()?)
            .bom_override(true)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(bytes);
        let mut text = Self {
            name,
            bytes: Box::new(decoder),
            partial: Vec::new(),
            window: String::new(),
            position: 0,
            line: 1,
            ended: false,
            ends_abruptly: false,
        };
        text.extend()?;
        if text.window.bytes().take(4).any(|byte| byte == 0) {
            return Err(text
                .place(1)
                .error("this is not UTF-8 text; if it is UTF-16, add --encoding utf-16le"));
        }
        Ok(text)
    }

    pub fn place(&self, line: u64) -> Place {
        Place::line(&self.name, line)
    }

    pub fn whole(&self) -> Place {
        Place::whole(&self.name)
    }

    /// The unread lines of the window.
    #[inline]
    pub fn rest(&self) -> &str {
        &self.window[self.position..]
    }

    /// Drops what was read and appends more lines. Returns false at the end of the file.
    pub fn extend(&mut self) -> Result<bool> {
        self.window.drain(..self.position);
        self.position = 0;
        let next_line = |window: &str| self.line + line_ends(window.as_bytes());
        while !self.ended {
            let read = self.bytes.by_ref().take(BLOCK).read_to_end(&mut self.partial);
            self.ended = (read.map_err(|cause| unreadable(&self.name, &cause))? as u64) < BLOCK;
            if self.ended && self.partial.last().is_some_and(|last| !b"\r\n".contains(last)) {
                self.ends_abruptly = true;
                self.partial.push(b'\n');
            }
            // A carriage return at the very end may be half of a line end.
            let certain = self.partial.strip_suffix(b"\r").filter(|_| !self.ended).unwrap_or(&self.partial);
            if memchr::memchr2(b'\n', b'\r', certain).unwrap_or(certain.len()) > limits::LINE_BYTES {
                let message =
                    format!("the line is longer than the limit of {} MiB", limits::LINE_BYTES >> 20);
                return Err(self.place(next_line(&self.window)).error(message));
            }
            let Some(last) = memchr::memrchr2(b'\n', b'\r', certain) else { continue };
            let lines = std::str::from_utf8(&self.partial[..=last]).map_err(|fault| {
                let line = next_line(&self.window) + line_ends(&self.partial[..fault.valid_up_to()]);
                self.place(line)
                    .error("this is not UTF-8 text; name its encoding, as in --encoding windows-1252")
            })?;
            self.window.push_str(lines);
            self.partial.drain(..=last);
            return Ok(true);
        }
        Ok(false)
    }
}
