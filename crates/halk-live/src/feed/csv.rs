//! Readings as lines of CSV.

use halk_table::{Cell, Decimal, Marks};

use super::reading::{Parser, Reading, text};

/// In order of preference: a file with semicolons may also have a comma in every number.
const DELIMITERS: [char; 4] = ['\t', ';', '|', ','];

/// What a line below a header is.
pub(super) enum Line {
    Row,
    Header,
    /// Another header on the end of a row, as `cat` gives after a file with no final line end.
    Glued,
}

/// Splits lines one at a time, so that a stray quote spoils only its own.
pub(super) struct Csv {
    splitter: csv_core::Reader,
    delimiter: char,
    header: String,
    /// The column of each cell, if it is of use.
    columns: Vec<Option<String>>,
    cell: Vec<u8>,
    /// What the cells of no use have shown. The state counts the others, and keeps them across restarts.
    marks: Marks,
}

impl Csv {
    pub fn new(header: &[u8], parser: &mut Parser) -> Result<Self, String> {
        let header = text(header)?;
        let delimiter = DELIMITERS.into_iter().find(|delimiter| header.contains(*delimiter)).unwrap_or(',');
        let mut splitter = csv_core::ReaderBuilder::new().delimiter(delimiter as u8).build();
        let (mut names, mut cell) = (Vec::new(), Vec::new());
        split(&mut splitter, header, &mut cell, |_, name| names.push(name.trim().to_owned()));
        let columns: Vec<_> = names.iter().map(|name| parser.column(name).map(str::to_owned)).collect();
        if columns.iter().all(Option::is_none) {
            return Err(
                "it is neither a JSON object nor a CSV header that names the target or a feature".into()
            );
        }
        parser.warn_of_slips(&names);
        let (header, marks) = (header.trim().to_owned(), Marks::default());
        Ok(Self { splitter, delimiter, header, columns, cell, marks })
    }

    /// Tells a new header from a row, in which a site or a class may well be called like a column.
    pub fn classify(&self, line: &[u8], parser: &mut Parser) -> Line {
        let line = text(line).unwrap_or_default().trim();
        let cells = || line.split(DELIMITERS).map(|cell| cell.trim().trim_matches('"'));
        let is_figure = |cell: &str| cell.starts_with(|first: char| first.is_ascii_digit() || first == '-');
        let named = cells().filter(|cell| !is_figure(cell) && parser.column(cell).is_some()).count();
        let (used, width) = (self.columns.iter().flatten().count(), self.columns.len());
        if line == self.header || named >= used.min(2) && !cells().any(is_figure) {
            Line::Header
        } else if named < used.saturating_sub(1).max(2) || line.ends_with(&self.header) {
            Line::Row
        } else if cells().count() >= 2 * width - 1 {
            Line::Glued
        } else if named >= used {
            Line::Header
        } else {
            Line::Row
        }
    }

    pub fn reading(&mut self, line: &[u8]) -> Result<Reading, String> {
        let (mut reading, line) = (Reading::untyped(), text(line)?);
        self.marks.fade();
        let cells =
            split(&mut self.splitter, line, &mut self.cell, |index, cell| match self.columns.get(index) {
                Some(Some(column)) => reading.push(column, Cell::Text(cell)),
                Some(None) => self.marks.note(index, cell.trim()),
                None => {}
            });
        // Semicolons are what spreadsheets turn to where the comma is the decimal mark.
        let usual = (self.delimiter == ';' && line.contains(',')).then_some(Decimal::Comma);
        reading.decimal = self.marks.overall().or(usual);
        if cells == self.columns.len() {
            Ok(reading)
        } else {
            Err(format!("it has {cells} cells, and the header has {}", self.columns.len()))
        }
    }
}

/// Shows each cell of a line to `visit`, and returns their number.
fn split(
    splitter: &mut csv_core::Reader,
    line: &str,
    cell: &mut Vec<u8>,
    mut visit: impl FnMut(usize, &str),
) -> usize {
    use csv_core::ReadFieldResult::{Field, InputEmpty};
    let (mut rest, mut filled, mut cells) = (line.as_bytes(), 0, 0);
    cell.resize(rest.len() + 1, 0);
    splitter.reset();
    loop {
        let (result, read, written) = splitter.read_field(rest, &mut cell[filled..]);
        (rest, filled) = (&rest[read..], filled + written);
        match result {
            InputEmpty => {}
            Field { .. } => {
                visit(cells, str::from_utf8(&cell[..filled]).unwrap_or_default());
                (filled, cells) = (0, cells + 1);
            }
            _ => return cells,
        }
    }
}
