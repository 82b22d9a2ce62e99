//! The second pass: rows in round order, as numbers.

use crate::cell::Value;
use crate::condition::Test;
use crate::encoder::{Clock, Encoder, Parsed, SiteMemory};
use crate::error::Result;
use crate::spool::{Chunk, Cursor, StoredRow};
use crate::table::{Rounds, Table};

/// A batch ends at the first change of round after this many rows...
const USUAL_ROWS: usize = 4_096;
/// ...or here, within a round.
const MOST_ROWS: usize = 65_536;

/// Consecutive rows in round order. Rows of one round keep their input order, and skipped rows are left out.
///
/// A batch ends where a round does, unless that round has tens of thousands of rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Batch {
    /// Numbers in each row of `features`.
    pub width: usize,
    /// The features, row after row. NaN is missing; infinite and wild values are passed on as they are.
    pub features: Vec<f64>,
    /// Positions in [`Table::sites`].
    pub sites: Vec<u32>,
    /// Keys that sort as the times do, and compare across files. Only their order has a meaning;
    /// [`Schema::time_text`](crate::Schema::time_text) spells one out.
    pub rounds: Vec<i64>,
    /// The target, or for classes a position in [`Table::classes`]. NaN is no label.
    pub labels: Vec<f64>,
    /// Whether each row passes `--where`.
    pub learn: Vec<bool>,
    /// Positions in the input, from 0, counting skipped rows and running on through several files.
    pub rows: Vec<u64>,
}

impl Batch {
    /// The number of rows.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The features of one row.
    pub fn features_of(&self, index: usize) -> &[f64] {
        &self.features[index * self.width..][..self.width]
    }

    fn clear(&mut self) {
        self.features.clear();
        self.sites.clear();
        self.rounds.clear();
        self.labels.clear();
        self.learn.clear();
        self.rows.clear();
    }
}

/// Where a row is in a table that was loaded to be sorted. The fields are in sorting order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    key: i64,
    row: u64,
    chunk: u32,
    index: u32,
}

/// The rows that are kept, in round order.
enum Order {
    /// The input's own order, with one chunk in memory at a time.
    Streamed(Cursor),
    Sorted {
        chunks: Vec<Chunk>,
        entries: std::vec::IntoIter<Entry>,
        current: Option<Entry>,
    },
}

impl Order {
    fn sorted(table: &Table, offsets: &[i64]) -> Result<Self> {
        let (mut chunks, mut entries, mut chunk) = (Vec::new(), Vec::new(), Chunk::default());
        let mut rows = 0..;
        while table.spool.load(chunks.len(), &mut chunk)? {
            for (index, row) in (0..chunk.len()).zip(&mut rows) {
                let head = chunk.row(index).head();
                if head.kept {
                    let key = table.key(&head, offsets);
                    entries.push(Entry { key, row, chunk: chunks.len() as u32, index: index as u32 });
                }
            }
            chunks.push(std::mem::take(&mut chunk));
        }
        // The stable sort merges runs, and a table grouped by site is one run for each site.
        entries.sort();
        Ok(Self::Sorted { chunks, entries: entries.into_iter(), current: None })
    }

    #[inline]
    fn advance(&mut self, table: &Table) -> Result<bool> {
        match self {
            Self::Streamed(cursor) => {
                while cursor.advance(&table.spool)? {
                    if cursor.current().head().kept {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            Self::Sorted { entries, current, .. } => {
                *current = entries.next();
                Ok(current.is_some())
            }
        }
    }

    #[inline]
    fn current(&self) -> Option<(u64, StoredRow<'_>)> {
        match self {
            Self::Streamed(cursor) => Some((cursor.row, cursor.current())),
            Self::Sorted { chunks, current, .. } => {
                current.map(|entry| (entry.row, chunks[entry.chunk as usize].row(entry.index as usize)))
            }
        }
    }
}

/// One pass over a table; see [`Table::batches`].
pub struct Batches<'a> {
    table: &'a Table,
    order: Order,
    /// Whether `order` stands on a row that has not been given out.
    pending: bool,
    clock: &'a mut Clock,
    sites: Vec<&'a mut SiteMemory>,
    /// What is added to each site's keys: the rows that it had before, when rounds follow the row order.
    offsets: Vec<i64>,
    time_tests: Vec<Test<i64>>,
    values: Vec<Value>,
}

impl<'a> Batches<'a> {
    pub(crate) fn new(table: &'a Table, encoder: &'a mut Encoder) -> Result<Self> {
        table.sites().iter().for_each(|name| _ = encoder.site(name));
        let Encoder { clock, sites } = encoder;
        let present = sites.iter_mut().filter(|(name, _)| table.sites().binary_search(name).is_ok());
        let mut sites: Vec<_> = present.map(|(_, memory)| memory).collect();
        let offsets: Vec<_> =
            sites.iter().map(|site| if table.rounds == Rounds::SiteRows { site.rows } else { 0 }).collect();
        let streams = table.in_order && offsets.windows(2).all(|pair| pair[0] == pair[1]);
        let mut order =
            if streams { Order::Streamed(Cursor::default()) } else { Order::sorted(table, &offsets)? };
        let pending = order.advance(table)?;
        if pending
            && table.has_time()
            && let Some((_, first)) = order.current()
        {
            let start = table.key(&first.head(), &offsets);
            sites.iter_mut().for_each(|site| site.forget_after(start));
        }
        let time_tests = table.schema().time_tests()?;
        Ok(Self { table, order, pending, clock, sites, offsets, time_tests, values: Vec::new() })
    }

    /// Replaces the content of `batch` with the next rows. Returns false, and leaves it empty, at the end.
    pub fn fill(&mut self, batch: &mut Batch) -> Result<bool> {
        let (table, schema) = (self.table, self.table.schema());
        let lagged = schema.lagged().next().is_some();
        batch.clear();
        batch.width = schema.width();
        while self.pending
            && let Some((row, stored)) = self.order.current()
        {
            let head = stored.head();
            let key = table.key(&head, &self.offsets);
            if batch.len() >= USUAL_ROWS && (batch.rounds.last() != Some(&key) || batch.len() >= MOST_ROWS) {
                break;
            }
            let site = table.site_of(&head);
            let learn = head.passes && self.time_tests.iter().all(|test| test.holds(key));
            let values = table.slots.iter().map(|&slot| stored.value(slot));
            let memory = &mut self.sites[site as usize];
            *self.clock = self.clock.at(key);
            memory.rows = memory.rows.saturating_add(1);

            let start = batch.len() * batch.width;
            if batch.features.len() == start {
                batch.features.resize(start + 64 * batch.width, 0.0);
            }
            let lags = SiteMemory::encode_current(schema, key, values.clone(), &mut batch.features[start..]);
            if lagged {
                memory.encode_lags(schema, key, *self.clock, lags);
                self.values.clear();
                self.values.extend(values);
                let label = if learn && schema.is_label(head.label) { head.label } else { Value::MISSING };
                memory.remember(schema, &Parsed { key, values: &self.values, label }, *self.clock);
            }
            batch.sites.push(site);
            batch.rounds.push(key);
            batch.labels.push(table.label(head.label));
            batch.learn.push(learn);
            batch.rows.push(row);
            self.pending = self.order.advance(table)?;
        }
        batch.features.truncate(batch.len() * batch.width);
        Ok(!batch.is_empty())
    }
}
