//! Gzip, JSON Lines, Parquet, frames and several files give the rows that one CSV file would.

use std::io::Write;

use halk_table::{Column, Frame};

use super::*;

const CSV: &str = "time,site,air.temp,sky,on,y\n\
                   2024-01-01T00:00:00Z,7,0.1,rain,true,1.5\n\
                   2024-01-01T00:00:00Z,8,,fog,false,2\n\
                   2024-01-01T01:00:00Z,7,-3e-7,,true,\n";

pub fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

pub const JSON_LINES: &str = r#"{"time": "2024-01-01T00:00:00Z", "site": 7, "air": {"temp": 0.1}, "sky": "rain", "on": true, "y": 1.5}
{"y": 2, "site": "8", "time": "2024-01-01T00:00:00Z", "air": {"temp": NaN}, "sky": "fog", "on": false}

{"time": "2024-01-01T01:00:00Z", "site": 7.0, "air": {"temp": -3e-7}, "on": true, "y": null}"#;

#[test]
fn gzip_is_unpacked_whole_or_refused() {
    let (start, end) = CSV.as_bytes().split_at(50);
    let packed = [gzip(start), gzip(end)].concat();
    assert_eq!(samples(&open(&packed, "")), samples(&open(CSV, "")));
    assert_fault(try_open(&packed[..packed.len() - 3], ""), &["t.csv", "gzip", "cut short"]);
}

#[test]
fn json_lines_may_nest_reorder_and_omit_keys() {
    assert_eq!(samples(&open(JSON_LINES, "")), samples(&open(CSV, "")));
    assert_fault(try_open("{\"x\": 1, \"y\": 2}\n{\"x\": 1,\n", ""), &["line 2", "JSON Lines"]);
    assert_eq!(samples(&open(format!("// export\n{JSON_LINES}"), "")), samples(&open(CSV, "")));
    assert_fault(try_open("[\n  {\"y\": 1}\n]\n", ""), &["line 1", "JSON array"]);
    let late_key = "{\"x\": 0.5, \"y\": 2}\n".repeat(1500) + "{\"z\": 4.5, \"y\": 3}\n";
    let table = open(late_key, "");
    assert_eq!(feature(&table, "z")[1499..], exact(&[NAN, 4.5]));
    assert_eq!(feature(&table, "x")[1499..], exact(&[0.5, NAN]));
}

#[test]
fn a_frame_gives_the_same_bits_as_csv() {
    const START: i64 = 1_704_067_200_000_000;
    let mut frame = Frame::default();
    let columns = [
        ("time", Column::Time(vec![START, START, START + 3_600_000_000])),
        ("site", Column::Integer(vec![7, 8, 7])),
        ("air.temp", Column::Float(vec![0.1, NAN, -3e-7])),
        ("sky", Column::Categorical { codes: vec![1, 0, -1], names: vec!["fog".into(), "rain".into()] }),
        ("on", Column::Text(["True", "False", "True"].map(String::from).into())),
        ("y", Column::Float(vec![1.5, 2.0, NAN])),
    ];
    columns.into_iter().for_each(|(name, column)| frame.push(name, column).unwrap());
    assert_fault(frame.push("short", Column::Float(vec![1.0])), &["\"short\"", "1 row"]);
    let (from_frame, from_text) = (Table::open(&[frame.into()], &options(""), None).unwrap(), open(CSV, ""));
    assert_eq!((from_frame.schema(), samples(&from_frame)), (from_text.schema(), samples(&from_text)));
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_from_pyarrow_gives_the_same_bits_as_csv() {
    let path = |name| format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"));
    for flags in ["", "--time day,clock"] {
        let read = |source| Table::open(&[source], &options(flags), None).unwrap();
        let expected = read(Source::path(path("types.csv")));
        assert_eq!(expected.schema().width(), 7);
        for name in ["snappy.parquet", "zstd-int96.parquet"] {
            for source in [Source::path(path(name)), Source::bytes(name, std::fs::read(path(name)).unwrap())]
            {
                let table = read(source);
                assert_eq!(
                    (table.schema(), samples(&table)),
                    (expected.schema(), samples(&expected)),
                    "{name}"
                );
                assert_says(table.notes(), &["lists are left out"]);
            }
        }
    }
    assert_fault(try_open(&std::fs::read(path("snappy.parquet")).unwrap()[..900], ""), &["Parquet"]);
}

fn files(named: &[(&str, &str)], flags: &str) -> Result<Table> {
    let sources: Vec<_> = named.iter().map(|(name, text)| Source::bytes(*name, text)).collect();
    Table::open(&sources, &options(flags), None)
}

#[test]
fn files_with_no_site_column_are_a_site_each() {
    let (north, south) = ("time,x,y\n1,.1,1.5\n2,.2,2\n", "Y;Time;X\n3;1;0,3\n4;2;0,4\n");
    let joined = open("time,site,x,y\n1,north,.1,1.5\n1,south,.3,3\n2,north,.2,2\n2,south,.4,4\n", "");
    for names in [["a/north.csv", "b/south.CSV.gz"], ["north/log.csv", "south/log.csv"]] {
        assert_eq!(samples(&files(&[(names[0], north), (names[1], south)], "").unwrap()), samples(&joined));
    }
    assert_eq!(files(&[("n.csv", north), ("s.csv", south)], "--site @none").unwrap().sites(), ["site"]);
}

#[test]
fn files_that_follow_each_other_are_one_site() {
    let months = [("feb.csv", "time,x,y\n3,.3,3\n"), ("jan.csv", "time,x,y\n1,.1,1.5\n2,.2,2\n")];
    let table = files(&months, "").unwrap();
    assert_eq!((table.site_rows(), labels(&table)), (&[3][..], exact(&[1.5, 2.0, 3.0])));
    assert_eq!(files(&months, "--site @file").unwrap().sites(), ["feb", "jan"]);
}

#[test]
fn files_need_not_have_the_same_features() {
    let table = files(&[("a.csv", "u,y\n.1,1.5\n"), ("b.csv", "v,y\n.2,2\n")], "").unwrap();
    assert_eq!((feature(&table, "u"), feature(&table, "v")), (exact(&[0.1, NAN]), exact(&[NAN, 0.2])));
    assert_says(table.warnings(), &["b.csv", "\"u\""]);
    assert_fault(files(&[("a.csv", "u,y\n1,2\n"), ("b.csv", "u,z\n1,2\n")], ""), &["b.csv", "\"y\""]);
    for order in [[0, 1], [1, 0]] {
        let mixed = [("a.csv", "time,u,y\n1,1,2\n"), ("b.csv", "u,y\n1,2\n")];
        assert_fault(files(&order.map(|file| mixed[file]), ""), &["time"]);
    }
}
