//! Users' names in places where punctuation has a meaning.

/// FNV-1a, which is the same on every machine and in every release.
pub(crate) fn digest(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes
        .into_iter()
        .fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// A name that is safe as a Zenoh key, a file, a systemd unit and a certificate's name. Plain names stay as they are.
pub(crate) fn slug(name: &str) -> String {
    let plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '-' || letter == '_';
    // Windows keeps these for devices.
    let device = ["con", "prn", "aux", "nul", "com", "lpt"]
        .iter()
        .any(|device| name.trim_end_matches(|c: char| c.is_ascii_digit()).eq_ignore_ascii_case(device));
    if name.len() <= 40
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(plain)
        && !device
    {
        return name.to_owned();
    }
    hashed_slug(name)
}

/// A slug that differs between names even where letter case is ignored.
pub(crate) fn hashed_slug(name: &str) -> String {
    let hint: String = name.chars().filter(char::is_ascii_alphanumeric).take(23).collect();
    format!("{hint}_{:016x}", digest(name.bytes()))
}

/// A name with nothing in it that a terminal would obey.
pub(crate) fn printable(name: &str) -> String {
    name.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn slugs_are_plain_short_and_distinct() {
        let long = "x".repeat(300);
        let names =
            ["a/b", "a b", "ab", "../ab", "**", "$*", "#", "%i", "-rf", "", "Zürich", "a\nb", "NUL", &long];
        let slugs: std::collections::HashSet<_> = names.map(slug).into();
        assert_eq!(slugs.len(), names.len());
        for slug in slugs {
            assert!((1..=40).contains(&slug.len()) && !slug.starts_with('-') && slug != "NUL", "{slug}");
            assert!(slug.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)), "{slug}");
        }
        assert_eq!(slug("mast-07_B"), "mast-07_B");
    }
}
