//! Rows that a site holds: those that wait for the next fit, and a bounded sample of older ones.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;

/// Where a row came from, and how much it counts.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Tag {
    /// The link that reported it, or `None` for the site's own row.
    pub link: Option<usize>,
    /// The row's own weight, which falls with age and for outliers.
    pub weight: f64,
    /// The weight of its source when it entered the statistics.
    pub trust: f64,
}

impl Tag {
    pub fn mass(&self) -> f64 {
        self.weight * self.trust
    }
}

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub x: &'a [f64],
    /// A label or a reported value for each output.
    pub y: &'a [f64],
    pub tag: Tag,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Rows {
    width: usize,
    /// Each column is an input, then its values.
    cells: Matrix,
    pub tags: Vec<Tag>,
}

impl Rows {
    pub fn new(width: usize, outputs: usize) -> Self {
        Self { width, cells: Matrix::zeros(width + outputs, 0), tags: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.tags.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tags.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Row<'_>> + Clone {
        self.cells.columns().zip(&self.tags).map(|(cells, tag)| {
            let (x, y) = cells.split_at(self.width);
            Row { x, y, tag: *tag }
        })
    }

    pub fn list(&self) -> Vec<Row<'_>> {
        self.iter().collect()
    }

    /// Adds a row of zeros, and lends out its input and values to be filled.
    pub fn push(&mut self, tag: Tag) -> (&mut [f64], &mut [f64]) {
        self.tags.push(tag);
        self.cells.push().split_at_mut(self.width)
    }

    /// Writes a row over the one at `index`, or after the last.
    fn put(&mut self, index: usize, row: Row<'_>) {
        if index == self.len() {
            self.push(row.tag);
        }
        let (x, y) = self.cells.column_mut(index).split_at_mut(self.width);
        x.copy_from_slice(row.x);
        y.copy_from_slice(row.y);
        self.tags[index] = row.tag;
    }

    /// Keeps the rows to which `keep` gives a tag. Returns whether any was dropped.
    pub fn retain(&mut self, keep: impl FnMut(Row<'_>) -> Option<Tag>) -> bool {
        let tags: Vec<_> = self.iter().map(keep).collect();
        let drops = tags.iter().any(Option::is_none);
        if drops {
            let mut kept = Matrix::zeros(self.cells.height(), 0);
            for (cells, _) in self.cells.columns().zip(&tags).filter(|(_, tag)| tag.is_some()) {
                kept.push().copy_from_slice(cells);
            }
            self.cells = kept;
        }
        self.tags.clear();
        self.tags.extend(tags.into_iter().flatten());
        drops
    }

    pub fn append(&mut self, other: &Self) {
        self.cells.append(&other.cells);
        self.tags.extend(&other.tags);
    }

    /// No rows, of the same shape.
    pub fn emptied(&self) -> Self {
        Self::new(self.width, self.cells.height() - self.width)
    }

    pub fn clear(&mut self) {
        self.cells.clear();
        self.tags.clear();
    }

    pub fn add_output(&mut self) {
        self.cells = self.cells.resized(self.cells.height() + 1, self.len());
    }

    pub fn is_whole(&self, width: usize, outputs: usize, links: usize) -> bool {
        self.width == width
            && self.cells.has_shape(width + outputs, self.len())
            && self.tags.iter().all(|tag| tag.link.is_none_or(|link| link < links))
    }
}

/// A random sample of a stream's rows. It leans toward recent ones as far as older ones are forgotten.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Reservoir {
    pub rows: Rows,
    /// The rows offered, less what has been forgotten.
    pub seen: f64,
    /// Whether every row offered is still here.
    pub complete: bool,
    seed: u64,
}

impl Reservoir {
    pub fn new(width: usize, outputs: usize, seed: u64) -> Self {
        Self { rows: Rows::new(width, outputs), seen: 0.0, complete: true, seed }
    }

    pub fn offer(&mut self, rows: &Rows, capacity: usize) {
        // Samples are much of a site's memory, so they grow by no more than they need.
        let more = rows.len().min(capacity.saturating_sub(self.rows.len()));
        self.rows.tags.reserve_exact(more);
        self.rows.cells.reserve_exact(more);
        let mut rng = fastrand::Rng::with_seed(self.seed);
        for row in rows.iter() {
            let held = self.rows.len();
            self.seen += 1.0;
            if held < capacity {
                self.rows.put(held, row);
            } else {
                self.complete = false;
                let slot = (rng.f64() * self.seen.max(held as f64)) as usize;
                if slot < held {
                    self.rows.put(slot, row);
                }
            }
        }
        self.seed = rng.get_seed();
    }

    pub fn forget(&mut self, keep: f64) {
        self.seen *= keep;
        // Weights stop short of the slow subnormal range.
        self.rows.tags.iter_mut().for_each(|tag| tag.weight = (tag.weight * keep).max(1e-60));
    }
}
