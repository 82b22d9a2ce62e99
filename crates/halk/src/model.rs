//! Learned functions, and the model file that holds them.
//!
//! The file's sections are a JSON header, the functions, the engine's state, and one state per site. The first
//! two are all that predicting needs. `docs/formats.md` gives the details.

use std::path::Path;

use halk_core::{Prediction, SiteFunction};
use halk_table::{Batch, Encoder, Source, Table, TableOptions, nearest_name};
use serde::{Deserialize, Serialize};

use crate::container::Format;
use crate::summary::{LinkSummary, SiteState};
use crate::{Answer, Answers, Blueprint, Error, Result};

pub(crate) const FORMAT: Format = Format { name: "model", magic: *b"HALKMODL", version: 1 };

#[derive(Debug, Serialize, Deserialize)]
struct Header {
    blueprint: Blueprint,
    classes: Option<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Learned {
    sites: Vec<SiteState>,
    links: Vec<halk_core::LinkStatus>,
    encoder: Encoder,
    /// `None` for a function supplied from Rust, in a file.
    functions: Vec<Option<SiteFunction>>,
}

/// Each site's learned function. It predicts, and learns nothing.
#[derive(Debug)]
pub struct Model {
    header: Header,
    learned: Learned,
}

/// A decoded file: the model, and the sections that resuming needs.
pub(crate) struct Parts<'a> {
    pub model: Model,
    pub state: Vec<&'a [u8]>,
}

impl Model {
    pub(crate) fn new(network: &crate::Network, functions: Vec<SiteFunction>) -> Self {
        let (agents, graph) = (network.agents(), &network.blueprint().graph);
        let sites = agents.iter().zip(&functions).map(|(agent, function)| SiteState {
            learned: agent.counts().learned,
            atoms: function.function.atoms().len(),
            flagged: agent.status().flagged,
        });
        let links =
            graph.pairs().filter_map(|(from, to)| Some(agents[to].link_status(graph.link(to, from)?)));
        Self {
            header: Header {
                blueprint: network.blueprint().clone(),
                classes: network.classes().map(<[String]>::to_vec),
            },
            learned: Learned {
                sites: sites.collect(),
                links: links.collect(),
                encoder: network.encoder().clone(),
                functions: functions.into_iter().map(Some).collect(),
            },
        }
    }

