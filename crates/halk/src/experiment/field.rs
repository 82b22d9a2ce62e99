//! The publication's correlated random field, at any size.

use std::f64::consts::{PI, TAU};
use std::io::Write;

use clap::{Args, ValueEnum};
use halk_core::vector::dot;
use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::{factor, normal};
use crate::{Error, MOST_SITES, Result};

/// Each site's draw is conditioned on this many of the nearest earlier sites. Up to one site more that is the
/// Cholesky factor exactly, and beyond it the cost stays in proportion to the sites.
const PARENTS: usize = 30;
/// The rounds in which the drifting field's gains go through one cycle.
const PERIOD: f64 = 1000.0;
/// The most rows in one simulation, which fill some 30 GB.
const MOST_ROWS: u64 = 1_000_000_000;

/// Which field to simulate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum FieldKind {
    /// The published field: inputs correlated by exp(-distance), and y = h x² + noise
    Field,
    /// The same with gains that drift, and a different range of inputs at each site
    DriftingField,
}

/// A simulated field of sensors, ten to each 100 m².
#[derive(Clone, Debug, Args)]
pub struct Field {
    /// Which field
    pub kind: FieldKind,
    /// How many sites
    #[arg(long, value_name = "N", default_value_t = Self::default().count)]
    pub count: usize,
    /// How many rows each site has
    #[arg(long, value_name = "N", default_value_t = Self::default().rounds)]
    pub rounds: u64,
    /// The standard deviation of the labels' noise
    #[arg(long, value_name = "SIGMA", default_value_t = Self::default().noise)]
    pub noise: f64,
    /// Seed of the places and the samples
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

impl Default for Field {
    fn default() -> Self {
        Self { kind: FieldKind::Field, count: 10, rounds: 1500, noise: 0.3, seed: 0 }
    }
}

/// A site's part of the field given its parents': Σ weight · parent + spread · a normal number.
struct Conditional {
    parents: Vec<usize>,
    weights: Vec<f64>,
    spread: f64,
}

impl Field {
    /// Refuses sizes out of range.
    pub fn check(&self) -> Result<()> {
        let problem = if !(1..=MOST_SITES).contains(&self.count) {
            format!("--count must be from 1 to {MOST_SITES}")
        } else if !(1..=MOST_ROWS / self.count as u64).contains(&self.rounds) {
            format!("--rounds must be from 1 to {} for this --count", MOST_ROWS / self.count as u64)
        } else if !(0.0..=1e6).contains(&self.noise) {
            format!("--noise must be from 0 to 1000000, not {}", self.noise)
        } else {
            return Ok(());
        };
        Err(Error::Input(problem))
    }

    /// Writes `site,x,y` in metres to `sites`, and `time,site,x,y` (input and label) to `samples`.
    pub fn write(&self, mut sites: impl Write, mut samples: impl Write) -> std::io::Result<()> {
        let (mut rng, side) = (fastrand::Rng::with_seed(self.seed), (10.0 * self.count as f64).sqrt());
        let places: Vec<_> = (0..self.count).map(|_| [(); 2].map(|()| side * rng.f64())).collect();
        let digits = self.count.to_string().len();
        let names: Vec<_> = (1..=self.count).map(|number| format!("s{number:0digits$}")).collect();
        writeln!(sites, "site,x,y")?;
        for (name, [east, north]) in names.iter().zip(&places) {
            writeln!(sites, "{name},{east:.5},{north:.5}")?;
        }

        let (conditionals, mut field) = (conditionals(&places), vec![0.0; self.count]);
        writeln!(samples, "time,site,x,y")?;
        for round in 1..=self.rounds {
            for (site, Conditional { parents, weights, spread }) in conditionals.iter().enumerate() {
                let expected: f64 =
                    parents.iter().zip(weights).map(|(parent, weight)| weight * field[*parent]).sum();
                field[site] = expected + spread * normal(&mut rng);
                let [east, north] = places[site];
                let gain = 1.0 + 0.25 * (PI * east / 10.0).cos() * (PI * north / 10.0).cos();
                let (x, gain) = match self.kind {
                    FieldKind::Field => ((site + 1) as f64 / self.count as f64 + field[site], gain),
                    FieldKind::DriftingField => (
                        4.0 * east / side - 2.0 + (0.25 + 0.75 * north / side) * field[site],
                        gain + 0.5 * (TAU * round as f64 / PERIOD - PI * east / side).sin(),
                    ),
                };
                let y = gain * x * x + self.noise * normal(&mut rng);
                writeln!(samples, "{round},{},{x:.5},{y:.5}", names[site])?;
            }
        }
        sites.flush()?;
        samples.flush()
    }
}

fn conditionals(places: &[[f64; 2]]) -> Vec<Conditional> {
    let correlation =
        |a: usize, b: usize| (-(places[a][0] - places[b][0]).hypot(places[a][1] - places[b][1])).exp();
    let mut earlier = RTree::<GeomWithData<[f64; 2], usize>>::new();
    let conditional = |(site, place): (usize, &[f64; 2])| {
        let parents: Vec<_> =
            earlier.nearest_neighbor_iter(place).take(PARENTS).map(|near| near.data).collect();
        earlier.insert(GeomWithData::new(*place, site));
        let shared: Vec<_> = parents.iter().map(|parent| correlation(site, *parent)).collect();
        let mut weights = shared.clone();
        factor(parents.len(), |a, b| correlation(parents[a], parents[b])).solve(&mut weights);
        Conditional { spread: (1.0 - dot(&shared, &weights)).max(0.0).sqrt(), parents, weights }
    };
    places.iter().enumerate().map(conditional).collect()
}
