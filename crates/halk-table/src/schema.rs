//! The roles and types of a table's columns, as a model freezes them.

use serde::{Deserialize, Serialize};

use crate::cell::Value;
use crate::condition::{Condition, Test};
use crate::error::{Error, Result};
use crate::feature::{Bounds, Input, Kind};
use crate::limits;
use crate::names::{find, quoted};
use crate::options::{Calendar, TableOptions, Task};
use crate::rules::Rules;
use crate::time::{self, TimeFormat};

/// The name of the only site of a table that has no site column.
pub const SINGLE_SITE: &str = "site";

/// Which column means what, and how a row becomes numbers. It holds no statistic of the values.
///
/// [`Table::open`](crate::Table::open) settles one from a table, and [`Schema::declare`] from settings alone.
/// Save it in a format that names its fields, such as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub(crate) target: Input,
    pub(crate) task: Task,
    pub(crate) classes: Vec<String>,
    pub(crate) inputs: Vec<Input>,
    pub(crate) site: SiteSource,
    pub(crate) time: TimeSource,
    pub(crate) time_format: TimeFormat,
    pub(crate) calendar: Vec<Calendar>,
    pub(crate) missing: Vec<String>,
    pub(crate) conditions: Vec<Condition>,
}

/// Where a row's site comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum SiteSource {
    /// The column `site` where there is one, and otherwise the single site.
    Usual,
    Column(String),
    FileName,
    Single,
}

/// Where a row's round comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TimeSource {
    /// The column `time` where there is one, and otherwise the row order.
    Usual,
    Columns(Vec<String>),
    /// Each site's k-th row is in round k.
    RowOrder,
}

impl Schema {
    /// The schema that the settings describe, for rows that come with no table.
    ///
    /// It needs the target and the features. They are numbers, unless `task`, `categories` or `cyclic` say
    /// otherwise.
    pub fn declare(options: &TableOptions) -> Result<Self> {
        let schema =
            Self::assemble(options, options.task.unwrap_or(Task::Regress), &listed_features(options))?;
        schema.check()?;
        Ok(schema)
    }

    /// The schema for these features. Whatever else the settings leave open stays open.
    pub(crate) fn assemble(options: &TableOptions, task: Task, features: &[(String, Kind)]) -> Result<Self> {
        let target = target_name(options)?;
        let kind = if task == Task::Classify { Kind::Category } else { Kind::Number };
        let (target, inputs) = Rules::parse(options, target)?.apply((target, kind), features)?;
        let mut calendar = options.calendar.clone();
        calendar.sort_unstable();
        calendar.dedup();
        Ok(Self {
            target,
            task,
            classes: Vec::new(),
            inputs,
            site: match options.site.as_deref().map(str::trim) {
                None => SiteSource::Usual,
                Some("@file") => SiteSource::FileName,
                Some("@none") => SiteSource::Single,
                Some(column) => SiteSource::Column(column.to_owned()),
            },
            time: match &options.time[..] {
                [] => TimeSource::Usual,
                [none] if none == "@none" => TimeSource::RowOrder,
                columns => TimeSource::Columns(columns.iter().map(|name| name.trim().to_owned()).collect()),
            },
            time_format: options.time_format.as_deref().map_or(Ok(TimeFormat::Any), TimeFormat::parse)?,
            calendar,
            missing: options.missing.clone(),
            conditions: options.r#where.iter().map(|text| Condition::parse(text)).collect::<Result<_>>()?,
        })
    }

    /// Refuses a schema that cannot be learned from, or is past the limits.
    pub(crate) fn check(&self) -> Result<()> {
        let refuse = |flag, message: String| Err(Error::setting(flag, message));
        if self.inputs.iter().any(|input| input.name == self.target.name) {
            let target = quoted(self.target());
            return refuse("--features", format!("{target} is the target; --lags adds its earlier values"));
        }
        if self.task == Task::Classify && self.target.bounds != Bounds::default() {
            return refuse("--bounds", "the target is a class, which has no limits; see --task".into());
        }
        if !self.calendar.is_empty()
            && (self.time == TimeSource::RowOrder || self.time_format == TimeFormat::Number)
        {
            let help = "name it with --time, and add --time-format %s if it counts seconds since 1970";
            return refuse("--calendar", format!("it needs a column of dates; {help}"));
        }
        time::Parts::new(&self.time_columns())?;
        self.time_tests()?;
        self.value_tests()?;
        match self.width() {
            0 => refuse(
                "--features",
                "there is nothing to predict from; name a column, or add --lags 1".into(),
            ),
            width if width > limits::FEATURES => refuse(
                "--features",
                format!("a row makes {width} features, and the limit is {}", limits::FEATURES),
            ),
            _ => Ok(()),
        }
    }

    /// The name of the column to predict.
    pub fn target(&self) -> &str {
        &self.target.name
    }

    /// Whether the target is a number or a class.
    pub fn task(&self) -> Task {
        self.task
    }

