//! What sites gain from each other, and what they are proof against.

use fastrand::Rng;
use halk_core::Outbox;

use crate::mesh::{Mesh, below, normal, sample, trained, wave};

#[test]
fn neighbours_help_a_site_with_few_rows_or_none() {
    below(trained(8, 10).0.error(0, 2, wave), 0.5 * trained(1, 10).0.error(0, 2, wave));
    let (mut mesh, mut rng) = (Mesh::new(4, 2), Rng::with_seed(1));
    for row in 0..600 {
        let (x, y) = sample(&mut rng);
        mesh.learn(1 + row % 3, &x, y);
    }
    below(mesh.error(0, 2, wave), 0.08);
}

#[test]
fn a_neighbour_that_gives_noise_or_a_stuck_value_loses_its_weight() {
    for spread in [0.0, 2.0] {
        let (mut mesh, mut rng) = (Mesh::new(5, 2), Rng::with_seed(2));
        for row in 0..200 {
            let (x, y) = sample(&mut rng);
            mesh.learn(row % 5, &x, if row % 5 == 4 { 1.0 + spread * normal(&mut rng) } else { y });
        }
        let [healthy, broken] = [0, 3].map(|link| mesh.agents[0].link_status(link));
        below(broken.weight.unwrap(), 0.1);
        below(0.9, healthy.weight.unwrap());
        below(healthy.disagreement, broken.disagreement);
        below(mesh.error(0, 2, wave), 0.1);
    }
}

#[test]
fn a_fast_neighbour_with_another_truth_does_not_swamp_a_slow_site() {
    let errors = [0, 100].map(|pace| {
        let (mut mesh, mut own, mut other) = (Mesh::new(2, 2), Rng::with_seed(3), Rng::with_seed(4));
        for _ in 0..100 {
            for _ in 0..pace {
                let (x, y) = sample(&mut other);
                mesh.learn(1, &x, -y);
            }
            let (x, y) = sample(&mut own);
            mesh.learn(0, &x, y);
        }
        mesh.error(0, 2, wave)
    });
    below(errors[1], 1.3 * errors[0]);
}

#[test]
fn the_flag_tells_one_failing_site_from_a_change_at_all() {
    for (changed, expected) in [(1, true), (4, false)] {
        let (mut mesh, mut rng) = trained(4, 500);
        assert!(!mesh.agents[0].status().flagged);
        let mut flagged = false;
        for row in 0..4 * 40 {
            let (x, y) = sample(&mut rng);
            mesh.learn(row % 4, &x, y + if row % 4 < changed { 1.0 } else { 0.0 });
            flagged |= row % 4 == 3 && mesh.agents[0].status().flagged;
        }
        assert_eq!(flagged, expected);
    }
}

#[test]
fn reports_grow_rare_as_sites_learn() {
    let bytes = |rows| trained(3, rows).0.log.iter().map(Vec::len).sum::<usize>() as f64 / rows as f64;
    below(bytes(3000), 0.3 * bytes(100));
}

#[test]
fn damaged_and_extreme_messages_leave_a_site_accurate() {
    let (mut mesh, mut rng) = trained(3, 200);
    let (log, mut refused) = (mesh.log.clone(), 0);
    for round in 0..3000 {
        let mut message = log[rng.usize(..log.len())].clone();
        let at = rng.usize(..message.len());
        match (round % 3, message.len().checked_sub(8 * rng.usize(1..7))) {
            (0, Some(number)) => {
                let extreme = [1e99, -1e30, 1e-300, f64::NAN, f64::INFINITY][rng.usize(..5)];
                message[number..][..8].copy_from_slice(&extreme.to_le_bytes());
            }
            (1, _) => message.truncate(at),
            _ => message[at] = rng.u8(..),
        }
        mesh.agents[0].expect_restart(0);
        refused += usize::from(mesh.agents[0].receive(0, &message, &mut Outbox::default()).is_err());
        let (x, y) = sample(&mut rng);
        assert!(mesh.learn(0, &x, y).values[0].is_finite());
    }
    below(500.0, refused as f64);
    below(mesh.error(0, 2, wave), 0.03);
}
