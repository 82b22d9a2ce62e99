//! However rows are cut into tables, or given one by one, they encode to the same bits.

use halk_table::{Cell, Row, Schema};

use super::*;

const HEADER: &str = "time,site,x,wd,sky,flag,y";
const FLAGS: &str = "--features x,wd,sky --cyclic wd=360 --categories sky --lags 1,3,x=2,sky=1 --where flag=1 \
                     --bounds x=:0.9 --missing -999 --task regress";

/// Rows in time order, with gaps, repeated times and sites that skip rounds.
fn random_rows(seed: u64, count: usize) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut time = 0;
    let mut row = || {
        time += u32::from(random.u8(..3) == 0);
        let mut number = || match random.u8(..12) {
            0 => String::new(),
            1 => "-999".into(),
            _ => random.f64().to_string(),
        };
        let (x, y) = (number(), number());
        let sky = ["rain", "fog", "NE", "", "4"][random.usize(..5)];
        format!(
            "{time},s{},{x},{},{sky},{},{y}",
            random.u8(..4),
            random.u16(..360),
            u8::from(random.u8(..6) > 0)
        )
    };
    (0..count).map(|_| row()).collect()
}

fn text(rows: &[String]) -> String {
    format!("{HEADER}\n{}\n", rows.join("\n"))
}

fn by_site(mut samples: Vec<Sample>) -> Vec<Sample> {
    samples.sort_by(|a, b| a.site.cmp(&b.site));
    samples
}

#[test]
fn stopping_anywhere_and_resuming_changes_nothing() {
    let rows = random_rows(1, 60);
    for (flags, delay) in [(FLAGS.to_owned(), 0), (FLAGS.to_owned(), 2), (format!("{FLAGS} --time @none"), 0)]
    {
        let whole = by_site(continued(&open(text(&rows), &flags), &mut Encoder::new(delay)));
        for cut in 2..rows.len() {
            let (first, mut encoder) = (open(text(&rows[..cut]), &flags), Encoder::new(delay));
            let mut parts = continued(&first, &mut encoder);
            let schema: Schema =
                serde_json::from_str(&serde_json::to_string(first.schema()).unwrap()).unwrap();
            let mut encoder: Encoder = postcard::from_bytes(&postcard::to_stdvec(&encoder).unwrap()).unwrap();
            let rest = [Source::bytes("rest.csv", text(&rows[cut..]))];
            parts.extend(continued(
                &Table::open(&rest, &TableOptions::default(), Some(&schema)).unwrap(),
                &mut encoder,
            ));
            assert_eq!(by_site(parts), whole, "cut at {cut} with {flags}");
        }
    }
}

fn fill(row: &mut Row, line: &str) {
    row.clear();
    for (name, cell) in HEADER.to_uppercase().split(',').zip(line.split(',')) {
        assert!(row.set(name, cell.parse().map_or(Cell::Text(cell), Cell::Number)).unwrap());
    }
    assert!(!row.set("battery", Cell::Integer(3)).unwrap());
}

fn sample(row: &Row) -> Sample {
    let (features, label) = (exact(row.features()), Exact(row.label()));
    Sample { round: row.round(), site: row.site().into(), features, label, learn: row.learn() }
}

#[test]
fn row_by_row_equals_the_table_and_peeking_changes_nothing() {
    let rows = random_rows(2, 300);
    for delay in [0, 3] {
        let (mut batched, mut single) = (Encoder::new(delay), Encoder::new(delay));
        let expected = continued(&open(text(&rows), FLAGS), &mut batched);
        let mut row = Row::new(&Schema::declare(&options(FLAGS)).unwrap());
        for (line, expected) in rows.iter().zip(expected) {
            fill(&mut row, line);
            single.peek(&mut row).unwrap();
            assert_eq!(sample(&row), expected);
            single.encode(&mut row).unwrap();
            assert_eq!(sample(&row), expected);
        }
        assert_eq!(single, batched);
    }
}