    /// The two classes of a 0/1 or true/false target, in that order. Other classes are not known in advance.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The target's physical limits, with an open end as infinity.
    pub fn target_bounds(&self) -> Option<(f64, f64)> {
        let Bounds { low, high } = self.target.bounds;
        low.or(high).map(|_| (low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY)))
    }

    /// The columns that features are made from, in the order of their features.
    pub fn feature_columns(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().map(|input| input.name.as_str())
    }

    /// The column that names a row's site, if one is looked for.
    pub fn site_column(&self) -> Option<&str> {
        match &self.site {
            SiteSource::Column(name) => Some(name),
            SiteSource::Usual | SiteSource::FileName => Some("site"),
            SiteSource::Single => None,
        }
    }

    /// The columns that make up a row's time; none when rounds follow the row order.
    pub fn time_columns(&self) -> Vec<&str> {
        match &self.time {
            TimeSource::Columns(names) => names.iter().map(String::as_str).collect(),
            TimeSource::Usual => vec!["time"],
            TimeSource::RowOrder => Vec::new(),
        }
    }

    /// Every column that is read: the target, the site, the time, and then those of the features.
    pub fn columns(&self) -> Vec<&str> {
        let roles = [self.target()].into_iter().chain(self.site_column()).chain(self.time_columns());
        roles.chain(self.feature_columns()).collect()
    }

    /// Whether a row without a time is an error.
    pub fn needs_time(&self) -> bool {
        matches!(self.time, TimeSource::Columns(_))
    }

    /// How many numbers an encoded row has.
    pub fn width(&self) -> usize {
        let width =
            |input: &Input| input.kind.suffixes().len() * (usize::from(input.current) + input.lags.len());
        self.inputs.iter().chain([&self.target]).map(width).sum::<usize>() + 2 * self.calendar.len()
    }

    /// A name for each number of an encoded row, such as `temp`, `wind_dir.sin` or `power[-1]`.
    pub fn feature_names(&self) -> Vec<String> {
        let current =
            self.inputs.iter().filter(|input| input.current).map(|input| (input.name.clone(), input.kind));
        let calendar = self.calendar.iter().map(|cycle| (cycle.name().to_owned(), Kind::Cyclic(1.0)));
        let lags = self.lagged().flat_map(|(_, input)| {
            input.lags.iter().map(|lag| (format!("{}[-{lag}]", input.name), input.kind))
        });
        let numbers =
            |(name, kind): (String, Kind)| kind.suffixes().iter().map(move |end| format!("{name}{end}"));
        current.chain(calendar).chain(lags).flat_map(numbers).collect()
    }

    /// A round's key as a person would write it: an ISO time, a number, or the round's count.
    pub fn time_text(&self, round: i64) -> String {
        if self.time == TimeSource::RowOrder {
            round.to_string()
        } else {
            time::key_text(round, &self.time_format)
        }
    }

    /// The columns that have lags, each with its position among the inputs. The target has none, and is first.
    pub(crate) fn lagged(&self) -> impl Iterator<Item = (Option<usize>, &Input)> {
        let inputs = self.inputs.iter().enumerate().map(|(index, input)| (Some(index), input));
        [(None, &self.target)].into_iter().chain(inputs).filter(|(_, input)| !input.lags.is_empty())
    }

    /// Whether a target's value counts as a label. A word among numbers, or among zeros and ones, does not.
    #[inline]
    pub(crate) fn is_label(&self, value: Value) -> bool {
        value != Value::MISSING
            && (!value.is_word() || self.task == Task::Classify && self.classes.is_empty())
    }

    fn is_about_time(&self, condition: &Condition) -> bool {
        let columns = self.time_columns();
        let is = |name| find(&[name], &condition.column).is_some();
        !columns.is_empty() && (is("time") || columns.len() == 1 && is(columns[0]))
    }

    pub(crate) fn time_tests(&self) -> Result<Vec<Test<i64>>> {
        let about_time = self.conditions.iter().filter(|condition| self.is_about_time(condition));
        about_time.map(|condition| condition.on_times(&self.time_format)).collect()
    }

    /// The tests on other columns than the time, each with its column.
    pub(crate) fn value_tests(&self) -> Result<Vec<(&str, Test<Value>)>> {
        let others = self.conditions.iter().filter(|condition| !self.is_about_time(condition));
        others.map(|condition| Ok((condition.column.as_str(), condition.on_values()?))).collect()
    }
}

pub(crate) fn target_name(options: &TableOptions) -> Result<&str> {
    options
        .target
        .as_deref()
        .map(str::trim)
        .ok_or_else(|| Error::setting("--target", "name the column to predict"))
}

/// `--features` without `--ignore` and repeats, all taken as numbers.
pub(crate) fn listed_features(options: &TableOptions) -> Vec<(String, Kind)> {
    let mut names: Vec<_> = options.features.iter().map(|name| name.trim()).collect();
    names.sort_unstable();
    names.dedup();
    for ignored in &options.ignore {
        find(&names, ignored).map(|index| names.remove(index));
    }
    names.into_iter().map(|name| (name.to_owned(), Kind::Number)).collect()
}
