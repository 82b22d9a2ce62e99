//! A few agents, all linked, that learn one round at a time.

use std::sync::Arc;

use fastrand::Rng;
use halk_core::{Agent, Label, LinkSpec, Options, Outbox, Prediction, SiteSpec};

pub struct Mesh {
    pub agents: Vec<Agent>,
    /// Every message that has been delivered.
    pub log: Vec<Vec<u8>>,
}

pub fn spec(width: usize, links: usize, options: Options) -> SiteSpec {
    let (links, options) = (vec![LinkSpec::default(); links], Arc::new(options));
    SiteSpec { width, links, options, ..SiteSpec::default() }
}

impl Mesh {
    pub fn of(spec: &SiteSpec) -> Self {
        Self { agents: (0..=spec.links.len()).map(|_| Agent::new(spec).unwrap()).collect(), log: Vec::new() }
    }

    pub fn new(sites: usize, width: usize) -> Self {
        Self::of(&spec(width, sites - 1, Options::default()))
    }

    pub fn predict(&self, site: usize, x: &[f64]) -> Prediction {
        let mut prediction = Prediction::default();
        self.agents[site].predict(x, &mut prediction);
        prediction
    }

    /// Predicts one row, learns it and settles every message. Returns the prediction.
    pub fn label(&mut self, site: usize, x: &[f64], label: Label<'_>) -> Prediction {
        let (prediction, mut outbox) = (self.predict(site, x), Outbox::default());
        self.agents[site].learn(x, &prediction, label, &mut outbox);
        self.settle(site, outbox);
        prediction
    }

    pub fn learn(&mut self, site: usize, x: &[f64], y: f64) -> Prediction {
        self.label(site, x, Label::Value(y))
    }

    fn settle(&mut self, site: usize, mut outbox: Outbox) {
        self.agents[site].step(&mut outbox).unwrap();
        for (_, message) in outbox.iter() {
            self.log.push(message.to_vec());
            for other in (0..self.agents.len()).filter(|other| *other != site) {
                let mut replies = Outbox::default();
                self.agents[other].receive(site - usize::from(site > other), message, &mut replies).unwrap();
                self.settle(other, replies);
            }
        }
    }

    /// The RMSE of a site's saved function against the truth, over the unit cube.
    pub fn error(&self, site: usize, width: usize, truth: impl Fn(&[f64]) -> f64) -> f64 {
        let (function, mut rng) = (self.agents[site].function(), Rng::with_seed(99));
        let mut prediction = Prediction::default();
        rms((0..500).map(|_| {
            let x = point(&mut rng, width);
            function.predict(&x, &mut prediction);
            prediction.values[0] - truth(&x)
        }))
    }
}

pub fn point(rng: &mut Rng, width: usize) -> Vec<f64> {
    (0..width).map(|_| rng.f64()).collect()
}

pub fn normal(rng: &mut Rng) -> f64 {
    (0..12).map(|_| rng.f64()).sum::<f64>() - 6.0
}

pub fn wave(x: &[f64]) -> f64 {
    (5.0 * x[0]).sin() + x[1]
}

/// A point in the unit square, and `wave` there with noise of deviation 0.1.
pub fn sample(rng: &mut Rng) -> (Vec<f64>, f64) {
    let x = point(rng, 2);
    let y = wave(&x) + 0.1 * normal(rng);
    (x, y)
}

/// Sites that have each learned this many samples.
pub fn trained(sites: usize, rows: usize) -> (Mesh, Rng) {
    let (mut mesh, mut rng) = (Mesh::new(sites, 2), Rng::with_seed(1));
    for row in 0..rows * sites {
        let (x, y) = sample(&mut rng);
        mesh.learn(row % sites, &x, y);
    }
    (mesh, rng)
}

pub fn width(prediction: &Prediction) -> f64 {
    prediction.interval.map(|(lower, upper)| upper - lower).unwrap()
}

pub fn rms(errors: impl Iterator<Item = f64>) -> f64 {
    let squares: Vec<_> = errors.map(|error| error * error).collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}

#[track_caller]
pub fn below(value: f64, limit: f64) {
    assert!(value < limit, "{value} is not below {limit}");
}
