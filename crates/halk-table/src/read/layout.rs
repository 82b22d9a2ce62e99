//! Finding the delimiter, the header and the decimal marks of a text file from its first lines.

use std::collections::{BTreeMap, HashSet};

use super::Expected;
use super::record::Record;
use super::text::line_ends;
use crate::cell::Value;
use crate::marks::Marks;
use crate::names::{find, key};
use crate::options::Decimal;
use crate::time::is_date;

/// In order of preference: a file with semicolons may also have a comma in every number.
const DELIMITERS: [u8; 4] = *b"\t;|,";
/// Lines that are looked at, beside comments.
const SAMPLE_LINES: usize = 200;
/// Loggers write up to this many rows of units and the like below the header.
const UNIT_ROWS: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub delimiter: u8,
    pub columns: Vec<String>,
    pub decimals: Vec<Option<Decimal>>,
    /// The position of the first byte after the header and its units.
    pub body: usize,
    pub notes: Vec<String>,
}

#[derive(Debug)]
struct Line {
    cells: Vec<String>,
    start: usize,
    end: usize,
    comment: bool,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

impl Layout {
    /// Gives `None` for text with nothing in it.
    pub fn find(text: &str, expected: &Expected<'_>) -> Option<Self> {
        let names: HashSet<_> = expected.columns.iter().map(|name| key(name)).collect();
        let read = |delimiter| {
            let lines = split(text, delimiter);
            let (width, agreeing) = usual_width(&lines);
            let (header, matches) = header(&lines, width, &names)?;
            Some(((matches, width > 1, agreeing), (delimiter, lines, header)))
        };
        // `max_by_key` keeps the last of equals.
        let mut best = DELIMITERS.into_iter().rev().filter_map(read).max_by_key(|(score, _)| *score)?;
        if best.0.0 == 0 && !best.0.1 {
            best = read(b' ').filter(|((matches, ..), _)| *matches > 0).unwrap_or(best);
        }
        let (delimiter, lines, header) = best.1;
        let below = &lines[header + 1..];
        let sites: Vec<_> =
            expected.site_columns.iter().filter_map(|name| find(&lines[header].cells, name)).collect();
        // In a table of data a site comes again, and in a list of sites or edges it need not.
        let names_a_site = |row: usize| {
            let mut names = sites.iter().filter_map(|&column| below[row].cells.get(column));
            let again = |name| below[row + 1..].iter().any(|line| line.cells.contains(name));
            names.any(|name| !key(name).is_empty() && (expected.typed_by_hand || again(name)))
        };
        let units = (0..below.len().min(UNIT_ROWS))
            .take_while(|&row| !names_a_site(row) && is_units(&below[row], &below[row + 1..], &sites))
            .count();
        let mut columns = lines[header].cells.clone();
        if lines[header].comment && columns[0].starts_with("# ") {
            columns[0] = columns[0][1..].trim_start().to_owned();
        }

        let mut notes = Vec::new();
        let line_of = |line: &Line| 1 + line_ends(&text.as_bytes()[..line.start]);
        if header > 0 {
            notes.push(format!("the header is on line {}", line_of(&lines[header])));
        }
        notes.extend(
            below[..units].iter().map(|line| format!("line {} holds units, not data", line_of(line))),
        );
        let decimals = decimals(&below[units..], columns.len(), delimiter);
        Some(Self { delimiter, columns, decimals, body: lines[header + units].end, notes })
    }
}

/// The first lines that hold anything.
fn split(text: &str, delimiter: u8) -> Vec<Line> {
    let (mut lines, mut record, mut start, mut counted) = (Vec::new(), Record::default(), 0, 0);
    while counted < SAMPLE_LINES && start < text.len() {
        let comment = text[start..].starts_with('#');
        let line_end = text[start..].find(['\n', '\r']).map_or(text.len(), |end| start + end + 1);
        // A quote in a comment or a title need not be closed.
        let Some(extent) =
            record.split(if comment { &text[start..line_end] } else { &text[start..] }, delimiter)
        else {
            start = line_end;
            counted += 1;
            continue;
        };
        let mut end = start + extent.bytes;
        end += usize::from(text[..end].ends_with('\r') && text[end..].starts_with('\n'));
        let line = Line { cells: record.cells().map(str::to_owned).collect(), start, end, comment };
        if line.filled() > 0 {
            counted += usize::from(!comment);
            lines.push(line);
        }
        start = end;
    }
    lines
}

/// The most common number of cells above one, and how many lines have it.
fn usual_width(lines: &[Line]) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    for line in lines.iter().filter(|line| !line.comment && line.cells.len() > 1) {
        *counts.entry(line.cells.len()).or_insert(0) += 1;
    }
    counts.into_iter().max_by_key(|&(_, lines)| lines).unwrap_or((1, 0))
}

