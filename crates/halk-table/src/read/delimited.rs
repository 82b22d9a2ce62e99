//! CSV, TSV and their kin. A long file is split and parsed on a second thread, a few blocks ahead.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::JoinHandle;

use super::block::Block;
use super::layout::Layout;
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
    /// The splitter is either here or on its thread.
    splitter: Option<Splitter>,
    worker: Option<Worker>,
}

struct Worker {
    filled: Receiver<Block>,
    used: SyncSender<Block>,
    thread: JoinHandle<Result<Splitter>>,
}

impl Delimited {
    pub fn open(text: Text, expected: &Expected<'_>) -> Result<Self> {
        let name = text.whole().source;
        let splitter = Splitter::open(text, expected)?;
        Ok(Self {
            name,
            layout: splitter.layout.clone(),
            block: Block::default(),
            splitter: Some(splitter),
            worker: None,
        })
    }
}

impl Worker {
    fn start(mut splitter: Splitter, columns: Vec<Bound>) -> Result<Self> {
        let ((send, filled), (used, spare)) = (sync_channel(AHEAD), sync_channel(AHEAD));
        let work = move || loop {
            let mut block: Block = spare.try_recv().unwrap_or_default();
            splitter.fill(&mut block, &columns)?;
            if block.lines.is_empty() || send.send(block).is_err() {
                return Ok(splitter);
            }
        };
        let thread = std::thread::Builder::new().name("split".into()).spawn(work);
        Ok(Self {
            filled,
            used,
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
            _ = worker.used.try_send(std::mem::replace(&mut self.block, block));
            return Ok(self.block.lines.len());
        }
        if let Some(worker) = self.worker.take() {
            self.splitter =
                Some(worker.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        let Some(splitter) = &mut self.splitter else { return Ok(0) };
        splitter.fill(&mut self.block, wanted)?;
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

    fn values(&self, index: usize, _: Bound, values: &mut [Value]) -> Result<(), (usize, String)> {
        values.copy_from_slice(&self.block.values[index * values.len()..][..values.len()]);
        Ok(())
    }

    fn decimal(&self, column: usize) -> Option<Decimal> {
        self.layout.decimals[column]
    }

    fn remark(&self, remarks: &mut Remarks) {
        self.splitter.iter().for_each(|splitter| splitter.remark(remarks));
    }
}
