//! The instance, the field and the theorem.

use halk::core::Gradient;
use halk::experiment::{Field, FieldKind, Instance, Theorem};

#[test]
fn the_optimum_is_the_one_that_a_convex_solver_finds() {
    // The objective and the multipliers are CVXPY's, for the same program.
    let optimum = Instance::default().optimum();
    assert!((optimum.objective - 0.291_696_35).abs() < 1e-6, "{optimum:?}");
    for (found, expected) in optimum.multipliers.iter().zip([0.5154, 0.6665, 2.0817, 0.9826]) {
        assert!((found - expected).abs() < 2e-3, "{optimum:?}");
    }
}

#[test]
fn only_a_link_at_its_tolerance_has_a_price() {
    for tolerance in [0.001, 0.05, 0.2, 10.0] {
        let instance = Instance { tolerance, ..Instance::default() };
        let optimum = instance.optimum();
        for (gap, multiplier) in instance.disagreements(&optimum.values).into_iter().zip(optimum.multipliers)
        {
            assert!(
                gap < tolerance * (1.0 + 1e-6) && multiplier * (tolerance - gap) < 1e-7,
                "{tolerance}: {optimum:?}"
            );
        }
    }
}

/// The last two columns of a CSV.
fn pairs(csv: &[u8]) -> Vec<[f64; 2]> {
    let pair = |line: &str| {
        let mut cells = line.rsplit(',').map(|cell| cell.parse().unwrap());
        let last = cells.next().unwrap();
        [cells.next().unwrap(), last]
    };
    std::str::from_utf8(csv).unwrap().lines().skip(1).map(pair).collect()
}

/// The places, and each site's samples.
fn simulate(field: &Field) -> (Vec<[f64; 2]>, Vec<Vec<[f64; 2]>>) {
    let (mut sites, mut samples) = (Vec::new(), Vec::new());
    field.write(&mut sites, &mut samples).unwrap();
    let samples = pairs(&samples);
    let of_site = |site| samples.iter().skip(site).step_by(field.count).copied().collect();
    (pairs(&sites), (0..field.count).map(of_site).collect())
}

fn mean(numbers: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = numbers.len() as f64;
    numbers.sum::<f64>() / count
}

/// The least-squares h in y = h x².
fn gain(samples: &[[f64; 2]]) -> f64 {
    mean(samples.iter().map(|[x, y]| x * x * y)) / mean(samples.iter().map(|[x, _]| x.powi(4)))
}

#[test]
fn the_field_has_the_published_means_correlations_and_observations() {
    // The larger field is past the size at which the factor is exact.
    for count in [10, 60] {
        let (places, samples) = simulate(&Field { count, rounds: 4000, ..Field::default() });
        let centred =
            |site: usize| samples[site].iter().map(move |[x, _]| x - (site + 1) as f64 / count as f64);
        for a in 0..count {
            assert!(mean(centred(a)).abs() < 0.07);
            for b in 0..=a {
                let distance = (places[a][0] - places[b][0]).hypot(places[a][1] - places[b][1]);
                let covariance = mean(centred(a).zip(centred(b)).map(|(a, b)| a * b));
                assert!(
                    (covariance - (-distance).exp()).abs() < 0.08,
                    "{a} and {b} of {count}: {covariance}"
                );
            }
            let gain = gain(&samples[a]);
            let noise = mean(samples[a].iter().map(|[x, y]| (y - gain * x * x).powi(2))).sqrt();
            assert!((0.74..1.26).contains(&gain) && (noise - 0.3).abs() < 0.02, "{gain} and {noise}");
        }
    }
}

#[test]
fn the_drifting_field_has_unequal_ranges_and_gains_that_move() {
    let (places, samples) =
        simulate(&Field { kind: FieldKind::DriftingField, noise: 0.0, ..Field::default() });
    for ([east, _], samples) in places.iter().zip(&samples) {
        assert!((mean(samples.iter().map(|[x, _]| *x)) - (0.4 * east - 2.0)).abs() < 0.1);
        let gains = samples.chunks(50).map(gain);
        let swing = gains.clone().fold(f64::MIN, f64::max) - gains.fold(f64::MAX, f64::min);
        assert!((swing - 1.0).abs() < 0.05, "{swing}");
    }
}

#[test]
fn the_theorem_holds_with_the_full_gradient_and_not_without() {
    let theorem = Theorem { rounds: 16_000, seeds: 1, ..Theorem::default() };
    let measured = theorem.measure().unwrap();
    assert!((0.2..0.5).contains(&measured.suboptimality.exponent.unwrap()), "{:?}", measured.suboptimality);
    assert!((0.2..0.75).contains(&measured.violation.exponent.unwrap()), "{:?}", measured.violation);
    for run in &measured.compression {
        // Without compression the last quarter would hold 1.4 times the third's atoms, and thousands of them.
        assert!(run.atoms[3] < 1.2 * run.atoms[2] && run.atoms[3] < 30.0, "{:?}", run.atoms);
    }
    assert!(measured.compression.is_sorted_by(|a, b| a.atoms[3] > b.atoms[3]));
    assert!(measured.compression[4].rmse > measured.compression[0].rmse);

    let own = Theorem { gradient: Gradient::Own, ..theorem }.measure().unwrap();
    assert!(own.suboptimality.exponent > Some(0.9), "{:?}", own.suboptimality);
}
