//! A report in Prometheus's text format.

use std::fmt::Write;

use super::report::{LinkReport, PeerReport, PeerState, Report, SiteReport};

/// A metric's name after `halk_`, its meaning, and its value. Names that end in `_total` are counters.
type Metric<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

const NODE: [Metric<Report>; 3] = [
    ("input_connected", "Whether readings can arrive", |node| Some(node.input.connected.into())),
    ("input_refused_total", "Messages that were not readings", |node| count(node.input.refused)),
    ("input_unpublished_total", "Answers that the broker had no room for", |node| {
        count(node.input.unpublished)
    }),
];
const SITE: [Metric<SiteReport>; 10] = [
    ("readings_total", "Readings predicted", |site| count(site.readings)),
    ("learned", "Labels learned, with those of the open round", |site| count(site.learned)),
    ("waiting", "Readings that wait for their labels", |site| count(site.waiting as u64)),
    ("repeats_total", "Messages that had come before", |site| count(site.repeats)),
    ("late_total", "Messages too old to learn", |site| count(site.late)),
    ("unmatched_total", "Readings and labels whose other half never came", |site| count(site.unmatched)),
    ("wild_total", "Values screened out", |site| count(site.wild)),
    ("atoms", "Kernel points kept", |site| count(site.atoms as u64)),
    ("flagged", "Whether the site departs from its past while its neighbours do not", |site| {
        Some(site.flagged.into())
    }),
    ("frozen", "Whether learning is frozen", |site| Some(site.frozen.into())),
];
const LINK: [Metric<LinkReport>; 3] = [
    ("link_multiplier", "The price of the link's constraint", |link| link.multiplier),
    ("link_disagreement", "The recent disagreement with the neighbour", |link| link.disagreement),
    ("link_weight", "The weight that the neighbour has earned", |link| link.weight),
];
const PEER: [Metric<PeerReport>; 8] = [
    ("peer_up", "Whether the peer is heard and accepted", |peer| Some((peer.state == PeerState::Up).into())),
    ("peer_conflict", "Whether settings or names clash", |peer| Some(peer.reason.is_some().into())),
    ("peer_last_heard_seconds", "Time since the last accepted frame", |peer| peer.last_heard_seconds),
    ("peer_restarts", "Restarts seen", |peer| count(peer.restarts)),
    ("peer_received_total", "Messages taken in", |peer| count(peer.received)),
    ("peer_sent_total", "Messages sent", |peer| count(peer.sent)),
    ("peer_received_bytes_total", "Bytes received, without TLS and TCP", |peer| count(peer.bytes_received)),
    ("peer_sent_bytes_total", "Bytes sent, without TLS and TCP", |peer| count(peer.bytes_sent)),
];
const DROPS: [Metric<u64>; 1] =
    [("peer_dropped_total", "Messages and frames dropped", |drops| count(*drops))];

fn count(count: u64) -> Option<f64> {
    Some(count as f64)
}

pub(super) fn render(report: &Report) -> String {
    let mut out = String::new();
    let (sites, peers) = (report.sites.iter(), report.peers.iter());
    let links = sites.clone().flat_map(|site| {
        site.links.iter().map(|link| (labels([("site", &site.site), ("from", &link.from)]), link))
    });
    let drops: Vec<_> =
        peers.clone().flat_map(|peer| peer.drops.by_reason().map(|drops| (&peer.peer, drops))).collect();
    family(&mut out, &NODE, [(labels([("node", &report.node)]), report)]);
    family(&mut out, &SITE, sites.map(|site| (labels([("site", &site.site)]), site)));
    family(&mut out, &LINK, links);
    family(&mut out, &PEER, peers.map(|peer| (labels([("peer", &peer.peer)]), peer)));
    family(
        &mut out,
        &DROPS,
        drops.iter().map(|(peer, (reason, count))| (labels([("peer", peer), ("reason", reason)]), count)),
    );
    out
}

fn family<'a, T: 'a>(
    out: &mut String,
    metrics: &[Metric<T>],
    subjects: impl IntoIterator<Item = (String, &'a T)>,
) {
    let subjects: Vec<_> = subjects.into_iter().collect();
    for (name, meaning, value) in metrics {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        _ = writeln!(out, "# HELP halk_{name} {meaning}\n# TYPE halk_{name} {kind}");
        for (labels, value) in subjects.iter().filter_map(|(labels, subject)| Some((labels, value(subject)?)))
        {
            _ = writeln!(out, "halk_{name}{{{labels}}} {value}");
        }
    }
}

fn labels<const N: usize>(pairs: [(&str, &str); N]) -> String {
    let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    pairs.map(|(name, text)| format!("{name}=\"{}\"", escaped(text))).join(",")
}
