//! What a node learns, and what it starts from.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use halk::{Blueprint, Graph, Network, Settings};
use halk_core::{Agent, LinkSpec, Options, SiteSpec};
use halk_table::{Decimal, Encoder, Schema, TableOptions, Task};
use serde::{Deserialize, Serialize};

use crate::config::{Config, Site};
use crate::host::Placement;
use crate::mesh::terms::Terms;
use crate::state::State;
use crate::state::snapshot::{CHECKPOINT, SavedSite};
use crate::{Result, files};

/// The settings that are frozen in a node's state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub schema: Schema,
    pub options: Arc<Options>,
    pub decimal: Option<Decimal>,
    /// Whether any link of the whole network has a tolerance of its own.
    pub constrained: bool,
}

impl Recipe {
    fn of(Blueprint { settings, schema, graph, .. }: &Blueprint) -> Self {
        let (options, decimal) = (Arc::new(settings.learner.clone()), settings.table.decimal);
        Self { schema: schema.clone(), options, decimal, constrained: graph.has_tolerances() }
    }

    pub fn classifies(&self) -> bool {
        self.schema.task() == Task::Classify
    }

    /// A site's agent: a new one, or one that was saved with these or other links.
    pub fn agent(&self, site: &Placement, saved: Option<(&Placement, &[u8])>) -> Result<Agent> {
        let links =
            site.links.iter().map(|(_, tolerance)| LinkSpec { tolerance: *tolerance, ..LinkSpec::default() });
        let spec = Blueprint::lone_spec(&self.schema, &self.options, &site.name);
        let mut agent =
            Agent::new(&SiteSpec { links: links.collect(), constrained: self.constrained, ..spec })?;
        if let Some((earlier, bytes)) = saved {
            let previous: Vec<_> = site.links.iter().map(|(name, _)| earlier.link(name)).collect();
            agent.restore(bytes, (earlier != site).then_some(&previous))?;
        }
        Ok(agent)
    }

    /// The first setting in which a config's recipe differs from that of a saved state.
    pub fn difference(&self, saved: &Self) -> Option<String> {
        let plainest = |recipe: &Self| Terms::between_nodes(&recipe.schema, &recipe.options);
        let compared = [plainest, Self::every_setting].map(|terms| (terms(self), terms(saved)));
        compared.iter().find_map(|(own, saved)| own.difference(saved, "in this state", "in the config"))
    }

    fn every_setting(&self) -> Terms {
        let constrained = Ok(serde_json::json!({ "constrained": self.constrained }));
        let parts = [serde_json::to_value(&self.schema), serde_json::to_value(&self.options), constrained];
        Terms::of(parts.into_iter().flatten().flat_map(|part| part.as_object().cloned()).flatten().collect())
    }
}

/// The settings that a node has a use for. Its input is always UTF-8.
pub(crate) fn for_nodes(settings: &Settings) -> Settings {
    let table = TableOptions { encoding: None, ..settings.table.clone() };
    Settings { table, learner: settings.learner.clone(), ..Settings::default() }
}

/// What sites have learned before they go live, which may be nothing.
pub(crate) struct Start {
    pub recipe: Recipe,
    encoder: Encoder,
    sites: HashMap<String, SavedSite>,
}

impl Start {
    pub fn load(config: &Config) -> Result<Self> {
        match &config.model {
            Some(path) if is_checkpoint(path) => Ok(Self::of_state(&State::read(path)?)),
            Some(path) => {
                let (start, graph) = Self::of_model(path)?;
                match graph.sites().first() {
                    Some(known) if !config.sites.iter().any(|site| graph.find(&site.name).is_some()) => {
                        let help =
                            format!("name one of its own in the config, as in name = {:?}", known.name);
                        Err(files::fault(path, format!("the model has no site {:?}; {help}", config.name())))
                    }
                    _ => Ok(start),
                }
            }
            None => Self::of_settings(config),
        }
    }

    fn of_settings(config: &Config) -> Result<Self> {
        let fault =
            |cause: &dyn std::fmt::Display| files::fault(&config.file, format!("[settings]: {cause}"));
        let pairs = config
            .settings
            .iter()
            .map(|(name, value)| (name, serde_json::to_value(value).unwrap_or_default()));
        let settings = Settings::from_pairs(pairs).map_err(|cause| fault(&cause))?;
        if settings.graph.sites.is_some() || settings.graph.edges.is_some() {
            return Err(fault(
                &"a node's links are in [[site]] and [[peer]], which halk deploy writes from sites or edges",
            ));
        }
        let used = for_nodes(&settings).pairs();
        if let Some((key, _)) = settings.pairs().iter().find(|pair| pair.0 != "delay" && !used.contains(pair))
        {
            return Err(fault(&format!("{key} is for backtests, and has no effect on a node; remove it")));
        }
        let mut recipe = Recipe::of(&Blueprint::declare(&settings, &[]).map_err(|cause| fault(&cause))?);
        recipe.constrained =
            config.constrained.unwrap_or(config.sites.iter().any(|site| !site.tolerances.is_empty()));
        // Some settings are checked only against a method.
        recipe.agent(&Site::default().placement(), None)?;
        Ok(Self { recipe, encoder: Encoder::new(0), sites: HashMap::new() })
    }

    fn of_state(state: &State) -> Self {
        let sites = state.saved_sites().map(|site| (site.placement.name.clone(), site)).collect();
        Self { recipe: state.recipe.clone(), encoder: state.encoder().clone(), sites }
    }

    pub fn of_model(path: &Path) -> Result<(Self, Graph)> {
        let mut network = Network::load(path)?;
        network.flush()?;
        Ok((Self::of_network(&network), network.blueprint().graph.clone()))
    }

    /// The network must have no open round.
    pub fn of_network(network: &Network) -> Self {
        let saved = |(site, agent): (usize, &Agent)| {
            let placement = Site::of(&network.blueprint().graph, site).placement();
            (placement.name.clone(), SavedSite::new(placement, agent.save(), network.latest(site)))
        };
        let sites = network.agents().iter().enumerate().map(saved).collect();
        Self { recipe: Recipe::of(network.blueprint()), encoder: network.encoder().clone(), sites }
    }

    /// The same settings, and no sites.
    pub fn blank(&self) -> Result<State> {
        self.state(&[], 0)
    }

    /// The state of a node with these sites. One that is not known starts from nothing.
    pub fn state(&self, placements: &[Placement], remember: usize) -> Result<State> {
        let mut encoder = self.encoder.keeping(placements.iter().map(|site| site.name.as_str()));
        encoder.set_delay(0);
        State::new(self.recipe.clone(), encoder, remember, placements, |name| self.sites.get(name).cloned())
    }
}

/// `halk deploy` gives each node its share of a model in the form of a checkpoint.
fn is_checkpoint(path: &Path) -> bool {
    let mut magic = [0; 8];
    std::fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut magic)).is_ok()
        && magic == CHECKPOINT.magic
}
