//! Sufficient statistics: all that a least-squares fit needs to know about any number of rows.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::rows::{Reservoir, Row};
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
    pub fn of(mut design: Matrix, rows: &[Row<'_>], links: usize) -> Self {
        let mut statistics = Self::zeros(design.height(), links);
        for (index, row) in rows.iter().enumerate() {
            let (z, mass) = (design.column_mut(index), row.tag.mass());
            if let Some(link) = row.tag.link {
                add_scaled(statistics.sums.column_mut(link), mass, z);
            }
            if mass != 1.0 {
                let root = mass.sqrt();
                z.iter_mut().for_each(|cell| *cell *= root);
            }
        }
        statistics.gram.add_gram(1.0, &design);
        statistics
    }

    /// The total weight of the rows.
    pub fn mass(&self) -> f64 {
        self.gram[(0, 0)]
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
        self.statistics.scale(keep);
        self.sample.forget(keep);
    }

    pub fn add_output(&mut self) {
        self.statistics.add_output();
        self.sample.rows.add_output();
    }
}
