//! What every scored label says together: how hard the target is, and whether stated confidence held.

use halk::Answer;
use serde::Serialize;

/// The stretches of the run in which coverage is counted, and the fewest rows that each should have.
const MOST_STRETCHES: u64 = 40;
const STRETCH_ROWS: u64 = 100;
/// The bands of probability in which outcomes are counted.
const BANDS: usize = 10;

/// Rows that were promised something, and how many of them got it.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Bin {
    pub rows: u64,
    pub hits: u64,
    /// The sum of the rows' stated probabilities.
    pub promised: f64,
    /// The last row's time.
    #[serde(skip)]
    pub time: i64,
}

/// Welford's running mean and sum of squared deviations.
#[derive(Clone, Copy, Debug, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

/// The score of a guess that uses no feature, made with hindsight.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Guess {
    /// Each site's own mean.
    Mean { rmse: f64 },
    /// The classes' shares, and the commonest class.
    Shares { log_loss: f64, accuracy: f64 },
}

#[derive(Clone, Debug)]
pub(crate) struct Labels {
    sites: Vec<Moments>,
    /// Rows of each class. Empty in regression.
    classes: Vec<u64>,
    /// Stretches of the run in regression, and bands of probability for classes.
    pub bins: Vec<Bin>,
}

impl Labels {
    pub fn new(sites: usize, classes: Option<usize>, rows: u64) -> Self {
        let bins = classes.map_or((rows / STRETCH_ROWS).clamp(1, MOST_STRETCHES) as usize, |_| BANDS);
        Self {
            sites: vec![Moments::default(); sites],
            classes: vec![0; classes.unwrap_or(0)],
            bins: vec![Bin::default(); bins],
        }
    }

    pub fn classes(&self) -> usize {
        self.classes.len()
    }

    /// Counts a scored row, which lies at `progress` from 0 to 1 among them.
    #[inline]
    pub fn add(&mut self, site: usize, time: i64, progress: f64, label: f64, answer: &Answer<'_>) {
        if !label.is_finite() || answer.values.first().is_none_or(|value| value.is_nan()) {
            return;
        }
        let (place, hit) = if self.classes.is_empty() {
            let site = &mut self.sites[site];
            let gap = label - site.mean;
            site.count += 1.0;
            site.mean += gap / site.count;
            site.squares += gap * (label - site.mean);
            let Some((lower, upper)) = answer.interval else { return };
            (progress, (lower..=upper).contains(&label))
        } else {
            self.classes[label as usize] += 1;
            let class = if self.classes.len() == 2 { 1 } else { answer.class().unwrap_or(0) };
            (answer.values[class], label as usize == class)
        };
        let count = self.bins.len();
        let bin = &mut self.bins[((place * count as f64) as usize).min(count - 1)];
        *bin =
            Bin { rows: bin.rows + 1, hits: bin.hits + u64::from(hit), promised: bin.promised + place, time };
    }

    pub fn guess(&self) -> Option<Guess> {
        let Some(most) = self.classes.iter().max() else {
            let count: f64 = self.sites.iter().map(|site| site.count).sum();
            let squares: f64 = self.sites.iter().map(|site| site.squares).sum();
            // With only a few labels a site, their own mean is no guess: it is nearly the answer.
            let sites = self.sites.iter().filter(|site| site.count > 0.0).count() as f64;
            return (count > 10.0 * sites).then(|| Guess::Mean { rmse: (squares / count).sqrt() });
        };
        let count = self.classes.iter().sum::<u64>() as f64;
        let shares = self.classes.iter().filter(|rows| **rows > 0).map(|rows| *rows as f64 / count);
        let log_loss = shares.map(|share| share * share.recip().ln()).sum();
        (count > 0.0).then(|| Guess::Shares { log_loss, accuracy: *most as f64 / count })
    }
}
