//! A file as people save it gives the same rows as a clean one.

use super::*;

const CLEAN: &str = "time,site,wind_speed,pressure,y\n\
                     2024-01-13T00:00:00,a,1.5,1012.5,10\n\
                     2024-01-13T00:00:00,b,,1013,-0.25\n\
                     2024-01-13T01:00:00,a,2.125,998,\n\
                     2024-01-13T01:00:00,b,3,1001.25,7\n";

fn by_line(change: impl Fn(&str) -> String) -> String {
    CLEAN.lines().map(|line| change(line) + "\n").collect()
}

fn with_line(at: usize, extra: &str) -> String {
    let mut lines: Vec<_> = CLEAN.lines().collect();
    lines.insert(at, extra);
    lines.join("\n") + "\n"
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn the_clean_file_gives_its_values() {
    let table = open(CLEAN, "");
    assert_eq!(table.schema().feature_names(), ["pressure", "wind_speed"]);
    assert_eq!(feature(&table, "pressure"), exact(&[1012.5, 1013.0, 998.0, 1001.25]));
    assert_eq!(feature(&table, "wind_speed"), exact(&[1.5, NAN, 2.125, 3.0]));
    assert_eq!(labels(&table), exact(&[10.0, -0.25, NAN, 7.0]));
    assert_eq!((table.sites(), table.site_rows()), (&["a", "b"].map(String::from)[..], &[2, 2][..]));
    assert!(table.notes().is_empty() && table.warnings().is_empty());
}

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    let header = CLEAN.lines().next().unwrap();
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let quoted =
        |separator: &str| by_line(|line| format!("\"{}\"", line.replace(',', &format!("\"{separator}\""))));
    let texts = [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(",,", ",NA,").replace(",\n", ",NA\n").replace(',', "   "),
        european.replace(';', "\t"),
        european.replace(";10", ";1.0").replace(";1.0\n", ";10\n"),
        european.replace(";1012", ";1\u{a0}012"),
        format!("sep=;\n{european}"),
        european,
        CLEAN.replace("1012.5", "\"1,012.5\"").replace("1013", "\"1,013\""),
        CLEAN.replace("1.5", "１.５").replace("-0.25", "\u{2212}2.5E-1").replace(",7", ",+7.0"),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        CLEAN.replace(',', "  , "),
        CLEAN.replace(",a,", ",a\0\0,"),
        quoted(","),
        quoted(" , "),
        CLEAN.replace(header, "TIME,Site,Wind Speed,Pressure ,Y"),
        by_line(|line| line.rsplit(',').collect::<Vec<_>>().join(",")),
        by_line(|line| format!("{line},")),
        format!("# {CLEAN}"),
        format!("```csv\n{CLEAN}```\n"),
        with_line(0, "Mast readings; \"January, y\n").replace("\"January, y", "January, 2024"),
        with_line(0, "# a 5\" probe, at time 0\n# site,time,y"),
        with_line(0, "Exported,2024-02-01,,,\nRows,4,,,\n,,,,"),
        with_line(0, ",,weather,weather,output"),
        with_line(1, ",,m/s,hPa,kW"),
        with_line(1, "TS,,m/s,hPa,1\n,,Avg,Smp,Avg"),
        with_line(3, "\n   \n,,,,"),
        with_line(3, "# the probe was cleaned, twice"),
        with_line(3, header),
        with_line(5, "Total,,6.625,4024.75,16.75"),
        with_line(5, "END_DATA"),
        format!("{CLEAN}2024-01-13T02:00:00,a,4"),
        CLEAN.replace(",,", ",NaN,").replace(",\n", ",null\n"),
    ];
    let marked = format!("\u{feff}{CLEAN}");
    let wide = [utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes)];
    let expected = samples(&open(CLEAN, ""));
    for content in texts.into_iter().map(String::into_bytes).chain(wide) {
        let shown = String::from_utf8_lossy(&content);
        let table = try_open(&content, "").unwrap_or_else(|error| panic!("{error} in\n{shown}"));
        assert_eq!((samples(&table), table.counts().read), (expected.clone(), 4), "{shown}");
    }
}

