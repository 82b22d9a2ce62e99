//! From the settings and the data's sites to a graph.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use clap::Args;
use halk_table::{Coordinates, Edge, Geometry, Source, read_edges, read_sites};
use serde::{Deserialize, Serialize};

use super::names::look_alike;
use super::{Graph, MOST_LINKS, MOST_SITES, Place};
use crate::{Error, Result, Settings};

/// The default number of neighbours.
const NEIGHBOURS: usize = 8;
/// With nothing to go by, this many sites or fewer are all linked.
const ALL_LINKED: usize = 16;

/// How a graph made from edges is described.
pub const BY_EDGES: &str = "sites are linked as the edges say";

/// Which sites are linked.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Args)]
#[serde(default)]
#[command(next_help_heading = "Network")]
pub struct GraphOptions {
    /// Coordinates, as site,lat,lon or site,x,y; each site links to its nearest
    #[arg(long, value_name = "FILE")]
    pub sites: Option<PathBuf>,
    /// How many nearest sites each links to; 0 learns alone [default: 8]
    #[arg(long, value_name = "K", alias = "neighbors")]
    pub neighbours: Option<usize>,
    /// Edges, as from,to and an optional tolerance; each makes a link both ways
    #[arg(long, value_name = "FILE")]
    pub edges: Option<PathBuf>,
    /// Coordinates that are already in memory, in place of `sites`.
    #[arg(skip)]
    #[serde(skip)]
    pub sites_table: Option<Source>,
    /// Edges that are already in memory, in place of `edges`.
    #[arg(skip)]
    #[serde(skip)]
    pub edges_table: Option<Source>,
}

/// What the user's files say about the network.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    coordinates: Option<Coordinates>,
    edges: Option<Vec<Edge>>,
}

