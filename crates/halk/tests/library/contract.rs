//! What every learner promises, checked for each of them.

use halk::core::{Agent, Label, LinkSpec, Outbox, Prediction, SiteSpec};
use halk::table::{Cell, Row};
use halk::{Network, Settings};

use crate::support::*;

/// Every method, the tolerance wrapper, and the published form.
fn learners() -> impl Iterator<Item = String> {
    let extras = ["method=auto tolerance=0.0005", "method=halk block=1 max_atoms=16"].map(String::from);
    METHODS.iter().map(|method| format!("method={method}")).chain(extras)
}

/// Regression and classes, with skipped rounds and missing features.
fn tasks(sites: usize, rounds: usize) -> [Vec<Reading>; 2] {
    let (mut readings, mut rng) = (field(sites, rounds, 11), fastrand::Rng::with_seed(12));
    readings.retain(|reading| reading.time < 2 || rng.f64() < 0.9);
    readings.iter_mut().skip(2 * sites).step_by(13).for_each(|reading| reading.x[1] = f64::NAN);
    [readings.clone(), with_classes(readings)]
}

fn cases(sites: usize, rounds: usize) -> impl Iterator<Item = (String, Vec<Reading>)> {
    learners().flat_map(move |words| tasks(sites, rounds).map(|readings| (words.clone(), readings)))
}

