//! A small ridge regression that follows a stream. Rows are buffered, so that they sum as one matrix product.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::statistics::normal_equations;

/// The most rows between solutions.
const MOST_WAITING: f64 = 128.0;
/// The longest memory, in rows.
const LONGEST: f64 = 20000.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Regression {
    gram: Matrix,
    /// Each column is a row's inputs, then its response.
    waiting: Matrix,
    pub count: f64,
}

impl Regression {
    pub fn new(inputs: usize) -> Self {
        Self {
            gram: Matrix::zeros(inputs + 1, inputs + 1),
            waiting: Matrix::zeros(inputs + 1, 0),
            count: 0.0,
        }
    }

    /// Adds a row of zeros, and lends it out to be filled.
    pub fn push(&mut self) -> &mut [f64] {
        self.waiting.push()
    }

    /// The rows since the last solution.
    pub fn waiting(&self) -> f64 {
        self.waiting.width() as f64
    }

    /// The weighted sum of the squared responses, as of the last solution.
    pub fn squares(&self) -> f64 {
        self.gram[(self.gram.height() - 1, self.gram.height() - 1)]
    }

    /// The normal equations of all rows so far, if enough are new. A row's weight grows like its number.
    pub fn settle(&mut self) -> Option<(Matrix, Matrix)> {
        let rows = self.waiting();
        if rows <= (0.1 * self.count).min(MOST_WAITING - 1.0) {
            return None;
        }
        self.gram.scale(self.count / (self.count + rows));
        self.gram.add_gram(1.0, &self.waiting);
        self.waiting.clear();
        self.count = (self.count + rows).min(LONGEST);
        Some(normal_equations(&self.gram, self.gram.height() - 1))
    }

    /// Makes input k what input `previous[k]` was, or a new one. The response must come last.
    pub fn rearrange(&mut self, previous: &[Option<usize>]) {
        let mut map = Matrix::zeros(self.gram.height(), previous.len());
        previous.iter().enumerate().for_each(|(new, old)| old.iter().for_each(|old| map[(*old, new)] = 1.0));
        self.gram.mirror();
        (self.gram, self.waiting) = (map.dots(&self.gram.times(&map)), map.dots(&self.waiting));
    }

    pub fn is_whole(&self, inputs: usize) -> bool {
        self.gram.has_shape(inputs + 1, inputs + 1)
            && self.waiting.has_shape(inputs + 1, self.waiting.width())
    }
}
