//! Times in their many forms, and the order of rounds.

use super::*;

const SECOND: i64 = 1_000_000;
/// 2013-06-30T14:05:00Z, by `date -u +%s`.
const INSTANT: i64 = 1_372_601_100 * SECOND;
const MIDNIGHT: i64 = INSTANT - (14 * 60 + 5) * 60 * SECOND;

fn with_times(times: &[&str]) -> String {
    times
        .iter()
        .enumerate()
        .fold("time\tx\ty\n".into(), |text, (row, time)| format!("{text}{time}\t0.5\t{row}.5\n"))
}

fn rounds(table: &Table) -> Vec<i64> {
    samples(table).iter().map(|sample| sample.round).collect()
}

#[test]
fn each_form_gives_the_same_instant() {
    let instants = [
        "2013-06-30T14:05:00Z",
        "2013-06-30 14:05",
        "2013-06-30T19:35:00+05:30",
        "2013-06-30 10:05:00.000-0400",
        "2013-06-30 14:05:00 UTC",
        "2013-06-30 16:05:00 +0200",
        "20130630T140500Z",
        "2013/6/30 14:05:00",
        "30/06/2013 14:05",
        "30.06.2013, 14:05",
        "6/30/13 2:05 PM",
        "30-Jun-2013 14:05:00",
        "June 30, 2013 2:05pm",
    ];
    let days = ["2013-06-30", "6/30/13", "30 June 2013", "2013-06-29 24:00", "6/30/2013 12:00 AM"];
    for (times, expected) in [(&instants[..], INSTANT), (&days[..], MIDNIGHT)] {
        for time in times {
            assert_eq!(rounds(&open(with_times(&[time]), "")), [expected], "{time}");
        }
    }
    assert_eq!(rounds(&open(with_times(&["1372601100"]), "--time-format %s")), [INSTANT]);
    assert_eq!(rounds(&open(with_times(&["300613-1405"]), "--time-format %d%m%y-%H%M")), [INSTANT]);
    assert_eq!(rounds(&open(with_times(&["2013-06"]), "")), [MIDNIGHT - 29 * 86_400 * SECOND]);
}

#[test]
fn a_time_may_be_spread_over_columns() {
    for (columns, cells, flags) in [
        ("year,month,day,hour,minute", "2013,6,30,14,5", "--time year,month,day,hour,minute"),
        ("day,month,year,hour,minute", "30,6.0,13,14,5", "--time day,month,year,hour,minute"),
        ("a,b,c,d,e", "2013,6,30,14,5", "--time a,b,c,d,e"),
        ("year,doy,hhmm", "2013,181,1405", "--time year,doy,hhmm"),
        ("DATE,TIME", "20130630,1405", ""),
        ("Date,Time", "30/06/2013,14:05:00", ""),
        ("date,time", "2013-06-30,2013-06-30T14:05:00", ""),
        ("d,t", "2013-06-30 00:00:00,140500", "--time d,t"),
    ] {
        let table = open(format!("{columns},x,y\n{cells},0.5,2\n"), flags);
        assert_eq!(rounds(&table), [INSTANT], "{cells}");
        assert_eq!(table.schema().feature_names(), ["x"]);
    }
    assert_fault(try_open("month,day,x,y\n1,2,3,4\n", "--time month,day,x"), &["--time"]);
}

#[test]
fn the_whole_column_settles_day_and_month() {
    let spelled =
        |table: &Table| rounds(table).iter().map(|&key| table.schema().time_text(key)).collect::<Vec<_>>();
    let day_first = open(with_times(&["01/02/2024", "02/01/2024", "13/02/2024"]), "");
    assert_eq!(spelled(&day_first), ["2024-01-02T00:00:00", "2024-02-01T00:00:00", "2024-02-13T00:00:00"]);
    assert_eq!(labels(&day_first), exact(&[1.5, 0.5, 2.5]));
    assert_says(day_first.notes(), &["day first"]);
    assert_eq!(
        labels(&open(with_times(&["01/02/2024", "02/01/2024", "02/13/2024"]), "")),
        exact(&[0.5, 1.5, 2.5])
    );

    let open_question = with_times(&["01/02/2024", "02/01/2024"]);
    assert_fault(try_open(&open_question, ""), &["line 2", "01/02/2024", "--time-format"]);
    assert_eq!(labels(&open(&open_question, "--time-format day-first")), exact(&[1.5, 0.5]));
    assert_eq!(labels(&open(&open_question, "--time-format month-first")), exact(&[0.5, 1.5]));
    assert_fault(
        try_open(with_times(&["13/02/2024", "02/13/2024"]), ""),
        &["line 2", "line 3", "--time-format"],
    );

    let later = [Source::bytes("later.csv", with_times(&["01/03/2024"]))];
    let resumed = Table::open(&later, &options(""), Some(day_first.schema())).unwrap();
    assert_eq!(spelled(&resumed), ["2024-03-01T00:00:00"]);
}

#[test]
fn numbers_sort_as_numbers_and_equal_times_keep_their_order() {
    let table = open(with_times(&["10", "9", "-1.5", "9.0", "-20", "0", "9"]), "");
    assert_eq!(labels(&table), exact(&[4.5, 2.5, 5.5, 1.5, 3.5, 6.5, 0.5]));
    let spelled: Vec<_> = rounds(&table).iter().map(|&key| table.schema().time_text(key)).collect();
    assert_eq!(spelled, ["-20", "-1.5", "0", "9", "9", "9", "10"]);
}

#[test]
fn with_no_time_each_site_counts_its_rows() {
    let table = open("site,x,y\na,.1,1\na,.2,2\nb,.3,3\nb,.4,4\na,.5,5\n", "");
    assert_eq!(rounds(&table), [0, 0, 1, 1, 2]);
    assert_eq!(labels(&table), exact(&[1.0, 3.0, 2.0, 4.0, 5.0]));
}

#[test]
fn rows_with_no_site_or_time_are_skipped_and_counted() {
    let table = open("time,site,x,y\n1,a,.1,1\n,a,.2,2\n2,,.3,3\nsoon,a,.4,4\n3,NA,.5,5\n4,a,.6,6\n", "");
    assert_eq!((table.counts().read, table.counts().no_site, table.counts().no_time), (6, 2, 2));
    assert_eq!(labels(&table), exact(&[1.0, 6.0]));
    assert_says(table.warnings(), &["2 rows with no site", "line 4"]);
    assert_says(table.warnings(), &["1 row with no time", "line 3"]);
    assert_says(table.warnings(), &["\"soon\"", "line 5"]);
    assert_fault(try_open("time,site,x,y\n1,,2,3\n", ""), &["no row has a site", "--site"]);
}

#[test]
fn times_that_cannot_order_the_rows_are_refused() {
    assert_fault(try_open(with_times(&["week 1", "week 2"]), ""), &["line 2", "week 1", "--time-format"]);
    assert_fault(try_open(with_times(&["23:30", "00:30"]), ""), &["no date", "--time"]);
    assert_eq!(labels(&open(with_times(&["9:30", "10:30"]), "")), exact(&[0.5, 1.5]));
}
