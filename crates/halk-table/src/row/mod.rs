//! Encoding one row at a time, for live feeds.

mod roles;

use roles::{Role, Roles};

use crate::cell::{Cell, Missing, Value};
use crate::condition::Test;
use crate::encoder::{Encoder, Parsed, SiteMemory};
use crate::error::{Error, Place, Result};
use crate::limits;
use crate::marks::Marks;
use crate::names::{composed, site_name};
use crate::options::{Decimal, Task};
use crate::schema::{SINGLE_SITE, Schema, SiteSource, TimeSource};
use crate::time::Parts;

/// A reusable row: [`clear`](Row::clear) it, [`set`](Row::set) its cells by name, give it to
/// [`Encoder::encode`], and read the results. Once it has seen each name, none of that allocates.
#[derive(Clone, Debug)]
pub struct Row {
    schema: Schema,
    missing: Missing,
    decimal: Option<Decimal>,
    /// The mark that the stream has shown, for the cell that is being set.
    shown: Option<Decimal>,
    roles: Roles,
    tests: Vec<(Test<Value>, Value)>,
    time_tests: Vec<Test<i64>>,
    values: Vec<Value>,
    label: Value,
    label_is_stray_word: bool,
    class: String,
    site: String,
    time: Parts,
    spare: String,
    key: i64,
    features: Vec<f64>,
}

impl Row {
    /// An empty row for this schema.
    pub fn new(schema: &Schema) -> Self {
        // A schema's tests and time columns were checked when it was made.
        let tests = schema.value_tests().unwrap_or_default();
        let time = Parts::new(&schema.time_columns()).unwrap_or_default();
        let roles = Roles::new(schema, time.texts.len(), tests.iter().map(|(name, _)| *name));
        Self {
            schema: schema.clone(),
            missing: Missing::new(&schema.missing),
            decimal: None,
            shown: None,
            roles,
            tests: tests.into_iter().map(|(_, test)| (test, Value::MISSING)).collect(),
            time_tests: schema.time_tests().unwrap_or_default(),
            values: vec![Value::MISSING; schema.inputs.len()],
            label: Value::MISSING,
            label_is_stray_word: false,
            class: String::new(),
            site: String::new(),
            time,
            spare: String::new(),
            key: 0,
            features: vec![f64::NAN; schema.width()],
        }
    }

    /// Says which mark is the decimal one in text such as `1,234`.
    pub fn set_decimal(&mut self, decimal: Option<Decimal>) {
        self.decimal = decimal;
    }

    /// Makes every cell missing.
    pub fn clear(&mut self) {
        self.values.fill(Value::MISSING);
        self.tests.iter_mut().for_each(|(_, value)| *value = Value::MISSING);
        self.time.texts.iter_mut().for_each(String::clear);
        self.site.clear();
        self.roles.start_row();
        (self.label, self.label_is_stray_word, self.shown) = (Value::MISSING, false, None);
    }

