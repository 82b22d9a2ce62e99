//! The envelope of saved files: a magic number, a version, sections, and a checksum.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | the magic number of the kind of file |
//! | 4 | the format version |
//! | 8 + n, repeated | a section: its length, then its bytes |
//! | 4 | the CRC-32 of everything before it |
//!
//! Numbers are little-endian.

use std::io::{BufWriter, Read, Write};
use std::path::Path;

use crate::{Error, OutputFile, Result};

/// A kind of saved file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// What people call it, such as "model".
    pub name: &'static str,
    /// Its first bytes.
    pub magic: [u8; 8],
    /// The version that is written, and the newest that is read.
    pub version: u32,
}

impl Format {
    /// Writes sections to a stream.
    pub fn encode<S: AsRef<[u8]>>(
        &self,
        sections: impl IntoIterator<Item = S>,
        mut out: impl Write,
    ) -> std::io::Result<()> {
        let mut checksum = crc32fast::Hasher::new();
        let mut put = |bytes: &[u8]| {
            checksum.update(bytes);
            out.write_all(bytes)
        };
        put(&self.magic)?;
        put(&self.version.to_le_bytes())?;
        for section in sections {
            put(&(section.as_ref().len() as u64).to_le_bytes())?;
            put(section.as_ref())?;
        }
        out.write_all(&checksum.finalize().to_le_bytes())?;
        out.flush()
    }

    /// Writes sections to a file, which is replaced whole or not at all.
    pub fn write<S: AsRef<[u8]>>(&self, path: &Path, sections: impl IntoIterator<Item = S>) -> Result<()> {
        let mut file = OutputFile::create(path)?;
        self.encode(sections, BufWriter::new(&mut file)).map_err(Error::writing(path))?;
        file.commit()
    }

    /// The bytes of a file, for [`decode`](Self::decode). Reading stops early if it is of another kind.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let read = || {
            let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
            (&mut file).take(8).read_to_end(&mut bytes)?;
            if bytes == self.magic {
                file.read_to_end(&mut bytes)?;
            }
            Ok(bytes)
        };
        read().map_err(|source| Error::Read { path: path.to_owned(), source })
    }

    /// Checks the bytes of a file called `origin`, and returns its version and its sections.
    pub fn decode<'a>(&self, bytes: &'a [u8], origin: &str) -> Result<(u32, Vec<&'a [u8]>)> {
        let Some(rest) = bytes.strip_prefix(&self.magic) else {
            return Err(Error::Input(format!("{origin} is not a halk {}", self.name)));
        };
        let damaged = || self.damaged(origin);
        let (version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
        let version = u32::from_le_bytes(*version);
        if version > self.version {
            return Err(Error::Input(format!(
                "{origin} has {} format version {version}, which is newer than this halk reads ({}); upgrade halk",
                self.name, self.version
            )));
        }
        let (mut rest, checksum) = rest.split_last_chunk().ok_or_else(damaged)?;
        if version == 0 || crc32fast::hash(&bytes[..bytes.len() - 4]) != u32::from_le_bytes(*checksum) {
            return Err(damaged());
        }
        let mut sections = Vec::new();
        while !rest.is_empty() {
            let (length, after) = rest.split_first_chunk().ok_or_else(damaged)?;
            let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| damaged())?;
            let (section, after) = after.split_at_checked(length).ok_or_else(damaged)?;
            sections.push(section);
            rest = after;
        }
        Ok((version, sections))
    }

    /// The error for a file whose content is not what was written.
    pub fn damaged(&self, origin: &str) -> Error {
        Error::Input(format!(
            "{origin} is damaged: the {} was truncated or altered after it was saved",
            self.name
        ))
    }
}
