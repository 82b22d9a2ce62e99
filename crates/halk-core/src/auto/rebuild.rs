//! Choosing the basis afresh, and carrying the statistics over to it.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::basis::Basis;
use super::choose::{self, Brief};
use super::grid;
use super::model::Model;
use super::rows::{Row, Rows};
use super::settings::Settings;
use super::statistics::Statistics;

/// The growth in rows between bases, while every row is still held.
const EARLY_GROWTH: f64 = 1.25;
/// The same later, when a new basis costs more and gains less.
const LATE_GROWTH: f64 = 1.5;
/// The weight that rows outside the sample keep at each new basis.
const KEEP: f64 = 0.7;
/// The fewest rows that a sample has room for.
const SAMPLE: f64 = 384.0;
/// The atoms that a site starts with.
const FIRST_ATOMS: f64 = 48.0;
/// How many widths of the range of a site's own inputs a reported input may lie outside it.
const PLAUSIBLE: f64 = 100.0;

/// When to choose a basis next, and what is carried from one choice to the next.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    /// The rows remembered at the last choice.
    built: f64,
    /// The site's own rows since then that the scaling did not foresee.
    outgrown: f64,
    /// The least and greatest value of each feature in the site's own rows.
    pub ranges: Vec<(f64, f64)>,
    pub atoms: usize,
    /// The kernel's length, as a multiple of the first guess.
    pub length: f64,
}

impl Plan {
    pub fn new(width: usize) -> Self {
        let ranges = vec![(f64::INFINITY, f64::NEG_INFINITY); width];
        Self { built: 0.0, outgrown: 0.0, ranges, atoms: FIRST_ATOMS as usize, length: 1.0 }
    }

    pub fn observe(&mut self, basis: &Basis, labels: &Rows) {
        for row in labels.iter() {
            let mut outgrown = false;
            for ((x, range), coordinate) in row.x.iter().zip(&mut self.ranges).zip(&basis.coordinates) {
                if !(*x >= coordinate.range.0 && *x <= coordinate.range.1) || coordinate.gain == 0.0 {
                    outgrown |= coordinate.is_outgrown_by(*x);
                }
                if *x < range.0 || *x > range.1 {
                    *range = (range.0.min(*x), range.1.max(*x));
                }
            }
            self.outgrown += f64::from(outgrown);
        }
    }

    /// Whether a reported input is near enough to the site's own to share a scaling with them.
    pub fn is_plausible(&self, x: &[f64], learned: f64) -> bool {
        let reach = if learned < 16.0 { PLAUSIBLE.powi(3) } else { PLAUSIBLE };
        let is_far = |(x, (low, high)): (&f64, &(f64, f64))| {
            high > low && (low - x).max(x - high) > reach * (high - low)
        };
        !x.iter().zip(&self.ranges).any(is_far)
    }

    pub fn is_due(&self, remembered: f64, complete: bool) -> bool {
        remembered >= self.built * if complete { EARLY_GROWTH } else { LATE_GROWTH } || self.outgrown >= 8.0
    }

    pub fn forget(&mut self, keep: f64) {
        self.built *= keep;
    }

    /// The rows that each sample has room for: enough to express one basis in terms of another.
    pub fn capacity(&self, width: usize) -> usize {
        (4 * (self.atoms + width)).max(SAMPLE as usize)
    }

    pub fn is_whole(&self, width: usize) -> bool {
        self.ranges.len() == width && self.atoms <= crate::MOST_ATOMS
    }
}

