//! The weight that each neighbour earns by agreeing with the others.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::grid::{Evidence, OFFSET_RIDGE};
use super::rows::Tag;
use crate::learner::relinked;
use crate::scaling::RecentMean;

/// The labels from which on a site's function has formed. Until then, a new row's gap from it says more
/// about the input than about the source.
pub(super) const FORMED: f64 = 50.0;
/// How many times the typical source's misfit a neighbour may have at full weight.
const TRUST: f64 = 2.5;
/// The share of the labels' variance that is tolerated on top.
const SLACK: f64 = 0.04;
/// The number of recent rows that a source is judged by.
const JUDGED_ROWS: f64 = 64.0;
/// The rows that a neighbour may report at full weight, on top of two for each of the site's own.
const QUOTA: f64 = 100.0;
/// The weight of a neighbour whose labels have never varied.
const STUCK: f64 = 1e-6;

/// Fading sums of the gaps between a source's values and the common function.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Misfit {
    count: f64,
    sum: f64,
    squares: f64,
    /// Of the eighth roots of the squares.
    roots: f64,
}

impl Misfit {
    /// Adds a row, given the sum of its gaps over the outputs and the sum of their squares.
    fn add(&mut self, gap: f64, square: f64) {
        let keep = if self.count < JUDGED_ROWS { 1.0 } else { 1.0 - 1.0 / JUDGED_ROWS };
        self.count = keep * self.count + 1.0;
        self.sum = keep * self.sum + gap;
        self.squares = keep * self.squares + square;
        self.roots = keep * self.roots + square.sqrt().sqrt().sqrt();
    }

    /// The squared gap that is typical of the source. It is small for one that is right on most rows,
    /// and for one that is right but for an offset.
    fn size(&self) -> f64 {
        let beside_offset = (self.squares - self.sum * self.sum / (self.count + OFFSET_RIDGE)) / self.count;
        (self.roots / self.count).powi(8).min(beside_offset.max(0.0))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Neighbour {
    misfit: Misfit,
    earned: f64,
    /// The rows that it has reported.
    pub reported: f64,
    /// What it last said of itself: its evidence, its function's mean squared error, and whether it has
    /// had several labels and all of them equal.
    pub evidence: Evidence,
    pub error: f64,
    pub stuck: bool,
    pub disagreement: RecentMean,
}

impl Default for Neighbour {
    fn default() -> Self {
        let (misfit, evidence, disagreement) = Default::default();
        Self { misfit, earned: 1.0, reported: 0.0, evidence, error: 0.0, stuck: false, disagreement }
    }
}

impl Neighbour {
    pub fn weight(&self) -> f64 {
        if self.stuck { self.earned.min(STUCK) } else { self.earned }
    }

    /// The weight of its next row, which falls if it reports far more rows than the site has.
    pub fn row_weight(&self, own_rows: f64) -> f64 {
        self.weight() * ((QUOTA + 2.0 * own_rows) / self.reported.max(1.0)).min(1.0)
    }

    /// Marks a report that could not be used at all.
    pub fn rebuke(&mut self) {
        self.earned = (0.5 * self.earned).max(1e-60);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sources {
    own: Misfit,
    pub links: Vec<Neighbour>,
}

impl Sources {
    pub fn new(links: usize) -> Self {
        Self { own: Misfit::default(), links: vec![Neighbour::default(); links] }
    }

    /// Notes how far some rows lie from the common function, which has these weights.
    pub fn judge(&mut self, common: &Matrix, design: &Matrix, tags: &[Tag]) {
        for_each_gap(common, design, tags, |link, gap, square| {
            link.map_or(&mut self.own, |link| &mut self.links[link].misfit).add(gap, square);
        });
    }

    /// Notes how far some reports lie from the site's own function.
    pub fn note_disagreement(&mut self, weights: &Matrix, design: &Matrix, tags: &[Tag]) {
        for_each_gap(weights, design, tags, |link, _, square| {
            link.into_iter().for_each(|link| self.links[link].disagreement.add(0.5 * square));
        });
    }

    /// Forgets how every source has fitted.
    pub fn clear_misfits(&mut self) {
        self.own = Misfit::default();
        self.links.iter_mut().for_each(|link| link.misfit = Misfit::default());
    }

    /// Lifts every weight to `least`, so that an early misjudgement does not confirm itself.
    pub fn pardon(&mut self, least: f64) {
        self.links.iter_mut().for_each(|link| link.earned = link.earned.max(least));
    }

    /// Gives reported rows the present weight of their source.
    pub fn stamp(&self, tags: &mut [Tag], own_rows: f64) {
        for tag in tags {
            tag.trust = tag.link.map_or(1.0, |link| self.links[link].row_weight(own_rows));
        }
    }

    /// Sets every neighbour's weight, given the variance of the site's labels.
    pub fn weigh(&mut self, variance: f64) {
        let all = self.links.iter().map(|link| &link.misfit).chain([&self.own]);
        let Some(typical) = lower_median(all.filter(|misfit| misfit.count > 0.0).map(Misfit::size)) else {
            return;
        };
        let allowed = TRUST * typical + SLACK * variance + 1e-300;
        for link in self.links.iter_mut().filter(|link| link.misfit.count > 0.0) {
            link.earned = (allowed / link.misfit.size().max(allowed)).powi(2).max(1e-60);
        }
    }

    pub fn relink(&mut self, previous: &[Option<usize>]) {
        self.links = relinked(&self.links, previous);
    }
}

/// Visits each row's source, the sum of its gaps from a function, and the sum of their squares.
fn for_each_gap(
    weights: &Matrix,
    design: &Matrix,
    tags: &[Tag],
    mut visit: impl FnMut(Option<usize>, f64, f64),
) {
    for ((z, fitted), tag) in design.columns().zip(weights.dots(design).columns()).zip(tags) {
        let gaps = z[weights.height()..].iter().zip(fitted).map(|(y, value)| y - value);
        visit(tag.link, gaps.clone().sum(), gaps.map(|gap| gap * gap).sum());
    }
}

pub(super) fn lower_median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}
