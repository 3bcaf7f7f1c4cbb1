//! Tells whether a file still holds what ebmc wrote. Unlike a time of change, it survives a copy of the folder.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use flate2::Crc;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checksum {
    bytes: u64,
    crc32: u32,
}

impl Checksum {
    /// Of what `content` writes to `out`.
    pub fn of_writing(out: &mut dyn Write, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Self> {
        // An array is written a number at a time, and the CRC is quick only on long slices.
        let mut buffered = io::BufWriter::with_capacity(1 << 16, Summing { out, bytes: 0, crc: Crc::new() });
        content(&mut buffered)?;
        let summed = buffered.into_inner()?;
        Ok(Self { bytes: summed.bytes, crc32: summed.crc.sum() })
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        let mut crc = Crc::new();
        crc.update(bytes);
        Self { bytes: bytes.len() as u64, crc32: crc.sum() }
    }

    /// `None` unless it is a file that can be read.
    pub fn of_file(path: &Path) -> Option<Self> {
        if !path.is_file() {
            return None;
        }
        let mut file = BufReader::new(File::open(path).ok()?);
        Self::of_writing(&mut io::sink(), |out| io::copy(&mut file, out).map(drop)).ok()
    }
}

struct Summing<'s> {
    out: &'s mut dyn Write,
    bytes: u64,
    crc: Crc,
}

impl Write for Summing<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.crc.update(&bytes[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
