//! The predictions file.

use halk_table::{Cell, Echo, PredictionWriter};

use super::*;

/// Writes each row's first feature as its prediction, and its position in round order as an extra.
pub fn written(table: &Table, echo: Echo) -> String {
    let mut writer = PredictionWriter::new(table, Vec::new(), echo, &["order"]);
    let (mut encoder, mut batch, mut order) = (Encoder::new(0), Batch::default(), 0.0);
    let mut batches = table.batches(&mut encoder).unwrap();
    while batches.fill(&mut batch).unwrap() {
        for index in 0..batch.len() {
            writer.write(batch.rows[index], Cell::Number(batch.features_of(index)[0]), &[order]).unwrap();
            order += 1.0;
        }
    }
    String::from_utf8(writer.finish().unwrap()).unwrap()
}

#[test]
fn rows_come_back_in_input_order_with_full_precision() {
    let text = "time;site;x;y\n;a;1;1\n14.1.24;007;0,30000000000000004;2,5\n13.1.24;a;;\n13.1.24;;3;4\n15.1.24;a;1e-300;5\n;;1;\n";
    let expected = "time,site,observed,prediction,order\n,a,1,,\n14.1.24,007,2.5,0.30000000000000004,1\n13.1.24,a,,,0\n\
                    13.1.24,,4,,\n15.1.24,a,5,1e-300,2\n,,,,\n";
    assert_eq!(written(&open(text, ""), Echo::TimeSiteObserved), expected);
    assert_eq!(written(&open("site,x,y\nb,1,2\n", ""), Echo::Site), "site,prediction,order\nb,1,0\n");
}

#[test]
fn names_stay_text_in_a_spreadsheet() {
    let table = open("site,x,y\n=1+1,1,@SUM(A1)\n-5,2,+x\n\"a,\"\"b\"\"\",3,x;=2\n", "");
    let output = written(&table, Echo::TimeSiteObserved);
    let rows: Vec<_> =
        csv::Reader::from_reader(output.as_bytes()).into_records().map(|row| row.unwrap()).collect();
    let names: Vec<_> = rows.iter().map(|row| [&row[1], &row[2]]).collect();
    assert_eq!(names, [["'=1+1", "'@SUM(A1)"], ["-5", "'+x"], ["a,\"b\"", "x;=2"]]);
    assert!(output.contains("\"x;=2\""));
}

#[test]
fn a_table_in_order_is_written_as_it_goes() {
    let text =
        (0..20_000).fold("time,x,y\n".to_owned(), |text, row| text + &format!("{},.5,{row}\n", row / 3));
    let (table, mut out) = (open(text, ""), Vec::new());
    let mut writer = PredictionWriter::new(&table, &mut out, Echo::TimeSiteObserved, &[""; 0]);
    (0..20_000).for_each(|row| writer.write(row, Cell::Text("up"), &[]).unwrap());
    drop(writer);
    let output = String::from_utf8(out).unwrap();
    assert!(output.lines().count() > 15_000);
    assert!(
        output.lines().skip(1).enumerate().all(|(row, line)| line == format!("{},site,{row},up", row / 3))
    );
}
