//! The notes and warnings that a replay adds to those of its table.

use crate::{Blueprint, SiteSummary, Summary};

/// Counts that the summary reports only in words.
pub(crate) struct Findings {
    /// For each feature.
    pub wild_features: Vec<u64>,
    pub overlapping: u64,
    pub malformed: u64,
}

/// `1 row` or `3 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are. `None` if there are none.
fn listed(names: impl Iterator<Item = String>) -> Option<String> {
    listed_up_to(5, names)
}

fn listed_up_to(most: usize, names: impl Iterator<Item = String>) -> Option<String> {
    let names: Vec<_> = names.collect();
    let more = if names.len() > most { format!(" and {} more", names.len() - most) } else { String::new() };
    (!names.is_empty()).then(|| names[..names.len().min(most)].join(", ") + &more)
}

/// The warning for these counts of wild values, one for each feature.
pub(crate) fn on_wild_features(blueprint: &Blueprint, counts: &[u64]) -> Option<String> {
    let wild = blueprint.schema.feature_names().into_iter().zip(counts).filter(|(_, count)| **count > 0);
    let names = listed(wild.map(|(name, count)| format!("{count} in {name:?}")))?;
    Some(format!("infinite or wild values were treated as missing: {names}"))
}

pub(crate) fn add(summary: &mut Summary, blueprint: &Blueprint, found: &Findings) {
    let Summary { notes, warnings, sites, rows, links, .. } = summary;
    let sites_where = |test: &dyn Fn(&SiteSummary, &crate::Site) -> bool| {
        let both = sites.iter().zip(blueprint.graph.sites());
        listed(both.filter(|(summary, site)| test(summary, site)).map(|(_, site)| format!("{:?}", site.name)))
    };
    let columns = blueprint.schema.feature_columns().map(|name| format!("{name:?}"));
    notes.splice(..0, listed_up_to(40, columns).map(|names| format!("features: {names}")));
    if sites.len() > 1 {
        notes.push(blueprint.linking.clone());
    }
    if blueprint.settings.faults.any() {
        let faults = crate::Settings { faults: blueprint.settings.faults.clone(), ..Default::default() };
        notes.push(format!("these faults were rehearsed: {}", faults.flags().join(" ")));
    }
    let derived = blueprint.settings.learner.tolerance.is_none() && !blueprint.graph.has_tolerances();
    let tolerances: Vec<_> = links.iter().filter_map(|link| link.status.tolerance).collect();
    if derived && !tolerances.is_empty() {
        let mean = tolerances.iter().sum::<f64>() / tolerances.len() as f64;
        notes.push(format!(
            "no --tolerance was given, so each link derived one from its sites' errors: {} on average",
            crate::rounded(mean)
        ));
    }
    if let Some(names) = sites_where(&|summary, _| summary.rows == 0 && summary.state.learned == 0) {
        notes.push(format!("sites with no rows, which learn from their neighbours alone: {names}"));
    }

    let wanted_links = sites.len() > 1 && blueprint.settings.graph.neighbours != Some(0);
    if let Some(names) = sites_where(&|_, site| wanted_links && site.neighbours.is_empty()) {
        warnings.push(format!("sites that --sites or --edges do not link learn alone: {names}"));
    }
    warnings.extend(on_wild_features(blueprint, &found.wild_features));
    if rows.wild_labels > 0 {
        let labels = counted(rows.wild_labels, "label");
        warnings
            .push(format!("infinite, wild or out-of-bounds, and so neither learned nor scored: {labels}"));
    }
    if found.overlapping > 0 {
        let rows = counted(found.overlapping, "row");
        warnings.push(format!("earlier than what the model has already seen of the site, and so predicted but not learned: {rows}"));
    }
    if found.malformed > 0 {
        warnings.push(format!("dropped as malformed: {}", counted(found.malformed, "message")));
    }
    if let Some(names) = sites_where(&|summary, _| summary.state.flagged) {
        warnings.push(format!("check the sensors of sites that now depart from their own past while their neighbours do not: {names}"));
    }
}

/// A number to four significant digits, for people.
///
/// ```
/// assert_eq!([0.091_634, 18.8123, 101_325.4, 2e-9].map(halk::rounded), ["0.09163", "18.81", "101325", "2.000e-9"]);
/// ```
pub fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e9 => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}
