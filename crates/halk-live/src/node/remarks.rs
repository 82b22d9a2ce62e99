//! Warnings about a feed that seems to be set up wrongly.

use std::collections::HashSet;

use crate::state::State;
use crate::state::answer::{Kind, Reply};

/// The readings after which it is worth saying that no label has come.
const UNLABELLED: u64 = 100;

/// Gives each warning once in a node's run.
#[derive(Default)]
pub(super) struct Remarks {
    readings: u64,
    has_label: bool,
    has_untimed: bool,
    wordy_columns: HashSet<String>,
}

impl Remarks {
    /// Looks at the message that the state has just taken.
    pub fn note(&mut self, reply: &Reply, state: &State) {
        self.has_label |= reply.observed.is_some();
        for column in state.row().unusable_words() {
            if !self.wordy_columns.contains(column) {
                self.wordy_columns.insert(column.to_owned());
                let help = if column == state.recipe.schema.target() {
                    "for classes, set task = \"classify\""
                } else {
                    "if its values are names, list it in categories"
                };
                tracing::warn!(column, "a column of numbers holds text, which is taken as missing; {help}");
            }
        }
        let late = state.books[reply.site].tally.late;
        match reply.kind {
            Kind::Reading => self.note_reading(reply, state),
            Kind::Late if late.is_power_of_two() => tracing::warn!(
                site = state.host.placements[reply.site].name,
                late,
                "a message is too old to tell from a repeat, and is not learned"
            ),
            _ => {}
        }
    }

    fn note_reading(&mut self, reply: &Reply, state: &State) {
        let schema = &state.recipe.schema;
        self.readings += 1;
        if self.readings == 1 {
            let cells = schema.feature_columns().zip(state.row().inputs());
            let absent: Vec<_> = cells.filter_map(|(name, cell)| cell.is_none().then_some(name)).collect();
            if !absent.is_empty() {
                let features = absent.join(", ");
                tracing::warn!(features, "the first reading lacks features; [fields] maps other names");
            }
        }
        if self.readings == UNLABELLED && !self.has_label {
            let column = schema.target();
            tracing::warn!(column, "no label has come, so nothing is learned; [fields] maps other names");
        }
        if reply.time.is_none() && !self.has_untimed && !schema.time_columns().is_empty() {
            self.has_untimed = true;
            tracing::warn!(
                "a reading has no time, so it is learned again if it is resent; [fields] maps other names"
            );
        }
    }
}
