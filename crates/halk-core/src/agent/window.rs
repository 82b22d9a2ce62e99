//! Tells a repeated message from a new one, in bounded memory.

use serde::{Deserialize, Serialize};

const WORDS: u64 = 16;

/// Which of a neighbour's last thousand or so sequence numbers have arrived.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Window {
    newest: u64,
    /// A ring of bits, indexed by sequence number.
    seen: [u64; WORDS as usize],
}

impl Window {
    /// Whether this number has not arrived before. One too old to tell counts as a repeat.
    pub(crate) fn is_new(&self, sequence: u64) -> bool {
        let age = (self.newest / 64).saturating_sub(sequence / 64);
        sequence > self.newest || (age < WORDS && self.seen[word(sequence / 64)] & bit(sequence) == 0)
    }

    pub(crate) fn mark(&mut self, sequence: u64) {
        for entered in (self.newest / 64 + 1..=sequence / 64).take(WORDS as usize) {
            self.seen[word(entered)] = 0;
        }
        self.newest = self.newest.max(sequence);
        self.seen[word(sequence / 64)] |= bit(sequence);
    }
}

fn word(index: u64) -> usize {
    (index % WORDS) as usize
}

fn bit(sequence: u64) -> u64 {
    1 << (sequence % 64)
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_a_set_for_messages_that_are_not_too_late() {
        let (mut rng, mut window) = (fastrand::Rng::with_seed(4), super::Window::default());
        let (mut arrived, mut now) = (std::collections::HashSet::new(), 1000);
        for _ in 0..20_000 {
            now += if rng.u8(..) == 0 { 5000 } else { rng.u64(..3) };
            let sequence = now - rng.u64(..900);
            assert_eq!(window.is_new(sequence), arrived.insert(sequence));
            window.mark(sequence);
        }
    }
}
