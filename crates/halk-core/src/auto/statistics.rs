//! Sufficient statistics: all that a least-squares fit needs to know about any number of rows.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::basis::Basis;
use super::rows::{Reservoir, Tag};
use crate::vector::add_scaled;

/// Σ w z zᵀ over rows z = (terms, values), whose first term is 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Statistics {
    pub gram: Matrix,
    /// Σ w z for each link, from which its offset follows. A vector is all that a neighbour costs.
    pub sums: Matrix,
}

impl Statistics {
    pub fn zeros(size: usize, links: usize) -> Self {
        Self { gram: Matrix::zeros(size, size), sums: Matrix::zeros(size, links) }
    }

    /// The statistics of rows, given their design matrix.
    pub fn of(design: &Matrix, tags: &[Tag], links: usize) -> Self {
        let mut statistics = Self::zeros(design.height(), links);
        for (z, tag) in design.columns().zip(tags) {
            if let Some(link) = tag.link {
                add_scaled(statistics.sums.column_mut(link), tag.mass(), z);
            }
        }
        if tags.iter().all(|tag| tag.mass() == 1.0) {
            statistics.gram.add_gram(1.0, design);
        } else {
            let weighted = Matrix::from_columns(design.height(), tags.len(), |index, cells| {
                let root = tags[index].mass().sqrt();
                cells.extend(design.column(index).iter().map(|cell| root * cell));
            });
            statistics.gram.add_gram(1.0, &weighted);
        }
        statistics
    }

    /// The total weight of the rows.
    pub fn mass(&self) -> f64 {
        self.gram[(0, 0)]
    }

    /// The mean of one entry of z.
    pub fn mean(&self, entry: usize) -> f64 {
        self.gram[(entry, 0)] / self.mass().max(1e-300)
    }

    /// The variance of the values, which follow this many terms, summed over outputs.
    pub fn variance(&self, terms: usize) -> f64 {
        let variance = |k| self.gram[(k, k)] / self.mass().max(1e-300) - self.mean(k).powi(2);
        (terms..self.gram.height()).map(variance).sum::<f64>().max(0.0)
    }

    pub fn add(&mut self, factor: f64, other: &Self) {
        self.gram.add(factor, &other.gram);
        self.sums.add(factor, &other.sums);
    }

    pub fn scale(&mut self, factor: f64) {
        self.gram.scale(factor);
        self.sums.scale(factor);
    }

    /// The statistics that the same rows would have as Tᵀz.
    pub fn projected(mut self, map: &Matrix) -> Self {
        self.gram.mirror();
        Self { gram: map.dots(&self.gram.times(map)), sums: map.dots(&self.sums) }
    }

    pub fn add_output(&mut self) {
        let size = self.gram.height() + 1;
        *self =
            Self { gram: self.gram.resized(size, size), sums: self.sums.resized(size, self.sums.width()) };
    }

    pub fn is_whole(&self, size: usize, links: usize) -> bool {
        self.gram.has_shape(size, size) && self.sums.has_shape(size, links)
    }
}

/// The two sides of the normal equations, A = Σ φφᵀ and b = Σ φyᵀ, cut out of a Gram matrix.
pub(super) fn normal_equations(gram: &Matrix, terms: usize) -> (Matrix, Matrix) {
    let b = Matrix::from_columns(terms, gram.height() - terms, |output, cells| {
        cells.extend((0..terms).map(|term| gram[(terms + output, term)]));
    });
    (gram.resized(terms, terms), b)
}

/// What a site remembers of one stream of rows: its own, or all that its neighbours report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Memory {
    /// Of every row, those in the sample included.
    pub statistics: Statistics,
    pub sample: Reservoir,
}

impl Memory {
    pub fn forget(&mut self, keep: f64) {
        // A trace is always left, which holds the function up where no new row has come.
        let keep = keep.max(1e-6 / self.statistics.mass().max(1e-6));
        self.statistics.scale(keep);
        self.sample.forget(keep);
    }

    /// Makes the statistics those of the sample alone.
    pub fn recount(&mut self, basis: &Basis, outputs: usize) {
        let (rows, links) = (&self.sample.rows, self.statistics.sums.width());
        self.statistics = Statistics::of(&basis.design(&rows.list(), outputs), &rows.tags, links);
        (self.sample.seen, self.sample.complete) = (rows.len() as f64, true);
    }

    pub fn add_output(&mut self) {
        self.statistics.add_output();
        self.sample.rows.add_output();
    }
}
