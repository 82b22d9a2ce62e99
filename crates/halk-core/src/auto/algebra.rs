//! Dense matrices. This is the only file that calls faer, so its generic code is compiled once.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{Accum, MatMut, MatRef, Par};
use serde::{Deserialize, Serialize};

use super::share::both;
use crate::vector::{add_scaled, dot};

/// The fewest multiplications in a product for which half of it is worth offering to another thread.
const SHARED: usize = 100_000;
/// The same for the columns of a design matrix.
const SHARED_COLUMNS: usize = 32;

/// A matrix stored by columns. Of a symmetric one, only the lower triangle is kept up to date.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Matrix {
    height: usize,
    width: usize,
    cells: Vec<f64>,
}

impl Matrix {
    pub fn zeros(height: usize, width: usize) -> Self {
        Self { height, width, cells: vec![0.0; height * width] }
    }

    /// A matrix whose columns `append` adds, one after the other, to the list that it is given.
    pub fn from_columns(height: usize, width: usize, mut append: impl FnMut(usize, &mut Vec<f64>)) -> Self {
        // Kernel rows are padded while they are computed.
        let mut cells = Vec::with_capacity(height * width + 16);
        (0..width).for_each(|j| append(j, &mut cells));
        assert_eq!(cells.len(), height * width);
        Self { height, width, cells }
    }

    /// A matrix whose runs of columns `fill` writes, given the first one's index. Long runs are shared out.
    pub fn in_runs(height: usize, width: usize, fill: impl Fn(usize, &mut [f64]) + Sync) -> Self {
        let mut new = Self::zeros(height, width);
        if width < SHARED_COLUMNS {
            fill(0, &mut new.cells);
        } else {
            let (first, second) = new.cells.split_at_mut(width / 2 * height);
            both(|| fill(0, first), || fill(width / 2, second));
        }
        new
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn has_shape(&self, height: usize, width: usize) -> bool {
        (self.height, self.width, Some(self.cells.len())) == (height, width, height.checked_mul(width))
    }

    pub fn column(&self, j: usize) -> &[f64] {
        &self.cells[j * self.height..][..self.height]
    }

    pub fn column_mut(&mut self, j: usize) -> &mut [f64] {
        &mut self.cells[j * self.height..][..self.height]
    }

    pub fn columns(&self) -> impl ExactSizeIterator<Item = &[f64]> + Clone {
        (0..self.width).map(|j| self.column(j))
    }

    /// Adds a column of zeros at the end, and lends it out to be filled.
    pub fn push(&mut self) -> &mut [f64] {
        self.width += 1;
        self.cells.resize(self.height * self.width, 0.0);
        self.column_mut(self.width - 1)
    }

    pub fn reserve_exact(&mut self, columns: usize) {
        self.cells.reserve_exact(columns * self.height);
    }

    /// Adds a column that comes in two parts.
    pub fn push_parts(&mut self, head: &[f64], tail: impl Iterator<Item = f64>) {
        self.width += 1;
        self.cells.extend_from_slice(head);
        self.cells.extend(tail);
        debug_assert_eq!(self.cells.len(), self.height * self.width);
    }

    pub fn append(&mut self, other: &Self) {
        self.width += other.width;
        self.cells.extend_from_slice(&other.cells);
    }

    /// The columns of some matrices of one height, side by side.
    pub fn joined(parts: Vec<Self>) -> Self {
        let join = |mut whole: Self, part| {
            whole.append(&part);
            whole
        };
        parts.into_iter().reduce(join).unwrap_or_default()
    }

    /// Removes the columns from `first` on, and returns them.
    pub fn split_off(&mut self, first: usize) -> Self {
        let width = std::mem::replace(&mut self.width, first) - first;
        Self { height: self.height, width, cells: self.cells.split_off(first * self.height) }
    }

    /// Removes every column, and keeps the memory.
    pub fn clear(&mut self) {
        self.width = 0;
        self.cells.clear();
    }

    /// The top left corner, padded with zeros where it is larger than this matrix.
    pub fn resized(&self, height: usize, width: usize) -> Self {
        let (mut resized, shared) = (Self::zeros(height, width), height.min(self.height));
        for j in 0..width.min(self.width) {
            resized.column_mut(j)[..shared].copy_from_slice(&self.column(j)[..shared]);
        }
        resized
    }

    /// The difference between each column and the one before.
    pub fn steps(&self) -> Self {
        let later = self.cells.iter().skip(self.height);
        let cells = later.zip(&self.cells).map(|(later, earlier)| later - earlier).collect();
        Self { height: self.height, width: self.width.saturating_sub(1), cells }
    }

    /// The sum of the products of matching cells.
    pub fn inner(&self, other: &Self) -> f64 {
        dot(&self.cells, &other.cells)
    }

    pub fn squares(&self) -> f64 {
        self.inner(self)
    }

    pub fn shift(&mut self, amount: f64) {
        self.cells.iter_mut().for_each(|cell| *cell += amount);
    }

    pub fn scale(&mut self, factor: f64) {
        self.cells.iter_mut().for_each(|cell| *cell *= factor);
    }

    /// `self += factor * other`.
    pub fn add(&mut self, factor: f64, other: &Self) {
        debug_assert!(other.has_shape(self.height, self.width));
        add_scaled(&mut self.cells, factor, &other.cells);
    }

    /// Adds `factor * z zᵀ` to the lower triangle.
    pub fn add_gram(&mut self, factor: f64, z: &Self) {
        let add = |sum: &mut Self, z: MatRef<'_, f64>| {
            let (full, lower) = (BlockStructure::Rectangular, BlockStructure::TriangularLower);
            triangular::matmul(
                sum.view_mut(),
                lower,
                Accum::Add,
                z,
                full,
                z.transpose(),
                full,
                factor,
                Par::Seq,
            );
        };
        if z.width < z.height || z.width * z.height * z.height < 2 * SHARED {
            return add(self, z.view());
        }
        let ((first, second), mut rest) =
            (z.view().split_at_col(z.width / 2), Self::zeros(z.height, z.height));
        both(|| add(self, first), || add(&mut rest, second));
        self.add(1.0, &rest);
    }

