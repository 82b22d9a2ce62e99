//! The rows that are kept of one site.

/// The most rows that are kept from across the run, and from its end.
const MOST_SPREAD: usize = 400;
const MOST_LATEST: usize = 150;
/// The rows that a page has room for. Many sites share them, down to a number that still makes a plot.
const PAGE_ROWS: usize = 6000;
const FEWEST_ROWS: usize = 48;
/// The most numbers that the spread rows of all sites hold.
const MOST_NUMBERS: usize = 4_000_000;

/// One row and its answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub time: i64,
    /// A number or the index of a class. NaN if there was none.
    pub observed: f64,
    /// A number; the probability of the last of two classes; or with more, that of the observed class.
    pub predicted: f64,
    pub interval: Option<(f64, f64)>,
    /// The most probable class.
    pub class: Option<u16>,
}

/// Rows from across a site's stream, with their features, and its last rows in full.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    rows: u64,
    seen: u64,
    quota: u64,
    /// The index of the row that `spread` takes next.
    next: u64,
    pub spread: Vec<Reading>,
    /// The features of `spread`, row after row.
    pub features: Vec<f64>,
    /// Empty if `spread` has every row.
    pub latest: Vec<Reading>,
}

/// The k-th of a sequence that fills [0, 1) evenly and has no period.
pub(crate) fn scattered(k: u64) -> f64 {
    (k as f64 * 0.618_033_988_749_895).fract()
}

impl Sample {
    /// For a site with `rows` rows of `width` features, which is one of `sites`.
    pub fn new(rows: u64, sites: usize, width: usize) -> Self {
        let room = MOST_NUMBERS / (sites * (width + size_of::<Reading>() / size_of::<f64>()));
        let quota = (PAGE_ROWS / sites).clamp(FEWEST_ROWS, MOST_SPREAD).min(room).max(1);
        Self { rows, quota: rows.min(quota as u64), ..Self::default() }
    }

    /// Sees the site's next row. `reading` is called only if the row is kept.
    #[inline]
    pub fn offer(&mut self, x: &[f64], reading: impl Fn() -> Reading) {
        if self.seen == self.next && self.seen < self.rows {
            self.spread.push(reading());
            self.features.extend(x);
            // One row from each equal stretch, at a place that moves: a fixed stride could hit the same hour daily.
            let k = self.spread.len() as u64;
            let (start, end) = (k * self.rows / self.quota, (k + 1) * self.rows / self.quota);
            self.next = start + (scattered(k) * (end - start) as f64) as u64;
        }
        let left = self.rows.saturating_sub(self.seen);
        if self.quota < self.rows && (1..=self.quota.min(MOST_LATEST as u64)).contains(&left) {
            self.latest.push(reading());
        }
        self.seen += 1;
    }
}

#[test]
fn a_sample_has_one_row_of_each_stretch_and_the_last_rows() {
    for rows in [0, 1, 399, 400, 401, 9600, 100_003] {
        let mut sample = Sample::new(rows, 3, 1);
        for time in 0..rows as i64 {
            let reading = Reading { time, observed: 0.0, predicted: 0.0, interval: None, class: None };
            sample.offer(&[time as f64], || reading);
        }
        let times = |readings: &[Reading]| readings.iter().map(|row| row.time as u64).collect::<Vec<_>>();
        let (spread, kept) = (times(&sample.spread), rows.min(400));
        assert_eq!(spread.len() as u64, kept);
        assert!((0..).zip(&spread).all(|(k, time)| (k * rows / kept..(k + 1) * rows / kept).contains(time)));
        assert!(spread.iter().zip(&sample.features).all(|(time, x)| *time as f64 == *x));
        let last = if rows > 400 { rows - 150..rows } else { 0..0 };
        assert_eq!(times(&sample.latest), last.collect::<Vec<_>>());
        if rows == 9600 {
            assert!((0..24).all(|hour| spread.iter().any(|time| time % 24 == hour)));
        }
    }
}
