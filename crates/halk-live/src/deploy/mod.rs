//! `halk deploy`: a folder for each node of a network, and changes to one site.

mod authority;
pub(crate) mod folder;
mod hosts;
pub(crate) mod roster;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use halk::{Blueprint, Graph, Settings};

use crate::address::Address;
use crate::config::{Config, Mqtt};
use crate::names::printable;
use crate::recipe::Start;
use crate::{Error, Result, files};
pub(crate) use authority::Authority;
use folder::{CONFIG, ROSTER, START};
use roster::{Roster, share_out};

const AUTHORITY_KEY: &str = "authority.key";
const CHANGES: &str = "Changing one site";

/// The arguments of `halk deploy`.
#[derive(Debug, clap::Args)]
pub struct Deploy {
    /// The deployment's folder, which gets a folder for each node
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A backtest's saved model, whose settings, graph and learning the nodes start from
    #[arg(long, value_name = "MODEL")]
    model: Option<PathBuf>,
    /// A CSV file of site,address; sites at one address share a node [default: all on 127.0.0.1]
    #[arg(long, value_name = "FILE")]
    hosts: Option<PathBuf>,
    /// Share the sites among N nodes on 127.0.0.1 [default: a node for each site]
    #[arg(long, value_name = "N", conflicts_with = "hosts")]
    nodes: Option<NonZeroUsize>,
    /// The port of the first node on 127.0.0.1, and of any address without one
    #[arg(long, default_value_t = 7447, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
    /// Have the nodes read from this broker, as in mqtts://HOST:8883, instead of standard input
    #[arg(long, value_name = "URL")]
    mqtt: Option<String>,

    #[command(flatten)]
    change: Change,
    /// The neighbours of the added site
    #[arg(long, value_name = "A,B", value_delimiter = ',', requires = "add", help_heading = CHANGES)]
    link: Vec<String>,
    /// Where the added or replaced site runs
    #[arg(long, value_name = "HOST:PORT", requires = "Change", conflicts_with = "revoke", help_heading = CHANGES)]
    address: Option<String>,

    #[command(flatten)]
    settings: Settings,
}

#[derive(Debug, clap::Args)]
#[group(multiple = false, conflicts_with_all = ["model", "hosts", "nodes", "mqtt"])]
struct Change {
    /// Add a site to the deployment in --out
    #[arg(long, value_name = "SITE", requires = "link", help_heading = CHANGES)]
    add: Option<String>,
    /// Give a site's node a new key and certificate, and shut out the old ones
    #[arg(long, value_name = "SITE", help_heading = CHANGES)]
    replace: Option<String>,
    /// Remove a site and its links
    #[arg(long, value_name = "SITE", help_heading = CHANGES)]
    revoke: Option<String>,
}

impl Deploy {
    pub(crate) fn run(&self) -> Result<()> {
        let Change { add, replace, revoke } = &self.change;
        let is_change = add.is_some() || replace.is_some() || revoke.is_some();
        if (is_change || self.model.is_some()) && !self.settings.pairs().is_empty() {
            return Err(Error::Input(
                "the settings and the graph come from the model or the deployment, and cannot be given too"
                    .into(),
            ));
        }
        let (mut roster, start, authority) = if is_change { self.amend()? } else { self.plan()? };
        let written = folder::write_all(&self.out, &mut roster, &start, &authority)?;
        for node in written.iter().map(|index| &roster.nodes[*index]) {
            let sites = if let [only] = &node.sites[..] {
                printable(&only.name)
            } else {
                format!("{} sites", node.sites.len())
            };
            println!("{}\t{}\t{sites}", self.out.join(&node.folder).join(CONFIG).display(), node.address);
        }
        if is_change {
            eprintln!(
                "Copy these folders to their machines, and restart those nodes. They keep what they have learned."
            );
        } else {
            eprintln!(
                "Start each with `halk node CONFIG`. Keep {AUTHORITY_KEY} and {ROSTER} for later changes."
            );
        }
        Ok(())
    }

