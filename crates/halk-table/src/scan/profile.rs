//! What the first pass learns about one column. None of it reaches a learner.

use foldhash::HashMap;

use super::counter::Counter;
use crate::cell::Value;
use crate::error::Place;
use crate::feature::{Bounds, Kind, SENTINELS};
use crate::limits;
use crate::names::{composed, count, quoted, twins};
use crate::read::{Sheet, SheetRow};
use crate::time::is_date;

pub(super) struct Profile {
    pub name: String,
    /// Whether any file has the column, and the first that lacks it.
    pub present: bool,
    pub absent_from: Option<Place>,
    /// Whether it was first met after the first file.
    pub late: bool,
    bounds: Bounds,
    out_of_bounds: u64,
    pub numbers: u64,
    pub words: u64,
    /// The range of the numbers, leaving out those of `sentinels`.
    low: f64,
    high: f64,
    sentinels: [u64; SENTINELS.len()],
    first_word: Option<(Place, String)>,
    /// The first spelling of each distinct word, and for a target of each number too, up to just past a limit.
    pub distinct: HashMap<Value, String>,
    is_target: bool,
    counter: Option<Counter>,
}

impl Profile {
    /// A column that the settings or the schema name.
    pub fn named(name: &str, bounds: Bounds) -> Self {
        Self {
            name: name.to_owned(),
            present: false,
            absent_from: None,
            late: false,
            bounds,
            out_of_bounds: 0,
            numbers: 0,
            words: 0,
            low: f64::INFINITY,
            high: f64::NEG_INFINITY,

            sentinels: [0; SENTINELS.len()],
            first_word: None,
            distinct: HashMap::default(),
            is_target: false,
            counter: None,
        }
    }

    pub fn target(name: &str) -> Self {
        Self { is_target: true, ..Self::named(name, Bounds::default()) }
    }

    /// A column that nobody named, which is a feature if it proves usable.
    pub fn found(name: &str, late: bool) -> Self {
        Self { counter: Some(Counter::default()), late, ..Self::named(name, Bounds::default()) }
    }

    pub fn start_file(&mut self, has_column: bool) {
        self.present |= has_column;
        if let Some(counter) = &mut self.counter {
            counter.end_file();
        }
    }

    /// Takes in a column of a block, and blanks what is out of bounds. `sites` has `None` for a skipped row.
    pub fn add(&mut self, values: &mut [Value], sites: &[Option<u32>], sheet: &dyn Sheet, column: usize) {
        let (mut usual, mut numbers) = (self.usual_range(), 0);
        for (row, (value, site)) in values.iter_mut().zip(sites).enumerate() {
            let number = f64::from_bits(value.0);
            match *site {
                Some(_) if number >= usual.0 && number <= usual.1 => numbers += 1,
                Some(_) if value.is_word() && self.words > 0 && self.distinct.contains_key(value) => {
                    self.words += 1
                }
                Some(site) => {
                    *value = self.add_unusual(*value, site, SheetRow { sheet, row }, column);
                    usual = self.usual_range();
                }
                // A row counter counts a skipped row like any other.
                None => _ = self.counter.take_if(|counter| !number.is_nan() && !counter.add(number, None)),
            }
        }
        self.numbers += numbers;
    }

    /// The range in which a number needs only to be counted. It is empty while more is being watched.
    fn usual_range(&self) -> (f64, f64) {
        if self.counter.is_some() || self.wants_spellings() {
            (f64::NAN, f64::NAN)
        } else {
            (self.low, self.high)
        }
    }

    #[inline]
    fn wants_spellings(&self) -> bool {
        self.is_target && self.distinct.len() <= limits::CLASSES
    }

    #[inline(never)]
    fn add_unusual(&mut self, value: Value, site: u32, row: SheetRow<'_>, column: usize) -> Value {
        let number = value.number();
        self.counter.take_if(|counter| !counter.add(number, Some(site)));
        if value == Value::MISSING {
            return value;
        }
        if self.bounds.exclude(value) {
            self.out_of_bounds += 1;
            return Value::MISSING;
        }
        let spelling = || composed(&row.cell(column).to_text()).into_owned();
        if self.wants_spellings() || value.is_word() && self.distinct.len() <= limits::CATEGORIES {
            self.distinct.entry(value).or_insert_with(spelling);
        }
        if value.is_word() {
            self.words += 1;
            self.first_word.get_or_insert_with(|| (row.place_of(column), spelling()));
        } else {
            self.numbers += 1;
            match SENTINELS.iter().position(|&sentinel| sentinel == number) {
                Some(index) => self.sentinels[index] += 1,
                None if number.is_finite() => {
                    (self.low, self.high) = (self.low.min(number), self.high.max(number))
                }
                None => {}
            }
        }
        value
    }

