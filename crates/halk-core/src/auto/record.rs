//! Whether a correction has been earning its place.

use serde::{Deserialize, Serialize};

/// Fading sums over pairs of a residual r and the correction c that was proposed for it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    rr: f64,
    rc: f64,
    cc: f64,
    /// √Σ(rc)², the standard error of `rc` if the correction is useless.
    error: f64,
}

impl Record {
    pub fn fade(&mut self, keep: f64) {
        *self = Self { rr: keep * self.rr, rc: keep * self.rc, cc: keep * self.cc, error: keep * self.error };
    }

    /// Adds one row, with a residual and a correction for each output.
    pub fn add_row(&mut self, r: &[f64], c: &[f64]) {
        let inner = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let rc = inner(r, c);
        // Fourth powers would overflow in some units, so the root is taken on a ratio.
        let (small, large) = (self.error.min(rc.abs()), self.error.max(rc.abs()));
        let error = if large > 0.0 { large * (1.0 + (small / large).powi(2)).sqrt() } else { 0.0 };
        *self = Self { rr: self.rr + inner(r, r), rc: self.rc + rc, cc: self.cc + inner(c, c), error };
    }

    /// The best multiple of the correction, and the share of the squared error that it explains.
    /// Both are 0 until its success is `doubt` standard errors, and in full from one more.
    pub fn merit(&self, doubt: f64) -> (f64, f64) {
        if !(self.rc > doubt * self.error && self.rr > 0.0 && self.cc > 0.0) {
            return (0.0, 0.0);
        }
        let gain = (self.rc / self.cc).min(1.0) * (self.rc / self.error - doubt).min(1.0);
        (gain, gain * (2.0 * self.rc - gain * self.cc) / self.rr)
    }
}
