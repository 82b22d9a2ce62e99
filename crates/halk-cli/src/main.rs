//! The `halk` program.

fn main() -> std::process::ExitCode {
    halk_cli::run(std::env::args_os()).into()
}
