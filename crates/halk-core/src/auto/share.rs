//! Offers parts of a long fit to idle threads. Outside a rayon pool the parts run one after the other.
//!
//! Work is cut in the same way whoever does it, so no result depends on the threads.

pub(super) fn both<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    if rayon_core::current_thread_index().is_some() { rayon_core::join(a, b) } else { (a(), b()) }
}

/// The result of `work` for each item, in order.
pub(super) fn each<T: Sync, R: Send>(items: &[T], work: &(impl Fn(&T) -> R + Sync)) -> Vec<R> {
    if items.len() < 2 || rayon_core::current_thread_index().is_none() {
        return items.iter().map(work).collect();
    }
    let (first, second) = items.split_at(items.len() / 2);
    let (mut results, rest) = both(|| each(first, work), || each(second, work));
    results.extend(rest);
    results
}
