//! Changing a network while it runs.

use std::fs;

use crate::support::*;

#[test]
fn a_site_is_added_replaced_and_revoked_without_resetting_the_others() {
    let folder = Folder::new();
    folder.deploy(&["hub", "far"], "");
    let (mut hub, mut clock) = (Node::start(&folder, &config("hub")), 1000);
    hub.feed(0..200);
    let untouched = folder.read(&config("far"));
    let restart = |hub: Node| {
        hub.stop();
        Node::start(&folder, &config("hub"))
    };

    let changes = folder.halk(&format!("deploy --out net --add new --link hub --address {}", own_address()));
    assert!(
        changes.contains("net/hub") && changes.contains("net/new") && !changes.contains("net/far"),
        "{changes}"
    );
    assert!(folder.read(&config("hub")).contains("heartbeat_seconds = 0.4"));
    let (hub, mut new) = (restart(hub), Node::start(&folder, &config("new")));
    new.reach(&hub, &mut clock);

    // The old device is still running, with the old certificate.
    succeed(folder.command("cp").args(["-r", "net/new", "net/stolen"]));
    new.stop();
    let mut stolen = Node::start(&folder, &config("stolen"));
    stolen.reach(&hub, &mut clock);
    folder.halk(&format!("deploy --out net --replace new --address {}", own_address()));
    let hub = restart(hub);
    stolen.feed(clock..clock + 100);
    assert_eq!(hub.until_peer("new", "down")["bytes_received"], 0);
    let mut new = Node::start(&folder, &config("new"));
    new.reach(&hub, &mut clock);

    folder.halk("deploy --out net --revoke new");
    let hub = restart(hub);
    new.until_peer("hub", "down");
    let status = hub.status();
    assert!(peer(&status, "new").is_null() && status["sites"][0]["links"].as_array().unwrap().len() == 1);
    assert_eq!(status["sites"][0]["learned"], 200);
    assert_eq!(folder.read(&config("far")), untouched);
}

#[test]
fn names_stay_text_in_paths_units_keys_and_metrics() {
    let folder = Folder::new();
    let names = ["../up \"q\" \\ %i", "**/$*#?", "Mast", "mast"];
    let quoted = names.map(|name| format!("\"{}\",{}\n", name.replace('"', "\"\""), own_address()));
    folder.write("hosts.csv", format!("site,address\n{}", quoted.concat()));
    folder.halk("deploy --out net --hosts hosts.csv --target y --features a,b");
    let folders = fs::read_dir(folder.path("net")).unwrap().flatten().filter(|entry| entry.path().is_dir());
    let folders: Vec<_> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert_eq!(
        folders.iter().map(|name| name.to_lowercase()).collect::<std::collections::HashSet<_>>().len(),
        4
    );
    for name in &folders {
        let unit = folder.read(&format!("net/{name}/halk-{name}.service"));
        assert!(
            unit.contains(&format!("/var/lib/halk/{name}/node.toml"))
                && !unit.contains(['%', '$', '"', '\\', '*']),
            "{unit}"
        );
    }
    let nodes: Vec<_> = folders.iter().map(|name| Node::start(&folder, &config(name))).collect();
    for node in &nodes {
        let status = node.until(|status| {
            names.iter().all(|name| status["node"] == *name || peer(status, name)["state"] == "up")
        });
        let metrics = crate::operation::http(&status, "GET /metrics");
        assert!(metrics.contains(r#"="../up \"q\" \\ %i"}"#), "{metrics}");
    }
}

#[test]
fn wrong_calls_name_their_cause() {
    let folder = Folder::new();
    folder.deploy(&["one", "two"], "");
    folder.write("edges.csv", "from,to\none,two\ntwo,three\n");
    for (arguments, cause) in [
        ("--out net --hosts hosts.csv --target y --features a", "--add"),
        ("--out net --revoke three", "no site \"three\""),
        ("--out net --add two --link one", "--replace"),
        ("--out none --revoke one", "deployment.toml"),
        ("--out other --target y --features a", "--hosts"),
        ("--out other --hosts hosts.csv --target y", "--features"),
        ("--out other --hosts hosts.csv --edges edges.csv --target y --features a", "\"three\""),
    ] {
        let message = folder.refusal(&format!("deploy {arguments}"));
        assert!(message.contains(cause), "{arguments}: {message}");
    }
}
