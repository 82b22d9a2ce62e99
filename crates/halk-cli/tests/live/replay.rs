//! A node gives the numbers of the backtest.

use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn assert_all_same(answers: &[Value], replayed: &[Value]) {
    assert!(
        answers.len() == replayed.len() && answers.len() > 100,
        "{} and {}",
        answers.len(),
        replayed.len()
    );
    answers.iter().zip(replayed).for_each(|(answer, replayed)| assert_same(answer, replayed));
}

#[test]
fn one_site_gives_the_replays_predictions_exactly() {
    // Three rows share each time, and some lack a label or a feature.
    let rows = (0..900).map(|row| {
        let mut message = reading(row);
        message["time"] = (row / 3).into();
        without(message, &[["y", "a", "", "", "", "", ""][row as usize % 7]])
    });
    let data = lines(rows);
    for (flags, keys) in [("", ""), ("--method halk", "method = \"halk\""), ("--lags 2", "lags = \"2\"")] {
        let folder = Folder::new();
        folder.write("data.jsonl", &data);
        folder.write("node.toml", format!("{SETTINGS}{keys}"));
        let replayed = folder.replay(&format!("data.jsonl --target y --features a,b {flags}"));
        // The node is stopped in the middle of a round, and started again.
        let (first, second) = data.split_at(data.match_indices('\n').nth(399).unwrap().0);
        assert_all_same(
            &[folder.answers("node.toml", first), folder.answers("node.toml", second)].concat(),
            &replayed,
        );
    }
}

#[test]
fn classes_without_times_give_the_replays_predictions_exactly() {
    let folder = Folder::new();
    let row = |row| {
        let message = reading(row);
        format!(
            "{};{};{}\r\n",
            message["a"],
            message["b"],
            if message["y"].as_f64() > Some(10.0) { "wet" } else { "dry" }
        )
    };
    let data = format!("\u{feff}a;b;y\r\n{}", (0..400).map(row).collect::<String>());
    folder.write("data.csv", &data);
    folder.write("node.toml", format!("{SETTINGS}task = \"classify\""));
    let (answers, replayed) = (folder.answers("node.toml", &data), folder.replay("data.csv --target y"));
    // Until a site has met both classes, it cannot know which of them sorts last.
    assert_all_same(&answers[10..], &replayed[10..]);
}

#[test]
fn linked_sites_in_one_node_go_on_from_a_backtest_as_the_replay_would() {
    let (folder, whole, history) = (Folder::new(), airports(1500), airports(600));
    let time = |line: &str| line.split(',').find(|cell| cell.contains(':')).map(str::to_owned);
    let history: String = history
        .split_inclusive('\n')
        .filter(|line| time(line) != time(history.lines().last().unwrap()))
        .collect();
    folder.write("whole.csv", &whole);
    folder.write("history.csv", &history);
    let flags = "--target visib --features temp,humid,wind_speed --lags 1";
    folder.halk(&format!("fit history.csv {flags} --out model.halk"));
    folder.halk("deploy --out net --model model.halk --nodes 1");
    folder.write("lone.toml", "model = \"model.halk\"");
    assert!(folder.refusal("node lone.toml").contains("name = \"EWR\""));
    folder.write("lone.toml", "model = \"model.halk\"\nname = \"EWR\"");
    assert_eq!(folder.answers("lone.toml", airports(1))[0]["event"], "late");
    let rest = format!("{}\n{}", whole.lines().next().unwrap(), &whole[history.len()..]);
    let replayed = folder.replay(&format!("whole.csv {flags}"));
    assert_all_same(&folder.answers("net/node-1/node.toml", rest), &replayed[history.lines().count() - 1..]);
}

#[test]
fn labels_that_come_later_give_the_replay_with_that_delay() {
    let folder = Folder::new();
    folder.write("data.jsonl", lines((0..300).map(reading)));
    folder.write("node.toml", SETTINGS);
    let messages = (0..300).flat_map(|time: u64| {
        let label = time.checked_sub(2).map(|earlier| without(reading(earlier), &["a", "b"]));
        [Some(without(reading(time), &["y"])), label.clone(), label].into_iter().flatten()
    });
    let answers = folder.answers("node.toml", lines(messages));
    let of_kind =
        |kind: &str| answers.iter().filter(|answer| answer["event"] == kind).cloned().collect::<Vec<_>>();
    let replayed = folder.replay("data.jsonl --target y --delay 2");
    assert_all_same(&of_kind("reading"), &replayed);
    assert_all_same(&of_kind("label"), &replayed[..298]);
    assert_all_same(&of_kind("repeat"), &replayed[..298]);
    let [observed, prediction, residual] =
        ["observed", "prediction", "residual"].map(|field| of_kind("label")[50][field].as_f64().unwrap());
    assert_eq!((json!(observed), residual), (reading(50)["y"].clone(), observed - prediction));
    assert_eq!(folder.status("node.toml")["sites"][0]["learned"], 298);
}

#[test]
fn early_repeated_late_and_broken_messages_are_learned_at_most_once() {
    let folder = Folder::new();
    folder.write("node.toml", format!("remember = 10\n{SETTINGS}"));
    let (features, label) =
        (|time| without(reading(time), &["y"]), |time| without(reading(time), &["a", "b"]));
    let mut twin = features(104);
    twin["a"] = 1.into();
    let cases = [
        (reading(99), "repeat"),
        (reading(5), "late"),
        (label(5), "late"),
        (label(101), "early"),
        (label(101), "repeat"),
        (features(101), "reading"),
        (reading(101), "repeat"),
        (features(102), "reading"),
        (reading(102), "label"),
        (features(102), "repeat"),
        (label(102), "repeat"),
        (reading(100), "reading"),
        (features(104), "reading"),
        (twin, "reading"),
        (label(104), "refused"),
        (json!({ "time": 105, "site": "elsewhere", "a": 1 }), "refused"),
        (json!({ "time": "soon", "a": 1 }), "refused"),
        (json!({ "temperature": 3 }), "refused"),
        (json!([1]), "refused"),
        (json!({ "a": "x".repeat(2 << 20) }), "refused"),
        (reading(106), "reading"),
    ];
    let answers = folder
        .answers("node.toml", lines((0..100).map(reading).chain(cases.iter().map(|case| case.0.clone()))));
    let events: Vec<_> = answers[100..].iter().map(|answer| answer["event"].as_str().unwrap()).collect();
    assert_eq!(events, cases.map(|case| case.1));
    assert_eq!(answers[100]["prediction"], answers[99]["prediction"]);
    let site = &folder.status("node.toml")["sites"][0];
    assert_eq!([&site["readings"], &site["learned"], &site["waiting"]], [106, 104, 2]);
}
