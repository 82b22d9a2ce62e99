//! A scratch folder in which to run the program.

use std::path::PathBuf;
use std::process::{Command, Output};

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The program with these arguments, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_halk"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    fn ending_with(&self, status: i32, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(status),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output
    }

    /// The standard output of a run that must succeed.
    pub fn run(&self, arguments: &str) -> String {
        String::from_utf8(self.ending_with(0, arguments).stdout).unwrap()
    }

    /// The same with `--json`, parsed.
    pub fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("{arguments} --json"))).unwrap()
    }

    /// The message of a run that must be refused as bad input.
    pub fn refusal(&self, arguments: &str) -> String {
        let output = self.ending_with(2, arguments);
        assert!(output.stdout.is_empty());
        String::from_utf8(output.stderr).unwrap()
    }
}