    fn plan(&self) -> Result<(Roster, Start, Authority)> {
        if self.out.join(ROSTER).exists() {
            return Err(files::fault(
                &self.out,
                "there is a deployment here; change it with --add, --replace or --revoke, or choose another --out",
            ));
        }
        let hosts = self.hosts.as_ref().map(|path| hosts::read(path, self.port)).transpose()?;
        let mqtt = self.mqtt.clone().map(|broker| Mqtt { broker, ..Mqtt::default() });
        mqtt.as_ref()
            .map(Mqtt::address)
            .transpose()
            .map_err(|problem| Error::Input(format!("--mqtt: {problem}")))?;
        let mut template = Config { mqtt, ..Config::default() };
        let (start, graph) = if let Some(model) = &self.model {
            template.model = Some(START.into());
            Start::of_model(model)?
        } else {
            let names: Vec<_> = hosts.iter().flatten().map(|(site, _)| site.clone()).collect();
            let blueprint = Blueprint::declare(&self.settings, &names)?;
            template.settings = as_toml(&crate::recipe::for_nodes(&blueprint.settings))?;
            template.constrained = blueprint.graph.has_tolerances().then_some(true);
            (Start::load(&template)?, blueprint.graph)
        };
        if graph.sites().is_empty() {
            return Err(Error::Input("name the sites with --model, --sites, --edges or --hosts".into()));
        }
        let roster = Roster::new(template, &graph, &self.addresses(&graph, hosts)?);
        let authority = Authority::generate()?;
        files::make_folder(&self.out)?;
        files::write(&self.out.join(AUTHORITY_KEY), authority.key())?;
        if self.model.is_some() {
            start.blank()?.write(&self.out.join(START))?;
        }
        Ok((roster, start, authority))
    }

    /// The address of each of the graph's sites.
    fn addresses(&self, graph: &Graph, hosts: Option<Vec<(String, Address)>>) -> Result<Vec<Address>> {
        let Some((hosts, path)) = hosts.zip(self.hosts.as_ref()) else {
            let nodes = self.nodes.map_or(graph.sites().len(), usize::from);
            let shares = if self.nodes.is_some() { share_out(graph, nodes) } else { (0..nodes).collect() };
            return shares.into_iter().map(|node| loopback(self.port, node)).collect();
        };
        if let Some((stranger, _)) = hosts.iter().find(|(site, _)| graph.find(site).is_none()) {
            return Err(files::fault(path, format!("the network has no site {stranger:?}")));
        }
        let hosts: HashMap<_, _> = hosts.into_iter().collect();
        let address = |name: &String| {
            hosts
                .get(name)
                .cloned()
                .ok_or_else(|| files::fault(path, format!("site {name:?} has no address")))
        };
        graph.sites().iter().map(|site| address(&site.name)).collect()
    }

    fn amend(&self) -> Result<(Roster, Start, Authority)> {
        let (path, key) = (self.out.join(ROSTER), self.out.join(AUTHORITY_KEY));
        let mut roster: Roster = files::read_toml(&path)?;
        let authority =
            Authority::from_key(&files::read_secret(&key)?).map_err(|fault| files::fault(&key, fault))?;
        let address = self.address.as_ref().map(|text| Address::parse(text, Some(self.port))).transpose();
        let address = address.map_err(|problem| Error::Input(format!("--address: {problem}")))?;
        match &self.change {
            Change { add: Some(site), .. } => {
                let address = address.map_or_else(|| next_on_loopback(&roster), Ok)?;
                roster.add(site, &self.link, address)?;
            }
            Change { replace: Some(site), .. } => roster.replace(site, address)?,
            Change { revoke, .. } => revoke.iter().try_for_each(|site| roster.revoke(site))?,
        }
        let model = roster.template.model.as_ref().map(|file| self.out.join(file));
        let start = Start::load(&Config { model, ..roster.template.clone() })?;
        Ok((roster, start, authority))
    }
}

fn as_toml(settings: &Settings) -> Result<toml::Table> {
    let pairs: serde_json::Map<_, _> = settings.pairs().into_iter().collect();
    serde_json::from_value(pairs.into())
        .map_err(|cause| Error::Input(format!("cannot put the settings into TOML: {cause}")))
}

fn loopback(first_port: u16, offset: usize) -> Result<Address> {
    let port = u16::try_from(usize::from(first_port) + offset);
    port.map(Address::loopback)
        .map_err(|_| Error::Input("there are too few ports; use --nodes or a lower --port".into()))
}

fn next_on_loopback(roster: &Roster) -> Result<Address> {
    let addresses = || roster.nodes.iter().map(|node| &node.address);
    match addresses().map(|address| address.port).max() {
        Some(highest) if addresses().all(Address::is_loopback) => loopback(highest, 1),
        _ => Err(Error::Input("--add needs --address, where the site will run".into())),
    }
}
