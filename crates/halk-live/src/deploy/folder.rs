//! One node's folder: its config, credentials, starting state and systemd unit.

use std::collections::HashMap;
use std::fs;
use std::net::IpAddr;
use std::path::Path;

use super::authority::Authority;
use super::roster::{Node, Roster};
use crate::address::Address;
use crate::config::{Config, Peer, Site, Tls};
use crate::recipe::Start;
use crate::{Error, Result, files};

const FIRST_METRICS_PORT: u16 = 9464;
pub(super) const ROSTER: &str = "deployment.toml";
pub(crate) const CONFIG: &str = "node.toml";
pub(crate) const START: &str = "start.halk";

/// Brings the files up to date with the roster. Returns the nodes whose folders changed.
pub(super) fn write_all(
    root: &Path,
    roster: &mut Roster,
    start: &Start,
    authority: &Authority,
) -> Result<Vec<usize>> {
    // Every config is read before anything is written, so a slip in one changes nothing.
    let (mut plans, mut metrics_ports) = (Vec::new(), HashMap::new());
    for node in &roster.nodes {
        let port = metrics_ports.entry(&node.address.host).or_insert(FIRST_METRICS_PORT..=u16::MAX).next();
        let (file, is_new) = (root.join(&node.folder).join(CONFIG), node.identity.is_empty());
        let config = match file.exists().then(|| Config::read(&file)).transpose()? {
            Some(present) if !is_new => present,
            Some(present) => configure(node, present),
            None => {
                configure(node, Config { metrics: port.map(Address::loopback), ..roster.template.clone() })
            }
        };
        plans.push((config, is_new));
    }
    for node in roster.nodes.iter_mut().filter(|node| node.identity.is_empty()) {
        issue(root, node, authority)?;
        write_unit(root, node)?;
        if roster.template.model.is_some() && !root.join(&node.folder).join(START).exists() {
            write_start(root, node, start)?;
        }
    }
    files::write(&root.join(ROSTER), to_toml(roster)?)?;
    let mut written = Vec::new();
    for (index, (peers, (config, is_new))) in roster.peers().into_iter().zip(plans).enumerate() {
        if write_config(root, &roster.nodes[index], peers, config)? || is_new {
            written.push(index);
        }
    }
    Ok(written)
}

/// Gives a node what its own sites have learned, and nothing of the others'.
pub(crate) fn write_start(root: &Path, node: &Node, start: &Start) -> Result<()> {
    let placements: Vec<_> = node.sites.iter().map(Site::placement).collect();
    start.state(&placements, 0)?.write(&root.join(&node.folder).join(START))
}

/// Gives a node a new key and certificate.
pub(crate) fn issue(root: &Path, node: &mut Node, authority: &Authority) -> Result<()> {
    let (folder, credentials) = (root.join(&node.folder), authority.issue(&node.name, &node.address.host)?);
    let Tls { authority: authority_file, certificate, key } = tls();
    files::make_folder(&folder)?;
    files::write(&folder.join(authority_file), authority.certificate()?)?;
    files::write(&folder.join(certificate), credentials.certificate)?;
    files::write(&folder.join(key), credentials.key)?;
    node.identity = credentials.identity;
    Ok(())
}

fn tls() -> Tls {
    Tls { authority: "authority.pem".into(), certificate: "node.pem".into(), key: "node.key".into() }
}

/// The config of a node that has just been issued its credentials, apart from its sites and peers.
pub(crate) fn configure(node: &Node, base: Config) -> Config {
    // A host's own name often resolves to loopback on that host.
    let exact = node.address.is_loopback() || node.address.host.parse::<IpAddr>().is_ok();
    let listen = if exact {
        node.address.clone()
    } else {
        Address { host: "0.0.0.0".into(), port: node.address.port }
    };
    Config {
        name: Some(node.name.clone()),
        listen: Some(listen),
        state: base.state.clone().or(Some("state".into())),
        tls: Some(tls()),
        ..base
    }
}

/// Writes a config with these sites and peers, unless the file already says the same. Returns whether it wrote.
pub(crate) fn write_config(root: &Path, node: &Node, peers: Vec<Peer>, base: Config) -> Result<bool> {
    let path = root.join(&node.folder).join(CONFIG);
    let text = to_toml(&Config { sites: node.sites.clone(), peers, ..base })?;
    if Config::read(&path).is_ok_and(|present| to_toml(&present).is_ok_and(|present| present == text)) {
        return Ok(false);
    }
    let note = "# halk deploy rewrites [[site]] and [[peer]] when the network changes. It keeps other keys, but no comments.";
    files::write(&path, format!("{note}\n{text}")).map(|()| true)
}

fn to_toml(value: &impl serde::Serialize) -> Result<String> {
    toml::to_string(value)
        .map_err(|cause| Error::Input(format!("cannot put the settings into TOML: {cause}")))
}

/// A unit for the folder once it is copied to `/var/lib/halk`. Only the folder's plain name goes into it.
fn write_unit(root: &Path, node: &Node) -> Result<()> {
    let folder = &node.folder;
    let unit = format!(
        "[Unit]
Description=halk node {folder}
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
User=halk
ExecStart=/usr/local/bin/halk node --stay /var/lib/halk/{folder}/{CONFIG}
Restart=always
RestartSec=2
UMask=0077
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
ReadWritePaths=/var/lib/halk/{folder}

[Install]
WantedBy=multi-user.target
"
    );
    let path = root.join(folder).join(format!("halk-{folder}.service"));
    fs::write(&path, unit).map_err(files::cannot("write", &path))
}
