//! The `halk` program, run as a user runs it.

mod commands;
mod experiments;
mod support;
mod tables;
