//! What each named cell of a single row is used for. Names match as they do in a table's header.

use std::ops::Range;

use foldhash::HashMap;

use crate::limits;
use crate::names::key;
use crate::schema::Schema;

/// One thing that a column is used for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    Input(usize),
    Target,
    Site,
    Time(usize),
    Test(usize),
}

#[derive(Clone, Debug)]
struct Use {
    role: Role,
    name: String,
    key: String,
    /// Whether the current row has had a cell with exactly this name.
    met_exactly: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Roles {
    uses: Vec<Use>,
    /// For each name that was met, its part of `matches`: positions in `uses`, and whether the name is exact.
    names: HashMap<String, Range<usize>>,
    matches: Vec<(usize, bool)>,
}

impl Roles {
    pub fn new<'a>(schema: &'a Schema, time_parts: usize, tested: impl Iterator<Item = &'a str>) -> Self {
        let uses = [(Role::Target, schema.target())]
            .into_iter()
            .chain(schema.site_column().map(|name| (Role::Site, name)))
            .chain((0..).map(Role::Input).zip(schema.feature_columns()))
            .chain((0..time_parts).map(Role::Time).zip(schema.time_columns()))
            .chain((0..).map(Role::Test).zip(tested))
            .map(|(role, name)| Use { role, name: name.to_owned(), key: key(name), met_exactly: false });
        Self { uses: uses.collect(), names: HashMap::default(), matches: Vec::new() }
    }

    pub fn start_row(&mut self) {
        self.uses.iter_mut().for_each(|known| known.met_exactly = false);
    }

    /// The positions to [`Self::take`] for a cell with this name.
    #[inline]
    pub fn find(&mut self, name: &str) -> Range<usize> {
        self.names.get(name).cloned().unwrap_or_else(|| self.learn(name))
    }

    fn learn(&mut self, name: &str) -> Range<usize> {
        // A feed that keeps inventing names must not fill the memory.
        if name.len() > limits::NAME_BYTES && self.uses.iter().all(|known| known.name != name) {
            return 0..0;
        }
        if self.names.len() >= limits::COLUMNS {
            self.names.clear();
            self.matches.clear();
        }
        let is_value = |known: &Use| matches!(known.role, Role::Input(_) | Role::Target);
        let has_own_column = self.uses.iter().any(|known| is_value(known) && known.name == name);
        let (start, wanted) = (self.matches.len(), key(name));
        for (position, known) in self.uses.iter().enumerate() {
            let alike = !wanted.is_empty() && known.key == wanted && !(has_own_column && is_value(known));
            if known.name == name || alike {
                self.matches.push((position, known.name == name));
            }
        }
        self.names.insert(name.to_owned(), start..self.matches.len());
        start..self.matches.len()
    }

    /// A number for the column with this name, which is the same however the name is spelled.
    pub fn column(&mut self, name: &str) -> Option<usize> {
        self.find(name).next().map(|position| self.matches[position].0)
    }

    pub fn is_time(&mut self, name: &str) -> bool {
        self.find(name).any(|position| matches!(self.uses[self.matches[position].0].role, Role::Time(_)))
    }

    /// The role that the cell fills, unless one with the exact name has filled it.
    #[inline]
    pub fn take(&mut self, position: usize) -> Option<Role> {
        let (known, exact) = self.matches[position];
        let known = &mut self.uses[known];
        known.met_exactly |= exact;
        (exact || !known.met_exactly).then_some(known.role)
    }
}
