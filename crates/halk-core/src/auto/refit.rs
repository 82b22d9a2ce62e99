//! The cycle that keeps a function fitted: judge by the new rows, absorb them, solve, and find the news.

use super::algebra::Matrix;
use super::grid::{self, Shares};
use super::model::Model;
use super::plan::passes_milestone;
use super::rows::{Rows, Tag};
use super::settings::Settings;
use super::statistics::Statistics;
use super::trust::FORMED;
use crate::vector::dot;

/// The least change worth a report, in units of the function's error. It is less while the function forms.
const NEWS: f64 = 0.2;
/// The same for classes. Rows of a common class move the function little, and without them reports would be lopsided.
const CLASS_NEWS: f64 = 0.08;
/// The most rows that are reported after one fit.
const MOST_NEWS: f64 = 12.0;
/// The growth in labels between solutions of the grid, before and after a site remembers `SLOWING` of them.
const SLOWING: f64 = 1500.0;
const EARLY_SOLVE: f64 = 1.06;
const LATE_SOLVE: f64 = 1.2;
/// The labels from which on a site has a past to drift from.
const SETTLED: f64 = 100.0;

impl Model {
    /// Fits the waiting rows, and returns the news for the neighbours. Unless it is `thorough`, a site
    /// that has gained little since it last solved the grid fits only the correction for drift.
    pub fn refit(&mut self, settings: &Settings, thorough: bool) -> Rows {
        let (outputs, first) = (self.outputs(), !self.is_fitted());
        if outputs == 0 {
            return Rows::new(settings.width, outputs);
        }
        self.plan.observe(&self.surface.basis, &self.labels);
        self.screen_reports(settings);
        self.plan.hear(&self.surface.basis, &self.reports, self.sources.links.len());
        let mut labels = std::mem::replace(&mut self.labels, Rows::new(settings.width, outputs));
        let mut reports = std::mem::replace(&mut self.reports, Rows::new(settings.width, outputs));
        let mut design = std::mem::take(&mut self.design);
        let mut heard_design = self.surface.basis.design(&reports.list(), outputs);
        let (count, centre) = (labels.len() as f64, self.surface.basis.centre);
        let mut before = self.fit.lasting.dots(&design);
        if !first {
            self.judge_candidates(&before, &design, &labels.tags);
            self.judge_sources([(&design, &labels.tags), (&heard_design, &reports.tags)]);
            let keep =
                settings.half_life.map_or_else(|| self.drift.keep(count), |life| (-count / life).exp2());
            // Fewer rows than this would be fitted again and again, to little end.
            let floor = if settings.adapts_memory() { SETTLED / self.own.sample.seen } else { 0.0 };
            self.forget(keep.max(floor));
            if let Some(since) = self.alarm.discredit(keep).filter(|_| settings.adapts_memory()) {
                self.start_again(settings, since);
            }
        }

        let complete = self.own.sample.complete && self.heard.sample.complete;
        let remembered = self.remembered() + count + reports.len() as f64;
        let rebuilds = remembered > 0.0 && (first || self.plan.is_due(settings, remembered, count, complete));
        if rebuilds {
            [design, heard_design] = self.rebuild(settings, [&labels.list(), &reports.list()]);
        }
        self.absorb_labels(settings, &labels, &design);
        self.absorb_reports(settings, &mut reports, &heard_design);

        let known = [self.own.sample.seen, self.remembered()];
        let least = if known[0] < SLOWING { 1.0 } else { LATE_SOLVE };
        let growth = EARLY_SOLVE.powf(self.plan.expense(settings)).max(least);
        let overdue = |(new, all): (&f64, f64)| *new > (growth * growth - 1.0) * (all - new);
        let grown = self.learned < FORMED
            || passes_milestone(self.learned - count, self.learned, growth)
            || self.fit.unsolved.iter().zip(known).any(overdue);
        let solves = thorough || rebuilds || grown;
        if self.is_fitted() {
            self.solve(settings, solves);
        }
        let news =
            if solves && !(labels.is_empty() || self.sources.links.is_empty() || self.alarm.is_in_doubt()) {
                before.shift(centre - self.surface.basis.centre);
                self.news(&labels, &design, (!first).then_some(&before))
            } else {
                Rows::new(settings.width, outputs)
            };
        labels.clear();
        design.clear();
        (self.labels, self.design) = (labels, design);
        news
    }