    /// Sets a stream's cells, and adds their decimal marks to those that it has shown. As in a table, these
    /// settle text such as `1,234`. `usual` is the mark where they settle nothing.
    pub fn set_all<'a>(
        &mut self,
        cells: impl Iterator<Item = (&'a str, Cell<'a>)> + Clone,
        marks: &mut Marks,
        usual: Option<Decimal>,
    ) -> Result<()> {
        marks.fade();
        for (name, cell) in cells.clone() {
            if let (Cell::Text(text), Some(column)) = (cell, self.roles.column(name)) {
                marks.note(column, text.trim());
            }
        }
        for (name, cell) in cells {
            self.shown = self.roles.column(name).and_then(|column| marks.of(column)).or(usual);
            self.set(name, cell)?;
        }
        // A class that came in an earlier message has been accepted, and must not fail when it is set here.
        self.shown = marks.overall().or(Some(Decimal::Point));
        Ok(())
    }

    /// Sets a column's cell. Returns false if the schema has no use for that column.
    pub fn set(&mut self, name: &str, cell: Cell<'_>) -> Result<bool> {
        let found = self.roles.find(name);
        for position in found.clone() {
            let Some(role) = self.roles.take(position) else { continue };
            match role {
                Role::Input(index) => {
                    let value = self.read(name, cell)?;
                    let excluded = self.schema.inputs[index].bounds.exclude(value);
                    self.values[index] = if excluded { Value::MISSING } else { value };
                }
                Role::Test(index) => self.tests[index].1 = self.read(name, cell)?,
                Role::Time(index) => cell.text(&mut self.spare).clone_into(&mut self.time.texts[index]),
                Role::Target => self.set_label(cell)?,
                Role::Site => self.set_site(cell),
            }
        }
        Ok(!found.is_empty())
    }

    fn read(&self, name: &str, cell: Cell<'_>) -> Result<Value> {
        Value::read(cell, self.decimal.or(self.shown))
            .map(|value| self.missing.screen(value))
            .map_err(|message| fault(name, message))
    }

    /// Sets the site, whatever its column is called.
    pub fn set_site(&mut self, site: Cell<'_>) {
        site_name(site.text(&mut self.spare)).as_ref().clone_into(&mut self.site);
    }

    /// Sets the whole time, whatever its column is called. Fails if the schema spreads it over several.
    pub fn set_time(&mut self, time: Cell<'_>) -> Result<()> {
        match &mut self.time.texts[..] {
            [] => {}
            [only] => time.text(&mut self.spare).clone_into(only),
            _ => return Err(Error::setting("--time", "the time has several columns; give each by its name")),
        }
        Ok(())
    }

    /// Sets the target, whatever its column is called.
    pub fn set_label(&mut self, label: Cell<'_>) -> Result<()> {
        let value = self.read(self.schema.target(), label)?;
        self.label = if self.schema.is_label(value) { value } else { Value::MISSING };
        self.label_is_stray_word = value.is_word() && self.schema.task == Task::Regress;
        if self.schema.task == Task::Classify {
            match self.schema.classes.iter().find(|class| Value::of_text(class) == value) {
                Some(declared) => declared.clone_into(&mut self.class),
                None => composed(label.text(&mut self.spare)).as_ref().clone_into(&mut self.class),
            }
        }
        Ok(())
    }

    /// The site's name. With no site column, it is [`SINGLE_SITE`].
    pub fn site(&self) -> &str {
        let optional = matches!(self.schema.site, SiteSource::Usual | SiteSource::Single);
        if self.site.is_empty() && optional { SINGLE_SITE } else { &self.site }
    }

    /// The round key that the row's own time gives, or `None` if it has no time. It needs no encoder.
    pub fn time(&mut self) -> Result<Option<i64>> {
        let key = Some(self.time.join())
            .filter(|text| !text.is_empty())
            .map(|text| self.schema.time_format.key(text));
        key.transpose().map_err(|message| fault(&self.schema.time_columns().join(","), message))
    }

    /// The row's time as it was written, with its parts joined. It is empty if there is none.
    pub fn written_time(&mut self) -> &str {
        self.time.join()
    }

    /// Whether the cell with this name holds the time, or a part of it.
    pub fn is_time(&mut self, name: &str) -> bool {
        self.roles.is_time(name)
    }

    /// The columns, the target included, that hold a word where they need a number.
    pub fn unusable_words(&self) -> impl Iterator<Item = &str> {
        let inputs = self.schema.inputs.iter().zip(&self.values);
        inputs
            .filter(|(input, value)| value.is_word() && !input.kind.is_usable(**value))
            .map(|(input, _)| input.name.as_str())
            .chain(self.label_is_stray_word.then(|| self.schema.target()))
    }

    /// The bits of each feature column's cell, or `None` where it is missing. Equal cells give equal bits.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = Option<u64>> {
        self.values.iter().map(|value| (*value != Value::MISSING).then_some(value.0))
    }

    /// The round key, once encoded; see [`Batch::rounds`](crate::Batch::rounds).
    pub fn round(&self) -> i64 {
        self.key
    }

    /// The features, once encoded. NaN is missing.
    pub fn features(&self) -> &[f64] {
        &self.features
    }

    /// The label of a regression, or NaN.
    pub fn label(&self) -> f64 {
        self.label.number()
    }

    /// The label of a classification, if there is one.
    pub fn class(&self) -> Option<&str> {
        (self.schema.task == Task::Classify && self.label != Value::MISSING).then_some(&self.class)
    }

    /// Whether the row passes `--where`, once encoded.
    pub fn learn(&self) -> bool {
        self.learn_with(&[])
    }

    /// The outcome of each `--where` test on a column, or `None` where the row lacks the cell.
    pub fn verdicts(&self) -> impl Iterator<Item = Option<bool>> {
        self.tests.iter().map(|(test, value)| (*value != Value::MISSING).then(|| test.holds(*value)))
    }

    /// Whether a row that came in two halves passes `--where`, given the [`verdicts`](Row::verdicts) of the first.
    pub fn learn_with(&self, earlier: &[Option<bool>]) -> bool {
        self.verdicts().enumerate().all(|(index, verdict)| {
            let verdict = verdict.or_else(|| *earlier.get(index)?);
            verdict.unwrap_or_else(|| self.tests[index].0.holds(Value::MISSING))
        }) && self.time_tests.iter().all(|test| test.holds(self.key))
    }
}

