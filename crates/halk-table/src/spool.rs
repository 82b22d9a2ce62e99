//! Parsed rows, kept between the passes: in memory at first, then in a temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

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
        Head { spelling: flags as u32, kept: flags & KEPT != 0, passes: flags & PASSES != 0, keys, label }
    }

    /// The length of the row's text in [`Chunk::times`], if its time differs from the row before.
    pub fn new_time(self) -> Option<usize> {
        (self.0[0] & NEW_TIME != 0).then_some(usize::from((self.0[0] >> 32) as u16))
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
    /// The system removes it when the process ends, however that happens.
    file: Option<Mutex<File>>,
    file_length: u64,
}

impl Spool {
    pub fn new(memory: usize) -> Self {
        Self { stored: Vec::new(), open: Chunk::default(), memory_left: memory, file: None, file_length: 0 }
    }

    /// Appends a row. `new_time` is its time as written, if that differs from the row before.
    #[inline]
    pub fn push(&mut self, head: Head, new_time: Option<&str>, values: &[u64]) -> Result<()> {
        if self.open.width != values.len() || self.open.words.len() >= CHUNK_WORDS {
            self.close_chunk()?;
            self.open.width = values.len();
        }
        let mut flags =
            u64::from(head.spelling) | (u64::from(head.kept) * KEPT) | (u64::from(head.passes) * PASSES);
        if let Some(text) = new_time {
            let text = &text[..text.floor_char_boundary(crate::limits::NAME_BYTES)];
            flags |= NEW_TIME | (text.len() as u64) << 32;
            self.open.times.extend_from_slice(text.as_bytes());
        }
        self.open.words.extend_from_slice(&[flags, head.keys[0] as u64, head.keys[1] as u64, head.label.0]);
        self.open.words.extend_from_slice(values);
        Ok(())
    }

    /// Stores the rows that were pushed since the last call.
    pub fn close_chunk(&mut self) -> Result<()> {
        let bytes = self.open.words.len() * 8 + self.open.times.len();
        if bytes == 0 {
            return Ok(());
        }
        if let Some(left) = self.memory_left.checked_sub(bytes) {
            self.memory_left = left;
            self.stored.push(Stored::Memory(self.open.clone()));
        } else {
            self.write_open()
                .map_err(|cause| Error::Io { action: "write a temporary file (see TMPDIR)", cause })?;
            let Chunk { width, words, times } = &self.open;
            let offset = self.file_length;
            self.stored.push(Stored::File { offset, width: *width, words: words.len(), times: times.len() });
            self.file_length += bytes as u64;
        }
        self.open.words.clear();
        self.open.times.clear();
        Ok(())
    }

    fn write_open(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(Mutex::new(tempfile::tempfile()?)),
        };
        let file = file.get_mut().unwrap_or_else(PoisonError::into_inner);
        file.write_all(bytemuck::cast_slice(&self.open.words))?;
        file.write_all(&self.open.times)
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
