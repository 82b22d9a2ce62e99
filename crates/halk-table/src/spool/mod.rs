//! Parsed rows, kept between the passes: in memory at first, then in a temporary file.

mod writer;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

use writer::Writer;

use crate::cell::Value;
use crate::error::{Error, Result};

const CHUNK_WORDS: usize = 32 << 10;
/// Bytes of chunks that stay in memory when the table came from a file.
pub(crate) const MEMORY_BYTES: usize = 4 << 20;
/// Words before a row's values: the head, both readings of the time, and the label.
const FIXED: usize = 4;

const KEPT: u64 = 1 << 63;
const PASSES: u64 = 1 << 62;
const NEW_TIME: u64 = 1 << 61;

/// The fixed part of a row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head {
    /// Which spelling of which site the row has.
    pub spelling: u32,
    /// The length of the row's text in [`Chunk::times`], if its time differs from the row before.
    pub new_time: Option<u16>,
    /// False for a skipped row.
    pub kept: bool,
    /// Whether the row passes the tests of `--where`, those on the time aside.
    pub passes: bool,
    /// The round key with the day first and with the month first. With no time column, the row's number
    /// within its site.
    pub keys: [i64; 2],
    pub label: Value,
}

/// Consecutive rows of the input.
#[derive(Clone, Debug, Default)]
pub(crate) struct Chunk {
    /// Values in each row. Later chunks have more if later files bring new columns.
    width: usize,
    words: Vec<u64>,
    /// The text of each time that differs from the row before.
    pub times: Vec<u8>,
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.words.len() / (FIXED + self.width)
    }

    #[inline]
    pub fn row(&self, index: usize) -> StoredRow<'_> {
        let stride = FIXED + self.width;
        StoredRow(&self.words[index * stride..][..stride])
    }
}

#[derive(Clone, Copy)]
pub(crate) struct StoredRow<'a>(&'a [u64]);

impl StoredRow<'_> {
    #[inline]
    pub fn head(self) -> Head {
        let (flags, keys, label) = (self.0[0], [self.0[1] as i64, self.0[2] as i64], Value(self.0[3]));
        Head {
            spelling: flags as u32,
            new_time: (flags & NEW_TIME != 0).then_some((flags >> 32) as u16),
            kept: flags & KEPT != 0,
            passes: flags & PASSES != 0,
            keys,
            label,
        }
    }

    #[inline]
    pub fn value(self, slot: usize) -> Value {
        self.0.get(FIXED + slot).map_or(Value::MISSING, |&bits| Value(bits))
    }
}

#[derive(Debug)]
enum Stored {
    Memory(Chunk),
    File { offset: u64, width: usize, words: usize, times: usize },
}

#[derive(Debug)]
pub(crate) struct Spool {
    stored: Vec<Stored>,
    open: Chunk,
    memory_left: usize,
    /// The temporary file while it is written, and afterwards.
    writer: Option<Writer>,
    file: Option<Mutex<File>>,
    file_length: u64,
}

impl Spool {
    pub fn new(memory: usize) -> Self {
        Self {
            stored: Vec::new(),
            open: Chunk::default(),
            memory_left: memory,
            writer: None,
            file: None,
            file_length: 0,
        }
    }

    /// Makes ready for a block of rows with this many values each.
    pub fn start_block(&mut self, width: usize) -> Result<()> {
        if self.open.width != width || self.open.words.len() >= CHUNK_WORDS {
            self.close_chunk()?;
            self.open.width = width;
            self.open.words.reserve_exact(CHUNK_WORDS + CHUNK_WORDS / 2);
        }
        Ok(())
    }

    /// Keeps a time as it was written, and gives its length for [`Head::new_time`].
    pub fn push_time(&mut self, text: &str) -> u16 {
        let text = &text[..text.floor_char_boundary(crate::limits::NAME_BYTES)];
        self.open.times.extend_from_slice(text.as_bytes());
        text.len() as u16
    }

