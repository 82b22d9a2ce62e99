//! Nodes learn from each other, and none waits for another.

use std::fs;

use crate::support::*;

#[test]
fn a_site_with_no_readings_predicts_from_its_neighbour_and_keeps_that_through_a_kill() {
    let folder = Folder::new();
    folder.deploy(&["old", "new"], "");
    let (mut old, mut new) = (Node::start(&folder, &config("old")), Node::start(&folder, &config("new")));
    old.until_peer("new", "up");
    old.feed(0..600);
    let mut clock = 600;
    old.reach(&new, &mut clock);
    old.stop();
    new.until_peer("old", "down");
    let error = |node: &mut Node, times: std::ops::Range<u64>| {
        let mut miss = |time| {
            node.ask(without(reading(time), &["y"]))["prediction"].as_f64().unwrap()
                - reading(time)["y"].as_f64().unwrap()
        };
        (times.map(|time| miss(time).powi(2)).sum::<f64>() / 50.0).sqrt()
    };
    // The labels lie near 10, with a standard deviation of about 1.
    assert!(error(&mut new, 10_000..10_050) < 0.4);
    drop(new);
    assert!(error(&mut Node::start(&folder, &config("new")), 20_000..20_050) < 0.4);
}

#[test]
fn absent_frozen_and_killed_neighbours_stall_nobody_and_rejoin_by_themselves() {
    let folder = Folder::new();
    // This method sends a message for every reading, so the frozen node's socket fills.
    folder.deploy(&["busy", "well", "frozen", "absent"], "--method halk");
    folder.edit(&config("busy"), "state = ", "expire_seconds = 3\nstate = ");
    let [mut busy, well, mut frozen] =
        ["busy", "well", "frozen"].map(|site| Node::start(&folder, &config(site)));
    let mut clock = 100_000;
    busy.until_peer("frozen", "up");
    frozen.process.signal("STOP");
    busy.feed(0..40_000);
    busy.reach(&well, &mut clock);
    let status =
        busy.until(|status| ["frozen", "absent"].iter().all(|name| peer(status, name)["expired"] == true));
    assert_eq!([&peer(&status, "frozen")["state"], &peer(&status, "absent")["state"]], ["down"; 2]);
    assert!(count(&peer(&status, "absent")["drops"]["unsent"]) >= 40_000);
    let link =
        status["sites"][0]["links"].as_array().unwrap().iter().find(|link| link["from"] == "frozen").unwrap();
    assert_eq!([&link["multiplier"], &link["disagreement"]], [0.0; 2]);

    frozen.process.signal("CONT");
    assert_eq!(busy.until_peer("frozen", "up")["restarts"], 0);
    frozen.reach(&busy, &mut clock);
    drop(frozen);
    // The machine comes back with an empty disk, so its messages are numbered from the start again.
    fs::remove_dir_all(folder.path("net/frozen/state")).unwrap();
    let mut back = Node::start(&folder, &config("frozen"));
    let status = busy.until(|status| peer(status, "frozen")["restarts"] == 1);
    assert!(peer(&status, "frozen")["reason"].is_null());
    back.reach(&busy, &mut clock);
    busy.reach(&back, &mut clock);
    let absent = Node::start(&folder, &config("absent"));
    busy.reach(&absent, &mut clock);
}

#[test]
fn a_fast_site_does_not_swamp_a_slow_one() {
    let folder = Folder::new();
    folder.deploy(&["fast", "slow"], "--method halk");
    let (mut fast, slow) = (Node::start(&folder, &config("fast")), Node::start(&folder, &config("slow")));
    fast.until_peer("slow", "up");
    fast.feed(0..30_000);
    let status = slow.until(|status| count(&peer(status, "fast")["drops"]["flooding"]) > 10_000);
    assert!((4096..10_000).contains(&count(&peer(&status, "fast")["received"])), "{status}");
}

#[test]
fn two_nodes_with_one_name_are_told_from_a_restart() {
    let folder = Folder::new();
    folder.deploy(&["one", "two"], "");
    let text = folder.read(&config("two"));
    let copy: Vec<_> =
        text.lines().filter(|line| !line.starts_with("listen") && !line.starts_with("state")).collect();
    folder.write("net/two/twin.toml", copy.join("\n"));
    let (one, mut two) = (Node::start(&folder, &config("one")), Node::start(&folder, &config("two")));
    one.until_peer("two", "up");
    let twin = Node::start(&folder, "net/two/twin.toml");
    let says = |name: &'static str, text: &'static str| {
        move |status: &serde_json::Value| peer(status, name)["reason"].to_string().contains(text)
    };
    one.until(says("two", "two nodes are running under this name"));
    twin.until(says("one", "another node under this node's name"));
    two.reach(&one, &mut 0);
    drop(twin);
    one.until(|status| peer(status, "two")["reason"].is_null());
}

#[test]
fn a_neighbour_with_other_features_is_refused_with_the_reason() {
    let folder = Folder::new();
    folder.deploy(&["one", "two"], "");
    folder.edit(&config("two"), "\"b\"", "\"c\"");
    let (mut one, two) = (Node::start(&folder, &config("one")), Node::start(&folder, &config("two")));
    one.feed(0..200);
    let reason = r#"features is ["a","b"] there and ["a","c"] here"#;
    let status = two.until(|status| peer(status, "one")["reason"] == reason);
    assert_eq!(
        (&peer(&status, "one")["state"], count(&peer(&status, "one")["received"])),
        (&"refused".into(), 0)
    );
    one.until_peer("two", "refused");
    assert!(two.log().contains("features is"));
}