fn is_name(cell: &str) -> bool {
    Value::of_text(cell).is_word() && !is_date(cell)
}

/// The header's index, and how many expected names it has. It is the first line with the most of them, or
/// failing that, with the most distinct words.
fn header(lines: &[Line], width: usize, expected: &HashSet<String>) -> Option<(usize, usize)> {
    let score = |index: usize| {
        let line = &lines[index];
        // A comment is the header only when it has the table's shape and stands right above it.
        let last_comment =
            || lines.get(index + 1).is_some_and(|next| !next.comment) && line.cells.len() == width;
        if line.comment && !last_comment() {
            return None;
        }
        let names: HashSet<_> = line.cells.iter().map(|cell| key(cell)).collect();
        let wide = line.filled() * 2 > width.min(lines.get(index + 1).map_or(width, Line::filled));
        let matches = if wide { names.intersection(expected).count() } else { 0 };
        let words = || line.cells.iter().filter(|cell| is_name(cell)).collect::<HashSet<_>>().len();
        let rank = if matches > 0 { line.cells.len().min(width) } else { words() };
        Some((matches, !line.comment, rank, std::cmp::Reverse(index)))
    };
    let (matches, .., index) = (0..lines.len()).filter_map(score).max()?;
    Some((index.0, matches))
}

/// Whether a line has words above columns of numbers, and no number or date of its own.
fn is_units(line: &Line, below: &[Line], site_columns: &[usize]) -> bool {
    let is_number = |cell: &String| !Value::of_text(cell).number().is_nan();
    let over_numbers = |column: usize| {
        let cells = || below.iter().take(20).filter_map(|line| line.cells.get(column));
        !site_columns.contains(&column)
            && cells().filter(|cell| is_number(cell)).count() > cells().filter(|cell| is_name(cell)).count()
    };
    // `1` is the unit of a ratio.
    let ones = line.cells.iter().filter(|cell| *cell == "1").count();
    let units =
        || (0..line.cells.len()).filter(|&column| is_name(&line.cells[column]) && over_numbers(column));
    !line.cells.iter().any(|cell| is_number(cell) && cell != "1" || is_date(cell)) && units().count() > ones
}

/// Each column's decimal mark: the one that its own numbers show, or else the one that the file's do.
fn decimals(lines: &[Line], width: usize, delimiter: u8) -> Vec<Option<Decimal>> {
    let mut marks = Marks::default();
    for line in lines.iter().filter(|line| !line.comment) {
        line.cells.iter().take(width).enumerate().for_each(|(column, cell)| marks.note(column, cell));
    }
    // Semicolons are what spreadsheets turn to where the comma is the decimal mark.
    let has_comma =
        |column: usize| lines.iter().any(|line| line.cells.get(column).is_some_and(|c| c.contains(',')));
    let usual = |column| (delimiter == b';' && has_comma(column)).then_some(Decimal::Comma);
    (0..width).map(|column| marks.of(column).or_else(|| usual(column))).collect()
}
