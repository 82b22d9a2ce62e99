//! The file of events since the last checkpoint.
//!
//! After an 8-byte name and a version come records: a length, that length's CRC-32, the content's CRC-32
//! (each four bytes, little-endian), and the content. A record is written by one call, so a crash can only
//! cut the last one short.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Result, files};

const NAME: &[u8; 8] = b"HALKJRNL";
const VERSION: u32 = 1;
const START: usize = NAME.len() + 4;
const RECORD_HEAD: usize = 12;

/// What a journal file holds.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Contents {
    /// The content of all whole records, end to end.
    pub events: Vec<u8>,
    /// The length of the file up to the end of those.
    pub whole: u64,
    /// Whether what follows is worse than a record that was cut short.
    pub damaged: bool,
}

/// Reads a journal. One that was never made is empty.
pub(crate) fn read(path: &Path) -> Result<Contents> {
    let bytes = match fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
        bytes => bytes.map_err(files::cannot("read", path))?,
    };
    let word = |at: usize| bytes.get(at..)?.first_chunk().copied().map(u32::from_le_bytes);
    match word(NAME.len()) {
        None => return Ok(Contents::default()),
        Some(_) if !bytes.starts_with(NAME) => return Ok(Contents { damaged: true, ..Contents::default() }),
        Some(VERSION) => {}
        Some(version) => {
            return Err(files::fault(
                path,
                format!("this journal has version {version}; it needs a later halk"),
            ));
        }
    }
    let (mut events, mut at) = (Vec::new(), START);
    let damaged = loop {
        let [Some(length), Some(length_sum), Some(sum)] = [at, at + 4, at + 8].map(word) else { break false };
        if crc32fast::hash(&length.to_le_bytes()) != length_sum {
            // After a power cut, a file may end in blocks that were never written.
            break bytes[at..].iter().any(|byte| *byte != 0);
        }
        let Some(content) = bytes[at + RECORD_HEAD..].get(..length as usize) else { break false };
        if crc32fast::hash(content) != sum {
            break true;
        }
        events.extend_from_slice(content);
        at += RECORD_HEAD + content.len();
    };
    Ok(Contents { events, whole: at as u64, damaged })
}

/// A journal that is being written.
#[derive(Debug)]
pub(crate) struct Journal {
    path: PathBuf,
    file: Arc<File>,
    length: u64,
    record: Vec<u8>,
}

impl Journal {
    /// Goes on after the first `whole` bytes of a file, which are none in a new one.
    pub fn open(path: PathBuf, whole: u64) -> Result<Self> {
        let open = || {
            File::options().create(true).write(true).truncate(false).open(&path)?.set_len(whole)?;
            let mut file = File::options().append(true).open(&path)?;
            if whole == 0 {
                file.write_all(&[&NAME[..], &VERSION.to_le_bytes()].concat())?;
            }
            Ok(file)
        };
        let file = Arc::new(open().map_err(files::cannot("write", &path))?);
        Ok(Self { path, file, length: whole.max(START as u64), record: Vec::new() })
    }

    /// Hands events to the operating system, after which they survive the end of this process.
    pub fn append(&mut self, events: &[u8]) -> Result<()> {
        let length = u32::try_from(events.len()).expect("a record holds one turn's events").to_le_bytes();
        self.record.clear();
        self.record.extend(length);
        self.record
            .extend([&length[..], events].map(crc32fast::hash).iter().flat_map(|sum| sum.to_le_bytes()));
        self.record.extend_from_slice(events);
        self.length += self.record.len() as u64;
        (&*self.file).write_all(&self.record).map_err(files::cannot("write", &self.path))
    }

    /// The bytes of its records.
    pub fn size(&self) -> u64 {
        self.length - START as u64
    }

    /// A job that makes everything appended so far survive a power cut.
    pub fn sync_job(&self) -> impl FnOnce() -> Result<()> + Send + use<> {
        let (file, path) = (self.file.clone(), self.path.clone());
        move || file.sync_data().map_err(files::cannot("write", &path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_loses_only_its_record_and_a_flipped_bit_is_damage() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        let mut journal = Journal::open(path.clone(), 0).unwrap();
        ["one", "two"].iter().for_each(|events| journal.append(events.as_bytes()).unwrap());
        let bytes = fs::read(&path).unwrap();
        for cut in 0..=bytes.len() {
            fs::write(&path, &bytes[..cut]).unwrap();
            let kept = &"onetwo"[..3 * (cut.saturating_sub(START) / (RECORD_HEAD + 3))];
            Journal::open(path.clone(), read(&path).unwrap().whole).unwrap().append(b"!").unwrap();
            let Contents { events, damaged, .. } = read(&path).unwrap();
            assert_eq!((events, damaged), (format!("{kept}!").into_bytes(), false));
        }
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 4;
            fs::write(&path, flipped).unwrap();
            assert!(read(&path).map_or(true, |contents| contents.damaged), "byte {at}");
        }
    }
}
