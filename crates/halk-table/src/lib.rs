//! Tables as people save them, read into rows that halk learns from.
//!
//! A table is read in two passes.
//!
//! 1. [`Table::open`] parses every [`Source`] once. It settles the [`Schema`], lists the sites and classes,
//!    and keeps the parsed cells, in a temporary file once they pass a few megabytes.
//! 2. [`Table::batches`] gives the rows in round order as [`Batch`]es of numbers. It may run many times.
//!
//! The [`Encoder`] is the state that a stream carries from row to row. Save it beside the schema, and a
//! table cut in two gives the same numbers as the whole. It also encodes single [`Row`]s, for live feeds.
//!
//! ```
//! use halk_table::{Batch, Cell, Encoder, Row, Source, Table, TableOptions};
//!
//! let csv = "time,site,wind,power\n2,a,5.5,40\n1,a,3.5,12\n1,b,,9\n";
//! let options = TableOptions { target: Some("power".into()), ..TableOptions::default() };
//! let table = Table::open(&[Source::bytes("farm.csv", csv)], &options, None)?;
//! assert_eq!(table.sites(), ["a", "b"]);
//!
//! let mut encoder = Encoder::new(0);
//! let mut batches = table.batches(&mut encoder)?;
//! let mut batch = Batch::default();
//! while batches.fill(&mut batch)? {
//!     assert_eq!(batch.labels, [12.0, 9.0, 40.0]);
//!     assert_eq!(batch.rows, [1, 2, 0]);
//! }
//!
//! let mut row = Row::new(table.schema());
//! row.set("site", Cell::Text("a"))?;
//! row.set("time", Cell::Integer(3))?;
//! row.set("wind", Cell::Number(4.0))?;
//! encoder.encode(&mut row)?;
//! assert_eq!(row.features(), [4.0]);
//! # Ok::<(), halk_table::Error>(())
//! ```
//!
//! [`PredictionWriter`] puts results back in input order. [`read_sites`] and [`read_edges`] read the files
//! that describe a network.

mod batch;
mod cell;
mod condition;
mod encoder;
mod error;
mod feature;
mod graph_files;
pub mod limits;
mod marks;
mod names;
mod number;
mod options;
mod predictions;
mod read;
mod row;
mod rules;
mod scan;
mod schema;
mod spool;
mod table;
mod time;

pub use batch::{Batch, Batches};
pub use cell::Cell;
pub use encoder::Encoder;
pub use error::{Error, Place, Result};
pub use graph_files::{Coordinates, Edge, Geometry, SitePosition, read_edges, read_sites};
pub use marks::Marks;
pub use names::nearest_name;
pub use options::{Calendar, Decimal, TableOptions, Task};
pub use predictions::{Echo, PredictionWriter, escape_text};
pub use read::{Column, Frame, Source, parse_json_object};
pub use row::Row;
pub use schema::{SINGLE_SITE, Schema};
pub use table::{InputRow, InputRows, RowCounts, Table};
pub use time::is_date;
