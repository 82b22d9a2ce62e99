//! A site's function, and the cycle that keeps it fitted: judge new rows, absorb them, solve, report.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::basis::Basis;
use super::drift::Drift;
use super::function::Surface;
use super::grid::{self, CANDIDATES, Losses};
use super::rebuild::Plan;
use super::rows::{Reservoir, Row, Rows};
use super::settings::Settings;
use super::statistics::{Memory, Statistics};
use super::trust::{Neighbour, Sources, lower_median};
use crate::vector::dot;

/// The growth in rows between fits.
const REFIT: f64 = 0.1;
/// The most rows of its own that a site lets wait.
pub(super) const BATCH: f64 = 256.0;
/// The least change worth a report, in units of the function's error.
const NEWS: f64 = 0.2;
/// The rows from which on a site looks out for change.
const SETTLED: f64 = 100.0;
/// The fewest rows between fits that are brought forward by large errors.
const HASTE: f64 = 12.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Model {
    pub surface: Surface,
    /// The weights of every candidate, and their average, which has no correction for drift.
    pub candidates: Matrix,
    pub lasting: Matrix,
    pub losses: Losses,
    pub drift: Drift,
    pub own: Memory,
    pub heard: Memory,
    pub sources: Sources,
    pub plan: Plan,
    /// The rows that wait for the next fit.
    pub labels: Rows,
    pub reports: Rows,
    /// The squared error of the waiting labels, in units of what is usual.
    pub surprise: f64,
    /// The labels that have been fitted.
    pub learned: f64,
}

impl Model {
    pub fn new(width: usize, outputs: usize, links: usize, seed: u64) -> Self {
        let terms = 1 + width;
        let memory = |links, seed| Memory {
            statistics: Statistics::zeros(terms + outputs, links),
            sample: Reservoir::new(width, outputs, seed),
        };
        let weights = Matrix::zeros(terms, outputs);
        Self {
            candidates: Matrix::zeros(terms, 0),
            lasting: weights.clone(),
            surface: Surface {
                basis: Basis::empty(width),
                weights,
                levels: vec![0.0; outputs],
                variance: 0.0,
                leverage: Vec::new(),
                reach: 0.0,
            },
            losses: Losses::default(),
            drift: Drift::default(),
            own: memory(0, seed),
            heard: memory(links, !seed),
            sources: Sources { own: Default::default(), links: vec![Neighbour::default(); links] },
            plan: Plan::new(width),
            labels: Rows::new(width, outputs),
            reports: Rows::new(width, outputs),
            surprise: 0.0,
            learned: 0.0,
        }
    }

    pub fn outputs(&self) -> usize {
        self.lasting.width()
    }

    pub fn is_fitted(&self) -> bool {
        self.candidates.width() > 0
    }

    /// The rows from all sources that the site remembers.
    pub fn remembered(&self) -> f64 {
        self.own.sample.seen + self.heard.sample.seen
    }

    /// Whether enough is new to fit again.
    pub fn is_due(&self) -> bool {
        let (labels, patience) = (self.labels.len() as f64, (REFIT * self.own.sample.seen).min(BATCH - 1.0));
        labels > patience
            || (labels >= HASTE && self.surprise > 2.0 * patience)
            || self.reports.len() as f64 > (REFIT * self.remembered()).min(4.0 * BATCH)
    }

