//! Test-then-train scores, in memory that does not grow with the stream.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// How good predictions were. A measure that does not apply, or has no rows, is absent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The root mean square error, in the target's units.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rmse: Option<f64>,
    /// The mean absolute error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mae: Option<f64>,
    /// The share of labels inside their interval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<f64>,
    /// The mean width of the intervals.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub width: Option<f64>,
    /// The mean of −ln(probability of the true class), with probabilities no less than 1e-15.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_loss: Option<f64>,
    /// The share of rows whose most probable class was right.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
    /// With two classes, the area under the ROC curve. Odds within 0.1% of each other count as ties.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auc: Option<f64>,
}

impl Score {
    /// The one number to compare by: the RMSE, or the log loss for classes.
    pub fn error(&self) -> Option<f64> {
        self.rmse.or(self.log_loss)
    }
}

/// Sums from which a [`Score`] is made.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    numbers: f64,
    squared: f64,
    absolute: f64,
    intervals: f64,
    covered: f64,
    width: f64,
    classified: f64,
    log_loss: f64,
    right: f64,
    /// Rows of each of two classes, by their log-odds in thousandths.
    ranked: BTreeMap<i32, [u64; 2]>,
}

impl Tally {
    /// Counts one row. `label` is a number, or with `classifies` an index into `values`. NaN is passed over.
    #[inline]
    pub fn add(&mut self, values: &[f64], interval: Option<(f64, f64)>, label: f64, classifies: bool) {
        if !label.is_finite() || values.first().is_none_or(|value| value.is_nan()) {
            return;
        }
        if classifies {
            return self.add_class(values, label as usize);
        }
        let error = values[0] - label;
        self.numbers += 1.0;
        self.squared += error * error;
        self.absolute += error.abs();
        if let Some((lower, upper)) = interval {
            self.intervals += 1.0;
            self.covered += f64::from((lower..=upper).contains(&label));
            self.width += upper - lower;
        }
    }

    fn add_class(&mut self, probabilities: &[f64], class: usize) {
        let own = probabilities[class];
        self.classified += 1.0;
        self.log_loss -= own.max(1e-15).ln();
        let (before, after) = probabilities.split_at(class);
        self.right +=
            f64::from(before.iter().all(|other| *other < own) && after.iter().all(|other| *other <= own));
        if let [first, last] = probabilities {
            let bin = (1000.0 * (last / first).ln().clamp(-40.0, 40.0)).round() as i32;
            self.ranked.entry(bin).or_default()[class] += 1;
        }
    }

    /// The score of the rows so far.
    pub fn score(&self) -> Score {
        let mean = |sum: f64, count: f64| (count > 0.0).then(|| sum / count);
        let (mut negatives, mut positives, mut ordered) = (0.0, 0.0, 0.0);
        for [negative, positive] in self.ranked.values().map(|counts| counts.map(|count| count as f64)) {
            ordered += positive * (negatives + negative / 2.0);
            negatives += negative;
            positives += positive;
        }
        Score {
            rmse: mean(self.squared, self.numbers).map(f64::sqrt),
            mae: mean(self.absolute, self.numbers),
            coverage: mean(self.covered, self.intervals),
            width: mean(self.width, self.intervals),
            log_loss: mean(self.log_loss, self.classified),
            accuracy: mean(self.right, self.classified),
            auc: mean(ordered, negatives * positives),
        }
    }
}

#[test]
fn the_auc_is_the_share_of_pairs_in_the_right_order() {
    let mut rng = fastrand::Rng::with_seed(7);
    let rows: Vec<_> = (0..400).map(|_| f64::from(rng.u8(..=20)) / 20.0).collect();
    let rows: Vec<_> = rows.into_iter().map(|p| (p, rng.f64() < 0.2 + 0.6 * p)).collect();
    let mut tally = Tally::default();
    rows.iter().for_each(|(p, class)| tally.add(&[1.0 - p, *p], None, f64::from(*class), true));
    let of_class = |wanted| rows.iter().filter(move |row| row.1 == wanted).map(|row| row.0);
    let pairs: Vec<_> = of_class(true).flat_map(|a| of_class(false).map(move |b| (a, b))).collect();
    let ordered: f64 = pairs.iter().map(|(a, b)| if a == b { 0.5 } else { f64::from(a > b) }).sum();
    assert!((tally.score().auc.unwrap() - ordered / pairs.len() as f64).abs() < 1e-12);
}