    /// Drops waiting reports that are out of all proportion to the site's own rows.
    fn screen_reports(&mut self, settings: &Settings) {
        let witnesses = [&self.reports, &self.heard.sample.rows];
        let mut admitted = self.plan.ranges.admit(&self.reports, &witnesses, settings.classifies).into_iter();
        self.reports.retain(|row| {
            let plausible = admitted.next() == Some(true);
            if let (Some(link), false) = (row.tag.link, plausible) {
                self.sources.links[link].rebuke();
            }
            plausible.then_some(row.tag)
        });
    }

    /// Scores every candidate, the halved function and the correction for drift, on labels new to them.
    /// `lasting` holds the lasting function's values.
    fn judge_candidates(&mut self, lasting: &Matrix, design: &Matrix, tags: &[Tag]) {
        if tags.is_empty() {
            return;
        }
        // Scaling an outlier by its weight caps what it adds to a squared error.
        let weighted = |mut values: Matrix| {
            for (index, tag) in tags.iter().enumerate().filter(|(_, tag)| tag.weight != 1.0) {
                values.column_mut(index).iter_mut().for_each(|value| *value *= tag.weight);
            }
            values
        };
        let terms = self.surface.basis.len();
        let errors = |mut guesses: Matrix| {
            for (index, z) in design.columns().enumerate() {
                match (guesses.column_mut(index), &z[terms..]) {
                    (guesses, [y]) => guesses.iter_mut().for_each(|guess| *guess = y - *guess),
                    (guesses, y) => guesses.iter_mut().zip(y.iter().cycle()).for_each(|(g, y)| *g = y - *g),
                }
            }
            weighted(guesses)
        };
        self.losses.add(&errors(self.fit.candidates.dots(design)), lasting.height());
        let residuals = errors(lasting.clone());
        if self.drift.correction.width() > 0 {
            self.drift.judge(&residuals, &weighted(self.drift.correction.dots(design)));
        }
        if self.fit.halved.width() > 0 {
            self.plan.trial.add(&residuals, &errors(self.fit.halved.dots(design)));
        }
    }

    /// Notes how far new labels and reports lie from the function, and weighs the neighbours again.
    fn judge_sources(&mut self, batches: [(&Matrix, &[Tag]); 2]) {
        let (design, tags) = batches[1];
        if tags.is_empty() {
            return;
        }
        self.sources.note_disagreement(&self.surface.weights, design, tags);
        if self.learned >= FORMED {
            batches.iter().for_each(|(design, tags)| self.sources.judge(&self.fit.common, design, tags));
            self.sources.weigh(self.surface.variance);
        }
    }

    fn forget(&mut self, keep: f64) {
        if keep < 1.0 {
            self.own.forget(keep);
            self.heard.forget(keep);
            self.losses.forget(keep);
            self.plan.forget(keep);
            self.fit.unsolved[0] += (1.0 - keep) * self.own.sample.seen;
            self.sources.links.iter_mut().for_each(|link| link.reported *= keep);
        }
    }

    /// Drops all that came before a change. A trace of it would bend the fit and the scaling for long.
    fn start_again(&mut self, settings: &Settings, mut since: Rows) {
        // They were outliers only to the old function.
        since.tags.iter_mut().for_each(|tag| tag.weight = 1.0);
        self.heard.sample.rows.clear();
        self.own.sample.rows = since;
        let (basis, outputs) = (&self.surface.basis, self.outputs());
        self.own.recount(basis, outputs);
        self.heard.recount(basis, outputs);
        self.sources.links.iter_mut().for_each(|link| link.reported = 0.0);
        (self.losses, self.drift) = Default::default();
        self.plan.start_again(settings);
        self.superseded = self.edition;
    }

    fn absorb_labels(&mut self, settings: &Settings, labels: &Rows, design: &Matrix) {
        if labels.is_empty() {
            return;
        }
        let (batch, count) = (Statistics::of(design, &labels.tags, 0), labels.len() as f64);
        self.own.statistics.add(1.0, &batch);
        self.own.sample.offer(labels, self.plan.capacity(settings.width));
        self.learned += count;
        self.fit.unsolved[0] += count;
        if self.alarm.settle(labels) {
            // This batch straddles whatever has happened, so the recent rows start after it.
            self.drift = Default::default();
        } else if settings.adapts_memory() && self.learned > SETTLED {
            self.drift.absorb(batch.gram, count);
        }
    }

