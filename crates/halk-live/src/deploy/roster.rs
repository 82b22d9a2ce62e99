//! The record of a deployment: its sites, their links, and the nodes that host them.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use halk::Graph;
use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::config::{Config, Peer, Site};
use crate::names::{hashed_slug, slug};
use crate::{Error, Result};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Roster {
    /// What a new node's config starts from.
    pub template: Config,
    #[serde(rename = "node", default)]
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Node {
    pub name: String,
    pub folder: String,
    pub address: Address,
    /// The common name in its certificate. It is empty until one has been issued.
    pub identity: String,
    #[serde(rename = "site")]
    pub sites: Vec<Site>,
}

impl Roster {
    /// Puts each of the graph's sites at an address. Sites at one address share a node.
    pub fn new(template: Config, graph: &Graph, addresses: &[Address]) -> Self {
        let (mut groups, mut group_at) = (Vec::<(&Address, Vec<Site>)>::new(), HashMap::new());
        for (site, address) in addresses.iter().enumerate() {
            let group = *group_at.entry(address).or_insert(groups.len());
            if group == groups.len() {
                groups.push((address, Vec::new()));
            }
            groups[group].1.push(Site::of(graph, site));
        }
        let (mut roster, mut folders) = (Self { template, nodes: Vec::new() }, HashSet::new());
        let mut spare_names =
            (1..).map(|number| format!("node-{number}")).filter(|name| graph.find(name).is_none());
        for (address, sites) in groups {
            let name = if let [only] = &sites[..] {
                only.name.clone()
            } else {
                spare_names.next().unwrap_or_default()
            };
            roster.nodes.push(Node::new(name, address.clone(), sites, &mut folders));
        }
        roster
    }

    /// The index of the node that hosts a site.
    pub fn host_of(&self, site: &str) -> Result<usize> {
        let hosts = |node: &Node| node.sites.iter().any(|hosted| hosted.name == site);
        self.nodes
            .iter()
            .position(hosts)
            .ok_or_else(|| Error::Input(format!("the deployment has no site {site:?}")))
    }

    fn sites_mut(&mut self) -> impl Iterator<Item = &mut Site> {
        self.nodes.iter_mut().flat_map(|node| &mut node.sites)
    }

    /// Adds a site to the node at `address`, or to a new node there.
    pub fn add(&mut self, name: &str, neighbours: &[String], address: Address) -> Result<()> {
        if self.host_of(name).is_ok() || self.nodes.iter().any(|node| node.name == name) {
            return Err(Error::Input(format!("--add: the deployment already has {name:?}; see --replace")));
        }
        let neighbours: BTreeSet<_> = neighbours.iter().cloned().collect();
        neighbours.iter().try_for_each(|neighbour| self.host_of(neighbour).map(drop))?;
        self.sites_mut()
            .filter(|site| neighbours.contains(&site.name))
            .for_each(|site| site.neighbours.push(name.to_owned()));
        let site =
            Site { name: name.to_owned(), neighbours: neighbours.into_iter().collect(), ..Site::default() };
        let mut folders = self.nodes.iter().map(|node| node.folder.to_lowercase()).collect();
        match self.nodes.iter_mut().find(|node| node.address == address) {
            Some(node) => node.sites.push(site),
            None => self.nodes.push(Node::new(name.to_owned(), address, vec![site], &mut folders)),
        }
        Ok(())
    }

    /// Voids the certificate of the node that hosts a site, and perhaps moves the node.
    pub fn replace(&mut self, site: &str, address: Option<Address>) -> Result<()> {
        let index = self.host_of(site)?;
        let address = address.unwrap_or_else(|| self.nodes[index].address.clone());
        if self.nodes.iter().enumerate().any(|(other, node)| other != index && node.address == address) {
            return Err(Error::Input(format!("--address: another node is at {address}")));
        }
        (self.nodes[index].address, self.nodes[index].identity) = (address, String::new());
        Ok(())
    }

    /// Removes a site and its links, and its node if that hosts nothing else.
    pub fn revoke(&mut self, name: &str) -> Result<()> {
        let index = self.host_of(name)?;
        self.nodes[index].sites.retain(|site| site.name != name);
        self.nodes.retain(|node| !node.sites.is_empty());
        for site in self.sites_mut() {
            site.neighbours.retain(|neighbour| neighbour != name);
            site.tolerances.remove(name);
        }
        Ok(())
    }

    /// For each node, the other nodes that host its sites' neighbours, with just those sites.
    pub fn peers(&self) -> Vec<Vec<Peer>> {
        let hosted = self
            .nodes
            .iter()
            .enumerate()
            .flat_map(|(index, node)| node.sites.iter().map(move |site| (&site.name, index)));
        let host_of: HashMap<_, _> = hosted.collect();
        let peers_of = |(index, node): (usize, &Node)| {
            let neighbours = node.sites.iter().flat_map(|site| &site.neighbours);
            let away: BTreeSet<_> = neighbours.filter_map(|name| Some((*host_of.get(name)?, name))).collect();
            let away: Vec<_> = away.into_iter().filter(|(host, _)| *host != index).collect();
            let peer = |sites: &[(usize, &String)]| {
                self.nodes[sites[0].0].as_peer(sites.iter().map(|(_, name)| (*name).clone()).collect())
            };
            away.chunk_by(|a, b| a.0 == b.0).map(peer).collect()
        };
        self.nodes.iter().enumerate().map(peers_of).collect()
    }
}

impl Node {
    /// `folders` holds those that are taken, in lower case, since some file systems ignore case.
    fn new(name: String, address: Address, sites: Vec<Site>, folders: &mut HashSet<String>) -> Self {
        let folder = Some(slug(&name))
            .filter(|folder| folders.insert(folder.to_lowercase()))
            .unwrap_or_else(|| hashed_slug(&name));
        Self { name, folder, address, identity: String::new(), sites }
    }

    pub fn as_peer(&self, sites: Vec<String>) -> Peer {
        Peer {
            name: self.name.clone(),
            address: Some(self.address.clone()),
            identity: Some(self.identity.clone()),
            sites,
        }
    }
}

/// Shares sites out evenly, in breadth-first order so that most links stay inside a share. Returns each site's share.
pub(crate) fn share_out(graph: &Graph, shares: usize) -> Vec<usize> {
    let sites = graph.sites();
    let (mut share_of, mut placed) = (vec![None; sites.len()], 0);
    for start in 0..sites.len() {
        let mut frontier = VecDeque::from([start]);
        while let Some(site) = frontier.pop_front() {
            if share_of[site].is_none() {
                share_of[site] = Some(placed * shares.min(sites.len()) / sites.len());
                placed += 1;
                frontier.extend(sites[site].neighbours.iter().map(|neighbour| neighbour.site));
            }
        }
    }
    share_of.into_iter().flatten().collect()
}
