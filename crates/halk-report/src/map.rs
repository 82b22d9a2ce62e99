//! The network at a glance: which sites are shown, where they lie, and their links.

use halk::{Graph, Place, Summary};
use serde::Serialize;

use crate::sample::scattered;
use crate::text::{LONGEST_NAME, clipped, short};

const MOST_SITES: usize = 10_000;
const MOST_EDGES: usize = 6000;
/// The bytes that all names share.
const NAME_BYTES: usize = 400_000;
/// The sites at each end of the ranking that come before the rest.
const EXTREMES: usize = 20;
/// Positions are whole numbers from 0 to this.
const SIDE: f64 = 9999.0;
const KM_PER_DEGREE: f64 = 111.195;

/// One entry per site shown, in the graph's order.
#[derive(Debug, Serialize)]
pub(crate) struct Map {
    /// The graph's index of each.
    #[serde(skip)]
    shown: Vec<usize>,
    /// The sites in the network, shown or not.
    total: usize,
    name: Vec<String>,
    place: Vec<Option<[u16; 2]>>,
    rows: Vec<u64>,
    atoms: Vec<usize>,
    error: Vec<Option<f64>>,
    coverage: Vec<Option<f64>>,
    /// The share of the error of learning alone that neighbours remove. Empty outside a comparison.
    gain: Vec<Option<f64>>,
    flagged: Vec<usize>,
    /// The length of one step of `place`, and whether that is in kilometres.
    step: f64,
    globe: bool,
    /// Two sites and a strength from 0 to 100, which is the mean of both directions.
    edges: Vec<[usize; 3]>,
    total_edges: usize,
    /// What the strength is, if links have one.
    strength: Option<&'static str>,
}

/// Every site, those that a reader most wants to see first: the worst, the flagged, the best, then an even spread.
pub(crate) fn by_interest(summary: &Summary, gains: &[Option<f64>]) -> Vec<usize> {
    let sites = &summary.sites;
    let badness = |site: usize| gains.get(site).map_or(sites[site].score.error(), |gain| Some(-(*gain)?));
    let mut ranked: Vec<_> = (0..sites.len()).filter_map(|site| Some((site, badness(site)?))).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut turn: Vec<_> = (0..sites.len()).map(|site| 3.0 + scattered(site as u64)).collect();
    let share = |rank: usize| rank as f64 / EXTREMES as f64;
    ranked
        .iter()
        .rev()
        .take(EXTREMES)
        .enumerate()
        .for_each(|(rank, (site, _))| turn[*site] = 2.0 + share(rank));
    let flagged = (0..sites.len()).filter(|site| sites[*site].state.flagged);
    flagged.take(EXTREMES).for_each(|site| turn[site] = 1.0);
    ranked.iter().take(EXTREMES).enumerate().for_each(|(rank, (site, _))| turn[*site] = share(rank));
    let mut order: Vec<_> = (0..sites.len()).collect();
    order.sort_by(|a, b| turn[*a].total_cmp(&turn[*b]));
    order
}

impl Map {
    pub fn new(graph: &Graph, summary: &Summary, gains: &[Option<f64>], interest: &[usize]) -> Self {
        let mut shown: Vec<_> = interest.iter().copied().take(MOST_SITES).collect();
        shown.sort_unstable();
        let sites = || shown.iter().map(|site| &summary.sites[*site]);
        let name_bytes = (NAME_BYTES / shown.len().max(1)).min(LONGEST_NAME);
        let places: Vec<_> = shown.iter().map(|site| graph.sites()[*site].place).collect();
        let (place, step) = positions(&places);
        let thousandths = |share: f64| (1e3 * share).round() / 1e3;
        let mut map = Self {
            total: summary.sites.len(),
            name: sites().map(|site| clipped(&site.site, name_bytes)).collect(),
            place,
            rows: sites().map(|site| site.rows).collect(),
            atoms: sites().map(|site| site.state.atoms).collect(),
            error: sites().map(|site| site.score.error().map(short)).collect(),
            coverage: sites().map(|site| site.score.coverage.map(thousandths)).collect(),
            gain: shown.iter().filter_map(|site| Some(gains.get(*site)?.map(thousandths))).collect(),
            flagged: sites().enumerate().filter(|(_, site)| site.state.flagged).map(|(at, _)| at).collect(),
            step,
            globe: places.iter().any(|place| matches!(place, Some(Place::Globe { .. }))),
            edges: Vec::new(),
            total_edges: graph.links() / 2,
            strength: None,
            shown,
        };
        map.add_edges(graph, summary, interest);
        map
    }

