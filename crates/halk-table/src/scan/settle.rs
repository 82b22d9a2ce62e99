//! Turning what the first pass saw into a schema, and into sentences for the summary.

use foldhash::HashMap;

use super::profile::Profile;
use super::{Purpose, Scan};
use crate::cell::Value;
use crate::error::{Place, Result};
use crate::feature::Kind;
use crate::limits;
use crate::names::{count, find, find_any, list, no_such_column, quoted};
use crate::options::Task;
use crate::read::Source;
use crate::rules::Rules;
use crate::schema::{Schema, SiteSource, TimeSource};
use crate::table::{Rounds, Table};

impl Scan<'_> {
    pub(super) fn settle(mut self, sources: &[Source]) -> Result<Table> {
        let whole = Place::whole(&match sources {
            [only] => only.name(),
            _ => format!("{} and {}", sources[0].name(), count(sources.len() as u64 - 1, "other file")),
        });
        let fitting = matches!(self.purpose, Purpose::Fit);
        self.check_named_columns(&whole)?;
        if fitting && self.counts.read == 0 {
            return Err(whole.error("there are no rows below the header"));
        }
        let times = self.times.settle(
            self.counts.read - self.counts.no_site,
            self.counts.no_time,
            &mut self.remarks,
        )?;
        if let Some(place) = &self.sites.first_absent {
            let rows = count(self.counts.no_site, "row");
            self.remarks.warnings.push(format!("skipped {rows} with no site, first at {place}"));
        }
        if self.counts.read > 0 && self.counts.kept() == 0 {
            let (role, flag) = if self.counts.no_site > 0 { ("site", "--site") } else { ("time", "--time") };
            return Err(whole.error(format!(
                "no row has a {role}; name another column with {flag}, or give {flag} @none"
            )));
        }
        self.schema.time_format = times.format;
        let timed = matches!(self.rounds, Rounds::Time(_));
        if fitting {
            self.settle_sites(timed.then_some(times.reading));
        }
        let sites = std::mem::replace(&mut self.sites, super::Sites::new(&[])).sorted(&mut self.remarks);
        let coordinates = self.positions.settle(&sites);
        if fitting {
            self.settle_schema(&whole, coordinates.is_some() && !self.positions.moved)?;
            self.note_roles();
        }
        if timed && !times.in_order {
            self.remarks.notes.push("the rows are not in time order, so they were sorted".into());
        }
        let slots: HashMap<_, _> =
            self.profiles.iter().enumerate().map(|(slot, it)| (&it.name, slot)).collect();
        let slots: Vec<_> = self.schema.inputs.iter().map(|input| slots[&input.name]).collect();
        let (classes, class_positions) = self.classes(&whole)?;
        self.remark_on_columns(&slots);
        Ok(Table {
            schema: self.schema,
            spool: self.spool,
            slots,
            rounds: if timed { Rounds::Time(times.reading) } else { self.rounds },
            in_order: times.in_order,
            sites: sites.names,
            site_rows: sites.rows,
            spellings: sites.spellings,
            classes,
            class_positions,
            coordinates,
            counts: self.counts,
            notes: self.remarks.notes,
            warnings: self.remarks.warnings,
        })
    }

    /// Refuses a name in the settings or the schema that no file has.
    fn check_named_columns(&self, whole: &Place) -> Result<()> {
        let absent = |name: &str, purpose: &str| {
            Err(whole.clone().error(no_such_column(name, purpose, &self.seen_columns)))
        };
        if let Some(profile) = self.profiles.iter().find(|profile| !profile.present) {
            if !matches!(self.purpose, Purpose::Fit) {
                return absent(&profile.name, "a feature of the model");
            }
            let rules = Rules::parse(self.options, self.schema.target())?;
            let flag = rules
                .columns()
                .find(|(_, column)| *column == profile.name)
                .map_or("--features", |rule| rule.0);
            return absent(&profile.name, &format!("for {flag}"));
        }
        match self.options.ignore.iter().find(|name| find(&self.seen_columns, name.trim()).is_none()) {
            Some(name) if matches!(self.purpose, Purpose::Fit) => absent(name, "for --ignore"),
            _ => Ok(()),
        }
    }

    /// Files with no site column are a site each, unless they are one site's record cut into periods.
    fn settle_sites(&mut self, reading: Option<usize>) {
        if self.schema.site != SiteSource::FileName || self.options.site.is_some() {
            return;
        }
        self.remarks.notes.push(if reading.is_some_and(|reading| self.sites.follow_each_other(reading)) {
            self.sites.merge();
            self.schema.site = SiteSource::Usual;
            "the files follow each other in time, so they are one site; --site @file makes each a site".into()
        } else {
            "each file is a site, named after it; --site @none makes them one".into()
        });
    }

    fn settle_schema(&mut self, whole: &Place, has_fixed_positions: bool) -> Result<()> {
        let (task, classes) = self.settle_task(whole)?;
        let (named, found) = self.profiles.split_at(self.schema.inputs.len());
        let kind = |profile: &Profile| if profile.is_numeric() { Kind::Number } else { Kind::Category };
        let current = named.iter().zip(&self.schema.inputs).filter(|(_, input)| input.current);
        let mut features: Vec<_> = current.map(|(profile, _)| profile).collect();
        let mut dropped = Vec::new();
        for profile in found {
            let is = |name: &String| find(&[name], &profile.name).is_some();
            if has_fixed_positions && self.positions.columns.iter().any(is) {
                dropped.push((profile, "it gives the sites' positions"));
            } else if self.schema.conditions.iter().any(|test| test.is_equality() && is(&test.column)) {
                dropped.push((profile, "--where picks rows by it"));
            } else if let Some(reason) = profile.unusable_text() {
                dropped.push((profile, reason));
            } else if profile.is_counter() {
                dropped.push((profile, "it counts the rows"));
            } else {
                features.push(profile);
            }
        }
        if features.is_empty() && self.schema.width() == 0 {
            // A regular grid looks like a row counter, and with nothing else it must be the input.
            features.extend(
                dropped.extract_if(.., |(profile, _)| profile.is_counter()).map(|(profile, _)| profile),
            );
        }
        let left_out = |(profile, reason): &(&Profile, &str)| {
            format!("{} is not a feature: {reason}", quoted(&profile.name))
        };
        self.remarks.notes.extend(dropped.iter().map(left_out));

        let features: Vec<_> =
            features.into_iter().map(|profile| (profile.name.clone(), kind(profile))).collect();
        let mut schema = Schema::assemble(self.options, task, &features)?;
        for input in schema.inputs.iter_mut().filter(|input| !input.current && input.kind == Kind::Number) {
            input.kind = named.iter().find(|profile| profile.name == input.name).map_or(input.kind, kind);
        }
        let Schema { site, time, time_format, .. } = self.schema.clone();
        self.schema = Schema { site, time, time_format, classes, ..schema };
        self.schema.check()
    }

    /// The task, and the classes that can be declared in advance.
    fn settle_task(&mut self, whole: &Place) -> Result<(Task, Vec<String>)> {
        let target = &self.target;
        let name = quoted(&target.name);
        if target.numbers + target.words == 0 {
            return Err(whole
                .clone()
                .in_column(&target.name)
                .error("the target has no values to learn from"));
        }
        let asked = self.options.task;
        if asked == Some(Task::Regress)
            && !target.is_numeric()
            && let Some((place, word)) = target.first_word()
        {
            return Err(place
                .clone()
                .error(format!("{} is not a number, as --task regress needs", quoted(word))));
        }
        let binary = target.is_numeric() && target.is_binary() && (asked.is_none() || target.words == 0);
        let task =
            asked.unwrap_or(if binary || !target.is_numeric() { Task::Classify } else { Task::Regress });
        if asked.is_none() && task == Task::Classify {
            self.remarks.notes.push(match binary {
                true => format!(
                    "{name} has only two values, so the task is to classify; --task regress overrides that"
                ),
                false => format!("{name} is text, so the task is to classify"),
            });
        }
        Ok((task, if binary && task == Task::Classify { binary_classes(target) } else { Vec::new() }))
    }

    fn classes(&self, whole: &Place) -> Result<(Vec<String>, HashMap<Value, usize>)> {
        if self.schema.task == Task::Regress {
            return Ok(Default::default());
        }
        let mut classes: Vec<_> =
            self.schema.classes.iter().map(|name| (name, Value::of_text(name))).collect();
        let is_new =
            |value: Value| self.schema.is_label(value) && classes.iter().all(|class| class.1 != value);
        let seen = self.target.distinct.iter().map(|(&value, name)| (name, value));
        let mut others: Vec<_> = seen.filter(|&(_, value)| is_new(value)).collect();
        others.sort_unstable_by_key(|&(name, _)| name);
        classes.extend(others);
        let place = || whole.clone().in_column(self.schema.target());
        if self.target.distinct.len() > limits::CLASSES {
            let example = self
                .target
                .first_word()
                .map_or(String::new(), |(_, word)| format!(", such as {}", quoted(word)));
            let message = format!(
                "the target has more than {} classes{example}; see --target and --task",
                limits::CLASSES
            );
            return Err(place().error(message));
        }
        if classes.iter().any(|(name, _)| name.len() > limits::NAME_BYTES) {
            return Err(place()
                .error(format!("a class's name is longer than the limit of {} bytes", limits::NAME_BYTES)));
        }
        let positions = classes.iter().enumerate().map(|(position, &(_, value))| (value, position)).collect();
        Ok((classes.into_iter().map(|(name, _)| name.clone()).collect(), positions))
    }

    /// Says what stands in for a site or time column, and names a column that may have been meant.
    fn note_roles(&mut self) {
        // A column that was probably meant is worth a warning: without it, sites or rounds are mixed up.
        let mut remark = |sentence: &str, flag: &str, likely: &[&str]| {
            let column = find_any(&self.seen_columns, likely).map(|column| &self.seen_columns[column]);
            let is_constant = |name: &String| {
                self.profiles.iter().any(|profile| profile.name == *name && profile.constant().is_some())
            };
            match column.filter(|name| !is_constant(name)) {
                Some(name) => {
                    self.remarks.warnings.push(format!("{sentence}; did you mean {flag} {}?", quoted(name)))
                }
                None => self.remarks.notes.push(sentence.into()),
            }
        };
        if self.schema.site == SiteSource::Usual && self.options.site.is_none() {
            let likely =
                ["station", "station_id", "site_id", "sensor", "sensor_id", "device", "location", "node"];
            remark("there is no site column, so there is one site", "--site", &likely);
        }
        if self.schema.time == TimeSource::RowOrder && self.options.time.is_empty() {
            let sentence = "there is no time column, so each site's k-th row is in round k";
            remark(sentence, "--time", &["timestamp", "datetime", "date", "ts"]);
        } else if self.options.time.is_empty() && self.schema.time_columns().len() > 1 {
            self.remarks.notes.push("the time is made from the columns date and time".into());
        }
    }

    fn remark_on_columns(&mut self, slots: &[usize]) {
        let super::Remarks { notes, warnings } = &mut self.remarks;
        let used =
            || self.schema.inputs.iter().zip(slots).map(|(input, &slot)| (input, &self.profiles[slot]));
        if !matches!(self.purpose, Purpose::Predict(_)) {
            let categories: Vec<_> = used().filter(|(input, _)| input.kind == Kind::Category).collect();
            if !categories.is_empty() {
                notes.push(format!(
                    "categories: {}",
                    list(categories.iter().map(|(input, _)| input.name.as_str()))
                ));
            }
            for (input, profile) in used() {
                if let Some(value) = profile.constant().filter(|_| self.counts.kept() > 1) {
                    notes.push(format!(
                        "{} is constant ({value}), and has no effect until it moves",
                        quoted(&input.name)
                    ));
                }
            }
            let is_other_number =
                |value: &Value| value.number().is_finite() && ![0.0, 1.0].contains(&value.number());
            if !self.schema.classes.is_empty() && self.target.distinct.keys().any(is_other_number) {
                warnings.push(format!(
                    "{} was only 0 or 1 when the model began, so its other numbers are new classes; \
                     if it is a quantity, start again with --task regress",
                    quoted(&self.target.name)
                ));
            }
            let kind = if self.schema.classes.is_empty() { self.schema.target.kind } else { Kind::Number };
            self.target.warn(kind, warnings);
            if self.passing == 0 && self.counts.kept() > 0 {
                warnings.push("no row passes --where, so nothing is learned".into());
            }
        }
        for (input, profile) in used() {
            let name = quoted(&input.name);
            if let Some(place) = &profile.absent_from {
                warnings.push(format!("{place} has no column {name}, so its rows lack that feature"));
            } else if profile.late {
                warnings.push(format!("the first file has no column {name}, so its rows lack that feature"));
            } else if profile.numbers + profile.words == 0 && self.counts.kept() > 0 {
                warnings.push(format!("column {name} has no values"));
            }
            profile.warn(input.kind, warnings);
        }
    }
}

/// The names of 0 and 1, in the spelling of whichever was seen.
fn binary_classes(target: &Profile) -> Vec<String> {
    const PAIRS: [[&str; 2]; 4] = [["false", "true"], ["False", "True"], ["FALSE", "TRUE"], ["0.0", "1.0"]];
    let seen = [0.0, 1.0].iter().find_map(|&number| target.distinct.get(&Value::of_number(number)));
    let pair = PAIRS.into_iter().find(|pair| seen.is_some_and(|seen| pair.contains(&seen.as_str())));
    pair.unwrap_or(["0", "1"]).map(String::from).into()
}
