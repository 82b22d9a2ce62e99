//! Probabilities of classes.

use fastrand::Rng;
use halk_core::{Label, Options, SiteSpec};

use crate::mesh::{Mesh, below, point, spec};

const NAMES: [&str; 3] = ["dry", "rain", "snow"];

fn mesh(sites: usize) -> Mesh {
    Mesh::of(&SiteSpec { classes: Some(Vec::new()), ..spec(2, sites - 1, Options::default()) })
}

fn probability(mesh: &Mesh, site: usize, x: &[f64], class: &str) -> f64 {
    let output = mesh.agents[site].classes().iter().position(|known| known == class).unwrap();
    mesh.predict(site, x).values[output]
}

#[test]
fn probabilities_approach_the_true_ones() {
    let truth = |x: &[f64]| {
        let odds = [1.0, (8.0 * x[0] - 4.0).exp(), (3.0 * (6.0 * x[1]).sin()).exp()];
        odds.map(|odd| odd / odds.iter().sum::<f64>())
    };
    let (mut mesh, mut rng, mut divergence) = (mesh(1), Rng::with_seed(1), 0.0);
    for row in 0..5000 {
        let (x, draw) = (point(&mut rng, 2), rng.f64());
        let p = truth(&x);
        if row >= 4000 {
            divergence +=
                (0..3).map(|k| p[k] * (p[k] / probability(&mesh, 0, &x, NAMES[k])).ln()).sum::<f64>();
        }
        mesh.label(0, &x, Label::Class(NAMES[usize::from(draw > p[0]) + usize::from(draw > p[0] + p[1])]));
    }
    below(divergence / 1000.0, 0.015);
}

#[test]
fn a_class_that_comes_late_and_only_next_door_is_learned() {
    let (mut mesh, mut rng) = (mesh(2), Rng::with_seed(2));
    for row in 0..1500 {
        let (site, mut x) = (usize::from(row % 10 != 0), point(&mut rng, 2));
        x[1] += f64::from(site == 1 && row > 300 && rng.bool());
        mesh.label(site, &x, Label::Class(NAMES[if x[1] > 1.0 { 2 } else { usize::from(x[0] > 0.5) }]));
    }
    below(0.5, probability(&mesh, 0, &[0.5, 1.7], "snow"));
    below(0.8, probability(&mesh, 0, &[0.1, 0.4], "dry"));
}

#[test]
fn classes_that_persist_are_tracked() {
    let (mut mesh, mut rng, mut class) = (mesh(1), Rng::with_seed(3), 0);
    for _ in 0..2000 {
        class ^= usize::from(rng.f64() < 0.05);
        mesh.label(0, &point(&mut rng, 2), Label::Class(NAMES[class]));
    }
    below(0.8, probability(&mesh, 0, &[0.5, 0.5], NAMES[class]));
}

#[test]
fn a_boundary_that_turns_over_is_learned_again() {
    let (mut mesh, mut rng) = (mesh(1), Rng::with_seed(4));
    for row in 0..5500 {
        let x = point(&mut rng, 2);
        let is_wet = (x[0] > 0.5) ^ (row >= 5000) ^ (rng.f64() < 0.05);
        mesh.label(0, &x, Label::Class(NAMES[usize::from(is_wet)]));
    }
    below(0.85, probability(&mesh, 0, &[0.2, 0.5], "rain"));
    below(0.85, probability(&mesh, 0, &[0.8, 0.5], "dry"));
}
