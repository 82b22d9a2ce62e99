//! `halk cluster`.

use std::ffi::OsString;

use halk::Result;

use crate::fit::Fit;

const EXAMPLE: &str = "Example:\n  halk cluster weather.csv --target visib --processes 3";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLE)]
pub(crate) struct Cluster {
    /// The node processes among which the sites are shared; no more start than there are sites
    #[arg(long, value_name = "N", default_value_t = 3)]
    processes: usize,
    #[command(flatten)]
    fit: Fit,
}

impl Cluster {
    pub fn run(&self, program: &[OsString]) -> Result<()> {
        self.fit.run(|network, table, observers| {
            network.fit_on(table, observers, |network| {
                halk_live::Cluster::start(program, self.processes, network)
            })
        })
    }
}
