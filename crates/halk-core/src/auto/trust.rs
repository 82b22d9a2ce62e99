//! The weight that each neighbour earns by agreeing with the others.

use serde::{Deserialize, Serialize};

use super::grid::{Evidence, OFFSET_RIDGE};
use crate::learner::relinked;
use crate::scaling::RecentMean;

/// How many times the typical source's misfit a neighbour may have at full weight.
const TRUST: f64 = 3.0;
/// The share of the labels' variance that is tolerated on top.
const SLACK: f64 = 0.05;
/// How steeply a neighbour's weight falls beyond that.
const STEEPNESS: f64 = 2.0;
/// The number of recent rows that a source is judged by.
const JUDGED_ROWS: f64 = 64.0;
/// The rows that a neighbour may report at full weight, on top of a few for each of the site's own.
const QUOTA: f64 = 100.0;

/// Fading sums of the gaps between a source's values and the site's function.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Misfit {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Misfit {
    /// Adds a row, given the sum of its gaps over the outputs and the sum of their squares.
    pub fn add(&mut self, gap: f64, square: f64) {
        let keep = if self.count < JUDGED_ROWS { 1.0 } else { 1.0 - 1.0 / JUDGED_ROWS };
        self.count = keep * self.count + 1.0;
        self.sum = keep * self.sum + gap;
        self.squares = keep * self.squares + square;
    }

    /// The mean squared gap that is left once the source has its own offset.
    fn mean(&self) -> f64 {
        (self.squares - self.sum * self.sum / (self.count + OFFSET_RIDGE)).max(0.0) / self.count.max(1.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Neighbour {
    pub misfit: Misfit,
    pub weight: f64,
    /// The rows that it has reported.
    pub reported: f64,
    pub evidence: Evidence,
    /// Its function's mean squared error on its own labels, as it last said.
    pub error: f64,
    pub disagreement: RecentMean,
}

impl Default for Neighbour {
    fn default() -> Self {
        let (misfit, evidence, disagreement) = Default::default();
        Self { misfit, weight: 1.0, reported: 0.0, evidence, error: 0.0, disagreement }
    }
}

impl Neighbour {
    /// The weight of its next row, which falls if it reports far more rows than the site has.
    pub fn row_weight(&self, own_rows: f64) -> f64 {
        self.weight * ((QUOTA + 2.0 * own_rows) / self.reported.max(1.0)).min(1.0)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sources {
    pub own: Misfit,
    pub links: Vec<Neighbour>,
}

impl Sources {
    pub fn misfit(&mut self, link: Option<usize>) -> &mut Misfit {
        link.map_or(&mut self.own, |link| &mut self.links[link].misfit)
    }

    /// Sets every neighbour's weight, given the variance of the site's labels.
    pub fn weigh(&mut self, variance: f64) {
        let all = self.links.iter().map(|link| &link.misfit).chain([&self.own]);
        let Some(typical) = lower_median(all.filter(|misfit| misfit.count > 0.0).map(Misfit::mean)) else {
            return;
        };
        let allowed = TRUST * typical + SLACK * variance + 1e-300;
        for link in &mut self.links {
            link.weight = (allowed / link.misfit.mean().max(allowed)).powf(STEEPNESS);
        }
    }

    pub fn relink(&mut self, previous: &[Option<usize>]) {
        self.links = relinked(&self.links, previous);
    }
}

pub(super) fn lower_median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
