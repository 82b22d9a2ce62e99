//! Abrupt change: an alarm on large errors, and the rows since, from which a site can start again.

use serde::{Deserialize, Serialize};

use super::rows::Rows;

/// The multiple of the usual squared error above which a row adds to the alarm, and the most that one counts.
const ALLOWED: f64 = 2.0;
const MOST_SURPRISE: f64 = 12.0;
/// The multiple that half of all normal errors exceed.
const MEDIAN_SURPRISE: f64 = 0.45;
/// The rate at which the errors' persistence is followed, and the most that it counts.
const PERSISTENCE_RATE: f64 = 0.003;
const MOST_PERSISTENCE: f64 = 0.7;
/// The multiple that chance does not reach: five standard deviations.
const BEYOND_CHANCE: f64 = 25.0;
/// The sum at which the alarm rings.
const RINGS: f64 = 100.0;
/// The labels that may wait for a fit after an alarm: at least this many, and this share of those since.
const HASTE: f64 = 8.0;
const WARY: f64 = 0.4;
/// The rows after an alarm in which another one is part of the same event.
const EVENT_ROWS: f64 = 64.0;
/// The rows after an alarm within which it can prove to have been a change.
const PROOF_ROWS: f64 = 300.0;
/// The share of the memory from before an alarm below which the rest is dropped too.
const DISCREDITED: f64 = 0.5;
/// The fewest rows to start again from.
const FRESH_ROWS: f64 = 24.0;

/// Page's cumulative sum of large errors. It brings fits forward until it is clear whether anything has changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Alarm {
    sum: f64,
    /// Whether the last error was large (1) or small (−1), and how well that has foretold the next.
    side: f64,
    persistence: f64,
    rows_since: f64,
    event: Option<Event>,
}

/// What has happened since an alarm.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Event {
    labels: Rows,
    /// The share of the memory from before that is left.
    kept: f64,
}

impl Alarm {
    /// Takes in a squared error over the usual one.
    pub fn observe(&mut self, surprise: f64) {
        // Errors that come in runs are worth fewer independent ones, unless no run could explain them.
        let persistence =
            if surprise > BEYOND_CHANCE { 0.0 } else { self.persistence.clamp(0.0, MOST_PERSISTENCE) };
        let independent = (1.0 - persistence) / (1.0 + persistence);
        self.sum = (self.sum + independent * (surprise.min(MOST_SURPRISE) - ALLOWED)).max(0.0);
        let side = if surprise > MEDIAN_SURPRISE { 1.0 } else { -1.0 };
        self.persistence += PERSISTENCE_RATE * (side * self.side - self.persistence);
        self.side = side;
    }

    /// The labels that may wait for a fit.
    pub fn patience(&self) -> f64 {
        if self.sum > RINGS { 0.0 } else { (WARY * self.rows_since).max(HASTE) }
    }

    /// Ends a batch of labels, and returns whether a new event began in it.
    pub fn settle(&mut self, labels: &Rows) -> bool {
        self.rows_since += labels.len() as f64;
        let begins = self.sum > RINGS && self.rows_since > EVENT_ROWS;
        self.sum *= f64::from(self.sum <= RINGS);
        self.rows_since *= f64::from(!begins);
        self.event.take_if(|event| event.labels.len() as f64 > PROOF_ROWS);
        if let Some(event) = &mut self.event {
            event.labels.append(labels);
        } else if begins {
            self.event = Some(Event { labels: labels.emptied(), kept: 1.0 });
        }
        begins
    }

    /// Notes that memory fades by `keep`. If little is then left from before an alarm, returns the labels since.
    pub fn discredit(&mut self, keep: f64) -> Option<Rows> {
        let is_proved = |event: &mut Event| {
            event.kept *= keep;
            event.kept < DISCREDITED && event.labels.len() as f64 >= FRESH_ROWS
        };
        self.event.take_if(is_proved).map(|event| event.labels)
    }

    /// Whether the function may be on its way from one truth to another, and so is no guide to the neighbours.
    pub fn is_in_doubt(&self) -> bool {
        let is_open = |event: &Event| event.labels.len() as f64 <= FRESH_ROWS || event.kept < 1.0;
        self.sum > 0.5 * RINGS || self.event.as_ref().is_some_and(is_open)
    }

    pub fn add_output(&mut self) {
        self.event.iter_mut().for_each(|event| event.labels.add_output());
    }

    pub fn is_whole(&self, width: usize, outputs: usize) -> bool {
        self.event.iter().all(|event| event.labels.is_whole(width, outputs, 0))
    }
}
