//! What `halk cluster` and its nodes say to each other over pipes. Messages between sites go over Zenoh.

use std::io::{self, Read, Write};

use halk::{Answers, Traffic};
use halk_core::learner::encode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// One node's rows of a batch. The fields are those of [`halk::Rounds`], with the node's own numbers for sites.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Share {
    pub features: Vec<f64>,
    pub site: Vec<u32>,
    pub round: Vec<u64>,
    pub label: Vec<f64>,
    pub classes: Option<Vec<String>>,
    /// Every round of the batch, since a node takes part in those where it has no row too.
    pub all_rounds: Vec<u64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Order {
    Play(Share),
    Finish,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Outcome {
    /// The node hears all of its peers.
    Ready,
    Played(Answers),
    Finished(Vec<serde_bytes::ByteBuf>, Traffic),
    Failed {
        reason: String,
        is_usage: bool,
    },
}

pub(super) fn write(pipe: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = encode(value);
    pipe.write_all(&(bytes.len() as u64).to_le_bytes())?;
    pipe.write_all(&bytes)?;
    pipe.flush()
}

/// The next value, or `None` once the pipe has closed.
pub(super) fn read<T: DeserializeOwned>(pipe: &mut impl Read) -> Option<T> {
    let (mut length, mut bytes) = ([0; 8], Vec::new());
    pipe.read_exact(&mut length).ok()?;
    pipe.take(u64::from_le_bytes(length)).read_to_end(&mut bytes).ok()?;
    postcard::from_bytes(&bytes).ok()
}