    fn distinct_words(&self) -> usize {
        self.distinct.keys().filter(|value| value.is_word()).count()
    }

    /// Whether the column holds numbers. Words among them, even many of a few kinds such as `offline` or
    /// `<LOD`, are missing values.
    pub fn is_numeric(&self) -> bool {
        let measured = self.low < self.high && (self.low.fract() != 0.0 || self.high - self.low > 10.0);
        self.numbers >= self.words
            || measured && self.distinct_words() <= 3 && self.numbers * 20 >= self.words
    }

    /// Whether every number is 0 or 1, and either both occur or they are written as true and false.
    pub fn is_binary(&self) -> bool {
        let numbers: Vec<_> = self.distinct.iter().filter(|(value, _)| !value.is_word()).collect();
        let spelled = numbers.iter().any(|(_, text)| text.starts_with(char::is_alphabetic));
        let binary = numbers.iter().all(|(value, _)| [0.0, 1.0].contains(&value.number()));
        self.wants_spellings() && binary && (numbers.len() == 2 || spelled)
    }

    pub fn is_counter(&self) -> bool {
        self.counter.as_ref().is_some_and(|counter| counter.counts_rows(&self.name))
    }

    /// Why a column of text makes no category, if it does not.
    pub fn unusable_text(&self) -> Option<&'static str> {
        let distinct = self.distinct.len();
        if self.is_numeric() {
            None
        } else if self.first_word.as_ref().is_some_and(|(_, word)| is_date(word)) {
            Some("it holds dates or times")
        } else if distinct > limits::CATEGORIES || self.words >= 30 && distinct as u64 * 10 > self.words * 9 {
            Some("its text hardly repeats")
        } else {
            None
        }
    }

    /// The column's one value, if it has no other.
    pub fn constant(&self) -> Option<String> {
        match (self.numbers, self.distinct_words()) {
            (0, 1) => self.first_word.as_ref().map(|(_, word)| quoted(word)),
            (2.., 0) if self.low == self.high && self.sentinels.iter().all(|&count| count == 0) => {
                Some(self.low.to_string())
            }
            _ => None,
        }
    }

    pub fn first_word(&self) -> Option<&(Place, String)> {
        self.first_word.as_ref()
    }

    /// What looks wrong in a column that is used as `kind`.
    pub fn warn(&self, kind: Kind, warnings: &mut Vec<String>) {
        let name = quoted(&self.name);
        if self.out_of_bounds > 0 {
            let values = count(self.out_of_bounds, "value");
            warnings.push(format!("column {name} has {values} outside --bounds, taken as missing"));
        }
        if kind == Kind::Category {
            let mut words: Vec<_> = self.distinct.values().collect();
            words.sort_unstable();
            let kind = if self.is_target { "classes" } else { "categories" };
            warnings.extend(twins(words, kind).map(|warning| format!("column {name}: {warning}")));
            return;
        }
        let has_strays = self.distinct.keys().any(|&value| value.is_word() && !kind.is_usable(value));
        if let Some((place, word)) = self.first_word.as_ref().filter(|_| has_strays) {
            let (word, cells) = (quoted(word), count(self.words, "cell"));
            warnings.push(format!("{place}: {word} is not a number; {cells} with text taken as missing"));
        }
        let margin = (self.high - self.low).max(0.0) / 2.0;
        for (&sentinel, &times) in SENTINELS.iter().zip(&self.sentinels) {
            if times > 0 && (sentinel < self.low - margin || sentinel > self.high + margin) {
                let cells = count(times, "cell");
                warnings.push(format!(
                    "column {name} has {sentinel} in {cells}, far from its other values; \
                     if that means \"not measured\", add --missing {sentinel}"
                ));
            }
        }
    }
}
