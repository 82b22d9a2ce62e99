//! Where each of a dictionary's features goes among a site's inputs.

use halk::table::{Cell, Encoder, Row, Schema, TableOptions};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use serde::{Deserialize, Serialize};

use crate::cell::with_cell;
use crate::error::Result;

/// The inputs that one feature fills.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Slot {
    pub start: usize,
    /// 1 for a number, and more for a category.
    pub len: usize,
}

/// Encodes a value as a table would, both as a category and as a number.
struct Coder {
    row: Row,
    encoder: Encoder,
}

impl Coder {
    fn new() -> Result<Self> {
        let options = TableOptions {
            target: Some("y".into()),
            features: vec!["category".into(), "number".into()],
            categories: vec!["category".into()],
            ..TableOptions::default()
        };
        Ok(Self { row: Row::new(&Schema::declare(&options)?), encoder: Encoder::default() })
    }

    fn encode(&mut self, cell: Cell<'_>) -> Result<(&[f64], &[f64])> {
        self.row.set("category", cell)?;
        self.row.set("number", cell)?;
        self.encoder.peek(&mut self.row)?;
        Ok(self.row.features().split_at(self.row.features().len() - 1))
    }

    /// The inputs for a value in a slot of `len`, or in the kind of slot that suits it. NaN if it is missing,
    /// or a date, which a table leaves out too.
    fn inputs(
        &mut self,
        name: &Bound<'_, PyAny>,
        value: &Bound<'_, PyAny>,
        len: Option<usize>,
    ) -> Result<&[f64]> {
        let is_text = value.is_instance_of::<PyString>();
        let (category, number) = with_cell(value, |cell| {
            // Text that has a slot is spared the test.
            let is_left_out = (len.is_none() || !is_text) && holds_date(cell);
            self.encode(if is_left_out { Cell::Missing } else { cell })
        })?;
        let is_word = number[0].is_nan() && !category[0].is_nan();
        if is_word && !is_text {
            let (name, kind) = (name.repr()?, value.get_type().name()?);
            return Err(
                PyTypeError::new_err(format!("feature {name} is a {kind}; give a number or text")).into()
            );
        }
        Ok(if len.map_or(is_word, |len| len > 1) { category } else { number })
    }
}

fn holds_date(cell: Cell<'_>) -> bool {
    matches!(cell, Cell::Text(text) if halk::table::is_date(text))
}

/// Whether a table would leave a column of such values out, as dates.
#[pyfunction]
pub(crate) fn is_date(value: &Bound<'_, PyAny>) -> Result<bool> {
    with_cell(value, |cell| Ok(holds_date(cell)))
}

/// Whether a table would take a column of such values for a category.
#[pyfunction]
pub(crate) fn is_word(name: &Bound<'_, PyAny>, value: &Bound<'_, PyAny>) -> Result<bool> {
    Ok(Coder::new()?.inputs(name, value, None)?.len() > 1)
}

pub(super) struct Slots {
    /// Each feature's name, with its position in `slots`.
    pub names: Py<PyDict>,
    pub slots: Vec<Slot>,
    /// The names of the latest row, in its order. Most streams repeat the very same objects.
    recent: Vec<(Py<PyAny>, Slot)>,
    coder: Coder,
}

impl Slots {
    pub fn new(names: Py<PyDict>, slots: Vec<Slot>) -> Result<Self> {
        Ok(Self { names, slots, recent: Vec::new(), coder: Coder::new()? })
    }

    /// The inputs that are taken.
    pub fn used(&self) -> usize {
        self.slots.iter().map(|slot| slot.len).sum()
    }

    /// Writes the features that have a slot. Returns whether all had one.
    pub fn encode(&mut self, row: &Bound<'_, PyDict>, inputs: &mut [f64]) -> Result<bool> {
        let mut all_known = true;
        for (position, (name, value)) in row.iter().enumerate() {
            let Some(Slot { start, len }) = self.find(position, &name)? else {
                all_known = false;
                continue;
            };
            let number = with_cell(&value, |cell| {
                Ok(match cell {
                    Cell::Number(number) => Some(number + 0.0),
                    Cell::Integer(integer) => Some(integer as f64),
                    _ => None,
                })
            })?;
            match number.filter(|_| len == 1) {
                Some(number) => inputs[start] = number,
                None => {
                    inputs[start..][..len].copy_from_slice(self.coder.inputs(&name, &value, Some(len))?)
                }
            }
        }
        Ok(all_known)
    }

    fn find(&mut self, position: usize, name: &Bound<'_, PyAny>) -> Result<Option<Slot>> {
        if let Some((_, slot)) = self.recent.get(position).filter(|(recent, _)| name.is(recent)) {
            return Ok(Some(*slot));
        }
        let Some(index) = self.names.bind(name.py()).get_item(name)? else { return Ok(None) };
        let slot = self.slots[index.extract::<usize>()?];
        match self.recent.get_mut(position) {
            Some(recent) => *recent = (name.clone().unbind(), slot),
            None => self.recent.push((name.clone().unbind(), slot)),
        }
        Ok(Some(slot))
    }

    /// The features of a row that have a value and no slot, by name, each with the number of inputs that it needs.
    pub fn newcomers<'py>(&mut self, row: &Bound<'py, PyDict>) -> Result<Vec<(Bound<'py, PyAny>, usize)>> {
        let mut found = Vec::new();
        for (name, value) in row.iter() {
            if !self.names.bind(row.py()).contains(&name)? {
                let inputs = self.coder.inputs(&name, &value, None)?;
                found.extend((!inputs[0].is_nan()).then_some((name, inputs.len())));
            }
        }
        found.sort_by_cached_key(|(name, _)| rank(name));
        Ok(found)
    }

    /// Gives a feature the first inputs that are free.
    pub fn add(&mut self, name: &Bound<'_, PyAny>, len: usize) -> Result<()> {
        self.names.bind(name.py()).set_item(name, self.slots.len())?;
        self.slots.push(Slot { start: self.used(), len });
        Ok(())
    }

    /// Puts the features in the order of their names, as a table does. Returns where each input was before.
    pub fn sort(&mut self, py: Python<'_>) -> Vec<usize> {
        let mut order: Vec<_> = self.names.bind(py).keys().iter().map(|name| rank(&name)).zip(0..).collect();
        order.sort();
        let mut before = Vec::new();
        for (_, index) in order {
            let slot: &mut Slot = &mut self.slots[index];
            let start = std::mem::replace(&mut slot.start, before.len());
            before.extend(start..start + slot.len);
        }
        self.recent.clear();
        before
    }
}

/// Names go by their text. The second part parts `1` from `"1"`.
fn rank(name: &Bound<'_, PyAny>) -> (String, String) {
    (name.to_string(), format!("{name:?}"))
}
