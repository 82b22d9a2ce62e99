//! The linear methods and the penalty method, each against the solution that it should approach.
//! Default steps leave a bias that falls like 1/√t, which is why the streams are long.

use halk::Network;
use halk::core::Method;
use halk::experiment::Instance;

use crate::support::*;

/// An intercept and a slope.
type Line = [f64; 2];

const LINES: [Line; 3] = [[1.0, 2.0], [0.0, 1.0], [2.0, -1.0]];

/// Each site has its own line, and normal inputs of unit spread about its own centre.
fn lines(centres: &[f64], rounds: usize) -> Vec<Reading> {
    let mut rng = fastrand::Rng::with_seed(21);
    let reading = |row: usize| {
        let (time, site) = (row / centres.len(), row % centres.len());
        let x = centres[site] + normal(&mut rng);
        let y = LINES[site][0] + LINES[site][1] * x + 0.1 * normal(&mut rng);
        Reading { time, site: format!("s{site}"), x: vec![x], y, class: None }
    };
    (0..centres.len() * rounds).map(reading).collect()
}

fn assert_line(fitted: &mut Fitted, site: usize, expected: Line, within: f64, case: &str) {
    let [at_0, at_1] = [0.0, 1.0].map(|x| fitted.at(&format!("s{site}"), &[x]).values[0]);
    let found = [at_0, at_1 - at_0];
    assert!(
        (0..2).all(|k| (found[k] - expected[k]).abs() < within),
        "{case}, s{site}: {found:?}, not {expected:?}"
    );
}

/// Checks that two sites with the same inputs keep their mean line, and this share of the gap between their lines.
fn assert_gap_shrinks_to(share: f64, within: f64, words: &str) {
    let mut fitted = fit(&lines(&[0.0, 0.0], 20_000), words);
    for (site, side) in [(0, 0.5), (1, -0.5)] {
        let expected =
            [0, 1].map(|k| (LINES[0][k] + LINES[1][k]) / 2.0 + side * share * (LINES[0][k] - LINES[1][k]));
        assert_line(&mut fitted, site, expected, within, words);
    }
}

#[test]
fn consensus_approaches_the_least_squares_line_of_all_rows() {
    let readings = lines(&[-1.0, 0.0, 2.0], 90_000);
    let mean = |of: &dyn Fn(&Reading) -> f64| readings.iter().map(of).sum::<f64>() / readings.len() as f64;
    let (x, y) = (mean(&|row| row.x[0]), mean(&|row| row.y));
    let slope = mean(&|row| (row.x[0] - x) * row.y) / mean(&|row| (row.x[0] - x).powi(2));
    let (all, path) = ("from,to\ns0,s1\ns1,s2\ns0,s2\n", "from,to\ns0,s1\ns1,s2\n");
    for (words, edges) in
        [("", all), ("scale=none", all), ("scale=none step=0.001", path), ("drop=0.3 latency=3", all)]
    {
        let mut fitted =
            try_fit(&readings, &with_edges(settings(&format!("method=consensus {words}")), edges)).unwrap();
        (0..3).for_each(|site| assert_line(&mut fitted, site, [y - slope * x, slope], 0.06, words));
    }
}

#[test]
fn diffusion_approaches_the_regularised_solution() {
    // w₀ − a + μ(w₀ − w₁) = 0, and the same for w₁, leave 1/(1 + 2μ) of the gap.
    for words in ["", "scale=none", "scale=none step=0.005", "drop=0.3 latency=10"] {
        assert_gap_shrinks_to(1.0 / 3.0, 0.02, &format!("method=diffusion penalty=1 {words}"));
    }
    assert_gap_shrinks_to(1.0, 0.02, "method=diffusion");
}

#[test]
fn a_ridge_shrinks_the_line() {
    for method in ["consensus", "diffusion"] {
        let mut fitted = fit(&lines(&[0.0], 80_000), &format!("method={method} scale=none ridge=1"));
        assert_line(&mut fitted, 0, LINES[0].map(|weight| weight / 2.0), 0.03, method);
    }
}

#[test]
fn the_linear_penalty_form_approaches_the_penalised_solution() {
    // Both links pull on both ends, which leaves 1/(1 + 4μ) of the gap.
    assert_gap_shrinks_to(1.0 / 3.0, 0.02, "method=penalty kernel=linear penalty=0.5");
}

