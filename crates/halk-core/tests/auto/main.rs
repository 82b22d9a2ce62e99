//! The default method, driven through agents on streams whose truth is known.

mod accuracy;
mod classes;
mod inputs;
mod mesh;
mod neighbours;
mod state;
