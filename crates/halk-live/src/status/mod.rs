//! Watching and steering a node, whether it runs or not.

mod metrics;
pub(crate) mod report;
pub(crate) mod server;
mod text;

use std::io::Write;

use crate::config::Config;
use crate::host::Nobody;
use crate::store::{self, Lock};
use crate::{Error, Result, node};
use report::Report;
use server::Freeze;

/// Prints a node's report, after carrying out `freeze` if there is one.
pub(crate) fn run(config: &Config, freeze: Option<&Freeze>, json: bool) -> Result<()> {
    let folder = config.state_folder();
    let report = match freeze {
        _ if Lock::is_held(folder) => server::call(folder, freeze)?,
        Some(freeze) => freeze_at_rest(config, freeze)?,
        None => match store::recover(folder)? {
            Some(recovered) => Report::stopped(config.name(), &recovered.state),
            None => Report { node: config.name().to_owned(), ..Report::default() },
        },
    };
    let text = if json {
        serde_json::to_string_pretty(&report).expect("a report is plain data") + "\n"
    } else {
        text::render(&report)
    };
    // A reader such as `head` may close the pipe early.
    _ = std::io::stdout().write_all(text.as_bytes());
    Ok(())
}

fn freeze_at_rest(config: &Config, freeze: &Freeze) -> Result<Report> {
    let (mut store, mut state) = node::open_state(config)?;
    for event in freeze.events(&state).map_err(Error::Input)? {
        state.apply(&event, &mut Nobody)?;
        store.record(&event);
    }
    store.checkpoint(&state)?;
    Ok(Report::stopped(config.name(), &state))
}
