//! What one node sends another: a fixed header, then any number of items in postcard.

use halk_core::message::Malformed;
use serde::{Deserialize, Serialize};

use super::terms::Terms;

/// Raised whenever frames, or the messages inside them, change their meaning. Every version starts with it.
pub(crate) const PROTOCOL: u16 = 1;
/// The largest frame that is read.
pub(crate) const LARGEST_FRAME: usize = 1 << 20;
/// The size at which a frame is sent without waiting for more.
pub(crate) const FULL_FRAME: usize = 1 << 18;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    /// Drawn anew at each start of the sender's process.
    #[serde(with = "postcard::fixint::le")]
    pub instance: u64,
    /// Counts the frames for this receiver, so that gaps show losses.
    pub number: u64,
    /// The digest of the sender's [`Terms`].
    #[serde(with = "postcard::fixint::le")]
    pub terms: u64,
    /// Whether the sender hears two nodes under the receiver's name.
    pub doubled: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Item<'a> {
    /// A site's message, for one site or for all of its neighbours at the receiver.
    Letter {
        from: &'a str,
        to: Option<&'a str>,
        #[serde(with = "serde_bytes")]
        message: &'a [u8],
    },
    /// The terms in full, once their digests are seen to differ.
    Terms(Terms),
    /// In a paced run, the end of what the sender has to say in one exchange, and whether any of its sites spoke.
    Barrier(bool),
}

/// Why a frame cannot be read.
#[derive(Debug, PartialEq)]
pub(crate) enum Unreadable {
    Malformed,
    Protocol(u16),
}

/// Appends a value in postcard.
pub(crate) fn put(value: &impl Serialize, bytes: &mut Vec<u8>) {
    postcard::to_io(value, bytes).expect("plain data fits postcard");
}

/// The values that were [`put`], up to and including the first that is malformed.
pub(crate) fn take_all<'a, T: Deserialize<'a>>(
    mut bytes: &'a [u8],
) -> impl Iterator<Item = Result<T, Malformed>> {
    std::iter::from_fn(move || {
        let rest = Some(std::mem::take(&mut bytes)).filter(|rest| !rest.is_empty())?;
        Some(postcard::take_from_bytes(rest).map_err(|_| Malformed).map(|(value, rest)| {
            bytes = rest;
            value
        }))
    })
}

pub(crate) fn seal(header: &Header, items: &[u8]) -> Vec<u8> {
    let mut frame = Vec::with_capacity(items.len() + 32);
    frame.extend(PROTOCOL.to_le_bytes());
    put(header, &mut frame);
    frame.extend_from_slice(items);
    frame
}

/// A frame's header and the bytes of its items.
pub(crate) fn unseal(frame: &[u8]) -> Result<(Header, &[u8]), Unreadable> {
    let (version, rest) = frame.split_first_chunk().ok_or(Unreadable::Malformed)?;
    match u16::from_le_bytes(*version) {
        PROTOCOL => postcard::take_from_bytes(rest).map_err(|_| Unreadable::Malformed),
        other => Err(Unreadable::Protocol(other)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_layout_of_version_1_is_fixed() {
        let (header, mut items) = (Header { instance: 5, number: 300, terms: 6, doubled: true }, Vec::new());
        let letter = Item::Letter { from: "a", to: Some("b"), message: &[9, 8] };
        put(&letter, &mut items);
        let frame = seal(&header, &items);
        let header_bytes = [1, 0, 5, 0, 0, 0, 0, 0, 0, 0, 0xac, 2, 6, 0, 0, 0, 0, 0, 0, 0, 1];
        assert_eq!(frame, [&header_bytes[..], &[0, 1, b'a', 1, 1, b'b', 2, 9, 8]].concat());
        assert_eq!(unseal(&frame), Ok((header, &items[..])));
        assert_eq!(
            take_all(&[&items[..], &[77, 0]].concat()).collect::<Vec<_>>(),
            [Ok(letter), Err(Malformed)]
        );
        assert_eq!(unseal(&[2, 0]), Err(Unreadable::Protocol(2)));
    }
}
