//! A site that learns from dictionaries whose features come and go, for River.
//!
//! An agent's width is fixed. When a new feature finds no spare input, a wider agent takes over, after it has
//! learned the latest rows again.

use std::collections::VecDeque;

use halk::table::limits;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};
use serde::{Deserialize, Serialize};

use super::slots::Slots;
use super::weights::{self, Remainders};
use super::{Pickle, Recipe, Site, too_wide};
use crate::cell::as_dict;
use crate::error::Result;
use crate::input::Settings;

/// The rows that are kept for a wider agent to learn.
const HISTORY: usize = 4096;
/// How often a stream may start again with no spare inputs, which gives exactly a table's numbers. After that,
/// the width grows by half each time, so that a stream of new names costs a fixed number of restarts.
const EXACT_STARTS: u32 = 8;

/// What is kept beside the site and the slots.
#[derive(Debug, Default, Serialize, Deserialize)]
struct Memory {
    /// The value of a feature that a row leaves out.
    absent: f64,
    history: VecDeque<(Vec<f64>, f64)>,
    starts: u32,
    remainders: Remainders,
}

#[pyclass(module = "halk._halk")]
pub(crate) struct DictLearner {
    site: Site,
    slots: Slots,
    memory: Memory,
    inputs: Vec<f64>,
}

impl DictLearner {
    /// Fills `inputs`. Returns whether every feature had a slot.
    fn encode(&mut self, row: &Bound<'_, PyDict>) -> Result<bool> {
        self.inputs.clear();
        self.inputs.resize(self.site.recipe.width, self.memory.absent);
        self.slots.encode(row, &mut self.inputs)
    }

    fn remembers_all(&self) -> bool {
        self.memory.history.len() < HISTORY
    }

    /// Gives a slot to each new feature of a row.
    fn make_room(&mut self, row: &Bound<'_, PyDict>) -> Result<()> {
        let newcomers = self.slots.newcomers(row)?;
        let needed = self.slots.used() + newcomers.iter().map(|(_, len)| len).sum::<usize>();
        if needed > limits::FEATURES {
            return Err(too_wide(needed).into());
        }
        newcomers.iter().try_for_each(|(name, len)| self.slots.add(name, *len))?;
        if needed <= self.site.recipe.width {
            return Ok(());
        }
        let is_exact = self.remembers_all() && self.memory.starts < EXACT_STARTS;
        let width = if is_exact { needed } else { (needed + (needed / 2).max(4)).min(limits::FEATURES) };
        let (before, absent) = (self.slots.sort(row.py()), self.memory.absent);
        for (inputs, _) in &mut self.memory.history {
            *inputs = before.iter().map(|at| inputs.get(*at).copied().unwrap_or(absent)).collect();
            inputs.resize(width, absent);
        }
        self.start_again(row.py(), Recipe { width, ..self.site.recipe.clone() })
    }

    fn start_again(&mut self, py: Python<'_>, recipe: Recipe) -> Result<()> {
        self.memory.starts += 1;
        self.site = Site::new(recipe)?;
        let (site, history) = (&mut self.site, &self.memory.history);
        Ok(py.detach(|| history.iter().try_for_each(|(inputs, label)| site.learn(inputs, *label)))?)
    }

    fn remember(&mut self, label: f64) {
        let oldest = if self.remembers_all() { None } else { self.memory.history.pop_front() };
        let mut inputs = oldest.map(|(inputs, _)| inputs).unwrap_or_default();
        inputs.clone_from(&self.inputs);
        self.memory.history.push_back((inputs, label));
    }
}

#[pymethods]
impl DictLearner {
    #[new]
    fn new(py: Python<'_>, settings: &Settings, classifies: bool, absent: f64) -> Result<Self> {
        let site =
            Site::new(Recipe { settings: settings.0.clone(), width: 1, classes: classifies.then_some(0) })?;
        let slots = Slots::new(PyDict::new(py).unbind(), Vec::new())?;
        Ok(Self { site, slots, memory: Memory { absent, ..Memory::default() }, inputs: Vec::new() })
    }

    /// Says how many classes were known in advance. It comes too late once a row has been forgotten.
    fn declare(&mut self, py: Python<'_>, classes: usize) -> Result<()> {
        if self.remembers_all() {
            self.start_again(py, Recipe { classes: Some(classes), ..self.site.recipe.clone() })?;
        }
        Ok(())
    }

    fn learn(&mut self, row: &Bound<'_, PyAny>, label: Option<f64>, weight: f64) -> Result<()> {
        weights::check(weight)?;
        let (row, Some(label)) = (as_dict(row)?, label.filter(|label| !label.is_nan())) else {
            return Ok(());
        };
        self.site.check(label)?;
        if weight == 0.0 {
            return Ok(());
        }
        if !self.encode(&row)? {
            self.make_room(&row)?;
            self.encode(&row)?;
        }
        let class = self.site.recipe.classes.map(|_| label as usize);
        for _ in 0..self.memory.remainders.repeats(class, weight) {
            self.site.learn(&self.inputs, label)?;
            self.remember(label);
        }
        Ok(())
    }

    fn value(&mut self, row: &Bound<'_, PyAny>) -> Result<f64> {
        self.encode(&as_dict(row)?)?;
        Ok(self.site.predict(&self.inputs).values.first().copied().unwrap_or(f64::NAN))
    }

    fn interval(&mut self, row: &Bound<'_, PyAny>) -> Result<Option<(f64, f64)>> {
        self.encode(&as_dict(row)?)?;
        Ok(self.site.predict(&self.inputs).interval)
    }

    /// The probability of each known class, under its entry in `labels`.
    fn probabilities<'py>(
        &mut self,
        row: &Bound<'py, PyAny>,
        labels: &Bound<'py, PyList>,
    ) -> Result<Bound<'py, PyDict>> {
        self.encode(&as_dict(row)?)?;
        self.site.predict(&self.inputs);
        let probabilities = PyDict::new(row.py());
        for (class, probability) in self.site.classes().zip(&self.site.issued.values) {
            probabilities.set_item(labels.get_item(class)?, *probability)?;
        }
        Ok(probabilities)
    }

    #[staticmethod]
    fn loads(content: &[u8], names: Py<PyDict>) -> Result<Self> {
        let (site, (slots, memory)) = Site::load(content)?;
        Ok(Self { site, slots: Slots::new(names, slots)?, memory, inputs: Vec::new() })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Pickle<'py, (Vec<u8>, Bound<'py, PyDict>)>> {
        let content = self.site.save(&(&self.slots.slots, &self.memory))?;
        Ok((py.get_type::<Self>().getattr("loads")?, (content, self.slots.names.bind(py).copy()?)))
    }

    /// River measures a model's memory by this.
    fn __sizeof__(&self) -> usize {
        let row = size_of::<(Vec<f64>, f64)>() + size_of::<f64>() * self.site.recipe.width;
        size_of::<Self>() + self.site.agent.save().len() + row * self.memory.history.len()
    }
}
