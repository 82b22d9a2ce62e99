//! How one column's value becomes numbers for a learner.
//!
//! An encoding depends on the value alone, never on the rest of the table, so separate nodes agree on it and
//! a category that arrives late needs no new column.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::cell::Value;
use crate::options::Calendar;

/// Values that loggers and archives write for "not measured".
pub(crate) const SENTINELS: [f64; 17] = [
    -99.0, -99.9, -99.99, -999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0, -32768.0, -32767.0, 999.0,
    999.9, 9999.0, 9999.9, 99999.0, 65535.0,
];

/// A column that features are made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Input {
    pub name: String,
    pub kind: Kind,
    #[serde(default)]
    pub bounds: Bounds,
    /// Whether the row's own value is a feature. It is not when only its lags were asked for.
    pub current: bool,
    #[serde(default)]
    pub lags: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Number,
    /// A point on a circle with this period.
    Cyclic(f64),
    Category,
}

impl Kind {
    /// What is appended to a column's name to name each of its numbers.
    pub fn suffixes(self) -> &'static [&'static str] {
        match self {
            Self::Number => &[""],
            Self::Cyclic(_) => &[".sin", ".cos"],
            Self::Category => &[".1", ".2", ".3"],
        }
    }

    /// Whether a value encodes as finite numbers.
    pub fn is_usable(self, value: Value) -> bool {
        match self {
            Self::Number => value.number().is_finite(),
            Self::Cyclic(_) => value.number().is_finite() || value.compass_point().is_some(),
            Self::Category => value != Value::MISSING,
        }
    }

    /// Writes a value's numbers at the start of `out`, and gives the rest of it.
    #[inline]
    pub fn encode(self, value: Value, out: &mut [f64]) -> &mut [f64] {
        match self {
            Self::Number => put([value.number()], out),
            Self::Cyclic(period) => put(angle_code(value, period), out),
            Self::Category => put(category_code(value), out),
        }
    }
}

#[inline]
pub(crate) fn put<const N: usize>(numbers: [f64; N], out: &mut [f64]) -> &mut [f64] {
    let (start, rest) = out.split_at_mut(N);
    start.copy_from_slice(&numbers);
    rest
}

fn angle_code(value: Value, period: f64) -> [f64; 2] {
    // Once it is wrapped onto the circle, no learner could tell a sentinel from a reading.
    if value.number().abs() > period && SENTINELS.contains(&value.number()) {
        return [f64::NAN; 2];
    }
    value
        .compass_point()
        .map_or_else(|| on_circle(value.number().rem_euclid(period) / period), |point| COMPASS[point])
}

static COMPASS: LazyLock<[[f64; 2]; 16]> =
    LazyLock::new(|| std::array::from_fn(|point| on_circle(point as f64 / 16.0)));

fn on_circle(turns: f64) -> [f64; 2] {
    if turns.is_nan() { [f64::NAN; 2] } else { (turns * TAU).sin_cos().into() }
}

/// Three numbers in [-1, 1] drawn from the value's hash. Compass words lie on a circle instead.
fn category_code(value: Value) -> [f64; 3] {
    if value == Value::MISSING {
        return [f64::NAN; 3];
    }
    if let Some(point) = value.compass_point() {
        let [sin, cos] = COMPASS[point];
        return [sin, cos, 0.0];
    }
    // The finaliser of SplitMix64: words that differ in one letter get unrelated codes.
    let mut bits = (value.0 ^ value.0 >> 30).wrapping_add(1).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^= bits >> 31;
    [0, 21, 42].map(|shift| (bits >> shift & 0x1f_ffff) as f64 / f64::from(1 << 20) - 1.0)
}

impl Calendar {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Hour => "hour",
            Self::Weekday => "weekday",
            Self::Season => "season",
        }
    }

    /// Where a time falls in this cycle, as a point on a circle.
    pub(crate) fn encode(self, micros: i64) -> [f64; 2] {
        let seconds: i64 = match self {
            Self::Hour => 86_400,
            Self::Weekday => 7 * 86_400,
            Self::Season => 31_556_952, // the mean Gregorian year
        };
        let period = seconds * 1_000_000;
        on_circle(micros.rem_euclid(period) as f64 / period as f64)
    }
}

/// Physical limits. An open end is `None`, since JSON has no infinity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bounds {
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Bounds {
    #[inline]
    pub fn exclude(&self, value: Value) -> bool {
        self.low.is_some_and(|low| value.number() < low)
            || self.high.is_some_and(|high| value.number() > high)
    }
}
