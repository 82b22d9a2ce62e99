//! halk as processes on many machines, with no server between them.
//!
//! [`Command`] holds the subcommands `node`, `deploy`, `status` and `freeze`, and [`Cluster`] runs a
//! [`halk::Network`] on node processes. `docs/live.md` is the manual.
//!
//! In a node, readings come from a *feed* and frames from the *mesh*. Both become events that change the
//! *state*, in which a *host* runs the agents. The *store* journals each event before it is answered.

mod address;
mod cluster;
mod command;
mod config;
mod deploy;
mod feed;
mod files;
mod host;
mod mesh;
mod names;
mod node;
mod recipe;
mod state;
mod status;
mod store;

use halk::Error;

pub use cluster::Cluster;
pub use command::{Command, run};
pub use deploy::Deploy;

type Result<T, E = Error> = std::result::Result<T, E>;
