//! A node's state folder.
//!
//! Checkpoint N + 1 is checkpoint N with journal N applied. The last two of each are kept, so the loss of
//! either checkpoint loses nothing.

mod journal;

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::host::Nobody;
use crate::mesh::frame;
use crate::state::{Event, State, misfit};
use crate::{Error, Result, files};
use journal::Journal;

/// A journal gives way to a checkpoint once it is larger than this, and than the last checkpoint.
const JOURNAL_BYTES: u64 = 4 << 20;
const CHECKPOINT: &str = "checkpoint-";
const JOURNAL: &str = "journal-";

/// The state as the files hold it.
pub(crate) struct Recovered {
    pub state: State,
    generation: u64,
    /// The length of the last journal's whole records.
    whole: u64,
    /// The files that are damaged.
    damaged: Vec<PathBuf>,
}

/// Reads the newest good checkpoint and replays the journals after it. It writes nothing.
pub(crate) fn recover(folder: &Path) -> Result<Option<Recovered>> {
    let (checkpoints, journals) = (generations(folder, CHECKPOINT)?, generations(folder, JOURNAL)?);
    let Some(&generation) = checkpoints.iter().chain(&journals).max() else { return Ok(None) };
    let (mut damaged, mut faults) = (Vec::new(), Vec::new());
    for &base in checkpoints.iter().rev() {
        let path = numbered(folder, CHECKPOINT, base);
        match State::read(&path) {
            Ok(state) => {
                faults.iter().for_each(|fault| {
                    tracing::error!(fault, "going on from the checkpoint before, and its journal")
                });
                return replay(folder, base, Recovered { state, generation, whole: 0, damaged }).map(Some);
            }
            Err(fault) => faults.push(fault.to_string()),
        }
        damaged.push(path);
    }
    faults.push(format!(
        "{} has no good checkpoint; restore the folder from a backup, or remove it to start afresh",
        folder.display()
    ));
    Err(Error::Input(faults.join("; ")))
}

fn replay(folder: &Path, base: u64, mut recovered: Recovered) -> Result<Recovered> {
    for generation in base..=recovered.generation {
        let path = numbered(folder, JOURNAL, generation);
        let contents = journal::read(&path)?;
        for event in frame::take_all::<Event<'_>>(&contents.events) {
            recovered.state.apply(&event.map_err(|_| misfit())?, &mut Nobody)?;
        }
        recovered.whole = contents.whole;
        if contents.damaged {
            tracing::error!(file = %path.display(), byte = contents.whole, "the journal is damaged, and what followed is lost");
            recovered.damaged.push(path);
            break;
        }
    }
    Ok(recovered)
}

fn numbered(folder: &Path, kind: &str, generation: u64) -> PathBuf {
    folder.join(format!("{kind}{generation:08}"))
}

/// The numbers of the files of one kind, in rising order.
fn generations(folder: &Path, kind: &str) -> Result<Vec<u64>> {
    let mut numbers = Vec::new();
    if folder.exists() {
        for entry in fs::read_dir(folder).map_err(files::cannot("read", folder))? {
            let name = entry.map_err(files::cannot("read", folder))?.file_name();
            numbers.extend(name.to_str().and_then(|name| name.strip_prefix(kind)?.parse::<u64>().ok()));
        }
    }
    numbers.sort_unstable();
    Ok(numbers)
}

