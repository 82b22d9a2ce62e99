//! `halk cluster`: a replay whose sites run in node processes, paced round by round.

mod lockstep;
mod wire;
pub(crate) mod worker;

use std::ffi::OsString;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use halk::{Answers, Backend, Graph, Network, Rounds, Traffic};

use crate::address::Address;
use crate::config::{Config, Peer};
use crate::deploy::roster::{Node, Roster, share_out};
use crate::deploy::{Authority, folder};
use crate::recipe::Start;
use crate::{Error, Result, files};
use wire::{Order, Outcome, Share};

/// Node processes on this machine that play a network's rounds, with the same results as the replay.
///
/// They talk to each other over mutual TLS on loopback, and end when this value or this process does.
#[derive(Debug)]
pub struct Cluster {
    nodes: Vec<Child>,
    /// What each node says, with `None` once it has ended.
    outcomes: Receiver<(usize, Option<Outcome>)>,
    /// For each of the graph's sites, its node and its index there.
    places: Vec<(usize, u32)>,
}

impl Cluster {
    /// The most processes. Each one waits for every other in each round.
    pub const MOST_PROCESSES: usize = 64;

    /// Starts up to `processes` copies of the `halk` program, and shares the network's sites among them.
    /// `program` is the command that runs halk, word by word.
    pub fn start(program: &[OsString], processes: usize, network: &Network) -> Result<Self> {
        if !(1..=Self::MOST_PROCESSES).contains(&processes) {
            return Err(Error::Input(format!("--processes must be from 1 to {}", Self::MOST_PROCESSES)));
        }
        let (program, words) =
            program.split_first().ok_or_else(|| Error::Failed("cannot find the halk program".into()))?;
        // Nodes need their files only to start, so an interrupted run leaves none behind.
        let root = tempfile::tempdir().map_err(files::cannot("create a folder in", &std::env::temp_dir()))?;
        let roster = write_folders(root.path(), processes, network)?;
        let (tell, outcomes) = mpsc::channel();
        let mut cluster =
            Self { nodes: Vec::new(), outcomes, places: places(&network.blueprint().graph, &roster) };
        for (index, node) in roster.nodes.iter().enumerate() {
            let mut command = Command::new(program);
            command.args(words).arg("node").arg(root.path().join(&node.folder).join(folder::CONFIG));
            command
                .arg(format!("--paced={}", network.blueprint().settings.delay()))
                .stdin(Stdio::piped())
                .stdout(Stdio::piped());
            let mut child = command.spawn().map_err(files::cannot("start", Path::new(program)))?;
            let (mut pipe, tell) = (child.stdout.take().expect("the output is piped"), tell.clone());
            cluster.nodes.push(child);
            std::thread::spawn(move || {
                while let Some(outcome) = wire::read(&mut pipe) {
                    _ = tell.send((index, Some(outcome)));
                }
                _ = tell.send((index, None));
            });
        }
        cluster.gather()?;
        Ok(cluster)
    }

    /// Gives each node its order, and waits for all of them.
    fn command(&mut self, orders: impl IntoIterator<Item = Order>) -> Result<Vec<Outcome>> {
        for (pipe, order) in self.nodes.iter_mut().flat_map(|node| &mut node.stdin).zip(orders) {
            // A node that has ended is reported below.
            _ = wire::write(pipe, &order);
        }
        self.gather()
    }

    fn gather(&mut self) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for (index, outcome) in self.outcomes.iter().take(self.nodes.len()) {
            match outcome {
                Some(Outcome::Failed { reason, is_usage: true }) => return Err(Error::Input(reason)),
                Some(Outcome::Failed { reason, .. }) => return Err(Error::Failed(reason)),
                Some(outcome) => outcomes.push((index, outcome)),
                None => return Err(Error::Failed(format!("node {} of the cluster has ended", index + 1))),
            }
        }
        outcomes.sort_by_key(|(index, _)| *index);
        Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
    }
}