#[test]
fn the_linear_saddle_point_form_closes_the_gap_to_the_tolerance() {
    // The lines disagree by E ½(1 + x)² = 1, so a tolerance γ below that leaves √γ of the gap.
    for (tolerance, share) in [(2.0, 1.0), (0.25, 0.5), (0.0, 0.0)] {
        for scale in ["auto", "none"] {
            assert_gap_shrinks_to(
                share,
                0.04,
                &format!("method=halk kernel=linear scale={scale} tolerance={tolerance}"),
            );
        }
    }
}

#[test]
fn the_kernel_penalty_method_approaches_the_penalised_solution() {
    let instance = Instance::default();
    let mut settings = instance.settings();
    (settings.learner.method, settings.learner.penalty) = (Some(Method::Penalty), Some(0.3));
    let (mut network, table) = Network::open(&[instance.samples(30_000, 1)], &settings).unwrap();
    network.fit(&table, &mut []).unwrap();
    let (found, expected) =
        (Instance::values(&network.model().unwrap()).unwrap(), instance.penalised([0.3; 4]));
    for (site, at) in (0..3).flat_map(|site| (0..9).map(move |at| (site, at))) {
        let gap = (found[site][at] - expected[site][at]).abs();
        assert!(instance.frequency[site][at] == 0.0 || gap < 0.04, "{site}, {at}: {gap}");
    }
}

#[test]
fn classifiers_approach_the_true_odds_whichever_class_a_site_meets_first() {
    let (mut readings, mut rng) = (lines(&[0.0, 0.0], 10_000), fastrand::Rng::with_seed(22));
    let chance = |x: f64| 1.0 / (1.0 + (0.5 - 1.5 * x).exp());
    for reading in &mut readings {
        reading.class = Some(if rng.f64() < chance(reading.x[0]) { "yes" } else { "no" });
    }
    (readings[0].class, readings[1].class) = (Some("yes"), Some("no"));
    for method in ["consensus", "diffusion"] {
        let fitted = fit(&readings, &format!("method={method}"));
        for (reading, said) in readings.iter().zip(&fitted.said).skip(19_900) {
            assert!((said.function[1] - chance(reading.x[0])).abs() < 0.04, "{method}: {said:?}");
        }
    }
}

#[test]
fn consensus_crosses_a_site_that_has_no_rows() {
    let edges = "from,to\ns0,relay\nrelay,s1\n";
    let mut fitted =
        try_fit(&lines(&[0.0, 0.0], 80_000), &with_edges(settings("method=consensus"), edges)).unwrap();
    (0..2).for_each(|site| assert_line(&mut fitted, site, [0.5, 1.5], 0.06, "relay"));
}

#[test]
fn a_feature_that_barely_moves_at_one_site_does_not_upset_the_others() {
    let mut readings = field(3, 600, 23);
    for reading in readings.iter_mut().filter(|reading| reading.site == "s0") {
        reading.y -= 0.5 * reading.x[1];
        reading.x[1] *= 1e-6;
    }
    for method in ["consensus", "diffusion"] {
        let rmse = fit(&readings, &format!("method={method}")).summary.score.rmse.unwrap();
        assert!(rmse < 0.35, "{method}: {rmse}");
    }
}

#[test]
fn two_close_inputs_do_not_make_the_third_prediction_absurd() {
    let mut readings = lines(&[0.0], 3);
    for (reading, (x, y)) in readings.iter_mut().zip([(1.0, 0.0), (1.001, 1.0), (1.9, 0.5)]) {
        (reading.x[0], reading.y) = (x, y);
    }
    let third = fit(&readings, "method=diffusion").said[2].value();
    assert!(third.abs() < 3.0, "{third}");
}

#[test]
fn settings_that_cannot_work_are_named() {
    for (words, named) in [("step=50", "--step 50"), ("kernel=gaussian", "--kernel")] {
        let error =
            try_fit(&field(2, 100, 24), &settings(&format!("method=consensus {words}"))).err().unwrap();
        assert!(error.is_bad_input() && error.to_string().contains(named), "{error}");
    }
}
