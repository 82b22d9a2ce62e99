//! A cell as it arrives, and the eight bytes that it is kept as.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::names::{composed, quoted};
use crate::number::{self, Reading};
use crate::options::Decimal;
use crate::time;

/// One cell of a table. Text is parsed as a CSV cell would be, so `Text("2.5")` equals `Number(2.5)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    /// No value.
    Missing,
    /// A number; NaN is missing.
    Number(f64),
    /// A whole number.
    Integer(i64),
    /// Text of any kind.
    Text(&'a str),
    /// Microseconds since 1970 began, in UTC.
    Time(i64),
}

impl<'a> Cell<'a> {
    /// The cell as trimmed text, which is empty when it is missing. Numbers are spelled in `spare`.
    #[inline]
    pub(crate) fn text<'b>(self, spare: &'b mut String) -> &'b str
    where
        'a: 'b,
    {
        spare.clear();
        match self {
            Cell::Text(text) => return Some(trim(text)).filter(|text| !means_missing(text)).unwrap_or(""),
            Cell::Number(number) if !number.is_nan() => number::write(number, spare),
            Cell::Integer(integer) => _ = write!(spare, "{integer}"),
            Cell::Time(micros) => time::write_date(micros, spare),
            Cell::Missing | Cell::Number(_) => {}
        }
        spare
    }

    pub(crate) fn to_text(self) -> String {
        self.text(&mut String::new()).to_owned()
    }
}

/// Removes padding, which includes the NULs of fixed-width exports and stray byte-order marks.
#[inline]
pub(crate) fn trim(text: &str) -> &str {
    match text.as_bytes() {
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => text.trim_matches(|c: char| c.is_whitespace() || c == '\0' || c == '\u{feff}'),
    }
}

/// Exact spellings only: `Nan` is a province, and `none` is a likely class.
#[inline]
fn means_missing(text: &str) -> bool {
    matches!(
        text,
        "" | "NA"
            | "N/A"
            | "n/a"
            | "#N/A"
            | "<NA>"
            | "NaN"
            | "nan"
            | "NAN"
            | "NaT"
            | "null"
            | "NULL"
            | "Null"
    )
}

/// A number, a word or nothing, in one float: a word is a NaN that carries a hash of its text.
///
/// Cells can so be parsed once, before the type of their column is known. Saved models depend on these bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Value(pub u64);

const WORD: u64 = 0xfffc << 48;
const COMPASS: [&str; 16] =
    ["N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE", "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"];

impl Value {
    pub const MISSING: Self = Self(0x7ff8 << 48);

    #[inline]
    pub fn of_number(number: f64) -> Self {
        // Adding zero turns -0 into 0, so that equal numbers have equal bits.
        if number.is_nan() { Self::MISSING } else { Self((number + 0.0).to_bits()) }
    }

    fn of_word(word: &str) -> Self {
        // FNV-1a, which is the same on every machine and in every release.
        let hash = composed(word).bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        Self(WORD | 1 << 48 | (hash ^ hash >> 48) & 0xffff_ffff_ffff)
    }

    /// Reads a cell. Fails on a number such as `1,234` when `decimal` does not say which it is.
    #[inline]
    pub fn read(cell: Cell<'_>, decimal: Option<Decimal>) -> Result<Self, String> {
        Ok(match cell {
            Cell::Text(text) => match fast_float2::parse::<f64, _>(text) {
                Ok(number) if decimal != Some(Decimal::Comma) && !number.is_nan() => Self::of_number(number),
                _ => return Self::read_unusual(trim(text), decimal),
            },
            Cell::Number(number) => Self::of_number(number),
            Cell::Integer(integer) => Self::of_number(integer as f64),
            Cell::Time(_) => Self::of_word(cell.text(&mut String::new())),
            Cell::Missing => Self::MISSING,
        })
    }

    /// Reads text from a setting or a model, where the decimal mark is always a point.
    pub fn of_text(text: &str) -> Self {
        Self::read(Cell::Text(text), Some(Decimal::Point)).unwrap_or(Self::MISSING)
    }

    fn read_unusual(text: &str, decimal: Option<Decimal>) -> Result<Self, String> {
        if text.starts_with(|first: char| first.is_ascii_alphabetic()) {
            return Ok(Self::read_word(text));
        }
        Ok(Self::of_number(match (number::read(text), decimal) {
            (Reading::Plain(number) | Reading::Marked(number, _), _) => number,
            (Reading::Either { comma, .. }, Some(Decimal::Comma)) => comma,
            (Reading::Either { point, .. }, _) if decimal.is_some() || !text.contains(',') => point,
            (Reading::Either { point, comma }, _) => {
                let text = quoted(text);
                return Err(format!(
                    "{text} is {point} with --decimal point, and {comma} with --decimal comma"
                ));
            }
            (Reading::NotANumber, _) => return Ok(Self::read_word(text)),
        }))
    }

    fn read_word(text: &str) -> Self {
        if let Some(point) = COMPASS.iter().position(|point| point.eq_ignore_ascii_case(text)) {
            return Self(WORD | point as u64);
        }
        match text {
            "true" | "True" | "TRUE" => Self::of_number(1.0),
            "false" | "False" | "FALSE" => Self::of_number(0.0),
            "inf" | "Inf" | "Infinity" => Self::of_number(f64::INFINITY),
            "-inf" | "-Inf" | "-Infinity" => Self::of_number(f64::NEG_INFINITY),
            _ if means_missing(text) => Self::MISSING,
            _ => Self::of_word(text),
        }
    }

    /// The number, or NaN for a word or nothing.
    #[inline]
    pub fn number(self) -> f64 {
        let number = f64::from_bits(self.0);
        if number.is_nan() { f64::NAN } else { number }
    }

    #[inline]
    pub fn is_word(self) -> bool {
        self.0 >= WORD
    }

    /// For a compass word such as `NNE`, its number from 0 to 15, clockwise from north.
    pub fn compass_point(self) -> Option<usize> {
        (WORD..WORD + 16).contains(&self.0).then(|| (self.0 - WORD) as usize)
    }
}

/// The values that `--missing` declares.
#[derive(Clone, Debug, Default)]
pub(crate) struct Missing(Vec<Value>);

impl Missing {
    pub fn new<'a>(texts: impl IntoIterator<Item = &'a String>) -> Self {
        Self(texts.into_iter().map(|text| Value::of_text(text)).collect())
    }

    /// Blanks a declared value.
    #[inline]
    pub fn screen(&self, value: Value) -> Value {
        if self.0.contains(&value) { Value::MISSING } else { value }
    }

    #[inline]
    pub fn screen_all(&self, values: &mut [Value]) {
        if !self.0.is_empty() {
            values.iter_mut().for_each(|value| *value = self.screen(*value));
        }
    }
}
