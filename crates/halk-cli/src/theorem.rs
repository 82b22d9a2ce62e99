//! `halk theorem`.

use std::path::PathBuf;

use halk::experiment::{Growth, Measured, Theorem};
use halk::{OutputFile, Result, counted, rounded};

use crate::print;

const EXAMPLES: &str = "\
Examples:
  halk theorem --trace trajectories.csv
  halk theorem --gradient own";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Measure {
    #[command(flatten)]
    theorem: Theorem,
    /// Write every run's objective, violation, multipliers and atoms over time, as CSV
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print the results as one JSON object
    #[arg(long)]
    json: bool,
}

impl Measure {
    pub fn run(&self) -> Result<()> {
        let trace = self.trace.as_deref().map(OutputFile::create).transpose()?;
        let measured = self.theorem.measure()?;
        trace.map(|file| file.commit_with(measured.trace_csv().as_bytes())).transpose()?;
        if self.json { print::json(&measured) } else { print::text(&self.describe(&measured)) }
    }

    fn describe(&self, measured: &Measured) -> String {
        let horizons = measured.horizons.iter().map(|horizon| {
            let (rounds, sums) = (horizon.rounds as f64, [horizon.suboptimality, horizon.violation]);
            let scaled = [sums[0], sums[0] / rounds.sqrt(), sums[1], sums[1] / rounds.powf(0.75)];
            [horizon.rounds.to_string()].into_iter().chain(scaled.map(rounded)).collect()
        });
        let compression = measured.compression.iter().map(|run| {
            let atoms = run.atoms.map(|atoms| format!("{atoms:.1}"));
            [run.parsimony.to_string()].into_iter().chain(atoms).chain([print::number(run.rmse)]).collect()
        });
        let mut parts = vec![
            format!(
                "Three sites whose optimum is known ({}), with η = 1/√T, ε = {}η² and the {} gradient, over {}:\n",
                rounded(measured.optimum),
                self.theorem.parsimony,
                self.theorem.gradient,
                counted(self.theorem.seeds, "seed"),
            ),
            print::table(&["T", "sub-optimality", "/ T^0.5", "violation", "/ T^0.75"], 0, horizons),
            growth("The size of the cumulative sub-optimality", &measured.suboptimality)
                + &growth("The cumulative violation", &measured.violation),
        ];
        if measured.horizons.iter().any(|horizon| horizon.suboptimality < 0.0) {
            parts[2] +=
                "A negative sub-optimality means that links over their tolerance bought a lower objective.\n";
        }
        parts.push(
            "Atoms per site in each quarter of a run on the random field, and the error that they buy:\n"
                .into(),
        );
        parts.push(print::table(&["P", "first", "second", "third", "fourth", "RMSE"], 0, compression));
        parts.join("\n")
    }
}

fn growth(subject: &str, growth: &Growth) -> String {
    let Some(exponent) = growth.exponent else { return format!("{subject} is 0 at some horizon.\n") };
    let error = growth.standard_error.map(|error| format!(" ± {error:.3}")).unwrap_or_default();
    let side = if exponent <= growth.bound { "within" } else { "above" };
    format!("{subject} grows like T^{exponent:.3}{error}, {side} the theorem's T^{}.\n", growth.bound)
}
