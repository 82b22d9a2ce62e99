//! Seeded random tables. `HALK_FUZZ_CASES` makes the runs longer.

use fastrand::Rng;
use halk_table::{Cell, Echo, Row, Schema, read_edges, read_sites};

use super::*;

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("HALK_FUZZ_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

const PIECES: [&str; 30] = [
    ",",
    ";",
    "\t",
    " ",
    "\"",
    "\n",
    "\r",
    "\r\n",
    "#",
    "\0",
    "-",
    ".",
    ":",
    "/",
    "e",
    "T",
    "%",
    "é",
    "\u{feff}",
    "NA",
    "inf",
    "1e999",
    "99999999999999999999",
    "-9999",
    "0",
    "13",
    "{",
    "}",
    "site",
    "Total",
];

fn mutate(original: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..6) {
        let start = random.usize(..=bytes.len());
        let end = (start + random.usize(..6)).min(bytes.len());
        let replacement = match random.u8(..10) {
            0 => vec![random.u8(..); end - start],
            1 => bytes[random.usize(..=start)..start].to_vec(),
            2 => Vec::new(),
            _ => PIECES[random.usize(..PIECES.len())].into(),
        };
        bytes.splice(start..end, replacement);
    }
    bytes
}

/// A table is either refused as the user's fault, or keeps every promise of the interface.
fn check(content: &[u8], flags: &str) -> bool {
    let table = match try_open(content, flags) {
        Ok(table) => table,
        Err(error) => {
            assert!(error.is_bad_input() && !error.to_string().contains(char::is_control), "{error:?}");
            return false;
        }
    };
    let samples = samples(&table);
    assert_eq!(samples.len() as u64, table.counts().kept());
    assert_eq!(table.site_rows().iter().sum::<u64>(), table.counts().kept());
    assert!(samples.is_sorted_by_key(|sample| sample.round) && table.sites().is_sorted());
    assert_eq!(table.schema().feature_names().len(), table.schema().width());
    let output = predictions::written(&table, Echo::TimeSiteObserved);
    let rows = csv::Reader::from_reader(output.as_bytes()).into_records().map(|row| row.unwrap());
    assert_eq!(rows.count() as u64, table.counts().read);
    true
}

#[test]
fn damaged_text_is_read_or_refused() {
    let originals = [
        (
            "time,site,x,wd,y\n2024-01-01T00:00:00Z,a,1.5,N,3\n2024-01-01 01:00+01:00,\"b\",,SE,4\n",
            "--lags 2",
        ),
        (
            "# log\nDate;Time;lat;lon;y\n;;deg;deg;C\n13/1/24;1:05 PM;1,5;1.234,5;1\n14/1/24;0953;2;3;0\n",
            "--calendar hour",
        ),
        (
            "year,month,day,hour,x,y\n2013,3,1,0,9,up\n2013,3,1,24,4,down\n",
            "--time year,month,day,hour --where x<5",
        ),
        ("time\tx\ty\n1372601100\t1\t2\n1372601160\t3\t4\n", "--time-format %s --cyclic x=7"),
        ("site,x,y,from,to,tolerance\na,1,2,a,b,0.5\nb,3,4,b,c,\n", "--bounds x=0:2"),
        (formats::JSON_LINES, ""),
    ];
    let mut accepted = 0;
    for seed in seeds(6_000) {
        let mut random = Rng::with_seed(seed);
        let (original, flags) = originals[random.usize(..originals.len())];
        let content = mutate(original.as_bytes(), &mut random);
        let outcome = std::panic::catch_unwind(|| {
            let source = Source::bytes("t.csv", &content);
            _ = (
                read_sites(&source, &TableOptions::default()),
                read_edges(&source, &TableOptions::default()),
            );
            check(&content, flags)
        });
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed}: {}", content.escape_ascii())));
    }
    assert!(accepted * 10 > seeds(6_000).end, "only {accepted} cases got past the reader");
}

#[cfg(feature = "parquet")]
#[test]
fn damaged_parquet_is_read_or_refused() {
    for seed in seeds(1_000) {
        let mut random = Rng::with_seed(seed);
        let mut content = include_bytes!("../data/snappy.parquet").to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..content.len());
            content[at] = random.u8(..);
        }
        check(&content, "");
    }
}