    /// Reads the functions of a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&FORMAT.read(path.as_ref())?, &path.as_ref().display().to_string())
    }

    /// The same from a file's content. `origin` is what messages call it.
    pub fn from_bytes(bytes: &[u8], origin: &str) -> Result<Self> {
        Ok(Self::decode(bytes, origin)?.model)
    }

    pub(crate) fn decode<'a>(bytes: &'a [u8], origin: &str) -> Result<Parts<'a>> {
        let (_, sections) = FORMAT.decode(bytes, origin)?;
        let [header, learned, state @ ..] = &sections[..] else { return Err(FORMAT.damaged(origin)) };
        let header = serde_json::from_slice(header).ok();
        let model =
            header.zip(postcard::from_bytes(learned).ok()).map(|(header, learned)| Self { header, learned });
        let model = model.filter(Self::is_whole).ok_or_else(|| FORMAT.damaged(origin))?;
        Ok(Parts { model, state: state.to_vec() })
    }

    fn is_whole(&self) -> bool {
        let (Blueprint { graph, schema, settings, .. }, learned) = (self.blueprint(), &self.learned);
        [learned.sites.len(), learned.functions.len()] == [graph.sites().len(); 2]
            && learned.links.len() == graph.links()
            && learned.functions.iter().flatten().all(|function| function.is_whole(schema.width()))
            && self.classes().is_some() == self.blueprint().classifies()
            && settings.check().is_ok()
    }

    pub(crate) fn sections(&self) -> Result<[Vec<u8>; 2]> {
        let Learned { sites, links, encoder, functions } = &self.learned;
        let learned = postcard::to_stdvec(&self.learned).or_else(|_| {
            // Functions made of the caller's own code cannot be written, but the state to resume from can.
            postcard::to_stdvec(&(sites, links, encoder, vec![None::<SiteFunction>; functions.len()]))
        });
        let failed =
            |error: &dyn std::fmt::Display| Error::Failed(format!("cannot encode the model: {error}"));
        Ok([
            serde_json::to_vec(&self.header).map_err(|error| failed(&error))?,
            learned.map_err(|error| failed(&error))?,
        ])
    }

    /// The settings, schema and graph.
    pub fn blueprint(&self) -> &Blueprint {
        &self.header.blueprint
    }

    /// Every class, sorted. `None` in regression.
    pub fn classes(&self) -> Option<&[String]> {
        self.header.classes.as_deref()
    }

    /// The state of each site, in the graph's order.
    pub fn sites(&self) -> &[SiteState] {
        &self.learned.sites
    }

    /// The state of each link.
    pub fn links(&self) -> impl Iterator<Item = LinkSummary> {
        let graph = &self.blueprint().graph;
        let name = |site: usize| graph.sites()[site].name.clone();
        let links = graph.pairs().zip(&self.learned.links);
        links.map(move |((from, to), status)| LinkSummary { from: name(from), to: name(to), status: *status })
    }

    /// The function of the site with this name.
    pub fn function(&self, site: &str) -> Result<&SiteFunction> {
        let graph = &self.blueprint().graph;
        let index = graph.find(site).ok_or_else(|| {
            let nearest = nearest_name(site, graph.sites().iter().map(|site| site.name.as_str()));
            let hint = nearest.map_or(String::new(), |name| format!("; did you mean {name:?}?"));
            Error::Input(format!("the model has no site {site:?}{hint}"))
        })?;
        self.learned.functions[index].as_ref().ok_or_else(|| {
            Error::Input(
                "this model uses a kernel or learner from a Rust program, and only that program can run it"
                    .into(),
            )
        })
    }

    /// Reads a table to be predicted. Of `options`, those that say how files are written count.
    pub fn open(&self, sources: &[Source], options: &TableOptions) -> Result<Table> {
        let blueprint = self.blueprint();
        let table = Table::open_to_predict(sources, &blueprint.reading_options(options), &blueprint.schema)?;
        table.sites().iter().try_for_each(|site| self.function(site).map(drop))?;
        Ok(table)
    }

    /// Calls `each` with the input position and the answer of every row that has a site, in time order.
    /// Returns the table's warnings, and one for any wild values.
    pub fn predict(
        &self,
        table: &Table,
        mut each: impl FnMut(u64, Answer<'_>) -> Result<()>,
    ) -> Result<Vec<String>> {
        let functions = table.sites().iter().map(|site| self.function(site)).collect::<Result<Vec<_>>>()?;
        let (mut batch, mut prediction, mut answers) =
            (Batch::default(), Prediction::default(), Answers::default());
        let mut encoder = self.learned.encoder.clone();
        let mut batches = table.batches(&mut encoder)?;
        let mut wild = vec![0; table.schema().width()];
        while batches.fill(&mut batch)? {
            for (row, (site, position)) in batch.sites.iter().zip(&batch.rows).enumerate() {
                let function = functions[*site as usize];
                function.predict(batch.features_of(row), &mut prediction);
                for ((count, given), used) in
                    wild.iter_mut().zip(batch.features_of(row)).zip(&prediction.input)
                {
                    *count += u64::from(used.is_nan() && !given.is_nan());
                }
                answers.reset(self.classes());
                answers.push(
                    &prediction,
                    false,
                    function.classes.as_deref().unwrap_or_default(),
                    self.classes(),
                );
                each(*position, answers.get(0))?;
            }
        }
        Ok(table
            .warnings()
            .iter()
            .cloned()
            .chain(crate::remarks::on_wild_features(self.blueprint(), &wild))
            .collect())
    }
}
