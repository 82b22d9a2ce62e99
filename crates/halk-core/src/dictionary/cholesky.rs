//! A Cholesky factor that gains and loses rows in O(M²).

use pulp::{Arch, Simd, WithSimd};
use serde::{Deserialize, Serialize};

use crate::vector::{add_scaled_with, dot_with};

/// The lower triangular L with L Lᵀ = K.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cholesky {
    /// Column j holds rows j and below, so solves and rotations run over contiguous memory.
    columns: Vec<Vec<f64>>,
    /// Removed columns, kept so that a dictionary of steady size allocates nothing.
    #[serde(skip)]
    spare: Vec<Vec<f64>>,
}

impl Cholesky {
    /// The order of K.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    /// Whether K has no rows.
    pub fn is_empty(&self) -> bool {
        self.columns.is_empty()
    }

    /// Replaces `b` with L⁻¹b.
    pub fn forward(&self, b: &mut [f64]) {
        Arch::new().dispatch(Solve::<false>(&self.columns, b));
    }

    /// Replaces `b` with L⁻ᵀb.
    pub fn backward(&self, b: &mut [f64]) {
        Arch::new().dispatch(Solve::<true>(&self.columns, b));
    }

    /// Replaces `b` with K⁻¹b.
    pub fn solve(&self, b: &mut [f64]) {
        self.forward(b);
        self.backward(b);
    }

    /// Adds a last row to L: `row` is L⁻¹k for K's new column k, and `pivot` the new diagonal entry.
    pub fn push(&mut self, row: &[f64], pivot: f64) {
        self.columns.iter_mut().zip(row).for_each(|(column, entry)| column.push(*entry));
        let mut column = self.spare.pop().unwrap_or_default();
        column.clear();
        column.push(pivot);
        self.columns.push(column);
    }

    /// Removes a row and column of K. Givens rotations fold the lost column of L into the later ones.
    pub fn remove(&mut self, index: usize) {
        let mut lost = self.columns.remove(index);
        let (earlier, later) = self.columns.split_at_mut(index);
        for (j, column) in earlier.iter_mut().enumerate() {
            column.remove(index - j);
        }
        Arch::new().dispatch(Rotate(later, &mut lost[1..]));
        self.spare.push(lost);
    }

    /// Whether the columns have the lengths of a triangle, which a saved factor must show.
    pub(crate) fn is_triangular(&self) -> bool {
        self.columns.iter().enumerate().all(|(j, column)| column.len() == self.len() - j)
    }
}

struct Solve<'a, const TRANSPOSED: bool>(&'a [Vec<f64>], &'a mut [f64]);

impl<const TRANSPOSED: bool> WithSimd for Solve<'_, TRANSPOSED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(columns, b) = self;
        if TRANSPOSED {
            for (j, column) in columns.iter().enumerate().rev() {
                b[j] = (b[j] - dot_with(simd, &column[1..], &b[j + 1..])) * column[0].recip();
            }
        } else {
            for (j, column) in columns.iter().enumerate() {
                let solved = b[j] * column[0].recip();
                b[j] = solved;
                add_scaled_with(simd, &mut b[j + 1..], -solved, &column[1..]);
            }
        }
    }
}

struct Rotate<'a>(&'a mut [Vec<f64>], &'a mut [f64]);

impl WithSimd for Rotate<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (j, column) in self.0.iter_mut().enumerate() {
            let lost = &mut self.1[j..];
            let length = (column[0] * column[0] + lost[0] * lost[0]).sqrt();
            let (cos, sin) = (column[0] / length, lost[0] / length);
            for (kept, lost) in column.iter_mut().zip(lost) {
                (*kept, *lost) = (cos * *kept + sin * *lost, cos * *lost - sin * *kept);
            }
        }
    }
}
