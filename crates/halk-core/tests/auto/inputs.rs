//! Awkward inputs and labels.

use fastrand::Rng;

use crate::mesh::{Mesh, below, normal, point, rms, sample, trained, wave, width};

#[test]
fn units_and_a_constant_column_change_nothing() {
    let (mut plain, mut converted, mut rng) = (Mesh::new(3, 2), Mesh::new(3, 3), Rng::with_seed(1));
    let mut noise = 0.0;
    for row in 0..3000 {
        let (x, y) = sample(&mut rng);
        noise = 0.9 * noise + 0.1 * normal(&mut rng);
        let expected = plain.learn(row % 3, &x, y + noise);
        let found = converted.learn(
            row % 3,
            &[101_325.0 + 100.0 * x[0], 1e-9 * x[1], 14.62],
            1e6 + 50.0 * (y + noise),
        );
        if row > 0 {
            below(((found.values[0] - 1e6) / 50.0 - expected.values[0]).abs(), 1e-5);
            below((width(&found) / 50.0 - width(&expected)).abs(), 1e-5);
        }
    }
}

#[test]
fn a_constant_column_is_used_once_it_moves() {
    let (mut mesh, mut rng) = (Mesh::new(1, 2), Rng::with_seed(2));
    for row in 0..5500 {
        let x = [rng.f64(), if row < 5000 { 0.5 } else { rng.f64() }];
        mesh.learn(0, &x, wave(&x) + 0.1 * normal(&mut rng));
    }
    below(mesh.error(0, 2, wave), 0.07);
}

#[test]
fn learning_recovers_from_a_stuck_target_and_from_stuck_features() {
    for features_too in [false, true] {
        let (mut mesh, mut rng) = (Mesh::new(1, 2), Rng::with_seed(3));
        for _ in 0..5000 {
            let x = if features_too { vec![0.5; 2] } else { point(&mut rng, 2) };
            assert!(mesh.learn(0, &x, 3.0).values[0].is_finite());
        }
        for _ in 0..600 {
            let (x, y) = sample(&mut rng);
            mesh.learn(0, &x, y);
        }
        below(mesh.error(0, 2, wave), 0.1);
    }
}

#[test]
fn one_input_makes_one_atom() {
    let mut mesh = Mesh::new(1, 2);
    for row in 0..10_000 {
        mesh.learn(0, &[3.0, 4.0], f64::from(2 * (row % 2)));
    }
    assert_eq!(mesh.agents[0].status().atoms, 1);
    below((mesh.predict(0, &[3.0, 4.0]).function[0] - 1.0).abs(), 0.02);
}

#[test]
fn a_missing_feature_is_estimated_from_the_others() {
    let (mut mesh, mut rng) = (Mesh::new(1, 3), Rng::with_seed(4));
    let mut errors = Vec::new();
    for row in 0..4000 {
        let (x, y) = sample(&mut rng);
        let first = if row % 5 == 0 { f64::NAN } else { x[0] };
        let prediction = mesh.learn(0, &[first, x[1], x[0] + 0.02 * normal(&mut rng)], y);
        errors.extend((row > 1000 && first.is_nan()).then(|| y - prediction.values[0]));
    }
    below(rms(errors.into_iter()), 0.15);
    below(2.0 * width(&mesh.predict(0, &[0.5; 3])), width(&mesh.predict(0, &[0.5, f64::NAN, 0.5])));
}

#[test]
fn an_input_that_says_nothing_gets_the_running_level_and_a_wide_interval() {
    let (mesh, _) = trained(1, 2000);
    let mean = (1.0 - 5.0_f64.cos()) / 5.0 + 0.5;
    for x in [[f64::NAN; 2], [6.0, -5.0], [1e9, 1e9]] {
        let prediction = mesh.predict(0, &x);
        below((prediction.values[0] - mean).abs(), 0.15);
        below(4.0 * width(&mesh.predict(0, &[0.5, 0.5])), width(&prediction));
    }
}

#[test]
fn outliers_that_pass_the_screen_do_little_harm() {
    let (mut mesh, mut rng) = trained(1, 300);
    for row in 0..1000 {
        let (mut x, y) = sample(&mut rng);
        x[1] += if row % 200 == 100 { 8.0 } else { 0.0 };
        mesh.learn(0, &x, y + if row % 200 == 0 { 20.0 } else { 0.0 });
    }
    below(mesh.error(0, 2, wave), 0.05);
}
