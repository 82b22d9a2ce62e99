//! Tests of the table layer through its public interface.

mod columns;
mod features;
mod formats;
mod fuzz;
mod graph_files;
mod limits;
mod predictions;
mod spelling;
mod streams;
mod times;

use clap::Parser;
use halk_table::{Batch, Encoder, Result, Source, Table, TableOptions};

/// Options from flags separated by spaces. The target is `y` unless they name one.
fn options(flags: &str) -> TableOptions {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        table: TableOptions,
    }
    let mut options = Command::parse_from(["halk"].into_iter().chain(flags.split_whitespace())).table;
    options.target.get_or_insert("y".into());
    options
}

fn try_open(content: impl AsRef<[u8]>, flags: &str) -> Result<Table> {
    Table::open(&[Source::bytes("t.csv", content)], &options(flags), None)
}

#[track_caller]
fn open(content: impl AsRef<[u8]>, flags: &str) -> Table {
    try_open(content, flags).map_err(|error| error.to_string()).unwrap()
}

/// Asserts that the result is a user's fault, with a message that has each of `parts`.
#[track_caller]
fn assert_fault<T>(result: Result<T>, parts: &[&str]) {
    let error = result.err().unwrap_or_else(|| panic!("accepted, but expected a message with {parts:?}"));
    let message = error.to_string();
    assert!(
        error.is_bad_input() && parts.iter().all(|part| message.contains(part)),
        "{message} lacks {parts:?}"
    );
}

#[track_caller]
fn assert_says(sentences: &[String], parts: &[&str]) {
    let found = sentences.iter().any(|sentence| parts.iter().all(|part| sentence.contains(part)));
    assert!(found, "none of {sentences:#?} has {parts:?}");
}

/// A number that equals another only if their bits do, so that NaN can be compared.
#[derive(Clone, Copy, Debug)]
struct Exact(f64);

impl PartialEq for Exact {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_bits() == other.0.to_bits()
    }
}

fn exact(numbers: &[f64]) -> Vec<Exact> {
    numbers.iter().copied().map(Exact).collect()
}

/// Everything that a learner gets from one row.
#[derive(Clone, Debug, PartialEq)]
struct Sample {
    round: i64,
    site: String,
    features: Vec<Exact>,
    label: Exact,
    learn: bool,
}

fn continued(table: &Table, encoder: &mut Encoder) -> Vec<Sample> {
    let (mut batches, mut batch, mut samples) =
        (table.batches(encoder).unwrap(), Batch::default(), Vec::new());
    while batches.fill(&mut batch).unwrap() {
        assert_eq!(batch.features.len(), batch.len() * table.schema().width());
        samples.extend((0..batch.len()).map(|row| Sample {
            round: batch.rounds[row],
            site: table.sites()[batch.sites[row] as usize].clone(),
            features: exact(batch.features_of(row)),
            label: Exact(batch.labels[row]),
            learn: batch.learn[row],
        }));
    }
    samples
}

fn samples(table: &Table) -> Vec<Sample> {
    continued(table, &mut Encoder::new(0))
}

/// One feature of every row, in round order.
#[track_caller]
fn feature(table: &Table, name: &str) -> Vec<Exact> {
    let names = table.schema().feature_names();
    let position =
        names.iter().position(|known| known == name).unwrap_or_else(|| panic!("{name} in {names:?}"));
    samples(table).iter().map(|sample| sample.features[position]).collect()
}

fn labels(table: &Table) -> Vec<Exact> {
    samples(table).iter().map(|sample| sample.label).collect()
}

const NAN: f64 = f64::NAN;
