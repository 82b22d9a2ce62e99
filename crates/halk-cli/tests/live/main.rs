//! Live nodes as real processes, with a real broker. They use only loopback and network namespaces of their own.
//!
//! They need Linux, mosquitto with its clients, iproute2, nftables, and root or user namespaces.
#![cfg(target_os = "linux")]

mod cluster;
mod deploy;
mod durability;
mod input;
mod mqtt;
mod namespaces;
mod neighbours;
mod operation;
mod replay;
mod security;
mod support;
