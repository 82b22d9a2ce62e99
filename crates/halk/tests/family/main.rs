//! The family of methods, their comparison, rehearsed faults and the experiments.

mod compare;
mod experiments;
mod faults;
mod linear;
#[allow(dead_code, reason = "shared with the library's tests, which use the rest")]
#[path = "../library/support.rs"]
mod support;
