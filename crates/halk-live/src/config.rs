//! A node's config file.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use halk::Graph;
use halk_table::SINGLE_SITE;
use serde::{Deserialize, Serialize};

use crate::address::Address;
use crate::host::Placement;
use crate::{Result, files, names};

/// The most other nodes that one node talks to.
const MOST_PEERS: usize = 500;

/// Everything in a config file. Keys that are left out take their defaults.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct Config {
    /// The file that it was loaded from.
    #[serde(skip)]
    pub file: PathBuf,
    pub name: Option<String>,
    pub listen: Option<Address>,
    pub metrics: Option<Address>,
    pub model: Option<PathBuf>,
    pub state: Option<PathBuf>,
    pub constrained: Option<bool>,
    pub remember: Option<usize>,
    pub heartbeat_seconds: Option<f64>,
    pub expire_seconds: Option<f64>,
    pub sync_seconds: Option<f64>,
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    pub settings: toml::Table,
    /// For a column, the name of the field that holds it in a reading.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, String>,
    pub mqtt: Option<Mqtt>,
    pub tls: Option<Tls>,
    #[serde(rename = "site", skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<Site>,
    #[serde(rename = "peer", skip_serializing_if = "Vec::is_empty")]
    pub peers: Vec<Peer>,
}

/// A site that this node hosts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Site {
    pub name: String,
    #[serde(default)]
    pub neighbours: Vec<String>,
    /// γ of the link from a neighbour, where it has its own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tolerances: BTreeMap<String, f64>,
}

