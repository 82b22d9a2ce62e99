//! Default steps, block and budget on a three-site problem whose optimum is known.

use halk::Network;
use halk::core::{Gradient, Method};
use halk::experiment::{Instance, Judgement};

fn judge(method: Method, gradient: Gradient) -> Judgement {
    let instance = Instance::default();
    let mut settings = instance.settings();
    (settings.learner.method, settings.learner.gradient) = (Some(method), Some(gradient));
    let (mut network, table) = Network::open(&[instance.samples(200_000, 0)], &settings).unwrap();
    network.fit(&table, &mut []).unwrap();
    let found = instance.judge(&network.model().unwrap()).unwrap();
    println!("{method}, {gradient:?}: {found:?}");
    found
}

#[test]
fn both_constrained_methods_reach_the_optimum() {
    for method in [Method::Halk, Method::Auto] {
        let found = judge(method, Gradient::Full);
        assert!((found.objective_over_optimum - 1.0).abs() < 0.02, "{method}: {found:?}");
        assert!(found.worst_link_over_tolerance < 1.1, "{method}: {found:?}");
    }
}

#[test]
fn the_published_gradient_is_feasible_but_misses_the_optimum() {
    let found = judge(Method::Halk, Gradient::Own);
    assert!(found.objective_over_optimum > 2.0 && found.worst_link_over_tolerance < 1.1, "{found:?}");
}
