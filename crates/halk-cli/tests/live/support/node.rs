//! A running `halk node`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::Value;

use super::{Folder, HALK, PATIENCE, Process, eventually, lines, peer, reading};

pub struct Node {
    pub process: Process,
    /// Each whole line of its output.
    pub answers: Receiver<Value>,
    config: PathBuf,
    /// The command, if any, through which halk is run.
    wrapper: Vec<String>,
}

impl Node {
    pub fn start(folder: &Folder, config: &str) -> Self {
        Self::start_under(folder, config, Vec::new())
    }

    pub fn start_under(folder: &Folder, config: &str, wrapper: Vec<String>) -> Self {
        let config = folder.path(config);
        let log = File::create(config.with_extension("log")).unwrap();
        let mut process = Process::start(
            halk(&wrapper).arg("node").arg(&config).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log),
        );
        let (output, (answer, answers)) = (BufReader::new(process.0.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || {
            output
                .lines()
                .map_while(|line| serde_json::from_str(&line.ok()?).ok())
                .try_for_each(|line| answer.send(line))
        });
        Self { process, answers, config, wrapper }
    }

    pub fn write(&mut self, text: &str) {
        let written = self.process.0.stdin.as_mut().unwrap().write_all(text.as_bytes());
        written.unwrap_or_else(|cause| panic!("{cause}: {}", self.log()));
    }

    pub fn answer(&self) -> Value {
        self.answers
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|cause| panic!("no answer ({cause}): {}", self.log()))
    }

    pub fn ask(&mut self, message: Value) -> Value {
        self.write(&lines([message]));
        self.answer()
    }

    /// Sends the readings of these times, and checks that each is answered as new.
    pub fn feed(&mut self, times: Range<u64>) {
        self.write(&lines(times.clone().map(reading)));
        times.for_each(|_| assert_eq!(self.answer()["event"], "reading"));
    }

    /// The first status of the running node that passes a test.
    #[track_caller]
    pub fn until(&self, test: impl Fn(&Value) -> bool) -> Value {
        eventually(|| {
            let output = halk(&self.wrapper).arg("status").arg(&self.config).arg("--json").output().unwrap();
            let status: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
            if status["running"] == true && test(&status) {
                Ok(status)
            } else {
                Err(format!("{status}\n{}", self.log()))
            }
        })
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.until(|_| true)
    }

    #[track_caller]
    pub fn until_peer(&self, name: &str, state: &str) -> Value {
        peer(&self.until(|status| peer(status, name)["state"] == state), name).clone()
    }

    /// Feeds this node, from `clock` on, until the other has taken in more of its messages than before.
    #[track_caller]
    pub fn reach(&mut self, other: &Self, clock: &mut u64) {
        let name = self.status()["node"].as_str().unwrap().to_owned();
        let received = || peer(&other.status(), &name).clone();
        let before = received()["received"].as_u64();
        eventually(|| {
            self.feed(*clock..*clock + 50);
            *clock += 50;
            let now = received();
            if now["received"].as_u64() > before { Ok(()) } else { Err(format!("{now}\n{}", other.log())) }
        });
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.config.with_extension("log")).unwrap()
    }

    pub fn stop(mut self) {
        self.process.signal("TERM");
        assert_eq!(self.process.exit_code(), Some(0), "{}", self.log());
    }
}

fn halk(wrapper: &[String]) -> Command {
    let mut words = wrapper.iter().map(String::as_str).chain([HALK]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}
