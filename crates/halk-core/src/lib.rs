//! One site of a halk network.