impl Model {
    /// Chooses a basis from the samples and the waiting rows, which are left for the caller to absorb.
    /// Sampled rows are counted again exactly, at their sources' present weights. The rest are projected.
    pub fn rebuild(&mut self, settings: &Settings, labels: &[Row<'_>], reports: &[Row<'_>]) {
        let (outputs, links, learned) = (self.outputs(), self.sources.links.len(), self.learned);
        if self.heard.sample.rows.retain(|row| self.plan.is_plausible(row.x, learned).then_some(row.tag)) {
            self.recount_reports();
        }
        let samples = [self.own.sample.rows.clone(), self.heard.sample.rows.clone()];
        let mut held = samples.each_ref().map(|rows| rows.iter().collect::<Vec<_>>());
        let old = held.each_ref().map(|rows| self.surface.basis.design(rows, outputs));
        if links > 0 {
            self.sources.own = Default::default();
            self.sources.links.iter_mut().for_each(|link| link.misfit = Default::default());
            held.iter().zip(&old).for_each(|(rows, design)| self.judge_sources(design, rows, false));
            for rows in [labels, reports] {
                self.judge_sources(&self.surface.basis.design(rows, outputs), rows, false);
            }
            self.sources.weigh(self.surface.variance);
        }
        let unsampled = [(&self.own, 0, 0), (&self.heard, 1, links)].map(|(memory, k, links)| {
            (!memory.sample.complete).then(|| {
                let mut rest = memory.statistics.clone();
                rest.add(-1.0, &Statistics::of(old[k].clone(), &held[k], links));
                rest
            })
        });

        let mut reports = reports.to_vec();
        for row in held[1].iter_mut().chain(&mut reports) {
            row.tag.trust = row.tag.link.map_or(1.0, |link| self.sources.links[link].row_weight(learned));
        }
        let waiting = (labels.len() + reports.len()) as f64;
        let brief = Brief {
            own: [&held[0], labels].concat(),
            heard: [&held[1][..], &reports].concat(),
            mass: self.own.statistics.mass() + self.heard.statistics.mass() + waiting,
            ridge: grid::typical_ridge(&self.shares()),
        };
        let (basis, reach) = choose::basis(settings, &self.surface, &brief, &mut self.plan);
        let new = held.each_ref().map(|rows| basis.design(rows, outputs));
        let map = unsampled.iter().any(Option::is_some).then(|| self.map_to(&basis, &old, &new));

        let keep = if settings.adapts_memory() { KEEP } else { 1.0 };
        let memories = [(&mut self.own, 0), (&mut self.heard, links)];
        for (((memory, links), rest), (design, rows)) in
            memories.into_iter().zip(unsampled).zip(new.into_iter().zip(&held))
        {
            memory.statistics = Statistics::of(design, rows, links);
            memory.sample.rows.tags = rows.iter().map(|row| row.tag).collect();
            if let (Some(rest), Some(map)) = (rest, &map) {
                memory.statistics.add(keep, &rest.projected(map));
            }
        }
        (self.surface.basis, self.surface.reach) = (basis, reach);
        self.surface.leverage.clear();
        self.drift.restart();
        (self.plan.built, self.plan.outgrown) = (self.remembered() + waiting, 0.0);
    }

    /// T, for which Tᵀz is nearest to a row's new design z′, fitted on the samples.
    fn map_to(&self, basis: &Basis, old: &[Matrix; 2], new: &[Matrix; 2]) -> Matrix {
        let (terms, outputs) = (self.surface.basis.len(), self.outputs());
        let mut gram = Matrix::zeros(terms + outputs, terms + outputs);
        let mut cross = Matrix::zeros(terms + outputs, basis.len() + outputs);
        for (old, new) in old.iter().zip(new) {
            gram.add_gram(1.0, old);
            cross.add(1.0, &old.times_transposed(new));
        }
        let factor = gram.resized(terms, terms).factor(MAP_RIDGE, &self.surface.basis.penalty());
        let solved = factor.solve(cross.resized(terms, basis.len()));
        let mut map = solved.resized(terms + outputs, basis.len() + outputs);
        for output in 0..outputs {
            map[(terms + output, basis.len() + output)] = 1.0;
            map[(0, basis.len() + output)] = self.surface.basis.centre - basis.centre;
        }
        map
    }
}

/// The ridge of the map from one basis to the next.
const MAP_RIDGE: f64 = 0.001;
