//! Every setting of a run. Flags, config files and Python keywords all come from this one declaration.

use clap::{Args, Command, FromArgMatches};
use halk_core::Options;
use halk_table::TableOptions;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, FaultOptions, GraphOptions, Result};

/// The most rounds by which labels may be late.
pub const LONGEST_DELAY: u64 = 1_000_000;
/// Settings that say how files are written or how the machine is used, and so may change on resuming.
const FREE_ON_RESUMING: [&str; 7] =
    ["encoding", "decimal", "missing", "time_format", "sites", "edges", "threads"];

/// How the replay runs.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Args)]
#[serde(default)]
#[command(next_help_heading = "Replay")]
pub struct ReplayOptions {
    /// Rounds by which each label arrives late [default: 0]
    #[arg(long, value_name = "N")]
    pub delay: Option<u64>,
    /// The most threads to use; results never depend on it [default: all cores]
    #[arg(long, value_name = "N")]
    #[serde(skip)]
    pub threads: Option<usize>,
}

/// Every setting of a run. Whatever is left out has a default, or is settled from the data.
///
/// ```
/// let settings = halk::Settings::from_pairs([("target", "visib"), ("max_atoms", "32")])?;
/// assert_eq!(settings.learner.max_atoms, Some(32));
/// assert_eq!(settings.flags(), ["--target=visib", "--max-atoms=32"]);
/// # Ok::<(), halk::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize, Args)]
#[serde(default)]
pub struct Settings {
    /// How to read the table.
    #[command(flatten)]
    pub table: TableOptions,
    /// Which sites are linked.
    #[command(flatten)]
    pub graph: GraphOptions,
    /// How sites learn.
    #[command(flatten)]
    pub learner: Options,
    /// How the replay runs.
    #[command(flatten)]
    pub replay: ReplayOptions,
    /// Faults to rehearse in the replay.
    #[command(flatten)]
    pub faults: FaultOptions,
}

impl Settings {
    /// Reads settings by name, with the command line's checks and wording.
    ///
    /// A name is a flag without its dashes, with `_` or `-` inside. A list repeats the flag, a map gives
    /// `key=value` for each entry, `true` and `false` are `on` and `off`, and null leaves the setting out.
    pub fn from_pairs(pairs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Value>)>) -> Result<Self> {
        let flags: Vec<_> =
            pairs.into_iter().flat_map(|(name, value)| flags(name.as_ref(), &value.into())).collect();
        let command = Self::augment_args(Command::new("halk").no_binary_name(true).disable_help_flag(true));
        let parsed = command.try_get_matches_from(flags).and_then(|matches| Self::from_arg_matches(&matches));
        let settings = parsed.map_err(|error| {
            let text =
                error.to_string().replace("invalid digit found in string", "give a whole number, 0 or more");
            let lines =
                text.trim_start_matches("error: ").lines().map(str::trim).filter(|line| !line.is_empty());
            Error::Input(lines.take_while(|line| !line.starts_with("Usage:")).collect::<Vec<_>>().join("; "))
        })?;
        settings.check()?;
        Ok(settings)
    }

    /// The settings that were given, in the form that [`from_pairs`](Self::from_pairs) reads. Threads are left out.
    pub fn pairs(&self) -> Vec<(String, Value)> {
        use serde_json::to_value;
        let groups = [
            to_value(&self.table),
            to_value(&self.graph),
            to_value(&self.learner),
            to_value(&self.replay),
            to_value(&self.faults),
        ];
        let objects = groups
            .into_iter()
            .filter_map(|group| if let Ok(Value::Object(map)) = group { Some(map) } else { None });
        objects.flatten().filter(|(name, value)| !flags(name, value).is_empty()).collect()
    }

    /// The settings that were given, as command-line arguments.
    pub fn flags(&self) -> Vec<String> {
        self.pairs().iter().flat_map(|(name, value)| flags(name, value)).collect()
    }

    /// Refuses values out of range, and settings that contradict each other.
    pub fn check(&self) -> Result<()> {
        self.learner.check()?;
        self.faults.check(None)?;
        if self.delay() > LONGEST_DELAY {
            return Err(Error::Input(format!("--delay must be at most {LONGEST_DELAY}")));
        }
        if self.replay.threads == Some(0) {
            return Err(Error::Input("--threads must be at least 1".into()));
        }
        Ok(())
    }

    /// Rounds by which each label is late.
    pub fn delay(&self) -> u64 {
        self.replay.delay.unwrap_or(0)
    }

    /// The most threads to use. More than the machine has would only wait for each other.
    pub fn threads(&self) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.replay.threads.map_or(cores, |threads| threads.min(cores.max(4)))
    }

    /// Refuses any of the `given` settings that a model saved with these ones cannot take on.
    pub(crate) fn check_resumed_with(&self, given: &Self) -> Result<()> {
        let saved = self.pairs();
        let differs =
            |pair: &(String, Value)| !FREE_ON_RESUMING.contains(&pair.0.as_str()) && !saved.contains(pair);
        let Some((name, value)) = given.pairs().into_iter().find(differs) else { return Ok(()) };
        let then = saved.iter().find(|pair| pair.0 == name);
        let then =
            then.map_or("without it".into(), |pair| format!("with {}", flags(&name, &pair.1).join(" ")));
        Err(Error::Input(format!(
            "{} cannot be set on resuming: the model was fitted {then}; leave it out, or fit afresh",
            flags(&name, &value).join(" ")
        )))
    }
}

fn flags(name: &str, value: &Value) -> Vec<String> {
    fn words(value: &Value) -> Vec<String> {
        match value {
            Value::Null => Vec::new(),
            Value::Bool(on) => vec![if *on { "on" } else { "off" }.into()],
            Value::Number(number) => vec![number.to_string()],
            Value::String(text) => vec![text.clone()],
            Value::Array(items) => items.iter().flat_map(words).collect(),
            Value::Object(entries) => entries
                .iter()
                .flat_map(|(key, value)| words(value).into_iter().map(move |word| format!("{key}={word}")))
                .collect(),
        }
    }
    words(value).into_iter().map(|word| format!("--{}={word}", name.replace('_', "-"))).collect()
}
