//! `fit`, `predict`, `inspect` and `example`.

use crate::support::Folder;

const AIRPORTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/airports");

/// A folder with the first days of the airport data in `w.csv`.
fn with_weather() -> Folder {
    let (folder, weather) =
        (Folder::new(), std::fs::read_to_string(format!("{AIRPORTS}/weather.csv")).unwrap());
    folder.write("w.csv", weather.split_inclusive('\n').take(901).collect::<String>());
    folder
}

fn column(csv: &str, name: &str) -> Vec<String> {
    let index = csv.lines().next().unwrap().split(',').position(|column| column == name).unwrap();
    csv.lines().skip(1).map(|line| line.split(',').nth(index).unwrap().to_owned()).collect()
}

fn numbers(csv: &str, name: &str) -> Vec<f64> {
    column(csv, name).iter().map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()
}

#[test]
fn the_packed_example_is_the_one_in_the_repository_and_beats_persistence() {
    let folder = Folder::new();
    folder.run("example airports");
    for name in ["weather.csv", "sites.csv", "README.md"] {
        let original = std::fs::read_to_string(format!("{AIRPORTS}/{name}")).unwrap();
        assert!(
            folder.read(&format!("airports/{name}")).lines().eq(original.lines()),
            "{name} needs packing again"
        );
    }
    let summary =
        folder.json("fit airports/weather.csv --target visib --sites airports/sites.csv --predictions p.csv");
    let predictions = folder.read("p.csv");
    assert!(
        predictions.starts_with("time,site,observed,prediction,lower,upper\n2013-01-01T06:00:00Z,EWR,10,")
    );

    let (sites, observed) = (column(&predictions, "site"), numbers(&predictions, "observed"));
    let rmse = |guesses: &[f64]| {
        let scored = observed.len() / 10..observed.len();
        (scored.clone().map(|row| (guesses[row] - observed[row]).powi(2)).sum::<f64>() / scored.len() as f64)
            .sqrt()
    };
    let mut latest = std::collections::HashMap::new();
    let previous: Vec<_> =
        sites.iter().zip(&observed).map(|(site, y)| latest.insert(site, *y).unwrap_or(0.0)).collect();
    let reported = summary["score"]["rmse"].as_f64().unwrap();
    assert!((reported - rmse(&numbers(&predictions, "prediction"))).abs() < 1e-9);
    assert!(reported < 0.95 * rmse(&previous));
    assert_eq!(summary["rows"]["learned"], 26_115);
    assert_eq!(summary["rows"]["wild_features"], 1, "the wind speed of 1,048 mph");
}

#[test]
fn resuming_in_place_continues_the_predictions_and_predict_changes_nothing() {
    let folder = with_weather();
    let lines: Vec<_> = folder.read("w.csv").split_inclusive('\n').map(str::to_owned).collect();
    folder.write("a.csv", lines[..401].concat());
    folder.write("b.csv", lines[0].clone() + &lines[401..].concat());
    folder.run("fit w.csv --target humid --predictions whole.csv --out whole.halk");
    folder.run("fit a.csv --target humid --predictions first.csv --out m.halk");
    folder.run("fit b.csv --resume m.halk --out m.halk --predictions second.csv");
    let (first, second) = (folder.read("first.csv"), folder.read("second.csv"));
    assert!(folder.read("whole.csv").lines().eq(first.lines().chain(second.lines().skip(1))));

    let saved = std::fs::read(folder.path("m.halk")).unwrap();
    let predicted = folder.run("predict m.halk w.csv");
    assert!(predicted.starts_with("site,prediction,lower,upper\nEWR,"));
    assert_eq!(predicted, folder.run("predict whole.halk w.csv"));
    assert_eq!(saved, std::fs::read(folder.path("m.halk")).unwrap());
    let misses = numbers(&predicted, "prediction").into_iter().zip(numbers(&folder.read("w.csv"), "humid"));
    assert!(misses.map(|(guess, humid)| (guess - humid).abs()).sum::<f64>() / 900.0 < 2.0);
}

#[test]
fn inspect_agrees_with_fit() {
    let folder = with_weather();
    let summary = folder.json("fit w.csv --target humid --method halk --max-atoms 9 --out m.halk");
    let inspected = folder.json("inspect m.halk");
    assert_eq!(inspected["links"], summary["links"]);
    assert_eq!(inspected["sites"][1]["atoms"], 9);
    assert_eq!(folder.json("inspect m.halk --site JFK")["atoms"].as_array().unwrap().len(), 9);
    assert!(folder.run("inspect m.halk").contains("--max-atoms=9"));
    assert!(folder.refusal("inspect m.halk --site JFKK").contains("did you mean \"JFK\""));
}

