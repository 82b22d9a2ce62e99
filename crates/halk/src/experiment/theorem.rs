//! The convergence theorem, measured: with η = 1/√T and ε = Pη², cumulative sub-optimality grows at most like
//! T^½, cumulative violation at most like T^¾, and the number of atoms stays finite.

use clap::Args;
use halk_core::{Agent, Gradient, KernelName, Method, Options, Prediction, Scale};
use halk_table::Source;
use rayon::prelude::*;

use super::{Compression, Field, Growth, Horizon, Instance, Measured, Moment, Values};
use crate::trace::mean;
use crate::{Error, Network, Observer, Played, Result, Settings, Trace};

/// How many horizons are run. Each is twice the one before.
const HORIZONS: u32 = 5;
/// The most moments that are kept of one run.
const MOMENTS: u64 = 100;
/// The values of P whose atoms and errors are compared, and the rounds of the field that each gets.
const PARSIMONIES: [f64; 5] = [0.1, 3.0, 30.0, 100.0, 300.0];
const FIELD_ROUNDS: u64 = 2000;

/// How to measure the theorem.
#[derive(Clone, Debug, Args)]
pub struct Theorem {
    /// The longest horizon T; the four others halve it in turn
    #[arg(long, value_name = "T", default_value_t = Self::default().rounds)]
    pub rounds: u64,
    /// How many streams to average over at each horizon
    #[arg(long, value_name = "N", default_value_t = Self::default().seeds)]
    pub seeds: u64,
    /// Seed of the first stream
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// P, which sets the budget to Pη²
    #[arg(long, value_name = "P", default_value_t = Self::default().parsimony)]
    pub parsimony: f64,
    /// δ, which shrinks each multiplier by δη² a step
    #[arg(long, value_name = "DELTA", default_value_t = Self::default().damping)]
    pub damping: f64,
    /// Which ends of a link feel its constraint
    #[arg(long, default_value_t = Gradient::Full)]
    pub gradient: Gradient,
}

impl Default for Theorem {
    fn default() -> Self {
        Self { rounds: 32_000, seeds: 3, seed: 0, parsimony: 1.0, damping: 0.0, gradient: Gradient::Full }
    }
}

impl Theorem {
    /// Runs the published method at each horizon on the [`Instance`], and for several P on the [`Field`].
    pub fn measure(&self) -> Result<Measured> {
        for (flag, value, least, most) in
            [("rounds", self.rounds, 1600, 10_000_000), ("seeds", self.seeds, 1, 1000)]
        {
            if !(least..=most).contains(&value) {
                return Err(Error::Input(format!("--{flag} must be from {least} to {most}")));
            }
        }
        let (instance, seeds) = (Instance::default(), self.seeds as usize);
        let optimum = instance.optimum().objective;
        let horizons = (0..HORIZONS).rev().map(|halvings| self.rounds >> halvings);
        let jobs: Vec<_> = horizons
            .flat_map(|horizon| (0..self.seeds).map(move |k| (horizon, self.seed.wrapping_add(k))))
            .collect();
        let run = |&(horizon, seed): &(u64, u64)| self.converge(&instance, optimum, horizon, seed);
        let runs: Vec<_> = jobs.par_iter().with_max_len(1).map(run).collect::<Result<_>>()?;
        let ends: Vec<_> = runs.iter().filter_map(|run| run.last().copied()).collect();
        let averaged = |runs: &[Moment]| Horizon {
            rounds: runs[0].horizon,
            suboptimality: runs.iter().map(|run| run.suboptimality / seeds as f64).sum(),
            violation: runs.iter().map(|run| run.violation / seeds as f64).sum(),
        };
        Ok(Measured {
            optimum,
            horizons: ends.chunks(seeds).map(averaged).collect(),
            suboptimality: Growth::fit(&ends, seeds, |run| run.suboptimality, 0.5),
            violation: Growth::fit(&ends, seeds, |run| run.violation, 0.75),
            compression: PARSIMONIES
                .par_iter()
                .map(|parsimony| self.compress(*parsimony))
                .collect::<Result<_>>()?,
            moments: runs.concat(),
        })
    }

