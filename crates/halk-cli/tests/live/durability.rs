//! What has been answered survives crashes, full disks and damage.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use serde_json::Value;

use crate::support::*;

/// A folder with a one-site config, and the replay of its first readings.
fn with_replay(readings: u64) -> (Folder, Vec<Value>) {
    let folder = Folder::new();
    folder.write("node.toml", SETTINGS);
    folder.write("data.jsonl", lines((0..readings).map(reading)));
    let replayed = folder.replay("data.jsonl --target y");
    (folder, replayed)
}

fn state_files(folder: &Folder, kind: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(folder.path("node.state")).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        files.filter(|path| path.file_stem().unwrap().to_str().unwrap().starts_with(kind)).collect();
    files.sort();
    files
}

fn flip_a_bit(path: &PathBuf) {
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_hundred_kills_lose_no_answered_reading_and_learn_none_twice() {
    let (folder, replayed) = with_replay(10_100);
    let (mut rng, mut answered) = (fastrand::Rng::with_seed(7), 0_u64);
    for life in 0..100 {
        let mut node = Node::start(&folder, "node.toml");
        // Like a broker, the sender repeats what it is not sure of, and a little more.
        let (before, mut answers) = (answered, Vec::new());
        let times = before.saturating_sub(5)..before + 100;
        for time in times.clone().take(rng.usize(..105)) {
            answers.push(node.ask(reading(time)));
        }
        node.write(&lines(times.skip(answers.len()).map(reading)));
        if life % 3 == 0 {
            // The kill then falls in or around the writing of a checkpoint.
            node.process.signal("TERM");
        }
        sleep(Duration::from_micros(rng.u64(..1500)));
        node.process.0.kill().unwrap();
        for answer in answers.into_iter().chain(&node.answers) {
            let time = count(&answer["time"]);
            assert!(time >= before || answer["event"] == "repeat", "an answered reading was lost: {answer}");
            // One reading more or less in the model would change every later prediction.
            assert_same(&answer, &replayed[time as usize]);
            answered = answered.max(time + 1);
        }
        assert!(!node.log().contains("ERROR"), "{}", node.log());
    }
    assert!(answered > 5000);
    let last = folder.answers("node.toml", lines((answered..10_100).map(reading)));
    assert_same(last.last().unwrap(), replayed.last().unwrap());
    assert_eq!(folder.status("node.toml")["sites"][0]["learned"], 10_100);
}

#[test]
fn a_full_disk_is_a_clear_error_and_keeps_what_was_answered() {
    let (folder, replayed) = with_replay(5000);
    fs::create_dir(folder.path("node.state")).unwrap();
    let script = "mount -t tmpfs -o size=192k disk node.state && { \"$0\" node node.toml < data.jsonl > answers; echo $?; cp -r node.state kept; }";
    let run = folder
        .command("unshare")
        .args(["--map-root-user", "--mount", "sh", "-c", script, HALK])
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&run.stderr);
    assert_eq!(run.stdout, b"1\n", "this test needs root or user namespaces: {log}");
    assert!(log.contains("No space left on device") && log.contains("node.state/journal"), "{log}");
    let answered = folder.read("answers").lines().count();
    assert!((100..5000).contains(&answered));
    fs::rename(folder.path("kept"), folder.path("node.state")).unwrap();
    assert_eq!(folder.status("node.toml")["sites"][0]["learned"], answered);
    assert_same(&folder.answers("node.toml", lines([reading(answered as u64)]))[0], &replayed[answered]);
}

#[test]
fn a_damaged_checkpoint_is_reported_and_rebuilt_from_the_one_before() {
    let (folder, replayed) = with_replay(401);
    for times in [0..100, 100..200, 200..400] {
        let mut node = Node::start(&folder, "node.toml");
        node.feed(times);
        node.stop();
    }
    let checkpoints = state_files(&folder, "checkpoint");
    assert_eq!((checkpoints.len(), state_files(&folder, "journal").len()), (2, 2));
    flip_a_bit(&checkpoints[1]);
    let mut node = Node::start(&folder, "node.toml");
    assert_same(&node.ask(reading(400)), &replayed[400]);
    assert!(node.log().contains("checkpoint-00000004 is damaged"), "{}", node.log());
    node.stop();

    let checkpoints = state_files(&folder, "checkpoint");
    checkpoints.iter().filter(|path| path.extension().is_none()).for_each(flip_a_bit);
    let contents =
        || state_files(&folder, "checkpoint").iter().map(|path| fs::read(path).unwrap()).collect::<Vec<_>>();
    let before = contents();
    assert!(folder.refusal("node node.toml").contains("has no good checkpoint"));
    assert!(contents() == before);
}

#[test]
fn the_journal_stays_bounded_and_a_kill_after_a_rotation_loses_nothing() {
    let folder = Folder::new();
    // A long name makes each reading large.
    let name = "s".repeat(250);
    folder.write("node.toml", format!("name = \"{name}\"\n{SETTINGS}method = \"consensus\""));
    let mut node = Node::start(&folder, "node.toml");
    node.write(&lines((0..45_000).map(reading).map(|mut message| {
        message["site"] = name.as_str().into();
        message
    })));
    (0..45_000).for_each(|_| drop(node.answer()));
    drop(node);
    let journals = state_files(&folder, "journal");
    assert!(!journals[0].ends_with("journal-00000001"), "{journals:?}");
    assert!(journals.iter().map(|path| fs::metadata(path).unwrap().len()).sum::<u64>() < 9 << 20);
    assert_eq!(folder.status("node.toml")["sites"][0]["learned"], 45_000);
}

#[test]
fn a_state_is_never_shared_reinterpreted_or_erased_by_a_slip() {
    let folder = Folder::new();
    folder.write("node.toml", format!("name = \"mast\"\n{SETTINGS}"));
    let mut node = Node::start(&folder, "node.toml");
    node.feed(0..50);
    assert!(folder.refusal("node node.toml").contains("already running"));
    drop(node);
    folder.edit("node.toml", "\"b\"", "\"c\"");
    assert!(folder.refusal("node node.toml").contains("features is"));
    folder.edit("node.toml", "\"c\"", "\"b\"");
    for (old, new, learned) in [("mast", "msat", 0), ("msat", "mast", 50)] {
        folder.edit("node.toml", old, new);
        folder.answers("node.toml", "");
        assert_eq!(folder.status("node.toml")["sites"][0]["learned"], learned);
    }
}

/// The folder was left by a node of the first release. It took readings 0 to 59 and stopped, then took 60 to 99,
/// the last without its label, and was killed.
#[test]
fn checkpoints_and_journals_of_version_1_still_open() {
    let folder = Folder::new();
    succeed(folder.command("cp").args([
        "-r",
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/version-1/."),
        ".",
    ]));
    let messages = [reading(30), without(reading(99), &["a", "b"]), reading(100)];
    let answers = folder.answers("node.toml", lines(messages));
    for (answer, event) in answers.iter().zip(["repeat", "label", "reading"]) {
        assert!(answer["event"] == event && answer["residual"].as_f64().unwrap().abs() < 0.7, "{answer}");
    }
    assert_eq!(folder.status("node.toml")["sites"][0]["learned"], 101);

    for file in [&state_files(&folder, "checkpoint")[..], &state_files(&folder, "journal")].concat() {
        let mut bytes = fs::read(&file).unwrap();
        bytes[8] += 1;
        fs::write(file, bytes).unwrap();
    }
    assert!(folder.refusal("node node.toml").contains("upgrade halk"));
}
