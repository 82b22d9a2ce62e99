//! The work of the first pass on one block of rows: sites and times row by row, the rest column by column.

use super::Scan;
use super::binding::{Binding, Site};
use crate::cell::Value;
use crate::error::Result;
use crate::read::{Bound, Sheet, SheetRow};
use crate::spool::Head;
use crate::table::Rounds;

/// Space that is used again for each block.
#[derive(Default)]
pub(super) struct Block {
    heads: Vec<Head>,
    /// Each row's site, or `None` if the row is skipped.
    sites: Vec<Option<u32>>,
    columns: [Vec<Value>; 2],
    spare: String,
}

impl Scan<'_> {
    pub(super) fn read_block(
        &mut self,
        sheet: &mut dyn Sheet,
        rows: usize,
        binding: &mut Binding,
        block: &mut Block,
    ) -> Result<()> {
        let Block { heads, sites, columns: [values, second], spare } = block;
        heads.clear();
        sites.clear();
        self.spool.start_block(self.profiles.len())?;
        for row in 0..rows {
            let (head, site) = self.read_head(SheetRow { sheet, row }, binding, spare)?;
            heads.push(head);
            sites.push(site);
        }
        self.counts.read += rows as u64;

        let mut index = 0;
        let mut read = |sheet: &mut dyn Sheet, bound: Bound, values: &mut Vec<Value>| {
            values.resize(rows, Value::MISSING);
            let outcome = sheet.values(index, bound, values).map(|()| self.missing.screen_all(values));
            index += 1;
            outcome.map_err(|(row, fault)| SheetRow { sheet, row }.place_of(bound.column).error(fault))
        };
        if let Some(bound) = binding.target {
            read(sheet, bound, values)?;
            self.target.add(values, sites, sheet, bound.column);
            heads.iter_mut().zip(&*values).for_each(|(head, &label)| head.label = label);
        }
        for (bound, test) in &binding.tests {
            read(sheet, *bound, values)?;
            heads.iter_mut().zip(&*values).for_each(|(head, &value)| head.passes &= test.holds(value));
        }
        self.passing += heads.iter().filter(|head| head.kept && head.passes).count() as u64;
        if let Some(axes) = binding.position {
            read(sheet, axes[0], values)?;
            read(sheet, axes[1], second)?;
            for (row, site) in sites.iter().enumerate().filter_map(|(row, &site)| Some((row, site?))) {
                self.positions.add(
                    site,
                    [values[row].number(), second[row].number()],
                    SheetRow { sheet, row },
                );
            }
        }

        let mut stored = self.spool.append(heads);
        for (slot, (profile, bound)) in self.profiles.iter_mut().zip(&binding.inputs).enumerate() {
            if let Some(bound) = *bound {
                read(sheet, bound, values)?;
                profile.add(values, sites, sheet, bound.column);
                stored.set_column(slot, values);
            }
        }
        Ok(())
    }

    /// Reads whose row it is and when. Gives its site too, unless it is skipped.
    #[inline]
    fn read_head(
        &mut self,
        row: SheetRow<'_>,
        binding: &mut Binding,
        spare: &mut String,
    ) -> Result<(Head, Option<u32>)> {
        let spelling = match binding.site {
            Site::Column(column) => {
                let text = row.cell(column).text(spare);
                self.sites.spelling(text).map_err(|message| row.place_of(column).error(message))?
            }
            Site::Fixed(spelling) => spelling,
        };
        let timed = !binding.time.is_empty();
        let changed = timed && self.times.read(row, &binding.time, &mut binding.parts, spare);
        let new_time = changed.then(|| self.spool.push_time(self.times.text()));
        let mut head =
            Head { spelling, new_time, kept: false, passes: true, keys: [0; 2], label: Value::MISSING };
        let Some(site) = self.sites.site_of(spelling) else {
            self.counts.no_site += 1;
            self.sites.first_absent.get_or_insert_with(|| row.place());
            return Ok((head, None));
        };
        let keys = match self.rounds {
            Rounds::Time(_) => self.times.accept(row, &binding.time),
            Rounds::SiteRows => Some([self.sites.rows(site) as i64; 2]),
            Rounds::InputRows => Some([self.counts.read as i64 + row.row as i64; 2]),
        };
        let Some(keys) = keys else {
            self.counts.no_time += 1;
            return Ok((head, None));
        };
        self.times.follow(keys);
        self.sites.count(site, keys);
        (head.kept, head.keys) = (true, keys);
        Ok((head, Some(site)))
    }
}
