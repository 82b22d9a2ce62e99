//! A replay or a comparison as one HTML page, which needs no network and stays under [`MOST_BYTES`].
//!
//! A [`Recorder`] watches the replay and keeps a bounded sample. It then writes the page.
//!
//! ```
//! use halk::{Network, Settings, Source};
//! use halk_report::Recorder;
//!
//! let rows: String = (0..400).map(|row| format!("s{},{},{}\n", row % 2, row % 7, 2 * (row % 7))).collect();
//! let settings = Settings::from_pairs([("target", "power")])?;
//! let source = Source::bytes("farm.csv", format!("site,wind,power\n{rows}"));
//! let (mut network, table) = Network::open(&[source], &settings)?;
//! network.prepare(&table)?;
//!
//! let mut recorder = Recorder::new(&network, &table);
//! let run = network.fit(&table, &mut [&mut recorder])?;
//! let summary = network.summary(run)?;
//! let arguments = [vec!["farm.csv".into()], settings.flags()].concat();
//! let page = recorder.fit_page(&summary, &*network.model()?, &arguments);
//! assert!(page.contains("--target=power") && page.len() < halk_report::MOST_BYTES);
//! # Ok::<(), halk::Error>(())
//! ```

mod charts;
mod detail;
mod labels;
mod map;
mod page;
mod recorder;
mod sample;
mod text;
mod verdict;

pub use recorder::Recorder;

/// No page is as large as this, whatever the input.
pub const MOST_BYTES: usize = 2_000_000;
