//! The published method against a brute-force version of it, which solves every projection afresh.

use std::collections::BTreeMap;

use faer::Mat;
use faer::linalg::solvers::Solve;

use crate::support::*;

const STEP: f64 = 0.3;
const RIDGE: f64 = 0.001;
const TOLERANCE: f64 = 0.01;
const DAMPING: f64 = 0.01;
const BUDGET: f64 = 0.02;
const BANDWIDTH: f64 = 0.8;

type Terms = Vec<(Vec<f64>, f64)>;

fn kernel(a: &[f64], b: &[f64]) -> f64 {
    (-a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / (2.0 * BANDWIDTH * BANDWIDTH)).exp()
}

fn value(terms: &Terms, x: &[f64]) -> f64 {
    terms.iter().map(|(atom, weight)| weight * kernel(atom, x)).sum()
}

/// The nearest function to `goal` on the atoms of `basis`, and its distance.
fn nearest(goal: &Terms, basis: &Terms) -> (f64, Terms) {
    let gram = Mat::from_fn(basis.len(), basis.len(), |i, j| kernel(&basis[i].0, &basis[j].0));
    let weights = gram.partial_piv_lu().solve(Mat::from_fn(basis.len(), 1, |i, _| value(goal, &basis[i].0)));
    let fitted: Terms =
        basis.iter().enumerate().map(|(i, (atom, _))| (atom.clone(), weights[(i, 0)])).collect();
    let gap: Terms =
        goal.iter().cloned().chain(fitted.iter().map(|(atom, weight)| (atom.clone(), -weight))).collect();
    (gap.iter().map(|(atom, weight)| weight * value(&gap, atom)).sum::<f64>().max(0.0).sqrt(), fitted)
}

fn pursue(goal: &Terms) -> Terms {
    let mut kept = goal.clone();
    loop {
        let without = |gone: usize| [&kept[..gone], &kept[gone + 1..]].concat();
        match (0..kept.len()).map(|gone| nearest(goal, &without(gone))).min_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((distance, fitted)) if distance <= BUDGET => kept = fitted,
            _ => return kept,
        }
    }
}

#[derive(Default)]
struct Reference {
    functions: BTreeMap<String, Terms>,
    multipliers: BTreeMap<(String, String), f64>,
    predictions: Vec<f64>,
}

impl Reference {
    fn play_round(&mut self, round: &[Reading], full: bool) {
        let mut gradients: BTreeMap<String, Terms> = BTreeMap::new();
        let at = |site: &String, x: &[f64]| self.functions.get(site).map_or(0.0, |terms| value(terms, x));
        for Reading { site, x, y, .. } in round {
            let own = at(site, x);
            self.predictions.push(own);
            let mut slope = own - y;
            for ((_, to), multiplier) in self.multipliers.iter_mut().filter(|((from, _), _)| from == site) {
                let gap = own - at(to, x);
                slope += *multiplier * gap;
                if full && *multiplier > 0.0 {
                    gradients.entry(to.clone()).or_default().push((x.clone(), -*multiplier * gap));
                }
                *multiplier = (*multiplier * (1.0 - DAMPING * STEP * STEP)
                    + STEP * (gap * gap / 2.0 - TOLERANCE))
                    .max(0.0);
            }
            gradients.entry(site.clone()).or_default().push((x.clone(), slope));
        }
        for (site, gradient) in gradients {
            let shrink =
                if round.iter().any(|reading| reading.site == site) { 1.0 - STEP * RIDGE } else { 1.0 };
            let terms = self.functions.entry(site).or_default();
            terms.iter_mut().for_each(|term| term.1 *= shrink);
            for (x, slope) in gradient {
                match terms.iter_mut().find(|term| term.0 == x) {
                    Some(repeated) => repeated.1 -= STEP * slope,
                    None => terms.push((x, -STEP * slope)),
                }
            }
            *terms = pursue(terms);
        }
    }
}

