//! Settling how a table's times are written, from the whole column.

use super::Remarks;
use crate::error::{Place, Result};
use crate::names::{count, quoted};
use crate::read::SheetRow;
use crate::time::{self, Form, Parts, Stamp, TimeFormat};

/// A time, and where it was.
type Example = Option<(Place, String)>;

pub(super) struct Times {
    format: TimeFormat,
    /// The current row's time. Rows of one round share it, so it is parsed only when it changes.
    text: String,
    stamp: Option<Stamp>,
    /// Whether the current time has been counted as evidence.
    weighed: bool,
    /// Under each reading (day first, month first): the latest key, whether keys never went back, and a time
    /// that rules the reading out.
    latest: [i64; 2],
    in_order: [bool; 2],
    ruled_out: [Example; 2],
    two_ways: Example,
    zoned: bool,
    local: Example,
    clock: Example,
    unreadable: u64,
    first_unreadable: Example,
    first_empty: Option<Place>,
}

/// What the whole column says.
pub(super) struct Settled {
    pub format: TimeFormat,
    pub reading: usize,
    pub in_order: bool,
}

impl Times {
    pub fn new(format: TimeFormat) -> Self {
        Self {
            format,
            text: String::new(),
            stamp: None,
            weighed: false,
            latest: [i64::MIN; 2],
            in_order: [true; 2],
            ruled_out: [None, None],
            two_ways: None,
            zoned: false,
            local: None,
            clock: None,
            unreadable: 0,
            first_unreadable: None,
            first_empty: None,
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Reads the current row's time. Returns whether it differs from that of the row before.
    #[inline]
    pub fn read(
        &mut self,
        row: SheetRow<'_>,
        columns: &[usize],
        parts: &mut Parts,
        spare: &mut String,
    ) -> bool {
        let text = if let [column] = *columns {
            row.cell(column).text(spare)
        } else {
            for (&column, text) in columns.iter().zip(&mut parts.texts) {
                row.cell(column).text(spare).clone_into(text);
            }
            parts.join()
        };
        let changed = text != self.text;
        if changed {
            text.clone_into(&mut self.text);
            (self.stamp, self.weighed) = (self.format.read(text), false);
        }
        changed
    }

    /// The keys of the time that was just read, or `None` if the row must be skipped.
    #[inline]
    pub fn accept(&mut self, row: SheetRow<'_>, columns: &[usize]) -> Option<[i64; 2]> {
        let example = || (row.place_of(columns[0]), self.text.clone());
        let Some(Stamp { keys, form }) = self.stamp else {
            if self.text.is_empty() {
                self.first_empty.get_or_insert_with(|| row.place());
            } else {
                self.unreadable += 1;
                self.first_unreadable.get_or_insert_with(example);
            }
            return None;
        };
        if !self.weighed {
            self.weighed = true;
            match keys {
                [None, _] => _ = self.ruled_out[0].get_or_insert_with(example),
                [_, None] => _ = self.ruled_out[1].get_or_insert_with(example),
                [first, second] if first != second => _ = self.two_ways.get_or_insert_with(example),
                _ => {}
            }
            match form {
                Form::Zoned => self.zoned = true,
                Form::Local => _ = self.local.get_or_insert_with(example),
                Form::Clock => _ = self.clock.get_or_insert_with(example),
                Form::Number => {}
            }
            if self.format == TimeFormat::Any {
                self.format = if form == Form::Number { TimeFormat::Number } else { TimeFormat::Date };
            }
        }
        Some(keys.map(Option::unwrap_or_default))
    }

    /// Notes the keys of a row that is kept.
    #[inline]
    pub fn follow(&mut self, keys: [i64; 2]) {
        self.in_order = [0, 1].map(|reading| self.in_order[reading] && keys[reading] >= self.latest[reading]);
        self.latest = keys;
    }

    pub fn settle(&mut self, rows: u64, skipped: u64, remarks: &mut Remarks) -> Result<Settled> {
        if let Some((place, text)) = self.first_unreadable.take() {
            let message = self.format.unreadable(&text);
            // A few bad times are damage, and many are a form that we misjudge.
            if self.unreadable == rows || self.unreadable > 2.max(rows / 100) {
                return Err(place.error(message));
            }
            let rows = count(self.unreadable, "row");
            remarks
                .warnings
                .push(format!("skipped {rows} whose time cannot be read, first at {place}: {message}"));
        }
        if let Some(place) = &self.first_empty {
            let rows = count(skipped - self.unreadable, "row");
            remarks.warnings.push(format!("skipped {rows} with no time, first at {place}"));
        }
        let (format, reading) = match (self.ruled_out.clone(), self.two_ways.take()) {
            ([Some((place, month_first)), Some((other, day_first))], _) => {
                let (month_first, day_first) = (quoted(&month_first), quoted(&day_first));
                let message = format!(
                    "{month_first} has the month first, but {day_first} at {other} has the day first"
                );
                return Err(place.error(message + "; see --time-format"));
            }
            ([Some(_), None], _) => (TimeFormat::MonthFirst, 1),
            ([None, Some(_)], _) => (TimeFormat::DayFirst, 0),
            // Dates with dots have the day first wherever they are written.
            (_, Some((_, text))) if text.bytes().take(3).any(|byte| byte == b'.') => {
                (TimeFormat::DayFirst, 0)
            }
            (_, Some((place, text))) => return Err(place.error(time::ambiguous(&text))),
            (_, None) => (self.format.clone(), 0),
        };
        if format != self.format {
            remarks.notes.push(format!("dates have the {} first", ["day", "month"][reading]));
        }
        let in_order = self.in_order[reading];
        if let Some((place, text)) = self.clock.take().filter(|_| !in_order || self.local.is_some()) {
            let help =
                "name the date's column too, as in --time date,time, or keep the row order with --time @none";
            return Err(
                place.error(format!("{} has no date, so the rows cannot be ordered; {help}", quoted(&text)))
            );
        }
        if let Some((place, text)) = self.local.as_ref().filter(|_| self.zoned) {
            remarks
                .warnings
                .push(format!("{place}: {} has no zone, as other times do; taken as UTC", quoted(text)));
        }
        Ok(Settled { format, reading, in_order })
    }
}
