//! Where readings come from and answers go. To add a source, implement [`Feed`] and start it in [`open`].

mod csv;
mod mqtt;
mod reading;
mod stdio;
mod topic;

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};

use halk_table::Schema;

use crate::Result;
use crate::config::Config;
use reading::Parser;
pub(crate) use reading::Reading;

/// The longest message from a sensor, in bytes.
const LONGEST_READING: usize = 1 << 20;

/// What a feed's thread tells the node.
pub(crate) enum News {
    Batch(Batch),
    /// The input has ended, or cannot go on.
    End(Result<()>),
}

/// Tells a source that its messages are in the journal and answered.
pub(crate) type Receipt = Box<dyn FnOnce() + Send>;

/// Messages that arrived together. One that cannot be read is the reason why.
pub(crate) struct Batch {
    pub readings: Vec<Result<Reading, String>>,
    pub acknowledge: Receipt,
}

/// The answering side of a feed.
pub(crate) trait Feed {
    /// Holds an answer until the next flush. A refusal has no site.
    fn answer(&mut self, site: Option<usize>, json: &[u8]);

    /// Releases the answers without waiting, and then the receipts. Returns how many answers had to be dropped.
    fn flush(&mut self, receipts: Vec<Receipt>) -> u64;

    /// Whether readings can arrive now.
    fn is_connected(&self) -> bool {
        true
    }

    /// Gives released answers a moment to leave.
    fn close(&mut self);
}

/// Starts the feed that the config asks for.
pub(crate) fn open(
    config: &Config,
    schema: &Schema,
    tell: impl Fn(News) + Clone + Send + 'static,
) -> Result<Box<dyn Feed>> {
    let parser = Parser::new(schema, &config.fields)?;
    Ok(match &config.mqtt {
        Some(settings) => Box::new(mqtt::Mqtt::start(config, settings, parser, tell)?),
        None => Box::new(stdio::Stdio::start(parser, tell)),
    })
}

/// Limits the batches that wait for the node, so that a fast source is held back and not queued.
struct Throttle {
    batches: usize,
    taken: SyncSender<()>,
    returned: Arc<Mutex<mpsc::Receiver<()>>>,
}

impl Throttle {
    fn new(batches: usize) -> Self {
        let (taken, returned) = mpsc::sync_channel(batches);
        Self { batches, taken, returned: Arc::new(Mutex::new(returned)) }
    }

    /// Waits until every batch has been acknowledged.
    fn drain(self) {
        (0..self.batches).for_each(|_| _ = self.taken.send(()));
    }

    /// Waits until there is room for one more batch.
    fn batch(
        &self,
        readings: Vec<Result<Reading, String>>,
        acknowledge: impl FnOnce() + Send + 'static,
    ) -> News {
        _ = self.taken.send(());
        let returned = self.returned.clone();
        let acknowledge = Box::new(move || {
            acknowledge();
            _ = returned.lock().map(|returned| returned.try_recv());
        });
        News::Batch(Batch { readings, acknowledge })
    }
}
