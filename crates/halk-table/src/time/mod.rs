//! Times, and the round keys that order them.
//!
//! A date's key is its microseconds since 1970, in UTC when it has a zone and as written when it has none.
//! A number's key is its bits, arranged to sort as the number does.

mod date;
mod parts;

use std::fmt::Write;

use jiff::fmt::strtime::BrokenDownTime;
use serde::{Deserialize, Serialize};

pub use date::is_date;
pub(crate) use parts::Parts;

use crate::cell::Value;
use crate::error::{Error, Result};
use crate::names::quoted;
use crate::number;

/// How the times of a table are written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TimeFormat {
    /// Not settled: numbers or dates.
    Any,
    Number,
    /// Dates, none of which has yet shown whether the day or the month comes first.
    Date,
    DayFirst,
    MonthFirst,
    Pattern(String),
}

/// What one time says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Stamp {
    /// The key with the day first, and with the month first. They are equal for most ways of writing.
    pub keys: [Option<i64>; 2],
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    Number,
    Zoned,
    Local,
    /// A time of day with no date.
    Clock,
}

impl Stamp {
    fn certain(key: i64, form: Form) -> Self {
        Self { keys: [Some(key); 2], form }
    }
}

impl TimeFormat {
    pub fn parse(text: &str) -> Result<Self> {
        match crate::names::key(text).as_str() {
            _ if text.contains('%') => Ok(Self::Pattern(text.to_owned())),
            "dayfirst" | "dmy" => Ok(Self::DayFirst),
            "monthfirst" | "mdy" => Ok(Self::MonthFirst),
            _ => Err(Error::setting(
                "--time-format",
                format!(
                    "{} is not day-first, month-first, or a pattern such as \"%d/%m/%Y %H:%M\"",
                    quoted(text)
                ),
            )),
        }
    }

    pub fn without_pattern(&self) -> Self {
        if matches!(self, Self::Pattern(_)) { Self::Date } else { self.clone() }
    }

    /// Reads a time, if it fits this format.
    pub fn read(&self, text: &str) -> Option<Stamp> {
        let number = || {
            let number = Value::of_text(text).number();
            number.is_finite().then(|| Stamp::certain(sortable(number.to_bits() as i64), Form::Number))
        };
        let only =
            |reading: usize| date::read(text).and_then(|at| Some(Stamp::certain(at.keys[reading]?, at.form)));
        match self {
            Self::Any => number().or_else(|| date::read(text)),
            Self::Number => number(),
            Self::Date => date::read(text),
            Self::DayFirst => only(0),
            Self::MonthFirst => only(1),
            // A frame's dates arrive in ISO form, whatever the pattern of the files before it.
            Self::Pattern(pattern) => by_pattern(pattern, text).or_else(|| date::read_iso(text)),
        }
    }

    /// The key of one time that has no column around it to settle its format.
    pub fn key(&self, text: &str) -> Result<i64, String> {
        match self.read(text).map(|stamp| stamp.keys) {
            Some([Some(day_first), Some(month_first)]) if day_first != month_first => Err(ambiguous(text)),
            Some([Some(key), _] | [_, Some(key)]) => Ok(key),
            _ => Err(self.unreadable(text)),
        }
    }

    pub fn unreadable(&self, text: &str) -> String {
        let expected = match self {
            Self::Any => "a date or a number".to_owned(),
            Self::Number => "a number, as the other times are".to_owned(),
            Self::Date => "a date, as the other times are".to_owned(),
            Self::DayFirst => "a date with the day first".to_owned(),
            Self::MonthFirst => "a date with the month first".to_owned(),
            Self::Pattern(pattern) => format!("a time of the form {}", quoted(pattern)),
        };
        format!("{} is not {expected}; see --time and --time-format", quoted(text))
    }
}

pub(crate) fn ambiguous(text: &str) -> String {
    format!("{} reads two ways; add --time-format day-first or --time-format month-first", quoted(text))
}

fn by_pattern(pattern: &str, text: &str) -> Option<Stamp> {
    let mut fields = BrokenDownTime::parse(pattern, text).ok()?;
    if let Ok(instant) = fields.to_timestamp() {
        return Some(Stamp::certain(instant.as_microsecond(), Form::Zoned));
    }
    if fields.day().is_none() && fields.to_date().is_err() {
        fields.set_day(Some(1)).ok()?;
    }
    Some(Stamp::certain(date::micros(fields.to_datetime().ok()?), Form::Local))
}

/// Turns a float's bits into an integer that sorts as the float does, and back.
fn sortable(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// Appends a date in ISO form.
pub(crate) fn write_date(micros: i64, out: &mut String) {
    _ = match jiff::Timestamp::from_microsecond(micros) {
        Ok(instant) => write!(out, "{}", jiff::tz::Offset::UTC.to_datetime(instant)),
        Err(_) => write!(out, "{micros} µs"),
    };
}

pub(crate) fn key_text(key: i64, format: &TimeFormat) -> String {
    // Under an unsettled format the size tells: counts are small, and numbers lie beyond every date.
    let unsettled = *format == TimeFormat::Any;
    let mut text = String::new();
    if *format == TimeFormat::Number || unsettled && key.unsigned_abs() >= 1 << 59 {
        number::write(f64::from_bits(sortable(key) as u64), &mut text);
    } else if unsettled && key.unsigned_abs() < 1 << 40 {
        return key.to_string();
    } else {
        write_date(key, &mut text);
    }
    text
}