/// Proof that this process alone writes to a state folder.
pub(crate) struct Lock(#[expect(dead_code, reason = "closing the file releases the lock")] File);

impl Lock {
    pub fn is_held(folder: &Path) -> bool {
        File::open(folder.join("lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Waits a moment, since a process that was just killed may still hold the lock.
    pub fn take(folder: &Path) -> Result<Self> {
        files::make_folder(folder)?;
        let path = folder.join("lock");
        let file = File::options()
            .create(true)
            .write(true)
            .truncate(false)
            .open(&path)
            .map_err(files::cannot("open", &path))?;
        for _ in 0..50 {
            match file.try_lock() {
                Ok(()) => return Ok(Self(file)),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(20)),
                Err(TryLockError::Error(cause)) => return Err(files::cannot("lock", &path)(cause)),
            }
        }
        Err(Error::Input(format!("another node is already running on {}", folder.display())))
    }
}

/// Writes events and checkpoints.
pub(crate) struct Store {
    folder: PathBuf,
    generation: u64,
    journal: Journal,
    journal_limit: u64,
    /// Events that have been applied and not yet written.
    events: Vec<u8>,
    sync_every: Duration,
    /// When the oldest event that is not yet safe from a power cut was written.
    unsynced: Option<Instant>,
    syncing: Option<JoinHandle<Result<()>>>,
    _lock: Lock,
}

impl Store {
    /// Goes on from the folder's state, or from `fresh` if it has none.
    pub fn open(
        folder: &Path,
        sync_every: Duration,
        fresh: impl FnOnce() -> Result<State>,
    ) -> Result<(Self, State)> {
        let lock = Lock::take(folder)?;
        remove_leftovers(folder);
        let Recovered { state, mut generation, mut whole, damaged } = match recover(folder)? {
            Some(recovered) => recovered,
            None => {
                let state = fresh()?;
                state.write(&numbered(folder, CHECKPOINT, 1))?;
                Recovered { state, generation: 1, whole: 0, damaged: Vec::new() }
            }
        };
        if !damaged.is_empty() {
            (generation, whole) = (generation + 1, 0);
            state.write(&numbered(folder, CHECKPOINT, generation))?;
            for path in damaged {
                fs::rename(&path, path.with_extension("damaged"))
                    .map_err(files::cannot("set aside", &path))?;
            }
        }
        let journal = Journal::open(numbered(folder, JOURNAL, generation), whole)?;
        files::sync_folder(folder);
        let journal_limit = journal_limit(&numbered(folder, CHECKPOINT, generation));
        let (folder, events) = (folder.to_owned(), Vec::new());
        Ok((
            Self {
                folder,
                generation,
                journal,
                journal_limit,
                events,
                sync_every,
                unsynced: None,
                syncing: None,
                _lock: lock,
            },
            state,
        ))
    }

    /// Notes an event that has been applied. Nothing may be answered for it before [`commit`](Self::commit).
    pub fn record(&mut self, event: &Event<'_>) {
        frame::put(event, &mut self.events);
    }

    pub fn commit(&mut self) -> Result<()> {
        if !self.events.is_empty() {
            self.journal.append(&self.events)?;
            self.events.clear();
            if self.sync_every.is_zero() {
                return self.journal.sync_job()();
            }
            self.unsynced.get_or_insert_with(Instant::now);
        }
        Ok(())
    }

    /// Does what is due between commits: a checkpoint, or a sync on another thread.
    pub fn tend(&mut self, state: &State) -> Result<()> {
        if let Some(finished) = self.syncing.take_if(|thread| thread.is_finished()) {
            finished.join().unwrap_or(Ok(()))?;
        }
        if self.journal.size() > self.journal_limit {
            return self.checkpoint(state);
        }
        if self.syncing.is_none()
            && self.unsynced.take_if(|since| since.elapsed() >= self.sync_every).is_some()
        {
            self.syncing = Some(thread::spawn(self.journal.sync_job()));
        }
        Ok(())
    }

    /// Saves the state whole, unless the last checkpoint is up to date.
    pub fn checkpoint(&mut self, state: &State) -> Result<()> {
        self.commit()?;
        if self.journal.size() == 0 {
            return Ok(());
        }
        let (last, next) = (self.generation, self.generation + 1);
        let path = numbered(&self.folder, CHECKPOINT, next);
        state.write(&path)?;
        self.journal = Journal::open(numbered(&self.folder, JOURNAL, next), 0)?;
        files::sync_folder(&self.folder);
        (self.generation, self.journal_limit, self.unsynced) = (next, journal_limit(&path), None);
        for kind in [CHECKPOINT, JOURNAL] {
            for old in generations(&self.folder, kind)?.into_iter().filter(|generation| *generation < last) {
                let path = numbered(&self.folder, kind, old);
                fs::remove_file(&path).map_err(files::cannot("remove", &path))?;
            }
        }
        Ok(())
    }
}

fn journal_limit(checkpoint: &Path) -> u64 {
    fs::metadata(checkpoint).map_or(0, |file| file.len()).max(JOURNAL_BYTES)
}

/// Removes the temporary files of writes that a crash cut short.
fn remove_leftovers(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(|name| name.starts_with(&format!(".{CHECKPOINT}"))) {
            _ = fs::remove_file(entry.path());
        }
    }
}
