//! A site's function with all that keeps it fitted, and the rule for when to fit again.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::basis::Basis;
use super::change::Alarm;
use super::drift::Drift;
use super::function::Surface;
use super::grid::{CANDIDATES, Losses};
use super::plan::Plan;
use super::rows::{Reservoir, Row, Rows, Tag};
use super::settings::Settings;
use super::statistics::{Memory, Statistics};
use super::trust::Sources;
use crate::Target;

/// The most growth in labels between fits, and the growth in all rows at which reports call for one.
const REFIT: f64 = 0.15;
const HEARD_REFIT: f64 = 0.1;
/// The most labels that wait for a fit.
pub(super) const BATCH: usize = 256;
/// The most reports that wait for one.
const MOST_REPORTS: usize = 4 * BATCH;
/// The share of all its labels that a site lets wait, however much it has forgotten.
const MATURE: f64 = 0.01;
/// The least rate at which the running level follows the labels.
const LEVEL_RATE: f64 = 0.01;

/// The weights that the last solution of the grid gave. Each has a column for each output.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Fit {
    /// Every candidate, one after the other. There are none before the first fit.
    pub candidates: Matrix,
    /// Their average, which has no correction for drift.
    pub lasting: Matrix,
    /// The function that is common to all sources.
    pub common: Matrix,
    /// The lasting function as nearly as half the atoms give it. It may have no columns.
    pub halved: Matrix,
    /// The labels and the reports that have been absorbed since.
    pub unsolved: [f64; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Model {
    pub surface: Surface,
    pub fit: Fit,
    pub losses: Losses,
    pub drift: Drift,
    pub alarm: Alarm,
    pub own: Memory,
    pub heard: Memory,
    pub sources: Sources,
    pub plan: Plan,
    /// The rows that wait for the next fit.
    pub labels: Rows,
    pub reports: Rows,
    /// The design matrix of the waiting labels, which [`Self::redesign`] can work out again.
    #[serde(skip)]
    pub design: Matrix,
    /// The labels that have been fitted.
    pub learned: f64,
    /// The number of bases so far, which tells whether terms that were computed earlier still apply.
    pub edition: f64,
    /// The last edition before the site dropped its past, or 0.
    pub superseded: f64,
}

impl Model {
    pub fn new(settings: &Settings, outputs: usize, links: usize, seed: u64) -> Self {
        let (width, terms) = (settings.width, 1 + settings.width);
        let memory = |links, seed| Memory {
            statistics: Statistics::zeros(terms + outputs, links),
            sample: Reservoir::new(width, outputs, seed),
        };
        let weights = Matrix::zeros(terms, outputs);
        Self {
            fit: Fit {
                candidates: Matrix::zeros(terms, 0),
                lasting: weights.clone(),
                common: weights.clone(),
                halved: Matrix::default(),
                unsolved: [0.0; 2],
            },
            surface: Surface {
                basis: Basis::empty(width),
                weights,
                levels: vec![0.0; outputs],
                variance: 0.0,
                leverage: Vec::new(),
                reach: 0.0,
                span: Default::default(),
            },
            losses: Losses::default(),
            drift: Drift::default(),
            alarm: Alarm::default(),
            own: memory(0, seed),
            heard: memory(links, !seed),
            sources: Sources::new(links),
            plan: Plan::new(settings),
            labels: Rows::new(width, outputs),
            reports: Rows::new(width, outputs),
            design: Matrix::zeros(terms + outputs, 0),
            learned: 0.0,
            edition: 0.0,
            superseded: 0.0,
        }
    }

    pub fn outputs(&self) -> usize {
        self.surface.weights.width()
    }

    pub fn is_fitted(&self) -> bool {
        self.edition > 0.0
    }

    /// The rows from all sources that the site remembers.
    pub fn remembered(&self) -> f64 {
        self.own.sample.seen + self.heard.sample.seen
    }

    /// Lets a label wait for the next fit. Its `terms` in the present basis are worked out if not given.
    pub fn queue(&mut self, x: &[f64], terms: Option<&[f64]>, target: Target, weight: f64) {
        let rate = (self.learned + self.labels.len() as f64 + 1.0).recip().max(LEVEL_RATE);
        let tag = Tag { link: None, weight, trust: 1.0 };
        let (input, y) = self.labels.push(tag);
        input.copy_from_slice(x);
        match target {
            Target::Value(value) => y[0] = value,
            Target::Class(class) => y[class] = 1.0,
        }
        for (level, y) in self.surface.levels.iter_mut().zip(&*y) {
            *level += rate * weight * (y - *level);
        }
        let basis = &self.surface.basis;
        match terms.filter(|terms| terms.len() == basis.len()) {
            Some(terms) => self.design.push_parts(terms, y.iter().map(|y| y - basis.centre)),
            None => self.design.append(&basis.design(&[Row { x, y, tag }], y.len())),
        }
    }

    /// Whether so many rows wait that the fit cannot be put off to the end of the round.
    pub fn is_full(&self) -> bool {
        self.labels.len() > BATCH || self.reports.len() >= 4 * MOST_REPORTS
    }

    /// Whether enough rows wait for a fit.
    pub fn is_due(&self) -> bool {
        // Forgetting makes a site young again, but not so young that a few rows are worth a fit.
        let least = MATURE * self.learned;
        let (patience, waiting) = ((REFIT * self.own.sample.seen).max(least), self.labels.len() as f64);
        // Fits fall on round numbers of labels. Sites at one pace then fit in the same rounds, on all threads.
        let beat = 1_usize << (patience as usize).clamp(1, BATCH).ilog2();
        let on_beat = (self.learned as usize + self.labels.len()).is_multiple_of(beat);
        waiting > self.alarm.patience()
            || (on_beat && waiting > 0.25 * beat as f64)
            || self.reports.len() as f64
                > (HEARD_REFIT * self.remembered()).max(least).min(MOST_REPORTS as f64)
    }

    pub fn redesign(&mut self) {
        self.design = self.surface.basis.design(&self.labels.list(), self.outputs());
    }

    pub fn add_output(&mut self) {
        let (outputs, fit) = (self.outputs(), &mut self.fit);
        let mut candidates = Matrix::zeros(fit.candidates.height(), 0);
        for (index, weights) in fit.candidates.columns().enumerate() {
            candidates.push().copy_from_slice(weights);
            if (index + 1) % outputs == 0 {
                candidates.push();
            }
        }
        (fit.candidates, fit.halved) = (candidates, Matrix::default());
        for weights in [&mut fit.lasting, &mut fit.common, &mut self.surface.weights] {
            weights.push();
        }
        self.surface.levels.push(0.0);
        self.drift.restart();
        self.alarm.add_output();
        self.own.add_output();
        self.heard.add_output();
        self.labels.add_output();
        self.reports.add_output();
        self.redesign();
    }

    /// Renumbers the links. If one is dropped, the reports are counted again from the sample, less that link's.
    pub fn relink(&mut self, settings: &Settings, previous: &[Option<usize>]) {
        let sums = &self.heard.statistics.sums;
        let mut renumbered = vec![None; sums.width()];
        let mut moved = Matrix::zeros(sums.height(), previous.len());
        for (link, old) in previous.iter().enumerate() {
            if let Some(old) = old.filter(|old| *old < sums.width()) {
                renumbered[old] = Some(link);
                moved.column_mut(link).copy_from_slice(sums.column(old));
            }
        }
        let dropped = renumbered.iter().zip(sums.columns()).any(|(link, sum)| link.is_none() && sum[0] > 0.0);
        let renumber = |row: Row<'_>| Some(Tag { link: Some(renumbered[row.tag.link?]?), ..row.tag });
        self.heard.statistics.sums = moved;
        self.reports.retain(renumber);
        self.heard.sample.rows.retain(renumber);
        self.sources.relink(previous);
        if dropped {
            self.heard.recount(&self.surface.basis, self.surface.weights.width());
            self.solve(settings, true);
        }
    }

    pub fn is_whole(&self, width: usize) -> bool {
        let (terms, outputs, links) = (self.surface.basis.len(), self.outputs(), self.sources.links.len());
        let Fit { candidates, lasting, common, halved, .. } = &self.fit;
        let holds = |memory: &Memory, waiting: &Rows, links| {
            memory.statistics.is_whole(terms + outputs, links)
                && memory.sample.rows.is_whole(width, outputs, links)
                && waiting.is_whole(width, outputs, links)
        };
        self.surface.is_whole(width, outputs)
            && candidates.has_shape(terms, usize::from(self.is_fitted()) * CANDIDATES * outputs)
            && [lasting, common].iter().all(|weights| weights.has_shape(terms, outputs))
            && (halved.has_shape(0, 0) || halved.has_shape(terms, outputs))
            && self.drift.is_whole(terms, outputs)
            && self.alarm.is_whole(width, outputs)
            && self.plan.is_whole(width)
            && holds(&self.own, &self.labels, 0)
            && holds(&self.heard, &self.reports, links)
    }
}
