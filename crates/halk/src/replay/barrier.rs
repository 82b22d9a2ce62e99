//! A barrier for threads that meet every few microseconds, where the standard one would sleep for longer.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// Spins before a waiting thread starts to give its core away.
const SPINS: u32 = 500;

#[derive(Debug, Default)]
#[repr(align(128))]
pub(super) struct Barrier {
    arrivals: AtomicUsize,
    broken: AtomicBool,
}

impl Barrier {
    /// Arrives, and waits until there have been `arrivals` in all. Meanwhile it helps with the others' long fits.
    pub fn wait(&self, arrivals: usize) {
        self.arrivals.fetch_add(1, Ordering::AcqRel);
        let mut spins = 0;
        while self.arrivals.load(Ordering::Acquire) < arrivals {
            if rayon::yield_now() == Some(rayon::Yield::Executed) {
                spins = 0;
            } else if spins < SPINS {
                spins += 1;
                std::hint::spin_loop();
            } else {
                assert!(!self.broken.load(Ordering::Relaxed), "another thread of the replay panicked");
                std::thread::yield_now();
            }
        }
    }
}

/// Held by each thread, so that a panic in one does not leave the others waiting for ever.
pub(super) struct BreakOnPanic<'a>(pub &'a Barrier);

impl Drop for BreakOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.broken.store(true, Ordering::Relaxed);
        }
    }
}