impl Layout {
    pub fn read(settings: &Settings) -> Result<Self> {
        let GraphOptions { sites, edges, sites_table, edges_table, .. } = &settings.graph;
        let source =
            |table: &Option<Source>, path: &Option<PathBuf>| table.clone().or(path.clone().map(Source::path));
        Ok(Self {
            coordinates: source(sites_table, sites)
                .map(|source| read_sites(&source, &settings.table))
                .transpose()?,
            edges: source(edges_table, edges)
                .map(|source| read_edges(&source, &settings.table))
                .transpose()?,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.coordinates.is_none() && self.edges.is_none()
    }

    /// Each site that the files name, and where.
    fn declared(&self) -> impl Iterator<Item = (&String, &halk_table::Place)> {
        let placed =
            self.coordinates.iter().flat_map(|known| &known.sites).map(|site| (&site.site, &site.place));
        let linked =
            self.edges.iter().flatten().flat_map(|edge| [(&edge.from, &edge.place), (&edge.to, &edge.place)]);
        linked.chain(placed)
    }

    /// Builds the graph of the `earlier` sites, which keep their indices, those `with_rows`, and the declared ones.
    /// Also returns a sentence on how they were linked.
    pub fn graph(
        &self,
        settings: &Settings,
        earlier: &Graph,
        with_rows: &[String],
        from_table: Option<&Coordinates>,
    ) -> Result<(Graph, String)> {
        let mut graph = Graph::default();
        for site in &earlier.sites {
            let index = graph.add_site(&site.name);
            graph.sites[index].place = site.place;
        }
        let names: BTreeSet<_> = with_rows.iter().chain(self.declared().map(|(name, _)| name)).collect();
        names.into_iter().for_each(|name| _ = graph.add_site(name));
        let (sites, asked) = (graph.sites.len(), settings.graph.neighbours);
        let count = asked.unwrap_or(NEIGHBOURS).min(sites.saturating_sub(1));
        if sites > MOST_SITES || sites * count > MOST_LINKS {
            return Err(Error::Input(format!(
                "{sites} sites with --neighbours {count} pass the limit of {MOST_SITES} sites and {MOST_LINKS} links"
            )));
        }
        if let Some(coordinates) = self.coordinates.as_ref().or(from_table) {
            graph.locate(coordinates);
        }
        let how = if count == 0 {
            "each site learns alone".into()
        } else if let Some(edges) = &self.edges {
            graph.connect_edges(edges)?;
            BY_EDGES.into()
        } else if graph.sites.iter().any(|site| site.place.is_some()) {
            graph.connect_nearest(count);
            format!("each site is linked to its {count} nearest")
        } else if count == sites - 1 || (asked.is_none() && sites <= ALL_LINKED) {
            (0..sites).for_each(|a| (0..a).for_each(|b| graph.connect(a, b)));
            "no --sites or --edges were given, so all sites are linked".into()
        } else {
            let degree = graph.connect_at_random(count, settings.learner.seed.unwrap_or(0));
            format!(
                "no --sites or --edges were given, so each site is linked to {degree} others, drawn with --seed"
            )
        };
        if count > 0 {
            self.refuse_slips(&graph, earlier, with_rows)?;
        }
        Ok((graph, how))
    }

    /// A declared site with no rows, beside a similar name that has rows and no links, is one site mistyped.
    fn refuse_slips(&self, graph: &Graph, earlier: &Graph, with_rows: &[String]) -> Result<()> {
        let is_unlinked =
            |name: &&String| graph.find(name).is_some_and(|site| graph.sites[site].neighbours.is_empty());
        let unlinked: Vec<_> = with_rows.iter().filter(is_unlinked).take(100).collect();
        let idle = self
            .declared()
            .filter(|(name, _)| with_rows.binary_search(name).is_err() && earlier.find(name).is_none());
        for (name, place) in idle.take(10_000) {
            if let Some(similar) = unlinked.iter().find(|other| look_alike(name, other)) {
                let message = format!(
                    "site {name:?} has no rows, and the data's site {similar:?} has no links; did you mean {similar:?}?"
                );
                return Err(place.clone().error(message).into());
            }
        }
        match self.declared().next() {
            Some((name, place))
                if !with_rows.is_empty()
                    && unlinked.len() == with_rows.len()
                    && earlier.sites.is_empty()
                    && graph.links() > 0 =>
            {
                let message = format!(
                    "none of the sites here, such as {name:?}, is among the data's, such as {:?}; check the names and --site",
                    with_rows[0]
                );
                Err(place.clone().error(message).into())
            }
            _ => Ok(()),
        }
    }
}

impl Graph {
    fn locate(&mut self, coordinates: &Coordinates) {
        for site in &coordinates.sites {
            let ([a, b], index) = (site.position, self.add_site(&site.site));
            self.sites[index].place = Some(match coordinates.geometry {
                Geometry::Sphere => Place::Globe { lat: a, lon: b },
                Geometry::Plane => Place::Plane { x: a, y: b },
            });
        }
    }

    fn connect_edges(&mut self, edges: &[Edge]) -> Result<()> {
        let mut given = HashMap::new();
        for edge in edges {
            let (from, to) = (self.add_site(&edge.from), self.add_site(&edge.to));
            self.connect(from, to);
            if given.insert((from, to), edge.tolerance).is_some_and(|first| first != edge.tolerance) {
                return Err(edge
                    .place
                    .clone()
                    .error("this link appears earlier with another tolerance")
                    .into());
            }
        }
        for (&(from, to), tolerance) in &given {
            let reverse = given.get(&(to, from)).copied().flatten();
            self.set_tolerance(from, to, tolerance.or(reverse));
            self.set_tolerance(to, from, reverse.or(*tolerance));
        }
        Ok(())
    }

    /// A ring in shuffled order, which is connected, with chords of random lengths. Returns the degree.
    fn connect_at_random(&mut self, degree: usize, seed: u64) -> usize {
        let (sites, mut rng) = (self.sites.len(), fastrand::Rng::with_seed(seed));
        let mut order: Vec<_> = (0..sites).collect();
        let mut lengths: Vec<_> = (1..sites.div_ceil(2)).collect();
        // Drawing 32-bit numbers gives the same graph on every platform.
        order.sort_by_cached_key(|_| rng.u32(..));
        lengths[1..].sort_by_cached_key(|_| rng.u32(..));
        lengths.truncate(degree.div_ceil(2));
        for (position, length) in
            (0..sites).flat_map(|position| lengths.iter().map(move |length| (position, length)))
        {
            self.connect(order[position], order[(position + length) % sites]);
        }
        2 * lengths.len()
    }

    /// Keeps the links among the sites of an `earlier` graph as they were, and those of newer sites as they are.
    pub(crate) fn keep_links_of(&mut self, earlier: &Self) {
        for (site, then) in self.sites.iter_mut().zip(&earlier.sites) {
            site.neighbours.retain(|other| other.site >= earlier.sites.len());
            site.neighbours.splice(..0, then.neighbours.iter().copied());
        }
    }
}
