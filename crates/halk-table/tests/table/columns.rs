//! Which columns are used, as what, and what the summary says about them.

use halk_table::{Geometry, Task};

use super::*;

/// A table with these columns and `y`, whose cells come from the row's number.
fn generated(header: &str, rows: usize, cells: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header},y\n"), |text, row| format!("{text}{},{row}.5\n", cells(row)))
}

#[test]
fn a_mistyped_column_gets_the_nearest_name() {
    let text = "when,station,temp,visib\n1,a,2,3\n1,b,4,5\n";
    assert_fault(
        try_open(text, "--target visb"),
        &["t.csv", "\"visb\"", "--target", "did you mean \"visib\""],
    );
    for flag in ["--features", "--ignore", "--site", "--time", "--categories"] {
        assert_fault(
            try_open(text, &format!("--target visib {flag} tmep")),
            &[flag, "did you mean \"temp\""],
        );
    }
    for (flag, value) in [("--cyclic", "360"), ("--lags", "2"), ("--bounds", "0:1"), ("--where", "1")] {
        assert_fault(try_open(text, &format!("--target visib {flag} tmep={value}")), &[flag, "\"temp\""]);
    }
    assert_fault(try_open(text, "--target output"), &["the columns are \"when\", \"station\""]);
    assert_fault(try_open(text, "--target visib --features temp,VISIB"), &["--features", "is the target"]);
    assert_says(open(text, "--target visib").warnings(), &["one site", "--site \"station\""]);
}

#[test]
fn names_that_differ_only_in_case_are_two_columns() {
    assert_eq!(feature(&open("T,t,y\n1.5,2.5,3\n", ""), "t"), exact(&[2.5]));
    assert_fault(try_open("a,a,y\n1,2,3\n", ""), &["two columns", "\"a\""]);
    assert_eq!(open("a,a,b,y\n1,2,3,4\n", "--ignore a").schema().feature_names(), ["b"]);
}

#[test]
fn counters_and_free_text_are_not_features() {
    let text = generated(",No,sample,note,logged,x10,x2", 40, |row| {
        let shuffled = row * 7 % 40;
        format!("{row},{},{shuffled},note {row},2024-01-01,{},{}", 500 + shuffled, row % 7, row * row)
    });
    let table = open(&text, "");
    assert_eq!(table.schema().feature_names(), ["x2", "x10"]);
    for reason in
        [["column 1", "no name"], ["\"No\"", "counts"], ["\"note\"", "repeats"], ["\"logged\"", "dates"]]
    {
        assert_says(table.notes(), &reason);
    }
    assert_eq!(open(&text, "--features No").schema().feature_names(), ["No"]);
    let gas = generated("NO,x", 40, |row| format!("{},0.5", row * row % 11));
    assert_eq!(open(gas, "").schema().feature_names(), ["NO", "x"]);
    assert_eq!(open(generated("x", 40, |row| row.to_string()), "").schema().feature_names(), ["x"]);
}

#[test]
fn a_stray_word_never_retypes_a_column() {
    let table = open("x,z,y\nERR,1,1.5\n2,2,#DIV/0!\n3,inf,3\n", "");
    assert_eq!(feature(&table, "x"), exact(&[NAN, 2.0, 3.0]));
    assert_eq!(feature(&table, "z"), exact(&[1.0, 2.0, f64::INFINITY]));
    assert_eq!((table.schema().task(), labels(&table)), (Task::Regress, exact(&[1.5, NAN, 3.0])));
    assert_says(table.warnings(), &["line 2, column \"x\"", "\"ERR\""]);
    assert_says(table.warnings(), &["line 3, column \"y\"", "#DIV/0!"]);
    assert_eq!(open("site,x,y\na,ERR,ERR\na,1,2\na,3,4\n", "").counts().read, 3);
    let mostly_words =
        generated("x", 40, |row| if row % 5 == 0 { format!("{row}.25") } else { "<LOD".into() });
    assert_eq!(open(mostly_words, "").schema().feature_names(), ["x"]);
}

#[test]
fn sentinels_are_pointed_out_until_declared() {
    let text = "x,y\n-9999,1.5\n2,-9999.0\n3,3\n";
    let table = open(text, "");
    assert_says(table.warnings(), &["column \"x\"", "--missing -9999"]);
    assert_says(table.warnings(), &["column \"y\"", "--missing -9999"]);
    let table = open(text, "--missing -9999");
    assert_eq!((feature(&table, "x"), labels(&table)), (exact(&[NAN, 2.0, 3.0]), exact(&[1.5, NAN, 3.0])));
    assert!(table.warnings().is_empty());
    assert!(open("x,y\n-99,1.5\n-120,2\n40,3\n", "").warnings().is_empty());
}