fn fault(column: &str, message: impl Into<String>) -> Error {
    Place::whole("the row").in_column(column).error(message)
}

impl Encoder {
    /// Encodes a row and moves the stream on. A row that lacks its site or time is an error.
    pub fn encode(&mut self, row: &mut Row) -> Result<()> {
        if matches!(row.schema.time, TimeSource::Columns(_)) && row.time.join().is_empty() {
            return Err(fault(&row.schema.time_columns().join(","), "it has no time"));
        }
        self.peek(row)?;
        self.clock = self.clock.at(row.key);
        let label = if row.learn() { row.label } else { Value::MISSING };
        let clock = self.clock;
        let site = self.site(row.site());
        site.rows = site.rows.saturating_add(1);
        site.remember(&row.schema, &Parsed { key: row.key, values: &row.values, label }, clock);
        Ok(())
    }

    /// Encodes a row as [`Encoder::encode`] would, and changes nothing. A row that lacks its time is taken
    /// to come after all others.
    pub fn peek(&self, row: &mut Row) -> Result<()> {
        if row.site().is_empty() || row.site().len() > limits::NAME_BYTES {
            let message = format!("it needs a site, named in at most {} bytes", limits::NAME_BYTES);
            return Err(fault(row.schema.site_column().unwrap_or_default(), message));
        }
        let unseen = SiteMemory::default();
        let site = self.sites.get(row.site()).unwrap_or(&unseen);
        row.key = match row.time()? {
            Some(key) => key,
            None if !row.schema.calendar.is_empty() => {
                return Err(Error::setting("--calendar", "the row has no time"));
            }
            None if matches!(row.schema.time, TimeSource::Columns(_)) => i64::MAX,
            None => site.rows,
        };
        let lags =
            SiteMemory::encode_current(&row.schema, row.key, row.values.iter().copied(), &mut row.features);
        site.encode_lags(&row.schema, row.key, self.clock.at(row.key), lags);
        Ok(())
    }

    /// Drops a site's lags from later times than this row's, once [`peek`](Encoder::peek) has read it. Values
    /// from a clock that was ahead would otherwise crowd out all later ones.
    pub fn rewind(&mut self, row: &Row) {
        self.sites.get_mut(row.site()).into_iter().for_each(|site| site.forget_after(row.key));
    }

    /// Tells of a label that came after its row was encoded, so that later rows have it as a lag.
    ///
    /// `row` holds the site and the label, and `round` is the key of the row that the label belongs to.
    /// Leave out the label of a row that did not pass `--where`.
    pub fn reveal(&mut self, row: &Row, round: i64) {
        let clock = self.clock;
        if let Some(site) = self.sites.get_mut(row.site()) {
            site.remember_label(&row.schema, round, row.label, clock);
        }
    }
}