    /// Fits the waiting rows. Returns those of the site's inputs at which the function has moved enough to
    /// tell the neighbours, with its new values.
    pub fn refit(&mut self, settings: &Settings) -> Rows {
        let (outputs, links) = (self.outputs(), self.sources.links.len());
        let mut news = Rows::new(settings.width, outputs);
        let first = !self.is_fitted();
        if first && !settings.classifies && settings.has_constant() {
            let rows = if self.labels.is_empty() { &self.reports } else { &self.labels };
            self.surface.basis.centre = lower_median(rows.iter().map(|row| row.y[0])).unwrap_or(0.0);
        }
        self.plan.observe(&self.surface.basis, &self.labels);
        self.reports.retain(|row| self.plan.is_plausible(row.x, self.learned).then_some(row.tag));
        let labels = std::mem::replace(&mut self.labels, news.clone());
        let mut reports = std::mem::replace(&mut self.reports, news.clone());
        let own: Vec<_> = labels.iter().collect();
        let count = own.len() as f64;

        let mut design = self.surface.basis.design(&own, outputs);
        let (before, old_centre) = (self.surface.weights.dots(&design), self.surface.basis.centre);
        if !first && !own.is_empty() {
            self.judge_candidates(&design, &own);
            self.forget(settings.half_life.map_or(self.drift.keep(count), |life| (-count / life).exp2()));
        }
        let heard: Vec<_> = reports.iter().collect();
        let mut heard_design = self.surface.basis.design(&heard, outputs);
        if links > 0 {
            self.judge_sources(&design, &own, false);
            self.judge_sources(&heard_design, &heard, !first);
        }
        if first || self.plan.is_due(self.remembered() + count + heard.len() as f64, self.is_complete()) {
            self.rebuild(settings, &own, &heard);
            design = self.surface.basis.design(&own, outputs);
            heard_design = self.surface.basis.design(&heard, outputs);
        } else {
            self.sources.weigh(self.surface.variance);
        }

        self.learned += count;
        let capacity = self.plan.capacity(settings.width);
        if !own.is_empty() {
            let batch = Statistics::of(design.clone(), &own, 0);
            self.own.statistics.add(1.0, &batch);
            self.own.sample.offer(&labels, capacity);
            if settings.adapts_memory() && self.learned > SETTLED {
                self.drift.absorb(&batch.gram, count);
            }
        }
        if !reports.is_empty() {
            for tag in &mut reports.tags {
                let Some(neighbour) = tag.link.map(|link| &mut self.sources.links[link]) else { continue };
                neighbour.reported += 1.0;
                tag.trust = neighbour.row_weight(self.learned);
            }
            let heard: Vec<_> = reports.iter().collect();
            self.heard.statistics.add(1.0, &Statistics::of(heard_design, &heard, links));
            self.heard.sample.offer(&reports, capacity);
        }
        self.solve(settings);

        if links > 0 {
            let (after, centre) = (self.surface.weights.dots(&design), self.surface.basis.centre);
            let least = NEWS * NEWS * self.losses.mean();
            for ((row, before), after) in own.iter().zip(before.columns()).zip(after.columns()) {
                let moves = after.iter().zip(before).map(|(new, old)| new - old + (centre - old_centre));
                if first || moves.map(|step| step * step).sum::<f64>() > least {
                    let (x, y) = news.push(row.tag);
                    x.copy_from_slice(row.x);
                    y.iter_mut().zip(after).for_each(|(y, value)| *y = centre + value);
                }
            }
        }
        (self.labels, self.surprise) = (labels, 0.0);
        self.labels.clear();
        news
    }

    fn is_complete(&self) -> bool {
        self.own.sample.complete && self.heard.sample.complete
    }

