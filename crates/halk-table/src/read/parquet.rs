//! Parquet, decoded a block of rows at a time.

use std::fs::File;
use std::io::{Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{AsBytes, DataType};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescPtr;

use super::Bytes;
use super::text::unreadable;
use super::{BLOCK_CELLS, Bound, Column, Remarks, Sheet, unpack};
use crate::cell::{Cell, trim};
use crate::error::{Place, Result};
use crate::names::list;
use crate::spool::cannot_write;

const DAY: i64 = 86_400_000_000;
const NO_INTEGER: i64 = i64::MIN;

/// A copy of a stream in a temporary file, since Parquet is read from its end.
pub(super) fn seekable(name: &str, mut bytes: Bytes) -> Result<File> {
    let (mut file, mut block) = (tempfile::tempfile().map_err(cannot_write)?, vec![0; 1 << 16]);
    loop {
        match bytes.read(&mut block).map_err(|cause| unreadable(name, &cause))? {
            0 => return Ok(file),
            length => file.write_all(&block[..length]).map_err(cannot_write)?,
        }
    }
}

pub(super) fn open(name: &str, file: File) -> Result<Box<dyn Sheet>> {
    let packed = file.metadata().map_err(|cause| unreadable(name, &cause))?.len();
    let file = guarded(name, || SerializedFileReader::new(file))?;
    let metadata = file.metadata();
    let leaves = metadata.file_metadata().schema_descr().columns().iter().cloned().enumerate();
    let (flat, lists): (Vec<_>, Vec<_>) = leaves.partition(|(_, column)| column.max_rep_level() == 0);
    // A run of equal values takes almost no bytes, so each cell counts as one.
    let unpacked = metadata.row_groups().iter().fold(0_u64, |sum, group| {
        let cells = group.num_rows().saturating_mul(flat.len() as i64);
        sum.saturating_add(group.total_byte_size().max(cells).unsigned_abs())
    });
    unpack::check_unpacked(packed, unpacked).map_err(|message| Place::whole(name).error(message))?;
    Ok(Box::new(Parquet {
        name: name.to_owned(),
        names: flat.iter().map(|(_, column)| trim(&column.path().string()).to_owned()).collect(),
        lists: lists.iter().map(|(_, column)| column.path().string()).collect(),
        leaves: flat,
        file,
        groups_started: 0,
        readers: Vec::new(),
        batch: Vec::new(),
        batch_rows: 0,
        rows_before: 0,
    }))
}

/// The `parquet` crate panics on some damaged files, and reports others.
fn guarded<T>(name: &str, read: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let result = catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(damaged()));
    result.map_err(|cause| Place::whole(name).error(format!("cannot read this Parquet file: {cause}")))
}

fn damaged() -> ParquetError {
    ParquetError::General("the data is damaged".into())
}

struct Parquet {
    name: String,
    file: SerializedFileReader<File>,
    /// The columns with one value a row, each with its position in the file.
    leaves: Vec<(usize, ColumnDescPtr)>,
    names: Vec<String>,
    lists: Vec<String>,
    groups_started: usize,
    readers: Vec<ColumnReader>,
    batch: Vec<Column>,
    batch_rows: usize,
    rows_before: u64,
}

impl Parquet {
    fn next_batch(&mut self) -> Result<usize, ParquetError> {
        loop {
            let rows = (BLOCK_CELLS / self.leaves.len().max(1)).max(64);
            let readers = self.readers.iter_mut().zip(&self.leaves);
            self.batch =
                readers.map(|(reader, (_, leaf))| decode(reader, leaf, rows)).collect::<Result<_, _>>()?;
            self.batch_rows = self.batch.first().map_or(0, Column::len);
            if self.batch.iter().any(|column| column.len() != self.batch_rows) {
                return Err(damaged());
            }
            if self.batch_rows > 0 || self.groups_started == self.file.num_row_groups() {
                return Ok(self.batch_rows);
            }
            let group = self.file.get_row_group(self.groups_started)?;
            let readers = self.leaves.iter().map(|(position, _)| group.get_column_reader(*position));
            self.readers = readers.collect::<Result<_, _>>()?;
            self.groups_started += 1;
        }
    }
}

