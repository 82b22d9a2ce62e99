//! Hard streams under default settings, for the default method and the published one.

use crate::support::*;

const KERNEL_METHODS: [&str; 2] = ["method=auto", "method=halk"];

#[test]
fn a_constant_column_has_no_effect_is_reported_and_is_used_once_it_moves() {
    // First-order steps take the new column up slowly, as their atoms are already placed.
    for (words, most) in KERNEL_METHODS.into_iter().zip([0.3, 0.7]) {
        let plain = field(2, 2000, 21);
        let mut readings = plain.clone();
        readings.iter_mut().for_each(|reading| reading.x.push(14.62));
        let (without, with) = (fit(&plain[..600], words), fit(&readings[..600], words));
        assert!(
            without.said.iter().zip(&with.said).all(|(a, b)| (a.value() - b.value()).abs() < 1e-6),
            "{words}"
        );
        assert!(
            with.summary
                .notes
                .iter()
                .chain(&with.summary.warnings)
                .any(|remark| remark.contains("f2") && remark.contains("constant"))
        );

        let mut rng = fastrand::Rng::with_seed(22);
        for reading in &mut readings[1000..] {
            let change = normal(&mut rng);
            reading.x[2] += change;
            reading.y += change;
        }
        let error = fit(&readings, words).error_from(&readings, 1500);
        assert!(error < most, "{words}: {error}, where ignoring the column gives 1");
    }
}

#[test]
fn a_target_that_was_constant_is_learned_once_it_moves() {
    for (words, constant) in KERNEL_METHODS.iter().flat_map(|words| [(words, 0.0), (words, 7.5)]) {
        let mut readings = field(2, 4000, 23);
        readings[..4000].iter_mut().for_each(|reading| reading.y = constant);
        let fitted = fit(&readings, words);
        assert!(fitted.said.iter().all(|said| said.value().is_finite()));
        assert!(fitted.said[100..4000].iter().all(|said| (said.value() - constant).abs() < 1e-9), "{words}");
        assert!(fitted.error_from(&readings, 3500) < 0.4, "{words}: {}", fitted.error_from(&readings, 3500));
    }
}

#[test]
fn one_input_with_alternating_labels_takes_one_atom_and_predicts_their_mean() {
    for words in KERNEL_METHODS {
        let reading = |time| Reading {
            time,
            site: "s0".into(),
            x: vec![0.7, 3.0],
            y: (time % 2 * 2) as f64,
            class: None,
        };
        let mut fitted = fit(&(0..10_000).map(reading).collect::<Vec<_>>(), words);
        assert_eq!(fitted.summary.atoms.max, 1, "{words}");
        assert!((fitted.at("s0", &[0.7, 3.0]).values[0] - 1.0).abs() < 0.05, "{words}");
    }
}

#[test]
fn a_stuck_sensor_leaves_the_state_bounded_and_accuracy_recovers() {
    for words in KERNEL_METHODS {
        let mut readings = field(1, 13_000, 24);
        let stuck = readings[999].clone();
        readings[1000..11_000]
            .iter_mut()
            .for_each(|reading| *reading = Reading { time: reading.time, ..stuck.clone() });
        let [before, after] =
            [1000, 11_000].map(|rows| fit(&readings[..rows], words).network.to_bytes().unwrap().len());
        assert!(after < 2 * before, "{words}: {before} bytes became {after}");
        assert!(fit(&readings, words).error_from(&readings, 12_000) < 0.2, "{words}");
    }
}

#[test]
fn one_wild_value_is_counted_harms_nothing_and_reaches_no_neighbour() {
    let clean = field(3, 400, 25);
    for words in KERNEL_METHODS {
        let usual = fit(&clean, words).error_from(&clean, 250);
        for (wild, row) in [f64::INFINITY, 1e300, -9999.0, 5e4]
            .into_iter()
            .flat_map(|wild| [(wild, 0), (wild, 4), (wild, 600)])
        {
            for in_label in [false, true] {
                let mut readings = clean.clone();
                let Reading { x, y, .. } = &mut readings[row];
                *if in_label { y } else { &mut x[0] } = wild;
                let (fitted, case) =
                    (fit(&readings, words), format!("{words}: {wild} in row {row}, label {in_label}"));
                let counts = fitted.summary.rows;
                assert_eq!(
                    (counts.wild_labels, counts.wild_features),
                    (u64::from(in_label), u64::from(!in_label)),
                    "{case}"
                );
                let error = fitted.error_from(&readings, 250);
                assert!(error < 1.15 * usual, "{case}: {error} against {usual}");
                let last = fitted.said.iter().rev().take(3).filter_map(|said| said.interval);
                assert!(last.into_iter().all(|(lower, upper)| upper - lower < 0.6), "{case}");
                let others = readings
                    .iter()
                    .zip(&fitted.said)
                    .filter(|(reading, _)| reading.site != readings[row].site);
                assert!(others.into_iter().all(|(_, said)| said.value().abs() < 20.0), "{case}");
            }
        }
    }
}

