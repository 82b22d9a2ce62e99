//! The values of short cells that were read lately.
//!
//! A sensor reports a few digits, so its readings repeat, and looking one up is several times faster than
//! parsing it.

use std::ops::Range;

use crate::cell::{Cell, Value};
use crate::options::Decimal;

/// Enough for the readings of a few dozen columns, and small enough for a processor's second cache.
const MOST_SLOTS: usize = 1 << 15;
/// For each length that is remembered, the bits of that many bytes.
const MASKS: [u64; 8] =
    [0, 0xff, 0xffff, 0xff_ffff, 0xffff_ffff, 0xff_ffff_ffff, 0xffff_ffff_ffff, 0xff_ffff_ffff_ffff];

pub(super) struct Memo {
    /// Each key has one slot, which it takes over from any other.
    slots: Vec<(u64, Value)>,
    shift: u32,
}

impl Memo {
    /// A memo for a file whose first block has this many bytes.
    pub fn new(bytes: usize) -> Self {
        let slots = (bytes / 8).clamp(2, MOST_SLOTS).next_power_of_two();
        Self { slots: vec![(u64::MAX, Value::MISSING); slots], shift: 64 - slots.ilog2() }
    }

    /// [`Value::read`] of one cell of `text`.
    #[inline]
    pub fn read(
        &mut self,
        text: &str,
        cell: Range<usize>,
        decimal: Option<Decimal>,
    ) -> Result<Value, String> {
        let word = text.as_bytes().get(cell.start..).and_then(<[u8]>::first_chunk);
        let (Some(&word), Some(mask)) = (word, MASKS.get(cell.end - cell.start)) else {
            return parse(&text[cell], decimal);
        };
        // NULs at the end are padding, so the bytes alone tell cells apart.
        let key = (u64::from_le_bytes(word) & mask) << 8 | decimal.map_or(2, |mark| mark as u64);
        let slot = &mut self.slots[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize];
        if slot.0 != key {
            *slot = (key, parse(&text[cell], decimal)?);
        }
        Ok(slot.1)
    }
}

#[inline(never)]
fn parse(cell: &str, decimal: Option<Decimal>) -> Result<Value, String> {
    Value::read(Cell::Text(cell.strip_suffix('\r').unwrap_or(cell)), decimal)
}
