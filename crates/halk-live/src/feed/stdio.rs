//! Readings as JSON Lines or CSV on standard input, and answers as JSON Lines on standard output.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use super::csv::{Csv, Line};
use super::reading::{Parser, text};
use super::{Feed, LONGEST_READING, News, Receipt, Throttle};
use crate::{Error, Result};

/// The most readings that are journalled and answered together.
const BATCH: usize = 256;
/// How long a node that is told to stop waits for its last answers to be read.
const PATIENCE: Duration = Duration::from_secs(2);

/// Writes on a thread of its own, so that a stalled reader holds back the input and not the whole node.
pub(super) struct Stdio {
    answers: Vec<u8>,
    writer: Sender<(Vec<u8>, Vec<Receipt>)>,
}

impl Stdio {
    pub fn start(parser: Parser, tell: impl Fn(News) + Clone + Send + 'static) -> Self {
        let ((writer, queue), complain) = (mpsc::channel::<(Vec<u8>, Vec<Receipt>)>(), tell.clone());
        thread::spawn(move || {
            let throttle = Throttle::new(4);
            let ended = read_lines(BufReader::with_capacity(1 << 16, io::stdin()), parser, &throttle, &tell);
            throttle.drain();
            tell(News::End(ended));
        });
        thread::spawn(move || {
            for (answers, receipts) in queue {
                if let Err(cause) = io::stdout().write_all(&answers) {
                    let fault = Error::Failed(format!("cannot write to standard output: {cause}"));
                    return complain(News::End(Err(fault)));
                }
                receipts.into_iter().for_each(|receipt| receipt());
            }
        });
        Self { answers: Vec::new(), writer }
    }
}

impl Feed for Stdio {
    fn answer(&mut self, _site: Option<usize>, json: &[u8]) {
        self.answers.extend_from_slice(json);
        self.answers.push(b'\n');
    }

    fn flush(&mut self, receipts: Vec<Receipt>) -> u64 {
        if !receipts.is_empty() {
            _ = self.writer.send((std::mem::take(&mut self.answers), receipts));
        }
        0
    }

    fn close(&mut self) {
        let (done, written) = mpsc::channel();
        _ = self.writer.send((Vec::new(), vec![Box::new(move || _ = done.send(()))]));
        _ = written.recv_timeout(PATIENCE);
    }
}

enum Format {
    Json,
    Csv(Box<Csv>),
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Reads up to LF or CR, and returns which it was. It keeps only enough of a long line to show that it is too long.
fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<u8>> {
    line.clear();
    loop {
        let bytes = match input.fill_buf() {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            bytes => bytes?,
        };
        let length = bytes.iter().position(is_line_end).unwrap_or(bytes.len());
        line.extend_from_slice(&bytes[..length.min(LONGEST_READING + 1 - line.len())]);
        let end = bytes.get(length).copied();
        input.consume(length + usize::from(end.is_some()));
        if end.is_some() || length == 0 {
            return Ok(end);
        }
    }
}

fn read_lines(
    mut input: BufReader<impl Read>,
    mut parser: Parser,
    throttle: &Throttle,
    tell: &impl Fn(News),
) -> Result<()> {
    let unreadable = |cause| Error::Failed(format!("cannot read standard input: {cause}"));
    let (mut format, mut line, mut readings) = (None, Vec::new(), Vec::new());
    let (mut number, mut last_end) = (0_u64, None);
    loop {
        // Whatever has come is answered before waiting for more.
        if readings.len() >= BATCH || !(readings.is_empty() || input.buffer().iter().any(is_line_end)) {
            tell(throttle.batch(std::mem::take(&mut readings), || ()));
        }
        let end = read_line(&mut input, &mut line).map_err(unreadable)?;
        match (std::mem::replace(&mut last_end, end), &line[..], end) {
            (_, [], None) => return Ok(()),
            (Some(b'\r'), [], Some(b'\n')) => continue,
            _ => number += 1,
        }
        let reading = match &mut format {
            _ if line.trim_ascii().is_empty() => continue,
            Some(Format::Json) => Some(parser.json(&line)),
            Some(Format::Csv(csv)) => match csv.classify(&line, &mut parser) {
                Line::Row => Some(csv.reading(&line)),
                Line::Header => None,
                Line::Glued => {
                    format = None;
                    Some(Err("a row runs into another header; end each file with a line end".into()))
                }
            },
            None if text(&line).is_ok_and(|text| text.trim_start().starts_with('{')) => {
                format = Some(Format::Json);
                Some(parser.json(&line))
            }
            None => None,
        };
        let reading = reading.or_else(|| {
            // A feed may be joined in the middle of a line, or start with a banner.
            let header = Csv::new(&line, &mut parser);
            header.map(|csv| format = Some(Format::Csv(Box::new(csv)))).err().map(Err)
        });
        readings.extend(reading.map(|reading| reading.map_err(|reason| format!("line {number}: {reason}"))));
    }
}
