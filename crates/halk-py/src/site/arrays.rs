//! A site that learns from arrays, for scikit-learn.

use std::sync::OnceLock;

use halk::core::{Prediction, SiteFunction};
use numpy::ndarray::{Array2, ArrayView2};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::weights::{self, Remainders};
use super::{Pickle, Recipe, Site, order};
use crate::error::{Failure, Result};
use crate::input::Settings;
use crate::watch::Watch;

#[pyclass(module = "halk._halk")]
pub(crate) struct ArrayLearner {
    site: Site,
    /// The array's column for each of the site's features.
    order: Vec<usize>,
    /// Whether a whole array is mixed before it is learned. `None` mixes one that is sorted or unevenly weighted.
    shuffle: Option<bool>,
    remainders: Remainders,
    /// The function, until the next label changes it.
    function: OnceLock<SiteFunction>,
}

impl ArrayLearner {
    fn check_width(&self, x: &ArrayView2<'_, f64>) -> Result<()> {
        if x.ncols() == self.order.len() && self.order.iter().all(|column| *column < x.ncols()) {
            return Ok(());
        }
        Err(Failure::value(format!("X has {} features, and the model {}", x.ncols(), self.order.len())))
    }

    fn gather(&self, x: &ArrayView2<'_, f64>, row: usize, features: &mut Vec<f64>) {
        features.clear();
        features.extend(self.order.iter().map(|column| x[[row, *column]]));
    }
}

#[pymethods]
impl ArrayLearner {
    /// `classes` is how many are known in advance, or `None` in regression.
    #[new]
    fn new(
        settings: &Settings,
        order: Vec<usize>,
        classes: Option<usize>,
        shuffle: Option<bool>,
    ) -> Result<Self> {
        let site = Site::new(Recipe { settings: settings.0.clone(), width: order.len(), classes })?;
        Ok(Self { site, order, shuffle, remainders: Remainders::default(), function: OnceLock::new() })
    }

    /// Learns the rows, and returns how many labels were refused as wild. `is_whole` says that these
    /// are all the rows, so that they may be mixed and their weights scaled.
    fn learn(
        &mut self,
        py: Python<'_>,
        x: PyReadonlyArray2<'_, f64>,
        labels: PyReadonlyArray1<'_, f64>,
        weights: PyReadonlyArray1<'_, f64>,
        is_whole: bool,
        progress: Option<Py<PyAny>>,
    ) -> Result<u64> {
        let (x, labels, mut weights) = (x.as_array(), labels.as_array(), weights.as_array().to_vec());
        self.check_width(&x)?;
        if [labels.len(), weights.len()] != [x.nrows(); 2] {
            return Err(Failure::value("X, y and sample_weight must have the same number of rows"));
        }
        labels.iter().try_for_each(|label| self.site.check(*label))?;
        let is_scaled = is_whole && !weights::are_counts(&weights);
        if is_scaled {
            weights::normalize(&mut weights)?;
        } else {
            weights.iter().try_for_each(|weight| weights::check(*weight))?;
        }
        let wild = self.site.agent.counts().wild_labels;
        self.function.take();
        Watch::over(py, progress, |watch| {
            let classifies = self.site.recipe.classes.is_some();
            let rows = labels.iter().map(|label| classifies.then_some(*label as usize)).zip(&weights);
            let repeats: Vec<_> =
                rows.map(|(class, weight)| self.remainders.repeats(class, *weight)).collect();
            let needs_mixing = || {
                (is_scaled && repeats.iter().any(|count| *count > 1))
                    || order::is_sorted(&x, &labels, &repeats, classifies)
            };
            let mixed = is_whole && self.shuffle.unwrap_or_else(needs_mixing);
            watch.expect(repeats.iter().sum());
            let mut features = Vec::new();
            for row in order::visits(&repeats, mixed) {
                self.gather(&x, row, &mut features);
                self.site.learn(&features, labels[row])?;
                watch.advance(1)?;
            }
            Ok(self.site.agent.counts().wild_labels - wild)
        })
    }

    /// For each row, the function's value and the ends of its interval, or else a probability for each of `classes`.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        x: PyReadonlyArray2<'py, f64>,
        classes: Option<usize>,
    ) -> Result<Bound<'py, PyArray2<f64>>> {
        let x = x.as_array();
        self.check_width(&x)?;
        let answers = Watch::over(py, None, |watch| {
            let function = self.function.get_or_init(|| self.site.agent.function());
            let known: Vec<_> = self.site.classes().collect();
            // A site that has learned nothing favours no class.
            let unseen = if known.is_empty() { (classes.unwrap_or(1) as f64).recip() } else { 0.0 };
            let mut answers = Array2::from_elem((x.nrows(), classes.unwrap_or(3)), unseen);
            let (mut features, mut prediction) = (Vec::new(), Prediction::default());
            for (row, mut answer) in answers.rows_mut().into_iter().enumerate() {
                self.gather(&x, row, &mut features);
                function.predict(&features, &mut prediction);
                if classes.is_some() {
                    known.iter().zip(&prediction.values).for_each(|(class, value)| answer[*class] = *value);
                } else {
                    answer[0] = prediction.values[0];
                    (answer[1], answer[2]) = prediction.interval.unwrap_or((f64::NAN, f64::NAN));
                }
                watch.advance(1)?;
            }
            Ok(answers)
        })?;
        Ok(answers.into_pyarray(py))
    }

    #[staticmethod]
    fn loads(content: &[u8]) -> Result<Self> {
        let (site, (order, shuffle, remainders)) = Site::load(content)?;
        Ok(Self { site, order, shuffle, remainders, function: OnceLock::new() })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> Result<Pickle<'py, (Vec<u8>,)>> {
        Ok((
            py.get_type::<Self>().getattr("loads")?,
            (self.site.save(&(&self.order, self.shuffle, &self.remainders))?,),
        ))
    }
}
