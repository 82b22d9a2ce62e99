//! Which sites exist, and which are neighbours.

mod build;
mod names;
mod nearest;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

pub(crate) use build::Layout;
pub use build::{BY_EDGES, GraphOptions};
pub(crate) use names::look_alike;

/// The most sites in one network.
pub const MOST_SITES: usize = 100_000;
/// The most links, counting each direction, in one network.
pub const MOST_LINKS: usize = 4_000_000;

/// Where a site is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Place {
    /// On the Earth, in degrees.
    Globe {
        /// North of the equator.
        lat: f64,
        /// East of Greenwich.
        lon: f64,
    },
    /// On a plane, in any one unit.
    Plane {
        /// To the right.
        x: f64,
        /// Upward.
        y: f64,
    },
}

/// One of a site's neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Neighbour {
    /// The neighbour's index in the graph.
    pub site: usize,
    /// γ of the link from the neighbour to this site, if it has its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
}

/// A site in a graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// Its name, as in the data.
    pub name: String,
    /// Its coordinates, if known.
    pub place: Option<Place>,
    /// Its neighbours, by rising index. A link's number is its position here.
    pub neighbours: Vec<Neighbour>,
}

/// Sites and the edges between them. Every edge is a link in each direction.
///
/// ```
/// let mut graph = halk::Graph::default();
/// let (a, b) = (graph.add_site("a"), graph.add_site("b"));
/// graph.connect(a, b);
/// assert_eq!(graph.link(a, b), Some(0));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Site>", into = "Vec<Site>")]
pub struct Graph {
    sites: Vec<Site>,
    index: HashMap<String, usize>,
}

impl Graph {
    /// The sites, in the order in which they joined.
    pub fn sites(&self) -> &[Site] {
        &self.sites
    }

    /// The index of the site with this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.index.get(name).copied()
    }

    /// The number, among the links of `site`, of the one to `neighbour`.
    pub fn link(&self, site: usize, neighbour: usize) -> Option<usize> {
        self.sites[site].neighbours.binary_search_by_key(&neighbour, |other| other.site).ok()
    }

    /// The number of links, counting each direction.
    pub fn links(&self) -> usize {
        self.sites.iter().map(|site| site.neighbours.len()).sum()
    }

    /// Every link, as the indices of the sites that it goes from and to.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.sites
            .iter()
            .enumerate()
            .flat_map(|(from, site)| site.neighbours.iter().map(move |to| (from, to.site)))
    }

    /// Whether any link has a tolerance of its own.
    pub fn has_tolerances(&self) -> bool {
        self.sites.iter().flat_map(|site| &site.neighbours).any(|link| link.tolerance.is_some())
    }

    /// Adds a site with no links, unless it exists. Returns its index.
    pub fn add_site(&mut self, name: &str) -> usize {
        self.find(name).unwrap_or_else(|| {
            self.index.insert(name.to_owned(), self.sites.len());
            self.sites.push(Site { name: name.to_owned(), place: None, neighbours: Vec::new() });
            self.sites.len() - 1
        })
    }

    /// Makes two different sites neighbours, unless they are.
    pub fn connect(&mut self, a: usize, b: usize) {
        for (site, other) in [(a, b), (b, a)] {
            let neighbours = &mut self.sites[site].neighbours;
            if let (Err(at), true) = (neighbours.binary_search_by_key(&other, |other| other.site), a != b) {
                neighbours.insert(at, Neighbour { site: other, tolerance: None });
            }
        }
    }

    /// Sets γ of the link from one site to its neighbour.
    pub fn set_tolerance(&mut self, from: usize, to: usize, tolerance: Option<f64>) {
        if let Some(link) = self.link(to, from) {
            self.sites[to].neighbours[link].tolerance = tolerance;
        }
    }

    /// For each link of `site`, its number in an `earlier` graph, as [`halk_core::Agent::restore`] wants it.
    pub fn previous_links(&self, site: usize, earlier: &Self) -> Vec<Option<usize>> {
        let then = |site: usize| earlier.find(&self.sites[site].name);
        self.sites[site].neighbours.iter().map(|other| earlier.link(then(site)?, then(other.site)?)).collect()
    }
}

impl From<Graph> for Vec<Site> {
    fn from(graph: Graph) -> Self {
        graph.sites
    }
}

impl TryFrom<Vec<Site>> for Graph {
    type Error = &'static str;

    fn try_from(sites: Vec<Site>) -> Result<Self, Self::Error> {
        let index: HashMap<_, _> =
            sites.iter().enumerate().map(|(index, site)| (site.name.clone(), index)).collect();
        let graph = Self { sites, index };
        let sound = |(index, site): (usize, &Site)| {
            let mutual = |other: usize| {
                other != index && other < graph.sites.len() && graph.link(other, index).is_some()
            };
            site.neighbours.is_sorted_by(|a, b| a.site < b.site)
                && site.neighbours.iter().all(|other| mutual(other.site))
        };
        let sound = graph.index.len() == graph.sites.len() && graph.sites.iter().enumerate().all(sound);
        if sound { Ok(graph) } else { Err("sites must have different names, and links must go both ways") }
    }
}
