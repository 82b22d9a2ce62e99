//! Online learning across a network of sites, with no central server.
//!
//! Each site learns its own nonlinear model from its own stream, in bounded memory, and borrows from its
//! neighbours through messages of a few numbers. This crate replays such a network over a table.
//!
//! ```
//! use halk::{Network, Settings, Source};
//!
//! let mut csv = String::from("time,site,wind,power\n");
//! for time in 0..600 {
//!     for (site, size) in [("north", 1.0), ("south", 1.1)] {
//!         let wind = f64::from(time * 37 % 120) / 10.0;
//!         csv += &format!("{time},{site},{wind},{}\n", size * (wind / 4.0).sin());
//!     }
//! }
//! let settings = Settings::from_pairs([("target", "power")])?;
//! let (mut network, table) = Network::open(&[Source::bytes("farm.csv", csv)], &settings)?;
//! let run = network.fit(&table, &mut [])?;
//! assert!(network.summary(run)?.score.rmse.unwrap() < 0.05);
//!
//! let mut prediction = halk::core::Prediction::default();
//! network.model()?.function("north")?.predict(&[6.0], &mut prediction);
//! assert!((prediction.values[0] - 1.5_f64.sin()).abs() < 0.05);
//! # Ok::<(), halk::Error>(())
//! ```
//!
//! [`Network::with_agents`] takes a kernel, losses, proximities or a whole learner of your own.

mod blueprint;
mod compare;
pub mod container;
mod error;
pub mod experiment;
mod faults;
mod graph;
mod model;
mod network;
mod output;
mod remarks;
mod replay;
mod rounds;
mod score;
mod settings;
mod summary;
mod trace;

pub use halk_core as core;
pub use halk_table as table;
pub use halk_table::{Source, Table};

pub use blueprint::Blueprint;
pub use compare::{Comparison, Contender, Entry};
pub use error::{Error, Result};
pub use faults::FaultOptions;
pub use graph::{BY_EDGES, Graph, GraphOptions, MOST_LINKS, MOST_SITES, Neighbour, Place, Site};
pub use model::Model;
pub use network::{AgentBuilder, Network, Observer, Played};
pub use output::{Columns, OutputFile, PredictionsCsv, refuse_overwriting};
pub use remarks::{counted, rounded};
pub use rounds::{Answer, Answers, Backend, Rounds, Traffic};
pub use score::{Score, Tally};
pub use settings::{LONGEST_DELAY, ReplayOptions, Settings};
pub use summary::{Atoms, LinkSummary, Rows, Run, Seconds, SiteState, SiteSummary, Summary};
pub use trace::{Trace, TracePoint};
