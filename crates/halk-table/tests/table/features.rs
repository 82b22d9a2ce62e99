//! Categories, angles, lags, `--where` and `--bounds`.

use super::*;

fn distance(table: &Table, first: usize, second: usize) -> f64 {
    let samples = samples(table);
    let pairs = samples[first].features.iter().zip(&samples[second].features);
    pairs.map(|(a, b)| (a.0 - b.0).powi(2)).sum::<f64>().sqrt()
}

#[test]
fn angles_wrap_around() {
    let table = open("wd,y\n359,1.5\n1,2\n180,3\nS,4\n-180,5\n", "--cyclic wd=360");
    assert!((distance(&table, 0, 1) - 2.0 * 1_f64.to_radians().sin()).abs() < 1e-12);
    assert_eq!((distance(&table, 2, 3), distance(&table, 2, 4)), (0.0, 0.0));
    assert!(table.warnings().is_empty());
    let absent = open("wd,y\n359,1.5\n999,2\n-9999,3\n10,4\n", "--cyclic wd=360");
    assert!(distance(&absent, 0, 1).is_nan() && distance(&absent, 0, 2).is_nan());
    assert_says(absent.warnings(), &["--missing 999"]);
    assert_fault(try_open("wd,y\n1,2\n", "--cyclic wd=0"), &["--cyclic"]);

    let words = open("wd,y\nNNW,1.5\nN,2\nNNE,3\nS,4\n", "");
    assert!((distance(&words, 0, 1) - distance(&words, 1, 2)).abs() < 1e-12);
    assert!((distance(&words, 1, 3) - 2.0).abs() < 1e-12);
}

#[test]
fn a_category_has_the_same_code_in_every_table() {
    let (one, other) = (open("sky,y\nrain,1.5\nsnow,2\n,3\n", ""), open("sky,y\nfog,7\nrain,8\n", ""));
    assert_eq!(samples(&one)[0].features, samples(&other)[1].features);
    assert!(distance(&one, 0, 1) > 0.1);
    assert_eq!(samples(&one)[2].features, exact(&[NAN; 3]));
    // Saved models depend on these numbers.
    assert_eq!(samples(&one)[0].features, exact(&RAIN));
    assert_eq!(open("code,y\n7,1.5\n8,2\n", "--categories code").schema().width(), 3);
}

const RAIN: [f64; 3] = [0.2715320587158203, 0.6500444412231445, 0.3683652877807617];

#[test]
fn the_calendar_gives_hour_and_season() {
    let table = open("time,y\n2023-01-01T06:00,1.5\n2023-07-02T18:00,2\n", "--calendar season,hour");
    assert_eq!(table.schema().feature_names(), ["hour.sin", "hour.cos", "season.sin", "season.cos"]);
    assert_eq!(feature(&table, "hour.sin"), exact(&[1.0, -1.0]));
    let season = feature(&table, "season.cos");
    assert!(season[0].0 > 0.999 && season[1].0 < -0.999);
    assert_fault(try_open("time,y\n1,2\n", "--calendar hour"), &["--calendar", "--time-format"]);
}

#[test]
fn lags_come_from_the_same_site_and_earlier_rounds() {
    let text = "time,site,x,y\n1,a,.1,10\n1,b,.2,20\n2,a,.3,11\n2,a,.4,12\n3,a,.5,\n3,b,.6,21\n4,a,.7,13\n";
    let table = open(text, "--lags 2,x=1");
    assert_eq!(table.schema().feature_names(), ["x", "y[-1]", "y[-2]", "x[-1]"]);
    assert_eq!(feature(&table, "y[-1]"), exact(&[NAN, NAN, 10.0, 10.0, 12.0, 20.0, 12.0]));
    assert_eq!(feature(&table, "y[-2]"), exact(&[NAN, NAN, NAN, NAN, 10.0, NAN, 10.0]));
    assert_eq!(feature(&table, "x[-1]"), exact(&[NAN, NAN, 0.1, 0.1, 0.4, 0.2, 0.5]));
    assert_eq!(open(text, "--lags 1,3 --ignore x").schema().feature_names(), ["y[-1]", "y[-3]"]);
    assert_eq!(open(text, "--lags x=1 --ignore x").schema().feature_names(), ["x[-1]"]);
    assert_fault(try_open(text, "--lags 0"), &["--lags"]);
}

#[test]
fn a_delayed_label_is_a_lag_only_once_it_has_arrived() {
    let text =
        (0..12).fold("time,y\n".to_owned(), |text, round| format!("{text}{},{round}\n", round * round));
    let table = open(text, "--lags 2");
    for delay in 0..4 {
        for (round, sample) in continued(&table, &mut Encoder::new(delay)).iter().enumerate() {
            let label = |lag: u64| (round as u64).checked_sub(delay + lag).map_or(NAN, |round| round as f64);
            assert_eq!(sample.features, exact(&[label(1), label(2)]), "delay {delay}, round {round}");
        }
    }
}

#[test]
fn where_picks_the_rows_to_learn() {
    let text = "time,site,flag,x,y\n2024-01-01,a,2,.5,1\n2024-01-02,b,3,1.5,2\n2024-01-03,a,6,2.5,3\n2024-01-04,a,,,4\n";
    for (flags, expected) in [
        ("--where flag=2|6", [true, false, true, false]),
        ("--where flag!=3", [true, false, true, true]),
        ("--where x>=1.5", [false, true, true, false]),
        ("--where time<2024-01-03", [true, true, false, false]),
        ("--where site=a --where x<2", [true, false, false, false]),
    ] {
        let learn: Vec<_> = samples(&open(text, flags)).iter().map(|sample| sample.learn).collect();
        assert_eq!(learn, expected, "{flags}");
    }
    let table = open(text, "--where flag=2|6 --lags 1");
    assert_eq!(table.schema().feature_names(), ["x", "y[-1]"]);
    assert_eq!(labels(&table), exact(&[1.0, 2.0, 3.0, 4.0]));
    assert_eq!(feature(&open(text, "--where flag=2 --lags 1"), "y[-1]"), exact(&[NAN, NAN, 1.0, 1.0]));
    assert_says(open(text, "--where flag=9").warnings(), &["no row passes"]);
    for wrong in ["flag", "x<big", "time<soon", "x>1,flag=2"] {
        assert_fault(try_open(text, &format!("--where {wrong}")), &["--where"]);
    }
}

#[test]
fn bounds_blank_a_feature_and_are_passed_on_for_the_target() {
    let text = "wind,y\n10,5\n1048,-7\n-1,6\n";
    let table = open(text, "--bounds wind=0:75 --bounds -5,10 --lags 1");
    assert_eq!(feature(&table, "wind"), exact(&[10.0, NAN, NAN]));
    assert_says(table.warnings(), &["\"wind\"", "2 values", "--bounds"]);
    assert_eq!(table.schema().target_bounds(), Some((-5.0, 10.0)));
    assert_eq!(feature(&table, "y[-1]"), exact(&[NAN, 5.0, 5.0]));
    assert_eq!(open(text, "--bounds 0:").schema().target_bounds(), Some((0.0, f64::INFINITY)));
    assert_fault(try_open(text, "--bounds 9:1"), &["--bounds"]);
}
