//! Keeps wild values away from the learner, and so from the neighbours.

use serde::{Deserialize, Serialize};

use crate::message::LARGEST;

/// How many widths of the range seen so far a value may lie outside it.
const REACH: f64 = 10.0;
/// The same while the range rests on few values.
const EARLY_REACH: f64 = 1000.0;
/// The values that a range needs before it is trusted.
const SETTLED: u32 = 16;
/// Wild values in a row, all of a size, that show that the stream has moved.
const MOVED: u32 = 3;
/// Identical wild values in a row that show the same. A stuck or absent sensor repeats itself too.
const MOVED_AND_STILL: u32 = 8;

/// Whether loggers commonly write this number for a missing value.
fn is_sentinel(value: f64) -> bool {
    const CODES: [f64; 12] = [
        999.0, 999.9, 999.99, 9999.0, 9999.9, 9999.99, 99999.0, 99999.9, 999999.0, 32767.0, 32768.0, 65535.0,
    ];
    CODES.contains(&value.abs()) || value == -99.0 || value == -99.9 || value == -99.99
}

/// Tells wild values from plausible ones, by the range of those that one column has had so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Screen {
    low: f64,
    high: f64,
    /// Accepted values that widened the range or lay strictly inside it, up to `SETTLED`.
    variety: u32,
    /// The last wild value, and how many like it came in a row.
    suspect: f64,
    streak: u32,
    /// How many wild values like it came without a wild value of another size between them.
    sightings: u32,
}

impl Screen {
    /// Whether a value is fit to learn from. NaN is not.
    #[inline]
    pub(crate) fn accepts(&self, value: f64) -> bool {
        (self.variety > 0 && value >= self.low && value <= self.high) || self.accepts_outside(value)
    }

    fn accepts_outside(&self, value: f64) -> bool {
        if value.is_nan() || value.abs() > LARGEST {
            return false;
        }
        let (width, excess) = (self.high - self.low, (self.low - value).max(value - self.high));
        if is_sentinel(value) {
            // Such a number is a reading only where the column's other values come close to it.
            return self.variety > 0 && excess <= (0.5 * width).max(0.05 * value.abs());
        }
        let size = self.high.abs();
        let reach = match self.variety {
            0 => return value.abs() < 1e30,
            // A constant, or values that differ only by rounding, have no spread to judge by. Their size stands in.
            1..SETTLED if width <= 1e-12 * size.max(1e-3) => {
                EARLY_REACH * if size > 1e-15 { size } else { 1.0 }
            }
            // Two or three values may be close by chance.
            1..4 => EARLY_REACH * width.max(0.1 * size),
            4..SETTLED => EARLY_REACH * width,
            _ => REACH * width,
        };
        excess <= reach || self.confirms(value)
    }

    fn resembles_suspect(&self, value: f64) -> bool {
        let ratio = (value - self.high) / (self.suspect - self.high);
        self.sightings > 0 && (0.2..=5.0).contains(&ratio)
    }

    /// Whether this wild value is one too many to be a glitch.
    fn confirms(&self, value: f64) -> bool {
        let repeats = value == self.suspect;
        let needed = if repeats { MOVED_AND_STILL } else { MOVED };
        // Rare events that differ each time, such as rain after a dry start, are real too.
        self.resembles_suspect(value)
            && (self.streak + 1 >= needed || (!repeats && self.sightings >= MOVED_AND_STILL))
    }

    /// Takes note of a value, and returns whether it was wild.
    #[inline]
    pub fn observe(&mut self, value: f64) -> bool {
        if self.accepts(value) {
            if self.variety == 0 {
                (self.low, self.high, self.variety) = (value, value, 1);
            } else if value != self.low && value != self.high {
                (self.low, self.high) = (self.low.min(value), self.high.max(value));
                self.variety = SETTLED.min(self.variety + 1);
            }
            self.streak = 0;
            return false;
        }
        if value.abs() <= LARGEST && !is_sentinel(value) {
            let like = u32::from(self.resembles_suspect(value));
            self.streak = like * self.streak + 1;
            self.sightings = like * self.sightings + u32::from(like == 0 || value != self.suspect);
            self.suspect = value;
        }
        !value.is_nan()
    }

    /// The index of an early value that is wild in hindsight: far outside the range of all the others.
    pub(crate) fn odd_one_out(values: impl Iterator<Item = f64>) -> Option<usize> {
        let mut sorted: Vec<_> = values.enumerate().filter(|(_, value)| !value.is_nan()).collect();
        sorted.sort_by(|a, b| a.1.total_cmp(&b.1));
        let variety = sorted.chunk_by(|a, b| a.1 == b.1).count();
        let [lowest, low, .., high, highest] = sorted[..] else { return None };
        // The fewer the values, the further out one must be.
        let reach = match variety {
            ..4 => return None,
            4..6 => EARLY_REACH,
            6..10 => 10.0 * REACH,
            _ => 2.0 * REACH,
        };
        if highest.1 - high.1 > reach * (high.1 - lowest.1) {
            return Some(highest.0);
        }
        (low.1 - lowest.1 > reach * (highest.1 - low.1)).then_some(lowest.0)
    }
}

/// Replaces the contents of `input` with `x`, less the features that their screens refuse.
pub(crate) fn screen_input(screens: &[Screen], x: &[f64], input: &mut Vec<f64>) {
    input.clear();
    input.extend(screens.iter().zip(x).map(|(screen, x)| if screen.accepts(*x) { *x } else { f64::NAN }));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wild_among(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut screen = Screen::default();
        values.into_iter().filter(|value| screen.observe(*value)).collect()
    }

    fn normal(count: u32) -> impl Iterator<Item = f64> {
        (0..count).map(|k| 10.0 + f64::from(k).sin())
    }

    #[test]
    fn a_glitch_is_refused_and_a_lasting_shift_is_accepted() {
        assert_eq!(wild_among(normal(50).chain([1048.0]).chain(normal(50))), [1048.0]);
        assert_eq!(wild_among(normal(50).chain(normal(50).map(|value| value + 500.0))).len(), 2);
    }

    #[test]
    fn a_sentinel_is_never_accepted_unless_readings_come_near_it() {
        assert_eq!(wild_among([-9999.0; 40].into_iter().chain(normal(50)).chain([-9999.0; 40])).len(), 80);
        assert_eq!(wild_among([1012.0, 1003.0, 999.0, 999.9]), [0.0; 0]);
    }

    #[test]
    fn a_constant_may_move() {
        assert_eq!(wild_among([0.3, 0.1 + 0.2, -0.9, 0.7]), [0.0; 0]);
        assert_eq!(wild_among([14.62; 500].into_iter().chain(normal(50))), [0.0; 0]);
        assert_eq!(wild_among([0.0; 500].into_iter().chain([1e6; 50])).len(), 7);
    }
}
