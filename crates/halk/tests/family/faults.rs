//! Rehearsed faults: what each does, that they are repeatable, and that the method survives them.

use halk::core::Method;
use halk::experiment::Instance;
use halk::{Network, Settings};

use crate::support::*;

const EVERY_FAULT: &str =
    "drop=0.2 latency=4 duplicate=0.3 partition=s0,s1@10:20 outage=s2@15:30 liar=s3=1@25:";

#[test]
fn halk_reaches_the_optimum_through_loss_and_delay() {
    let instance = Instance::default();
    let mut settings = instance.settings();
    settings.learner.method = Some(Method::Halk);
    (settings.faults.drop, settings.faults.latency) = (Some(0.3), Some(10));
    for seed in 0..2 {
        settings.learner.seed = Some(seed);
        let (mut network, table) = Network::open(&[instance.samples(100_000, seed)], &settings).unwrap();
        network.fit(&table, &mut []).unwrap();
        let judgement = instance.judge(&network.model().unwrap()).unwrap();
        println!("{judgement:?}");
        assert!((judgement.objective_over_optimum - 1.0).abs() < 0.05, "{judgement:?}");
        assert!(judgement.worst_link_over_tolerance < 1.15, "{judgement:?}");
    }
}

#[test]
fn faults_depend_on_the_seed_and_not_on_threads_or_resuming() {
    let readings = field(16, 50, 31);
    for method in METHODS {
        let words = format!("method={method} delay=1 {EVERY_FAULT}");
        let [mut one, mut three] =
            [1, 3].map(|threads| fit(&readings, &format!("{words} threads={threads}")));
        assert!(one.said == three.said, "{method}");
        assert!(one.network.to_bytes().unwrap() == three.network.to_bytes().unwrap(), "{method}");

        let mut last = fit(&readings[..200], &words);
        let mut said = last.said.clone();
        for part in [200..320, 320..323, 323..800] {
            last = resume(&last.network.to_bytes().unwrap(), &readings[part], &Settings::default()).unwrap();
            said.append(&mut last.said);
        }
        assert!(said == one.said, "{method}");
    }
    let [a, b] = [1, 2]
        .map(|seed| fit(&readings[..48], &format!("method=consensus neighbours=15 drop=0.5 seed={seed}")));
    assert!(a.said != b.said);
}

/// The messages that were dropped as repeats, as a share of those sent.
fn share_repeated(words: &str) -> f64 {
    let fitted = fit(&field(4, 2000, 32), &format!("method=diffusion {words}"));
    let repeated: u64 = fitted.network.agents().iter().map(|agent| agent.counts().repeated).sum();
    repeated as f64 / fitted.summary.messages.count as f64
}

#[test]
fn messages_are_lost_and_repeated_at_the_declared_rates() {
    // A repeat needs both copies to arrive.
    for (words, share) in
        [("duplicate=0.25 latency=5", 0.25), ("duplicate=1 drop=0.3", 0.49), ("drop=0.3", 0.0)]
    {
        assert!((share_repeated(words) - share).abs() < 0.015, "{words}: {}", share_repeated(words));
    }
}

#[test]
fn latency_spreads_arrivals_evenly_up_to_its_limit() {
    // The hub has one label, and each of its neighbours says 0 until it hears of it.
    let edges: String = (1..=600).map(|leaf| format!("s0,s{leaf}\n")).collect();
    let mut readings = field(601, 5, 33);
    readings.iter_mut().skip(1).for_each(|reading| reading.y = f64::NAN);
    let fitted =
        try_fit(&readings, &with_edges(settings("method=diffusion latency=3"), &format!("from,to\n{edges}")));
    let said = fitted.unwrap().said;
    for (round, said) in said.chunks(601).enumerate() {
        let heard = said[1..].iter().filter(|said| said.value() != 0.0).count();
        assert!(heard.abs_diff(150 * round) <= if round % 4 == 0 { 0 } else { 40 }, "round {round}: {heard}");
    }
}

#[test]
fn sites_that_hear_nothing_learn_as_if_alone_until_the_partition_heals() {
    let readings = field(2, 100, 34);
    let alone = fit(&readings, "method=consensus neighbours=0").said;
    assert!(fit(&readings, "method=consensus drop=1").said == alone);
    let healed = fit(&readings, "method=consensus partition=s0@:50").said;
    // Round 51 is predicted before its messages pass.
    assert!(healed[..102] == alone[..102] && healed[102] != alone[102]);
}

#[test]
fn faults_that_never_strike_change_nothing() {
    let readings = field(3, 100, 35);
    for method in METHODS {
        let quiet =
            fit(&readings, &format!("method={method} drop=0 latency=0 outage=s0@500: partition=s0,s1,s2"));
        assert!(quiet.said == fit(&readings, &format!("method={method}")).said, "{method}");
    }
}

#[test]
fn a_site_that_is_down_stands_still_and_then_goes_on() {
    let mut readings = field(3, 100, 36);
    readings
        .iter_mut()
        .filter(|reading| reading.time >= 20)
        .step_by(3)
        .for_each(|reading| reading.x = vec![0.5; 2]);
    let fitted = fit(&readings, "method=halk outage=s0@31:60");
    let said: Vec<_> = fitted.said.iter().step_by(3).map(Said::value).collect();
    assert!(
        said[30..=60].iter().all(|value| *value == said[30]) && said[29] != said[30] && said[61] != said[60]
    );
    assert_eq!(fitted.summary.rows.learned, 270);
}

#[test]
fn a_liar_learns_its_lie_and_is_scored_on_the_truth() {
    let summary = fit(&field(2, 500, 37), "neighbours=0 liar=s1=2.5").summary;
    let [honest, liar] = [0, 1].map(|site| summary.sites[site].score.rmse.unwrap());
    assert!(honest < 0.2 && (liar - 2.5).abs() < 0.05, "{honest} and {liar}");
    let summary = fit(&with_classes(field(1, 500, 37)), "liar=s0=1").summary;
    assert!(summary.score.accuracy.unwrap() < 0.15);
}

#[test]
fn faults_that_make_no_sense_are_named() {
    let cases =
        [("drop", "30"), ("duplicate", "NaN"), ("latency", "5000"), ("outage", "s0@9:3"), ("liar", "s0@1:5")];
    for (flag, value) in cases {
        let error = Settings::from_pairs([(flag, value)]).unwrap_err().to_string();
        assert!(error.starts_with(&format!("--{flag}")), "{error}");
    }
    let error = try_fit(&field(2, 10, 38), &settings("partition=s0,s7@1:5")).err().unwrap();
    assert!(error.to_string().contains("no site \"s7\""), "{error}");
}