impl Backend for Cluster {
    fn play(&mut self, rounds: &Rounds<'_>, answers: &mut Answers) -> Result<()> {
        let mut all_rounds = rounds.round.to_vec();
        all_rounds.dedup();
        let empty = Share { classes: rounds.classes.map(<[String]>::to_vec), all_rounds, ..Share::default() };
        let mut shares = vec![empty; self.nodes.len()];
        for (row, site) in rounds.site.iter().enumerate() {
            let (node, site) = self.places[*site as usize];
            let share = &mut shares[node];
            share.features.extend(rounds.x(row));
            share.site.push(site);
            share.round.push(rounds.round[row]);
            share.label.push(rounds.label[row]);
        }
        let outcomes = self.command(shares.into_iter().map(Order::Play))?;
        let mut taken = vec![0; outcomes.len()];
        answers.reset(rounds.classes);
        for (node, _) in rounds.site.iter().map(|site| self.places[*site as usize]) {
            let Outcome::Played(theirs) = &outcomes[node] else { return Err(out_of_step()) };
            answers.push_from(theirs, taken[node]);
            taken[node] += 1;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<(Vec<Vec<u8>>, Traffic)> {
        let (mut agents, mut total) = (Vec::new(), Traffic::default());
        for outcome in self.command(std::iter::repeat_with(|| Order::Finish))? {
            let Outcome::Finished(theirs, traffic) = outcome else { return Err(out_of_step()) };
            agents.push(theirs);
            total += traffic;
        }
        Ok((
            self.places
                .iter()
                .map(|&(node, site)| std::mem::take(&mut *agents[node][site as usize]))
                .collect(),
            total,
        ))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for node in &mut self.nodes {
            _ = node.kill();
            _ = node.wait();
        }
    }
}

fn out_of_step() -> halk::Error {
    Error::Failed("a node of the cluster answered out of turn".into())
}

fn write_folders(root: &Path, processes: usize, network: &Network) -> Result<Roster> {
    let (graph, authority, start) =
        (&network.blueprint().graph, Authority::generate()?, Start::of_network(network));
    let free = || {
        TcpListener::bind(Address::loopback(0).to_string())
            .and_then(|socket| Ok((socket.local_addr()?.port(), socket)))
    };
    // The sockets hold their ports until the nodes are about to take them.
    let ports: std::io::Result<Vec<_>> = (0..processes).map(|_| free()).collect();
    let ports = ports.map_err(|cause| Error::Failed(format!("cannot listen on loopback: {cause}")))?;
    let addresses: Vec<_> =
        share_out(graph, processes).into_iter().map(|node| Address::loopback(ports[node].0)).collect();
    let mut roster =
        Roster::new(Config { model: Some(folder::START.into()), ..Config::default() }, graph, &addresses);
    roster.nodes.iter_mut().try_for_each(|node| folder::issue(root, node, &authority))?;
    for (index, node) in roster.nodes.iter().enumerate() {
        // One connection per pair, so that none is replaced in the middle of a round.
        let peer = |(other, node): (usize, &Node)| {
            let peer = node.as_peer(node.sites.iter().map(|site| site.name.clone()).collect());
            (other != index).then(|| Peer { address: peer.address.clone().filter(|_| other < index), ..peer })
        };
        let peers = roster.nodes.iter().enumerate().filter_map(peer).collect();
        folder::write_config(root, node, peers, folder::configure(node, roster.template.clone()))?;
        folder::write_start(root, node, &start)?;
    }
    Ok(roster)
}

fn places(graph: &Graph, roster: &Roster) -> Vec<(usize, u32)> {
    let mut places = vec![(0, 0); graph.sites().len()];
    for (index, node) in roster.nodes.iter().enumerate() {
        let sites = node.sites.iter().filter_map(|site| graph.find(&site.name));
        sites.zip(0..).for_each(|(site, number)| places[site] = (index, number));
    }
    places
}
