//! How much each feature matters, as far as the function and its residuals show.

use super::algebra::Matrix;
use super::function::Surface;
use super::rows::Row;
use crate::vector::dot;

/// The rows at which the function's slopes are measured.
const PROBES: usize = 64;
/// The rows whose residuals are searched for curvature.
const SEARCHED: usize = 256;
/// The squared t statistic from which on such curvature counts.
const SIGNIFICANT: f64 = 6.0;

/// For each feature, the mean square of the old function's slope per standard deviation.
pub(super) fn steepness(old: &Surface, rows: &[Row<'_>]) -> Vec<f64> {
    let (basis, width) = (&old.basis, old.basis.coordinates.len());
    let atoms =
        Matrix::from_columns(width, basis.atoms.len(), |atom, cells| cells.extend(basis.atoms.get(atom)));
    let [mut z, mut u, mut slopes, mut squares] = [(); 4].map(|()| vec![0.0; width]);
    let (probes, mut near) = (if width > 1 { rows.len().min(PROBES) } else { 0 }, Vec::new());
    for row in &rows[..probes] {
        basis.standardise(row.x, &mut z);
        basis.place(&z, &mut u);
        // ∂κ/∂u = 3 exp(−r) (atom − u) for Matérn-3/2. For other kernels it is a rough guide.
        near.clear();
        near.extend(atoms.columns().map(|atom| {
            (-(3.0 * atom.iter().zip(&u).map(|(a, u)| (a - u) * (a - u)).sum::<f64>()).sqrt()).exp()
        }));
        for weights in old.weights.columns() {
            slopes.fill(0.0);
            let mut total = 0.0;
            for ((atom, weight), decay) in atoms.columns().zip(&weights[basis.first_atom()..]).zip(&near) {
                slopes.iter_mut().zip(atom).for_each(|(slope, atom)| *slope += weight * decay * atom);
                total += weight * decay;
            }
            for (k, coordinate) in basis.coordinates.iter().enumerate() {
                let slope =
                    3.0 * (slopes[k] - total * u[k]) * coordinate.bend + weights[1 + k] * coordinate.slope;
                squares[k] += slope * slope / probes as f64;
            }
        }
    }
    squares
}

/// Shares that follow `sizes`, with a floor, and that average 1 over the active features.
pub(super) fn shares(sizes: &[f64], active: &[bool], floor: f64) -> Vec<f64> {
    let count = active.iter().filter(|active| **active).count().max(1) as f64;
    let mean = sizes.iter().zip(active).map(|(size, active)| size * f64::from(*active)).sum::<f64>() / count;
    let share = |size: &f64| if mean.is_normal() { (size / mean + floor) / (1.0 + floor) } else { 1.0 };
    sizes.iter().map(share).collect()
}

/// For each feature, the mean squared slope of a parabola in it that fits the old function's residuals.
/// A feature whose effect is symmetric has no linear term to be noticed by, and is found this way.
pub(super) fn missed_curvature(old: &Surface, rows: &[Row<'_>]) -> Vec<f64> {
    let (basis, rows) = (&old.basis, &rows[rows.len().saturating_sub(SEARCHED)..]);
    let mut missed = vec![0.0; basis.coordinates.len()];
    if missed.len() < 2 || rows.len() < PROBES {
        return missed;
    }
    let design = basis.design(rows, old.weights.width());
    for (output, weights) in old.weights.columns().enumerate() {
        let residuals: Vec<_> = design.columns().map(|z| z[basis.len() + output] - dot(weights, z)).collect();
        for (k, coordinate) in basis.coordinates.iter().enumerate() {
            let square =
                |row: &Row<'_>| if row.x[k].is_nan() { 1.0 } else { coordinate.score(row.x[k]).powi(2) };
            let mean = rows.iter().map(square).sum::<f64>() / rows.len() as f64;
            let (mut cross, mut spread, mut noise) = (0.0, 1.0, 0.0);
            for (row, residual) in rows.iter().zip(&residuals) {
                let curve = square(row) - mean;
                cross += curve * residual;
                spread += curve * curve;
                noise += (curve * residual).powi(2);
            }
            // The slope of c z² has the mean square 4c². It counts twice, since the function has caught a part.
            missed[k] += 8.0 * (cross * cross - SIGNIFICANT * noise).max(0.0) / (spread * spread);
        }
    }
    missed
}
