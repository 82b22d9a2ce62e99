//! The settings that say how to read a table.

use serde::{Deserialize, Serialize};

/// How to read a table. Whatever is left out is settled from the table itself.
#[derive(clap::Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[command(next_help_heading = "Table")]
#[serde(default)]
pub struct TableOptions {
    /// The column to predict
    #[arg(long, value_name = "COL")]
    pub target: Option<String>,

    /// The columns to predict from (default: every other usable column)
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub features: Vec<String>,

    /// Columns to leave out of the features
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub ignore: Vec<String>,

    /// The column that says whose row it is; @file for the file's name, @none for one site (default: site)
    #[arg(long, value_name = "COL")]
    pub site: Option<String>,

    /// The column that says when, or its parts, as in year,month,day,hour or date,time; @none for row order
    /// (default: time)
    #[arg(long, value_name = "COL", value_delimiter = ',')]
    pub time: Vec<String>,

    /// day-first, month-first, or a pattern such as "%d%m%Y %H%M" (default: settled by the whole column)
    #[arg(long, value_name = "FORMAT")]
    pub time_format: Option<String>,

    /// Whether the target is a number or a class (default: classify for text and 0/1 targets)
    #[arg(long, value_enum)]
    pub task: Option<Task>,

    /// Values that mean "not measured", beside empty cells, NA, NaN and null
    #[arg(long, value_name = "VALUE", value_delimiter = ',', allow_hyphen_values = true)]
    pub missing: Vec<String>,

    /// Features that wrap around, with their period, as in wind_dir=360
    #[arg(long, value_name = "COL=PERIOD", value_delimiter = ',')]
    pub cyclic: Vec<String>,

    /// Features whose values are names even where they look like numbers (default: columns of text)
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub categories: Vec<String>,

    /// Add the hour of the day, the day of the week or the season as features
    #[arg(long, value_enum, value_name = "PARTS", value_delimiter = ',')]
    pub calendar: Vec<Calendar>,

    /// Add a site's earlier values as features: 3 for the target's last three, 1,24 for just those two,
    /// temp=2 for another column's
    #[arg(long, value_name = "[COL=]N", value_delimiter = ',')]
    pub lags: Vec<String>,

    /// Learn only from rows that pass this test, and still predict all, as in flag=2 or "time<2024-06-01";
    /// repeat it to require several
    #[arg(long = "where", id = "where", value_name = "TEST")]
    pub r#where: Vec<String>,

    /// Physical limits: 0:100 for the target, wind=0:75 for a feature; either end may be left out
    #[arg(long, value_name = "[COL=]LOW:HIGH", allow_hyphen_values = true)]
    pub bounds: Vec<String>,

    /// The text encoding, such as windows-1252 (default: UTF-8, or UTF-16 with a byte-order mark)
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,

    /// The decimal mark, for numbers such as 1,234 (default: settled by the other numbers)
    #[arg(long, value_enum, value_name = "MARK")]
    pub decimal: Option<Decimal>,
}

/// What kind of thing the target is.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// A number
    Regress,
    /// One of several classes
    Classify,
}

/// A cycle of the calendar that can be a feature.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Calendar {
    /// The time of day
    Hour,
    /// The time of the week
    Weekday,
    /// The time of the year
    Season,
}

/// The mark between the whole part of a number and its fraction.
#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}
