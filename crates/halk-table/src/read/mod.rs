//! Every kind of input, opened as a [`Sheet`] of cells.

mod block;
mod delimited;
mod frame;
mod json_lines;
mod layout;
mod memo;
#[cfg(feature = "parquet")]
mod parquet;
mod record;
mod sheet;
mod splitter;
mod text;
mod unpack;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use frame::{Column, Frame};
pub use json_lines::parse_json_object;
use sheet::BLOCK_CELLS;
pub(crate) use sheet::{Bound, Expected, Remarks, Sheet, SheetRow, for_each_row};

use crate::error::{Place, Result};
use crate::limits;
use crate::options::TableOptions;

type Bytes = Box<dyn Read + Send>;

/// Where a table comes from. A file's format is told from its content, never from its name.
#[derive(Clone, Debug)]
pub enum Source {
    /// A file: delimited text or JSON Lines, either perhaps gzipped, or Parquet.
    Path(PathBuf),
    /// Standard input, in any of the formats of a file.
    Stdin,
    /// The content of a file, with a name for messages.
    Bytes(String, Arc<[u8]>),
    /// Typed columns in memory.
    Frame(Arc<Frame>),
}

impl Source {
    /// The file at `path`, or standard input for `-`.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        if path == Path::new("-") { Self::Stdin } else { Self::Path(path) }
    }

    /// A file's content that is already in memory.
    pub fn bytes(name: impl Into<String>, content: impl AsRef<[u8]>) -> Self {
        Self::Bytes(name.into(), content.as_ref().into())
    }

    /// What messages call this source.
    pub fn name(&self) -> String {
        match self {
            Self::Path(path) => path.display().to_string(),
            Self::Stdin => "standard input".into(),
            Self::Bytes(name, _) => name.clone(),
            Self::Frame(frame) => frame.name().into(),
        }
    }

    /// Opens the source before its first row.
    pub(crate) fn open(
        &self,
        options: &TableOptions,
        expected: &Expected<'_>,
    ) -> Result<Box<dyn Sheet + '_>> {
        let name = self.name();
        let unreadable = |cause| text::unreadable(&name, &cause);
        let bytes: Bytes = match self {
            Self::Frame(frame) => return within_limits(Box::new(frame::FrameSheet::new(frame))),
            Self::Path(path) => Box::new(File::open(path).map_err(unreadable)?),
            Self::Stdin => Box::new(std::io::stdin()),
            Self::Bytes(_, content) => Box::new(Cursor::new(content.clone())),
        };
        let (mut start, mut bytes) = peek(bytes).map_err(unreadable)?;
        #[cfg(feature = "parquet")]
        if let (Self::Path(path), true) = (self, start.starts_with(PARQUET))
            && path.is_file()
        {
            return within_limits(parquet::open(&name, File::open(path).map_err(unreadable)?)?);
        }
        if start.starts_with(b"\x1f\x8b") {
            (start, bytes) = peek(Box::new(unpack::Gunzip::new(bytes))).map_err(unreadable)?;
        }
        if start.starts_with(PARQUET) {
            #[cfg(feature = "parquet")]
            return within_limits(parquet::open(&name, parquet::seekable(&name, bytes)?)?);
            #[cfg(not(feature = "parquet"))]
            return Err(Place::whole(&name).error("this is Parquet, which this build of halk leaves out"));
        }
        if let Some((_, format)) = FOREIGN.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(Place::whole(&name)
                .error(format!("this is {format}; save it as CSV, gzipped CSV or Parquet")));
        }
        let text = text::Text::open(name.clone(), bytes, options.encoding.as_deref())?;
        within_limits(if json_lines::begins(text.rest()) {
            Box::new(json_lines::JsonLines::open(text)?)
        } else {
            Box::new(delimited::Delimited::open(text, expected)?)
        })
    }
}

impl From<Frame> for Source {
    fn from(frame: Frame) -> Self {
        Self::Frame(Arc::new(frame))
    }
}

/// The magic number, and the first byte of a page header, which no column name has.
const PARQUET: &[u8] = b"PAR1\x15";

const FOREIGN: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet workbook"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"\x28\xb5\x2f\xfd", "a Zstandard file"),
    (b"\xfd7zXZ", "an xz file"),
    (b"\x89HDF", "an HDF5 or NetCDF file"),
    (b"ARROW1", "an Arrow file"),
];

/// The first bytes of a stream, and the whole stream again.
fn peek(mut bytes: Bytes) -> std::io::Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(8).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

fn within_limits<'a>(sheet: Box<dyn Sheet + 'a>) -> Result<Box<dyn Sheet + 'a>> {
    check_columns(sheet.columns().len()).map_err(|message| sheet.whole().error(message))?;
    Ok(sheet)
}

fn check_columns(columns: usize) -> Result<(), String> {
    if columns <= limits::COLUMNS {
        Ok(())
    } else {
        Err(format!("it has more than {} columns", limits::COLUMNS))
    }
}
