//! Where sites are, by a table's own columns.

use super::sites::SortedSites;
use crate::error::Place;
use crate::graph_files::{Coordinates, Geometry, SitePosition};
use crate::read::SheetRow;

#[derive(Default)]
pub(super) struct Positions {
    geometry: Option<Geometry>,
    pub columns: [String; 2],
    /// Each site's first position.
    first: Vec<Option<([f64; 2], Place)>>,
    /// Whether any site was seen at another position, and whether any was seen again at the same.
    pub moved: bool,
    stayed: bool,
}

impl Positions {
    /// Returns whether a file's coordinates are of the same kind as those before.
    pub fn start_file(&mut self, geometry: Geometry, axes: [usize; 2], columns: &[String]) -> bool {
        if self.geometry.is_none() {
            self.columns = axes.map(|column| columns[column].clone());
        }
        *self.geometry.get_or_insert(geometry) == geometry
    }

    pub fn add(&mut self, site: u32, position: [f64; 2], row: SheetRow<'_>) {
        if !self.geometry.is_some_and(|geometry| (0..2).all(|axis| geometry.allows(axis, position[axis]))) {
            return;
        }
        let site = site as usize;
        if self.first.len() <= site {
            self.first.resize(site + 1, None);
        }
        match &self.first[site] {
            Some((first, _)) if *first == position => self.stayed = true,
            Some(_) => self.moved = true,
            None => self.first[site] = Some((position, row.place())),
        }
    }

    /// The coordinates, if there are several sites and each has a position.
    pub fn settle(&self, sites: &SortedSites) -> Option<Coordinates> {
        // Columns called x and y are as often plain features, so they must be seen to stand still.
        let geometry =
            self.geometry.filter(|&geometry| geometry == Geometry::Sphere || self.stayed && !self.moved)?;
        let locate = |(site, &id): (&String, &u32)| {
            let (position, place) = self.first.get(id as usize)?.clone()?;
            Some(SitePosition { site: site.clone(), position, place })
        };
        let sites: Vec<_> = sites.names.iter().zip(&sites.ids).map(locate).collect::<Option<_>>()?;
        (sites.len() > 1).then_some(Coordinates { geometry, sites })
    }
}