/// Another node, which hosts neighbours of this node's sites.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Peer {
    pub name: String,
    pub address: Option<Address>,
    /// The common name in its certificate.
    pub identity: Option<String>,
    #[serde(default)]
    pub sites: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tls {
    pub authority: PathBuf,
    pub certificate: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mqtt {
    pub broker: String,
    pub topics: Option<Vec<String>>,
    pub predictions: Option<String>,
    pub client_id: Option<String>,
    pub username: Option<String>,
    pub password_file: Option<PathBuf>,
    pub authority: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub allow_plaintext: Option<bool>,
}

impl Site {
    /// One of a graph's sites, with its links in the graph's order.
    pub fn of(graph: &Graph, site: usize) -> Self {
        let (sites, name) = (graph.sites(), |site: usize| graph.sites()[site].name.clone());
        let links = sites[site].neighbours.iter();
        let tolerances = links.clone().filter_map(|link| Some((name(link.site), link.tolerance?))).collect();
        Self { name: name(site), neighbours: links.map(|link| name(link.site)).collect(), tolerances }
    }

    pub fn placement(&self) -> Placement {
        let links = self.neighbours.iter().map(|name| (name.clone(), self.tolerances.get(name).copied()));
        Placement { name: self.name.clone(), links: links.collect() }
    }
}

impl Mqtt {
    /// The broker's address, and whether it is reached over TLS.
    pub fn address(&self) -> Result<(Address, bool), String> {
        // The messages below quote the address, so this comes first.
        if self.broker.contains('@') {
            return Err("broker must hold no login; give username and password_file under [mqtt]".into());
        }
        let (address, secure) = match self.broker.trim_end_matches('/').split_once("://") {
            Some(("mqtts", address)) => (Address::parse(address, Some(8883))?, true),
            Some(("mqtt", address)) => (Address::parse(address, Some(1883))?, false),
            _ => return Err("broker must be mqtts://HOST:PORT, or mqtt://HOST:PORT without TLS".into()),
        };
        if !secure && !address.is_loopback() && self.allow_plaintext != Some(true) {
            return Err(format!(
                "the broker {address} is beyond loopback; use mqtts://, or set allow_plaintext = true"
            ));
        }
        Ok((address, secure))
    }
}

impl Config {
    /// Reads a file as it is written.
    pub fn read(path: &Path) -> Result<Self> {
        files::read_toml(path)
    }

    /// Reads and checks a file, fills in its sites, and makes its paths independent of the working folder.
    pub fn load(path: &Path) -> Result<Self> {
        let mut config = Self { file: path.to_owned(), ..Self::read(path)? };
        let name = config.name().to_owned();
        for peer in config.peers.iter_mut().filter(|peer| peer.sites.is_empty()) {
            peer.sites.push(peer.name.clone());
        }
        if config.sites.is_empty() {
            let neighbours = config.peers.iter().flat_map(|peer| peer.sites.clone()).collect();
            config.sites.push(Site { name, neighbours, ..Site::default() });
        }
        config
            .state
            .get_or_insert_with(|| path.with_extension("state").file_name().unwrap_or_default().into());
        config.paths().for_each(|relative| *relative = files::folder_of(path).join(&*relative));
        let checked =
            config.check_values().and_then(|()| config.check_links()).and_then(|()| config.check_security());
        checked.map_err(|problem| files::fault(path, problem))?;
        Ok(config)
    }

    pub fn name(&self) -> &str {
        let only_site = self.sites.first().filter(|_| self.sites.len() == 1);
        self.name.as_deref().or(only_site.map(|site| site.name.as_str())).unwrap_or(SINGLE_SITE)
    }

    /// The folder of checkpoints and journals, once loaded.
    pub fn state_folder(&self) -> &Path {
        self.state.as_deref().expect("loading fills in the state folder")
    }

    pub fn placements(&self) -> Vec<Placement> {
        self.sites.iter().map(Site::placement).collect()
    }

    /// How many readings each site remembers. Many sites share one allowance.
    pub fn remember(&self) -> usize {
        self.remember.unwrap_or(((1 << 18) / self.sites.len().max(1)).clamp(64, 4096))
    }

    fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let tls =
            self.tls.iter_mut().flat_map(|tls| [&mut tls.authority, &mut tls.certificate, &mut tls.key]);
        let mqtt = self.mqtt.iter_mut().flat_map(|mqtt| {
            [&mut mqtt.password_file, &mut mqtt.authority, &mut mqtt.certificate, &mut mqtt.key]
                .into_iter()
                .flatten()
        });
        [&mut self.model, &mut self.state].into_iter().flatten().chain(tls).chain(mqtt)
    }

    fn check_values(&self) -> Result<(), String> {
        for (key, value, least, most) in [
            ("remember", self.remember.map(|count| count as f64), 1.0, 1e7),
            ("heartbeat_seconds", self.heartbeat_seconds, 0.05, 3600.0),
            ("expire_seconds", self.expire_seconds, 0.1, 1e9),
            ("sync_seconds", self.sync_seconds, 0.0, 3600.0),
        ] {
            if value.is_some_and(|value| !(least..=most).contains(&value)) {
                return Err(format!("{key} must be from {least} to {most}"));
            }
        }
        // TOML puts a line that is added at the end of a file into the last table.
        let is_own = |(key, value): &(&String, &toml::Value)| {
            let alone = toml::Table::from_iter([((*key).clone(), (*value).clone())]);
            *key != "site" && alone.try_into::<Self>().is_ok()
        };
        if let Some((key, _)) = self.settings.iter().find(is_own) {
            return Err(format!("{key} is a key of the node; move it above [settings]"));
        }
        match (&self.model, self.settings.is_empty()) {
            (None, true) => {
                Err("give [settings] with target and features, or a saved model as model = \"FILE\"".into())
            }
            (Some(_), false) => Err("a model brings its own settings; remove model or [settings]".into()),
            _ if self.peers.len() > MOST_PEERS => Err(format!("a node may have {MOST_PEERS} peers at most")),
            _ => Ok(()),
        }
    }

    fn check_links(&self) -> Result<(), String> {
        let mut nodes = HashSet::from([names::slug(self.name())]);
        if let Some(peer) = self.peers.iter().find(|peer| !nodes.insert(names::slug(&peer.name))) {
            return Err(format!("two nodes are called {:?}", peer.name));
        }
        let mut known = HashSet::new();
        let hosted = self.sites.iter().map(|site| &site.name);
        if let Some(site) =
            hosted.chain(self.peers.iter().flat_map(|peer| &peer.sites)).find(|site| !known.insert(*site))
        {
            return Err(format!("site {site:?} is listed twice"));
        }
        let links: HashSet<_> = self
            .sites
            .iter()
            .flat_map(|site| site.neighbours.iter().map(move |other| (&site.name, other)))
            .collect();
        let hosted: HashSet<_> = self.sites.iter().map(|site| &site.name).collect();
        for Site { name, neighbours, tolerances } in &self.sites {
            let mut listed = HashSet::from([name]);
            for other in neighbours {
                if !listed.insert(other) {
                    return Err(format!("site {name:?} lists {other:?} as its own neighbour, or twice"));
                } else if !known.contains(other) {
                    return Err(format!(
                        "{other:?}, a neighbour of {name:?}, is in no [[site]] and at no [[peer]]"
                    ));
                } else if hosted.contains(other) && !links.contains(&(other, name)) {
                    return Err(format!(
                        "{name:?} lists the neighbour {other:?}, so {other:?} must list {name:?}"
                    ));
                }
            }
            let wrong = |(other, tolerance): &(&String, &f64)| {
                !neighbours.contains(other) || !(0.0..=1e100).contains(*tolerance)
            };
            if let Some((other, _)) = tolerances.iter().find(wrong) {
                return Err(format!(
                    "the tolerance of {name:?} for {other:?} needs that neighbour, and a number of 0 or more"
                ));
            }
        }
        Ok(())
    }

    fn check_security(&self) -> Result<(), String> {
        if let Some(address) = self.metrics.as_ref().filter(|address| !address.is_loopback()) {
            return Err(format!("metrics are served on loopback only, not on {address}"));
        }
        if self.tls.is_none() {
            let mut addresses =
                self.listen.iter().chain(self.peers.iter().filter_map(|peer| peer.address.as_ref()));
            if let Some(address) = addresses.find(|address| !address.is_loopback()) {
                return Err(format!(
                    "{address} is beyond loopback, so it needs [tls]; halk deploy writes certificates"
                ));
            }
        }
        self.mqtt.as_ref().map(Mqtt::address).transpose()?;
        let mut identities = HashSet::new();
        for Peer { name, address, identity, .. } in &self.peers {
            if address.is_none() && self.listen.is_none() {
                return Err(format!("peer {name:?} needs an address, or this node needs listen"));
            } else if identity.is_some() != self.tls.is_some() {
                return Err(format!(
                    "peer {name:?}: [tls] and identity, the common name in its certificate, go together"
                ));
            } else if identity
                .as_ref()
                .is_some_and(|identity| identity.is_empty() || !identities.insert(identity))
            {
                return Err(format!("peer {name:?} needs an identity of its own"));
            }
        }
        Ok(())
    }
}
