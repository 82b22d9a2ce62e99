//! JSON Lines: one object a row. A nested object's fields are columns named `outer.inner`.

use foldhash::HashMap;
use serde_json::{Map, Value as Json};

use super::text::Text;
use super::{Bound, Sheet, check_columns};
use crate::cell::{Cell, trim};
use crate::error::{Place, Result};

/// Rows whose keys are known before the first is read, since a row may leave out what it has no value for.
const SAMPLE_ROWS: usize = 1_000;

pub(super) fn begins(text: &str) -> bool {
    let mut lines = text.split(['\n', '\r']).map(trim).filter(|line| is_content(line));
    lines.next().is_some_and(|line| line == "[" || line.trim_start_matches(['[', ' ']).starts_with('{'))
}

/// Comments and the fence of a code block are not.
fn is_content(line: &str) -> bool {
    !line.is_empty() && !line.starts_with(['#', '/', '`'])
}

pub(super) struct JsonLines {
    text: Text,
    line: u64,
    columns: Vec<String>,
    positions: HashMap<String, usize>,
    cells: Vec<Json>,
}

impl JsonLines {
    pub fn open(text: Text) -> Result<Self> {
        let mut sheet =
            Self { text, line: 1, columns: Vec::new(), positions: HashMap::default(), cells: Vec::new() };
        for _ in 0..SAMPLE_ROWS {
            if !sheet.next_in_window()? {
                break;
            }
        }
        (sheet.text.position, sheet.text.line) = (0, 1);
        Ok(sheet)
    }

    fn next_in_window(&mut self) -> Result<bool> {
        while let Some(end) = self.text.rest().find(['\n', '\r']) {
            let rest = self.text.rest();
            let (line, length) =
                (trim(&rest[..end]), end + if rest[end..].starts_with("\r\n") { 2 } else { 1 });
            let object = is_content(line).then(|| parse_json_object(line));
            self.line = self.text.line;
            self.text.line += 1;
            self.text.position += length;
            if let Some(object) = object {
                self.cells.fill(Json::Null);
                object
                    .and_then(|object| self.store("", object))
                    .map_err(|message| self.place(0).error(message))?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn store(&mut self, prefix: &str, object: Map<String, Json>) -> Result<(), String> {
        for (key, value) in object {
            let name = if prefix.is_empty() { key } else { format!("{prefix}.{key}") };
            if let Json::Object(inner) = value {
                self.store(&name, inner)?;
            } else if let Some(&position) = self.positions.get(&name) {
                self.cells[position] = value;
            } else {
                check_columns(self.columns.len() + 1)?;
                self.columns.push(trim(&name).to_owned());
                self.positions.insert(name, self.cells.len());
                self.cells.push(value);
            }
        }
        Ok(())
    }
}

/// Reads one line of JSON Lines, or says what is wrong with it.
pub fn parse_json_object(line: &str) -> Result<Map<String, Json>, String> {
    if line.starts_with('[') {
        return Err("this is a JSON array; save it as JSON Lines, with one object on each line".into());
    }
    // Python's `json` module writes these words, which JSON lacks.
    let quote = |line: String, word: &str| {
        line.replace(&format!(": {word}"), &format!(":{word}"))
            .replace(&format!(":{word}"), &format!(":\"{word}\""))
    };
    serde_json::from_str(line).or_else(|fault| {
        serde_json::from_str(&["NaN", "Infinity", "-Infinity"].into_iter().fold(line.to_owned(), quote))
            .map_err(|_| {
                format!(
                    "JSON Lines has one whole object on each line, and this one fails at character {}",
                    fault.column()
                )
            })
    })
}

impl Sheet for JsonLines {
    fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Each row is a block, since any row may bring a new column.
    fn next_block(&mut self, _: &[Bound]) -> Result<usize> {
        while !self.next_in_window()? {
            if !self.text.extend()? {
                return Ok(0);
            }
        }
        Ok(1)
    }

    fn cell(&self, _row: usize, column: usize) -> Cell<'_> {
        Cell::from(&self.cells[column])
    }

    fn whole(&self) -> Place {
        self.text.whole()
    }

    fn place(&self, _row: usize) -> Place {
        self.text.place(self.line)
    }
}

impl<'a> From<&'a Json> for Cell<'a> {
    /// Lists and objects are missing.
    fn from(value: &'a Json) -> Self {
        match value {
            Json::Number(number) => number
                .as_i64()
                .map(Cell::Integer)
                .or(number.as_f64().map(Cell::Number))
                .unwrap_or(Cell::Missing),
            Json::String(text) => Cell::Text(text),
            Json::Bool(truth) => Cell::Text(if *truth { "true" } else { "false" }),
            Json::Null | Json::Array(_) | Json::Object(_) => Cell::Missing,
        }
    }
}
