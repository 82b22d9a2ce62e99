//! The state as a checkpoint file.
//!
//! The sections are the [`Recipe`] in JSON, then in postcard the progress with the sites that owe a step, and
//! one for each site.

use std::collections::BTreeMap;
use std::path::Path;

use halk::container::Format;
use halk_core::learner::{decode, encode};
use halk_table::{Encoder, Row};
use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use super::{Book, Progress, State, misfit};
use crate::Result;
use crate::host::{Host, Placement};
use crate::recipe::Recipe;

pub(crate) const CHECKPOINT: Format = Format { name: "checkpoint", magic: *b"HALKNODE", version: 1 };

/// One site, apart from any node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SavedSite {
    /// The links that the agent had when it was saved.
    pub placement: Placement,
    #[serde(with = "serde_bytes")]
    agent: Vec<u8>,
    book: Book,
}

impl SavedSite {
    /// A site that has learned its rows up to the time `latest` in a backtest.
    pub fn new(placement: Placement, agent: Vec<u8>, latest: Option<i64>) -> Self {
        Self { placement, agent, book: Book { ledger: Ledger::after(latest), ..Book::default() } }
    }
}

impl State {
    /// A state with these sites, each going on from what `saved` gives for its name.
    pub fn new(
        recipe: Recipe,
        encoder: Encoder,
        remember: usize,
        placements: &[Placement],
        mut saved: impl FnMut(&str) -> Option<SavedSite>,
    ) -> Result<Self> {
        let sites = placements.iter().map(|placement| Ok((placement.clone(), saved(&placement.name))));
        Self::assemble(recipe, Progress { encoder, remember, ..Progress::default() }, sites)
    }

    fn assemble(
        recipe: Recipe,
        progress: Progress,
        sites: impl Iterator<Item = Result<(Placement, Option<SavedSite>)>>,
    ) -> Result<Self> {
        let (mut placements, mut agents, mut books) = (Vec::new(), Vec::new(), Vec::new());
        for site in sites {
            let (placement, saved) = site?;
            agents.push(
                recipe.agent(&placement, saved.as_ref().map(|saved| (&saved.placement, &saved.agent[..])))?,
            );
            placements.push(placement);
            books.push(saved.map(|saved| saved.book).unwrap_or_default());
        }
        let mut row = Row::new(&recipe.schema);
        row.set_decimal(recipe.decimal);
        Ok(Self {
            recipe,
            host: Host::new(placements, agents),
            books,
            progress,
            row,
            spare: Vec::new(),
            frozen: Default::default(),
        })
    }

    pub fn encoder(&self) -> &Encoder {
        &self.progress.encoder
    }

    pub fn saved_sites(&self) -> impl Iterator<Item = SavedSite> {
        let sites = self.host.placements.iter().zip(&self.host.agents).zip(&self.books);
        sites.map(|((placement, agent), book)| SavedSite {
            placement: placement.clone(),
            agent: agent.save(),
            book: book.clone(),
        })
    }

    /// Takes on other sites and links. Whatever stays keeps its state. No round may be open.
    pub(super) fn rearrange(&mut self, placements: &[Placement]) -> Result<()> {
        let mut progress = std::mem::take(&mut self.progress);
        let sites = self.saved_sites().chain(progress.retired.drain(..));
        let mut saved: BTreeMap<_, _> = sites.map(|site| (site.placement.name.clone(), site)).collect();
        self.host = Host::default();
        let sites = placements.iter().map(|placement| Ok((placement.clone(), saved.remove(&placement.name))));
        *self = Self::assemble(self.recipe.clone(), progress, sites)?;
        self.progress.retired = saved.into_values().collect();
        Ok(())
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let recipe = serde_json::to_vec(&self.recipe).expect("settings are plain data");
        let head = [recipe, encode(&(&self.progress, self.host.touched()))];
        // The fields of a `SavedSite`, borrowed: a copy of the waiting readings would be the node's peak of memory.
        let sites = self.host.placements.iter().zip(&self.host.agents).zip(&self.books);
        let sites = sites.map(|((placement, agent), book)| {
            encode(&(placement, serde_bytes::ByteBuf::from(agent.save()), book))
        });
        CHECKPOINT.write(path, head.into_iter().chain(sites))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let (bytes, origin) = (CHECKPOINT.read(path)?, path.display().to_string());
        let (_, sections) = CHECKPOINT.decode(&bytes, &origin)?;
        Self::from_sections(&sections).map_err(|_| CHECKPOINT.damaged(&origin))
    }

    fn from_sections(sections: &[&[u8]]) -> Result<Self> {
        let [recipe, progress, sites @ ..] = sections else { return Err(misfit()) };
        let (progress, touched): (Progress, Vec<usize>) = decode(progress)?;
        let recipe = serde_json::from_slice(recipe).map_err(|_| misfit())?;
        let site =
            |bytes: &&[u8]| Ok(decode(bytes).map(|site: SavedSite| (site.placement.clone(), Some(site)))?);
        let mut state = Self::assemble(recipe, progress, sites.iter().map(site))?;
        let (due, width) = (&state.progress.due, state.recipe.schema.width());
        let mut issued = due
            .iter()
            .map(|due| &due.issued)
            .chain(state.books.iter().flat_map(|book| book.ledger.waiting()));
        if issued.any(|issued| [issued.x.len(), issued.prediction.input.len()] != [width; 2])
            || due.iter().map(|due| &due.site).chain(&touched).any(|site| *site >= sites.len())
        {
            return Err(misfit());
        }
        drop(issued);
        touched.into_iter().for_each(|site| state.host.touch(site));
        Ok(state)
    }
}
