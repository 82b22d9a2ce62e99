//! A table after its first pass.

use foldhash::HashMap;
use serde::Serialize;

use crate::batch::Batches;
use crate::cell::{Cell, Value};
use crate::encoder::Encoder;
use crate::error::Result;
use crate::graph_files::Coordinates;
use crate::options::{TableOptions, Task};
use crate::read::Source;
use crate::scan::{Purpose, scan};
use crate::schema::Schema;
use crate::spool::{Cursor, Head, Spool};

/// How many rows were read, and what they lacked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct RowCounts {
    /// Rows of data, skipped ones included. Empty lines, comments and units are not rows.
    pub read: u64,
    /// Rows skipped for having no site.
    pub no_site: u64,
    /// Rows skipped for having no time, or one that cannot be read.
    pub no_time: u64,
}

impl RowCounts {
    /// Rows that are in no batch.
    pub fn skipped(&self) -> u64 {
        self.no_site + self.no_time
    }

    /// Rows that are in the batches.
    pub fn kept(&self) -> u64 {
        self.read - self.skipped()
    }
}

/// What makes a round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rounds {
    /// The time, by this one of a stored row's two keys.
    Time(usize),
    /// Each site's k-th row.
    SiteRows,
    /// Each row by itself, where rows are only predicted and none depends on another.
    InputRows,
}

/// A table that has been parsed once, and can now be replayed any number of times.
#[derive(Debug)]
pub struct Table {
    pub(crate) schema: Schema,
    pub(crate) spool: Spool,
    /// Where each of the schema's inputs is in a stored row.
    pub(crate) slots: Vec<usize>,
    pub(crate) rounds: Rounds,
    pub(crate) in_order: bool,
    pub(crate) sites: Vec<String>,
    pub(crate) site_rows: Vec<u64>,
    /// Each way that a site was written, with that site's position.
    pub(crate) spellings: Vec<(String, u32)>,
    pub(crate) classes: Vec<String>,
    pub(crate) class_positions: HashMap<Value, usize>,
    pub(crate) coordinates: Option<Coordinates>,
    pub(crate) counts: RowCounts,
    pub(crate) notes: Vec<String>,
    pub(crate) warnings: Vec<String>,
}

impl Table {
    /// Reads `sources` as one table to learn from.
    ///
    /// With a saved `schema`, columns are matched to it by name, and of `options` only those count that say how
    /// these files are written: `encoding`, `decimal`, `missing` and `time_format`.
    pub fn open(sources: &[Source], options: &TableOptions, schema: Option<&Schema>) -> Result<Self> {
        scan(sources, options, schema.map_or(Purpose::Fit, Purpose::Resume))
    }

    /// Reads `sources` to be predicted. They need no target, and no time unless features are made from it.
    /// Without such features, each row is a round of its own, in input order.
    pub fn open_to_predict(sources: &[Source], options: &TableOptions, schema: &Schema) -> Result<Self> {
        scan(sources, options, Purpose::Predict(schema))
    }

    /// Starts a pass over the rows in round order, which moves `encoder` on.
    ///
    /// A table in time order streams. Any other is loaded into memory and sorted.
    pub fn batches<'a>(&'a self, encoder: &'a mut Encoder) -> Result<Batches<'a>> {
        Batches::new(self, encoder)
    }

    /// Starts a pass over the time, site and target of every row, skipped or not, in input order.
    pub fn input_rows(&self) -> InputRows<'_> {
        InputRows { table: self, cursor: Cursor::default(), time: String::new(), time_at: 0 }
    }

    /// The schema to save. It may have settled a time format that a saved schema left open.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The names of the sites that have rows, sorted.
    pub fn sites(&self) -> &[String] {
        &self.sites
    }

    /// How many rows each of [`Table::sites`] has.
    pub fn site_rows(&self) -> &[u64] {
        &self.site_rows
    }

    /// The schema's classes, then the others that occur, sorted. Empty for regression.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The position of every site, if the table's own `lat,lon` or `x,y` columns give them.
    pub fn coordinates(&self) -> Option<&Coordinates> {
        self.coordinates.as_ref()
    }

    /// How many rows were read and skipped.
    pub fn counts(&self) -> RowCounts {
        self.counts
    }

    /// Whether rounds come from a time column, and not from the row order.
    pub fn has_time(&self) -> bool {
        matches!(self.rounds, Rounds::Time(_))
    }

    /// What was used, dropped and guessed, as sentences for the summary.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What was skipped or looks wrong, as sentences.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    #[inline]
    pub(crate) fn site_of(&self, head: &Head) -> u32 {
        self.spellings[head.spelling as usize].1
    }

    #[inline]
    pub(crate) fn key(&self, head: &Head, offsets: &[i64]) -> i64 {
        match self.rounds {
            Rounds::Time(reading) => head.keys[reading],
            Rounds::InputRows => head.keys[0],
            Rounds::SiteRows => head.keys[0].saturating_add(offsets[self.site_of(head) as usize]),
        }
    }

    /// A target's value as [`Batch::labels`](crate::Batch::labels) has it.
    #[inline]
    pub(crate) fn label(&self, value: Value) -> f64 {
        match self.schema.task {
            Task::Regress => value.number(),
            Task::Classify => self.class_positions.get(&value).map_or(f64::NAN, |&position| position as f64),
        }
    }
}

/// What identifies one row of the input.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InputRow<'a> {
    /// The time as it was written, or empty.
    pub time: &'a str,
    /// The site as it was written, or empty.
    pub site: &'a str,
    /// The target: a number, a class's name, or missing.
    pub observed: Cell<'a>,
    /// Whether the row is in no batch.
    pub skipped: bool,
}

/// One pass in input order; see [`Table::input_rows`].
#[derive(Debug)]
pub struct InputRows<'a> {
    table: &'a Table,
    cursor: Cursor,
    time: String,
    time_at: usize,
}

impl InputRows<'_> {
    /// The next row, if there is one.
    pub fn next_row(&mut self) -> Result<Option<InputRow<'_>>> {
        let table = self.table;
        if !self.cursor.advance(&table.spool)? {
            return Ok(None);
        }
        if self.cursor.index == 0 {
            self.time_at = 0;
        }
        let head = self.cursor.current().head();
        if let Some(length) = head.new_time.map(usize::from) {
            let text = String::from_utf8_lossy(&self.cursor.chunk.times[self.time_at..][..length]);
            text.as_ref().clone_into(&mut self.time);
            self.time_at += length;
        }

        let observed = match table.label(head.label) {
            label if label.is_nan() => Cell::Missing,
            label if table.schema.task == Task::Classify => Cell::Text(&table.classes[label as usize]),
            label => Cell::Number(label),
        };
        let site = &table.spellings[head.spelling as usize].0;
        Ok(Some(InputRow { time: &self.time, site, observed, skipped: !head.kept }))
    }
}
