//! Folders, data and processes for the tests.

mod node;

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub use node::Node;
use serde_json::{Value, json};

pub const HALK: &str = env!("CARGO_BIN_EXE_halk");
/// How long anything may take. It bounds a failure, and measures nothing.
pub const PATIENCE: Duration = Duration::from_secs(90);
/// The settings that suit [`reading`].
pub const SETTINGS: &str = "[settings]\ntarget = \"y\"\nfeatures = [\"a\", \"b\"]\n";

/// A temporary folder in which commands run.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Replaces text that must be there.
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "no {old:?} in {text}");
        self.write(name, text.replace(old, new));
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path());
        command
    }

    /// Runs halk with arguments that are separated by spaces, and returns its standard output.
    pub fn halk(&self, arguments: &str) -> String {
        succeed(self.command(HALK).args(arguments.split_whitespace()))
    }

    /// Runs halk where it must refuse the call, and returns its message.
    pub fn refusal(&self, arguments: &str) -> String {
        let Output { status, stderr, .. } =
            self.command(HALK).args(arguments.split_whitespace()).output().unwrap();
        let message = String::from_utf8_lossy(&stderr).into_owned();
        assert_eq!(status.code(), Some(2), "{arguments}: {message}");
        message
    }

    pub fn status(&self, config: &str) -> Value {
        serde_json::from_str(&self.halk(&format!("status {config} --json"))).unwrap()
    }

    /// Runs a node over the whole of an input, and returns its answers.
    pub fn answers(&self, config: &str, input: impl AsRef<[u8]>) -> Vec<Value> {
        self.write("input", input);
        let input = fs::File::open(self.path("input")).unwrap();
        let output = succeed(self.command(HALK).args(["node", config]).stdin(input));
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The rows of `fit`'s predictions file for these arguments.
    pub fn replay(&self, arguments: &str) -> Vec<Value> {
        self.halk(&format!("fit {arguments} --predictions predictions.csv"));
        let text = self.read("predictions.csv");
        let mut lines = text.lines().map(|line| line.split(','));
        let header = lines.next().unwrap();
        let cell = |text: &str| {
            text.parse::<f64>().map_or(if text.is_empty() { Value::Null } else { text.into() }, Value::from)
        };
        lines.map(|cells| header.clone().zip(cells.map(cell)).collect()).collect()
    }

    /// Deploys these sites to `net`, all linked, each on a loopback address of its own and with quick heartbeats.
    pub fn deploy(&self, sites: &[&str], flags: &str) {
        let hosts: String = sites.iter().map(|site| format!("{site},{}\n", own_address())).collect();
        self.write("hosts.csv", format!("site,address\n{hosts}"));
        self.halk(&format!("deploy --out net --hosts hosts.csv --target y --features a,b {flags}"));
        for site in sites {
            self.edit(&config(site), "state = ", "heartbeat_seconds = 0.4\nstate = ");
        }
    }
}

/// Where [`Folder::deploy`] puts a site's config.
pub fn config(site: &str) -> String {
    format!("net/{site}/node.toml")
}

/// A loopback address that no other test uses, so that its port stays free across restarts.
pub fn own_address() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    let process = std::process::id();
    format!(
        "127.{}.{}.{}:17447",
        1 + process / 250 % 250,
        process % 250,
        NEXT.fetch_add(1, Ordering::Relaxed)
    )
}

/// Runs a command that must succeed, and returns its standard output.
pub fn succeed(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|cause| panic!("these tests need {:?}: {cause}", command.get_program()));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Polls until `attempt` gives a value. Its last complaint is shown if it never does.
#[track_caller]
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(complaint) => assert!(start.elapsed() < PATIENCE, "waited in vain: {complaint}"),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A child that does not outlive its test.
pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Self {
        Self(
            command
                .spawn()
                .unwrap_or_else(|cause| panic!("these tests need {:?}: {cause}", command.get_program())),
        )
    }

    pub fn signal(&self, name: &str) {
        succeed(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.0.id())));
    }

    /// Waits for its end. A process that a signal killed has no code.
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually(|| self.0.try_wait().unwrap().ok_or_else(|| "the process still runs".into())).code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The reading at a time: y is a smooth function of a and b, near 10, with a little noise.
pub fn reading(time: u64) -> Value {
    let mut rng = fastrand::Rng::with_seed(time.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let (a, b) = (4.0 * rng.f64() - 2.0, 4.0 * rng.f64() - 2.0);
    json!({ "time": time, "a": a, "b": b, "y": 10.0 + a.sin() + 0.5 * b + 0.1 * rng.f64() })
}

/// A message without some of its fields.
pub fn without(mut message: Value, fields: &[&str]) -> Value {
    message.as_object_mut().unwrap().retain(|field, _| !fields.contains(&field.as_str()));
    message
}

pub fn lines(messages: impl IntoIterator<Item = Value>) -> String {
    messages.into_iter().map(|message| format!("{message}\n")).collect()
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a count"))
}

/// A peer's entry in a status.
pub fn peer<'a>(status: &'a Value, name: &str) -> &'a Value {
    status["peers"]
        .as_array()
        .and_then(|peers| peers.iter().find(|peer| peer["peer"] == name))
        .unwrap_or(&Value::Null)
}

/// Checks that a node's answer holds the very numbers of the replay's row.
#[track_caller]
pub fn assert_same(answer: &Value, replayed: &Value) {
    for field in ["prediction", "lower", "upper", "probability"] {
        assert_eq!(answer[field], replayed[field], "{field} of {answer} and {replayed}");
    }
}

/// The first rows of the example: three airports, a row an hour each.
pub fn airports(rows: usize) -> String {
    let text =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/airports/weather.csv"))
            .unwrap();
    text.lines().take(rows + 1).flat_map(|line| [line, "\n"]).collect()
}
