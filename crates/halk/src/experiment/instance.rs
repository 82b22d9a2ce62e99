//! A small instance of the constrained program, whose expectations are finite sums and whose optimum is exact.

use std::fmt::Write;

use halk_core::dictionary::Cholesky;
use halk_core::vector::dot;
use halk_core::{KernelName, Prediction, Scale};
use halk_table::Source;
use serde::Serialize;

use super::{factor, normal};
use crate::{Model, Result, Settings};

const SITES: usize = 3;
const POINTS: usize = 9;

/// A number for each site at each of the nine inputs.
pub type Values = [[f64; POINTS]; SITES];

/// Three sites on a line, each of which sees nine possible inputs with its own frequencies.
///
/// ```
/// use halk::{Network, core::Method, experiment::Instance};
///
/// let instance = Instance::default();
/// let mut settings = instance.settings();
/// settings.learner.method = Some(Method::Halk);
/// let (mut network, table) = Network::open(&[instance.samples(5000, 0)], &settings)?;
/// network.fit(&table, &mut [])?;
/// let judgement = instance.judge(&*network.model()?)?;
/// assert!((judgement.objective_over_optimum - 1.0).abs() < 0.2);
/// # Ok::<(), halk::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Instance {
    /// The mean label.
    pub truth: Values,
    /// How often each site sees each input. A site's frequencies sum to 1.
    pub frequency: Values,
    /// The Gaussian kernel's length.
    pub bandwidth: f64,
    /// λ, above 0.
    pub ridge: f64,
    /// γ of every link, above 0.
    pub tolerance: f64,
    /// The standard deviation of the labels' noise.
    pub noise: f64,
}

/// The solution of an [`Instance`].
#[derive(Clone, Debug)]
pub struct Optimum {
    /// The best functions.
    pub values: Values,
    /// Their objective.
    pub objective: f64,
    /// The price of each of [`Instance::LINKS`].
    pub multipliers: [f64; 4],
}

/// How learned functions stand to the optimum. Both ratios are 1 there.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Judgement {
    /// Their objective, over the least one that meets the tolerances.
    pub objective_over_optimum: f64,
    /// Their largest mean disagreement, over the tolerance.
    pub worst_link_over_tolerance: f64,
}

impl Default for Instance {
    fn default() -> Self {
        let waves = [(1.0, 0.0, 1.0), (1.5, 0.0, 1.3), (1.0, 0.7, 0.6)];
        let counts = [[4, 4, 4, 4, 1, 0, 0, 0, 0], [0, 0, 1, 4, 4, 4, 1, 0, 0], [0, 0, 0, 0, 1, 4, 4, 4, 4]];
        Self {
            truth: waves
                .map(|(size, phase, level)| Self::GRID.map(|x| size * (4.0 * x + phase).sin() + level)),
            frequency: counts
                .map(|row| row.map(|count| f64::from(count) / f64::from(row.iter().sum::<i32>()))),
            bandwidth: 0.25,
            ridge: 1e-3,
            tolerance: 0.01,
            noise: 0.1,
        }
    }
}

impl Instance {
    /// The sites' names.
    pub const SITES: [&str; SITES] = ["a", "b", "c"];
    /// The inputs.
    pub const GRID: [f64; POINTS] = [0.0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875, 1.0];
    /// The links, from and to.
    pub const LINKS: [(usize, usize); 4] = [(0, 1), (1, 0), (1, 2), (2, 1)];
    /// The edges, as CSV.
    pub const EDGES: &str = "from,to\na,b\nb,c\n";

