//! Edges from coordinates.

use petgraph::unionfind::UnionFind;
use rstar::RTree;
use rstar::primitives::GeomWithData;

use super::{Graph, Place};

type Entry = GeomWithData<[f64; 3], usize>;

impl Place {
    /// A point in space. Chords of the unit sphere rank distances as great circles do.
    fn point(self) -> [f64; 3] {
        match self {
            Self::Plane { x, y } => [x, y, 0.0],
            Self::Globe { lat, lon } => {
                let ((sin_lat, cos_lat), (sin_lon, cos_lon)) =
                    (lat.to_radians().sin_cos(), lon.to_radians().sin_cos());
                [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat]
            }
        }
    }
}

impl Graph {
    /// Links each site that has a place to its `count` nearest, then joins separate parts by their closest sites.
    pub(super) fn connect_nearest(&mut self, count: usize) {
        let placed = self.sites.iter().enumerate();
        let entries: Vec<_> =
            placed.filter_map(|(index, site)| Some(Entry::new(site.place?.point(), index))).collect();
        let mut tree = RTree::bulk_load(entries.clone());
        let mut parts = UnionFind::new(self.sites.len());
        for entry in &entries {
            for other in
                tree.nearest_neighbor_iter(entry.geom()).filter(|other| other.data != entry.data).take(count)
            {
                self.connect(entry.data, other.data);
                parts.union(entry.data, other.data);
            }
        }
        // Borůvka's rounds: every part but the largest reaches out to the nearest site beyond it.
        loop {
            let mut by_part = entries.clone();
            by_part.sort_by_key(|entry| parts.find(entry.data));
            let mut groups: Vec<_> = by_part.chunk_by(|a, b| parts.equiv(a.data, b.data)).collect();
            groups.sort_by_key(|group| group.len());
            groups.pop();
            if groups.is_empty() {
                return;
            }
            for group in groups {
                group.iter().for_each(|entry| _ = tree.remove(entry));
                let bridges = group.iter().filter_map(|entry| {
                    let (other, distance) =
                        tree.nearest_neighbor_iter_with_distance_2(entry.geom()).next()?;
                    Some((distance, entry.data, other.data))
                });
                if let Some((_, a, b)) = bridges.min_by(|a, b| a.0.total_cmp(&b.0)) {
                    self.connect(a, b);
                    parts.union(a, b);
                }
                group.iter().for_each(|entry| tree.insert(*entry));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(places: impl IntoIterator<Item = Place>, count: usize) -> Graph {
        let mut graph = Graph::default();
        for (index, place) in places.into_iter().enumerate() {
            graph.add_site(&index.to_string());
            graph.sites[index].place = Some(place);
        }
        graph.connect_nearest(count);
        graph
    }

    #[test]
    fn neighbours_are_found_across_the_date_line() {
        let graph = graph([179.5, -179.5, 170.0, 171.0].map(|lon| Place::Globe { lat: 10.0, lon }), 1);
        let edges = [(0, 1), (2, 3), (0, 3)];
        assert!(edges.iter().all(|(a, b)| graph.link(*a, *b).is_some()));
        assert_eq!(graph.links(), 2 * edges.len());
    }

    #[test]
    fn scattered_clusters_get_their_nearest_and_end_up_connected() {
        let mut rng = fastrand::Rng::with_seed(6);
        let points: Vec<_> = (0..200)
            .map(|k| (f64::from(k % 5) * 100.0 + rng.f64(), f64::from(k % 4) * 70.0 + rng.f64()))
            .collect();
        let graph = graph(points.iter().map(|&(x, y)| Place::Plane { x, y }), 3);
        let mut parts = UnionFind::new(200);
        for (site, (x, y)) in points.iter().enumerate() {
            let mut others: Vec<_> = (0..200).collect();
            let distance = |other: &usize| (points[*other].0 - x).hypot(points[*other].1 - y);
            others.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
            assert!(others[1..4].iter().all(|other| graph.link(site, *other).is_some()));
            graph.sites[site].neighbours.iter().for_each(|other| _ = parts.union(site, other.site));
        }
        assert!((0..200).all(|site| parts.equiv(0, site)));
    }
}
