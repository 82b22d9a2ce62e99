//! CSV, TSV and their kin. A long file is split on a second thread, which also parses cells while it is ahead.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::block::Block;
use super::layout::Layout;
use super::memo::Memo;
use super::splitter::Splitter;
use super::text::Text;
use super::{Bound, Expected, Remarks, Sheet};
use crate::cell::{Cell, Value};
use crate::error::{Error, Place, Result};
use crate::options::Decimal;

/// Blocks that may wait to be used.
const AHEAD: usize = 32;

pub(super) struct Delimited {
    name: String,
    layout: Layout,
    block: Block,
    memo: Memo,
    /// The splitter is either here or on its thread.
    splitter: Option<Splitter>,
    worker: Option<Worker>,
}

struct Worker {
    filled: Receiver<Block>,
    used: SyncSender<Block>,
    /// How many blocks are in `filled`.
    waiting: Arc<AtomicUsize>,
    thread: JoinHandle<Result<Splitter>>,
}

impl Delimited {
    pub fn open(text: Text, expected: &Expected<'_>) -> Result<Self> {
        let (name, memo) = (text.whole().source, Memo::new(text.window.len()));
        let splitter = Splitter::open(text, expected)?;
        Ok(Self {
            name,
            layout: splitter.layout.clone(),
            block: Block::default(),
            memo,
            splitter: Some(splitter),
            worker: None,
        })
    }
}

impl Worker {
    fn start(mut splitter: Splitter, columns: Vec<Bound>) -> Result<Self> {
        let ((send, filled), (used, spare)) = (sync_channel(AHEAD), sync_channel(AHEAD));
        let (waiting, mut memo) = (Arc::new(AtomicUsize::new(0)), Memo::new(usize::MAX));
        let sent = Arc::clone(&waiting);
        let work = move || loop {
            let mut block: Block = spare.try_recv().unwrap_or_default();
            splitter.fill(&mut block)?;
            if block.lines.is_empty() {
                return Ok(splitter);
            }
            // Whichever thread has time to spare does the parsing.
            if sent.load(Relaxed) >= AHEAD / 4 {
                block.parse_ahead(&columns, &mut memo);
            }
            sent.fetch_add(1, Relaxed);
            if send.send(block).is_err() {
                return Ok(splitter);
            }
        };
        let thread = std::thread::Builder::new().name("split".into()).spawn(work);
        Ok(Self {
            filled,
            used,
            waiting,
            thread: thread.map_err(|cause| Error::Io { action: "start a thread", cause })?,
        })
    }
}

impl Sheet for Delimited {
    fn columns(&self) -> &[String] {
        &self.layout.columns
    }

    fn next_block(&mut self, wanted: &[Bound]) -> Result<usize> {
        if let Some(splitter) = self.splitter.take_if(|splitter| splitter.has_more_to_read()) {
            self.worker = Some(Worker::start(splitter, wanted.to_vec())?);
        }
        if let Some(worker) = &self.worker
            && let Ok(block) = worker.filled.recv()
        {
            worker.waiting.fetch_sub(1, Relaxed);
            _ = worker.used.try_send(std::mem::replace(&mut self.block, block));
            return Ok(self.block.lines.len());
        }
        if let Some(worker) = self.worker.take() {
            self.splitter =
                Some(worker.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        let Some(splitter) = &mut self.splitter else { return Ok(0) };
        splitter.fill(&mut self.block)?;
        Ok(self.block.lines.len())
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        Cell::Text(self.block.cell(row, column))
    }

    fn whole(&self) -> Place {
        Place::whole(&self.name)
    }

    fn place(&self, row: usize) -> Place {
        Place::line(&self.name, self.block.lines[row])
    }

    fn values(&mut self, index: usize, bound: Bound, values: &mut [Value]) -> Result<(), (usize, String)> {
        match self.block.values.chunks(values.len()).nth(index) {
            Some(parsed) => values.copy_from_slice(parsed),
            None => self.block.parse(bound, &mut self.memo, values)?,
        }
        Ok(())
    }

    fn decimal(&self, column: usize) -> Option<Decimal> {
        self.layout.decimals[column]
    }

    fn remark(&self, remarks: &mut Remarks) {
        self.splitter.iter().for_each(|splitter| splitter.remark(remarks));
    }
}
