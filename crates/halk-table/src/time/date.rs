//! Dates in the forms that need no pattern.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;

use super::{Form, Stamp};

const SECOND: i64 = 1_000_000;
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

pub(super) fn micros(civil: DateTime) -> i64 {
    civil.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_micros() as i64
}

/// Whether a text that is not a number is a date or a time of day.
pub fn is_date(text: &str) -> bool {
    text.parse::<f64>().is_err() && read(text).is_some()
}

pub(super) fn read_iso(text: &str) -> Option<Stamp> {
    let pieces = Pieces::parse(text).ok()?;
    let local = micros(pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight())));
    Some(match pieces.to_numeric_offset() {
        Some(offset) => Stamp::certain(local - i64::from(offset.seconds()) * SECOND, Form::Zoned),
        None => Stamp::certain(local, Form::Local),
    })
}

/// Reads ISO 8601, or a day in figures or with a month's name, then perhaps a time of day and a zone.
pub(super) fn read(text: &str) -> Option<Stamp> {
    read_iso(text).or_else(|| {
        let Some(colon) = text.find(':') else {
            return Some(Stamp { keys: day(text)?, form: Form::Local });
        };
        let date = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit());
        let (since_midnight, form) = clock(&text[date.len()..])?;
        if date.is_empty() {
            return Some(Stamp::certain(since_midnight, Form::Clock));
        }
        let days = day(date.strip_suffix([' ', 'T', '_'])?)?;
        Some(Stamp { keys: days.map(|midnight| Some(midnight? + since_midnight)), form })
    })
}

fn digits(text: &str, most: usize) -> Option<i64> {
    (text.len() <= most && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| text.parse().ok())?
}

fn month_named(text: &str) -> Option<i64> {
    let start = text.get(..3).filter(|_| text.bytes().all(|byte| byte.is_ascii_alphabetic()))?;
    MONTHS.iter().position(|month| month.eq_ignore_ascii_case(start)).map(|index| index as i64 + 1)
}

/// The day's midnight with the day first, and with the month first.
fn day(text: &str) -> Option<[Option<i64>; 2]> {
    let midnight = |year: &str, month: Option<i64>, day: &str| {
        let year = match (year.len(), digits(year, 4)?) {
            (4, year) => year,
            (2, year) => year + if year < 69 { 2000 } else { 1900 }, // the POSIX rule
            _ => return None,
        };
        let date = Date::new(year as i16, month? as i8, digits(day, 2)? as i8).ok()?;
        Some(micros(date.to_datetime(Time::midnight())))
    };
    let month = |text: &str| digits(text, 2).or_else(|| month_named(text));
    let mut fields = text.split(['/', '-', '.', ' ', ',']).filter(|field| !field.is_empty());
    let keys =
        match [fields.next()?, fields.next()?, fields.next().unwrap_or(""), fields.next().unwrap_or("")] {
            [year, second, "", ""] if year.len() == 4 && !text.contains(['.', ',']) => {
                [midnight(year, month(second), "1"); 2]
            }
            [first, year, "", ""] if year.len() == 4 && !text.contains(['.', ',']) => {
                [midnight(year, month(first), "1"); 2]
            }
            [name, day, year, ""] if month_named(name).is_some() => [midnight(year, month(name), day); 2],
            [year, second, day, ""] if year.len() == 4 => [midnight(year, month(second), day); 2],
            [day, name, year, ""] if month_named(name).is_some() => [midnight(year, month(name), day); 2],
            [first, second, year, ""] => {
                [midnight(year, month(second), first), midnight(year, month(first), second)]
            }
            _ => return None,
        };
    keys.iter().any(Option::is_some).then_some(keys)
}

/// Microseconds since midnight, less the zone's offset. Loggers write the end of a day as 24:00.
fn clock(text: &str) -> Option<(i64, Form)> {
    let (time, rest) =
        text.split_at(text.find(|c: char| !matches!(c, '0'..='9' | ':' | '.')).unwrap_or(text.len()));
    let mut fields = time.splitn(3, ':');
    let (mut hour, minute) = (digits(fields.next()?, 2)?, digits(fields.next()?, 2)?);
    let second: f64 = fields.next().map_or(Some(0.0), |second| second.parse().ok())?;
    let mut rest = rest.trim_start();
    for (half, start) in [("am", 0), ("pm", 12)] {
        if rest.get(..2).is_some_and(|word| word.eq_ignore_ascii_case(half)) && hour <= 12 {
            (hour, rest) = (hour % 12 + start, rest[2..].trim_start());
        }
    }
    if hour > 24 || minute > 59 || second >= 61.0 {
        return None;
    }
    let local = (hour * 60 + minute) * 60 * SECOND + (second * 1e6).round() as i64;
    if rest.is_empty() { Some((local, Form::Local)) } else { Some((local - offset(rest)?, Form::Zoned)) }
}

fn offset(zone: &str) -> Option<i64> {
    let zone = ["UTC", "GMT", "Z"].iter().find_map(|name| zone.strip_prefix(name)).unwrap_or(zone);
    if zone.is_empty() {
        return Some(0);
    }
    let size = zone.strip_prefix(['+', '-'])?;
    let (hours, minutes) = size.split_once(':').or(size.split_at_checked(2)).unwrap_or((size, ""));
    let minutes = digits(hours, 2)? * 60 + if minutes.is_empty() { 0 } else { digits(minutes, 2)? };
    Some(minutes * 60 * SECOND * if zone.starts_with('-') { -1 } else { 1 })
}
