//! The first pass: parse every row once, and gather what is needed to settle the schema.

mod binding;
mod block;
mod counter;
mod positions;
mod profile;
mod settle;
mod sites;
mod times;

use block::Block;
use positions::Positions;
use profile::Profile;
use sites::Sites;
use times::Times;

use crate::cell::Missing;
use crate::error::{Error, Result};
use crate::feature::Kind;
use crate::names::{find, quoted};
use crate::options::{TableOptions, Task};
use crate::read::{Expected, Remarks, Sheet, Source};
use crate::rules::Rules;
use crate::schema::{Schema, listed_features, target_name};
use crate::spool::{MEMORY_BYTES, Spool};
use crate::table::{Rounds, RowCounts, Table};
use crate::time::TimeFormat;

/// Why a table is read.
#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Fit,
    Resume(&'a Schema),
    Predict(&'a Schema),
}

struct Scan<'a> {
    options: &'a TableOptions,
    purpose: Purpose<'a>,
    /// The saved schema, or as much of a new one as the settings give.
    schema: Schema,
    missing: Missing,
    target: Profile,
    /// The schema's inputs, then each other column that may become a feature. A stored row has a value for each.
    profiles: Vec<Profile>,
    sites: Sites,
    times: Times,
    positions: Positions,
    spool: Spool,
    counts: RowCounts,
    /// Rows that are kept and pass the tests of `--where` on columns.
    passing: u64,
    /// Which reading of a time holds is settled at the end.
    rounds: Rounds,
    /// Every column name that was met.
    seen_columns: Vec<String>,
    remarks: Remarks,
}

pub(crate) fn scan(sources: &[Source], options: &TableOptions, purpose: Purpose<'_>) -> Result<Table> {
    if sources.is_empty() {
        return Err(Error::setting("DATA", "name a table to read"));
    }
    let mut schema = match purpose {
        Purpose::Fit => draft(options)?,
        Purpose::Resume(schema) | Purpose::Predict(schema) => schema.check().map(|()| schema.clone())?,
    };
    if let Some(format) = &options.time_format {
        schema.time_format = TimeFormat::parse(format)?;
    }
    let in_memory = sources.iter().all(|source| matches!(source, Source::Frame(_)));
    let mut scan = Scan {
        options,
        purpose,
        missing: Missing::new(schema.missing.iter().chain(&options.missing)),
        target: Profile::target(schema.target()),
        profiles: schema.inputs.iter().map(|input| Profile::named(&input.name, input.bounds)).collect(),
        sites: Sites::new(sources),
        times: Times::new(schema.time_format.clone()),
        positions: Positions::default(),
        spool: Spool::new(if in_memory { usize::MAX } else { MEMORY_BYTES }),
        counts: RowCounts::default(),
        passing: 0,
        rounds: Rounds::SiteRows,
        seen_columns: Vec::new(),
        remarks: Remarks::default(),
        schema,
    };
    for (index, source) in sources.iter().enumerate() {
        let mut sheet = source.open(options, &scan.expected())?;
        scan.read(&mut *sheet, index)?;
        sheet.remark(&mut scan.remarks);
    }
    scan.spool.finish()?;
    scan.settle(sources)
}

/// A schema with the columns that the settings name. Their types are settled after the pass.
fn draft(options: &TableOptions) -> Result<Schema> {
    let target = target_name(options)?;
    let mut features = listed_features(options);
    if options.features.is_empty() {
        let mut named = vec![target];
        let rules = Rules::parse(options, target)?;
        for (_, column) in rules.columns() {
            if find(&named, column).is_none() && find(&options.ignore, column).is_none() {
                named.push(column);
                features.push((column.to_owned(), Kind::Number));
            }
        }
    }
    Schema::assemble(options, Task::Regress, &features)
}

impl Scan<'_> {
    fn expected(&self) -> Expected<'_> {
        let schema = &self.schema;
        Expected {
            columns: schema.columns(),
            site_columns: schema.site_column().into_iter().collect(),
            typed_by_hand: false,
        }
    }

    fn read(&mut self, sheet: &mut dyn Sheet, source: usize) -> Result<()> {
        let mut binding = self.bind(sheet, source)?;
        let mut block = Block::default();
        while let rows @ 1.. = sheet.next_block(&binding.wanted)? {
            if sheet.columns().len() != binding.columns {
                binding = self.bind(sheet, source)?;
            }
            self.read_block(sheet, rows, &mut binding, &mut block)?;
        }

        for (profile, _) in self.profiles.iter_mut().zip(&binding.inputs).filter(|(_, bound)| bound.is_none())
        {
            profile.absent_from.get_or_insert_with(|| sheet.whole());
        }
        Ok(())
    }

    /// The error for a column that two columns of the header could be.
    fn repeated_column(sheet: &dyn Sheet, name: &str) -> Error {
        sheet.whole().error(format!(
            "two columns are called {}; rename one, or leave it out with --ignore",
            quoted(name)
        ))
    }
}
