//! Choosing the basis afresh, and carrying the statistics over to it.

use super::algebra::Matrix;
use super::basis::Basis;
use super::choose::{self, Brief};
use super::grid;
use super::model::Model;
use super::rows::{Row, Rows};
use super::settings::Settings;
use super::statistics::Statistics;
use super::trust::FORMED;

/// The weight that rows outside the sample keep at each new basis.
const KEEP: f64 = 0.6;
/// The ridge of the map from one basis to the next.
const MAP_RIDGE: f64 = 0.001;
/// The ridge of the common function by which sources are judged.
const JUDGE_RIDGE: f64 = 0.003;
/// The least weight with which a neighbour is heard again while the function forms.
const PARDON: f64 = 0.3;

impl Model {
    /// Chooses a basis from the samples and the `waiting` labels and reports, whose design matrices it returns.
    /// Sampled rows are counted again exactly, at their sources' present weights. The rest are projected.
    pub fn rebuild(&mut self, settings: &Settings, waiting: [&[Row<'_>]; 2]) -> [Matrix; 2] {
        let (outputs, links) = (self.outputs(), [0, self.sources.links.len()]);
        let heard = &mut self.heard.sample.rows;
        let mut admitted = self.plan.ranges.admit(heard, &[heard], settings.classifies).into_iter();
        if heard.retain(|row| admitted.next()?.then_some(row.tag)) {
            self.heard.recount(&self.surface.basis, outputs);
        }
        let samples = [self.own.sample.rows.clone(), self.heard.sample.rows.clone()];
        let held = samples.each_ref().map(Rows::list);
        let mut known = [0, 1].map(|k| [&held[k], waiting[k]].concat());
        for row in &mut known[1] {
            self.sources.stamp(std::slice::from_mut(&mut row.tag), self.learned);
        }
        let remembered = self.remembered() + (waiting[0].len() + waiting[1].len()) as f64;
        let grown = self.plan.renew(settings, remembered, self.own.sample.seen);
        let brief = Brief { own: &known[0], heard: &known[1], remembered, grown };
        let (basis, reach) = choose::basis(settings, &self.surface, &brief, &mut self.plan);
        let mut designs = known.each_ref().map(|rows| basis.design(rows, outputs));
        if !known[1].is_empty() && (self.learned < FORMED || self.heard.sample.complete) {
            self.weigh_sources(settings, &basis, &designs, &known);
        }
        let waiting_designs = [0, 1].map(|k| designs[k].split_off(held[k].len()));

        let mut unsampled = [None, None];
        if !(self.own.sample.complete && self.heard.sample.complete) {
            let old = held.each_ref().map(|rows| self.surface.basis.design(rows, outputs));
            let map = self.map_to(&basis, &old, &designs);
            for (k, memory) in [&self.own, &self.heard].into_iter().enumerate() {
                unsampled[k] = (!memory.sample.complete).then(|| {
                    let mut rest = memory.statistics.clone();
                    rest.add(-1.0, &Statistics::of(&old[k], &samples[k].tags, links[k]));
                    rest.projected(&map)
                });
            }
        }
        for (k, memory) in [&mut self.own, &mut self.heard].into_iter().enumerate() {
            self.sources.stamp(&mut memory.sample.rows.tags, self.learned);
            memory.statistics = Statistics::of(&designs[k], &memory.sample.rows.tags, links[k]);
            if let Some(rest) = &unsampled[k] {
                memory.statistics.add(if settings.adapts_memory() { KEEP } else { 1.0 }, rest);
            }
        }
        (self.surface.basis, self.surface.reach, self.fit.halved) = (basis, reach, Matrix::default());
        self.surface.leverage.clear();
        self.drift.restart();
        self.edition += 1.0;
        waiting_designs
    }

    /// Judges every source afresh, by how well one function fits its rows along with all the others'.
    fn weigh_sources(
        &mut self,
        settings: &Settings,
        basis: &Basis,
        designs: &[Matrix; 2],
        rows: &[Vec<Row<'_>>; 2],
    ) {
        let mut tags = rows.each_ref().map(|rows| rows.iter().map(|row| row.tag).collect::<Vec<_>>());
        let (own, penalty) = (Statistics::of(&designs[0], &tags[0], 0), basis.penalty());
        let forming = self.learned < FORMED;
        if forming {
            self.sources.pardon(PARDON);
        }
        for _ in 0..if forming { 2 } else { 1 } {
            self.sources.stamp(&mut tags[1], self.learned);
            let heard = Statistics::of(&designs[1], &tags[1], self.sources.links.len());
            let common =
                grid::common(settings, &grid::pool(&own, &heard, &self.sources), &penalty, &[JUDGE_RIDGE]);
            self.sources.clear_misfits();
            designs.iter().zip(&tags).for_each(|(design, tags)| self.sources.judge(&common, design, tags));
            self.sources.weigh(own.variance(basis.len()));
        }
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
