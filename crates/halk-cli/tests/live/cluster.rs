//! `halk cluster` is `fit` on node processes.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::support::*;

#[test]
fn it_gives_the_predictions_traffic_and_model_of_fit() {
    let folder = Folder::new();
    folder.write("data.csv", airports(900));
    for (processes, flags) in
        [(3, ""), (2, "--method halk --tolerance 0.1 --delay 2"), (3, "--method consensus --task classify")]
    {
        let run = |command: &str| {
            let summary = folder.halk(&format!(
                "{command} data.csv --target visib {flags} --json --predictions out.csv --out model.halk"
            ));
            let summary: Value = serde_json::from_str(&summary).unwrap();
            assert!(count(&summary["messages"]["count"]) > 100);
            (
                without(summary, &["seconds"]),
                folder.read("out.csv"),
                folder.halk("predict model.halk data.csv"),
            )
        };
        let (cluster, fit) = (run(&format!("cluster --processes {processes}")), run("fit"));
        assert_eq!(cluster.0, fit.0, "{flags}");
        assert!(cluster == fit, "the predictions differ with {flags:?}");
    }
}

#[test]
fn no_node_outlives_it_however_it_ends() {
    let folder = Folder::new();
    folder.write("data.csv", airports(usize::MAX - 1));
    for ending in ["INT", "KILL", "a node is killed"] {
        // A shell that runs the tests in the background has them ignore Ctrl-C, and children inherit that.
        let arguments =
            ["--default-signal=INT", HALK, "cluster", "data.csv", "--target", "visib", "--processes", "3"];
        let mut cluster = Process::start(
            folder.command("env").args(arguments).env("TMPDIR", folder.path("")).stderr(Stdio::null()),
        );
        let nodes = eventually(|| {
            let tasks = fs::read_dir(format!("/proc/{}/task", cluster.0.id())).unwrap().flatten();
            let children: String =
                tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
            let nodes: Vec<_> = children.split_whitespace().map(str::to_owned).collect();
            if nodes.len() == 3 { Ok(nodes) } else { Err(format!("its children are {nodes:?}")) }
        });
        if ending.starts_with("a node") {
            succeed(folder.command("sh").arg("-c").arg(format!("kill -KILL {}", nodes[1])));
        } else {
            cluster.signal(ending);
        }
        assert_ne!(cluster.exit_code(), Some(0), "{ending}");
        for node in nodes {
            eventually(|| match fs::read_to_string(format!("/proc/{node}/stat")) {
                Ok(stat) if !stat.contains(") Z ") => Err(format!("after {ending}: {stat}")),
                _ => Ok(()),
            });
        }
    }
}
