//! The Zenoh session's settings. Zenoh's own defaults listen everywhere and multicast, so each is set here.

use std::time::Duration;

use serde_json::{Value, json};
use zenoh::Wait;

use super::frame::LARGEST_FRAME;
use crate::config::{Config, Peer, Tls};
use crate::deploy::Authority;
use crate::names::slug;
use crate::{Error, Result, files};

/// The key under which one node writes to another.
pub(crate) fn key(from: &str, to: &str) -> String {
    format!("halk/{}/{}", slug(from), slug(to))
}

/// Makes Zenoh read and write its links on one thread. Call it before any other thread starts.
///
/// Zenoh 1.10 reads and writes a TLS stream from two threads with no lock between them. When traffic flows both
/// ways, that race closes links with "handshake not complete". Only the environment can set its threads.
#[expect(unsafe_code, reason = "setting a variable is unsafe only while other threads read the environment")]
pub(crate) fn use_one_thread() {
    // SAFETY: commands call this first, before they start a thread.
    unsafe { std::env::set_var("ZENOH_RUNTIME", "(rx: (worker_threads: 1), tx: (handover: rx))") };
}

/// Opens a session that listens and dials only where the config says. A link that is silent for `lease` is closed.
pub(crate) fn open(config: &Config, lease: Duration) -> Result<zenoh::Session> {
    let protocol = if config.tls.is_some() { "tls" } else { "tcp" };
    let endpoint = |address| format!("{protocol}/{address}");
    let dialled: Vec<_> =
        config.peers.iter().filter_map(|peer| peer.address.as_ref()).map(endpoint).collect();
    let mut settings = json!({
        "mode": "peer",
        "scouting": { "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "adminspace": { "enabled": false },
        "listen": { "endpoints": config.listen.iter().map(endpoint).collect::<Vec<_>>() },
        "connect": {
            "endpoints": dialled,
            "retry": { "period_init_ms": 50, "period_max_ms": 2000, "period_increase_factor": 1.5 },
        },
        "open": { "return_conditions": { "connect_scouted": false, "declares": false } },
        "transport": {
            "unicast": { "qos": { "enabled": false } },
            "link": {
                "protocols": [protocol],
                "tx": {
                    "lease": lease.as_millis(),
                    "queue": {
                        // The reading thread also writes, so its own replies must find room without waiting.
                        "size": { "data": 16 },
                        "congestion_control": { "block": { "wait_before_close": lease.as_micros() } },
                    },
                },
                // Somewhat larger frames get through to be counted; Zenoh cuts off the rest.
                "rx": { "max_message_size": 4 * LARGEST_FRAME },
            },
        },
        "access_control": access_control(config),
    });
    if let Some(tls) = &config.tls {
        settings["transport"]["link"]["tls"] = mutual_tls(tls, config.name())?;
    }
    let settings = zenoh::Config::from_json5(&settings.to_string()).map_err(failed)?;
    zenoh::open(settings).wait().map_err(|cause| match &config.listen {
        Some(address) => {
            Error::Failed(format!("cannot listen on {address}: {}", without_source_lines(&cause)))
        }
        None => failed(cause),
    })
}

fn mutual_tls(Tls { authority, certificate, key }: &Tls, node: &str) -> Result<Value> {
    // Zenoh reads these only as it dials, and would then retry in silence.
    let (trusted, own) = (files::read(authority)?, files::read(certificate)?);
    for (path, text, wanted) in [
        (authority, &trusted, "CERTIFICATE"),
        (certificate, &own, "CERTIFICATE"),
        (key, &files::read_secret(key)?, "PRIVATE KEY"),
    ] {
        if !text.contains(&format!("{wanted}-----")) {
            return Err(files::fault(path, format!("there is no {wanted} in PEM form here")));
        }
    }
    if Authority::issued_to_another(&own, node) {
        let problem =
            format!("this is another node's certificate, so no peer would hear {node:?}; copy its own");
        return Err(files::fault(certificate, problem));
    }
    let [authority, certificate, key] = [authority, certificate, key].map(|path| path.to_string_lossy());
    Ok(json!({
        "root_ca_certificate": authority,
        "listen_certificate": certificate,
        "listen_private_key": key,
        "connect_certificate": certificate,
        "connect_private_key": key,
        "enable_mtls": true,
        "verify_name_on_connect": true,
        "close_link_on_expiration": true,
    }))
}

/// Denies everything, but that each peer may write the key that is its own, and read the one addressed to it.
fn access_control(config: &Config) -> Value {
    let (mut rules, mut subjects, mut policies) = (Vec::new(), Vec::new(), Vec::new());
    for (index, Peer { name, identity, .. }) in config.peers.iter().enumerate() {
        let (from_peer, to_peer) = (key(name, config.name()), key(config.name(), name));
        let allowed = [
            ("put", "ingress", &from_peer),
            ("declare_subscriber", "egress", &from_peer),
            ("put", "egress", &to_peer),
            ("declare_subscriber", "ingress", &to_peer),
        ];
        let ids = allowed.map(|(message, flow, key)| {
            let id = format!("{index} {message} {flow}");
            rules.push(json!({ "id": id, "permission": "allow", "messages": [message], "flows": [flow], "key_exprs": [key] }));
            id
        });
        let subject = index.to_string();
        subjects.push(
            json!({ "id": subject, "cert_common_names": identity.as_ref().map(|identity| [identity]) }),
        );
        policies.push(json!({ "rules": ids, "subjects": [subject] }));
    }
    json!({ "enabled": true, "default_permission": "deny", "rules": rules, "subjects": subjects, "policies": policies })
}

pub(crate) fn failed(cause: zenoh::Error) -> Error {
    Error::Failed(format!("cannot start the links to other nodes: {}", without_source_lines(&cause)))
}

/// Zenoh ends each error with the place in its own source that raised it.
fn without_source_lines(cause: &zenoh::Error) -> String {
    let text = cause.to_string();
    text.split(" at /").next().unwrap_or_default().to_owned()
}
