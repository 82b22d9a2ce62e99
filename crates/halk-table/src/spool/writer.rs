//! Writing chunks to the temporary file while the next ones are parsed.

use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::Chunk;

/// Chunks that may wait to be written.
const WAITING: usize = 8;

#[derive(Debug)]
pub(super) struct Writer {
    full: SyncSender<Chunk>,
    written: Receiver<Chunk>,
    thread: JoinHandle<io::Result<File>>,
}

impl Writer {
    /// The system removes the file when the process ends, however that happens.
    pub fn start() -> io::Result<Self> {
        let mut file = tempfile::tempfile()?;
        let ((full, to_write), (done, written)) = (sync_channel::<Chunk>(WAITING), sync_channel(WAITING));
        let thread = std::thread::Builder::new().name("spool".into()).spawn(move || {
            for chunk in to_write {
                file.write_all(bytemuck::cast_slice(&chunk.words))?;
                file.write_all(&chunk.times)?;
                _ = done.try_send(chunk);
            }
            Ok(file)
        })?;
        Ok(Self { full, written, thread })
    }

    /// Takes a chunk to write, and gives one whose memory can be used again. `None` means that writing has
    /// failed, and [`Self::finish`] has the reason.
    pub fn exchange(&self, chunk: Chunk) -> Option<Chunk> {
        self.full.send(chunk).ok().map(|()| self.written.try_recv().unwrap_or_default())
    }

    pub fn finish(self) -> io::Result<File> {
        drop(self.full);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
