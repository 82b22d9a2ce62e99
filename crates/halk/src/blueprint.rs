//! What is fixed about a network: its settings, its schema and its graph.

use std::sync::Arc;

use halk_core::{LinkSpec, Options, SiteSpec};
use halk_table::{Coordinates, Schema, Table, TableOptions, Task};
use serde::{Deserialize, Serialize};

use crate::graph::Layout;
use crate::{Graph, Result, Settings};

/// Everything from which a network's agents are built, in a replay or on live nodes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blueprint {
    /// The settings, with the method spelled out.
    pub settings: Settings,
    /// What the columns mean.
    pub schema: Schema,
    /// The sites and their links.
    pub graph: Graph,
    /// A sentence on how the links were chosen.
    pub linking: String,
}

impl Blueprint {
    /// The blueprint for a table's schema and sites.
    pub fn for_table(settings: &Settings, table: &Table) -> Result<Self> {
        Self::new(settings, table.schema().clone(), table.sites(), table.coordinates())
    }

    /// The blueprint when there is no table. The settings name the features, and their files may name more sites.
    pub fn declare(settings: &Settings, sites: &[String]) -> Result<Self> {
        let mut sites = sites.to_vec();
        sites.sort();
        Self::new(settings, Schema::declare(&settings.table)?, &sites, None)
    }

    fn new(
        settings: &Settings,
        schema: Schema,
        sites: &[String],
        places: Option<&Coordinates>,
    ) -> Result<Self> {
        settings.check()?;
        let (graph, linking) = Layout::read(settings)?.graph(settings, &Graph::default(), sites, places)?;
        settings.faults.check(Some(&graph).filter(|_| !sites.is_empty()))?;
        let mut settings = settings.clone();
        // A saved model must not change its method if the default ever does.
        settings.learner.method = Some(settings.learner.method());
        Ok(Self { settings, schema, graph, linking })
    }

    /// How to read further files: as `given`, and otherwise as the first ones were read.
    pub(crate) fn reading_options(&self, given: &TableOptions) -> TableOptions {
        let saved = &self.settings.table;
        let (encoding, decimal) =
            (given.encoding.clone().or(saved.encoding.clone()), given.decimal.or(saved.decimal));
        TableOptions { encoding, decimal, ..given.clone() }
    }

    /// Whether the labels are classes.
    pub fn classifies(&self) -> bool {
        self.schema.task() == Task::Classify
    }

    /// The description of each site, in the graph's order. A site's seed comes from its name, so it
    /// does not depend on which other sites there are.
    pub fn specs(&self) -> impl Iterator<Item = SiteSpec> {
        let options = Arc::new(self.settings.learner.clone());
        let constrained = self.graph.has_tolerances();
        self.graph.sites().iter().map(move |site| SiteSpec {
            links: site
                .neighbours
                .iter()
                .map(|link| LinkSpec { tolerance: link.tolerance, ..LinkSpec::default() })
                .collect(),
            constrained,
            ..Self::lone_spec(&self.schema, &options, &site.name)
        })
    }

    /// The description of the site with this name, before it has links.
    pub fn lone_spec(schema: &Schema, options: &Arc<Options>, name: &str) -> SiteSpec {
        SiteSpec {
            width: schema.width(),
            classes: (schema.task() == Task::Classify).then(|| schema.classes().to_vec()),
            bounds: schema.target_bounds(),
            seed: options.seed.unwrap_or(0).rotate_left(32) ^ u64::from(crc32fast::hash(name.as_bytes())),
            options: options.clone(),
            ..SiteSpec::default()
        }
    }
}
