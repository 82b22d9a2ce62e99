//! Watching and steering a node.

use std::io::Write;
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::Value;

use crate::support::*;

/// The response of the node with this status to a request such as `GET /metrics`.
pub fn http(status: &Value, request: &str) -> String {
    let mut stream =
        TcpStream::connect(status["metrics"].as_str().unwrap().split('/').nth(2).unwrap()).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    write!(stream, "{request} HTTP/1.0\r\n\r\n").unwrap();
    std::io::read_to_string(stream).unwrap()
}

#[test]
fn status_metrics_and_logs_tell_the_same_story() {
    let folder = Folder::new();
    folder.deploy(&["one", "two"], "");
    let (mut one, _two) = (Node::start(&folder, &config("one")), Node::start(&folder, &config("two")));
    one.until_peer("two", "up");
    one.feed(0..120);
    one.ask(reading(119));
    one.ask("nonsense".into());
    let metrics = http(&one.status(), "GET /metrics");
    for line in [
        "# TYPE halk_readings_total counter",
        "halk_readings_total{site=\"one\"} 120",
        "halk_repeats_total{site=\"one\"} 1",
        "halk_input_refused_total{node=\"one\"} 1",
        "halk_peer_dropped_total{peer=\"two\",reason=\"malformed\"} 0",
    ] {
        assert!(metrics.lines().any(|present| present == line), "no {line} in {metrics}");
    }
    let text = folder.halk("status net/one/node.toml");
    let row = |words: &[&str]| {
        text.lines().any(|line| line.split_whitespace().take(words.len()).eq(words.iter().copied()))
    };
    assert!(
        row(&["one", "120", "120", "0", "1"]) && row(&["two", "one"]) && text.contains(" s ago"),
        "{text}"
    );
    let log: Vec<Value> = one.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        log.iter().any(|entry| entry["level"] == "WARN" && entry["reason"].to_string().contains("line 122")),
        "{log:?}"
    );
}

#[test]
fn a_frozen_site_does_not_learn_a_fault_as_normal() {
    let folder = Folder::new();
    folder.write("node.toml", SETTINGS);
    let mut node = Node::start(&folder, "node.toml");
    node.feed(0..500);
    assert!(http(&node.status(), "POST /freeze").contains(" 403 "));
    assert!(folder.refusal("freeze node.toml nowhere").contains("no site"));
    folder.halk("freeze node.toml");
    drop(node);

    let drifting = |time: u64| {
        let mut message = reading(time);
        message["y"] = (message["y"].as_f64().unwrap() + (time - 500) as f64 / 250.0).into();
        message
    };
    let residual = |times: std::ops::Range<u64>| {
        folder.answers("node.toml", lines(times.map(drifting))).last().unwrap()["residual"].as_f64().unwrap()
    };
    assert!((residual(500..1000) - 2.0).abs() < 0.3);
    let site = &folder.status("node.toml")["sites"][0];
    assert!(site["learned"] == 500 && site["frozen"] == true, "{site}");
    folder.halk("freeze node.toml site --thaw");
    assert!(residual(1000..1500).abs() < 1.0);
}

#[test]
fn a_node_whose_answers_are_not_read_still_reports_and_stops() {
    let folder = Folder::new();
    folder.write("node.toml", SETTINGS);
    folder.write("input", lines((0..5000).map(reading)));
    let input = std::fs::File::open(folder.path("input")).unwrap();
    let mut node = Process::start(
        folder
            .command(HALK)
            .args(["node", "node.toml"])
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::null()),
    );
    // A pipe holds fewer answers than this.
    eventually(|| {
        let output = folder.command(HALK).args(["status", "node.toml", "--json"]).output().unwrap();
        let status: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
        if status["sites"][0]["readings"].as_u64() > Some(500) { Ok(()) } else { Err(status.to_string()) }
    });
    node.signal("TERM");
    assert_eq!(node.exit_code(), Some(0));
    assert!(count(&folder.status("node.toml")["sites"][0]["readings"]) < 5000);
}

#[test]
fn a_config_with_a_slip_is_refused_by_name() {
    let folder = Folder::new();
    for (text, cause) in [
        (format!("lisen = \"127.0.0.1:1\"\n{SETTINGS}"), "lisen"),
        (format!("{SETTINGS}levle = 0.8"), "levle"),
        (format!("{SETTINGS}level = 2"), "level"),
        (format!("{SETTINGS}[fields]\nc = \"d\""), "\"c\""),
        (format!("{SETTINGS}[[site]]\nname = \"a\"\nneighbours = [\"b\"]"), "\"b\""),
        (format!("heartbeat_seconds = nan\n{SETTINGS}"), "heartbeat_seconds"),
        (format!("{SETTINGS}remember = 100"), "node.toml: remember is a key of the node"),
        (format!("{SETTINGS}drop = 0.5"), "node.toml: [settings]: drop"),
        (format!("{SETTINGS}encoding = \"latin1\""), "encoding"),
        (format!("{SETTINGS}[mqtt]\nbroker = \"mqtts://u:sekret@127.0.0.1:1\""), "password_file"),
        (String::new(), "[settings]"),
    ] {
        folder.write("node.toml", &text);
        let message = folder.refusal("node node.toml");
        assert!(message.contains(cause) && !message.contains("sekret"), "{text}: {message}");
    }
}
