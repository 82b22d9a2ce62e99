//! Experiments with known answers: the publication's random field, an instance whose optimum can be computed,
//! and the measurement of the convergence theorem on both. `docs/experiments.md` describes them.

mod field;
mod instance;
mod measured;
mod theorem;

use halk_core::dictionary::Cholesky;
use halk_core::vector::dot;

pub use field::{Field, FieldKind};
pub use instance::{Instance, Judgement, Optimum, Values};
pub use measured::{Compression, Growth, Horizon, Measured, Moment};
pub use theorem::Theorem;

/// A standard normal number, by the Box–Muller transform.
fn normal(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// The factor of the positive definite matrix with these entries.
fn factor(order: usize, entry: impl Fn(usize, usize) -> f64) -> Cholesky {
    let mut factor = Cholesky::default();
    for row in 0..order {
        let mut column: Vec<_> = (0..row).map(|column| entry(row, column)).collect();
        factor.forward(&mut column);
        factor.push(&column, (entry(row, row) - dot(&column, &column)).max(1e-300).sqrt());
    }
    factor
}