#[test]
fn block_one_matches_brute_force_with_skipped_rounds_and_repeated_inputs() {
    let edges = [("s0", "s1"), ("s1", "s2")];
    for (seed, gradient) in [(1, "full"), (1, "own"), (2, "full"), (2, "own")] {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut readings = field(3, 60, seed);
        readings.retain(|_| rng.f64() < 0.75);
        for reading in &mut readings {
            reading
                .x
                .iter_mut()
                .for_each(|x| *x = if seed == 1 { rng.f64() * 1.5 } else { f64::from(rng.u8(..3)) / 2.0 });
            reading.y = reading.x[0].sin() + 0.1 * normal(&mut rng) + 0.5 * f64::from(reading.site == "s1");
            // The second data set has several rows of a site in one round.
            reading.time /= seed as usize;
        }
        let mut reference = Reference::default();
        for (a, b) in edges {
            reference.multipliers.extend([((a.into(), b.into()), 0.0), ((b.into(), a.into()), 0.0)]);
        }
        readings
            .chunk_by(|a, b| a.time == b.time)
            .for_each(|round| reference.play_round(round, gradient == "full"));

        let words = format!(
            "method=halk kernel=gaussian block=1 scale=none bandwidth={BANDWIDTH} step={STEP} ridge={RIDGE} \
             tolerance={TOLERANCE} damping={DAMPING} budget={BUDGET} gradient={gradient}"
        );
        let fitted = try_fit(&readings, &with_edges(settings(&words), "from,to\ns0,s1\ns1,s2\n")).unwrap();
        assert_eq!(fitted.said.len(), reference.predictions.len());
        for (said, expected) in fitted.said.iter().zip(&reference.predictions) {
            assert!((said.value() - expected).abs() < 1e-8, "{gradient}: {said:?} against {expected}");
        }
        for link in &fitted.summary.links {
            let expected = reference.multipliers[&(link.from.clone(), link.to.clone())];
            assert!(
                expected > 0.0 && (link.status.multiplier - expected).abs() < 1e-8,
                "{link:?} against {expected}"
            );
        }
        for site in &fitted.summary.sites {
            assert_eq!(site.state.atoms, reference.functions[&site.site].len());
        }
    }
}

#[test]
fn an_explicit_step_that_diverges_is_named_and_default_steps_hold() {
    let mut readings = field(4, 400, 3);
    readings.iter_mut().filter(|reading| reading.site == "s1").for_each(|reading| reading.y *= -30.0);
    let error = try_fit(&readings, &settings("method=halk step=5 tolerance=0")).err().unwrap();
    assert!(error.to_string().contains("--step 5") && error.is_bad_input(), "{error}");
    for words in ["kernel=gaussian", "kernel=polynomial degree=5", "proximity=absolute", "dual_step=50"] {
        let fitted = fit(&readings, &format!("method=halk tolerance=0 {words}"));
        assert!(fitted.summary.score.rmse.unwrap() < 100.0, "{words}: {:?}", fitted.summary.score);
    }
}

#[test]
fn every_kernel_and_loss_learns() {
    let readings = field(2, 2000, 4);
    for words in
        ["kernel=gaussian", "kernel=matern", "kernel=polynomial degree=3", "loss=huber", "loss=quantile"]
    {
        let error = fit(&readings, &format!("method=halk {words}")).error_from(&readings, 1500);
        assert!(error < 0.19, "{words}: {error}, where a straight line gets 0.27");
    }
    for loss in ["logistic", "hinge", "squared"] {
        let score = fit(&with_classes(readings.clone()), &format!("method=halk loss={loss}")).summary.score;
        assert!(score.accuracy.unwrap() > 0.85, "{loss}: {score:?}");
    }
}

#[test]
fn the_quantile_loss_leaves_its_share_of_labels_below() {
    let readings = field(1, 8000, 5);
    let fitted = fit(&readings, "method=halk loss=quantile quantile=0.9");
    let below = readings
        .iter()
        .zip(&fitted.said)
        .skip(4000)
        .filter(|(reading, said)| reading.y < said.value())
        .count();
    assert!((3480..3720).contains(&below), "{below} of 4000");
}

#[test]
fn the_cap_on_atoms_holds_in_both_forms() {
    for block in [1, 64] {
        let fitted = fit(&field(3, 500, 6), &format!("method=halk max_atoms=12 budget=0 block={block}"));
        assert_eq!(fitted.summary.atoms.max, 12);
    }
}
