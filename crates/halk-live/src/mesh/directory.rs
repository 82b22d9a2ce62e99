//! Which peer hosts which neighbour, and the letters that wait for each.

use std::collections::HashMap;

use halk_core::To;

use super::frame::{self, Item};
use crate::config::Peer;
use crate::host::{End, Placement, addressed};

/// Items that wait to go to one peer as one frame.
#[derive(Debug, Default)]
pub(crate) struct Parcel {
    pub items: Vec<u8>,
    pub letters: u64,
}

/// Addresses the letters that cross between processes.
#[derive(Debug)]
pub(crate) struct Directory {
    placements: Vec<Placement>,
    /// For each site and link, the peer that hosts the neighbour.
    hosts: Vec<Vec<Option<usize>>>,
    /// For each site, the peers that host any of its neighbours.
    audiences: Vec<Vec<usize>>,
    /// For each peer and each of its sites, the links from that site.
    ends: Vec<HashMap<String, Vec<End>>>,
}

impl Directory {
    pub fn new(placements: &[Placement], peers: &[Peer]) -> Self {
        let host_of: HashMap<_, _> = peers
            .iter()
            .enumerate()
            .flat_map(|(index, peer)| peer.sites.iter().map(move |site| (site, index)))
            .collect();
        let mut ends = vec![HashMap::<_, Vec<_>>::new(); peers.len()];
        let (mut hosts, mut audiences) = (Vec::new(), Vec::new());
        for (site, placement) in placements.iter().enumerate() {
            let of_links: Vec<_> =
                placement.links.iter().map(|(name, _)| host_of.get(name).copied()).collect();
            for (link, ((name, _), peer)) in placement.links.iter().zip(&of_links).enumerate() {
                if let Some(peer) = *peer {
                    ends[peer].entry(name.clone()).or_default().push(End { site, link });
                }
            }
            let mut audience: Vec<_> = of_links.iter().flatten().copied().collect();
            audience.sort_unstable();
            audience.dedup();
            hosts.push(of_links);
            audiences.push(audience);
        }
        Self { placements: placements.to_vec(), hosts, audiences, ends }
    }

    /// The peers that a message must go to, each once.
    pub fn recipients(&self, site: usize, to: To) -> &[usize] {
        match addressed(&self.hosts[site], to) {
            [only] => only.as_slice(),
            _ if to == To::All => &self.audiences[site],
            _ => &[],
        }
    }

    pub fn pack(&self, site: usize, to: To, message: &[u8], parcel: &mut Parcel) {
        let Placement { name, links } = &self.placements[site];
        let to = if let To::Link(link) = to { Some(links[link].0.as_str()) } else { None };
        frame::put(&Item::Letter { from: name, to, message }, &mut parcel.items);
        parcel.letters += 1;
    }

    /// The links that a peer's letter arrives on. There are none unless its sender is a neighbour that the peer hosts.
    pub fn ends<'a>(
        &'a self,
        peer: usize,
        from: &str,
        to: Option<&'a str>,
    ) -> impl Iterator<Item = End> + use<'a> {
        let ends = self.ends[peer].get(from).into_iter().flatten().copied();
        ends.filter(move |end| to.is_none_or(|to| self.placements[end.site].name == to))
    }

    /// Every link that comes from a peer.
    pub fn all_ends(&self, peer: usize) -> Vec<End> {
        self.ends[peer].values().flatten().copied().collect()
    }

    pub fn host(&self, end: End) -> Option<usize> {
        self.hosts[end.site][end.link]
    }
}
