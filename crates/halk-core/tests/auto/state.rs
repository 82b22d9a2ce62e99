//! Saving, restoring and relinking.

use fastrand::Rng;
use halk_core::{Agent, Options, Outbox};

use crate::mesh::{Mesh, below, normal, sample, spec, trained, wave};

#[test]
fn restoring_at_any_row_changes_no_bit() {
    let (mut kept, mut restored, mut rng) = (Mesh::new(2, 2), Mesh::new(2, 2), Rng::with_seed(1));
    let mut noise = 0.0;
    for row in 0..2400 {
        let (mut x, y) = sample(&mut rng);
        noise = 0.9 * noise + 0.1 * normal(&mut rng);
        x[1] = if row % 11 == 0 { f64::NAN } else { x[1] };
        let y = noise + if row < 1600 { y } else { -y };
        let [expected, found] = [&mut kept, &mut restored].map(|mesh| mesh.learn(row % 2, &x, y));
        assert_eq!((expected.values, expected.interval), (found.values, found.interval));
        if row < 100 || row % 37 == 0 {
            let saved: Vec<_> = restored.agents.iter().map(Agent::save).collect();
            restored = Mesh::new(2, 2);
            restored
                .agents
                .iter_mut()
                .zip(saved)
                .for_each(|(agent, saved)| agent.restore(&saved, None).unwrap());
        }
    }
}

#[test]
fn a_cut_state_and_one_of_another_width_are_refused() {
    let saved = trained(1, 100).0.agents[0].save();
    assert!(Mesh::new(1, 3).agents[0].restore(&saved, None).is_err());
    for length in (0..saved.len()).step_by(997) {
        assert!(Mesh::new(1, 2).agents[0].restore(&saved[..length], None).is_err());
    }
}

#[test]
fn relinking_keeps_what_the_site_has_learned() {
    let (mesh, _) = trained(3, 600);
    let mut agent = Agent::new(&spec(2, 2, Options::default())).unwrap();
    agent.restore(&mesh.agents[0].save(), Some(&[Some(1), None])).unwrap();
    assert_eq!(agent.link_status(0), mesh.agents[0].link_status(1));
    assert_eq!(agent.link_status(1).disagreement, 0.0);
    below(Mesh { agents: vec![agent], log: Vec::new() }.error(0, 2, wave), 0.04);
}

#[test]
fn the_state_stays_bounded_with_long_streams_and_floods_of_reports() {
    let size = |agent: &Agent| agent.save().len() as f64;
    let (mut mesh, _) = trained(2, 20_000);
    below(size(&mesh.agents[0]), 150e3);
    let report = mesh.log.iter().max_by_key(|message| message.len()).unwrap().clone();
    for _ in 0..5000 {
        mesh.agents[0].expect_restart(0);
        mesh.agents[0].receive(0, &report, &mut Outbox::default()).unwrap();
    }
    below(size(&mesh.agents[0]), 400e3);
}
