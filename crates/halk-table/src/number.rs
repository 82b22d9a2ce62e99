//! Numbers as people write them, and as we write them back.

use unicode_normalization::UnicodeNormalization;

use crate::options::Decimal;

/// What a text says as a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    /// The same under either decimal mark.
    Plain(f64),
    /// A number only under this mark.
    Marked(f64, Decimal),
    /// One number under each mark, like `1,234`.
    Either {
        point: f64,
        comma: f64,
    },
    NotANumber,
}

/// Reads a number with either decimal mark, marks between thousands, or a percent sign.
pub(crate) fn read(text: &str) -> Reading {
    let plain;
    let text = if text.is_ascii() {
        text
    } else {
        plain = text.nfkc().map(|c| if c == '\u{2212}' { '-' } else { c }).collect::<String>();
        &plain
    };
    let text = text.strip_suffix('%').map_or(text, str::trim_end);
    match (under(text, b'.', b','), under(text, b',', b'.')) {
        (Some(point), Some(comma)) if point == comma => Reading::Plain(point),
        (Some(point), Some(comma)) => Reading::Either { point, comma },
        (Some(point), None) => Reading::Marked(point, Decimal::Point),
        (None, Some(comma)) => Reading::Marked(comma, Decimal::Comma),
        (None, None) => Reading::NotANumber,
    }
}

/// The number that `text` is when `mark` starts the fraction. Marks between thousands must stand exactly
/// between thousands, which is what tells `12,5` from `12,500` and a date from a number.
fn under(text: &str, mark: u8, thousands: u8) -> Option<f64> {
    let mut plain = [0; 64];
    let mut length = 0;
    let (mut digits, mut grouped, mut whole) = (0, false, true);
    for byte in text.bytes() {
        if whole && [thousands, b' ', b'\''].contains(&byte) {
            let opens = (1..=3).contains(&digits) && plain[length - digits] != b'0';
            if if grouped { digits != 3 } else { !opens } {
                return None;
            }
            (digits, grouped) = (0, true);
            continue;
        }
        match byte {
            b'0'..=b'9' => digits += usize::from(whole),
            b'-' | b'+' if length == 0 => {}
            b'e' | b'E' | b'-' | b'+' => whole = false,
            _ if byte == mark => whole = false,
            _ => return None,
        }
        *plain.get_mut(length)? = if byte == mark { b'.' } else { byte };
        length += 1;
    }
    if grouped && digits != 3 { None } else { fast_float2::parse(&plain[..length]).ok() }
}

/// Appends the shortest text that reads back as `number`, with no `.0` on whole numbers.
pub(crate) fn write(number: f64, out: &mut String) {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format(number);
    out.push_str(text.strip_suffix(".0").unwrap_or(text));
}