/// The next rows of one column.
fn decode(reader: &mut ColumnReader, leaf: &ColumnDescPtr, rows: usize) -> Result<Column, ParquetError> {
    use ColumnReader::*;
    let batch = Rows { rows, defined: leaf.max_def_level() };
    let is_decimal = leaf.converted_type() == ConvertedType::DECIMAL;
    let bytes = |bytes: &[u8]| match leaf.logical_type_ref() {
        _ if is_decimal => decimal(big_endian(bytes), leaf),
        Some(LogicalType::Float16) => half_float(bytes).to_string(),
        Some(LogicalType::Uuid) => uuid(bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    let text = String::new();
    Ok(match reader {
        BoolColumnReader(reader) => Column::Categorical {
            codes: batch.read(reader, -1, |&truth| i32::from(truth))?,
            names: vec!["false".into(), "true".into()],
        },
        Int32ColumnReader(reader) if leaf.converted_type() == ConvertedType::UINT_32 => {
            Column::Integer(batch.read(reader, NO_INTEGER, |&value| i64::from(value as u32))?)
        }
        Int32ColumnReader(reader) => integers(batch.read(reader, NO_INTEGER, |&value| value.into())?, leaf),
        Int64ColumnReader(reader) => integers(batch.read(reader, NO_INTEGER, |&value| value)?, leaf),
        Int96ColumnReader(reader) => Column::Time(batch.read(reader, NO_INTEGER, |time| time.to_micros())?),
        FloatColumnReader(reader) => Column::Float(batch.read(reader, f64::NAN, |&value| value.into())?),
        DoubleColumnReader(reader) => Column::Float(batch.read(reader, f64::NAN, |&value| value)?),
        ByteArrayColumnReader(reader) => Column::Text(batch.read(reader, text, |it| bytes(it.as_bytes()))?),
        FixedLenByteArrayColumnReader(reader) => {
            Column::Text(batch.read(reader, text, |it| bytes(it.as_bytes()))?)
        }
    })
}

struct Rows {
    rows: usize,
    /// The definition level of a value that is present.
    defined: i16,
}

impl Rows {
    fn read<T: DataType, V: Clone>(
        &self,
        reader: &mut ColumnReaderImpl<T>,
        missing: V,
        convert: impl Fn(&T::T) -> V,
    ) -> Result<Vec<V>, ParquetError> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        reader.read_records(self.rows, Some(&mut levels), None, &mut values)?;
        let mut values = values.iter().map(convert);
        if self.defined == 0 {
            return Ok(values.collect());
        }
        let mut cell =
            |&level: &i16| if level == self.defined { values.next() } else { Some(missing.clone()) };
        levels.iter().map(|level| cell(level).ok_or_else(damaged)).collect()
    }
}

/// What a column of integers stands for.
fn integers(mut values: Vec<i64>, leaf: &ColumnDescPtr) -> Column {
    let mut scale = |times: i64, over: i64| {
        let present = values.iter_mut().filter(|value| **value != NO_INTEGER);
        present.for_each(|value| *value = value.div_euclid(over).saturating_mul(times));
    };
    let unit = match leaf.logical_type_ref() {
        Some(LogicalType::Timestamp(time) | LogicalType::Time(time)) => Some(&time.unit),
        _ => None,
    };
    let converted = leaf.converted_type();
    match (unit, converted) {
        (Some(TimeUnit::NANOS), _) => scale(1, 1_000),
        (Some(TimeUnit::MILLIS), _) | (_, ConvertedType::TIMESTAMP_MILLIS) => scale(1_000, 1),
        (Some(TimeUnit::MICROS), _) | (_, ConvertedType::TIMESTAMP_MICROS) => {}
        (_, ConvertedType::DATE) => scale(DAY, 1),
        (_, ConvertedType::DECIMAL) => return spelled(&values, |value| decimal(value.into(), leaf)),
        (_, ConvertedType::UINT_64) => return spelled(&values, |value| (value as u64).to_string()),
        _ => return Column::Integer(values),
    }
    if matches!(leaf.logical_type_ref(), Some(LogicalType::Time(_))) {
        let clock =
            |micros| jiff::civil::Time::midnight().wrapping_add(jiff::SignedDuration::from_micros(micros));
        return spelled(&values, |micros| clock(micros).to_string());
    }
    Column::Time(values)
}

fn spelled(values: &[i64], spell: impl Fn(i64) -> String) -> Column {
    Column::Text(
        values.iter().map(|&value| if value == NO_INTEGER { String::new() } else { spell(value) }).collect(),
    )
}

/// A decimal as text, so that it rounds to the same float as it would from CSV.
fn decimal(digits: i128, leaf: &ColumnDescPtr) -> String {
    if leaf.type_scale() == 0 { digits.to_string() } else { format!("{digits}e-{}", leaf.type_scale()) }
}

fn big_endian(bytes: &[u8]) -> i128 {
    let sign = if bytes.first().is_some_and(|&first| first >= 0x80) { -1 } else { 0 };
    bytes.iter().fold(sign, |number: i128, &byte| number << 8 | i128::from(byte))
}

fn half_float(bytes: &[u8]) -> f64 {
    bytes.try_into().map_or(f64::NAN, |bytes| half::f16::from_le_bytes(bytes).to_f64())
}

fn uuid(bytes: &[u8]) -> String {
    let dash = |at| if [4, 6, 8, 10].contains(&at) { "-" } else { "" };
    bytes.iter().enumerate().map(|(at, byte)| format!("{}{byte:02x}", dash(at))).collect()
}

impl Sheet for Parquet {
    fn columns(&self) -> &[String] {
        &self.names
    }

    fn next_block(&mut self, _: &[Bound]) -> Result<usize> {
        self.rows_before += self.batch_rows as u64;
        guarded(&self.name.clone(), || self.next_batch())
    }

    #[inline]
    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        self.batch[column].cell(row)
    }

    fn whole(&self) -> Place {
        Place::whole(&self.name)
    }

    fn place(&self, row: usize) -> Place {
        Place { row: Some(self.rows_before + row as u64 + 1), ..self.whole() }
    }

    fn remark(&self, remarks: &mut Remarks) {
        if !self.lists.is_empty() {
            let lists = list(self.lists.iter().map(String::as_str));
            remarks.notes.push(format!("{}: columns of lists are left out: {lists}", self.name));
        }
    }
}
