//! Tables past the limits are refused.

use halk_table::limits;

use super::*;

fn wide(columns: usize) -> String {
    let names: String = (0..columns).map(|column| format!("x{column},")).collect();
    format!("{names}y\n{}2.5\n", "0.5,".repeat(columns))
}

#[test]
fn too_wide_a_table_is_refused() {
    assert_eq!(open(wide(limits::FEATURES), "").schema().width(), limits::FEATURES);
    assert_fault(try_open(wide(limits::FEATURES + 1), ""), &["--features", "limit is 1024"]);
    assert_eq!(open(wide(limits::COLUMNS - 1), "--features x7").schema().width(), 1);
    assert_fault(try_open(wide(limits::COLUMNS), "--features x7"), &["10000 columns"]);
    assert_fault(try_open("x,y\n1,2\n", "--lags 5000"), &["limit is 1024"]);
}

#[test]
fn too_long_a_line_or_name_is_refused() {
    let long = "a".repeat(limits::LINE_BYTES + 1);
    assert_fault(try_open(format!("x,y\n1,2\n{long},3\n"), ""), &["line 3", "1 MiB"]);
    let unclosed = "1,2\n".repeat(limits::LINE_BYTES);
    assert_fault(try_open(format!("x,y\n1,2\n\"{unclosed}"), ""), &["line 3", "never closes"]);
    assert_fault(try_open(format!("site,x,y\n{},1,2\n", &long[..2_000]), ""), &["line 2", "1024 bytes"]);
}

#[test]
fn too_many_classes_are_refused() {
    let with =
        |classes| (0..classes).fold("x,y\n".to_owned(), |text, class| text + &format!("0.5,c{class}\n"));
    assert_eq!(open(with(limits::CLASSES), "").classes().len(), limits::CLASSES);
    assert_fault(try_open(with(limits::CLASSES + 1), ""), &["256 classes", "--task"]);
}

#[test]
fn a_file_that_unpacks_without_end_is_refused() {
    let blank = formats::gzip(format!("{}\n", " ".repeat(8_191)).repeat(128).as_bytes());
    let packed = [formats::gzip(b"x,y\n1,2\n"), blank.repeat(200)].concat();
    assert_fault(try_open(packed, ""), &["500 times its size"]);
}

#[test]
fn too_many_sites_are_refused() {
    let text =
        (0..=limits::SITES).fold("site,x,y\n".to_owned(), |text, site| text + &format!("{site},.5,2\n"));
    assert_fault(try_open(text, ""), &[&format!("line {}", limits::SITES + 2), "100000 sites"]);
}