    /// Appends the rows of a block, with every value missing.
    pub fn append(&mut self, heads: &[Head]) -> NewRows<'_> {
        let (start, stride) = (self.open.words.len(), FIXED + self.open.width);
        self.open.words.resize(start + heads.len() * stride, Value::MISSING.0);
        let words = &mut self.open.words[start..];
        for (row, head) in words.chunks_exact_mut(stride).zip(heads) {
            let time = head.new_time.map_or(0, |length| NEW_TIME | u64::from(length) << 32);
            let flags = time | (u64::from(head.kept) * KEPT) | (u64::from(head.passes) * PASSES);
            let [first, second] = head.keys.map(|key| key as u64);
            row[..FIXED].copy_from_slice(&[flags | u64::from(head.spelling), first, second, head.label.0]);
        }
        NewRows { words, stride }
    }

    /// Ends the first pass.
    pub fn finish(&mut self) -> Result<()> {
        self.close_chunk()?;
        self.stop_writing()
    }

    fn stop_writing(&mut self) -> Result<()> {
        self.file = self.writer.take().map(Writer::finish).transpose().map_err(cannot_write)?.map(Mutex::new);
        Ok(())
    }

    fn close_chunk(&mut self) -> Result<()> {
        let chunk = std::mem::take(&mut self.open);
        let (width, words, times) = (chunk.width, chunk.words.len(), chunk.times.len());
        let bytes = words * 8 + times;
        if bytes == 0 {
            return Ok(());
        }
        if let Some(left) = self.memory_left.checked_sub(bytes) {
            self.memory_left = left;
            self.stored.push(Stored::Memory(chunk));
            return Ok(());
        }
        self.stored.push(Stored::File { offset: self.file_length, width, words, times });
        self.file_length += bytes as u64;
        let writer = match &mut self.writer {
            Some(writer) => writer,
            none => none.insert(Writer::start().map_err(cannot_write)?),
        };
        let Some(spare) = writer.exchange(chunk) else { return self.stop_writing() };
        self.open = spare;
        self.open.words.clear();
        self.open.times.clear();
        Ok(())
    }

    /// Copies a chunk into `chunk`. Returns false past the last.
    pub fn load(&self, index: usize, chunk: &mut Chunk) -> Result<bool> {
        match (self.stored.get(index), &self.file) {
            (Some(Stored::Memory(stored)), _) => {
                chunk.width = stored.width;
                chunk.words.clone_from(&stored.words);
                chunk.times.clone_from(&stored.times);
            }
            (Some(&Stored::File { offset, width, words, times }), Some(file)) => {
                chunk.width = width;
                chunk.words.resize(words, 0);
                chunk.times.resize(times, 0);
                let mut file = file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(offset))
                    .and_then(|_| file.read_exact(bytemuck::cast_slice_mut(&mut chunk.words)))
                    .and_then(|()| file.read_exact(&mut chunk.times))
                    .map_err(|cause| Error::Io { action: "read a temporary file", cause })?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}

pub(crate) fn cannot_write(cause: io::Error) -> Error {
    Error::Io { action: "write a temporary file (see TMPDIR)", cause }
}

/// Rows that were just appended.
pub(crate) struct NewRows<'a> {
    words: &'a mut [u64],
    stride: usize,
}

impl NewRows<'_> {
    pub fn set_column(&mut self, slot: usize, values: &[Value]) {
        let words = self.words[FIXED + slot..].iter_mut().step_by(self.stride);
        words.zip(values).for_each(|(word, value)| *word = value.0);
    }
}

/// A walk over the rows of a spool, in input order.
#[derive(Debug, Default)]
pub(crate) struct Cursor {
    pub chunk: Chunk,
    /// The current row's position in the chunk, and in the input.
    pub index: usize,
    pub row: u64,
    rows_in_chunk: usize,
    chunks_loaded: usize,
}

impl Cursor {
    /// Moves to the next row, the first at the start. Returns false past the last.
    #[inline]
    pub fn advance(&mut self, spool: &Spool) -> Result<bool> {
        self.row += u64::from(self.chunks_loaded > 0);
        self.index += 1;
        if self.index >= self.rows_in_chunk {
            if !spool.load(self.chunks_loaded, &mut self.chunk)? {
                return Ok(false);
            }
            (self.index, self.rows_in_chunk) = (0, self.chunk.len());
            self.chunks_loaded += 1;
        }
        Ok(true)
    }

    #[inline]
    pub fn current(&self) -> StoredRow<'_> {
        self.chunk.row(self.index)
    }
}
