//! Telling a column that only numbers the rows from a measurement, whatever the order of the rows.

use crate::names::key;

/// Rows that a column with an ordinary name must number before it is taken for a counter.
const FEWEST_ROWS: f64 = 10.0;
const USUAL_NAMES: [&str; 9] = ["no", "nr", "n", "id", "index", "idx", "row", "rowid", "record"];

/// What a set of whole numbers adds up to.
#[derive(Clone, Copy, Default)]
struct Run {
    count: f64,
    low: f64,
    high: f64,
    sum: f64,
    last: f64,
}

impl Run {
    /// Returns false if the number is the same as the one before.
    fn add(&mut self, number: f64) -> bool {
        let Self { count, low, high, sum, last } = *self;
        let (low, high) = if count == 0.0 { (number, number) } else { (low.min(number), high.max(number)) };
        *self = Self { count: count + 1.0, low, high, sum: sum + number, last: number };
        count == 0.0 || number != last
    }

    /// Whether the numbers could be 0 to n - 1, or 1 to n, each once.
    fn is_sequence(&self) -> bool {
        let Self { count, low, high, sum, .. } = *self;
        count == 0.0 || low <= 1.0 && high - low + 1.0 == count && 2.0 * sum == (low + high) * count
    }

    /// Whether the numbers could all differ.
    fn has_room(&self) -> bool {
        self.high - self.low + 1.0 >= self.count
    }
}

#[derive(Default)]
pub(super) struct Counter {
    all: Run,
    /// The current file's numbers, together and site by site.
    file: Run,
    sites: Vec<Run>,
    /// Whether an earlier file was no sequence, and whether a site in one had repeats.
    gaps: bool,
    repeats: bool,
}

impl Counter {
    /// Returns false once the column is plainly no counter, which measurements show within a few rows.
    pub fn add(&mut self, number: f64, site: Option<u32>) -> bool {
        self.all.add(number);
        self.file.add(number);
        let differs = site.is_none_or(|site| {
            self.sites.resize(self.sites.len().max(site as usize + 1), Run::default());
            self.sites[site as usize].add(number)
        });
        differs && number.fract() == 0.0 && number >= 0.0
    }

    pub fn end_file(&mut self) {
        self.gaps |= !std::mem::take(&mut self.file).is_sequence();
        self.repeats |= !self.sites.drain(..).all(|site| site.has_room());
    }

    /// A counter's usual name needs only numbers that do not repeat within a site and lie close together, as
    /// after rows were deleted. (`NO` is also a gas.) Any other name needs an unbroken sequence.
    pub fn counts_rows(&self, name: &str) -> bool {
        let all = &self.all;
        let sequence = all.is_sequence() || !self.gaps && self.file.is_sequence();
        if USUAL_NAMES.contains(&key(name).as_str()) {
            let distinct = !self.repeats && self.sites.iter().all(Run::has_room);
            all.count > 0.0 && distinct && all.high - all.low < 2.0 * all.count
        } else {
            sequence && all.count >= FEWEST_ROWS
        }
    }
}
