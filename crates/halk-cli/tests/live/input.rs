//! Feeds as people really send them.

use serde_json::{Value, json};

use crate::support::*;

fn folder_with(config: &str) -> Folder {
    let folder = Folder::new();
    folder.write("node.toml", config);
    folder
}

/// One field of each answer to an input.
fn field(folder: &Folder, input: &str, name: &str) -> Value {
    folder.answers("node.toml", input).iter().map(|answer| answer[name].clone()).collect()
}

#[test]
fn numbers_follow_the_decimal_mark_that_the_stream_has_shown() {
    for (input, labels) in [
        ("time;a;b;y\n1;7,1;14,5;980\n2;7,9;14,5;1.020\n3;7;14;41,130\n", json!([980.0, 1020.0, 41.13])),
        ("time;y;a;b\n1;1.020;7,1;14\n", json!([1020.0])),
        ("time;a;b;y\n1;7;14;41,130\n", json!([41.13])),
        ("time|a|unused|y\n1|7|0,5|1.020\n", json!([1020.0])),
        ("time;a;b;y\n1;7,1;14,5;2.5\n2;7,9;14,5;1.020\n", json!([2.5, 1.02])),
        ("time|a|b|y\n1|7|14|41,130\n2|7.5|14|41,130\n", json!([null, 41130.0])),
    ] {
        assert_eq!(field(&folder_with(SETTINGS), input, "observed"), labels, "{input}");
    }
    // The mark outlasts a restart, and yields to the config.
    let folder = folder_with(SETTINGS);
    folder.answers("node.toml", "time;a;y\n1;7,5;3\n");
    assert_eq!(field(&folder, "time;a;y\n2;7;1.020\n", "observed"), json!([1020.0]));
    folder.write("node.toml", format!("{SETTINGS}decimal = \"point\""));
    assert_eq!(field(&folder, "time;a;y\n3;7;1.020\n", "observed"), json!([1.02]));
}

#[test]
fn each_csv_header_holds_for_the_rows_below_it_whatever_ends_the_lines() {
    for end in ["\n", "\r\n", "\r"] {
        let input = "time,site,a,b,y\n1,site,2,3,4\n\u{feff}y;b;a;time\n8;7;6;2\n\nshort\ntime,a,y\n3,1,9";
        let answers = folder_with(SETTINGS).answers("node.toml", input.replace('\n', end));
        let labels: Value = answers.iter().map(|answer| answer["observed"].clone()).collect();
        assert_eq!(labels, json!([4.0, 8.0, null, 9.0]));
        assert!(answers[2]["reason"].as_str().unwrap().starts_with("line 6:"));
    }
    let glued = field(&folder_with(SETTINGS), "time,a,b,y\n1,2,3,4y,b,a,time\n8,7,6,2\n", "event");
    assert_eq!(glued, json!(["refused", "refused"]));
}

#[test]
fn answers_carry_the_time_as_it_was_sent() {
    let times = json!(["2026-05-01T14:00:00+02:00", 1_777_636_800_123_456_789_i64, 2.5, "17", null]);
    let messages = times.as_array().unwrap().iter().map(|time| json!({ "time": time, "a": 1 }));
    assert_eq!(field(&folder_with(SETTINGS), &lines(messages), "time"), times);
    let csv = "time,a\n2026-05-01 12:00Z,1\n1777636800123456789,1\n";
    assert_eq!(field(&folder_with(SETTINGS), csv, "time"), json!(["2026-05-01 12:00Z", times[1]]));
}

#[test]
fn a_site_and_its_lags_recover_from_a_clock_that_was_ahead() {
    let folder = folder_with("remember = 20\n[settings]\ntarget = \"y\"\nfeatures = [\"a\"]\nlags = \"1\"\n");
    // Each label is the opposite of the last, so only the lag predicts it.
    let message = |row: u64| {
        let time = if (50..150).contains(&row) { row * 1000 } else { row };
        json!({ "time": time, "a": 1, "y": if row.is_multiple_of(2) { 5 } else { -5 } })
    };
    let input = lines((0..400).map(message));
    let answers = folder.answers("node.toml", &input);
    assert!(answers.iter().all(|answer| answer["event"] == "reading"));
    assert!(answers[380..].iter().all(|answer| answer["residual"].as_f64().unwrap().abs() < 1.0));
    folder.answers("node.toml", &input);
    assert_eq!(folder.status("node.toml")["sites"][0]["learned"], 400);
}

#[test]
fn another_label_for_the_same_features_is_a_second_measurement() {
    let input = "time,a,y\n1,2,3\n1,2,4\n1,2,3\n1,2,4\n";
    assert_eq!(
        field(&folder_with(SETTINGS), input, "event"),
        json!(["reading", "reading", "repeat", "repeat"])
    );
}

#[test]
fn where_tests_a_reading_and_its_label_together() {
    let cases =
        [(Some(2), None, 1), (None, Some(2), 1), (Some(1), None, 0), (None, Some(1), 0), (None, None, 0)];
    for (with_reading, with_label, learned) in cases {
        let folder = folder_with(&format!("{SETTINGS}where = \"flag=2\""));
        let reading = |time| json!({ "time": time, "a": 1, "flag": with_reading });
        let label = |time| json!({ "time": time, "y": 1, "flag": with_label });
        let events = field(&folder, &lines([reading(1), label(1), label(1), label(2), reading(2)]), "event");
        assert_eq!(events, json!(["reading", "label", "repeat", "early", "reading"]));
        assert_eq!(folder.status("node.toml")["sites"][0]["learned"], 2 * learned);
    }
}

#[test]
fn a_feed_that_does_not_fit_the_settings_is_told_what_to_change() {
    let folder = folder_with("[settings]\ntarget = \"power\"\nfeatures = [\"sky\"]");
    let mut node = Node::start(&folder, "node.toml");
    for (message, advice) in [
        (json!({ "sky": 1, "power": "high" }), "task = \"classify\""),
        (json!({ "sky": 1, "time": "01/05/2026 00:00" }), "time_format = \"day-first\""),
    ] {
        assert!(node.ask(message)["reason"].as_str().unwrap().contains(advice));
    }
    node.ask(json!({ "timestamp": 1, "sky": "clear", "power_kw": 3 }));
    for advice in ["timestamp", "power_kw", "categories", "has no time"] {
        assert!(node.log().contains(advice), "{}", node.log());
    }
    node.ask(json!({ "sky": 1, "power": 3 }));
    assert_eq!(node.ask(json!({ "sky": 1, "power": "offline" }))["event"], "reading");
}
