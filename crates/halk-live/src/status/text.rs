//! A report for people.

use std::fmt::Write;

use super::report::Report;
use crate::names::printable;

pub(super) fn render(report: &Report) -> String {
    let Report { node, running, metrics, input, sites, peers } = report;
    let mut out = format!("Node {} is {}.\n", printable(node), if *running { "running" } else { "stopped" });
    if let Some(metrics) = metrics {
        let state = if input.connected { "connected" } else { "not connected" };
        _ = writeln!(
            out,
            "Input: {state}; {} refused, {} answers unpublished.\nMetrics: {metrics}",
            input.refused, input.unpublished
        );
    }
    let number = |value: Option<f64>| value.map_or("-".into(), |value| format!("{value:.4}"));
    let site_rows = sites.iter().map(|site| {
        let health = match (site.flagged, site.frozen) {
            (true, true) => "flagged, frozen",
            (true, false) => "flagged",
            (false, true) => "frozen",
            (false, false) => "ok",
        };
        let counts = [
            site.readings,
            site.learned,
            site.waiting as u64,
            site.repeats,
            site.late,
            site.wild,
            site.atoms as u64,
        ];
        [site.site.clone()]
            .into_iter()
            .chain(counts.map(|count| count.to_string()))
            .chain([health.into()])
            .collect()
    });
    table(
        &mut out,
        &["site", "readings", "learned", "waiting", "repeats", "late", "wild", "atoms", "health"],
        site_rows,
    );
    let link_rows = sites.iter().flat_map(|site| {
        site.links.iter().map(|link| {
            let numbers = [link.disagreement, link.tolerance, link.multiplier, link.weight].map(number);
            [link.from.clone(), site.site.clone()].into_iter().chain(numbers).collect()
        })
    });
    table(&mut out, &["link from", "to", "disagreement", "tolerance", "multiplier", "weight"], link_rows);
    let peer_rows = peers.iter().map(|peer| {
        let drops = peer.drops.by_reason().into_iter().filter(|(_, count)| *count > 0);
        let drops: Vec<_> = drops.map(|(reason, count)| format!("{count} {reason}")).collect();
        vec![
            peer.peer.clone(),
            peer.state.to_string(),
            peer.last_heard_seconds.map_or("never".into(), |seconds| format!("{seconds:.1} s ago")),
            peer.received.to_string(),
            peer.sent.to_string(),
            peer.restarts.to_string(),
            if drops.is_empty() { "none".into() } else { drops.join(", ") },
        ]
    });
    table(&mut out, &["peer", "state", "last heard", "received", "sent", "restarts", "drops"], peer_rows);
    for (peer, reason) in peers.iter().filter_map(|peer| Some((&peer.peer, peer.reason.as_ref()?))) {
        _ = writeln!(out, "{}: {}", printable(peer), printable(reason));
    }
    out
}

fn table(out: &mut String, header: &[&str], rows: impl Iterator<Item = Vec<String>>) {
    let mut rows: Vec<Vec<_>> = rows.map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    if rows.is_empty() {
        return;
    }
    rows.insert(0, header.iter().map(|&name| name.into()).collect());
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    out.push('\n');
    for row in &rows {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        _ = writeln!(out, "{}", cells.join("  ").trim_end());
    }
}
