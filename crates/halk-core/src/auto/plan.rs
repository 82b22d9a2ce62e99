//! When to choose a basis next, and what is carried from one choice to the next.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::basis::Basis;
use super::ranges::Ranges;
use super::rows::Rows;
use super::settings::Settings;

/// The growth in rows between bases, while every row is still held.
const EARLY_GROWTH: f64 = 1.25;
/// The same later, when a new basis costs more and gains less.
const LATE_GROWTH: f64 = 1.6;
/// The growth at which a basis is chosen whether or not the labels have passed a milestone.
const OVERDUE: f64 = 2.0;
/// The growth in rows between comparisons of lengths, and the factor on it after one that changed nothing.
const TRIAL_GROWTH: f64 = 1.24;
const PATIENCE: f64 = 1.5;
/// The rows beyond the features' known ranges that call for a new basis, and their share of all rows on top.
const UNFORESEEN: f64 = 12.0;
const UNFORESEEN_SHARE: f64 = 0.002;
/// The rows after that until the next basis: at least this many, and this multiple of those since.
const FIRST_REVISIT: f64 = 100.0;
const REVISIT: f64 = 2.0;
/// The fewest rows that a sample has room for.
const SAMPLE: f64 = 480.0;
/// The atoms that a site starts with in regression.
const FIRST_ATOMS: f64 = 32.0;
/// The same for classes, whose boundaries are sharp.
const FIRST_CLASS_ATOMS: f64 = 64.0;
/// The share by which half the first atoms must raise the squared error before the atoms are doubled.
/// It grows with the atoms, as their cost does.
const PRICE: f64 = 0.1;
/// The share of that price below which the atoms are halved again.
const SPARE: f64 = 0.15;
/// What is added to the price, over the rows that the trial rests on.
const TRIAL_DOUBT: f64 = 5.0;
/// The labels for each of its first atoms that a site needs before it adds more. This too grows with the atoms.
const ROOM: f64 = 4.0;

/// Whether a count has passed a power of `ratio`. Sites at one pace do so in the same round, whatever their past.
pub(super) fn passes_milestone(before: f64, now: f64, ratio: f64) -> bool {
    before.log(ratio).floor() < now.log(ratio).floor()
}

/// The squared error on new labels of the function, and of the same with half the atoms.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Trial {
    whole: f64,
    halved: f64,
    rows: f64,
}

impl Trial {
    /// Adds a batch of errors. Their steps are compared, since what persists is the tracker's to remove.
    pub fn add(&mut self, whole: &Matrix, halved: &Matrix) {
        self.whole += whole.steps().squares();
        self.halved += halved.steps().squares();
        self.rows += whole.width() as f64;
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    /// The rows remembered at the last choice, and at the last one that compared lengths.
    built: f64,
    tried: f64,
    /// The rows since then that the scaling did not foresee.
    outgrown: f64,
    /// The numbers of rows at which the inputs last moved, and at which to look at them again.
    moved: Option<(u64, u64)>,
    pub ranges: Ranges,
    pub trial: Trial,
    pub atoms: usize,
    /// The kernel's length, as a multiple of the first guess, and the factor to try on it next.
    pub length: f64,
    pub stretch: f64,
}

impl Plan {
    fn first_atoms(settings: &Settings) -> usize {
        (if settings.classifies { FIRST_CLASS_ATOMS } else { FIRST_ATOMS } as usize).min(settings.most_atoms)
    }

    pub fn new(settings: &Settings) -> Self {
        Self {
            built: 0.0,
            tried: 0.0,
            outgrown: 0.0,
            moved: None,
            ranges: Ranges::new(settings.width),
            trial: Trial::default(),
            atoms: Self::first_atoms(settings),
            length: 1.0,
            stretch: 1.6,
        }
    }

    pub fn observe(&mut self, basis: &Basis, labels: &Rows) {
        self.ranges.observe(labels);
        for (k, (coordinate, (low, high))) in basis.coordinates.iter().zip(&self.ranges.columns).enumerate() {
            if coordinate.novelty(*low) + coordinate.novelty(*high) > 0.0 {
                self.outgrown += labels.iter().map(|row| coordinate.novelty(row.x[k])).sum::<f64>();
            }
        }
    }