    /// The settings that state this program. The method is left open.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        settings.table.target = Some("y".into());
        settings.graph.edges_table = Some(Source::bytes("edges.csv", Self::EDGES));
        let options = &mut settings.learner;
        (options.scale, options.kernel) = (Some(Scale::None), Some(KernelName::Gaussian));
        (options.bandwidth, options.ridge, options.tolerance) =
            (Some(self.bandwidth), Some(self.ridge), Some(self.tolerance));
        settings
    }

    /// A sample for each site in each round, as CSV with the columns `time,site,x,y`.
    pub fn csv(&self, rounds: u64, seed: u64) -> String {
        let (mut rng, mut csv) = (fastrand::Rng::with_seed(seed), String::from("time,site,x,y\n"));
        for (round, site) in (1..=rounds).flat_map(|round| (0..SITES).map(move |site| (round, site))) {
            let mut left = rng.f64();
            let passes = |share: &f64| {
                left -= share;
                left < 0.0
            };
            let at = self.frequency[site].iter().position(passes).unwrap_or(POINTS - 1);
            let y = self.truth[site][at] + self.noise * normal(&mut rng);
            _ = writeln!(csv, "{round},{},{},{y:.5}", Self::SITES[site], Self::GRID[at]);
        }
        csv
    }

    /// The same, ready to be read.
    pub fn samples(&self, rounds: u64, seed: u64) -> Source {
        Source::bytes("samples.csv", self.csv(rounds, seed))
    }

    /// The factor of the kernel matrix K of the inputs.
    pub(super) fn gram(&self) -> Cholesky {
        factor(POINTS, |a, b| (-0.5 * ((Self::GRID[a] - Self::GRID[b]) / self.bandwidth).powi(2)).exp())
    }

    /// Σ E ½(f − y)² + (λ/2)‖f‖², for the functions of least norm that take these values.
    pub fn objective(&self, values: &Values) -> f64 {
        self.objective_with(&self.gram(), values)
    }

    pub(super) fn objective_with(&self, gram: &Cholesky, values: &Values) -> f64 {
        let of_site = |site: usize| {
            let mut whitened = values[site];
            gram.forward(&mut whitened);
            let risk = self.mean_gap(site, &values[site], &self.truth[site]) + self.noise * self.noise / 2.0;
            risk + self.ridge / 2.0 * dot(&whitened, &whitened)
        };
        (0..SITES).map(of_site).sum()
    }

    /// E ½(fᵢ − fⱼ)² for each of the [`LINKS`](Self::LINKS).
    pub fn disagreements(&self, values: &Values) -> [f64; 4] {
        Self::LINKS.map(|(from, to)| self.mean_gap(from, &values[from], &values[to]))
    }

    fn mean_gap(&self, site: usize, a: &[f64; POINTS], b: &[f64; POINTS]) -> f64 {
        (0..POINTS).map(|at| self.frequency[site][at] * (a[at] - b[at]).powi(2) / 2.0).sum()
    }

    /// The functions that minimise the objective plus Σ μ · disagreement, for fixed multipliers μ.
    pub fn penalised(&self, multipliers: [f64; 4]) -> Values {
        let (gram, order) = (self.gram(), SITES * POINTS);
        let (mut hessian, mut solution) = (vec![vec![0.0; order]; order], vec![0.0; order]);
        for at in 0..POINTS {
            let mut inverse: [f64; POINTS] = std::array::from_fn(|other| f64::from(other == at));
            gram.solve(&mut inverse);
            for site in 0..SITES {
                let row = site * POINTS + at;
                halk_core::vector::add_scaled(
                    &mut hessian[row][site * POINTS..][..POINTS],
                    self.ridge,
                    &inverse,
                );
                hessian[row][row] += self.frequency[site][at];
                solution[row] = self.frequency[site][at] * self.truth[site][at];
            }
            for ((from, to), multiplier) in Self::LINKS.into_iter().zip(multipliers) {
                let (a, b, weight) =
                    (from * POINTS + at, to * POINTS + at, multiplier * self.frequency[from][at]);
                for (row, column, sign) in [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0), (b, a, -1.0)] {
                    hessian[row][column] += sign * weight;
                }
            }
        }
        factor(order, |row, column| hessian[row][column]).solve(&mut solution);
        std::array::from_fn(|site| std::array::from_fn(|at| solution[site * POINTS + at]))
    }

    /// The optimum, by ascent on the multipliers with an exact solve at each step.
    pub fn optimum(&self) -> Optimum {
        let mut multipliers = [1.0; 4];
        for _ in 0..2000 {
            let (before, gaps) = (multipliers, self.disagreements(&self.penalised(multipliers)));
            // A gap falls no faster than 1/μ², so this step does not overshoot. The μ of a slack link tends to 0.
            multipliers.iter_mut().zip(gaps).for_each(|(mu, gap)| *mu *= (gap / self.tolerance).sqrt());
            if before.iter().zip(multipliers).all(|(before, now)| (before - now).abs() < 1e-11) {
                break;
            }
        }
        let values = self.penalised(multipliers);
        Optimum { values, objective: self.objective(&values), multipliers }
    }

    /// What a model's functions say at the inputs.
    pub fn values(model: &Model) -> Result<Values> {
        let (mut values, mut prediction) = (Values::default(), Prediction::default());
        for (values, site) in values.iter_mut().zip(Self::SITES) {
            let function = model.function(site)?;
            *values = Self::GRID.map(|x| {
                function.predict(&[x], &mut prediction);
                prediction.values[0]
            });
        }
        Ok(values)
    }

    /// How a model's functions stand to the optimum.
    pub fn judge(&self, model: &Model) -> Result<Judgement> {
        let values = Self::values(model)?;
        let worst = self.disagreements(&values).into_iter().fold(0.0, f64::max);
        Ok(Judgement {
            objective_over_optimum: self.objective(&values) / self.optimum().objective,
            worst_link_over_tolerance: worst / self.tolerance,
        })
    }
}
