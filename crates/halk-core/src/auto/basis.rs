//! The terms φ(x) that a site's function is a weighted sum of: a constant, linear terms and kernels.

use serde::{Deserialize, Serialize};

use super::algebra::Matrix;
use super::coordinate::Coordinate;
use super::rows::Row;
use crate::vector::dot;
use crate::{Kernel, Points};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Basis {
    pub coordinates: Vec<Coordinate>,
    /// Column k predicts feature k's standard score from the others. It may have no columns.
    pub imputation: Matrix,
    pub kernel: Kernel,
    /// The atoms, in the kernel's coordinates.
    pub atoms: Points,
    /// The same in the features' own units.
    pub places: Matrix,
    /// What is taken from every value before it is fitted, so that a huge offset costs no digits.
    pub centre: f64,
}

impl Basis {
    pub fn empty(width: usize) -> Self {
        Self {
            coordinates: vec![Coordinate::default(); width],
            imputation: Matrix::zeros(width, 0),
            kernel: Kernel::Matern,
            atoms: Points::new(width),
            places: Matrix::zeros(width, 0),
            centre: 0.0,
        }
    }

    /// The index of the first kernel term.
    pub fn first_atom(&self) -> usize {
        1 + self.coordinates.len()
    }

    /// The number of terms.
    pub fn len(&self) -> usize {
        self.first_atom() + self.atoms.len()
    }

    /// Fills `z` with standard scores, estimating those that are missing or far out. Returns whether any
    /// feature was missing or outside its known range.
    #[inline(always)]
    pub fn standardise(&self, x: &[f64], z: &mut [f64]) -> bool {
        let mut unusual = false;
        for ((z, x), coordinate) in z.iter_mut().zip(x).zip(&self.coordinates) {
            *z = coordinate.score(*x);
            unusual |= !(*x >= coordinate.range.0 && *x <= coordinate.range.1);
        }
        if unusual {
            self.impute(x, z);
        }
        unusual
    }

    /// Gauss-Seidel sweeps toward the mean of the absent scores, given the present ones.
    fn impute(&self, x: &[f64], z: &mut [f64]) {
        let mut absent = 0;
        for ((z, x), coordinate) in z.iter_mut().zip(x).zip(&self.coordinates) {
            let absence = coordinate.absence(*x);
            absent += usize::from(absence > 0.0);
            *z = if x.is_nan() { 0.0 } else { (1.0 - absence) * *z };
        }
        for _ in 0..absent.pow(2).min(6) {
            for (k, others) in self.imputation.columns().enumerate() {
                let absence = self.coordinates[k].absence(x[k]);
                if absence > 0.0 {
                    let given = if absence < 1.0 { self.coordinates[k].score(x[k]) } else { 0.0 };
                    z[k] = given + absence * (dot(others, z) - given);
                }
            }
        }
    }

    /// Fills `u` with the kernel's coordinates of the scores `z`.
    #[inline(always)]
    pub fn place(&self, z: &[f64], u: &mut [f64]) {
        for ((u, z), coordinate) in u.iter_mut().zip(z).zip(&self.coordinates) {
            *u = coordinate.bend * coordinate.warp(*z);
        }
    }

    /// Appends φ(x) to `terms`, using `u` for the kernel's coordinates. Returns whether x was unusual.
    pub fn extend(&self, x: &[f64], u: &mut [f64], terms: &mut Vec<f64>) -> bool {
        let start = terms.len();
        terms.resize(start + self.first_atom(), 1.0);
        let z = &mut terms[start + 1..];
        let unusual = pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                let unusual = self.standardise(x, z);
                self.place(z, u);
                z.iter_mut().zip(&self.coordinates).for_each(|(z, coordinate)| *z *= coordinate.slope);
                unusual
            },
        );
        self.kernel.extend_row(&self.atoms, u, terms);
        unusual
    }

    /// A column for each row: its terms, then its centred values.
    pub fn design(&self, rows: &[Row<'_>], outputs: usize) -> Matrix {
        let height = self.len() + outputs;
        Matrix::in_runs(height, rows.len(), |first, cells| {
            let (mut u, mut column) = (vec![0.0; self.coordinates.len()], Vec::new());
            for (cells, row) in cells.chunks_exact_mut(height).zip(&rows[first..]) {
                column.clear();
                self.extend(row.x, &mut u, &mut column);
                column.extend(row.y.iter().map(|y| y - self.centre));
                cells.copy_from_slice(&column);
            }
        })
    }

    /// R, for which wᵀRw is the squared norm of the function with weights w. The constant is free.
    pub fn penalty(&self) -> Matrix {
        let (first, mut atom) = (self.first_atom(), Vec::new());
        Matrix::from_columns(self.len(), self.len(), |j, cells| {
            if j < first {
                cells.extend((0..self.len()).map(|i| f64::from(i == j && j > 0)));
            } else {
                cells.resize(cells.len() + first, 0.0);
                self.atoms.read(j - first, &mut atom);
                self.kernel.extend_row(&self.atoms, &atom, cells);
            }
        })
    }

    pub fn is_whole(&self, width: usize) -> bool {
        [self.coordinates.len(), self.atoms.width()] == [width; 2]
            && (self.imputation.has_shape(width, width) || self.imputation.has_shape(width, 0))
            && self.places.has_shape(width, self.atoms.len())
    }
}
