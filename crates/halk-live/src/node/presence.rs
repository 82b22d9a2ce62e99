//! Tells a peer's restart from two nodes that use one name.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How many of a peer's earlier processes are recognised.
const KNOWN_LIVES: usize = 8;

/// What a frame's instance number says about its sender.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sender {
    /// The process that is being followed.
    Same,
    /// The first process to be heard.
    First,
    /// A new process, which is followed from now on.
    Restarted,
    /// A process that has just been replaced, whose frame was still on its way.
    Departed,
    /// A process that seemed replaced and is alive. It was there first, so it is followed again.
    Incumbent,
    /// The newer of two living processes.
    Twin,
}

/// Follows one process per name. A new one is taken for a restart at once, so that rejoining costs no time,
/// and for a twin if the old one then goes on speaking.
#[derive(Debug)]
pub(crate) struct Presence {
    /// The silence after which a process counts as gone.
    lease: Duration,
    /// The followed process, and when it was last heard.
    followed: Option<(u64, Instant)>,
    /// Earlier processes, and when each was replaced.
    replaced: VecDeque<(u64, Instant)>,
    /// The refused process, and when it was last heard.
    twin: Option<(u64, Instant)>,
}

impl Presence {
    pub fn new(lease: Duration) -> Self {
        Self { lease, followed: None, replaced: VecDeque::new(), twin: None }
    }

    pub fn hear(&mut self, instance: u64, now: Instant) -> Sender {
        let alive = self.is_up(now);
        let replaced =
            self.replaced.iter().find(|(earlier, _)| *earlier == instance).map(|(_, at)| now - *at);
        let sender = match self.followed {
            None => Sender::First,
            Some((followed, _)) if followed == instance => Sender::Same,
            Some(_) if alive && self.twin.is_some_and(|(twin, _)| twin == instance) => {
                self.twin = Some((instance, now));
                return Sender::Twin;
            }
            Some(_) if replaced.is_some_and(|since| since < self.lease / 4) => return Sender::Departed,
            Some(newer) if alive && replaced.is_some() => {
                self.twin = Some(newer);
                Sender::Incumbent
            }
            Some((followed, _)) => {
                self.replaced.retain(|(earlier, _)| *earlier != followed);
                self.replaced.truncate(KNOWN_LIVES);
                self.replaced.push_front((followed, now));
                self.twin = None;
                Sender::Restarted
            }
        };
        self.followed = Some((instance, now));
        sender
    }

    pub fn silence(&self, now: Instant) -> Option<Duration> {
        self.followed.map(|(_, heard)| now - heard)
    }

    pub fn is_up(&self, now: Instant) -> bool {
        self.silence(now).is_some_and(|silence| silence < self.lease)
    }

    pub fn is_doubled(&self, now: Instant) -> bool {
        self.twin.is_some_and(|(_, heard)| now - heard < self.lease)
    }
}

#[cfg(test)]
mod tests {
    use super::Sender::*;
    use super::*;

    fn heard(frames: &[(u64, u64)]) -> Vec<Sender> {
        let (start, mut presence) = (Instant::now(), Presence::new(Duration::from_secs(8)));
        frames
            .iter()
            .map(|&(second, instance)| presence.hear(instance, start + Duration::from_secs(second)))
            .collect()
    }

    #[test]
    fn a_restart_is_followed_at_once_despite_frames_still_on_their_way() {
        let frames = [(0, 1), (1, 2), (1, 1), (2, 2), (3, 3), (4, 3)];
        assert_eq!(heard(&frames), [First, Restarted, Departed, Same, Restarted, Same]);
    }

    #[test]
    fn a_twin_is_refused_until_the_incumbent_falls_silent() {
        let frames = [(0, 1), (1, 2), (4, 1), (5, 2), (6, 1), (7, 2), (15, 2), (16, 2)];
        assert_eq!(heard(&frames), [First, Restarted, Incumbent, Twin, Same, Twin, Restarted, Same]);
    }
}