#[test]
fn a_label_revealed_later_is_a_lag_from_then_on() {
    let mut row = Row::new(&Schema::declare(&options("--lags 2")).unwrap());
    let mut encoder = Encoder::new(0);
    let mut encode = |encoder: &mut Encoder, time| {
        row.set_time(Cell::Integer(time)).unwrap();
        encoder.encode(&mut row).unwrap();
        row.clone()
    };
    let (mut first, mut second) = (encode(&mut encoder, 1), encode(&mut encoder, 2));
    second.set_label(Cell::Number(20.0)).unwrap();
    encoder.reveal(&second, second.round());
    assert_eq!(exact(encode(&mut encoder, 2).features()), exact(&[NAN, NAN]));
    assert_eq!(exact(encode(&mut encoder, 3).features()), exact(&[20.0, NAN]));
    first.set_label(Cell::Number(10.0)).unwrap();
    encoder.reveal(&first, first.round());
    assert_eq!(encode(&mut encoder, 4).features(), [20.0, 10.0]);
}

#[test]
fn a_single_row_is_refused_for_what_a_table_would_skip() {
    let mut row = Row::new(&Schema::declare(&options("--features x --site station --time ts")).unwrap());
    row.set("ts", Cell::Text("01/02/2024")).unwrap();
    assert_fault(Encoder::new(0).encode(&mut row), &["\"station\""]);
    row.set_site(Cell::Integer(4));
    assert_fault(Encoder::new(0).encode(&mut row), &["\"ts\"", "--time-format"]);
    row.set("ts", Cell::Missing).unwrap();
    assert_fault(Encoder::new(0).encode(&mut row), &["no time"]);
    assert_fault(Schema::declare(&options("")), &["--features"]);
}

#[test]
fn the_memory_of_lags_is_bounded() {
    let size = |rows| {
        let mut encoder = Encoder::new(2);
        continued(&open(text(&random_rows(3, rows)), FLAGS), &mut encoder);
        postcard::to_stdvec(&encoder).unwrap().len()
    };
    assert!(size(5_000) < 2 * size(100));
}

#[test]
fn a_table_too_long_for_memory_gives_the_same_rows_in_any_order() {
    let mut rows = random_rows(4, 90_000);
    let table = open(text(&rows), "--features x --missing -999");
    let in_order = samples(&table);
    let written =
        |row: &String| row.split(',').nth(2).unwrap().parse().ok().filter(|&x| x != -999.0).unwrap_or(NAN);
    assert!(in_order.iter().zip(&rows).all(|(sample, row)| sample.features == [Exact(written(row))]));
    assert_eq!(in_order.len(), rows.len());

    let (mut encoder, mut batch, mut last_round) = (Encoder::new(0), Batch::default(), None);
    let mut batches = table.batches(&mut encoder).unwrap();
    while batches.fill(&mut batch).unwrap() {
        assert!(batch.len() < 5_000 && last_round < Some(batch.rounds[0]));
        last_round = batch.rounds.last().copied();
    }

    rows.sort_by_cached_key(|row| row.split(',').nth(1).map(String::from));
    let grouped = samples(&open(text(&rows), "--features x --missing -999"));
    assert!(grouped.is_sorted_by_key(|sample| sample.round));
    assert!(by_site(grouped) == by_site(in_order));
}

/// The schema and encoder of the first release, which every later one must read.
#[test]
fn saved_state_keeps_its_form() {
    let (table, mut encoder) = (open(text(&random_rows(5, 20)), FLAGS), Encoder::new(1));
    continued(&table, &mut encoder);
    assert_eq!(&serde_json::from_str::<Schema>(include_str!("../data/schema.json")).unwrap(), table.schema());
    assert_eq!(postcard::from_bytes::<Encoder>(include_bytes!("../data/encoder.postcard")).unwrap(), encoder);
}

#[test]
fn a_name_as_the_schema_has_it_wins_over_one_in_another_case() {
    let mut row = Row::new(&Schema::declare(&options("--features T,p,P --where SITE=a")).unwrap());
    for cells in [[("T", 1), ("t", 2), ("p", 3)], [("p", 3), ("t", 2), ("T", 1)]] {
        row.clear();
        row.set("site", Cell::Text("a")).unwrap();
        cells.into_iter().for_each(|(name, value)| _ = row.set(name, Cell::Integer(value)).unwrap());
        Encoder::new(0).encode(&mut row).unwrap();
        assert_eq!((exact(row.features()), row.learn()), (exact(&[NAN, 3.0, 1.0]), true));
    }
}
