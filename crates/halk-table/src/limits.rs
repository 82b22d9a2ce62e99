//! The largest tables that are accepted. Anything larger is refused as soon as it is seen.

/// Bytes in one line, or in one row whose quoted cells span several lines.
pub const LINE_BYTES: usize = 1 << 20;
/// Columns in a table, used or not.
pub const COLUMNS: usize = 10_000;
/// Numbers in an encoded row, lags included.
pub const FEATURES: usize = 1_024;
/// Sites in a table.
pub const SITES: usize = 100_000;
/// Bytes in the name of a site or a class, or in a time.
pub const NAME_BYTES: usize = 1_024;
/// Classes of a target.
pub const CLASSES: usize = 256;
/// Distinct words in a column that is taken as a category without being asked for.
pub const CATEGORIES: usize = 1_000;
/// How many rounds back a lag may reach.
pub const LAG: usize = 10_000;
/// Bytes that one compressed file may unpack to.
pub const UNPACKED_BYTES: u64 = 256 << 30;
/// How many times larger than its packed form a file may be, once past [`UNPACKED_FREELY`].
pub const UNPACKED_RATIO: u64 = 500;
/// Bytes that a compressed file may unpack to at any ratio.
pub const UNPACKED_FREELY: u64 = 64 << 20;
