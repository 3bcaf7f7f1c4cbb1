//! A file that only ebmc reads back: its format and then its content, both in CBOR, and the SHA-256 of those.

use std::io::{self, Write};
use std::path::Path;

use ebmc_language::formats::read_bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

pub fn write(out: &mut dyn Write, format: u32, content: &impl Serialize) -> io::Result<()> {
    let mut hashed = Hashed { out, hash: Sha256::new() };
    ciborium::into_writer(&format, &mut hashed).map_err(io::Error::other)?;
    ciborium::into_writer(content, &mut hashed).map_err(|error| match error {
        ciborium::ser::Error::Io(error) => error,
        other => io::Error::other(other),
    })?;
    hashed.out.write_all(&hashed.hash.finalize())
}

/// `Ok(None)` if there is no such file. An error says why it cannot be used. `T` must also read the formats before
/// `format`.
pub fn read<T: DeserializeOwned>(path: &Path, format: u32) -> Result<Option<T>, String> {
    if !path.exists() {
        return Ok(None);
    }
    let (bytes, damaged) = (read_bytes(path, usize::MAX - 1).map_err(|error| error.message)?, "it is damaged");
    let (mut content, hash) = bytes.split_last_chunk::<32>().ok_or(damaged)?;
    if Sha256::digest(content)[..] != hash[..] {
        return Err(damaged.into());
    }
    match ciborium::from_reader::<u32, _>(&mut content).map_err(|_| damaged)? {
        stored if (1..=format).contains(&stored) => {
            ciborium::from_reader(content).map(Some).map_err(|_| damaged.into())
        }
        stored => Err(format!("it has format {stored}, and this ebmc reads up to {format}")),
    }
}

struct Hashed<'h> {
    out: &'h mut dyn Write,
    hash: Sha256,
}

impl Write for Hashed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&written| self.hash.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
