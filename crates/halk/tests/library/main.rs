//! The library as a Rust program uses it.

mod contract;
mod custom;
mod graphs;
mod model_files;
mod optimum;
mod published;
mod streams;
mod support;