    fn absorb_reports(&mut self, settings: &Settings, reports: &mut Rows, design: &Matrix) {
        if reports.is_empty() {
            return;
        }
        for link in reports.tags.iter().filter_map(|tag| tag.link) {
            self.sources.links[link].reported += 1.0;
        }
        if settings.confines() {
            reports.iter().for_each(|row| self.surface.span.add_report(row.y[0]));
        }
        self.sources.stamp(&mut reports.tags, self.learned);
        self.heard.statistics.add(1.0, &Statistics::of(design, &reports.tags, self.sources.links.len()));
        self.heard.sample.offer(reports, self.plan.capacity(settings.width));
        self.fit.unsolved[1] += reports.len() as f64;
    }

    fn shares(&self) -> Shares {
        let heard = self.sources.links.iter().filter(|link| link.reported > 0.0);
        // A neighbour's evidence counts for no more rows than its reports do.
        let heard = heard.map(|link| (link.row_weight(self.learned), link.evidence));
        Shares::of(heard.chain([(1.0, self.losses.evidence())]), self.outputs())
    }

    /// Brings the surface up to date with the statistics: the correction for drift, and perhaps the grid too.
    pub fn solve(&mut self, settings: &Settings, grid_too: bool) {
        let (penalty, outputs) = (self.surface.basis.penalty(), self.outputs());
        let (own, atoms) = (&self.own.statistics, self.surface.basis.atoms.len());
        if grid_too {
            let (pooled, shares) = (grid::pool(own, &self.heard.statistics, &self.sources), self.shares());
            let priors = grid::priors(settings, &pooled, &penalty);
            self.fit.candidates = grid::candidates(settings, &priors, own, &penalty);
            self.fit.lasting = grid::average(&self.fit.candidates, &shares.0, outputs);
            self.fit.common = grid::average(&priors, &shares.of_priors(), outputs);
            self.fit.unsolved = [0.0; 2];
            if self.surface.leverage.len() != atoms {
                self.surface.leverage = self.leverage(&pooled, &penalty, shares.typical_ridge());
            }
            if self.own.sample.seen >= 2.0 * self.plan.atoms as f64 {
                self.fit.halved =
                    grid::shortened(&self.fit.lasting, penalty.height() - atoms / 2, own, &penalty);
            }
        }
        self.surface.weights.clone_from(&self.fit.lasting);
        self.drift.correct(&mut self.surface.weights, &penalty);

        let known = if self.learned > 0.0 { own } else { &self.heard.statistics };
        self.surface.variance = known.variance(penalty.height());
        if self.learned == 0.0 {
            for (level, entry) in self.surface.levels.iter_mut().zip(penalty.height()..) {
                *level = self.surface.basis.centre + known.mean(entry);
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
        whitened.columns().map(|column| dot(column, column).min(3.0)).collect()
    }

    /// Some of the new inputs at which the function has moved from its values `before`, with values to report.
    fn news(&self, labels: &Rows, design: &Matrix, before: Option<&Matrix>) -> Rows {
        let mut after = self.fit.lasting.dots(design);
        let forming = (self.learned / FORMED).min(1.0);
        let notable = if self.outputs() > 1 { CLASS_NEWS } else { NEWS };
        let least = (notable * forming).powi(2) * self.losses.mean() + 1e-16 * self.surface.variance;
        let has_moved = |index: &usize| {
            let moves = |old: &Matrix| {
                old.column(*index).iter().zip(after.column(*index)).map(|(a, b)| (a - b).powi(2)).sum::<f64>()
            };
            before.is_none_or(|before| moves(before) > least)
        };
        let moved: Vec<_> = (0..labels.len()).filter(has_moved).collect();

        // The lasting function leans on the neighbours. Leaning toward the site's own labels instead keeps
        // a report from merely echoing what they said.
        let outputs = self.outputs();
        after
            .add(1.0, &grid::average(&self.fit.candidates, &self.shares().of_priors(), outputs).dots(design));
        after.scale(0.5);
        after.shift(self.surface.basis.centre);
        let (rows, mut news) = (labels.list(), Rows::new(self.surface.basis.coordinates.len(), outputs));
        for index in moved.iter().step_by(moved.len().div_ceil(MOST_NEWS as usize).max(1)) {
            let (x, y) = news.push(rows[*index].tag);
            x.copy_from_slice(rows[*index].x);
            y.copy_from_slice(after.column(*index));
        }
        news
    }
}