    /// Takes in reports, of which each of `links` neighbours may send one for the same event.
    pub fn hear(&mut self, basis: &Basis, reports: &Rows, links: usize) {
        for row in reports.iter() {
            let novelty = basis.coordinates.iter().zip(row.x).map(|(coordinate, x)| coordinate.novelty(*x));
            self.outgrown += novelty.sum::<f64>() / links as f64;
        }
    }

    /// The multiple of its first atoms that the site has. The more, the less often it can afford to solve.
    pub fn expense(&self, settings: &Settings) -> f64 {
        self.atoms as f64 / Self::first_atoms(settings) as f64
    }

    /// Whether to choose a basis now, with `new` labels in hand. `complete` says that every row is still held.
    pub fn is_due(&self, settings: &Settings, remembered: f64, new: f64, complete: bool) -> bool {
        let (growth, labels) = (remembered / self.built, self.ranges.rows as f64);
        let expense = self.expense(settings);
        let is_timely = passes_milestone(labels - new, labels, LATE_GROWTH);
        let is_worth_it =
            if expense > 1.0 { is_timely && self.may_try(remembered) } else { is_timely || complete };
        (growth >= EARLY_GROWTH && is_worth_it)
            || growth >= OVERDUE * expense.sqrt()
            || self.is_outgrown(remembered)
            || self.moved.is_some_and(|(_, again)| self.ranges.rows >= again)
    }

    fn may_try(&self, remembered: f64) -> bool {
        remembered >= TRIAL_GROWTH * self.tried
    }

    /// Takes in whether the stretched length won. If so it is stretched again, and if not, later and the other way.
    pub fn settle_length(&mut self, won: bool) {
        if won {
            self.length *= self.stretch;
        } else {
            (self.stretch, self.tried) = (self.stretch.recip(), PATIENCE * self.tried);
        }
    }

    fn is_outgrown(&self, remembered: f64) -> bool {
        self.outgrown >= UNFORESEEN + UNFORESEEN_SHARE * remembered
    }

    /// The first rows of a new region are too few to choose a basis for it, so later choices are booked.
    fn book(&mut self, remembered: f64) {
        let moved = self.moved.map(|(moved, _)| moved);
        self.moved = moved.or(self.is_outgrown(remembered).then_some(self.ranges.rows)).and_then(|moved| {
            let wait = (REVISIT * self.ranges.rows.saturating_sub(moved) as f64).max(FIRST_REVISIT);
            (wait < (LATE_GROWTH - 1.0) * remembered).then_some((moved, self.ranges.rows + wait as u64))
        });
    }

    /// Begins a new basis for a site that remembers this many rows in all, and so many of its own.
    /// Returns whether to compare lengths.
    pub fn renew(&mut self, settings: &Settings, remembered: f64, own: f64) -> bool {
        self.book(remembered);
        let Trial { whole, halved, rows } = self.trial;
        let price = PRICE * self.atoms as f64 / FIRST_ATOMS;
        let room = ROOM * self.atoms as f64 * self.expense(settings);
        let doubt = TRIAL_DOUBT / rows.max(1.0);
        let atoms = if halved > (1.0 + price + doubt) * whole && own >= room {
            2 * self.atoms
        } else if halved < (1.0 + SPARE * price - doubt) * whole {
            self.atoms / 2
        } else {
            self.atoms
        };
        let atoms = atoms.max(Self::first_atoms(settings)).min(settings.most_atoms);
        let keep = if atoms == self.atoms { 0.6 } else { 0.0 };
        self.trial = Trial { whole: keep * whole, halved: keep * halved, rows: keep * rows };
        (self.built, self.outgrown, self.atoms) = (remembered, 0.0, atoms);
        let grown = self.may_try(remembered);
        if grown {
            self.tried = remembered;
        }
        grown
    }

    /// Calls for a basis at once, and for one that owes nothing to the last.
    pub fn start_again(&mut self, settings: &Settings) {
        *self = Self { ranges: self.ranges.clone(), ..Self::new(settings) };
    }

    pub fn forget(&mut self, keep: f64) {
        self.built *= keep.sqrt();
        self.tried *= keep;
    }

    /// The rows that each sample has room for: enough to express one basis in terms of another.
    pub fn capacity(&self, width: usize) -> usize {
        (5 * self.atoms + 3 * width).max(SAMPLE as usize)
    }

    pub fn is_whole(&self, width: usize) -> bool {
        self.ranges.columns.len() == width + 1 && self.atoms <= crate::MOST_ATOMS
    }
}
