//! The `halk` command line: arguments, progress and printing. It is a library so that the Python package can run it too.

#[cfg(feature = "live")]
mod cluster;
mod compare;
mod example;
mod fit;
mod inspect;
mod predict;
mod print;
mod progress;
mod simulate;
mod theorem;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// Online learning across a network of sites, with no central server
#[derive(Debug, Parser)]
#[command(name = "halk", bin_name = "halk", version, max_term_width = 110, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  halk example airports
  halk fit airports/weather.csv --target visib --sites airports/sites.csv --out visib.halk
  halk predict visib.halk airports/weather.csv";

#[derive(Debug, Subcommand)]
enum Command {
    /// Replay a table through the network, predicting each row before learning it
    Fit(Box<fit::Fit>),
    /// Print each row's value under its site's saved function, as CSV; nothing is learned
    Predict(predict::Predict),
    /// Show the settings, sites, atoms and links of a saved model
    Inspect(inspect::Inspect),
    /// Replay a table for every method and baseline, and say which does best
    Compare(Box<compare::Compare>),
    /// Write a year of weather at three airports into a folder, to try halk on
    Example(example::Example),
    /// Write the samples and sites of a simulated field of sensors
    Simulate(simulate::Simulate),
    /// Measure the published convergence rates against a known optimum
    Theorem(theorem::Measure),
    /// Run fit on real node processes on this machine
    #[cfg(feature = "live")]
    Cluster(Box<cluster::Cluster>),
    #[cfg(feature = "live")]
    #[command(flatten)]
    Live(halk_live::Command),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  halk completions bash > ~/.local/share/bash-completion/completions/halk"
    )]
    Completions { shell: clap_complete::Shell },
}

/// Runs the command line, whose first argument is the program's name. Returns the exit status: 0 on
/// success, 2 for a wrong call or bad input, and 1 otherwise.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    run_as(std::env::current_exe().ok().map(OsString::from).as_slice(), arguments)
}

/// Like [`run`], inside another program. `program` is the words that start halk again, for `cluster`'s nodes.
pub fn run_as(program: &[OsString], arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // A negative value should get its setting's own message, not be taken for a flag.
    let numbers = |arg: clap::Arg| {
        let takes_value = arg.get_action().takes_values();
        arg.allow_negative_numbers(takes_value)
    };
    let command = Arguments::command().mut_subcommands(|command| command.mut_args(numbers));
    let parsed =
        command.try_get_matches_from(arguments).and_then(|matches| Arguments::from_arg_matches(&matches));
    let result = match parsed {
        Ok(arguments) => dispatch(arguments.command, program),
        Err(error) => {
            _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    match result {
        Ok(()) => 0,
        Err(error) if print::is_closed_pipe(&error) => 0,
        Err(error) => {
            eprintln!("error: {}", print::plain(&error.to_string()));
            if error.is_bad_input() { 2 } else { 1 }
        }
    }
}

#[cfg_attr(not(feature = "live"), expect(unused_variables))]
fn dispatch(command: Command, program: &[OsString]) -> halk::Result<()> {
    match command {
        Command::Fit(fit) => fit.run(|network, table, observers| network.fit(table, observers)),
        Command::Predict(predict) => predict.run(),
        Command::Inspect(inspect) => inspect.run(),
        Command::Compare(compare) => compare.run(),
        Command::Example(example) => example.run(),
        Command::Simulate(simulate) => simulate.run(),
        Command::Theorem(theorem) => theorem.run(),
        #[cfg(feature = "live")]
        Command::Cluster(cluster) => cluster.run(program),
        #[cfg(feature = "live")]
        Command::Live(command) => halk_live::run(command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "halk", &mut script);
            print::text(&String::from_utf8_lossy(&script))
        }
    }
}
