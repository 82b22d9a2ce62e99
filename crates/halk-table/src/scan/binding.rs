//! Matching one file's columns to their roles, by name.

use foldhash::HashMap;

use super::profile::Profile;
use super::{Purpose, Scan};
use crate::cell::Value;
use crate::condition::Test;
use crate::error::Result;
use crate::graph_files::Geometry;
use crate::names::{find, key, no_such_column, quoted};
use crate::read::{Bound, Sheet};
use crate::schema::{SINGLE_SITE, SiteSource, TimeSource};
use crate::table::Rounds;
use crate::time::Parts;

pub(super) enum Site {
    Column(usize),
    /// The spelling that every row of the file has.
    Fixed(u32),
}

/// Where each role's column is in one file.
pub(super) struct Binding {
    /// How many columns the file had when it was bound.
    pub columns: usize,
    pub site: Site,
    pub time: Vec<usize>,
    pub parts: Parts,
    pub target: Option<Bound>,
    /// One for each profile.
    pub inputs: Vec<Option<Bound>>,
    pub tests: Vec<(Bound, Test<Value>)>,
    pub position: Option<[Bound; 2]>,
    /// The target, the tests, the position and the inputs, in that order.
    pub wanted: Vec<Bound>,
}

/// Looks names up in a header as [`find`] does, in constant time.
struct Header<'a> {
    sheet: &'a dyn Sheet,
    exact: HashMap<&'a str, Vec<usize>>,
    alike: HashMap<String, Vec<usize>>,
}

impl<'a> Header<'a> {
    fn new(sheet: &'a dyn Sheet) -> Self {
        let mut header = Self { sheet, exact: HashMap::default(), alike: HashMap::default() };
        for (column, name) in sheet.columns().iter().enumerate() {
            header.exact.entry(name).or_default().push(column);
            header.alike.entry(key(name)).or_default().push(column);
        }
        header.alike.remove("");
        header
    }

    fn find(&self, name: &str) -> Result<Option<usize>> {
        match self.exact.get(name).or_else(|| self.alike.get(&key(name))).map(Vec::as_slice) {
            None => Ok(None),
            Some(&[column]) => Ok(Some(column)),
            Some(_) => Err(Scan::repeated_column(self.sheet, name)),
        }
    }

    fn require(&self, name: &str, purpose: &str) -> Result<usize> {
        self.find(name)?
            .ok_or_else(|| self.sheet.whole().error(no_such_column(name, purpose, self.sheet.columns())))
    }
}

/// What pandas, R and Spark call the index of a frame when they save it.
fn is_unnamed(name: &str) -> bool {
    name.is_empty() || ["Unnamed: ", "__index_level_", "..."].iter().any(|start| name.starts_with(start))
}

