//! A kernel, losses, proximities and a whole learner supplied from Rust.

use std::sync::Arc;

use halk::core::learner::{decode, encode};
use halk::core::message::{Letter, Malformed, Post};
use halk::core::*;
use halk::{AgentBuilder, Blueprint, Network, Table};

use crate::support::*;

fn fit_with(readings: &[Reading], words: &str, builder: AgentBuilder) -> Fitted {
    let table = Table::open(&[csv(readings)], &settings(words).table, None).unwrap();
    let network =
        Network::with_agents(Blueprint::for_table(&settings(words), &table).unwrap(), builder).unwrap();
    Fitted::replay(network, &table).unwrap()
}

#[derive(Debug)]
struct Handwritten;

impl CustomKernel for Handwritten {
    fn value(&self, a: &[f64], b: &[f64]) -> f64 {
        a.iter().zip(b).map(|(a, b)| (-0.5 * (a - b) * (a - b)).exp()).product()
    }
}

impl Proximity for Handwritten {
    fn value(&self, a: f64, b: f64) -> f64 {
        (a - b).abs()
    }

    fn slopes(&self, a: f64, b: f64) -> (f64, f64) {
        (f64::from(a > b) - f64::from(a < b), f64::from(a < b) - f64::from(a > b))
    }
}

#[test]
fn a_handwritten_kernel_and_proximity_equal_the_built_in_ones() {
    let (readings, words) =
        (field(3, 200, 51), "method=halk scale=none bandwidth=1 step=0.1 budget=0.01 tolerance=0.05");
    let own = fit_with(
        &readings,
        words,
        Arc::new(|_, _, mut spec| {
            spec.kernel = Some(Kernel::Custom(Arc::new(Handwritten)));
            for link in &mut spec.links {
                link.proximity = Some(Arc::new(Handwritten));
                link.reverse_proximity = link.proximity.clone();
            }
            Agent::new(&spec)
        }),
    );
    let built_in = fit(&readings, &format!("{words} proximity=absolute"));
    assert!(own.said.iter().zip(&built_in.said).all(|(a, b)| (a.value() - b.value()).abs() < 1e-7));
}

/// The squared loss against the label plus a constant.
#[derive(Debug)]
struct Above(f64);

impl Loss for Above {
    fn slopes(&self, values: &mut [f64], target: Target, _: f64) {
        if let Target::Value(y) = target {
            values[0] -= y + self.0;
        }
    }
}

#[test]
fn each_site_may_have_its_own_loss() {
    let builder: AgentBuilder =
        Arc::new(|_, site, spec| Agent::new(&SiteSpec { loss: Some(Arc::new(Above(site as f64))), ..spec }));
    let mut fitted = fit_with(&field(2, 2000, 52), "method=halk neighbours=0", builder);
    assert!(
        (fitted.at("s1", &[0.0, 0.0]).values[0] - fitted.at("s0", &[0.0, 0.0]).values[0] - 1.02).abs() < 0.06
    );
}

/// Predicts the largest label that the site or a neighbour has had.
#[derive(Clone, Copy, Debug, Default)]
struct Record(f64);

impl Predictor for Record {
    fn predict(&self, _: &[f64], prediction: &mut Prediction) {
        prediction.values.push(self.0);
    }
}

impl Learner for Record {
    fn predict(&self, _: &[f64], prediction: &mut Prediction) {
        prediction.values.push(self.0);
        prediction.function.push(self.0);
    }

    fn learn(&mut self, _: &Prediction, target: Target, post: &mut Post<'_>) {
        if let Target::Value(y) = target {
            self.0 = self.0.max(y);
            post.send(To::All, 0, |message| message.numbers(&[y]));
        }
    }

    fn receive(&mut self, mut letter: Letter<'_>, _: &mut Post<'_>) -> Result<(), Malformed> {
        self.0 = self.0.max(letter.body.number()?);
        Ok(())
    }

    fn step(&mut self, _: &mut Post<'_>) -> Result<(), Error> {
        Ok(())
    }

    fn add_class(&mut self) {}

    fn relink(&mut self, _: &[Option<usize>]) {}

    fn function(&self) -> Function {
        Function::Custom(Arc::new(*self))
    }

    fn status(&self) -> Status {
        Status::default()
    }

    fn link_status(&self, _: usize) -> LinkStatus {
        LinkStatus::default()
    }

    fn save(&self) -> Vec<u8> {
        encode(&self.0)
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Error> {
        decode(state).map(|record| self.0 = record)
    }
}

#[test]
fn a_whole_learner_runs_sends_messages_and_is_saved() {
    let readings = field(3, 50, 53);
    let builder: AgentBuilder =
        Arc::new(|_, _, spec| Ok(Agent::with_learner(&spec, Box::new(Record::default()))));
    let mut fitted = fit_with(&readings, "", builder.clone());
    let record = readings.iter().map(|reading| reading.y).fold(0.0, f64::max);
    assert_eq!(fitted.summary.messages.count, 300);
    fitted.network =
        Network::from_bytes_with_agents(&fitted.network.to_bytes().unwrap(), "own", builder).unwrap();
    assert!(["s0", "s1", "s2"].iter().all(|site| fitted.at(site, &[0.0, 0.0]).values == [record]));
}
