//! One site: fine structure, change, tracking, intervals and explicit settings.

use fastrand::Rng;
use halk_core::{Agent, KernelName, Label, LossName, Options, Outbox, Prediction, Scale, Track};

use crate::mesh::{Mesh, below, normal, point, rms, sample, spec, trained, wave, width};

#[test]
fn fine_structure_is_learned_with_more_atoms_unless_they_are_capped() {
    let truth = |x: &[f64]| (15.0 * x[0]).sin() * (15.0 * x[1]).sin();
    let [free, capped] = [None, Some(20)].map(|max_atoms| {
        let (mut mesh, mut rng) =
            (Mesh::of(&spec(2, 0, Options { max_atoms, ..Options::default() })), Rng::with_seed(1));
        for _ in 0..8000 {
            let x = point(&mut rng, 2);
            mesh.learn(0, &x, truth(&x) + 0.1 * normal(&mut rng));
        }
        mesh
    });
    below(free.error(0, 2, truth), 0.05);
    assert_eq!(capped.agents[0].status().atoms, 20);
}

#[test]
fn a_symmetric_effect_is_found_among_useless_features() {
    let (mut mesh, mut rng) = (Mesh::new(1, 20), Rng::with_seed(2));
    let truth = |x: &[f64]| 3.0 * x[0] + 10.0 * (x[7] - 0.5).powi(2);
    for _ in 0..3000 {
        let x = point(&mut rng, 20);
        mesh.learn(0, &x, truth(&x) + 0.1 * normal(&mut rng));
    }
    below(mesh.error(0, 20, truth), 0.1);
}

#[test]
fn the_function_follows_a_reversal_and_a_shift_within_a_few_hundred_rows() {
    for (sign, shift) in [(-1.0, 0.0), (1.0, 2.0), (1.0, 0.25)] {
        let (mut mesh, mut rng) = trained(1, 5000);
        for _ in 0..300 {
            let (x, y) = sample(&mut rng);
            mesh.learn(0, &x, sign * y + shift);
        }
        below(mesh.error(0, 2, |x| sign * wave(x) + shift), 0.07);
    }
}

#[test]
fn a_half_life_weighs_labels_as_it_says() {
    let options = Options { half_life: Some(1000.0), ..Options::default() };
    let (mut mesh, mut rng) = (Mesh::of(&spec(1, 0, options)), Rng::with_seed(3));
    for row in 0..9000 {
        mesh.learn(0, &[1.0], f64::from(row >= 8000) + 0.3 * normal(&mut rng));
    }
    below(mesh.error(0, 1, |_| 0.5), 0.06);
}

/// The RMSE of the predictions and of the function, under noise whose lag-one correlation is 0.95.
fn under_persistent_noise(track: Track, delay: usize) -> [f64; 2] {
    let mut agent = Agent::new(&spec(2, 0, Options { track: Some(track), ..Options::default() })).unwrap();
    let (mut rng, mut outbox, mut noise) = (Rng::with_seed(4), Outbox::default(), 0.0);
    let mut rows: Vec<(Vec<f64>, f64, Prediction)> = Vec::new();
    for row in 0..8000_usize {
        let (x, mut issued) = (point(&mut rng, 2), Prediction::default());
        noise = 0.95 * noise + 0.1 * normal(&mut rng);
        agent.predict(&x, &mut issued);
        let y = wave(&x) + noise;
        rows.push((x, y, issued));
        if let Some((x, y, issued)) = row.checked_sub(delay).map(|due| &rows[due]) {
            agent.learn(x, issued, Label::Value(*y), &mut outbox);
            agent.step(&mut outbox).unwrap();
        }
    }
    let late = rows[2000..].iter();
    [rms(late.clone().map(|(_, y, p)| y - p.values[0])), rms(late.map(|(_, y, p)| y - p.function[0]))]
}