#[test]
fn constant_and_empty_columns_stay_and_are_reported() {
    let table = open("c,e,y\n14.62,,1.5\n14.62,,2\n", "");
    assert_eq!(table.schema().feature_names(), ["c", "e"]);
    assert_says(table.notes(), &["\"c\" is constant (14.62)"]);
    assert_says(table.warnings(), &["\"e\" has no values"]);
}

#[test]
fn the_target_settles_the_task() {
    let of = |cells: &[&str], flags| {
        open(cells.iter().fold("x,y\n".to_owned(), |all, y| all + ".5," + y + "\n"), flags)
    };
    let binary = of(&["1", "0", "1.0", "oops"], "");
    assert_eq!(
        (binary.schema().task(), binary.schema().classes()),
        (Task::Classify, &["0".into(), "1".into()][..])
    );
    assert_eq!(labels(&binary), exact(&[1.0, 0.0, 1.0, NAN]));
    assert_says(binary.notes(), &["classify"]);
    assert_eq!(of(&["True"], "").schema().classes(), ["False", "True"]);

    let text = of(&["rain", "none", "", "fog", "rain"], "");
    assert!(text.schema().classes().is_empty());
    assert_eq!(text.classes(), ["fog", "none", "rain"]);
    assert_eq!(labels(&text), exact(&[2.0, 1.0, NAN, 0.0, 2.0]));

    assert_says(of(&["rain", "Rain"], "").warnings(), &["\"Rain\" and \"rain\"", "two classes"]);
    assert_eq!(of(&["0", "1"], "--task regress").schema().task(), Task::Regress);
    assert_eq!(of(&["0", "0"], "").schema().task(), Task::Regress);
    assert_eq!(of(&["3", "1", "2"], "--task classify").classes(), ["1", "2", "3"]);
    assert_fault(try_open("x,y\n1,rain\n", "--task regress"), &["line 2", "rain", "--task"]);
    assert_fault(try_open("x,y\n1,\n", ""), &["column \"y\"", "no values"]);
}

#[test]
fn a_table_may_give_its_sites_positions() {
    let table = open("site,Latitude,LON,t,y\nb,40,-70,.1,1.5\na,41,-71,.2,2\nb,40,-70,.3,3\n", "");
    let coordinates = table.coordinates().unwrap();
    let positions: Vec<_> =
        coordinates.sites.iter().map(|site| (site.site.as_str(), site.position)).collect();
    assert_eq!(
        (coordinates.geometry, positions),
        (Geometry::Sphere, vec![("a", [41.0, -71.0]), ("b", [40.0, -70.0])])
    );
    assert_eq!(table.schema().feature_names(), ["t"]);

    let still = open("site,x,y,t,z\na,1,2,.1,1.5\nb,3,4,.2,2\na,1,2,.3,3\n", "--target z");
    assert_eq!(still.coordinates().unwrap().geometry, Geometry::Plane);
    let moving = open("site,x,y,z\na,1,2,1.5\nb,3,4,2\na,5,6,3\n", "--target z");
    assert_eq!((moving.coordinates(), moving.schema().width()), (None, 2));
}

#[test]
fn a_saved_schema_finds_its_columns_by_name() {
    let fitted = open("time,site,a,b,y\n1,s,1.5,2.5,3.5\n", "");
    let to_predict =
        |text| Table::open_to_predict(&[Source::bytes("p.csv", text)], &options(""), fitted.schema());
    assert_eq!(
        samples(&to_predict("B,extra,site,A\n20,x,s,10\n").unwrap())[0].features,
        exact(&[10.0, 20.0])
    );
    assert_fault(to_predict("site,a,bb\ns,1,2\n"), &["p.csv", "\"b\"", "feature of the model"]);
    assert_fault(to_predict("a,b\n1,2\n"), &["\"site\""]);
    assert_eq!(to_predict("site,a,b\n").unwrap().counts().read, 0);
    let unsorted = samples(&to_predict("site,a,b\ns,1,1\ns,2,2\nt,3,3\n").unwrap());
    assert_eq!(unsorted.iter().map(|sample| sample.features[0].0).collect::<Vec<_>>(), [1.0, 2.0, 3.0]);
    let unlabelled = [Source::bytes("r.csv", "time,site,a,b\n2,s,1,2\n")];
    assert_fault(Table::open(&unlabelled, &options(""), Some(fitted.schema())), &["\"y\""]);
}
