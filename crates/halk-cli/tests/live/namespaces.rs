//! Two machines and a bad network, as two network namespaces joined by a veth pair.

use std::process::{Command, Stdio};

use crate::support::*;

/// A process that keeps a namespace alive.
struct Machine(Process);

impl Machine {
    fn start(mut unshare: Command) -> Self {
        let mut holder =
            Process::start(unshare.args(["--net", "cat"]).stdin(Stdio::piped()).stdout(Stdio::null()));
        eventually(|| {
            assert!(holder.0.try_wait().unwrap().is_none(), "this test needs root or user namespaces");
            let program =
                std::fs::read_to_string(format!("/proc/{}/comm", holder.0.id())).unwrap_or_default();
            if program == "cat\n" { Ok(()) } else { Err(program) }
        });
        Self(holder)
    }

    fn entry(&self) -> Vec<String> {
        ["nsenter", "--user", "--net", "--preserve-credentials", "--target", &self.0.0.id().to_string()]
            .map(str::to_owned)
            .into()
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new("nsenter");
        command.args(&self.entry()[1..]).args(words.split(' '));
        command
    }

    fn run(&self, words: &str) -> String {
        succeed(&mut self.command(words))
    }

    /// Drops this share of the packets that come from the other machine.
    fn lose(&self, percent: u32) {
        self.run("nft flush chain inet weather in");
        if percent > 0 {
            self.run(&format!(
                "nft add rule inet weather in iifname != lo numgen random mod 100 >= {} counter drop",
                100 - percent
            ));
        }
    }
}

#[test]
fn nodes_go_on_under_packet_loss_and_a_partition_and_then_recover() {
    let mut unshare = Command::new("unshare");
    unshare.arg("--map-root-user");
    let east = Machine::start(unshare);
    let west = Machine::start(east.command("unshare"));
    east.run(&format!("ip link add wire type veth peer name wire netns {}", west.0.0.id()));
    for (machine, address) in [(&east, "192.0.2.1"), (&west, "192.0.2.2")] {
        machine.run(&format!("ip address add {address}/24 dev wire"));
        machine.run("ip link set wire up");
        machine.run("ip link set lo up");
        machine.run("nft add table inet weather");
        machine.run("nft add chain inet weather in { type filter hook input priority 0 ; }");
    }
    let lose = |percent| [&east, &west].iter().for_each(|machine| machine.lose(percent));
    let folder = Folder::new();
    folder.write("hosts.csv", "site,address\neast,192.0.2.1\nwest,192.0.2.2\n");
    folder.halk("deploy --out net --hosts hosts.csv --target y --features a,b");
    let mut one = Node::start_under(&folder, &config("east"), east.entry());
    let mut two = Node::start_under(&folder, &config("west"), west.entry());
    let mut clock = 1_000_000;
    one.reach(&two, &mut clock);
    two.reach(&one, &mut clock);

    lose(30);
    for start in (0..2000).step_by(100) {
        one.feed(start..start + 100);
        two.feed(start..start + 100);
    }
    eventually(|| {
        one.reach(&two, &mut clock);
        two.reach(&one, &mut clock);
        let rules = west.run("nft list ruleset");
        if rules.contains("packets 0 ") { Err(rules) } else { Ok(()) }
    });

    lose(100);
    one.feed(2000..3000);
    one.until_peer("west", "down");
    two.until_peer("east", "down");
    one.feed(3000..4000);
    two.feed(3000..4000);

    lose(0);
    assert_eq!(one.until_peer("west", "up")["restarts"], 0);
    two.until_peer("east", "up");
    one.reach(&two, &mut clock);
    two.reach(&one, &mut clock);
}