#[test]
fn it_learns() {
    for (words, readings) in cases(4, 600) {
        let summary = fit(&readings, &words).summary;
        for score in [summary.score, summary.function_score] {
            // Always guessing the mean gives 0.83, and always the commonest class 0.39.
            assert!(score.rmse.is_none_or(|rmse| rmse < 0.4), "{words}: {score:?}");
            assert!(score.rmse.is_some() || score.accuracy.unwrap() > 0.7, "{words}: {score:?}");
        }
        assert_eq!(summary.rows.learned, readings.len() as u64);
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    for (words, readings) in cases(16, 50) {
        let [mut one, mut three] =
            [1, 3].map(|threads| fit(&readings, &format!("{words} delay=1 threads={threads}")));
        assert!(one.said == three.said, "{words}");
        assert!(one.network.to_bytes().unwrap() == three.network.to_bytes().unwrap(), "{words}");
    }
}

#[test]
fn saving_and_resuming_anywhere_changes_nothing() {
    for ((words, readings), delay) in cases(3, 330).zip([0, 0, 2].into_iter().cycle()) {
        let words = format!("{words} delay={delay}");
        let mut whole = fit(&readings, &words);
        // The cuts fall inside rounds and between them, early and late.
        let cuts = [6, 7, 12, 31, 75, 76, 200, 801, readings.len()];
        let mut last = fit(&readings[..cuts[0]], &words);
        let mut said = last.said.clone();
        for cut in cuts.windows(2) {
            last = resume(&last.network.to_bytes().unwrap(), &readings[cut[0]..cut[1]], &Settings::default())
                .unwrap();
            said.append(&mut last.said);
        }
        assert!(said == whole.said, "{words}");
        assert_eq!(last.at("s1", &[0.3, 0.3]).values, whole.at("s1", &[0.3, 0.3]).values, "{words}");
    }
}

#[test]
fn rows_one_by_one_with_looks_between_equal_the_table() {
    for (words, readings) in cases(3, 60) {
        let (whole, (mut network, table)) =
            (fit(&readings, &words), Network::open(&[csv(&readings)], &settings(&words)).unwrap());
        let mut row = Row::new(table.schema());
        for (index, (reading, expected)) in readings.iter().zip(&whole.said).enumerate() {
            let label = reading.class.map_or(Cell::Number(reading.y), Cell::Text);
            let (time, site) = (Cell::Integer(reading.time as i64), Cell::Text(&reading.site));
            let cells = [time, site, Cell::Number(reading.x[0]), Cell::Number(reading.x[1]), label];
            row.clear();
            ["time", "site", "f0", "f1", "y"]
                .iter()
                .zip(cells)
                .for_each(|(name, cell)| _ = row.set(name, cell).unwrap());
            assert_eq!(&Said::from(network.preview(&mut row).unwrap()), expected, "{words}");
            assert_eq!(&Said::from(network.feed(&mut row).unwrap()), expected, "{words}");
            if index % 7 == 0 {
                network.model().unwrap();
            }
        }
    }
}

#[test]
fn no_label_is_used_before_it_arrives() {
    for ((words, readings), delay) in cases(3, 120).zip([0, 3, 3].into_iter().cycle()) {
        let mut changed = readings.clone();
        for reading in changed.iter_mut().filter(|reading| reading.time >= 80) {
            (reading.y, reading.class) = (1.0 - reading.y, reading.class.map(|_| "new"));
        }
        let [a, b] =
            [&readings, &changed].map(|readings| fit(readings, &format!("{words} delay={delay}")).said);
        let safe = readings.partition_point(|reading| reading.time <= 80 + delay);
        assert!(a[..safe] == b[..safe] && a[safe..] != b[safe..], "{words}");
    }
}

#[test]
fn a_site_with_no_links_learns_as_if_alone() {
    for (words, readings) in cases(3, 100) {
        let together = try_fit(&readings, &with_edges(settings(&words), "from,to\ns0,s1\n")).unwrap();
        let own = readings.iter().zip(together.said).filter(|(reading, _)| reading.site == "s2");
        let (own, said): (Vec<_>, Vec<_>) = own.map(|(reading, said)| (reading.clone(), said)).unzip();
        assert!(said == fit(&own, &words).said, "{words}");
    }
}

#[test]
fn units_and_offsets_change_nothing_beyond_rounding() {
    for words in learners().filter(|words| !words.contains("tolerance")) {
        let readings = field(3, 150, 13);
        let mut converted = readings.clone();
        for reading in &mut converted {
            reading.x = vec![101_325.0 + 800.0 * reading.x[0], 1e-9 * reading.x[1]];
            reading.y = 1e6 + 100.0 * reading.y;
        }
        let (plain, converted) = (fit(&readings, &words), fit(&converted, &words));
        for (a, b) in plain.said.iter().zip(&converted.said).skip(3) {
            assert!((a.value() - (b.value() - 1e6) / 100.0).abs() < 1e-4, "{words}: {a:?} and {b:?}");
        }
    }
}

/// Two linked agents, driven by hand.
struct Pair {
    agents: [Agent; 2],
    outbox: Outbox,
    replies: Outbox,
    prediction: Prediction,
}

impl Pair {
    fn new(words: &str, classifies: bool) -> Self {
        let (options, links) = (settings(words).learner.into(), vec![LinkSpec::default()]);
        let spec =
            SiteSpec { width: 2, classes: classifies.then(Vec::new), links, options, ..SiteSpec::default() };
        let agents = [(); 2].map(|()| Agent::new(&spec).unwrap());
        Self {
            agents,
            outbox: Outbox::default(),
            replies: Outbox::default(),
            prediction: Prediction::default(),
        }
    }

    /// One site learns a reading. `carry` takes each message to the other.
    fn play(&mut self, reading: &Reading, mut carry: impl FnMut(&mut Agent, &[u8], &mut Outbox)) {
        let [a, b] = &mut self.agents;
        let (own, other) = if reading.site == "s0" { (a, b) } else { (b, a) };
        self.outbox.clear();
        self.replies.clear();
        own.predict(&reading.x, &mut self.prediction);
        own.learn(
            &reading.x,
            &self.prediction,
            reading.class.map_or(Label::Value(reading.y), Label::Class),
            &mut self.outbox,
        );
        own.step(&mut self.outbox).unwrap();
        self.outbox.iter().for_each(|(_, bytes)| carry(other, bytes, &mut self.replies));
        other.step(&mut self.replies).unwrap();
        self.outbox.clear();
        self.replies.iter().for_each(|(_, bytes)| carry(own, bytes, &mut self.outbox));
    }
}

fn deliver(agent: &mut Agent, bytes: &[u8], outbox: &mut Outbox) {
    agent.receive(0, bytes, outbox).unwrap();
}

#[test]
fn repeated_messages_and_extra_predictions_change_nothing() {
    for (words, readings) in cases(2, 100) {
        let [mut clean, mut noisy] = [(); 2].map(|()| Pair::new(&words, readings[0].class.is_some()));
        for reading in &readings {
            clean.play(reading, deliver);
            noisy.play(reading, |agent, bytes, outbox| {
                deliver(agent, bytes, outbox);
                agent.predict(&[1e12, 0.5], &mut Prediction::default());
                deliver(agent, bytes, outbox);
            });
            assert_eq!(clean.prediction.values, noisy.prediction.values, "{words}");
        }
        assert!(noisy.agents[0].counts().repeated > 0, "{words}");
    }
}

#[test]
fn mutated_messages_never_panic_or_poison_a_site() {
    let mut rng = fastrand::Rng::with_seed(14);
    for (words, readings) in cases(2, 400) {
        let mut pair = Pair::new(&words, readings[0].class.is_some());
        for reading in &readings {
            pair.play(reading, |agent, bytes, outbox| {
                let (mut bytes, at) = (bytes.to_vec(), rng.usize(..bytes.len()));
                match rng.u8(..4) {
                    0 => bytes.truncate(at),
                    1 => bytes[at] = rng.u8(..),
                    2 => bytes[at] = [0x7f, 0xff, 0x50][rng.usize(..3)],
                    _ => {}
                }
                agent.expect_restart(0);
                _ = agent.receive(0, &bytes, outbox);
            });
            assert!(
                pair.prediction.values.iter().all(|value| value.is_finite()),
                "{words}: {:?}",
                pair.prediction.values
            );
        }
        assert!(pair.agents[0].counts().malformed > 0, "{words}");
    }
}

#[test]
fn the_steady_state_allocates_nothing_per_row() {
    let readings = field(2, 12_000, 15);
    for words in learners() {
        let mut pair = Pair::new(&words, false);
        readings[..22_000].iter().for_each(|reading| pair.play(reading, deliver));
        let allocates =
            |reading: &&Reading| allocation_counter::measure(|| pair.play(reading, deliver)).count_total > 0;
        // Only a periodic refit or a buffer that is still finding its size may allocate.
        let rows = readings[22_000..].iter().filter(allocates).count();
        assert!(rows <= 40, "{words}: {rows} of 2000 rows allocated");
    }
}