    /// Scores every candidate, and the correction for drift, on labels that they have not learned.
    fn judge_candidates(&mut self, design: &Matrix, rows: &[Row<'_>]) {
        let (terms, outputs) = (self.lasting.height(), self.outputs());
        let guesses = self.candidates.dots(design);
        let mut record = [0.0; 3];
        self.losses.age(rows.len() as f64);
        for ((z, guesses), row) in design.columns().zip(guesses.columns()).zip(rows) {
            // The square of an outlier's weight caps what it adds to a squared error.
            let weight = row.tag.weight.powi(2);
            for (output, y) in z[terms..].iter().enumerate() {
                for (sum, guess) in self.losses.sums.iter_mut().zip(guesses[output..].iter().step_by(outputs))
                {
                    *sum += weight * (y - guess).powi(2);
                }
            }
            for (output, correction) in self.drift.correction.columns().enumerate() {
                let (r, c) = (z[terms + output] - dot(self.lasting.column(output), z), dot(correction, z));
                record.iter_mut().zip([r * r, r * c, c * c]).for_each(|(sum, part)| *sum += weight * part);
            }
        }
        self.drift.judge(record, rows.len() as f64);
    }

    /// Notes how far each row lies from the function. The gaps of `fresh` reports are the links' disagreement.
    pub fn judge_sources(&mut self, design: &Matrix, rows: &[Row<'_>], fresh: bool) {
        let fitted = self.surface.weights.dots(design);
        for ((z, fitted), row) in design.columns().zip(fitted.columns()).zip(rows) {
            let gaps = z[self.lasting.height()..].iter().zip(fitted).map(|(y, value)| y - value);
            let square = gaps.clone().map(|gap| gap * gap).sum();
            self.sources.misfit(row.tag.link).add(gaps.sum(), square);
            if let (Some(link), true) = (row.tag.link, fresh) {
                self.sources.links[link].disagreement.add(0.5 * square);
            }
        }
    }

    fn forget(&mut self, keep: f64) {
        if keep < 1.0 {
            // What is left must still hold the function up where no new row has come.
            let keep = keep.max(1e-6 / self.own.statistics.mass().max(1e-6));
            self.own.forget(keep);
            self.heard.forget(keep.max(1e-6 / self.heard.statistics.mass().max(1e-6)));
            self.losses.forget(keep);
            self.plan.forget(keep);
            self.sources.links.iter_mut().for_each(|link| link.reported *= keep);
        }
    }

    pub fn shares(&self) -> [f64; CANDIDATES] {
        let own = self.losses.evidence();
        let heard = self.sources.links.iter().map(|link| {
            // A neighbour's evidence counts for no more rows than its reports would.
            (link.row_weight(self.learned), &link.evidence)
        });
        grid::shares(heard.chain([(1.0, &own)]))
    }

    pub fn solve(&mut self, settings: &Settings) {
        let trust = self.sources.links.iter().map(|link| link.weight);
        let pooled = grid::pool(&self.own.statistics, &self.heard.statistics, trust);
        let (penalty, shares) = (self.surface.basis.penalty(), self.shares());
        self.candidates = grid::solve(settings, &pooled, &self.own.statistics, &penalty);
        self.lasting = grid::average(&self.candidates, &shares, self.outputs());
        self.drift.fit(&self.lasting, &penalty);
        self.surface.weights.clone_from(&self.lasting);
        if self.drift.gain() > 0.0 && self.drift.correction.width() > 0 {
            self.surface.weights.add(self.drift.gain(), &self.drift.correction);
        }
        if self.surface.leverage.len() != self.surface.basis.atoms.len() {
            self.surface.leverage = self.leverage(&pooled, &penalty, grid::typical_ridge(&shares));
        }

        let gram = &if self.own.statistics.mass() > 0.0 { &self.own } else { &self.heard }.statistics.gram;
        let mass = gram[(0, 0)].max(1e-300);
        self.surface.variance = 0.0;
        for (level, k) in self.surface.levels.iter_mut().zip(penalty.height()..) {
            let mean = gram[(k, 0)] / mass;
            self.surface.variance += (gram[(k, k)] / mass - mean * mean).max(0.0);
            if self.learned == 0.0 {
                *level = self.surface.basis.centre + mean;
            }
        }
    }

    /// φᵀ(A + λR)⁻¹φ at each atom: the posterior variance there, over the noise's.
    fn leverage(&self, pooled: &Matrix, penalty: &Matrix, ridge: f64) -> Vec<f64> {
        let (basis, mut u) = (&self.surface.basis, vec![0.0; self.surface.basis.coordinates.len()]);
        let at_atoms = Matrix::from_columns(basis.len(), basis.atoms.len(), |atom, cells| {
            basis.extend(basis.places.column(atom), &mut u, cells);
        });
        let whitened = pooled.resized(basis.len(), basis.len()).factor(ridge, penalty).whiten(at_atoms);
        whitened.columns().map(|column| dot(column, column).min(1.0)).collect()
    }

    pub fn add_output(&mut self) {
        let (terms, outputs) = (self.lasting.height(), self.outputs());
        let mut candidates = Matrix::zeros(terms, 0);
        for (index, weights) in self.candidates.columns().enumerate() {
            candidates.push().copy_from_slice(weights);
            if (index + 1) % outputs == 0 {
                candidates.push();
            }
        }
        self.candidates = candidates;
        self.lasting.push();
        self.surface.weights.push();
        self.surface.levels.push(0.0);
        self.drift.restart();
        self.own.add_output();
        self.heard.add_output();
        self.labels.add_output();
        self.reports.add_output();
    }

    /// Renumbers the links. If one is dropped, the reports are counted again from the sample, without its own.
    pub fn relink(&mut self, settings: &Settings, previous: &[Option<usize>]) {
        let renumber = |row: Row<'_>| {
            let link = previous.iter().position(|old| *old == row.tag.link)?;
            Some(super::rows::Tag { link: Some(link), ..row.tag })
        };
        let sums = &self.heard.statistics.sums;
        let dropped = (0..sums.width()).any(|old| sums[(0, old)] > 0.0 && !previous.contains(&Some(old)));
        self.heard.statistics.sums = Matrix::from_columns(sums.height(), previous.len(), |link, cells| {
            match previous[link].filter(|old| *old < sums.width()) {
                Some(old) => cells.extend(sums.column(old)),
                None => cells.resize(cells.len() + sums.height(), 0.0),
            }
        });
        self.reports.retain(renumber);
        self.heard.sample.rows.retain(renumber);
        self.sources.relink(previous);
        if dropped {
            self.recount_reports();
            self.solve(settings);
        }
    }

    /// Makes the statistics of the reports those of their sample alone.
    pub fn recount_reports(&mut self) {
        let rows: Vec<_> = self.heard.sample.rows.iter().collect();
        let design = self.surface.basis.design(&rows, self.outputs());
        self.heard.statistics = Statistics::of(design, &rows, self.sources.links.len());
        (self.heard.sample.seen, self.heard.sample.complete) = (rows.len() as f64, true);
    }

    pub fn is_whole(&self, width: usize) -> bool {
        let (terms, outputs, links) = (self.surface.basis.len(), self.outputs(), self.sources.links.len());
        self.surface.is_whole(width, outputs)
            && self.lasting.has_shape(terms, outputs)
            && [0, CANDIDATES * outputs].iter().any(|count| self.candidates.has_shape(terms, *count))
            && self.drift.is_whole(terms, outputs)
            && self.plan.is_whole(width)
            && [(&self.own, &self.labels, 0), (&self.heard, &self.reports, links)].iter().all(
                |(memory, waiting, links)| {
                    memory.statistics.is_whole(terms + outputs, *links)
                        && memory.sample.rows.is_whole(width, outputs, *links)
                        && waiting.is_whole(width, outputs, *links)
                },
            )
    }
}
