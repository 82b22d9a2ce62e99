//! A network of sites in this process: what users fit, save and resume.

mod fit;
mod rows;
mod state;
mod stream;

use std::sync::Arc;

use halk_core::{Agent, SiteSpec};
use halk_table::{Coordinates, Source, Table};

use crate::graph::Layout;
use crate::replay::{Progress, Replay};
use crate::{Blueprint, Graph, Model, Result, Settings, Traffic};
use state::Snapshot;
use stream::Stream;

pub use fit::{Observer, Played};

/// Builds the agent of the site at an index in the graph. See [`Network::with_agents`].
pub type AgentBuilder =
    Arc<dyn Fn(&Graph, usize, SiteSpec) -> std::result::Result<Agent, halk_core::Error> + Send + Sync>;

/// Sites that learn together, replayed in this process.
///
/// The last round stays open until a later time arrives or [`flush`](Self::flush) is called, so results do not
/// depend on how the data was cut into tables. Summaries and models are made as if it had ended.
pub struct Network {
    blueprint: Blueprint,
    builder: AgentBuilder,
    replay: Replay,
    stream: Stream,
    /// Every class so far, sorted. `None` in regression.
    classes: Option<Vec<String>>,
    /// The state to go back to, when the open round was ended only to look at the result.
    reopen: Option<Snapshot>,
    /// The functions, until the next row changes them.
    model: Option<Arc<Model>>,
    buffers: rows::Buffers,
}

impl std::fmt::Debug for Network {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Network").field("blueprint", &self.blueprint).finish_non_exhaustive()
    }
}

impl Network {
    /// A network that has seen nothing.
    pub fn new(blueprint: Blueprint) -> Result<Self> {
        Self::with_agents(blueprint, standard_agents())
    }

    /// A network whose agents you build: change the [`SiteSpec`] to supply a kernel, a loss or proximities,
    /// or pass a whole learner to [`Agent::with_learner`].
    pub fn with_agents(blueprint: Blueprint, builder: AgentBuilder) -> Result<Self> {
        let agents = build_agents(&blueprint, &builder)?;
        let delay = blueprint.settings.delay();
        let mut classes = blueprint.classifies().then(|| blueprint.schema.classes().to_vec());
        classes.iter_mut().for_each(|classes| classes.sort());
        Ok(Self {
            replay: Replay::new(agents, &blueprint, Progress::default()),
            stream: Stream::new(delay),
            blueprint,
            builder,
            classes,
            reopen: None,
            model: None,
            buffers: rows::Buffers::default(),
        })
    }

    /// Reads a table, and builds a new network for it.
    pub fn open(sources: &[Source], settings: &Settings) -> Result<(Self, Table)> {
        settings.check()?;
        let table = Table::open(sources, &settings.table, None)?;
        Ok((Self::new(Blueprint::for_table(settings, &table)?)?, table))
    }

    /// Reads more data for this network. Of `settings`, those that say how files are written count, and
    /// `sites` or `edges` replace the graph. Any other must be as it was.
    pub fn open_more(&mut self, sources: &[Source], settings: &Settings) -> Result<Table> {
        settings.check()?;
        self.blueprint.settings.check_resumed_with(settings)?;
        let table = Table::open(
            sources,
            &self.blueprint.reading_options(&settings.table),
            Some(&self.blueprint.schema),
        )?;
        self.set_threads(settings.replay.threads);
        let layout = Layout::read(settings)?;
        if !layout.is_empty() {
            self.redraw(&layout, table.sites(), table.coordinates())?;
            let graph = &mut self.blueprint.settings.graph;
            (graph.sites, graph.edges) = (settings.graph.sites.clone(), settings.graph.edges.clone());
        }
        Ok(table)
    }

    /// The settings, schema and graph.
    pub fn blueprint(&self) -> &Blueprint {
        &self.blueprint
    }

    /// Each site's agent, in the graph's order.
    pub fn agents(&self) -> &[Agent] {
        &self.replay.agents
    }

    /// Every class so far, sorted. `None` in regression.
    pub fn classes(&self) -> Option<&[String]> {
        self.classes.as_deref()
    }

    /// The messages sent since the network began.
    pub fn traffic(&self) -> Traffic {
        self.replay.traffic()
    }

    /// The state that turns rows into features.
    pub fn encoder(&self) -> &halk_table::Encoder {
        &self.stream.encoder
    }

    /// The latest time of a site's rows so far.
    pub fn latest(&self, site: usize) -> Option<i64> {
        self.stream.latest(site)
    }

    /// Sets the most threads to use. `None` is all cores.
    pub fn set_threads(&mut self, threads: Option<usize>) {
        self.blueprint.settings.replay.threads = threads;
    }

    /// Ends the open round, and lets every delayed label arrive.
    pub fn flush(&mut self) -> Result<()> {
        self.reopen = None;
        self.stream.close();
        self.replay.flush()
    }

    pub(crate) fn labels_waiting(&self) -> u64 {
        self.replay.waiting() as u64
    }

    /// Lets any of these sites that is new join. The links among the others stay as they are.
    fn welcome(&mut self, sites: &[String], places: Option<&Coordinates>) -> Result<()> {
        if sites.iter().all(|site| self.blueprint.graph.find(site).is_some()) {
            return Ok(());
        }
        self.redraw(&Layout::default(), sites, places)
    }

    fn redraw(&mut self, layout: &Layout, sites: &[String], places: Option<&Coordinates>) -> Result<()> {
        self.wake()?;
        let mut blueprint = self.blueprint.clone();
        let earlier = &self.blueprint.graph;
        let (mut graph, linking) = layout.graph(&blueprint.settings, earlier, sites, places)?;
        if !layout.is_empty() {
            blueprint.linking = linking;
        } else if blueprint.linking == crate::graph::BY_EDGES {
            // Nothing says whom a site should join when the edges do not name it.
            graph = earlier.clone();
            sites.iter().for_each(|site| _ = graph.add_site(site));
        } else {
            graph.keep_links_of(earlier);
        }
        if graph == *earlier {
            return Ok(());
        }
        blueprint.graph = graph;
        let mut agents = build_agents(&blueprint, &self.builder)?;
        for (site, (agent, old)) in agents.iter_mut().zip(&self.replay.agents).enumerate() {
            agent.restore(&old.save(), Some(&blueprint.graph.previous_links(site, earlier)))?;
        }
        self.replay = Replay::new(agents, &blueprint, self.replay.progress());
        self.blueprint = blueprint;
        Ok(())
    }

    /// The index of a class among all so far, added if it is new.
    fn class_index(&mut self, class: &str) -> usize {
        let classes = self.classes.get_or_insert_default();
        classes.binary_search_by(|other| other.as_str().cmp(class)).unwrap_or_else(|at| {
            classes.insert(at, class.to_owned());
            at
        })
    }
}

fn standard_agents() -> AgentBuilder {
    Arc::new(|_, _, spec| Agent::new(&spec))
}

fn build_agents(blueprint: &Blueprint, builder: &AgentBuilder) -> Result<Vec<Agent>> {
    blueprint.specs().enumerate().map(|(site, spec)| Ok(builder(&blueprint.graph, site, spec)?)).collect()
}
