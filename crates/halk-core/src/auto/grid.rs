//! The fit itself: a prior from all sources and the site's deviation from it, for a grid of ridges.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::settings::Settings;
use super::share::each;
use super::statistics::{Statistics, normal_equations};
use super::trust::{Neighbour, Sources};
use crate::vector::{add_scaled, softmax};

/// Ridges of the function that is common to all sources.
const COMMON: [f64; 5] = [0.0002, 0.004, 0.1, 2.0, 50.0];
/// Ridges of the site's deviation from it.
const OWN: [f64; 4] = [0.003, 0.1, 1.0, 10.0];
/// The number of fits that are averaged. They are ordered by the deviation's ridge, then by the common one.
pub(super) const CANDIDATES: usize = COMMON.len() * OWN.len();
/// The ridge on a source's offset.
pub(super) const OFFSET_RIDGE: f64 = 3.0;
/// How sharply the average follows the evidence. Bayes' rule for independent errors would give ½.
const SHARPNESS: f64 = 0.35;
/// The same for classes, where a few rows of a rare one can decide the errors.
const CLASS_SHARPNESS: f64 = 0.15;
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
    /// Adds the candidates' errors, a column for each row. A row's weight grows like the square of its number.
    pub fn add(&mut self, errors: &Matrix, outputs: usize) {
        let keep = (self.count / (self.count + errors.width() as f64)).powi(2);
        let mut squares = vec![0.0; errors.height()];
        for errors in errors.columns() {
            squares.iter_mut().zip(errors).for_each(|(square, error)| *square += error * error);
        }
        for (sum, squares) in self.sums.iter_mut().zip(squares.chunks(outputs)) {
            *sum = keep * *sum + squares.iter().sum::<f64>();
        }
        self.count += errors.width() as f64;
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
pub(super) struct Shares(pub [f64; CANDIDATES]);

impl Shares {
    /// The shares that follow from the weighted evidence of some sources.
    pub fn of(sources: impl Iterator<Item = (f64, Evidence)>, outputs: usize) -> Self {
        let (mut shares, mut total) = ([0.0; CANDIDATES], 0.0);
        for (weight, evidence) in sources {
            add_scaled(&mut shares, weight, &evidence.map(f64::from));
            total += weight;
        }
        // Neighbours see much the same weather, so their evidence adds up to less than its sum.
        let sharpness = if outputs > 1 { CLASS_SHARPNESS } else { SHARPNESS } / f64::powf(total, 0.4);
        shares.iter_mut().for_each(|share| *share *= -sharpness);
        softmax(&mut shares);
        Self(shares)
    }

    pub fn of_priors(&self) -> [f64; COMMON.len()] {
        std::array::from_fn(|prior| self.0[prior..].iter().step_by(COMMON.len()).sum())
    }

    /// The geometric mean of the common ridges.
    pub fn typical_ridge(&self) -> f64 {
        self.of_priors().iter().zip(COMMON).map(|(share, ridge)| share * ridge.ln()).sum::<f64>().exp()
    }
}

/// Σ share × candidate over the first candidates, each of which is `outputs` columns in a row.
pub(super) fn average(candidates: &Matrix, shares: &[f64], outputs: usize) -> Matrix {
    let mut sum = Matrix::zeros(candidates.height(), outputs);
    for (index, weights) in candidates.columns().take(shares.len() * outputs).enumerate() {
        add_scaled(sum.column_mut(index % outputs), shares[index / outputs], weights);
    }
    sum
}

/// The Gram matrix of all sources, after each neighbour's offset has been fitted and taken out.
pub(super) fn pool(own: &Statistics, heard: &Statistics, sources: &Sources) -> Matrix {
    let trust = sources.links.iter().map(Neighbour::weight);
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

fn pin(settings: &Settings) -> f64 {
    if settings.has_constant() { 0.0 } else { PINNED }
}

/// The weights of the common function under each of these ridges.
pub(super) fn common(settings: &Settings, pooled: &Matrix, penalty: &Matrix, ridges: &[f64]) -> Matrix {
    let (mut a, b) = normal_equations(pooled, penalty.height());
    a[(0, 0)] += pin(settings);
    Matrix::joined(each(ridges, &|ridge| a.factor(*ridge, penalty).solve(b.clone())))
}

/// The weights of the common function under each ridge of the grid.
pub(super) fn priors(settings: &Settings, pooled: &Matrix, penalty: &Matrix) -> Matrix {
    common(settings, pooled, penalty, &COMMON)
}

/// The function that is nearest to `weights` at the site's own inputs, using only the first `kept` terms.
pub(super) fn shortened(weights: &Matrix, kept: usize, own: &Statistics, penalty: &Matrix) -> Matrix {
    let mut a = own.gram.resized(weights.height(), weights.height());
    a.mirror();
    let b = a.times(weights).resized(kept, weights.width());
    let factor = a.resized(kept, kept).factor(1e-5, &penalty.resized(kept, kept));
    factor.solve(b).resized(weights.height(), weights.width())
}

/// The weights of every candidate: each prior, plus the site's deviation from it under each ridge.
pub(super) fn candidates(settings: &Settings, priors: &Matrix, own: &Statistics, penalty: &Matrix) -> Matrix {
    let terms = penalty.height();
    // With prior g, the deviation d solves (A + nλR + μR) d = b − (A + nλR) g.
    let (mut a, b) = normal_equations(&own.gram, terms);
    let explicit = own.mass() * settings.ridge.unwrap_or(0.0);
    a.add(explicit, penalty);
    a.mirror();
    let mut unexplained = a.times(priors);
    unexplained.scale(-1.0);
    for index in 0..priors.width() {
        add_scaled(unexplained.column_mut(index), 1.0, b.column(index % b.width()));
    }
    a[(0, 0)] += OFFSET_RIDGE + pin(settings);
    Matrix::joined(each(&OWN, &|ridge| {
        let mut sum = a.factor(ridge / (1.0 + explicit), penalty).solve(unexplained.clone());
        sum.add(1.0, priors);
        sum
    }))
}
