//! Who may speak to a node, and what it opens.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[test]
fn only_a_sites_own_certificate_can_speak_for_it_or_hear_its_messages() {
    let (folder, foreign) = (Folder::new(), Folder::new());
    folder.deploy(&["home", "friend", "other", "witness"], "");
    foreign.deploy(&["home", "friend"], "");
    // Each claims to be `friend` and dials `home`. None listens, so none is given away by its address.
    let genuine = folder.read(&config("friend"));
    let claim = |keep: &dyn Fn(&str) -> bool| {
        genuine
            .lines()
            .filter(|line| keep(line) && !line.starts_with("listen") && !line.starts_with("state"))
            .collect::<Vec<_>>()
            .join("\n")
    };
    let borrowed = |from: std::path::PathBuf| {
        claim(&|_| true).replace("\"node.", &format!("\"{}/node.", from.display()))
    };
    folder.write(
        "net/friend/none.toml",
        claim(&|line| {
            !["[tls]", "authority", "certificate", "key", "identity"].iter().any(|key| line.starts_with(key))
        }),
    );
    folder.write("net/friend/foreign.toml", borrowed(foreign.path("net/friend")));
    folder.write("net/friend/borrowed.toml", borrowed(folder.path("net/other")));
    assert!(folder.refusal("node net/friend/borrowed.toml").contains("another node's certificate"));
    // With its own certificate further down the chain it starts, and only its peers can turn it away.
    folder
        .write("net/other/node.pem", folder.read("net/other/node.pem") + &folder.read("net/friend/node.pem"));
    folder.write("net/friend/genuine.toml", claim(&|_| true));

    let mut home = Node::start(&folder, &config("home"));
    let unlabelled = |time| {
        without(reading(1), &["y", "time"])
            .as_object()
            .cloned()
            .map(|mut fields| {
                fields.insert("time".into(), serde_json::Value::from(time));
                fields.into()
            })
            .unwrap()
    };
    let before = home.ask(unlabelled(1))["prediction"].clone();
    let mut claimants =
        ["none", "foreign", "borrowed"].map(|name| Node::start(&folder, &format!("net/friend/{name}.toml")));
    for claimant in &mut claimants {
        claimant.feed(0..300);
    }
    // By the time that they give up, a node with its own certificate has long been joined.
    let witness = Node::start(&folder, &config("witness"));
    witness.until_peer("home", "up");
    for claimant in &mut claimants {
        assert_eq!(claimant.until_peer("home", "down")["bytes_received"], 0);
        claimant.feed(300..600);
    }
    let status = home.until_peer("friend", "down");
    assert_eq!([&status["bytes_received"], &peer(&home.status(), "other")["bytes_received"]], [0, 0]);
    assert_eq!(home.ask(unlabelled(2))["prediction"], before);

    // The same config with the right certificate is heard, so the certificate made the difference.
    let mut friend = Node::start(&folder, "net/friend/genuine.toml");
    friend.until_peer("home", "up");
    friend.reach(&home, &mut 0);
    let mut time = 2;
    eventually(|| {
        time += 1;
        if home.ask(unlabelled(time))["prediction"] == before {
            Err("nothing was learned".into())
        } else {
            Ok(())
        }
    });
}

#[test]
fn a_default_config_opens_no_socket_beyond_loopback() {
    let folder = Folder::new();
    folder.write("alone.toml", SETTINGS);
    folder.write("edges.csv", "from,to\none,two\n");
    folder.halk("deploy --out net --edges edges.csv --target y --features a,b");
    // In a namespace of its own, the default ports are free and every socket is one of these nodes'.
    let own_namespace =
        ["unshare", "--map-root-user", "--net", "sh", "-c", "ip link set lo up && exec \"$@\"", "sh"];
    let alone = Node::start_under(&folder, "alone.toml", own_namespace.map(str::to_owned).into());
    let id = alone.process.0.id().to_string();
    eventually(|| {
        if alone.log().contains("running") {
            Ok(())
        } else {
            Err(format!("this test needs root or user namespaces: {}", alone.log()))
        }
    });
    let entry = ["nsenter", "--user", "--net", "--preserve-credentials", "--target", &id];
    let [one, _two] =
        ["one", "two"].map(|site| Node::start_under(&folder, &config(site), entry.map(str::to_owned).into()));
    one.until_peer("two", "up");
    let sockets = succeed(folder.command(entry[0]).args(&entry[1..]).args([
        "ss",
        "--all",
        "--numeric",
        "--tcp",
        "--udp",
        "--no-header",
    ]));
    assert_eq!(sockets.matches("LISTEN").count(), 5, "{sockets}");
    for socket in sockets.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()) {
        assert!(socket[0] == "tcp" && socket[4].starts_with("127.0.0.1:"), "{sockets}");
    }
}

#[test]
fn configs_that_would_expose_a_node_are_refused_before_any_socket_opens() {
    let folder = Folder::new();
    for (text, cause) in [
        ("listen = \"0.0.0.0:7447\"", "needs [tls]"),
        ("metrics = \"0.0.0.0:9464\"", "loopback only"),
        ("peer = [{ name = \"b\", address = \"192.0.2.1:7447\" }]", "needs [tls]"),
        ("mqtt = { broker = \"mqtt://192.0.2.1\" }", "use mqtts://"),
        ("listen = \"127.0.0.1:7447#iface=lo\"", "not a host and a port"),
    ] {
        folder.write("node.toml", format!("{text}\n{SETTINGS}"));
        // `status` reads a config as `node` does, and never listens or dials a peer.
        assert!(folder.refusal("status node.toml").contains(cause), "{text}");
    }
}

#[test]
fn keys_are_for_their_owner_alone() {
    let folder = Folder::new();
    folder.deploy(&["one", "two"], "");
    folder.answers(&config("one"), "");
    for secret in ["net/authority.key", "net/one/node.key", "net/one/state"] {
        assert_eq!(fs::metadata(folder.path(secret)).unwrap().permissions().mode() & 0o077, 0, "{secret}");
    }
    fs::set_permissions(folder.path("net/one/node.key"), fs::Permissions::from_mode(0o644)).unwrap();
    assert!(folder.refusal("node net/one/node.toml").contains("chmod 600"));
}
