//! Places atoms among a sample's inputs, and settles the kernel's length.

use super::algebra::Matrix;
use super::basis::Basis;
use super::plan::Plan;
use super::rows::Row;
use super::share::both;
use super::statistics::{Statistics, normal_equations};
use crate::Points;
use crate::vector::{add_scaled, dot};

/// The share of an atom's squared norm that must lie outside the span of the others.
const NOVEL: f64 = 1e-5;
/// The inputs that are considered for each atom, and on top.
const CHOICES: usize = 3;
const SPARE_CHOICES: usize = 96;
/// An input becomes the next atom if it is the first to be this share as novel as the most novel one.
const GREED: f64 = 0.3;
/// The gain in twice the log likelihood for which the length is changed.
const CONVINCING: f64 = 2.0;
/// The longest length, as a multiple of the first guess.
const LONGEST_LENGTH: f64 = 4.0;

/// Picks up to `count` inputs, by a pivoted Cholesky factorisation of their Gram matrix.
pub(super) fn place(basis: &mut Basis, rows: &[Row<'_>], count: usize) {
    let (width, rows) = (basis.coordinates.len(), &rows[..rows.len().min(CHOICES * count + SPARE_CHOICES)]);
    let (mut points, mut z, mut u) = (Points::new(width), vec![0.0; width], vec![0.0; width]);
    let mut norms = Vec::new();
    for row in rows {
        basis.standardise(row.x, &mut z);
        basis.place(&z, &mut u);
        points.push(&u);
        norms.push(basis.kernel.diagonal(&u));
    }
    (basis.atoms, basis.places) = (Points::new(width), Matrix::zeros(width, 0));
    let (mut novelty, mut factor, mut column) =
        (vec![1.0; rows.len()], Matrix::zeros(rows.len(), 0), Vec::new());
    novelty.iter_mut().zip(&norms).for_each(|(novelty, norm)| *novelty = f64::from(norm.is_normal()));
    while basis.atoms.len() < count {
        let least = (GREED * novelty.iter().copied().fold(0.0, f64::max)).max(NOVEL);
        let Some(next) = novelty.iter().position(|novelty| *novelty > least) else { break };
        points.read(next, &mut u);
        column.clear();
        basis.kernel.extend_row(&points, &u, &mut column);
        let pivot = Matrix::from_columns(factor.width(), 1, |_, cells| {
            cells.extend(factor.columns().map(|earlier| earlier[next]));
        });
        add_scaled(&mut column, -1.0, factor.times(&pivot).column(0));
        add_scaled(factor.push(), (novelty[next] * norms[next]).sqrt().recip(), &column);
        for ((novelty, entry), norm) in novelty.iter_mut().zip(factor.column(factor.width() - 1)).zip(&norms)
        {
            *novelty -= entry * entry / norm;
        }
        basis.atoms.push(&u);
        basis.places.push().copy_from_slice(rows[next].x);
    }
}

/// The better of `basis` and one of another length, each with its atoms placed, by the marginal likelihood of
/// the site's `own` rows.
pub(super) fn try_length(mut basis: Basis, rows: &[Row<'_>], own: &[Row<'_>], plan: &mut Plan) -> Basis {
    if !(0.01..=LONGEST_LENGTH).contains(&(plan.length * plan.stretch)) {
        plan.stretch = plan.stretch.recip();
    }
    let mut rival = basis.clone();
    rival.coordinates.iter_mut().for_each(|coordinate| coordinate.bend /= plan.stretch);
    let judge = |basis: &mut Basis| {
        place(basis, rows, plan.atoms);
        surprisal(basis, own)
    };
    let (present, changed) = both(|| judge(&mut basis), || judge(&mut rival));
    let won = changed + CONVINCING < present;
    plan.settle_length(won);
    if won { rival } else { basis }
}

/// −2 log of the rows' marginal likelihood, up to a constant, at the best noise and the best of a few ridges.
fn surprisal(basis: &Basis, rows: &[Row<'_>]) -> f64 {
    let (terms, outputs) = (basis.len(), rows[0].y.len());
    let tags: Vec<_> = rows.iter().map(|row| row.tag).collect();
    let (statistics, penalty) = (Statistics::of(&basis.design(rows, outputs), &tags, 0), basis.penalty());
    let (a, b) = normal_equations(&statistics.gram, terms);
    let total: f64 = (terms..terms + outputs).map(|k| statistics.gram[(k, k)]).sum();
    let mut proper = penalty.clone();
    proper[(0, 0)] = 1.0;
    let prior = proper.factor(0.0, &penalty).log_determinant();
    let at_ridge = |ridge: f64| {
        let factor = a.factor(ridge, &penalty);
        let explained: f64 = factor.whiten(b.clone()).columns().map(|column| dot(column, column)).sum();
        let complexity = factor.log_determinant() - prior - (terms - 1) as f64 * ridge.ln();
        statistics.mass() * (total - explained).max(1e-9 * total).ln() + complexity
    };
    [0.001, 0.01, 0.1, 1.0, 10.0].map(at_ridge).into_iter().fold(f64::INFINITY, f64::min)
}
