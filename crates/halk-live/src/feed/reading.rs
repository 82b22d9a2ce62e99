//! A message from a sensor, as named cells.

use std::collections::{BTreeMap, HashMap};

use halk_table::{Cell, Row, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::LONGEST_READING;
use crate::{Error, Result};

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
    cells: Vec<(String, Datum)>,
}

impl Reading {
    /// Puts the cells into a row. `usual_site` stands in where the message names none.
    pub fn fill(&self, row: &mut Row, usual_site: Option<&str>) -> halk_table::Result<()> {
        row.clear();
        usual_site.into_iter().for_each(|site| row.set_site(Cell::Text(site)));
        for (name, datum) in &self.cells {
            let cell = match datum {
                Datum::Missing => continue,
                Datum::Number(number) => Cell::Number(*number),
                Datum::Integer(integer) => Cell::Integer(*integer),
                Datum::Text(text) => Cell::Text(text),
            };
            row.set(name, cell)?;
        }
        // A broker can restrict who writes to a topic, so the topic outranks the payload.
        self.site.iter().for_each(|site| row.set_site(Cell::Text(site)));
        Ok(())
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
}

impl Parser {
    pub fn new(schema: &Schema, fields: &BTreeMap<String, String>) -> Result<Self> {
        let mut parser = Self { columns: HashMap::new(), row: Row::new(schema) };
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

    /// Reads one JSON object. The fields of an inner one are named `outer.inner`.
    pub fn json(&mut self, bytes: &[u8]) -> Result<Reading, String> {
        let mut reading = Reading::default();
        self.flatten("", &halk_table::parse_json_object(text(bytes)?)?, &mut reading);
        Ok(reading)
    }

    fn flatten(&mut self, prefix: &str, object: &Map<String, Value>, reading: &mut Reading) {
        for (key, value) in object {
            let field = if prefix.is_empty() { key } else { &format!("{prefix}.{key}") };
            if let Value::Object(inner) = value {
                if field.len() <= halk_table::limits::NAME_BYTES {
                    self.flatten(field, inner, reading);
                }
            } else if let Some(column) = self.column(field) {
                reading.push(column, value.into());
            }
        }
    }
}

pub(super) fn text(bytes: &[u8]) -> Result<&str, String> {
    if bytes.len() > LONGEST_READING {
        return Err(format!("it is longer than {LONGEST_READING} bytes"));
    }
    Ok(str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?.trim_start_matches('\u{feff}'))
}
