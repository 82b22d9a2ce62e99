//! Graphs from edges, from coordinates and from nothing.

use halk::{Blueprint, Graph, Settings, Source};

use crate::support::*;

fn graph(sites: &[&str], mut settings: Settings) -> halk::Result<Graph> {
    settings.table.features = vec!["f0".into()];
    Ok(Blueprint::declare(&settings, &sites.iter().map(|site| site.to_string()).collect::<Vec<_>>())?.graph)
}

#[test]
fn with_no_graph_a_few_sites_are_all_linked_and_many_get_degree_eight() {
    let names: Vec<_> = (0..17).map(|site| site.to_string()).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    assert_eq!(graph(&names[..16], settings("")).unwrap().links(), 16 * 15);
    assert_eq!(graph(&names, settings("neighbours=0")).unwrap().links(), 0);
    let [first, again, other] =
        ["seed=1", "seed=1", "seed=2"].map(|words| graph(&names, settings(words)).unwrap());
    assert!(first.sites().iter().all(|site| site.neighbours.len() == 8));
    assert!(first == again && first != other);
}

#[test]
fn a_reverse_row_gives_its_direction_its_own_tolerance() {
    let settings = with_edges(
        settings("method=halk tolerance=9"),
        "from,to,tolerance\ns0,s1,1\ns1,s0,2\ns1,s2,3\ns2,s3,\n",
    );
    let links = try_fit(&field(4, 3, 31), &settings).unwrap().summary.links;
    let found: Vec<_> = links
        .iter()
        .map(|link| format!("{}>{} {}", link.from, link.to, link.status.tolerance.unwrap()))
        .collect();
    assert_eq!(found, ["s0>s1 1", "s1>s0 2", "s1>s2 3", "s2>s1 3", "s2>s3 9", "s3>s2 9"]);
}

#[test]
fn a_mistyped_site_is_refused_with_both_names() {
    let mut placed = settings("");
    placed.graph.sites_table = Some(Source::bytes("sites.csv", "site,x,y\nT1,0,0\nT02,1,1\n"));
    for settings in [with_edges(settings(""), "from,to\nT1,T02\n"), placed] {
        let message = graph(&["T01", "T02"], settings).unwrap_err().to_string();
        assert!(
            message.contains("\"T1\"") && message.contains("\"T01\"") && message.contains("line 2"),
            "{message}"
        );
    }
}

#[test]
fn a_declared_site_may_first_appear_on_resuming_with_no_change_and_an_undeclared_one_joins() {
    let mut readings = field(3, 200, 32);
    readings.retain(|reading| reading.site != "s2" || reading.time >= 150);
    let declared = with_edges(settings(""), "from,to\ns0,s1\ns1,s2\n");
    let saved = try_fit(&readings[..250], &declared).unwrap().network.to_bytes().unwrap();
    let whole = try_fit(&readings, &declared).unwrap();
    for given in [&declared, &Settings::default()] {
        assert!(resume(&saved, &readings[250..], given).unwrap().said == whole.said[250..]);
    }

    let saved = fit(&readings[..250], "").network.to_bytes().unwrap();
    let joined = resume(&saved, &readings[250..], &Settings::default()).unwrap();
    assert_eq!(joined.summary.links.len(), 6);
    assert!(joined.error_from(&readings[250..], 180) < 0.25);
}