#[test]
fn classes_come_back_as_labels_with_the_probability_of_the_last() {
    let folder = Folder::new();
    let rows =
        (0..400).map(|row| row * 37 % 100).map(|x| format!("{x},{}\n", if x < 50 { "wet" } else { "dry" }));
    folder.write("c.csv", format!("x,state\n{}", rows.collect::<String>()));
    let score = &folder.json("fit c.csv --target state --out m.halk")["score"];
    assert!(score["auc"].as_f64().unwrap() > 0.99 && score["accuracy"].as_f64().unwrap() > 0.9);
    folder.write("new.csv", "x\n10\n90\n");
    let predicted = folder.run("predict m.halk new.csv");
    assert_eq!(column(&predicted, "prediction"), ["wet", "dry"]);
    assert!(matches!(numbers(&predicted, "probability")[..], [0.9..=1.0, 0.0..=0.1]));
}

#[test]
fn bad_calls_exit_with_two_and_name_the_cause() {
    let folder = with_weather();
    for (arguments, cause) in [
        ("fit w.csv", "--target"),
        ("fit absent.csv --target humid", "absent.csv"),
        ("fit w.csv --target humidd", "\"humid\""),
        ("fit w.csv --target humid --step -1", "--step must be a number above 0"),
        ("fit w.csv --target humid --bandwidth nan", "--bandwidth"),
        ("fit w.csv --target humid --level 90", "--level must be between 0 and 1"),
        ("fit w.csv --target humid --max-atoms 1000000", "--max-atoms must be from 1 to 4096"),
        ("fit w.csv --target humid --budget 1 --parsimony 1", "--parsimony"),
        ("fit w.csv --target humid --method halk --loss hinge", "--loss hinge needs --task classify"),
        ("fit w.csv --target humid --threads 0", "--threads"),
        ("fit w.csv --target humid --out nowhere/m.halk", "nowhere"),
        ("predict w.csv w.csv", "w.csv is not a halk model"),
    ] {
        let message = folder.refusal(arguments);
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}

#[test]
fn no_output_replaces_an_input_and_a_failed_run_leaves_old_outputs_alone() {
    let folder = with_weather();
    let weather = folder.read("w.csv");
    folder.run("fit w.csv --target humid --out m.halk --predictions p.csv");
    let before = ["m.halk", "p.csv"].map(|name| std::fs::read(folder.path(name)).unwrap());
    for outputs in ["--predictions ./w.csv", "--out w.csv", "--resume m.halk --predictions m.halk"] {
        assert!(
            folder
                .refusal(&format!("fit w.csv --target humid {outputs}"))
                .contains("would overwrite an input")
        );
    }
    assert!(
        folder.refusal("fit w.csv --target humid --out x --predictions ./x").contains("choose two names")
    );
    assert!(folder.refusal("fit w.csv --target humid --predictions -").contains("/dev/stdout"));
    let mut redirected = folder.command("fit - --target humid --predictions w.csv");
    let outcome = redirected.stdin(std::fs::File::open(folder.path("w.csv")).unwrap()).output().unwrap();
    assert_eq!(outcome.status.code(), Some(2));
    let message =
        folder.refusal("fit w.csv --target humid --method halk --step 40 --out m.halk --predictions p.csv");
    assert!(message.contains("diverged with --step 40"));
    assert_eq!(before, ["m.halk", "p.csv"].map(|name| std::fs::read(folder.path(name)).unwrap()));
    assert_eq!((folder.read("w.csv"), folder.path("").read_dir().unwrap().count()), (weather, 3));
}

#[test]
fn every_command_has_help_with_an_example_and_a_completion() {
    let folder = Folder::new();
    let (help, completions) = (folder.run("--help"), folder.run("completions bash"));
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter_map(|line| line[2..].split(' ').next())
        .filter(|name| !["", "help"].contains(name))
        .collect();
    assert!(commands.len() >= 6);
    for command in commands {
        assert!(folder.run(&format!("{command} --help")).contains(&format!("halk {command} ")), "{command}");
        assert!(folder.run(&format!("{command} --help")).contains("Example"), "{command}");
        assert!(completions.contains(command));
    }
}
