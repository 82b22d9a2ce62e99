//! Comparisons: each entry is what it says, and the verdict follows the data.

use halk::{Blueprint, Comparison, Contender, Table};

use crate::support::*;

fn compare(readings: &[Reading], words: &str, contenders: &[Contender]) -> Comparison {
    let settings = settings(words);
    let table = Table::open(&[csv(readings)], &settings.table, None).unwrap();
    Comparison::new(&Blueprint::for_table(&settings, &table).unwrap(), &table, contenders).unwrap()
}

fn says(comparison: &Comparison, words: &str) -> bool {
    comparison.verdict.iter().any(|sentence| sentence.starts_with(words))
}

#[test]
fn each_method_scores_as_it_does_when_fitted() {
    for readings in [field(3, 150, 41), with_classes(field(3, 150, 41))] {
        let comparison = compare(&readings, "delay=2 drop=0.1", &Contender::ALL);
        assert_eq!(comparison.results.len(), Contender::ALL.len());
        for entry in &comparison.results {
            assert!(
                entry.summary.score.error().is_some() && entry.summary.rows.learned == 450,
                "{}",
                entry.name
            );
            let words = match entry.name {
                Contender::Pooled | Contender::Persistence | Contender::Mean => continue,
                Contender::Alone => "neighbours=0".into(),
                Contender::HalkLinear => "method=halk kernel=linear".into(),
                method => format!("method={method}"),
            };
            let fitted = fit(&readings, &format!("{words} delay=2 drop=0.1")).summary;
            assert_eq!(
                (entry.summary.score, entry.summary.messages),
                (fitted.score, fitted.messages),
                "{words}"
            );
        }
    }
}

#[test]
fn the_trivial_baselines_use_only_labels_that_have_arrived() {
    let readings = field(2, 100, 42);
    for delay in [0, 3] {
        let comparison =
            compare(&readings, &format!("delay={delay}"), &[Contender::Persistence, Contender::Mean]);
        let rmse = |memory: usize| {
            let error = |row: usize| {
                let known: Vec<_> =
                    readings[..=row - 2 * (delay + 1)].iter().rev().step_by(2).take(memory).collect();
                readings[row].y - known.iter().map(|reading| reading.y).sum::<f64>() / known.len() as f64
            };
            ((20..200).map(|row| error(row).powi(2)).sum::<f64>() / 180.0).sqrt()
        };
        assert!((comparison.error(Contender::Persistence).unwrap() - rmse(1)).abs() < 1e-12);
        assert!((comparison.error(Contender::Mean).unwrap() - rmse(usize::MAX)).abs() < 1e-12);
    }
}

#[test]
fn the_pooled_model_is_told_the_site_and_never_the_present_label() {
    for sites in [4, 40] {
        let (mut readings, mut rng) = (field(sites, 4000 / sites, 43), fastrand::Rng::with_seed(44));
        for (row, reading) in readings.iter_mut().enumerate() {
            reading.y = 3.0 * (row % sites * 7 % 4) as f64 + normal(&mut rng);
        }
        // Without the site the error would be 3.5, and with a leak it would fall below the noise of 1.
        let error =
            compare(&readings, "method=diffusion", &[Contender::Pooled]).error(Contender::Pooled).unwrap();
        assert!((0.95..1.15).contains(&error), "{sites} sites: {error}");
    }
}

#[test]
fn the_verdict_follows_the_data() {
    let others = [Contender::Alone, Contender::Persistence];
    let short = compare(&field(16, 25, 45), "", &others);
    assert!(says(&short, "Neighbours help") && says(&short, "It beats the trivial"), "{:?}", short.verdict);

    let (mut walks, mut rng) = (field(2, 300, 46), fastrand::Rng::with_seed(47));
    (2..600).for_each(|row| walks[row].y = walks[row - 2].y + 0.1 * normal(&mut rng));
    let walks = compare(&walks, "method=consensus", &others);
    assert!(
        says(&walks, "Neighbours do not help") && says(&walks, "A trivial baseline wins"),
        "{:?}",
        walks.verdict
    );
}

#[test]
fn one_methods_settings_do_not_make_another_fail() {
    for (words, warned) in [
        ("method=halk loss=quantile quantile=0.9", "auto ran with its own defaults"),
        ("method=halk scale=none step=1.2 tolerance=10", "consensus ran with its own defaults"),
        ("method=halk kernel=polynomial degree=3 offset=2", ""),
    ] {
        let comparison = compare(&field(2, 200, 48), words, &Contender::ALL);
        assert_eq!(comparison.results.len(), Contender::ALL.len(), "{words}");
        assert_eq!(comparison.warnings.is_empty(), warned.is_empty(), "{:?}", comparison.warnings);
        assert!(comparison.warnings.join("\n").contains(warned), "{:?}", comparison.warnings);
    }
}

#[test]
fn a_trace_is_bounded_and_ends_where_the_replay_does() {
    let readings = field(3, 3000, 49);
    let comparison = compare(&readings, "method=halk tolerance=0.0001", &[Contender::Mean]);
    let (points, said) =
        (&comparison.results[0].trace.points, fit(&readings, "method=halk tolerance=0.0001").said);
    let last = points.last().unwrap();
    assert!((150..=200).contains(&points.len()) && (last.rows, last.round) == (9000, 3000));
    let loss: f64 =
        readings.iter().zip(&said).map(|(reading, said)| (reading.y - said.value()).powi(2) / 2.0).sum();
    assert!((last.mean_loss.unwrap() - loss / 9000.0).abs() < 1e-12);
    assert!(
        last.multiplier > Some(0.0)
            && last.atoms > Some(3.0)
            && (last.tolerance.unwrap() - 1e-4).abs() < 1e-12
    );
    assert!(
        comparison.results[1].trace.points.iter().all(|point| point.atoms.is_none() && point.loss.is_some())
    );
}
