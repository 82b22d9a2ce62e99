//! Vector arithmetic, written once and compiled for each instruction set. The best is picked at run time.

use pulp::bytemuck::cast;
use pulp::{Arch, Simd, WithSimd};

/// The inner product of the common prefix of `a` and `b`.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    struct Dot<'a>(&'a [f64], &'a [f64]);
    impl WithSimd for Dot<'_> {
        type Output = f64;
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            dot_with(simd, self.0, self.1)
        }
    }
    Arch::new().dispatch(Dot(a, b))
}

/// `sum += factor * x`, over the common prefix.
pub fn add_scaled(sum: &mut [f64], factor: f64, x: &[f64]) {
    struct AddScaled<'a>(&'a mut [f64], f64, &'a [f64]);
    impl WithSimd for AddScaled<'_> {
        type Output = ();
        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            add_scaled_with(simd, self.0, self.1, self.2);
        }
    }
    Arch::new().dispatch(AddScaled(sum, factor, x));
}

/// Turns scores into probabilities, in place.
pub fn softmax(scores: &mut [f64]) {
    let top = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    scores.iter_mut().for_each(|score| *score = (*score - top).exp());
    let total: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= total);
}

#[inline(always)]
pub(crate) fn dot_with<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    let len = a.len().min(b.len());
    let ((a, a_tail), (b, b_tail)) = (S::as_simd_f64s(&a[..len]), S::as_simd_f64s(&b[..len]));
    let ((a_groups, a_rest), (b_groups, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    // Four running sums hide the latency of the multiply-add.
    let mut sums = [simd.splat_f64s(0.0); 4];
    for (a, b) in a_groups.iter().zip(b_groups) {
        for k in 0..4 {
            sums[k] = simd.mul_add_e_f64s(a[k], b[k], sums[k]);
        }
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        sums[0] = simd.mul_add_e_f64s(*a, *b, sums[0]);
    }
    let sum = simd.add_f64s(simd.add_f64s(sums[0], sums[1]), simd.add_f64s(sums[2], sums[3]));
    let mut total = simd.reduce_sum_f64s(sum);
    for (a, b) in a_tail.iter().zip(b_tail) {
        total += a * b;
    }
    total
}

#[inline(always)]
pub(crate) fn add_scaled_with<S: Simd>(simd: S, sum: &mut [f64], factor: f64, x: &[f64]) {
    let len = sum.len().min(x.len());
    let ((sum, sum_tail), (x, x_tail)) = (S::as_mut_simd_f64s(&mut sum[..len]), S::as_simd_f64s(&x[..len]));
    let factors = simd.splat_f64s(factor);
    for (sum, x) in sum.iter_mut().zip(x) {
        *sum = simd.mul_add_e_f64s(factors, *x, *sum);
    }
    for (sum, x) in sum_tail.iter_mut().zip(x_tail) {
        *sum += factor * x;
    }
}

/// `exp(-t)` for `t ≥ 0`, to a relative error of 1e-13. It levels off at `exp(-200)`, so that products of
/// kernel values never reach the slow subnormal range.
#[inline(always)]
pub(crate) fn exp_of_negative<S: Simd>(simd: S, t: S::f64s) -> S::f64s {
    // Adding this rounds to a whole number, as no fraction bits are left.
    const ROUND: f64 = 1.5 * (1u64 << 52) as f64;
    // Adding this leaves n + 1023 in the lowest bits of the upper 32-bit half, and zeros in the lower half.
    const EXPONENT: f64 = (1 << 20) as f64 + 1023.0;
    // 1 + r q(r), with q the Chebyshev interpolant of (exp(r) - 1)/r on |r| ≤ ln(2)/2, highest power first.
    const POLYNOMIAL: [f64; 10] = [
        2.762135853578664e-06,
        2.4876302426043586e-05,
        0.00019841217358661725,
        0.0013888821427500816,
        0.00833333334755812,
        0.04166666689221782,
        0.1666666666666234,
        0.49999999999796413,
        0.9999999999999996,
        1.0,
    ];
    // exp(-t) = 2ⁿ exp(r), with n the whole number nearest to -t / ln 2.
    let t = simd.min_f64s(t, simd.splat_f64s(200.0));
    let shifted = simd.mul_add_e_f64s(t, simd.splat_f64s(-std::f64::consts::LOG2_E), simd.splat_f64s(ROUND));
    let n = simd.sub_f64s(shifted, simd.splat_f64s(ROUND));
    let r = simd.mul_add_e_f64s(n, simd.splat_f64s(-std::f64::consts::LN_2), simd.neg_f64s(t));
    let mut value = simd.splat_f64s(POLYNOMIAL[0]);
    for coefficient in &POLYNOMIAL[1..] {
        value = simd.mul_add_e_f64s(value, r, simd.splat_f64s(*coefficient));
    }
    let biased = simd.add_f64s(n, simd.splat_f64s(EXPONENT));
    let power = if size_of::<S::f64s>() == size_of::<S::u32s>() {
        let shift = simd.splat_u32s(20);
        cast(simd.wrapping_dyn_shl_u32s(cast(biased), shift))
    } else {
        // Without vectors a lane is one number, and the shift can take all its bits.
        cast(cast::<_, u64>(biased) << 20)
    };
    simd.mul_f64s(value, power)
}

/// Every instruction set that this machine has, for tests that compare them.
#[cfg(test)]
pub(crate) fn levels() -> Vec<Arch> {
    let mut levels = vec![Arch::Scalar, Arch::new()];
    #[cfg(target_arch = "x86_64")]
    levels.extend(pulp::x86::V3::try_new().map(Arch::V3));
    levels.dedup_by_key(|level| format!("{level:?}"));
    levels
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Both<'a>(&'a mut [f64], &'a [f64]);
    impl WithSimd for Both<'_> {
        type Output = f64;
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            add_scaled_with(simd, self.0, 3.0, self.1);
            dot_with(simd, self.0, self.1)
        }
    }

    #[test]
    fn every_level_agrees_with_plain_loops_at_every_length() {
        for level in levels() {
            for len in 0..70 {
                let mut a: Vec<f64> = (0..len).map(f64::from).collect();
                let b: Vec<f64> = (0..len).map(|k| f64::from(k % 7 - 3)).collect();
                let expected: f64 = a.iter().zip(&b).map(|(a, b)| (a + 3.0 * b) * b).sum();
                assert_eq!(level.dispatch(Both(&mut a, &b)), expected, "{level:?}, length {len}");
            }
        }
    }
}
