//! Tables as people have them, from the file to the predictions.

use std::io::Write;
use std::process::Stdio;

use crate::support::Folder;

const SITES: [&str; 3] = ["T01", "T02", "T03"];

/// Sixty hours at three sites, as `time,site,wind,temp,power`.
fn rows() -> Vec<[String; 5]> {
    let mut random = fastrand::Rng::with_seed(0);
    let row = |row: usize| {
        let (hour, wind, temp) = (row / 3, random.f64() * 10.0, random.f64() * 30.0 - 5.0);
        [
            format!("2024-01-{} {:02}:00", 13 + hour / 24, hour % 24),
            SITES[row % 3].into(),
            format!("{wind:.2}"),
            format!("{temp:.1}"),
            format!("{:.3}", wind * wind - 0.1 * temp),
        ]
    };
    (0..180).map(row).collect()
}

fn csv<'a>(rows: impl IntoIterator<Item = &'a [String; 5]>) -> String {
    rows.into_iter().fold("time,site,wind,temp,power\n".to_owned(), |text, row| text + &row.join(",") + "\n")
}

/// The rows of the predictions file, without their times.
fn predictions(folder: &Folder, arguments: &str) -> Vec<String> {
    folder.run(&format!("fit {arguments} --target power --predictions out.csv"));
    folder.read("out.csv").lines().skip(1).map(|line| line.split_once(',').unwrap().1.to_owned()).collect()
}

fn with_clean() -> (Folder, Vec<String>) {
    let folder = Folder::new();
    folder.write("clean.csv", csv(&rows()));
    let expected = predictions(&folder, "clean.csv");
    (folder, expected)
}

fn rmse(folder: &Folder, arguments: &str) -> f64 {
    folder.json(&format!("fit {arguments} --target power"))["score"]["rmse"].as_f64().unwrap()
}

#[test]
fn a_spreadsheets_export_gives_the_clean_files_predictions() {
    let (folder, expected) = with_clean();
    let mut text =
        String::from("\u{feff}Wind farm;;;;;\r\n;;;;;\r\nNo;Power;Temp;Wind;Site;Time\r\n;kW;°C;m/s;;\r\n");
    for (number, [time, site, wind, temp, power]) in (1..).zip(rows()) {
        let numbers = format!("{power}; {temp}; {wind}").replace('.', ",");
        text += &format!("{number};{numbers};\"{site}\";{}.01.2024{}\r\n", &time[8..10], &time[10..]);
    }
    folder.write("export.txt", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(predictions(&folder, "export.txt"), expected);
}

#[test]
fn json_lines_on_standard_input_give_the_same_file() {
    let (folder, _) = with_clean();
    let mut command = folder.command("fit - --target power --predictions piped.csv");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    for [time, site, wind, temp, power] in rows() {
        writeln!(input, r#"{{"site":"{site}","time":"{time}","temp":{temp},"wind":{wind},"power":{power}}}"#)
            .unwrap();
    }
    drop(input);
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.read("piped.csv"), folder.read("out.csv"));
}

#[test]
fn rows_in_any_order_or_in_a_file_for_each_site_get_the_same_predictions() {
    let ((folder, expected), rows) = (with_clean(), rows());
    let in_order = |order: &[usize]| order.iter().map(|&row| expected[row].clone()).collect::<Vec<_>>();
    let mut order: Vec<_> = (0..rows.len()).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut order);
    folder.write("shuffled.csv", csv(order.iter().map(|&row| &rows[row])));
    assert_eq!(predictions(&folder, "shuffled.csv"), in_order(&order));

    for site in SITES {
        let text = csv(rows.iter().filter(|row| row[1] == site));
        folder.write(&format!("{site}.csv"), text.replace("site,", "").replace(&format!("{site},"), ""));
    }
    order.sort_by_key(|row| (row % 3, row / 3));
    assert_eq!(predictions(&folder, "T01.csv T02.csv T03.csv"), in_order(&order));
}