#[test]
fn damaged_saved_state_is_used_or_refused() {
    let (schema, encoder) =
        (include_bytes!("../data/schema.json"), include_bytes!("../data/encoder.postcard"));
    let source =
        [Source::bytes("t.csv", "time,site,x,wd,sky,flag,y\n9,s1,.5,10,fog,1,2\n10,s1,.5,10,fog,1,2\n")];
    let mut used = 0;
    for seed in seeds(4_000) {
        let mut random = Rng::with_seed(seed);
        let mut either =
            |bytes: &[u8], which| if seed % 2 == which { mutate(bytes, &mut random) } else { bytes.into() };
        let Ok(schema) = serde_json::from_slice::<Schema>(&either(schema, 0)) else { continue };
        let Ok(mut encoder) = postcard::from_bytes::<Encoder>(&either(encoder, 1)) else { continue };
        let mut row = Row::new(&schema);
        row.set_site(Cell::Text("s1"));
        if row.set("time", Cell::Integer(8)).and_then(|_| encoder.encode(&mut row)).is_ok() {
            assert_eq!(row.features().len(), schema.width());
        }
        if let Ok(table) = Table::open(&source, &TableOptions::default(), Some(&schema)) {
            used += continued(&table, &mut encoder).len();
        }
    }
    assert!(used > 0);
}

#[test]
fn cells_written_by_the_csv_crate_come_back() {
    for seed in seeds(40) {
        let mut random = Rng::with_seed(seed);
        let mut writer = csv::WriterBuilder::new()
            .delimiter(b",;\t|"[random.usize(..4)])
            .terminator([csv::Terminator::CRLF, csv::Terminator::Any(b'\n')][random.usize(..2)])
            .quote_style([csv::QuoteStyle::Necessary, csv::QuoteStyle::Always][random.usize(..2)])
            .from_writer(Vec::new());
        writer.write_record(["site", "x", "y"]).unwrap();
        // Some tables are long enough for quoted cells to straddle the reader's blocks.
        let rows: Vec<_> = (0..if seed % 20 == 0 { 20_000 } else { 20 })
            .map(|_| {
                let inside: String = (0..3).map(|_| PIECES[random.usize(..9)]).collect();
                let number = Some(f64::from_bits(random.u64(..))).filter(|number| number.is_finite());
                (format!("<{inside}>"), number.unwrap_or(0.5))
            })
            .collect();
        rows.iter().for_each(|(site, y)| writer.write_record([site, "0.5", &format!("{y:e}")]).unwrap());
        let table = open(writer.into_inner().unwrap(), "");
        let mut input = table.input_rows();
        for (site, y) in &rows {
            let row = input.next_row().unwrap().unwrap();
            assert_eq!((row.site, row.observed), (site.as_str(), Cell::Number(*y)), "seed {seed}");
        }
        assert_eq!(input.next_row().unwrap(), None);
    }
}

/// Long files take another path through the reader, which odd lines must not derail.
#[test]
fn odd_lines_in_a_long_file_change_neither_values_nor_line_numbers() {
    const ODD: [&str; 7] = ["", "  ", ";;", "# note", "#1;2\n#3", "site;x;y", " ; ;\t"];
    for seed in seeds(6) {
        let mut random = Rng::with_seed(seed);
        let usual_end = ["\n", "\r\n", "\r"][seed as usize % 3];
        let (mut text, mut lines, mut expected) = (format!("site;x;y{usual_end}"), 1, Vec::new());
        for _ in 0..50_000 {
            let (x, y) = (f64::from(random.i32(-2_000..2_000)) / 8.0, random.f64());
            let site = if random.u16(..5_000) == 0 { "\"a\"" } else { "a" };
            let end = if random.u16(..5_000) == 0 { ["\r\n", "\r"][random.usize(..2)] } else { usual_end };
            if random.u16(..2_000) == 0 {
                let odd = ODD[random.usize(..ODD.len())];
                text += &format!("{odd}\r\n");
                lines += 1 + odd.matches('\n').count();
            }
            text += &format!("{site};{x};{y}{end}").replace('.', [".", ","][seed as usize % 2]);
            lines += 1;
            expected.push((Exact(x), Exact(y)));
        }
        let read: Vec<_> = samples(&open(&text, "")).iter().map(|it| (it.features[0], it.label)).collect();
        assert!(read == expected, "seed {seed}");
        let ragged = format!("{text}a;1{usual_end}{}", &text[8..]);
        assert_fault(try_open(ragged, ""), &[&format!("line {}:", lines + 1), "2 cells"]);
    }
}
