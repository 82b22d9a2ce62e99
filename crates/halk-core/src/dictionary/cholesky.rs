//! A Cholesky factor that gains and loses rows in O(M²).

use pulp::{Arch, Simd, WithSimd};
use serde::{Deserialize, Serialize};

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
        Arch::new().dispatch(Forward(&self.columns, b));
    }

    /// Replaces `b` with L⁻ᵀb.
    pub fn backward(&self, b: &mut [f64]) {
        Arch::new().dispatch(Backward(&self.columns, b));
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

/// Columns that a solve takes together, so that it passes over the right-hand side that much less often.
const GROUP: usize = 4;

/// The parts of a group of columns that lie below the group's own triangle, as vectors and leftovers.
#[inline(always)]
fn below<S: Simd>(group: &[Vec<f64>; GROUP], len: usize) -> [(&[S::f64s], &[f64]); GROUP] {
    std::array::from_fn(|k| S::as_simd_f64s(&group[k][GROUP - k..][..len]))
}

struct Forward<'a>(&'a [Vec<f64>], &'a mut [f64]);

impl WithSimd for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let triangle = |columns: &[Vec<f64>], b: &mut [f64]| {
            for (j, column) in columns.iter().enumerate() {
                b[j] *= column[0].recip();
                (j + 1..columns.len()).for_each(|i| b[i] -= b[j] * column[i - j]);
            }
        };
        let ((groups, last), mut b) = (self.0.as_chunks::<GROUP>(), &mut self.1[..self.0.len()]);
        for group in groups {
            let (head, rest) = b.split_at_mut(GROUP);
            // A column of the identity starts with zeros, which stay zeros.
            if head != [0.0; GROUP] {
                triangle(group, head);
                let (parts, (vectors, leftovers)) =
                    (below::<S>(group, rest.len()), S::as_mut_simd_f64s(rest));
                let factors: [_; GROUP] = std::array::from_fn(|k| simd.splat_f64s(-head[k]));
                for (i, sum) in vectors.iter_mut().enumerate() {
                    for k in 0..GROUP {
                        *sum = simd.mul_add_e_f64s(factors[k], parts[k].0[i], *sum);
                    }
                }
                for (i, sum) in leftovers.iter_mut().enumerate() {
                    (0..GROUP).for_each(|k| *sum -= head[k] * parts[k].1[i]);
                }
            }
            b = rest;
        }
        triangle(last, b);
    }
}

struct Backward<'a>(&'a [Vec<f64>], &'a mut [f64]);

impl WithSimd for Backward<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let triangle = |columns: &[Vec<f64>], b: &mut [f64]| {
            for (j, column) in columns.iter().enumerate().rev() {
                (j + 1..columns.len()).for_each(|i| b[j] -= b[i] * column[i - j]);
                b[j] *= column[0].recip();
            }
        };
        let ((groups, last), b) = (self.0.as_chunks::<GROUP>(), &mut self.1[..self.0.len()]);
        triangle(last, &mut b[GROUP * groups.len()..]);
        for (index, group) in groups.iter().enumerate().rev() {
            let (head, rest) = b[GROUP * index..].split_at_mut(GROUP);
            let (parts, (vectors, leftovers)) = (below::<S>(group, rest.len()), S::as_simd_f64s(rest));
            let mut sums = [simd.splat_f64s(0.0); GROUP];
            // From the far end, so that the entries solved last are needed last.
            for (i, solved) in vectors.iter().enumerate().rev() {
                for k in 0..GROUP {
                    sums[k] = simd.mul_add_e_f64s(parts[k].0[i], *solved, sums[k]);
                }
            }
            for k in 0..GROUP {
                let leftover: f64 = parts[k].1.iter().zip(leftovers).map(|(a, b)| a * b).sum();
                head[k] -= simd.reduce_sum_f64s(sums[k]) + leftover;
            }
            triangle(group, head);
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

#[test]
fn every_level_solves_at_every_size() {
    let mut rng = fastrand::Rng::with_seed(8);
    for (level, size) in
        crate::vector::levels().into_iter().flat_map(|level| (0..30).map(move |size| (level, size)))
    {
        let column = |j| (j..size).map(|i| if i == j { 2.0 } else { rng.f64() - 0.5 }).collect();
        let columns: Vec<Vec<f64>> = (0..size).map(column).collect();
        let x: Vec<_> = (0..size).map(|i| if i < size / 3 { 0.0 } else { rng.f64() }).collect();
        let mut lower: Vec<f64> =
            (0..size).map(|i| (0..=i).map(|j| columns[j][i - j] * x[j]).sum()).collect();
        let mut upper: Vec<f64> =
            (0..size).map(|j| (j..size).map(|i| columns[j][i - j] * x[i]).sum()).collect();
        level.dispatch(Forward(&columns, &mut lower));
        level.dispatch(Backward(&columns, &mut upper));
        assert!(
            (0..size).all(|i| (lower[i] - x[i]).abs() + (upper[i] - x[i]).abs() < 1e-12),
            "{level:?}, {size}"
        );
    }
}