impl Scan<'_> {
    pub(super) fn bind(&mut self, sheet: &dyn Sheet, source: usize) -> Result<Binding> {
        let header = Header::new(sheet);
        let columns = sheet.columns();
        let decimal = self.options.decimal;
        let bound = |column| Bound { column, decimal: decimal.or(sheet.decimal(column)) };
        let predicting = matches!(self.purpose, Purpose::Predict(_));

        let target = match predicting {
            true => header.find(self.schema.target())?,
            false => Some(header.require(self.schema.target(), "for --target")?),
        };
        let site = self.bind_site(&header, source, target)?;
        let time = self.bind_time(&header, source, target)?;
        let parts = Parts::new(&self.schema.time_columns()[..time.len()])?;
        let mut tests = Vec::new();
        for (name, test) in self.schema.value_tests()? {
            let column =
                if predicting { header.find(name)? } else { Some(header.require(name, "for --where")?) };
            tests.extend(column.map(|column| (bound(column), test)));
        }

        let mut inputs =
            self.profiles.iter().map(|profile| header.find(&profile.name)).collect::<Result<Vec<_>>>()?;
        // `T` in an earlier file is not this file's `t` if that file had a `t` too.
        for (input, profile) in inputs.iter_mut().zip(&self.profiles) {
            let is_anothers = |name: &String| {
                *name != profile.name && self.profiles.iter().any(|other| other.name == *name)
            };
            input.take_if(|column| is_anothers(&columns[*column]));
        }
        if let Some(column) = target.filter(|column| inputs.contains(&Some(*column))) {
            let message =
                format!("{} is the target; --lags adds its earlier values", quoted(&columns[column]));
            return Err(crate::Error::setting("--features", message));
        }
        if matches!(self.purpose, Purpose::Fit) && self.options.features.is_empty() {
            let site = if let Site::Column(column) = site { Some(column) } else { None };
            let mut taken = vec![false; columns.len()];
            inputs
                .iter()
                .flatten()
                .chain(&target)
                .chain(&site)
                .chain(&time)
                .for_each(|&column| taken[column] = true);
            for ignored in &self.options.ignore {
                let same = header.exact.get(ignored.trim()).or_else(|| header.alike.get(&key(ignored)));
                same.into_iter().flatten().for_each(|&column| taken[column] = true);
            }
            for (column, name) in columns.iter().enumerate().filter(|(column, _)| !taken[*column]) {
                if !is_unnamed(name) {
                    inputs.push(header.find(name)?);
                    self.profiles.push(Profile::found(name, source > 0));
                } else if source == 0 && (column == 0 || !name.is_empty()) {
                    self.remarks
                        .notes
                        .push(format!("column {} has no name, so it is not a feature", column + 1));
                }
            }
        }
        self.profiles
            .iter_mut()
            .zip(&inputs)
            .for_each(|(profile, column)| profile.start_file(column.is_some()));
        if source == 0 || columns != self.seen_columns {
            let seen: foldhash::HashSet<_> = self.seen_columns.iter().cloned().collect();
            self.seen_columns.extend(columns.iter().filter(|name| !seen.contains(*name)).cloned());
        }

        let position =
            Geometry::find(columns).filter(|(_, axes)| !target.is_some_and(|at| axes.contains(&at)));
        let position =
            position.filter(|(geometry, axes)| self.positions.start_file(*geometry, *axes, columns));
        let (target, position) = (target.map(bound), position.map(|(_, axes)| axes.map(bound)));
        let inputs: Vec<_> = inputs.into_iter().map(|column| column.map(bound)).collect();
        let wanted =
            target.iter().chain(tests.iter().map(|(bound, _)| bound)).chain(position.iter().flatten());
        let wanted = wanted.chain(inputs.iter().flatten()).copied().collect();
        Ok(Binding { columns: columns.len(), site, time, parts, target, inputs, tests, position, wanted })
    }

    fn bind_site(&mut self, header: &Header<'_>, source: usize, target: Option<usize>) -> Result<Site> {
        let fitting = matches!(self.purpose, Purpose::Fit);
        let column = match &self.schema.site {
            SiteSource::Column(name) => Some(header.require(name, "for --site")?),
            SiteSource::Single => None,
            SiteSource::FileName if fitting && self.options.site.is_some() => None,
            SiteSource::Usual | SiteSource::FileName => {
                header.find("site")?.filter(|&column| Some(column) != target)
            }
        };
        if fitting && self.schema.site == SiteSource::Usual {
            if column.is_some() {
                self.schema.site = SiteSource::Column("site".into());
            } else if self.sites.files() > 1 {
                self.schema.site = SiteSource::FileName;
            }
        }
        if let Some(column) = column {
            return Ok(Site::Column(column));
        }
        let name = if self.schema.site == SiteSource::FileName {
            self.sites.file_site(source)
        } else {
            SINGLE_SITE.into()
        };
        self.sites.spelling(&name).map(Site::Fixed).map_err(|message| header.sheet.whole().error(message))
    }

    /// The time's columns. The first file settles whether there are any.
    fn bind_time(&mut self, header: &Header<'_>, source: usize, target: Option<usize>) -> Result<Vec<usize>> {
        let schema = &mut self.schema;
        if source == 0 && schema.time == TimeSource::Usual {
            let usable =
                |name| Ok::<_, crate::Error>(header.find(name)?.filter(|&column| Some(column) != target));
            let is_feature = |name| find(&schema.feature_columns().collect::<Vec<_>>(), name).is_some();
            schema.time = match (usable("date")?, usable("time")?) {
                (_, None) => TimeSource::RowOrder,
                (Some(_), _) if !is_feature("date") && find(&self.options.ignore, "date").is_none() => {
                    TimeSource::Columns(vec!["date".into(), "time".into()])
                }
                _ => TimeSource::Columns(vec!["time".into()]),
            };
        }
        let unasked = matches!(self.purpose, Purpose::Fit) && self.options.time.is_empty();
        if unasked
            && schema.time == TimeSource::RowOrder
            && header.find("time")?.is_some_and(|column| Some(column) != target)
        {
            return Err(header
                .sheet
                .whole()
                .error("it has a time column, and the first file has none; see --time"));
        }
        let names = schema.time_columns();
        let needed = !schema.calendar.is_empty() || schema.lagged().next().is_some();
        if matches!(self.purpose, Purpose::Predict(_)) && !needed {
            // Each row is predicted by itself, so its time would only be a reason to skip or to sort.
            self.rounds = Rounds::InputRows;
            return Ok(Vec::new());
        }
        self.rounds = if names.is_empty() { Rounds::SiteRows } else { Rounds::Time(0) };
        names.iter().map(|name| header.require(name, "for --time")).collect()
    }
}
