//! A time that is spread over several columns.

use std::fmt::Write;

use jiff::civil;

use super::date::is_date;
use crate::error::{Error, Result};
use crate::names::key;

/// What one column holds. The order is that of a written date.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
    DayOfYear,
    Date,
    Clock,
}

use Part::*;

/// Joins the time columns of a row into one text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parts {
    parts: Vec<Part>,
    /// Each column's text in the current row.
    pub texts: Vec<String>,
    joined: String,
}

impl Parts {
    /// Columns are known by their names, or else by their order: date and clock, or year down to second.
    pub fn new(columns: &[&str]) -> Result<Self> {
        let named: Vec<_> = columns.iter().map(|name| part_named(name)).collect();
        let parts = match named[..] {
            [] => Vec::new(),
            [_] => vec![Date],
            [Some(Clock), Some(Date)] => vec![Clock, Date],
            [None | Some(Date | Day), None | Some(Clock)] => vec![Date, Clock],
            [None | Some(Day), Some(Hour)] => vec![Date, Hour],
            _ => named
                .iter()
                .zip([Year, Month, Day, Hour, Minute, Second])
                .map(|(a, b)| a.unwrap_or(b))
                .collect(),
        };
        let repeats = (0..parts.len()).any(|index| parts[..index].contains(&parts[index]));
        let dated = parts.is_empty() || parts.contains(&Year) || parts.contains(&Date);
        if repeats || !dated || parts.len() != columns.len() {
            let forms =
                "one column, a date and a time of day, or year,month,day,hour,minute,second in that order";
            return Err(Error::setting("--time", format!("give {forms}")));
        }
        Ok(Self { texts: vec![String::new(); parts.len()], parts, joined: String::new() })
    }

    /// The time that [`Self::texts`] make. It is empty if any of them is.
    pub fn join(&mut self) -> &str {
        let Self { parts, texts, joined } = self;
        if let [only] = &texts[..] {
            return only;
        }
        joined.clear();
        if texts.is_empty() || texts.iter().any(String::is_empty) {
            return joined;
        }
        let text = |wanted| {
            let text = &texts[parts.iter().position(|&part| part == wanted)?];
            Some(text.strip_suffix(".0").unwrap_or(text))
        };
        let or = |part, default| text(part).unwrap_or(default);
        _ = match (text(Date), text(DayOfYear).and_then(|day| day_of_year(or(Year, ""), day))) {
            (Some(date), _) if date.len() == 8 && date.bytes().all(|byte| byte.is_ascii_digit()) => {
                write!(joined, "{}-{}-{}", &date[..4], &date[4..6], &date[6..])
            }
            // A spreadsheet or a frame adds midnight to a column of days.
            (Some(date), _) => {
                joined.write_str(date.trim_end_matches("T00:00:00").trim_end_matches(" 00:00:00"))
            }
            (None, Some(date)) => write!(joined, "{date}"),
            (None, None) if text(DayOfYear).is_some() => write!(joined, "day {}", or(DayOfYear, "")),
            (None, None) => {
                let year = or(Year, "");
                let century = if year.len() > 2 {
                    ""
                } else if year.len() < 2 || year < "69" {
                    "20"
                } else {
                    "19"
                };
                write!(joined, "{century}{year:0>2}-{:0>2}-{:0>2}", or(Month, "1"), or(Day, "1"))
            }
        };
        _ = match text(Clock).or(text(Hour).filter(|hour| hour.len() > 2)) {
            Some(whole) if is_whole_time(whole) => {
                joined.clear();
                joined.write_str(whole)
            }
            Some(clock) => match clock.parse::<u32>() {
                Ok(packed) if clock.len() <= 4 => write!(joined, " {:02}:{:02}", packed / 100, packed % 100),
                Ok(packed) => {
                    write!(joined, " {:02}:{:02}:{:02}", packed / 10_000, packed / 100 % 100, packed % 100)
                }
                Err(_) => write!(joined, " {clock}"),
            },
            None if text(Hour).is_none() => Ok(()),
            None => write!(joined, " {:0>2}:{:0>2}:{:0>2}", or(Hour, ""), or(Minute, ""), or(Second, "")),
        };
        joined
    }
}

/// Whether a column that might hold only the time of day has the date too, or counts from an epoch.
fn is_whole_time(text: &str) -> bool {
    let date = text.split(':').next().unwrap_or_default();
    date.len() > 6 && (is_date(text) || text.parse::<f64>().is_ok())
}

fn day_of_year(year: &str, day: &str) -> Option<civil::Date> {
    civil::Date::new(year.parse().ok()?, 1, 1).ok()?.with().day_of_year(day.parse().ok()?).build().ok()
}

fn part_named(name: &str) -> Option<Part> {
    Some(match key(name).as_str() {
        "year" | "yr" | "yyyy" | "yy" => Year,
        "month" | "mon" | "mo" => Month,
        "day" | "dy" | "dd" => Day,
        "hour" | "hr" | "hh" | "h" => Hour,
        "minute" | "min" => Minute,
        "second" | "sec" | "ss" => Second,
        "doy" | "dayofyear" | "yday" => DayOfYear,
        "date" => Date,
        "time" | "hhmm" => Clock,
        _ => return None,
    })
}
