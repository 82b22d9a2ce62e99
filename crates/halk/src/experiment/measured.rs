//! The results of measuring the theorem.

use std::fmt::Write;

use serde::Serialize;

use crate::Trace;
use crate::trace::mean;

/// What was measured. `halk theorem --json` prints it.
#[derive(Clone, Debug, Serialize)]
pub struct Measured {
    /// The objective S(f*) at the optimum.
    pub optimum: f64,
    /// Each horizon, averaged over the seeds.
    pub horizons: Vec<Horizon>,
    /// The growth of the size of the cumulative sub-optimality.
    pub suboptimality: Growth,
    /// The growth of the cumulative violation.
    pub violation: Growth,
    /// Atoms and error on the random field, for several P.
    pub compression: Vec<Compression>,
    /// The trajectories of the runs behind `horizons`.
    #[serde(skip)]
    pub moments: Vec<Moment>,
}

/// The sums of the theorem at one horizon.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Horizon {
    /// T.
    pub rounds: u64,
    /// Σₜ S(fₜ) − S(f*). It is negative when functions gain more by exceeding tolerances than they lose by noise.
    pub suboptimality: f64,
    /// Σ over links of max(0, Σₜ E h − γ).
    pub violation: f64,
}

/// A power of T, fitted by least squares on logarithms.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Growth {
    /// The power. `None` if the sum is 0 at some horizon.
    pub exponent: Option<f64>,
    /// Its standard error, from the spread between seeds. `None` with one seed.
    pub standard_error: Option<f64>,
    /// The power in the theorem.
    pub bound: f64,
}

/// The result of one P on the random field.
#[derive(Clone, Debug, Serialize)]
pub struct Compression {
    /// P.
    pub parsimony: f64,
    /// Atoms per site, on average over each quarter of the run.
    pub atoms: [f64; 4],
    /// The RMSE of the predictions.
    pub rmse: Option<f64>,
    /// The run over time.
    #[serde(skip)]
    pub trace: Trace,
}

/// One run at one round. Expectations are exact, and of the current functions rather than their average.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    /// The run's T.
    pub horizon: u64,
    /// The run's seed.
    pub seed: u64,
    /// t.
    pub round: u64,
    /// S(fₜ).
    pub objective: f64,
    /// The largest disagreement of a link.
    pub disagreement: f64,
    /// The cumulative sub-optimality so far.
    pub suboptimality: f64,
    /// The cumulative violation so far.
    pub violation: f64,
    /// The mean multiplier.
    pub multiplier: f64,
    /// Atoms per site.
    pub atoms: f64,
}

impl Measured {
    /// Every trajectory as one CSV: the runs on the `instance`, and then those on the `field`.
    pub fn trace_csv(&self) -> String {
        let mut csv = String::from(
            "experiment,horizon,seed,parsimony,round,objective,disagreement,suboptimality,violation,multiplier,atoms\n",
        );
        for moment in &self.moments {
            let Moment { horizon, seed, round, objective, disagreement, .. } = moment;
            let Moment { suboptimality, violation, multiplier, atoms, .. } = moment;
            _ = writeln!(
                csv,
                "instance,{horizon},{seed},,{round},{objective},{disagreement},{suboptimality},{violation},\
                 {multiplier},{atoms}"
            );
        }
        for Compression { parsimony, trace, .. } in &self.compression {
            for point in &trace.points {
                let cells = [point.loss, point.disagreement, None, None, point.multiplier, point.atoms];
                let cells = cells.map(|cell| cell.map(|number| number.to_string()).unwrap_or_default());
                _ = writeln!(csv, "field,,,{parsimony},{},{}", point.round, cells.join(","));
            }
        }
        csv
    }
}

impl Growth {
    /// Fits the size of `sum`, given the last moment of each run: by horizon, and then by seed.
    pub(super) fn fit(ends: &[Moment], seeds: usize, sum: fn(&Moment) -> f64, bound: f64) -> Self {
        let slope = |of: &dyn Fn(&[Moment]) -> Option<f64>| {
            let logarithms = |runs: &[Moment]| Some(((runs[0].horizon as f64).ln(), of(runs)?.abs().ln()));
            let points: Vec<_> = ends.chunks(seeds).map(logarithms).collect::<Option<_>>()?;
            let centre = mean(points.iter().map(|(x, _)| *x))?;
            let spread = mean(points.iter().map(|(x, _)| (x - centre).powi(2)))?;
            mean(points.iter().map(|(x, y)| (x - centre) * y / spread)).filter(|slope| slope.is_finite())
        };
        let exponent = slope(&|runs| mean(runs.iter().map(sum)));
        let each: Option<Vec<_>> = (0..seeds).map(|seed| slope(&|runs| Some(sum(&runs[seed])))).collect();
        let standard_error = each.filter(|_| seeds > 1).and_then(|each| {
            let centre = mean(each.iter().copied())?;
            Some((mean(each.iter().map(|slope| (slope - centre).powi(2)))? / (seeds - 1) as f64).sqrt())
        });
        Self { exponent, standard_error, bound }
    }
}
