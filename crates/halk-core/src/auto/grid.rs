//! The fit itself: a prior from all sources and the site's deviation from it, for a grid of ridges.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::settings::Settings;
use super::statistics::{Statistics, normal_equations};
use crate::vector::{add_scaled, softmax};

/// Ridges of the function that is common to all sources.
const COMMON: [f64; 4] = [0.001, 0.03, 1.0, 30.0];
/// Ridges of the site's deviation from it.
const OWN: [f64; 4] = [0.003, 0.1, 1.0, 10.0];
/// The number of fits that are averaged.
pub(super) const CANDIDATES: usize = COMMON.len() * OWN.len();
/// The ridge on a source's offset.
pub(super) const OFFSET_RIDGE: f64 = 3.0;
/// How sharply the average follows the evidence. Bayes' rule for independent errors would give ½.
const SHARPNESS: f64 = 0.25;
/// A ridge that holds a weight at zero.
const PINNED: f64 = 1e40;

/// For each candidate, how much worse than the best it has predicted, as n log(loss / least loss).
pub(super) type Evidence = [f32; CANDIDATES];

/// Each candidate's squared error on rows that it had not yet learned.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Losses {
    pub sums: [f64; CANDIDATES],
    pub count: f64,
}

impl Losses {
    /// Makes room for `rows` more. A row's weight grows like the square of its number.
    pub fn age(&mut self, rows: f64) {
        let keep = (self.count / (self.count + rows)).powi(2);
        self.sums.iter_mut().for_each(|sum| *sum *= keep);
        self.count += rows;
    }

    pub fn forget(&mut self, keep: f64) {
        self.sums.iter_mut().for_each(|sum| *sum *= keep);
        self.count *= keep;
    }

    fn least(&self) -> f64 {
        self.sums.iter().copied().fold(f64::INFINITY, f64::min)
    }

    /// The best candidate's mean squared error.
    pub fn mean(&self) -> f64 {
        3.0 * self.least() / (self.count + 1.5)
    }

    pub fn evidence(&self) -> Evidence {
        let least = self.least() + 1e-300;
        self.sums.map(|sum| (self.count * ((sum + 1e-300) / least).ln().min(100.0)) as f32)
    }
}

/// Each candidate's share of the average.
pub(super) fn shares<'a>(sources: impl Iterator<Item = (f64, &'a Evidence)>) -> [f64; CANDIDATES] {
    let mut shares = [0.0; CANDIDATES];
    for (weight, evidence) in sources {
        add_scaled(&mut shares, -SHARPNESS * weight, &evidence.map(f64::from));
    }
    softmax(&mut shares);
    shares
}

/// The geometric mean of the common ridges under these shares.
pub(super) fn typical_ridge(shares: &[f64; CANDIDATES]) -> f64 {
    shares.iter().zip(COMMON.iter().cycle()).map(|(share, ridge)| share * ridge.ln()).sum::<f64>().exp()
}

/// Σ share × candidate, where each candidate is `outputs` columns in a row.
pub(super) fn average(candidates: &Matrix, shares: &[f64], outputs: usize) -> Matrix {
    let mut sum = Matrix::zeros(candidates.height(), outputs);
    for (index, weights) in candidates.columns().enumerate() {
        add_scaled(sum.column_mut(index % outputs), shares[index / outputs], weights);
    }
    sum
}

/// The Gram matrix of all sources, after each neighbour's offset has been fitted and taken out.
pub(super) fn pool(own: &Statistics, heard: &Statistics, trust: impl Iterator<Item = f64>) -> Matrix {
    let mut pooled = own.gram.clone();
    if heard.mass() > 0.0 {
        let mut sums = Matrix::zeros(pooled.height(), 0);
        for (sum, trust) in heard.sums.columns().zip(trust).chain([(own.gram.column(0), 1.0)]) {
            if sum[0] > 0.0 {
                add_scaled(sums.push(), (sum[0] + OFFSET_RIDGE * trust.max(1e-6)).sqrt().recip(), sum);
            }
        }
        pooled.add(1.0, &heard.gram);
        pooled.add_gram(-1.0, &sums);
    }
    pooled
}

/// The weights of every candidate.
pub(super) fn solve(settings: &Settings, pooled: &Matrix, own: &Statistics, penalty: &Matrix) -> Matrix {
    let terms = penalty.height();
    let pinned = if settings.has_constant() { 0.0 } else { PINNED };
    let (mut a, b) = normal_equations(pooled, terms);
    a[(0, 0)] += pinned;
    let mut priors = Matrix::zeros(terms, 0);
    for ridge in COMMON {
        let prior = a.factor(ridge, penalty).solve(b.clone());
        prior.columns().for_each(|weights| priors.push().copy_from_slice(weights));
    }

    // With prior g, the deviation d solves (A + nλR + μR) d = b − (A + nλR) g.
    let (mut a, b) = normal_equations(&own.gram, terms);
    let explicit = own.mass() * settings.ridge.unwrap_or(0.0);
    a.add(explicit, penalty);
    a.mirror();
    let mut unexplained = a.times(&priors);
    unexplained.scale(-1.0);
    for index in 0..priors.width() {
        add_scaled(unexplained.column_mut(index), 1.0, b.column(index % b.width()));
    }
    a[(0, 0)] += OFFSET_RIDGE + pinned;
    let mut candidates = Matrix::zeros(terms, 0);
    for ridge in OWN {
        let mut sum = a.factor(ridge / (1.0 + explicit), penalty).solve(unexplained.clone());
        sum.add(1.0, &priors);
        sum.columns().for_each(|weights| candidates.push().copy_from_slice(weights));
    }
    candidates
}
