//! The vector code for kernel rows, where most of a learner's time goes.

use pulp::{Arch, Simd, WithSimd};

use super::points::PANEL;
use super::{Kernel, Points};
use crate::vector::exp_of_negative;

pub(super) fn extend(level: Arch, kernel: &Kernel, points: &Points, x: &[f64], row: &mut Vec<f64>) {
    let start = row.len();
    row.resize(start + points.len().next_multiple_of(PANEL), 0.0);
    level.dispatch(Row { kernel, points, x, row: &mut row[start..] });
    row.truncate(start + points.len());
}

struct Row<'a> {
    kernel: &'a Kernel,
    points: &'a Points,
    x: &'a [f64],
    /// Padded to whole panels.
    row: &'a mut [f64],
}

impl Row<'_> {
    /// Fills the row with squared distances or with inner products.
    #[inline(always)]
    fn compare<S: Simd, const DISTANCE: bool>(&mut self, simd: S) {
        for (index, out) in self.row.as_chunks_mut::<PANEL>().0.iter_mut().enumerate() {
            let mut sums = [0.0; PANEL];
            for (lanes, coordinate) in self.points.panel(index).iter().zip(self.x) {
                let x = simd.splat_f64s(*coordinate);
                for (sum, point) in S::as_mut_simd_f64s(&mut sums).0.iter_mut().zip(S::as_simd_f64s(lanes).0)
                {
                    *sum = if DISTANCE {
                        let gap = simd.sub_f64s(*point, x);
                        simd.mul_add_e_f64s(gap, gap, *sum)
                    } else {
                        simd.mul_add_e_f64s(*point, x, *sum)
                    };
                }
            }
            *out = sums;
        }
    }
}

impl WithSimd for Row<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        match *self.kernel {
            Kernel::Gaussian => {
                self.compare::<S, true>(simd);
                for value in S::as_mut_simd_f64s(self.row).0 {
                    *value = exp_of_negative(simd, simd.mul_f64s(*value, simd.splat_f64s(0.5)));
                }
            }
            Kernel::Matern => {
                self.compare::<S, true>(simd);
                for value in S::as_mut_simd_f64s(self.row).0 {
                    // The cap matches the point at which the exponential levels off.
                    let squared = simd.mul_f64s(*value, simd.splat_f64s(3.0));
                    *value = simd.sqrt_f64s(simd.min_f64s(squared, simd.splat_f64s(200.0 * 200.0)));
                }
                for r in S::as_mut_simd_f64s(self.row).0 {
                    let decay = exp_of_negative(simd, *r);
                    *r = simd.mul_add_e_f64s(*r, decay, decay);
                }
            }
            Kernel::Polynomial { degree, offset } => {
                self.compare::<S, false>(simd);
                for value in S::as_mut_simd_f64s(self.row).0 {
                    let base = simd.add_f64s(*value, simd.splat_f64s(offset));
                    *value = simd.splat_f64s(1.0);
                    for _ in 0..degree {
                        *value = simd.mul_f64s(*value, base);
                    }
                }
            }
            Kernel::Custom(_) => unreachable!("custom kernels have no vector form"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_matches_the_plain_formula() {
        let mut rng = fastrand::Rng::with_seed(1);
        let kernels = [Kernel::Gaussian, Kernel::Matern, Kernel::Polynomial { degree: 3, offset: 1.0 }];
        for (level, kernel) in
            crate::vector::levels().into_iter().flat_map(|l| kernels.iter().map(move |k| (l, k)))
        {
            for (width, len, reach) in [(1, 1, 1.0), (4, 16, 0.01), (3, 37, 8.0), (20, 70, 1.0), (2, 9, 1e9)]
            {
                let mut draw = || (0..width).map(|_| reach * rng.f64()).collect::<Vec<_>>();
                let (x, listed) = (draw(), (0..len).map(|_| draw()).collect::<Vec<_>>());
                let (mut points, mut row) = (Points::new(width), Vec::new());
                listed.iter().for_each(|point| points.push(point));
                extend(level, kernel, &points, &x, &mut row);
                assert_eq!(row.len(), len);
                for (value, point) in row.iter().zip(&listed) {
                    let exact = kernel.value(&x, point);
                    assert!(
                        (value - exact).abs() <= 1e-13 * exact + 1e-80,
                        "{level:?} {kernel:?} {value} {exact}"
                    );
                }
            }
        }
    }
}