    /// Copies the lower triangle to the upper one.
    pub fn mirror(&mut self) {
        for j in 1..self.width {
            (0..j).for_each(|i| self[(i, j)] = self[(j, i)]);
        }
    }

    /// `self * other`.
    pub fn times(&self, other: &Self) -> Self {
        product(self.view(), other.view())
    }

    /// `selfᵀ * other`, over as many rows as `self` has.
    pub fn dots(&self, other: &Self) -> Self {
        if self.width == 1 {
            let cells = other.columns().map(|column| dot(&self.cells, column)).collect();
            return Self { height: 1, width: other.width, cells };
        }
        product(self.view().transpose(), other.view().subrows(0, self.height))
    }

    /// `self * otherᵀ`.
    pub fn times_transposed(&self, other: &Self) -> Self {
        product(self.view(), other.view().transpose())
    }

    /// The Cholesky factor of this symmetric matrix plus `ridge * penalty`.
    ///
    /// The diagonal is raised by a share of itself that outweighs rounding, and by more if that fails.
    pub fn factor(&self, ridge: f64, penalty: &Self) -> Factor {
        let size = self.height;
        let mut memory = MemBuffer::new(cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
        for jitter in [1e-11, 1e-8, 1e-5, 1e-2] {
            let mut sum = self.clone();
            sum.add(ridge, penalty);
            (0..size).for_each(|k| sum[(k, k)] = sum[(k, k)] * (1.0 + jitter) + 1e-250);
            let (plain, stack) = (Default::default(), MemStack::new(&mut memory));
            if cholesky_in_place(sum.view_mut(), plain, Par::Seq, stack, Default::default()).is_ok() {
                return Factor(Some(sum));
            }
        }
        Factor(None)
    }

    fn view(&self) -> MatRef<'_, f64> {
        MatRef::from_column_major_slice(&self.cells, self.height, self.width)
    }

    fn view_mut(&mut self) -> MatMut<'_, f64> {
        MatMut::from_column_major_slice_mut(&mut self.cells, self.height, self.width)
    }
}

fn product(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Matrix {
    let mut product = Matrix::zeros(left.nrows(), right.ncols());
    let add = |sum: MatMut<'_, f64>, right: MatRef<'_, f64>| {
        faer::linalg::matmul::matmul(sum, Accum::Add, left, right, 1.0, Par::Seq);
    };
    if right.ncols() < 2 || product.cells.len() * left.ncols() < SHARED {
        add(product.view_mut(), right);
    } else {
        let (sums, parts) =
            (product.view_mut().split_at_col_mut(right.ncols() / 2), right.split_at_col(right.ncols() / 2));
        both(|| add(sums.0, parts.0), || add(sums.1, parts.1));
    }
    product
}

impl std::ops::Index<(usize, usize)> for Matrix {
    type Output = f64;

    fn index(&self, (i, j): (usize, usize)) -> &f64 {
        &self.cells[j * self.height + i]
    }
}

impl std::ops::IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f64 {
        &mut self.cells[j * self.height + i]
    }
}

/// L with L Lᵀ = A. Where A had no such factor, every solution is zero, as under an infinite ridge.
pub(super) struct Factor(Option<Matrix>);

impl Factor {
    /// log det A.
    pub fn log_determinant(&self) -> f64 {
        self.0.as_ref().map_or(f64::NAN, |lower| (0..lower.width).map(|k| 2.0 * lower[(k, k)].ln()).sum())
    }

    /// L⁻¹b.
    pub fn whiten(&self, mut b: Matrix) -> Matrix {
        match &self.0 {
            Some(lower) => solve_lower_triangular_in_place(lower.view(), b.view_mut(), Par::Seq),
            None => b.cells.fill(0.0),
        }
        b
    }

    /// A⁻¹b.
    pub fn solve(&self, b: Matrix) -> Matrix {
        let mut b = self.whiten(b);
        if let Some(lower) = &self.0 {
            solve_upper_triangular_in_place(lower.view().transpose(), b.view_mut(), Par::Seq);
        }
        b
    }
}
