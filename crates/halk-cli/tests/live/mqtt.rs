//! Readings and predictions through a real mosquitto.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const PREDICTIONS: &str = "-c -i watcher -q 1 -t halk/predictions/#";

/// A broker that wants TLS and a password, and keeps sessions across its restarts.
struct Broker {
    folder: Folder,
    host: String,
    process: Option<Process>,
}

impl Broker {
    fn start() -> Self {
        let (folder, address) = (Folder::new(), own_address());
        folder.write("hosts.csv", format!("site,address\nbroker,{address}\n"));
        folder.halk("deploy --out pki --hosts hosts.csv --target y --features a");
        succeed(folder.command("mosquitto_passwd").args(["-c", "-b", "users", "field", "s3cret"]));
        folder.write("password", "s3cret\n");
        fs::set_permissions(folder.path("password"), fs::Permissions::from_mode(0o600)).unwrap();
        let host = address.split(':').next().unwrap().to_owned();
        let settings =
            "user root\npassword_file users\npersistence true\nmax_queued_messages 0\nset_tcp_nodelay true";
        folder.write("broker.conf", format!("{settings}\nlistener 17447 {host}\ncertfile pki/broker/node.pem\nkeyfile pki/broker/node.key\n"));
        let mut broker = Self { folder, host, process: None };
        broker.run();
        // From here on, the broker keeps every prediction for the watcher.
        succeed(&mut broker.client("mosquitto_sub", &format!("{PREDICTIONS} -E")));
        broker
    }

    fn run(&mut self) {
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap());
        self.process = Some(Process::start(
            self.folder
                .command("mosquitto")
                .env("PATH", path)
                .args(["-c", "broker.conf"])
                .stderr(Stdio::null()),
        ));
        eventually(|| {
            TcpStream::connect((self.host.as_str(), 17447)).map_err(|cause| format!("mosquitto: {cause}"))
        });
    }

    fn stop(&mut self) {
        let mut process = self.process.take().unwrap();
        process.signal("TERM");
        process.exit_code();
    }

    fn client(&self, program: &str, arguments: &str) -> Command {
        let mut command = self.folder.command(program);
        command
            .args([
                "-h",
                &self.host,
                "-p",
                "17447",
                "-u",
                "field",
                "-P",
                "s3cret",
                "--cafile",
                "pki/broker/authority.pem",
            ])
            .args(arguments.split(' '));
        command
    }

    fn publish(&self, arguments: &str, messages: impl IntoIterator<Item = Value>) {
        let mut publisher = Process::start(
            self.client("mosquitto_pub", &format!("-q 1 -l {arguments}")).stdin(Stdio::piped()),
        );
        publisher.0.stdin.take().unwrap().write_all(lines(messages).as_bytes()).unwrap();
        assert_eq!(publisher.exit_code(), Some(0));
    }

    /// Starts a node with these keys before, inside and after its `[mqtt]` table, and waits until it has subscribed.
    fn node(&self, before: &str, inside: &str) -> Node {
        let login =
            "username = \"field\"\npassword_file = \"password\"\nauthority = \"pki/broker/authority.pem\"";
        self.folder.write(
            "node.toml",
            format!(
                "{before}\n{SETTINGS}[mqtt]\nbroker = \"mqtts://{}:17447\"\n{login}\n{inside}",
                self.host
            ),
        );
        subscribed(Node::start(&self.folder, "node.toml"))
    }
}

fn subscribed(node: Node) -> Node {
    eventually(|| if node.log().contains("subscribed") { Ok(()) } else { Err(node.log()) });
    node
}

#[test]
fn mapped_fields_from_topics_give_the_replays_predictions() {
    let broker = Broker::start();
    let fields = "topics = [\"farm/{site}/+\"]\n[fields]\na = \"air.speed\"\ny = \"kW\"\ntime = \"ts\"";
    let node = broker.node("name = \"row/1+#\"", fields);
    let rename = |r: Value| json!({ "ts": r["time"], "air": { "speed": r["a"] }, "b": r["b"], "kW": r["y"] });
    broker.publish("-t farm/elsewhere/now", [rename(reading(1000))]);
    broker.publish(
        "-t farm/row%2F1%2B%23/now",
        [json!("nonsense")].into_iter().chain((0..200).map(reading).map(rename)),
    );
    let received = succeed(&mut broker.client("mosquitto_sub", &format!("{PREDICTIONS} -v -C 200 -W 90")));
    broker.folder.write(
        "data.jsonl",
        lines((0..200).map(reading).map(|mut row| {
            row["site"] = "row/1+#".into();
            row
        })),
    );
    for (line, replayed) in received.lines().zip(broker.folder.replay("data.jsonl --target y")) {
        let answer = line.strip_prefix("halk/predictions/row%2F1%2B%23 ").unwrap();
        assert_same(&serde_json::from_str(answer).unwrap(), &replayed);
    }
    assert_eq!((received.lines().count(), count(&node.status()["input"]["refused"])), (200, 1));
}

#[test]
fn kills_broker_restarts_and_retained_messages_lose_nothing_and_double_nothing() {
    let mut broker = Broker::start();
    let topic = "-t halk/readings/site";
    broker.publish(&format!("{topic} -r"), [reading(0)]);
    let mut node = broker.node("", "");
    let learned = |node: &Node, labels: u64| {
        node.until(|status| count(&status["sites"][0]["learned"]) >= labels)["sites"][0].clone()
    };
    learned(&node, 1);
    node.stop();
    broker.publish(topic, (1..3000).map(reading));
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..15 {
        // It dies as the broker is sending the backlog, with messages in every stage.
        let doomed = Node::start(&broker.folder, "node.toml");
        eventually(|| if doomed.log().contains("running") { Ok(()) } else { Err(doomed.log()) });
        std::thread::sleep(std::time::Duration::from_millis(rng.u64(..20)));
    }
    node = subscribed(Node::start(&broker.folder, "node.toml"));
    learned(&node, 3000);

    broker.stop();
    node.until(|status| status["input"]["connected"] == false);
    broker.run();
    broker.publish(topic, (2990..3100).map(reading));
    learned(&node, 3100);

    // A broker that has lost its sessions needs the subscription again.
    broker.stop();
    fs::remove_file(broker.folder.path("mosquitto.db")).unwrap();
    broker.run();
    broker.publish(&format!("{topic} -r"), [reading(3100)]);
    let site = learned(&node, 3101);
    assert!(site["learned"] == 3101 && site["readings"] == 3101 && count(&site["repeats"]) >= 12, "{site}");
}
