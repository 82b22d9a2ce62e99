//! Looking at a network as if its open round had ended, saving it, and taking it up again.

use std::path::Path;
use std::sync::Arc;

use halk_core::Agent;
use halk_core::learner::{decode, encode};
use rayon::prelude::*;

use super::stream::Stream;
use super::{AgentBuilder, Network, standard_agents};
use crate::model::{FORMAT, Parts};
use crate::replay::{Progress, Replay};
use crate::{Error, Model, Result};

/// The agents and the engine, as they are saved.
#[derive(Debug)]
pub(super) struct Snapshot {
    agents: Vec<Vec<u8>>,
    progress: Progress,
}

impl Network {
    /// The learned functions, with every label so far taken into account. The open round stays open.
    pub fn model(&mut self) -> Result<Arc<Model>> {
        if let Some(model) = &self.model {
            return Ok(model.clone());
        }
        if self.replay.waiting() > 0 {
            self.reopen = self.reopen.take().or_else(|| Some(self.snapshot()));
            self.replay.flush()?;
        }
        let model = Model::new(self, self.map_agents(Agent::function));
        Ok(self.model.insert(Arc::new(model)).clone())
    }

    /// Writes a model file, which is replaced whole or not at all.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<()> {
        self.with_sections(|sections| FORMAT.write(path.as_ref(), sections))
    }

    /// The content of a model file.
    pub fn to_bytes(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.with_sections(|sections| {
            FORMAT.encode(sections, &mut bytes).map_err(|error| Error::Failed(error.to_string()))
        })?;
        Ok(bytes)
    }

    /// Reads a model file, to go on exactly where it stopped.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&FORMAT.read(path.as_ref())?, &path.as_ref().display().to_string())
    }

    /// The same from a file's content. `origin` is what messages call it.
    pub fn from_bytes(bytes: &[u8], origin: &str) -> Result<Self> {
        Self::from_bytes_with_agents(bytes, origin, standard_agents())
    }

    /// The same for a network that was made [`with_agents`](Self::with_agents).
    pub fn from_bytes_with_agents(bytes: &[u8], origin: &str, builder: AgentBuilder) -> Result<Self> {
        let Parts { model, state } = Model::decode(bytes, origin)?;
        let (engine, agents) = state.split_first().ok_or_else(|| FORMAT.damaged(origin))?;
        let (stream, progress): (Stream, Progress) = decode(engine).map_err(|_| FORMAT.damaged(origin))?;
        let mut network = Self::with_agents(model.blueprint().clone(), builder)?;
        if agents.len() != network.agents().len()
            || !progress.fits(agents.len(), model.blueprint().schema.width())
        {
            return Err(FORMAT.damaged(origin));
        }
        network.restore(agents, progress).map_err(|_| FORMAT.damaged(origin))?;
        (network.stream, network.classes) = (stream, model.classes().map(<[String]>::to_vec));
        Ok(network)
    }

    fn with_sections(&mut self, write: impl FnOnce(Vec<&[u8]>) -> Result<()>) -> Result<()> {
        let head = self.model()?.sections()?;
        let closed = self.reopen.is_none().then(|| self.snapshot());
        let snapshot = self.reopen.iter().chain(&closed);
        let engine: Vec<_> =
            snapshot.clone().map(|snapshot| encode(&(&self.stream, &snapshot.progress))).collect();
        write(
            head.iter()
                .chain(&engine)
                .chain(snapshot.flat_map(|snapshot| &snapshot.agents))
                .map(Vec::as_slice)
                .collect(),
        )
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot { agents: self.map_agents(Agent::save), progress: self.replay.progress() }
    }

    /// A network in the same state, to try something on.
    pub(super) fn duplicate(&mut self) -> Result<Self> {
        self.wake()?;
        let (mut copy, now) =
            (Self::with_agents(self.blueprint.clone(), self.builder.clone())?, self.snapshot());
        copy.restore(&now.agents, now.progress)?;
        (copy.stream, copy.classes) = (self.stream.clone(), self.classes.clone());
        Ok(copy)
    }

    /// Ends the open round until the next row comes. Delayed labels still wait, as they do not for a model.
    pub(super) fn look_past_round(&mut self) -> Result<()> {
        if self.reopen.is_some() && self.model.is_none() {
            return Ok(());
        }
        self.wake()?;
        self.reopen = Some(self.snapshot());
        self.replay.close()
    }

    /// Gets ready for more rows, by opening the round that was ended for a look.
    #[inline]
    pub(super) fn wake(&mut self) -> Result<()> {
        self.model = None;
        self.reopen.take().map_or(Ok(()), |snapshot| self.restore(&snapshot.agents, snapshot.progress))
    }

    pub(super) fn restore(&mut self, states: &[impl AsRef<[u8]>], progress: Progress) -> Result<()> {
        for (agent, state) in self.replay.agents.iter_mut().zip(states) {
            agent.restore(state.as_ref(), None)?;
        }
        self.replay = Replay::new(std::mem::take(&mut self.replay.agents), &self.blueprint, progress);
        Ok(())
    }

    fn map_agents<T: Send>(&self, job: impl Fn(&Agent) -> T + Sync + Send) -> Vec<T> {
        let agents = &self.replay.agents;
        let threads = if agents.len() < 32 { 1 } else { self.blueprint.settings.threads() };
        match (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build()) {
            Some(Ok(pool)) => pool.install(|| agents.par_iter().map(job).collect()),
            _ => agents.iter().map(job).collect(),
        }
    }
}
