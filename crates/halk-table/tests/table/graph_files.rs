//! The sites and edges files.

use halk_table::{Coordinates, Edge, Geometry, nearest_name, read_edges, read_sites};

use super::*;

fn sites(text: &str) -> Result<Coordinates> {
    read_sites(&Source::bytes("sites.csv", text), &options(""))
}

fn edges(text: &str) -> Result<Vec<Edge>> {
    read_edges(&Source::bytes("edges.csv", text), &options(""))
}

#[test]
fn sites_are_read_as_forgivingly_as_data() {
    let read =
        sites("Masts\r\nLongitude;Latitude;Site;Height\r\n-74,1;40,692;b;3\r\n8;47;a;4\r\n8;47;a;5\r\n")
            .unwrap();
    let rows: Vec<_> =
        read.sites.iter().map(|site| (site.site.as_str(), site.position, site.place.line)).collect();
    assert_eq!(rows, [("a", [47.0, 8.0], Some(4)), ("b", [40.692, -74.1], Some(3))]);
    assert_eq!(
        (read.geometry, sites("site,x,y\na,500,1e6\n").unwrap().geometry),
        (Geometry::Sphere, Geometry::Plane)
    );
}

#[test]
fn a_wrong_position_is_refused_with_its_place() {
    assert_fault(sites("site,lat,lon\na,116.4,39.9\n"), &["sites.csv, line 2, column \"lat\"", "116.4"]);
    assert_fault(sites("site,x,y\na,1,\n"), &["line 2, column \"y\"", "missing"]);
    assert_fault(sites("site,x,y\na,1,2\na,1,3\n"), &["line 3", "line 2", "\"a\""]);
    assert_fault(sites("site,lat,lom\na,1,2\n"), &["\"lon\"", "did you mean \"lom\""]);
    assert_fault(sites("site,x,y\n"), &["no sites"]);
}

#[test]
fn edges_may_have_tolerances() {
    let read = edges("From\tTo\tTolerance\na\tb\t0,5\nb\t1.0\t\n").unwrap();
    let rows: Vec<_> =
        read.iter().map(|edge| (edge.from.as_str(), edge.to.as_str(), edge.tolerance)).collect();
    assert_eq!(rows, [("a", "b", Some(0.5)), ("b", "1", None)]);
    assert_fault(edges("from,to,tolerance\na,b,-1\n"), &["line 2, column \"tolerance\""]);
    assert_fault(edges("from,to,tolerence\na,b,1\n"), &["\"tolerence\""]);
    assert_fault(edges("from,to\na,a\n"), &["line 2", "itself"]);
    assert_fault(edges("from,to\na,\n"), &["line 2, column \"to\""]);
    assert_fault(edges("a,b\nb,c\n"), &["\"from\""]);
}

#[test]
fn no_edge_is_mistaken_for_a_row_of_units() {
    assert_eq!(edges("from,to\nhub,mast\n1,2\n2,3\n3,4\n").unwrap().len(), 4);
    assert_eq!(edges("from,to,tolerance\n,,m2\na,b,1\nb,c").unwrap().len(), 2);
    assert_fault(edges("from,to,tolerance\na,b,about 1\nc,d,1\n"), &["line 2", "about 1"]);
    assert_fault(edges("from,to\na,b\nc"), &["line 3"]);
}

#[test]
fn the_nearest_name_is_a_likely_slip() {
    let names = ["T01", "T11", "pressure", "wind_speed"];
    for (typed, expected) in
        [("t1", Some("T01")), ("presure", Some("pressure")), ("wind", Some("wind_speed")), ("rain", None)]
    {
        assert_eq!(nearest_name(typed, names), expected);
    }
}
