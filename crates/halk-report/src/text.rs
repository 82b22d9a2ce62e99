//! Text and numbers in the form, and within the size, that the page takes.

use std::borrow::Cow;

/// The most bytes that one character takes once it is escaped, in HTML or in JSON.
const ESCAPED: usize = 6;
/// The most bytes of the page that the command may take.
const LONGEST_COMMAND: usize = 100_000;
/// The most bytes of the page that a name may take.
pub(crate) const LONGEST_NAME: usize = 160;

fn cost(c: char) -> usize {
    if c.is_control() || "<>&\"'\\".contains(c) { ESCAPED } else { c.len_utf8() }
}

/// Whether a character is invisible, or would reverse the text that follows it.
fn misleads(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text that takes about `bytes` of the page at most. The middle goes, since names often differ at their ends.
pub(crate) fn clipped(text: &str, bytes: usize) -> String {
    let visible = || text.chars().map(|c| if misleads(c) { char::REPLACEMENT_CHARACTER } else { c });
    if visible().map(cost).sum::<usize>() <= bytes {
        return visible().collect();
    }
    let within_half = || {
        let mut used = 0;
        move |c: &char| {
            used += cost(*c);
            used <= bytes / 2
        }
    };
    let end: Vec<_> = visible().rev().take_while(within_half()).collect();
    visible().take_while(within_half()).chain(['…']).chain(end.into_iter().rev()).collect()
}

/// The first sentences of a list, and then how many were left out.
pub(crate) fn sentences(all: &[String]) -> Vec<String> {
    const MOST: usize = 40;
    let more = (all.len() > MOST).then(|| format!("and {} more", all.len() - MOST));
    all.iter().take(MOST).map(|sentence| clipped(sentence, 1000)).chain(more).collect()
}

/// The words of `halk ARGUMENTS` for a POSIX shell. `None` if they are too long to show, or cannot be typed.
pub(crate) fn command(arguments: &[String]) -> Option<Vec<String>> {
    let quote = |word| shlex::try_quote(word).ok().map(Cow::into_owned);
    let quoted = arguments.iter().map(|argument| match argument.split_once('=') {
        Some((flag, value)) if flag.starts_with("--") => Some(format!("{}={}", quote(flag)?, quote(value)?)),
        _ => quote(argument),
    });
    let words: Vec<_> = std::iter::once(Some("halk".into())).chain(quoted).collect::<Option<_>>()?;
    let markup = "<span></span> ".len();
    let size: usize = words.iter().map(|word| markup + word.chars().map(cost).sum::<usize>()).sum();
    (size <= LONGEST_COMMAND).then_some(words)
}

/// JSON that cannot end the script element that holds it.
pub(crate) fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("the page's data has only text for keys").replace('<', "\\u003c")
}

/// A number cut to four significant digits, which keeps its JSON short.
pub(crate) fn short(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

/// Numbers that share an axis, cut to the digits that matter across their range. NaN becomes null in JSON.
pub(crate) fn coarse(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let values: Vec<_> = values.into_iter().collect();
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let range = finite().fold(f64::MIN, f64::max) - finite().fold(f64::MAX, f64::min);
    let scale = 10_f64.powf((3.0 - range.log10().floor()).max(0.0));
    let cut =
        |value: &f64| Some((value * scale).round() / scale).filter(|cut| range > 0.0 && cut.is_finite());
    values.iter().map(|value| cut(value).unwrap_or(*value)).collect()
}

/// `12,345`.
pub(crate) fn grouped(count: u64) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// `1 row` or `12,345 rows`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub(crate) fn number(value: Option<f64>) -> String {
    value.map_or("–".into(), halk::rounded)
}

pub(crate) fn bytes(count: f64) -> String {
    let units = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let unit = units.iter().find(|(size, _)| count >= *size);
    unit.map_or_else(|| format!("{count:.0} B"), |(size, name)| format!("{:.1} {name}", count / size))
}

pub(crate) fn seconds(seconds: f64) -> String {
    match seconds {
        ..0.001 => "< 1 ms".into(),
        ..1.0 => format!("{:.0} ms", 1e3 * seconds),
        _ => format!("{seconds:.1} s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_bounds_the_escaped_size_and_keeps_both_ends() {
        assert_eq!(clipped("station-north-0001", 10), "stati…-0001");
        assert_eq!(clipped("a\u{202e}b\n", 20), "a�b�");
        for piece in ["<", "\"", "\\", "\u{1}", "é", "🌧"] {
            assert!(json(&clipped(&piece.repeat(500), 60)).len() <= 60 + "\"…\"".len());
        }
    }

    #[test]
    fn many_long_warnings_and_commands_are_cut() {
        let long = vec!["&".repeat(5000); 5000];
        let shown = sentences(&long);
        assert_eq!((shown.len(), shown[40].as_str()), (41, "and 4960 more"));
        assert!(shown.concat().replace('&', "&#38;").len() < 41_000);
        assert_eq!(command(&long), None);
    }

    #[test]
    fn coarse_numbers_keep_what_varies() {
        assert_eq!(coarse([101_325.123_456, 101_327.987_654]), [101_325.123, 101_327.988]);
        assert_eq!(coarse([1.234_56e-9, 5e-9]), [1.235e-9, 5e-9]);
        assert_eq!(json(&coarse([0.25, f64::NAN, 0.25])), "[0.25,null,0.25]");
        assert_eq!(coarse([f64::MAX, f64::MIN]), [f64::MAX, f64::MIN]);
    }
}
