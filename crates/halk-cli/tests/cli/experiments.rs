//! `halk simulate`, `halk compare` and `halk theorem`.

use crate::support::Folder;

const FIELD: &str = "field/samples.csv --target y --sites field/sites.csv";

fn with_field() -> Folder {
    let folder = Folder::new();
    folder.run("simulate field --out field --count 4 --rounds 200");
    folder
}

#[test]
fn a_simulation_follows_its_seed_and_spares_other_data() {
    let folder = with_field();
    let first = folder.read("field/samples.csv");
    assert_eq!((first.lines().count(), folder.read("field/sites.csv").lines().count()), (801, 5));
    folder.run("simulate field --out field --count 4 --rounds 300");
    assert!(folder.read("field/samples.csv").starts_with(&first));
    folder.run("simulate field --out field --count 4 --rounds 200 --seed 1");
    assert_ne!(folder.read("field/samples.csv"), first);

    folder.write("sites.csv", "site,lat,lon\nEWR,40.7,-74.2\n");
    assert!(folder.refusal("simulate field --out .").contains("--force"));
    assert!(folder.read("sites.csv").contains("EWR"));
    assert!(folder.refusal("simulate field --out empty --count 0").contains("--count"));
}

#[test]
fn compare_lists_every_contender_and_writes_what_fit_would() {
    let folder = with_field();
    let compared =
        folder.json(&format!("compare {FIELD} --predictions a.csv --out a.halk --trace a-trace.csv"));
    let fitted = folder.json(&format!("fit {FIELD} --predictions b.csv --out b.halk --trace b-trace.csv"));
    let results = compared["results"].as_array().unwrap();
    for name in ["auto", "alone", "pooled", "persistence", "halk", "penalty", "consensus", "diffusion"] {
        let entry = results.iter().find(|entry| entry["name"] == name).unwrap();
        for field in
            ["/score/rmse", "/atoms/mean", "/messages/bytes", "/seconds/learn", "/sites/3/score/rmse"]
        {
            assert!(entry.pointer(field).unwrap().is_number(), "{name}{field}");
        }
        assert!(folder.read("a-trace.csv").contains(&format!("\n{name},800,200,")), "{name}");
    }
    assert_eq!(results[0]["score"], fitted["score"]);
    assert_eq!(folder.read("a.csv"), folder.read("b.csv"));
    assert!(folder.read("a-trace.csv").starts_with(&folder.read("b-trace.csv")));
    assert_eq!(
        folder.run("predict a.halk field/samples.csv"),
        folder.run("predict b.halk field/samples.csv")
    );
}

#[test]
fn compare_speaks_plainly_and_refuses_what_it_cannot_do() {
    let folder = with_field();
    let text = folder.run(&format!("compare {FIELD} --only alone --drop 1 --method diffusion"));
    assert!(
        text.contains("Neighbours do not help") && text.contains("--drop=1") && !text.contains("pooled"),
        "{text}"
    );
    assert!(folder.refusal(&format!("compare {FIELD} --resume a.halk")).contains("--resume"));
    assert!(folder.refusal(&format!("compare {FIELD} --trace field/samples.csv")).contains("overwrite"));
}

#[test]
fn the_theorem_comes_with_its_trajectories() {
    let folder = Folder::new();
    let measured = folder.json("theorem --rounds 1600 --seeds 1 --trace trace.csv");
    let trace = folder.read("trace.csv");
    let end = trace.lines().find(|line| line.starts_with("instance,1600,0,,1600,")).unwrap();
    assert_eq!(
        end.split(',').nth(7).unwrap().parse().ok(),
        measured["horizons"][4]["suboptimality"].as_f64()
    );
    assert!(trace.lines().all(|line| line.split(',').count() == 11) && trace.contains("\nfield,"));
    assert!(folder.refusal("theorem --parsimony -1").contains("--parsimony"));
}
