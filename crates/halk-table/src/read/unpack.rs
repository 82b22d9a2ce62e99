//! Unpacking gzip, within the limits.

use std::io::{self, Read, Take};

use flate2::read::MultiGzDecoder;

use super::Bytes;
use crate::limits;

pub(super) struct Gunzip {
    /// `Take` counts the packed bytes down from `u64::MAX`.
    decoder: MultiGzDecoder<Take<Bytes>>,
    unpacked: u64,
}

impl Gunzip {
    pub fn new(packed: Bytes) -> Self {
        Self { decoder: MultiGzDecoder::new(packed.take(u64::MAX)), unpacked: 0 }
    }
}

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let damaged = |cause| io::Error::other(format!("the gzip data is cut short or damaged ({cause})"));
        let length = self.decoder.read(buffer).map_err(damaged)?;
        self.unpacked += length as u64;
        check_unpacked(u64::MAX - self.decoder.get_ref().limit(), self.unpacked).map_err(io::Error::other)?;
        Ok(length)
    }
}

pub(super) fn check_unpacked(packed: u64, unpacked: u64) -> Result<(), String> {
    if unpacked > limits::UNPACKED_BYTES {
        Err(format!("it unpacks to more than the limit of {} GiB", limits::UNPACKED_BYTES >> 30))
    } else if unpacked > limits::UNPACKED_FREELY && unpacked / limits::UNPACKED_RATIO > packed {
        Err(format!("it unpacks to more than the limit of {} times its size", limits::UNPACKED_RATIO))
    } else {
        Ok(())
    }
}
