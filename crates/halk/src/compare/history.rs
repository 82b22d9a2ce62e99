//! What the baselines remember of each site's labels. A label counts only once its delay has passed.

use std::collections::VecDeque;

use halk_core::Screen;
use halk_core::scaling::Moments;

use crate::Blueprint;

/// One site's labels so far. A class is its index.
#[derive(Clone, Debug, Default)]
pub(super) struct Past {
    /// The latest label, and the one before it.
    pub latest: [Option<f64>; 2],
    pub moments: Moments,
    /// How many labels equalled the one before.
    pub repeats: f64,
    /// How often each class came.
    pub counts: Vec<f64>,
    screen: Screen,
}

#[derive(Debug)]
pub(super) struct History {
    pub sites: Vec<Past>,
    /// Labels that have not arrived, with their round and site.
    waiting: VecDeque<(u64, usize, f64)>,
    delay: u64,
    /// Over all sites, the squared errors of the latest label and of the mean as guesses of the next.
    errors: [f64; 2],
    /// `None` for classes, which are never wild.
    bounds: Option<(f64, f64)>,
}

impl History {
    pub fn new(blueprint: &Blueprint, classes: usize) -> Self {
        let past = Past { counts: vec![0.0; classes], ..Past::default() };
        Self {
            sites: vec![past; blueprint.graph.sites().len()],
            waiting: VecDeque::new(),
            errors: [0.0; 2],
            delay: blueprint.settings.delay(),
            bounds: (!blueprint.classifies())
                .then(|| blueprint.schema.target_bounds().unwrap_or((f64::MIN, f64::MAX))),
        }
    }

    /// Whether a label has so far said something about the next. If not, it errs twice as much as the mean.
    pub fn labels_persist(&self) -> bool {
        self.errors[0] < 1.5 * self.errors[1]
    }

    pub fn post(&mut self, round: u64, site: usize, label: f64) {
        if !label.is_nan() {
            self.waiting.push_back((round, site, label));
        }
    }

    /// Takes in the labels that a prediction in `round` may use.
    pub fn advance(&mut self, round: u64) {
        while let Some((_, site, label)) = self.waiting.pop_front_if(|entry| entry.0 + self.delay < round) {
            let past = &mut self.sites[site];
            match self.bounds {
                Some((low, high)) if !(low..=high).contains(&label) || past.screen.observe(label) => continue,
                Some(_) => {}
                None => past.counts[label as usize] += 1.0,
            }
            // Until a mean rests on a few labels, it is hardly different from the latest.
            if let Some(latest) = past.latest[0].filter(|_| past.moments.count >= 5.0) {
                self.errors[0] += (label - latest).powi(2);
                self.errors[1] += (label - past.moments.mean).powi(2);
            }
            past.repeats += f64::from(past.latest[0] == Some(label));
            past.latest = [Some(label), past.latest[0]];
            past.moments.add(label);
        }
    }
}