#[test]
fn every_row_is_answered_or_counted() {
    let (folder, mut rows) = (Folder::new(), rows());
    for (row, column) in [(100, 0), (101, 1), (102, 2), (103, 4)] {
        rows[row][column].clear();
    }
    folder.write("gaps.csv", csv(&rows));
    let predicted = predictions(&folder, "gaps.csv");
    let unanswered: Vec<_> = (0..180).filter(|&row| predicted[row].split(',').nth(2) == Some("")).collect();
    assert_eq!((predicted.len(), unanswered), (180, vec![100, 101]));
    let counts = &folder.json("fit gaps.csv --target power")["rows"];
    assert_eq!([&counts["read"], &counts["skipped"], &counts["learned"]], [180, 2, 177]);
}

#[test]
fn an_undeclared_sentinel_is_pointed_out_and_does_no_harm() {
    let (folder, mut rows) = (Folder::new(), rows());
    for (row, column) in [(0, 3), (1, 4), (40, 3), (90, 4), (91, 2)] {
        rows[row][column] = "-9999".into();
    }
    folder.write("data.csv", csv(&rows));
    assert!(folder.json("fit data.csv --target power")["warnings"].to_string().contains("--missing -9999"));
    let (undeclared, declared) = (rmse(&folder, "data.csv"), rmse(&folder, "data.csv --missing -9999"));
    assert!(undeclared < 1.1 * declared, "{undeclared} against {declared}");
}

#[test]
fn labels_that_where_leaves_out_reach_no_prediction() {
    let (folder, mut rows) = (Folder::new(), rows());
    let mut without_labels = |change: &str| {
        rows[144..].iter_mut().for_each(|row| row[4] += change);
        folder.write("data.csv", csv(&rows));
        let lines = predictions(&folder, "data.csv --where time<2024-01-15 --lags 2");
        lines.iter().map(|line| line.splitn(3, ',').last().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let before = without_labels("");
    assert!(before.iter().all(|line| !line.starts_with(',')));
    assert_eq!(without_labels("e-1"), before);
}

#[test]
fn bounds_hold_every_prediction() {
    let (folder, free) = with_clean();
    let within =
        |line: &String| (20.0..=60.0).contains(&line.split(',').nth(2).unwrap().parse::<f64>().unwrap());
    assert!(!free.iter().all(within));
    assert!(predictions(&folder, "clean.csv --bounds 20:60").iter().all(within));
}

#[test]
fn a_graph_from_the_tables_own_columns_is_that_of_a_sites_file() {
    let (folder, _) = with_clean();
    let positions = ["50.0,8.0", "50.1,8.0", "50.3,8.0"];
    let mut text = csv(&rows()).replace("site,", "site,lat,lon,");
    let mut sites = String::from("site,lat,lon\n");
    for (site, position) in SITES.iter().zip(positions) {
        text = text.replace(site, &format!("{site},{position}"));
        sites += &format!("{site},{position}\n");
    }
    folder.write("placed.csv", text);
    folder.write("sites.csv", sites);
    let links =
        |arguments| folder.json(&format!("fit {arguments} --target power --neighbours 1"))["links"].take();
    let own = links("placed.csv");
    assert_eq!((own.as_array().unwrap().len(), &own), (4, &links("clean.csv --sites sites.csv")));
}

#[test]
fn slips_are_refused_with_the_nearest_name() {
    let (folder, _) = with_clean();
    folder.write("edges.csv", "from,to\nT1,T02\nT02,T03\n");
    for (flags, names) in [("--features wnid", ["wnid", "wind"]), ("--edges edges.csv", ["T1", "T01"])] {
        let message = folder.refusal(&format!("fit clean.csv --target power {flags}"));
        assert!(names.iter().all(|name| message.contains(&format!("\"{name}\""))), "{message}");
    }
}

#[test]
fn names_come_back_as_they_went_in_and_never_as_formulas() {
    let folder = Folder::new();
    folder
        .write("data.csv", csv(&rows()).replace("T01", "=A1").replace("T02", "007").replace("T03", "Zürich"));
    folder.run("fit data.csv --target power --out model.halk");
    let output = folder.run("predict model.halk data.csv");
    let sites: Vec<_> = output.lines().take(4).map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(sites, ["site", "'=A1", "007", "Zürich"]);
}