#[test]
fn tracking_reaches_the_innovations_and_fades_when_labels_are_late() {
    // The innovations have a deviation of 0.1, and the noise one of 0.32.
    below(under_persistent_noise(Track::On, 0)[0], 0.115);
    let [tracked, function] = under_persistent_noise(Track::On, 100);
    below(tracked, 1.02 * function);
    let [untracked, function] = under_persistent_noise(Track::Off, 0);
    assert_eq!(untracked, function);
}

#[test]
fn intervals_hold_their_level_while_the_noise_grows() {
    for level in [0.5, 0.9, 0.99] {
        let options = Options { level: Some(level), ..Options::default() };
        let (mut mesh, mut rng) = (Mesh::of(&spec(2, 0, options)), Rng::with_seed(5));
        let held = (0..6000).filter(|row| {
            let x = point(&mut rng, 2);
            let y = wave(&x) + (0.05 + f64::from(*row) / 1e4) * normal(&mut rng).powi(3);
            mesh.learn(0, &x, y).interval.is_some_and(|(lower, upper)| (lower..=upper).contains(&y))
        });
        below((held.count() as f64 / 6000.0 - level).abs(), 0.015);
    }
}

#[test]
fn a_saved_interval_covers_new_rows() {
    let (mesh, mut rng) = trained(1, 3000);
    let (function, mut prediction) = (mesh.agents[0].function(), Prediction::default());
    let held = (0..4000).filter(|_| {
        let (x, y) = sample(&mut rng);
        function.predict(&x, &mut prediction);
        prediction.interval.is_some_and(|(lower, upper)| (lower..=upper).contains(&y))
    });
    below((held.count() as f64 / 4000.0 - 0.9).abs(), 0.03);
}

#[test]
fn an_interval_widens_in_a_gap_between_inputs() {
    let (mut mesh, mut rng) = (Mesh::new(1, 1), Rng::with_seed(6));
    for row in 0..2000 {
        let x = rng.f64() + f64::from(row % 2) * 4.0;
        mesh.learn(0, &[x], (3.0 * x).sin() + 0.05 * normal(&mut rng));
    }
    below(1.5 * width(&mesh.predict(0, &[0.5])), width(&mesh.predict(0, &[2.5])));
}

#[test]
fn an_explicit_ridge_gives_kernel_ridge_regression() {
    let options = Options {
        kernel: Some(KernelName::Gaussian),
        bandwidth: Some(1.0),
        scale: Some(Scale::None),
        ridge: Some(0.2),
        ..Options::default()
    };
    let mut mesh = Mesh::of(&spec(1, 0, options));
    for row in 0..4000 {
        mesh.learn(0, &[f64::from(row % 2)], f64::from(1 + 2 * (row % 2)));
    }
    // Each input has half the rows, so f = K (K + 2λ)⁻¹ y. K's eigenvectors are (1, 1) and (−1, 1).
    let [even, odd] =
        [1.0, -1.0].map(|sign| 1.0 + sign * (-0.5_f64).exp()).map(|value| value / (value + 0.4));
    below((mesh.predict(0, &[0.0]).function[0] - (2.0 * even - odd)).abs(), 2e-3);
    below((mesh.predict(0, &[1.0]).function[0] - (2.0 * even + odd)).abs(), 2e-3);
}

#[test]
fn hubers_loss_resists_one_sided_noise_and_the_quantile_loss_is_refused() {
    let with = |loss| spec(2, 0, Options { loss: Some(loss), ..Options::default() });
    let [squared, huber] = [LossName::Squared, LossName::Huber].map(|loss| {
        let (mut mesh, mut rng) = (Mesh::of(&with(loss)), Rng::with_seed(7));
        for _ in 0..4000 {
            let (x, y) = sample(&mut rng);
            mesh.learn(0, &x, y + if rng.f64() < 0.05 { 3.0 } else { 0.0 });
        }
        mesh.error(0, 2, wave)
    });
    below(huber, 0.6 * squared);
    assert!(Agent::new(&with(LossName::Quantile)).unwrap_err().to_string().contains("--method halk"));
}
