//! The tests of `--where`.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::cell::Value;
use crate::error::{Error, Result};
use crate::names::quoted;
use crate::time::TimeFormat;

/// A test such as `flag=2|6` or `time<2024-06-01`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Condition {
    pub column: String,
    pub comparison: Comparison,
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Below,
    AtMost,
    Above,
    AtLeast,
}

const SIGNS: [(&str, Comparison); 7] = [
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("==", Comparison::Equal),
    ("=", Comparison::Equal),
    ("<", Comparison::Below),
    (">", Comparison::Above),
];

impl Condition {
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = text.char_indices().skip(1).find_map(|(at, _)| {
            let (sign, comparison) = SIGNS.iter().find(|(sign, _)| text[at..].starts_with(sign))?;
            let values = text[at + sign.len()..].split('|');
            let values = values.map(|value| value.trim().trim_matches(['"', '\'']).to_owned()).collect();
            Some(Self { column: text[..at].trim().to_owned(), comparison: *comparison, values })
        });
        let compound = |test: &Self| test.values.iter().any(|value| value.contains(['=', '<', '>']));
        parsed.filter(|test| !compound(test)).ok_or_else(|| {
            let forms = "COL=VALUE, COL=A|B, or the same with !=, <, <=, > or >=; repeat --where for several";
            Error::setting("--where", format!("{} is not one test; write {forms}", quoted(text)))
        })
    }

    /// Whether this picks rows by a name or a flag, and not by a threshold.
    pub fn is_equality(&self) -> bool {
        matches!(self.comparison, Comparison::Equal | Comparison::NotEqual)
    }

    fn unfit(&self, value: &str, kind: &str) -> Error {
        Error::setting(
            "--where",
            format!("{} is compared with {}, not {kind}", quoted(&self.column), quoted(value)),
        )
    }

    /// The test on an ordinary column.
    pub fn on_values(&self) -> Result<Test<Value>> {
        let read = |text: &String| match Value::of_text(text) {
            value if value.number().is_nan() && !self.is_equality() => Err(self.unfit(text, "a number")),
            value => Ok(value),
        };
        Ok(Test(self.comparison, self.values.iter().map(read).collect::<Result<_>>()?))
    }

    /// The test on the time, whose values are written as the table's are or in ISO form.
    pub fn on_times(&self, format: &TimeFormat) -> Result<Test<i64>> {
        let read = |text: &String| {
            let key = format.key(text).or_else(|_| format.without_pattern().key(text));
            key.map_err(|_| self.unfit(text, "a time like those of the table"))
        };
        Ok(Test(self.comparison, self.values.iter().map(read).collect::<Result<_>>()?))
    }
}

/// A [`Condition`] with its values parsed.
#[derive(Clone, Debug)]
pub(crate) struct Test<T>(Comparison, Vec<T>);

impl<T> Test<T> {
    fn passes(&self, compare: impl Fn(&T) -> Option<Ordering>) -> bool {
        let any =
            |wanted: fn(Ordering) -> bool| self.1.iter().any(|value| compare(value).is_some_and(wanted));
        match self.0 {
            Comparison::Equal => any(Ordering::is_eq),
            Comparison::NotEqual => !any(Ordering::is_eq),
            Comparison::Below => any(Ordering::is_lt),
            Comparison::AtMost => any(Ordering::is_le),
            Comparison::Above => any(Ordering::is_gt),
            Comparison::AtLeast => any(Ordering::is_ge),
        }
    }
}

impl Test<Value> {
    pub fn holds(&self, cell: Value) -> bool {
        self.passes(|&value| {
            if cell == value { Some(Ordering::Equal) } else { cell.number().partial_cmp(&value.number()) }
        })
    }
}

impl Test<i64> {
    pub fn holds(&self, time: i64) -> bool {
        self.passes(|value| Some(time.cmp(value)))
    }
}
