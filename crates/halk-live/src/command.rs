//! The live subcommands.

use std::io::{IsTerminal, stderr};
use std::path::PathBuf;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::Config;
use crate::deploy::Deploy;
use crate::status::server::Freeze;
use crate::{Error, Result, cluster, mesh, node, status};

const NODE_HELP: &str = r#"Example of a whole config for one site:

  [settings]
  target = "power"
  features = ["wind", "temp"]

Readings are JSON Lines or CSV on standard input, or come from MQTT if the config has an [mqtt] table:

  echo '{"time": 1, "wind": 7.1, "temp": 14, "power": 410}' | halk node node.toml

Each is answered with a line of JSON. A label may come later, with the same site and time. The state is kept
beside the config, and survives restarts. `halk deploy` writes configs for a network; docs/live.md lists every key."#;

const DEPLOY_HELP: &str = "Examples:
  halk deploy --out net --model model.halk
  halk deploy --out net --target power --features wind,temp --edges edges.csv --hosts hosts.csv
  halk node net/SITE/node.toml

  halk deploy --out net --add east --link north,south --address 10.0.0.13:7447
  halk deploy --out net --replace east
  halk deploy --out net --revoke east";

/// What can be done with live nodes.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write configs, certificates and systemd units for a live network, or change one site in it
    #[command(after_help = DEPLOY_HELP)]
    Deploy(Box<Deploy>),
    /// Run one live node: predict readings as they come, and learn with the neighbours
    #[command(after_help = NODE_HELP)]
    Node {
        /// The node's TOML file
        config: PathBuf,
        /// Keep serving the neighbours after standard input has ended
        #[arg(long)]
        stay: bool,
        /// Take rounds from `halk cluster`, with labels this many rounds late
        #[arg(long, hide = true, value_name = "DELAY")]
        paced: Option<u64>,
    },
    /// Show a node's sites, links, peers and drops
    #[command(after_help = "Example:\n  halk status net/north/node.toml")]
    Status {
        /// The node's TOML file
        config: PathBuf,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Stop a node's sites from learning, so that a fault is not learned as normal; they still predict
    #[command(after_help = "Examples:\n  halk freeze node.toml north\n  halk freeze node.toml --thaw")]
    Freeze {
        /// The node's TOML file
        config: PathBuf,
        /// The sites [default: all of the node's]
        sites: Vec<String>,
        /// Let them learn again
        #[arg(long)]
        thaw: bool,
    },
}

/// Carries out a command. It takes over the process's logging and, for a node, its signals and standard streams.
/// It sets an environment variable, so call it before starting other threads.
pub fn run(command: Command) -> Result<()> {
    mesh::session::use_one_thread();
    start_logging()?;
    match command {
        Command::Deploy(deploy) => deploy.run(),
        Command::Node { config, paced: Some(delay), .. } => cluster::worker::run(&config, delay),
        Command::Node { config, stay, .. } => node::run(&Config::load(&config)?, stay),
        Command::Status { config, json } => status::run(&Config::load(&config)?, None, json),
        Command::Freeze { config, sites, thaw } => {
            status::run(&Config::load(&config)?, Some(&Freeze { sites, frozen: !thaw }), false)
        }
    }
}

fn start_logging() -> Result<()> {
    let levels = std::env::var("HALK_LOG").unwrap_or_else(|_| "halk_live=info".into());
    let levels: Targets = levels.parse().map_err(|cause| Error::Input(format!("HALK_LOG: {cause}")))?;
    let lines = tracing_subscriber::fmt::layer().with_writer(stderr).with_target(false);
    let lines = if stderr().is_terminal() { lines.boxed() } else { lines.json().flatten_event(true).boxed() };
    // A program that embeds this crate may already have its own logger.
    _ = tracing_subscriber::registry().with(lines).with(levels).try_init();
    Ok(())
}
