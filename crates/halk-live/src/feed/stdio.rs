//! Readings as JSON Lines or CSV on standard input, and answers as JSON Lines on standard output.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::thread;

use halk_table::Cell;

use super::reading::{Parser, Reading, text};
use super::{Feed, LONGEST_READING, News, Throttle};
use crate::{Error, Result};

/// The most readings that are journalled and answered together.
const BATCH: usize = 256;

pub(super) struct Stdio {
    answers: Vec<u8>,
}

impl Stdio {
    pub fn start(parser: Parser, tell: impl Fn(News) + Send + 'static) -> Self {
        thread::spawn(move || {
            let ended = read_lines(BufReader::with_capacity(1 << 16, io::stdin()), parser, &tell);
            tell(News::End(ended));
        });
        Self { answers: Vec::new() }
    }
}

impl Feed for Stdio {
    fn answer(&mut self, _site: Option<usize>, json: &[u8]) {
        self.answers.extend_from_slice(json);
        self.answers.push(b'\n');
    }

    fn flush(&mut self) -> Result<u64> {
        let written = io::stdout().write_all(&self.answers);
        self.answers.clear();
        written
            .map(|()| 0)
            .map_err(|cause| Error::Failed(format!("cannot write to standard output: {cause}")))
    }
}

enum Format {
    Json,
    Csv(Box<Csv>),
}

fn read_lines(mut input: BufReader<impl Read>, mut parser: Parser, tell: &impl Fn(News)) -> Result<()> {
    let unreadable = |cause| Error::Failed(format!("cannot read standard input: {cause}"));
    let (throttle, mut format, mut line, mut readings) = (Throttle::new(4), None, Vec::new(), Vec::new());
    for number in 1_u64.. {
        // Whatever has come is answered before waiting for more.
        if readings.len() >= BATCH || !(readings.is_empty() || input.buffer().contains(&b'\n')) {
            tell(throttle.batch(std::mem::take(&mut readings), || ()));
        }
        line.clear();
        if (&mut input).take(LONGEST_READING as u64 + 1).read_until(b'\n', &mut line).map_err(unreadable)?
            == 0
        {
            break;
        }
        if line.len() > LONGEST_READING && !line.ends_with(b"\n") {
            input.skip_until(b'\n').map_err(unreadable)?;
        }
        let reading = match &mut format {
            _ if line.trim_ascii().is_empty() => continue,
            Some(Format::Json) => parser.json(&line),
            Some(Format::Csv(csv)) if csv.header == line.trim_ascii() => continue,
            Some(Format::Csv(csv)) => csv.reading(&line),
            None if text(&line).is_ok_and(|text| text.trim_start().starts_with('{')) => {
                format = Some(Format::Json);
                parser.json(&line)
            }
            None => match Csv::new(&line, &mut parser) {
                Ok(csv) => {
                    format = Some(Format::Csv(Box::new(csv)));
                    continue;
                }
                // A feed may be joined in the middle of a line, or start with a banner.
                Err(reason) => Err(reason),
            },
        };
        readings.push(reading.map_err(|reason| format!("line {number}: {reason}")));
    }
    Ok(())
}

/// Splits lines one at a time, so that a stray quote spoils only its own.
struct Csv {
    splitter: csv_core::Reader,
    header: Vec<u8>,
    /// The column of each cell, if it is of use.
    columns: Vec<Option<String>>,
    cell: Vec<u8>,
}

impl Csv {
    fn new(header: &[u8], parser: &mut Parser) -> Result<Self, String> {
        let delimiter = *b"\t;|".iter().find(|delimiter| header.contains(delimiter)).unwrap_or(&b',');
        let splitter = csv_core::ReaderBuilder::new().delimiter(delimiter).build();
        let mut csv =
            Self { splitter, header: header.trim_ascii().to_vec(), columns: Vec::new(), cell: Vec::new() };
        let mut columns = Vec::new();
        split(&mut csv.splitter, text(header)?, &mut csv.cell, |_, name| {
            columns.push(parser.column(name.trim()).map(str::to_owned))
        });
        if columns.iter().all(Option::is_none) {
            return Err(
                "it is neither a JSON object nor a CSV header that names the target or a feature".into()
            );
        }
        Ok(Self { columns, ..csv })
    }

    fn reading(&mut self, line: &[u8]) -> Result<Reading, String> {
        let mut reading = Reading::default();
        let cells = split(&mut self.splitter, text(line)?, &mut self.cell, |index, cell| {
            if let Some(Some(column)) = self.columns.get(index) {
                reading.push(column, Cell::Text(cell));
            }
        });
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
    let (mut rest, mut filled, mut cells) = (line.trim_end_matches(['\r', '\n']).as_bytes(), 0, 0);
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