#[test]
fn another_encoding_needs_its_flag() {
    let latin = b"site,x,y\nBern,1,2\nZ\xfcrich,3,4\n";
    assert_fault(try_open(latin, ""), &["t.csv, line 3", "--encoding"]);
    assert_eq!(open(latin, "--encoding latin-1").sites(), ["Bern", "Zürich"]);
    assert_fault(try_open(latin, "--encoding klingon"), &["--encoding", "klingon"]);
    let unmarked = utf16(CLEAN, u16::to_le_bytes);
    assert_fault(try_open(&unmarked, ""), &["--encoding utf-16le"]);
    assert_eq!(samples(&open(&unmarked, "--encoding utf-16le")), samples(&open(CLEAN, "")));
}

#[test]
fn a_number_that_reads_two_ways_needs_its_flag() {
    let text = "x\ty\n1,234\t5\n2,500\t6\n";
    assert_fault(try_open(text, ""), &["line 2, column \"x\"", "1,234", "--decimal"]);
    let late = format!("x\ty\n{}1,234\t5\n", "1\t5\n".repeat(300_000));
    assert_fault(try_open(late, ""), &["line 300002, column \"x\""]);
    assert_eq!(feature(&open(text, "--decimal comma"), "x"), exact(&[1.234, 2.5]));
    assert_eq!(feature(&open(text, "--decimal point"), "x"), exact(&[1234.0, 2500.0]));
}

#[test]
fn each_column_may_have_its_own_decimal_mark() {
    let table = open("a;b;y\n1,5;40.692;1\n1.250;40.64;2,5\n", "");
    assert_eq!(feature(&table, "a"), exact(&[1.5, 1250.0]));
    assert_eq!(feature(&table, "b"), exact(&[40.692, 40.64]));
}

#[test]
fn one_site_may_be_spelled_in_several_ways() {
    let table = open("site,x,y\nZu\u{308}rich,1,2\nZürich,2,3\n7.0,3,4\n7,4,5\n007,5,6\n", "");
    assert_eq!(table.sites(), ["007", "7", "Zürich"]);
    assert_says(open("site,x,y\nJFK,1,2\njfk,2,3\n", "").warnings(), &["\"JFK\"", "\"jfk\""]);
}

#[test]
fn an_unfinished_row_is_left_out_with_a_warning() {
    let table = open(format!("{CLEAN}2024-01-13T02:00:00,a,4"), "");
    assert_says(table.warnings(), &["t.csv", "line 6", "too few cells"]);
    assert!(open(with_line(5, "END_DATA"), "").warnings().is_empty());
}

#[test]
fn damage_is_refused_with_its_line() {
    let ragged = with_line(2, "2024-01-13T00:00:00,c,1,5,1000,3").replace('\n', "\r\n");
    assert_fault(try_open(ragged, ""), &["t.csv, line 3", "6 cells", "has 5"]);
    assert_fault(try_open(with_line(4, "2024-01-13T00:00:00,c,1"), ""), &["line 5", "3 cells"]);
    assert_fault(try_open(with_line(2, "2024-01-13T00:00:00,\"c,1,2,3"), ""), &["line 3", "never closes"]);
    assert_fault(try_open("site,x,y\n\"a\nb\",1,2\nc,1\nd,1,2\n", ""), &["line 4"]);
    assert_fault(try_open(" \n\n", ""), &["t.csv", "empty"]);
    assert_fault(try_open("x,y\n", ""), &["no rows"]);
    assert_fault(try_open(b"PK\x03\x04 and so on", ""), &["spreadsheet", "CSV"]);
    assert_fault(Table::open(&[Source::path("no/such.csv")], &options(""), None), &["such.csv"]);
}
