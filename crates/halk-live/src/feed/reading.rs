//! A message from a sensor, as named cells.

use std::collections::{BTreeMap, HashMap};

use halk_table::{Cell, Decimal, Marks, Row, Schema, nearest_name};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::LONGEST_READING;
use crate::{Error, Result};

/// How many messages are searched for misspelt fields.
const SEARCHED: u32 = 64;

/// A [`Cell`] that owns its text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Datum {
    Missing,
    Number(f64),
    Integer(i64),
    Text(String),
}

/// The cells that the schema has a use for, under their columns' names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reading {
    /// The site, where the message's address gives it.
    pub site: Option<String>,
    /// Whether the source says that it may have delivered this before.
    pub resent: bool,
    /// The decimal mark that its file suggests, apart from these cells.
    pub(super) decimal: Option<Decimal>,
    /// Whether its format writes numbers and text alike, as CSV does.
    untyped: bool,
    cells: Vec<(String, Datum)>,
}

impl Reading {
    pub(super) fn untyped() -> Self {
        Self { untyped: true, ..Self::default() }
    }

    /// Puts the cells into a row, and adds to the stream's `marks`. `usual_site` stands in where the message names none.
    pub fn fill(&self, row: &mut Row, usual_site: Option<&str>, marks: &mut Marks) -> halk_table::Result<()> {
        row.clear();
        usual_site.into_iter().for_each(|site| row.set_site(Cell::Text(site)));
        let cells = self.cells.iter().filter_map(|(name, datum)| {
            let cell = match datum {
                Datum::Missing => return None,
                Datum::Number(number) => Cell::Number(*number),
                Datum::Integer(integer) => Cell::Integer(*integer),
                Datum::Text(text) => Cell::Text(text),
            };
            Some((name.as_str(), cell))
        });
        row.set_all(cells, marks, self.decimal)?;
        // A broker can restrict who writes to a topic, so the topic outranks the payload.
        self.site.iter().for_each(|site| row.set_site(Cell::Text(site)));
        Ok(())
    }

    /// The time as it was sent, in JSON, from the row that this has filled.
    pub fn sent_time(&self, row: &mut Row) -> String {
        let quoted = !self.untyped
            && self.cells.iter().any(|(name, datum)| matches!(datum, Datum::Text(_)) && row.is_time(name));
        let time = row.written_time();
        if quoted || time.parse::<serde_json::Number>().is_err() {
            Value::from(time).to_string()
        } else {
            time.to_owned()
        }
    }

    /// Whether it has a cell, even an empty one, for any of these columns.
    pub fn names_any<'a>(&self, mut columns: impl Iterator<Item = &'a str>) -> bool {
        columns.any(|column| self.cells.iter().any(|(name, _)| name.eq_ignore_ascii_case(column)))
    }

    pub(super) fn push(&mut self, column: &str, cell: Cell<'_>) {
        let datum = match cell {
            Cell::Missing | Cell::Text("") => Datum::Missing,
            Cell::Number(number) => Datum::Number(number),
            Cell::Integer(integer) | Cell::Time(integer) => Datum::Integer(integer),
            Cell::Text(text) => Datum::Text(text.to_owned()),
        };
        self.cells.push((column.to_owned(), datum));
    }
}

/// Turns fields into columns.
pub(super) struct Parser {
    /// For a field that `[fields]` names, its column.
    columns: HashMap<String, String>,
    /// Only asked which names it knows.
    row: Row,
    /// The fields that are looked for, until one is found misspelt.
    wanted: Vec<String>,
    searched: u32,
}

impl Parser {
    pub fn new(schema: &Schema, fields: &BTreeMap<String, String>) -> Result<Self> {
        let columns = schema.feature_columns().chain([schema.target()]).chain(schema.time_columns());
        let wanted = columns.map(|column| fields.get(column).map_or(column, String::as_str).into()).collect();
        let mut parser = Self { columns: HashMap::new(), row: Row::new(schema), wanted, searched: 0 };
        if let Some(column) = fields.keys().find(|column| parser.column(column).is_none()) {
            return Err(Error::Input(format!(
                "[fields] maps {column:?}, which is not the target, a feature, the site or the time"
            )));
        }
        parser.columns = fields.iter().map(|(column, field)| (field.clone(), column.clone())).collect();
        Ok(parser)
    }

    /// The column that a field holds, if it is of use.
    pub fn column<'a>(&'a mut self, field: &'a str) -> Option<&'a str> {
        match self.columns.get(field) {
            Some(column) => Some(column),
            None if self.columns.values().any(|column| column == field) => None,
            None => self.row.set(field, Cell::Missing).unwrap_or(false).then_some(field),
        }
    }

    /// Logs each field that is absent from these, while one of no use has nearly its name.
    pub fn warn_of_slips(&mut self, fields: &[String]) {
        let mut wanted = std::mem::take(&mut self.wanted);
        wanted.retain(|wanted| {
            let nearest = nearest_name(wanted, fields.iter().map(String::as_str));
            let Some(slip) = nearest.filter(|field| self.column(field).is_none()) else { return true };
            let column = self.columns.get(wanted).unwrap_or(wanted);
            tracing::warn!(
                "there is no field {wanted:?}, and {slip:?} is ignored; to use it, write {column:?} = {slip:?} under [fields]"
            );
            false
        });
        self.wanted = wanted;
    }

    /// Reads one JSON object. The fields of an inner one are named `outer.inner`.
    pub fn json(&mut self, bytes: &[u8]) -> Result<Reading, String> {
        let (mut reading, mut fields) = (Reading::default(), Vec::new());
        let searching = self.searched < SEARCHED;
        flatten("", &halk_table::parse_json_object(text(bytes)?)?, &mut |field, value| {
            fields.extend(searching.then(|| field.to_owned()));
            self.column(field).into_iter().for_each(|column| reading.push(column, value.into()));
        });
        if searching {
            self.searched += 1;
            self.warn_of_slips(&fields);
        }
        Ok(reading)
    }
}

fn flatten(prefix: &str, object: &Map<String, Value>, visit: &mut impl FnMut(&str, &Value)) {
    for (key, value) in object {
        let field = if prefix.is_empty() { key } else { &format!("{prefix}.{key}") };
        match value {
            Value::Object(inner) if field.len() <= halk_table::limits::NAME_BYTES => {
                flatten(field, inner, visit)
            }
            Value::Object(_) => {}
            _ => visit(field, value),
        }
    }
}

pub(super) fn text(bytes: &[u8]) -> Result<&str, String> {
    if bytes.len() > LONGEST_READING {
        return Err(format!("it is longer than {LONGEST_READING} bytes"));
    }
    Ok(str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?.trim_start_matches('\u{feff}'))
}