#[test]
fn an_input_far_from_anything_seen_gets_the_running_level_and_a_wider_interval() {
    let mut readings = field(1, 1000, 26);
    readings.iter_mut().for_each(|reading| reading.y += 100.0);
    let mut fitted = fit(&readings, "");
    let width = |interval: Option<(f64, f64)>| interval.map(|(lower, upper)| upper - lower).unwrap();
    let near = fitted.at("s0", &[0.0, 0.0]);
    for far in [30.0, -1e4, 1e200].map(|distance| fitted.at("s0", &[distance; 2])) {
        assert!((far.values[0] - 103.0).abs() < 0.5, "{far:?}");
        assert!(width(far.interval) > 2.0 * width(near.interval), "{far:?}");
    }
}

#[test]
fn a_class_is_added_when_it_comes_late_or_from_a_neighbour() {
    for words in KERNEL_METHODS {
        let mut readings = with_classes(field(2, 900, 27));
        readings
            .retain(|reading| reading.class != Some("top") || (reading.site == "s0" && reading.time > 300));
        let mut fitted = fit(&readings, &format!("{words} tolerance=0.1"));
        for site in ["s0", "s1"] {
            let model = fitted.network.model().unwrap();
            let top = model
                .function(site)
                .unwrap()
                .classes
                .iter()
                .flatten()
                .position(|class| class == "top")
                .unwrap();
            let probabilities = fitted.at(site, &[1.5, 1.5]).values;
            assert!(
                probabilities[top] > 0.4 && (probabilities.iter().sum::<f64>() - 1.0).abs() < 1e-9,
                "{words}: {probabilities:?}"
            );
        }
    }
}

#[test]
fn sites_with_no_rows_or_late_ones_start_from_their_neighbours() {
    let mut readings = field(3, 500, 28);
    readings.retain(|reading| reading.site != "s2" || reading.time >= 490);
    let mut fitted =
        try_fit(&readings, &with_edges(settings(""), "from,to\ns0,s1\ns0,s2\ns1,s2\ns0,idle\n")).unwrap();
    let first = readings.iter().position(|reading| reading.site == "s2").unwrap();
    assert!((fitted.said[first].value() - readings[first].y).abs() < 0.4);
    assert!((fitted.at("idle", &[1.0, 0.0]).values[0] - 3.84).abs() < 0.2);
}

#[test]
fn bounds_hold_predictions_and_refuse_impossible_labels() {
    let readings = field(1, 300, 29);
    let fitted = fit(&readings, "bounds=2:4");
    assert_eq!(
        fitted.summary.rows.wild_labels,
        readings.iter().filter(|reading| !(2.0..=4.0).contains(&reading.y)).count() as u64
    );
    let ends = fitted
        .said
        .iter()
        .flat_map(|said| said.interval.into_iter().flat_map(<[f64; 2]>::from).chain([said.value()]));
    assert!(ends.into_iter().all(|value| (2.0..=4.0).contains(&value)));
}

#[test]
fn a_burst_of_stuck_wild_labels_does_no_lasting_harm() {
    let clean = field(3, 1000, 31);
    let mut readings = clean.clone();
    readings[1500..1530].iter_mut().step_by(3).for_each(|reading| reading.y = 3276.7);
    for words in KERNEL_METHODS {
        let [usual, found] = [&clean, &readings].map(|data| fit(data, words).error_from(data, 700));
        assert!(found < 1.5 * usual, "{words}: {found} against {usual}");
    }
}

#[test]
fn predictions_and_intervals_recover_from_a_huge_jump() {
    for words in ["", "delay=20"] {
        let mut readings = field(3, 1000, 32);
        readings[1500..].iter_mut().for_each(|reading| reading.y += 1000.0);
        let fitted = fit(&readings, words);
        let widths =
            fitted.said[2400..].iter().filter_map(|said| said.interval).map(|(lower, upper)| upper - lower);
        let (error, width) = (fitted.error_from(&readings, 800), widths.sum::<f64>() / 600.0);
        assert!(error < 0.14 && width < 0.55, "{words}: an error of {error} in intervals of {width}");
    }
}
