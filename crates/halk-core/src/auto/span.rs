//! The values that a site may predict: not far beyond those that it has met, and not past a hard limit.

use serde::{Deserialize, Serialize};

/// How many widths of the known range a prediction may lie outside it, once there are many values.
const MARGIN: f64 = 0.3;
/// The same on top, over the number of values.
const EARLY_MARGIN: f64 = 4.0;
/// The labels that must have landed exactly on an end of the range, and their share, to make it a limit.
const TIES: f64 = 8.0;
const TIED_SHARE: f64 = 0.005;

/// The greatest of some values, and how many have equalled it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct End {
    value: f64,
    ties: f64,
}

impl End {
    fn meet(&mut self, value: f64) {
        if self.ties == 0.0 || value > self.value {
            *self = Self { value, ties: 0.0 };
        }
        self.ties += f64::from(value == self.value);
    }
}

/// A pair of ends holds the negated least value, then the greatest.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Span {
    /// Of the site's labels, and of those together with its neighbours' reports.
    own: [End; 2],
    all: [End; 2],
    labels: f64,
}

impl Span {
    pub fn add_label(&mut self, y: f64) {
        self.own.iter_mut().zip([-y, y]).for_each(|(end, y)| end.meet(y));
        self.add_report(y);
        self.labels += 1.0;
    }

    pub fn add_report(&mut self, y: f64) {
        self.all.iter_mut().zip([-y, y]).for_each(|(end, y)| end.meet(y));
    }

    /// The nearest value that may be predicted. Labels that pile up on an end, as power does at zero, show a limit.
    pub fn confine(&self, value: f64) -> f64 {
        let width = |[low, high]: [End; 2]| low.value + high.value;
        if (-self.own[0].value..=self.own[1].value).contains(&value) || width(self.own) <= 0.0 {
            return value;
        }
        let margin = width(self.all) * (MARGIN + EARLY_MARGIN / self.labels);
        let limit = |side: usize| {
            let is_hard = self.own[side].ties >= TIES.max(TIED_SHARE * self.labels);
            if is_hard { self.own[side].value } else { self.all[side].value + margin }
        };
        value.max(-limit(0)).min(limit(1))
    }
}