    /// Completes `settings` to the published method for a horizon. Runs share the cores, so each has one thread.
    fn published(&self, mut settings: Settings, horizon: u64, parsimony: f64) -> Settings {
        settings.replay.threads = Some(1);
        settings.learner = Options {
            method: Some(Method::Halk),
            step: Some((horizon as f64).sqrt().recip()),
            parsimony: Some(parsimony),
            damping: Some(self.damping),
            gradient: Some(self.gradient),
            block: Some(1),
            ..settings.learner
        };
        settings
    }

    fn converge(&self, instance: &Instance, optimum: f64, horizon: u64, seed: u64) -> Result<Vec<Moment>> {
        let settings = self.published(instance.settings(), horizon, self.parsimony);
        let (mut network, table) = Network::open(&[instance.samples(horizon, seed)], &settings)?;
        let (gram, mut prediction) = (instance.gram(), Prediction::default());
        let (mut suboptimality, mut excess, mut moments) = (0.0, [0.0; 4], Vec::new());
        let mut observer = EachRound(|agents: &[Agent], round: u64| {
            // Every atom is one of the inputs, so the values there settle the function and its norm.
            let values: Values = std::array::from_fn(|site| {
                Instance::GRID.map(|x| {
                    agents[site].predict(&[x], &mut prediction);
                    prediction.values[0]
                })
            });
            let (objective, gaps) =
                (instance.objective_with(&gram, &values), instance.disagreements(&values));
            suboptimality += objective - optimum;
            excess.iter_mut().zip(gaps).for_each(|(excess, gap)| *excess += gap - instance.tolerance);
            if round * MOMENTS / horizon > (round - 1) * MOMENTS / horizon {
                let links =
                    [(0, 0), (1, 0), (1, 1), (2, 0)].map(|(site, link)| agents[site].link_status(link));
                moments.push(Moment {
                    horizon,
                    seed,
                    round,
                    objective,
                    disagreement: gaps.into_iter().fold(0.0, f64::max),
                    suboptimality,
                    violation: excess.iter().map(|excess| excess.max(0.0)).sum(),
                    multiplier: mean(links.map(|link| link.multiplier)).unwrap_or(0.0),
                    atoms: mean(agents.iter().map(|agent| agent.status().atoms as f64)).unwrap_or(0.0),
                });
            }
        });
        network.fit(&table, &mut [&mut observer])?;
        Ok(moments)
    }

    /// The instance has only nine inputs, so atoms are counted on the field, where every input is new.
    fn compress(&self, parsimony: f64) -> Result<Compression> {
        let (mut sites, mut samples) = (Vec::new(), Vec::new());
        let field = Field { rounds: FIELD_ROUNDS, seed: self.seed, ..Field::default() };
        field.write(&mut sites, &mut samples).map_err(|error| Error::Failed(error.to_string()))?;
        let mut settings = Settings::default();
        settings.table.target = Some("y".into());
        (settings.graph.sites_table, settings.graph.neighbours) =
            (Some(Source::bytes("sites.csv", sites)), Some(2));
        settings.learner = Options {
            scale: Some(Scale::None),
            kernel: Some(KernelName::Gaussian),
            bandwidth: Some(1.0),
            ridge: Some(1e-5),
            tolerance: Some(0.5),
            // Out of reach, so that it is the budget that bounds the atoms.
            max_atoms: Some(halk_core::MOST_ATOMS),
            ..Options::default()
        };
        let settings = self.published(settings, FIELD_ROUNDS, parsimony);
        let (mut network, table) = Network::open(&[Source::bytes("samples.csv", samples)], &settings)?;
        let mut trace = Trace::new(&network, &table);
        let run = network.fit(&table, &mut [&mut trace])?;
        let atoms = [0, 1, 2, 3].map(|quarter| {
            let points = trace.points.iter().filter(|point| (point.round - 1) * 4 / FIELD_ROUNDS == quarter);
            mean(points.filter_map(|point| point.atoms)).unwrap_or(0.0)
        });
        Ok(Compression { parsimony, atoms, rmse: network.summary(run)?.score.rmse, trace })
    }
}

/// Shows the agents in every round, as they are when they predict it.
struct EachRound<F>(F);

impl<F: FnMut(&[Agent], u64)> Observer for EachRound<F> {
    fn see(&mut self, network: &Network, played: &Played<'_>) -> Result<()> {
        self.0(network.agents(), played.rounds.round[0]);
        Ok(())
    }

    fn stride(&self) -> usize {
        1
    }
}