    /// A site's index among those shown.
    pub fn index(&self, site: usize) -> Option<usize> {
        self.shown.binary_search(&site).ok()
    }

    fn add_edges(&mut self, graph: &Graph, summary: &Summary, interest: &[usize]) {
        let statuses = || summary.links.iter().map(|link| link.status);
        let top = statuses().map(|link| link.multiplier).fold(0.0, f64::max);
        let weighed = statuses().any(|link| link.weight.is_some());
        self.strength = if weighed { Some("weight") } else { (top > 0.0).then_some("multiplier") };
        let mut turn = vec![0; interest.len()];
        interest.iter().enumerate().for_each(|(rank, site)| turn[*site] = rank);
        let mut halves: Vec<_> = (graph.pairs().zip(statuses()))
            .filter_map(|((from, to), link)| {
                let strength = link.weight.unwrap_or(if top > 0.0 { link.multiplier / top } else { 1.0 });
                let ends = [self.index(from.min(to))?, self.index(from.max(to))?];
                Some(((turn[from].min(turn[to]), ends), strength))
            })
            .collect();
        halves.sort_unstable_by_key(|half| half.0);
        let edges = halves.chunk_by(|a, b| a.0 == b.0).take(MOST_EDGES).map(|both| {
            let (_, [a, b]) = both[0].0;
            let mean = both.iter().map(|half| half.1).sum::<f64>() / both.len() as f64;
            [a, b, (100.0 * mean).round() as usize]
        });
        self.edges = edges.collect();
    }
}

/// Places on a square grid, and the length of its step. The globe is cut at its widest empty span of longitude.
fn positions(places: &[Option<Place>]) -> (Vec<Option<[u16; 2]>>, f64) {
    let degrees = places.iter().flatten().filter_map(|place| match place {
        Place::Globe { lat, lon } => Some((*lat, lon.rem_euclid(360.0))),
        Place::Plane { .. } => None,
    });
    let (lats, mut lons): (Vec<_>, Vec<_>) = degrees.unzip();
    lons.sort_by(f64::total_cmp);
    let before = lons.last().map(|lon| lon - 360.0).into_iter().chain(lons.iter().copied());
    let widest = lons.iter().zip(before).max_by(|a, b| (a.0 - a.1).total_cmp(&(b.0 - b.1)));
    let west = widest.map_or(0.0, |(lon, _)| *lon);
    let narrowing = (lats.iter().sum::<f64>() / lats.len() as f64).to_radians().cos();
    let flat = |place: &Place| match *place {
        Place::Plane { x, y } => [x, y],
        Place::Globe { lat, lon } => {
            [(lon.rem_euclid(360.0) - west).rem_euclid(360.0) * narrowing, lat].map(|d| d * KM_PER_DEGREE)
        }
    };
    let along = |axis: usize| places.iter().flatten().map(move |place| flat(place)[axis]);
    let low = [0, 1].map(|axis| along(axis).fold(f64::MAX, f64::min));
    let step =
        [0, 1].map(|axis| along(axis).fold(f64::MIN, f64::max) - low[axis]).into_iter().fold(0.0, f64::max)
            / SIDE;
    let on_grid = |place: &Place| [0, 1].map(|axis| ((flat(place)[axis] - low[axis]) / step).round() as u16);
    // Sites that all share one place have no map.
    (places.iter().map(|place| place.as_ref().filter(|_| step > 0.0).map(on_grid)).collect(), step)
}

#[test]
fn sites_on_both_sides_of_the_date_line_stay_together() {
    let places = [179.0, -179.0, 180.0].map(|lon| Some(Place::Globe { lat: 60.0, lon }));
    let (positions, step) = positions(&places);
    let across: Vec<_> = positions.iter().flatten().map(|[x, _]| (f64::from(*x) * step).round()).collect();
    assert_eq!(across, [0.0, 111.0, 56.0]);
}
