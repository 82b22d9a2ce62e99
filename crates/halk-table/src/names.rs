//! Matching, ordering and quoting the names that people type.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// A name without its letter case, spaces and punctuation, so that `Wind Dir` matches `wind_dir`.
pub(crate) fn key(name: &str) -> String {
    name.nfkc().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The position of `wanted` among `names`: the exact name, or else the only one with the same [`key`].
pub(crate) fn find<S: AsRef<str>>(names: &[S], wanted: &str) -> Option<usize> {
    names.iter().position(|name| name.as_ref() == wanted).or_else(|| {
        let wanted = Some(key(wanted)).filter(|key| !key.is_empty())?;
        let mut alike = (0..names.len()).filter(|&index| key(names[index].as_ref()) == wanted);
        alike.next().filter(|_| alike.next().is_none())
    })
}

/// The position of the first of `spellings` that is among `names`.
pub(crate) fn find_any(names: &[String], spellings: &[&str]) -> Option<usize> {
    spellings.iter().find_map(|spelling| find(names, spelling))
}

/// The candidate that `name` is most likely a slip for, if any is close.
///
/// ```
/// assert_eq!(halk_table::nearest_name("T1", ["T01", "T11", "mast"]), Some("T01"));
/// assert_eq!(halk_table::nearest_name("pressure", ["T01", "mast"]), None);
/// ```
pub fn nearest_name<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = without_padding_zeros(&key(name));
    let length = wanted.chars().count();
    let scored = candidates.into_iter().filter_map(|candidate| {
        let other = without_padding_zeros(&key(candidate));
        let edits = strsim::osa_distance(&wanted, &other);
        let extends = length.min(other.len()) >= 3 && (other.contains(&wanted) || wanted.contains(&other));
        (edits <= (length + 1) / 3 || extends).then_some((edits, candidate))
    });
    scored.min_by_key(|&(edits, _)| edits).map(|(_, candidate)| candidate)
}

fn without_padding_zeros(key: &str) -> String {
    let mut kept = String::new();
    let mut letters = key.chars().peekable();
    while let Some(letter) = letters.next() {
        let in_number = kept.ends_with(|last: char| last.is_ascii_digit());
        if letter != '0' || in_number || !letters.peek().is_some_and(char::is_ascii_digit) {
            kept.push(letter);
        }
    }
    kept
}

/// Sorts names by [`key`], with `x2` before `x10`.
pub(crate) fn natural_order(name: &str) -> (String, usize, String, String) {
    let key = key(name);
    let stem = key.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem.to_owned(), key.len(), key.clone(), name.to_owned())
}

/// A warning about two names that differ only in letter case or punctuation, if there are such.
pub(crate) fn twins<'a>(names: impl IntoIterator<Item = &'a String>, kind: &str) -> Option<String> {
    // Punctuation counts where there are digits or signs: `1-11` is not `11-1`, and `A+` is not `A-`.
    let exact =
        |name: &str| name.contains(|c: char| c.is_numeric() || "+<>".contains(c)) || name.ends_with('-');
    let plain =
        |name: &str| if exact(name) || key(name).is_empty() { name.to_lowercase() } else { key(name) };
    let mut seen = foldhash::HashMap::default();
    let (first, second) = names.into_iter().find_map(|name| Some((seen.insert(plain(name), name)?, name)))?;
    Some(format!(
        "{} and {} are taken as two {kind}, though they look like one",
        quoted(first),
        quoted(second)
    ))
}

/// The message for a column that is not there.
pub(crate) fn no_such_column(wanted: &str, purpose: &str, columns: &[String]) -> String {
    let named = || columns.iter().map(String::as_str).filter(|name| !name.is_empty());
    let help = match nearest_name(wanted, named()) {
        Some(nearest) => format!("did you mean {}?", quoted(nearest)),
        None => format!("the columns are {}", list(named())),
    };
    format!("there is no column {} ({purpose}); {help}", quoted(wanted))
}

/// A user's text for a message: in quotes, short, and with nothing that a terminal would obey.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    let mut shown = String::from('"');
    for letter in text.chars().take(SHOWN) {
        if letter.is_control() { shown.extend(letter.escape_default()) } else { shown.push(letter) }
    }
    shown + if text.chars().nth(SHOWN).is_some() { "…\"" } else { "\"" }
}

/// The first few of `names`, for a message.
pub(crate) fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(12).map(quoted).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

/// `1 row` or `2 rows`.
pub(crate) fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// One spelling for accents, which macOS stores as separate characters.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || unicode_normalization::is_nfc(text) { text.into() } else { text.nfc().collect() }
}

/// The name that identifies a site. pandas writes site `7` as `7.0` once its column has a gap.
pub(crate) fn site_name(text: &str) -> Cow<'_, str> {
    match text.strip_suffix(".0") {
        Some(whole) if whole.parse::<u64>().is_ok() => whole.into(),
        _ => composed(text),
    }
}
