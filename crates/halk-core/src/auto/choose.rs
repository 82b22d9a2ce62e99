//! The choice of a basis for a sample of rows: scaling, a length for each feature, and atoms.

use super::algebra::Matrix;
use super::atoms;
use super::basis::Basis;
use super::coordinate::Coordinate;
use super::function::{Surface, largest};
use super::plan::Plan;
use super::ranges::widened;
use super::relevance;
use super::rows::Row;
use super::settings::Settings;
use super::share::{both, each};
use super::trust::lower_median;

use crate::Kernel;
use crate::vector::add_scaled;

/// The first guess at the kernel's length, in units of the inputs' spread.
const LENGTH: f64 = 1.25;
/// The prior variance of a linear term, against 1 for the kernel.
const LINEAR: f64 = 0.12;
/// The relevance that every feature has at least, as a share of the mean. For the kernel it falls with more
/// rows, which tell features apart, and with more features, which would drown the few that matter.
const FLOOR: f64 = 0.3;
/// The rows of its own that a site needs to compare two lengths.
const TRIAL_ROWS: f64 = 64.0;
/// The rows on which the atoms' reach is measured.
const PROBES: usize = 64;
/// The most features for which a missing one is estimated from the others.
const MOST_IMPUTED: usize = 128;
/// The mass below which a row has no say in the basis.
const NEGLIGIBLE: f64 = 0.01;

/// What a basis is chosen for.
pub(super) struct Brief<'a> {
    pub own: &'a [Row<'a>],
    pub heard: &'a [Row<'a>],
    /// The number of rows that these stand for.
    pub remembered: f64,
    /// Whether they have grown enough, since lengths were last compared, to say something new.
    pub grown: bool,
}

/// A basis to follow that of `old`, and the kernel value that nearly every row reaches with some atom.
pub(super) fn basis(settings: &Settings, old: &Surface, brief: &Brief<'_>, plan: &mut Plan) -> (Basis, f64) {
    let rows = interleave(brief);
    let mut basis = Basis::empty(settings.width);
    basis.kernel = settings.kernel.clone().unwrap_or(Kernel::Matern);
    if !settings.classifies && settings.has_constant() {
        let rows = if brief.own.is_empty() { &rows } else { brief.own };
        basis.centre = lower_median(rows.iter().map(|row| row.y[0])).unwrap_or(old.basis.centre);
    }
    let fit = |k: &usize| {
        let mut sorted: Vec<_> = rows.iter().map(|row| row.x[*k]).filter(|x| !x.is_nan()).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let ends = sorted.first().into_iter().chain(sorted.last());
        let range = ends.copied().fold(plan.ranges.columns[*k], widened);
        Coordinate::fit(&sorted, range, settings.shapes_basis())
    };
    basis.coordinates = each(&Vec::from_iter(0..settings.width), &fit);
    let mut spread = 0.0;
    for coordinate in &mut basis.coordinates {
        if coordinate.gain > 0.0 {
            spread += if settings.scales { 1.0 } else { coordinate.gain.powi(-2) };
        }
        if !settings.scales {
            *coordinate = Coordinate::raw(coordinate.range);
        }
    }
    let ((unexplained, steep), mut curving) = both(
        || (fit_imputation(settings, &mut basis, &rows), relevance::steepness(old, &rows)),
        || relevance::missed_curvature(old, brief.own),
    );
    add_scaled(&mut curving, 1.0, &steep);
    let length = match settings.bandwidth {
        Some(bandwidth) => bandwidth,
        None if spread == 0.0 || !(settings.scales || basis.kernel.is_local()) => 1.0,
        None => LENGTH * plan.length * spread.sqrt(),
    };
    let active: Vec<_> = basis.coordinates.iter().map(|coordinate| coordinate.gain > 0.0).collect();
    let floor = FLOOR * (300.0 / brief.remembered).min(1.0).sqrt() * (10.0 / spread.max(1.0)).min(1.0);
    let (curved, straight) =
        (relevance::shares(&curving, &active, floor), relevance::shares(&steep, &active, FLOOR));
    for (k, coordinate) in basis.coordinates.iter_mut().enumerate() {
        coordinate.worth = steep[k] * unexplained[k];
        (coordinate.bend, coordinate.slope) = if settings.shapes_basis() {
            (curved[k].sqrt() / length, (LINEAR * straight[k]).sqrt())
        } else {
            (length.recip(), 0.0)
        };
    }
    let has_length = settings.bandwidth.is_none() && basis.kernel.is_local();
    if has_length && brief.grown && brief.own.len() as f64 >= TRIAL_ROWS {
        basis = atoms::try_length(basis, &rows, brief.own, plan);
    } else {
        atoms::place(&mut basis, &rows, plan.atoms);
    }
    let reach = reach(&basis, &rows);
    (basis, reach)
}

/// The rows that count, in an order of which every beginning is spread over both lists and over time.
fn interleave<'a>(brief: &Brief<'a>) -> Vec<Row<'a>> {
    let heaviest = brief.own.iter().chain(brief.heard).map(|row| row.tag.mass()).fold(0.0, f64::max);
    let mut rows = Vec::new();
    for (list, shift) in [(&brief.own, 0), (&brief.heard, 1)] {
        let counted = list.iter().filter(|row| row.tag.mass() >= NEGLIGIBLE * heaviest);
        let mut scattered: Vec<_> = counted.zip(0_u32..).map(|(row, k)| (k.reverse_bits(), *row)).collect();
        scattered.sort_unstable_by_key(|(key, _)| *key);
        rows.extend(scattered.into_iter().enumerate().map(|(rank, (_, row))| (2 * rank + shift, row)));
    }
    rows.sort_unstable_by_key(|(key, _)| *key);
    rows.into_iter().map(|(_, row)| row).collect()
}

/// Regresses each standard score on the others. Returns the variance that is left of each.
fn fit_imputation(settings: &Settings, basis: &mut Basis, rows: &[Row<'_>]) -> Vec<f64> {
    let width = settings.width;
    if !settings.scales || !(2..=MOST_IMPUTED).contains(&width) {
        return vec![1.0; width];
    }
    let mut scores = Matrix::zeros(width, 0);
    rows.iter().for_each(|row| _ = basis.standardise(row.x, scores.push()));
    let (mut covariance, mut identity) = (Matrix::zeros(width, width), Matrix::zeros(width, width));
    covariance.add_gram(1.0 / rows.len().max(1) as f64, &scores);
    (0..width).for_each(|k| identity[(k, k)] = 1.0);
    let shrinkage = 0.01 + 2.0 / rows.len().max(1) as f64;
    basis.imputation = covariance.factor(shrinkage, &identity).solve(identity);
    let regress = |k| {
        let column = basis.imputation.column_mut(k);
        let left = std::mem::take(&mut column[k]).max(0.5).recip();
        column.iter_mut().for_each(|precision| *precision *= -left);
        left
    };
    (0..width).map(regress).collect()
}

fn reach(basis: &Basis, rows: &[Row<'_>]) -> f64 {
    let (mut u, mut terms) = (vec![0.0; basis.coordinates.len()], Vec::new());
    let closeness = |row: &Row<'_>| {
        terms.clear();
        basis.extend(row.x, &mut u, &mut terms);
        largest(&terms[basis.first_atom()..]).1
    };
    let least = rows.iter().rev().take(PROBES).map(closeness).fold(1.0, f64::min);
    // Rows that are atoms themselves say nothing of the gaps between atoms.
    least * (1.0 - (basis.atoms.len() as f64 / rows.len().max(1) as f64).powi(2)) * 0.99
}
