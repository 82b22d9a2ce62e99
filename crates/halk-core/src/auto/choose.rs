//! The choice of a basis for a sample of rows: scaling, a length for each feature, and atoms.

use super::algebra::Matrix;
use super::basis::Basis;
use super::coordinate::Coordinate;
use super::function::{Surface, largest};
use super::pursuit;
use super::rebuild::Plan;
use super::rows::Row;
use super::settings::Settings;
use super::trust::lower_median;
use crate::scaling::Moments;
use crate::vector::{add_scaled, dot};
use crate::{Kernel, Points};

/// The first guess at the kernel's length, in units of the inputs' spread.
const LENGTH: f64 = 1.25;
/// The prior variance of a linear term, against 1 for the kernel.
const LINEAR: f64 = 0.2;
/// The relevance that every feature has at least, as a share of the mean.
const FLOOR: f64 = 0.3;
/// The rows at which the function's gradients are measured.
const PROBES: usize = 128;
/// The most features for which a missing one is estimated from the others.
const MOST_IMPUTED: usize = 128;
/// The mass below which a row has no say in the basis.
const NEGLIGIBLE: f64 = 0.01;

/// What a basis is chosen for.
pub(super) struct Brief<'a> {
    pub own: Vec<Row<'a>>,
    pub heard: Vec<Row<'a>>,
    /// The weight of all the rows that these stand for.
    pub mass: f64,
    /// The ridge that the evidence favours.
    pub ridge: f64,
}

/// A basis to follow that of `old`, and the kernel value that nearly every row reaches with some atom.
pub(super) fn basis(settings: &Settings, old: &Surface, brief: &Brief<'_>, plan: &mut Plan) -> (Basis, f64) {
    let rows = interleave(brief);
    let mut basis = Basis::empty(settings.width);
    basis.kernel = settings.kernel.clone().unwrap_or(Kernel::Matern);
    if !settings.classifies && settings.has_constant() {
        let rows = if brief.own.is_empty() { &rows } else { &brief.own };
        basis.centre = lower_median(rows.iter().map(|row| row.y[0])).unwrap_or(old.basis.centre);
    }
    let (mut sorted, mut spread) = (Vec::new(), 0.0);
    for (k, coordinate) in basis.coordinates.iter_mut().enumerate() {
        sorted.clear();
        sorted.extend(rows.iter().map(|row| row.x[k]).filter(|x| !x.is_nan()));
        sorted.sort_unstable_by(f64::total_cmp);
        let range = sorted.iter().fold(plan.ranges[k], |(low, high), x| (low.min(*x), high.max(*x)));
        *coordinate = Coordinate::fit(&sorted, range, settings.shapes_basis());
        if coordinate.gain > 0.0 {
            spread += if settings.scales { 1.0 } else { coordinate.gain.powi(-2) };
        }
        if !settings.scales {
            *coordinate = Coordinate::raw(range);
        }
    }
    let unexplained = fit_imputation(settings, &mut basis, &rows);

    let gradients = gradients(old, &rows);
    let guess = LENGTH * plan.length;
    let length = match settings.bandwidth {
        Some(bandwidth) => bandwidth,
        None if spread == 0.0 || !(settings.scales || basis.kernel.is_local()) => 1.0,
        None => guess * spread.sqrt(),
    };
    let active: Vec<_> = basis.coordinates.iter().map(|coordinate| coordinate.gain > 0.0).collect();
    let curved = relevance(gradients.iter().map(Moments::variance), &active);
    let steep: Vec<_> = gradients.iter().map(|slope| slope.variance() + slope.mean.powi(2)).collect();
    let straight = relevance(steep.iter().copied(), &active);
    for (k, coordinate) in basis.coordinates.iter_mut().enumerate() {
        coordinate.worth = steep[k] * unexplained[k];
        (coordinate.bend, coordinate.slope) = if settings.shapes_basis() {
            (curved[k].sqrt() / length, (LINEAR * straight[k]).sqrt())
        } else {
            (length.recip(), 0.0)
        };
    }
    pursuit::choose_atoms(settings, &mut basis, &rows, brief, plan);
    let reach = reach(&basis, &rows);
    (basis, reach)
}

