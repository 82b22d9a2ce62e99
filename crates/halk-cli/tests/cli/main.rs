//! The `halk` program, run as a user runs it.

mod commands;
mod support;
mod tables;
