//! Tells a mistyped site name from the name of another site.

/// A name's runs of letters and of digits, without case, punctuation or leading zeros.
fn parts(name: &str) -> (Vec<String>, Vec<String>) {
    let runs = |keep: fn(char) -> bool| name.split(move |c| !keep(c)).filter(|run| !run.is_empty());
    let words = runs(char::is_alphabetic).map(str::to_lowercase).collect();
    (words, runs(char::is_numeric).map(|digits| digits.trim_start_matches('0').to_owned()).collect())
}

/// Whether two names are probably meant to be one. `T1` and `t-01` are; `T1` and `T2`, or `mast a` and `mast b`, are not.
pub(crate) fn look_alike(a: &str, b: &str) -> bool {
    let ((a_words, a_numbers), (b_words, b_numbers)) = (parts(a), parts(b));
    let slip = |(a, b): (&String, &String)| {
        let mixed_up = a.len() == b.len() && a.chars().all(|letter| b.contains(letter));
        a == b || (a.len().min(b.len()) >= if mixed_up { 3 } else { 5 } && strsim::osa_distance(a, b) == 1)
    };
    a_numbers == b_numbers
        && (a_words.concat() == b_words.concat()
            || (a_words.len() == b_words.len() && a_words.iter().zip(&b_words).all(slip)))
}

#[test]
fn slips_look_alike_and_siblings_do_not() {
    for (a, b) in
        [("T1", "T01"), ("JFK", "JKF"), ("Dongsi", "dongsii"), ("north mast", "NorthMast"), ("7", "007")]
    {
        assert!(look_alike(a, b), "{a} and {b}");
    }
    for (a, b) in
        [("T1", "T2"), ("a", "b"), ("site_a", "site_b"), ("east", "west"), ("north", "south"), ("1", "10")]
    {
        assert!(!look_alike(a, b), "{a} and {b}");
    }
}