/// The rows that count, in an order of which every beginning is spread over both lists and over time.
fn interleave<'a>(brief: &Brief<'a>) -> Vec<Row<'a>> {
    let heaviest = brief.own.iter().chain(&brief.heard).map(|row| row.tag.mass()).fold(0.0, f64::max);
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

/// For each feature, the moments of the old function's slope per standard deviation, summed over outputs.
fn gradients(old: &Surface, rows: &[Row<'_>]) -> Vec<Moments> {
    let (basis, width) = (&old.basis, old.basis.coordinates.len());
    let mut moments = vec![Moments::default(); width];
    let atoms =
        Matrix::from_columns(width, basis.atoms.len(), |atom, cells| cells.extend(basis.atoms.get(atom)));
    let (mut z, mut u, mut slopes, mut gap) =
        (vec![0.0; width], vec![0.0; width], vec![0.0; width], Vec::new());
    for (row, weights) in rows.iter().take(PROBES).zip(old.weights.columns().cycle().step_by(1)) {
        let weights = if old.weights.width() == 2 { old.weights.column(0) } else { weights };
        basis.standardise(row.x, &mut z);
        basis.place(&z, &mut u);
        slopes.fill(0.0);
        for (atom, weight) in atoms.columns().zip(&weights[basis.first_atom()..]) {
            gap.clear();
            gap.extend(atom.iter().zip(&u).map(|(atom, u)| atom - u));
            // ∂κ/∂u = 3 exp(−r) (atom − u) for Matérn-3/2. For other kernels it is a rough guide.
            add_scaled(&mut slopes, 3.0 * weight * (-(3.0 * dot(&gap, &gap)).sqrt()).exp(), &gap);
        }
        for (k, coordinate) in basis.coordinates.iter().enumerate() {
            moments[k].add(slopes[k] * coordinate.bend + weights[1 + k] * coordinate.slope);
        }
    }
    moments
}

/// Shares that follow `sizes`, with a floor, and that average 1 over the active features.
fn relevance(sizes: impl Iterator<Item = f64> + Clone, active: &[bool]) -> Vec<f64> {
    let count = active.iter().filter(|active| **active).count().max(1) as f64;
    let mean = sizes.clone().zip(active).map(|(size, active)| size * f64::from(*active)).sum::<f64>() / count;
    sizes
        .map(|size| if mean > 0.0 && mean.is_finite() { (size / mean + FLOOR) / (1.0 + FLOOR) } else { 1.0 })
        .collect()
}

fn reach(basis: &Basis, rows: &[Row<'_>]) -> f64 {
    let (mut u, mut terms) = (vec![0.0; basis.coordinates.len()], Vec::new());
    let closeness = |row: &Row<'_>| {
        terms.clear();
        basis.extend(row.x, &mut u, &mut terms);
        largest(&terms[basis.first_atom()..]).1
    };
    let least = rows.iter().rev().take(PROBES / 2).map(closeness).fold(1.0, f64::min);
    // Rows that are atoms themselves say nothing of the gaps between atoms.
    least * (1.0 - (basis.atoms.len() as f64 / rows.len().max(1) as f64).powi(2)) * 0.99
}

/// The kernel's coordinates of some rows.
pub(super) fn points(basis: &Basis, rows: &[Row<'_>]) -> Points {
    let width = basis.coordinates.len();
    let (mut points, mut z, mut u) = (Points::new(width), vec![0.0; width], vec![0.0; width]);
    for row in rows {
        basis.standardise(row.x, &mut z);
        basis.place(&z, &mut u);
        points.push(&u);
    }
    points
}
