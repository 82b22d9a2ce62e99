//! Seeded data, and a short way to replay it.

use std::fmt::Write;

use halk::{Network, Played, Settings, Source, Summary};

pub const METHODS: [&str; 5] = ["auto", "halk", "penalty", "consensus", "diffusion"];

#[derive(Clone, Debug)]
pub struct Reading {
    pub time: usize,
    pub site: String,
    pub x: Vec<f64>,
    pub y: f64,
    /// The label, in place of `y`.
    pub class: Option<&'static str>,
}

pub fn normal(rng: &mut fastrand::Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

/// Sites `s0`, `s1`, … that see two normal features, and nearly the same curve under noise of 0.1.
pub fn field(sites: usize, rounds: usize, seed: u64) -> Vec<Reading> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut reading = |time, site: usize| {
        let x = vec![normal(&mut rng), normal(&mut rng)];
        let y = 3.0 + x[0].sin() + 0.5 * x[1] + 0.02 * site as f64 + 0.1 * normal(&mut rng);
        Reading { time, site: format!("s{site}"), x, y, class: None }
    };
    (0..sites * rounds).map(|row| reading(row / sites, row % sites)).collect()
}

/// The same readings with one of three classes for a label.
pub fn with_classes(mut readings: Vec<Reading>) -> Vec<Reading> {
    for reading in &mut readings {
        reading.class =
            Some(["low", "mid", "top"][usize::from(reading.y > 2.5) + usize::from(reading.y > 3.5)]);
    }
    readings
}

pub fn csv(readings: &[Reading]) -> Source {
    let features: String = (0..readings[0].x.len()).map(|k| format!("f{k},")).collect();
    let mut text = format!("time,site,{features}y\n");
    for Reading { time, site, x, y, class } in readings {
        write!(text, "{time},{site},").unwrap();
        x.iter().for_each(|x| write!(text, "{x:?},").unwrap());
        writeln!(text, "{}", class.map_or(format!("{y:?}"), str::to_owned)).unwrap();
    }
    Source::bytes("readings.csv", text)
}

/// Settings for the target `y`, from words such as `method=halk`.
pub fn settings(words: &str) -> Settings {
    let pairs = words.split_whitespace().map(|word| word.split_once('=').unwrap());
    Settings::from_pairs(pairs.chain([("target", "y")])).unwrap()
}

pub fn with_edges(mut settings: Settings, edges: &str) -> Settings {
    settings.graph.edges_table = Some(Source::bytes("edges.csv", edges));
    settings
}

/// One row's answer. Classes with no probability are left out, so that answers compare across class lists.
#[derive(Clone, Debug, PartialEq)]
pub struct Said {
    pub values: Vec<f64>,
    pub function: Vec<f64>,
    pub interval: Option<(f64, f64)>,
}

impl From<halk::Answer<'_>> for Said {
    fn from(answer: halk::Answer<'_>) -> Self {
        let known = |values: &[f64]| values.iter().copied().filter(|p| !p.is_nan() && *p != 0.0).collect();
        Self { values: known(answer.values), function: known(answer.function), interval: answer.interval }
    }
}

impl Said {
    pub fn value(&self) -> f64 {
        self.values.first().copied().unwrap_or(0.0)
    }
}

pub struct Fitted {
    pub network: Network,
    pub said: Vec<Said>,
    pub summary: Summary,
}

impl Fitted {
    pub fn replay(mut network: Network, table: &halk::Table) -> halk::Result<Self> {
        let mut said = Vec::new();
        let mut record = |_: &Network, played: &Played<'_>| {
            said.extend((0..played.positions.len()).map(|row| Said::from(played.answers.get(row))));
            Ok(())
        };
        let run = network.fit(table, &mut [&mut record])?;
        Ok(Self { summary: network.summary(run)?, network, said })
    }

    /// The saved function's first output.
    pub fn at(&mut self, site: &str, x: &[f64]) -> halk::core::Prediction {
        let mut prediction = halk::core::Prediction::default();
        self.network.model().unwrap().function(site).unwrap().predict(x, &mut prediction);
        prediction
    }

    /// The RMSE over the readings from a round on.
    pub fn error_from(&self, readings: &[Reading], round: usize) -> f64 {
        let rows = readings.iter().zip(&self.said).filter(|(reading, _)| reading.time >= round);
        let squares: Vec<_> = rows.map(|(reading, said)| (said.value() - reading.y).powi(2)).collect();
        (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
    }
}

pub fn try_fit(readings: &[Reading], settings: &Settings) -> halk::Result<Fitted> {
    let (network, table) = Network::open(&[csv(readings)], settings)?;
    Fitted::replay(network, &table)
}

pub fn fit(readings: &[Reading], words: &str) -> Fitted {
    try_fit(readings, &settings(words)).unwrap()
}

/// Goes on from a model file's content.
pub fn resume(saved: &[u8], readings: &[Reading], settings: &Settings) -> halk::Result<Fitted> {
    let mut network = Network::from_bytes(saved, "saved.halk")?;
    let table = network.open_more(&[csv(readings)], settings)?;
    Fitted::replay(network, &table)
}
