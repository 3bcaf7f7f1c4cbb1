//! gzip and xz.

use std::io::{self, Read};
use std::path::Path;

use ebmc_core::data::DataError;
use ebmc_core::wording;

/// `xz -9` needs 65 MiB.
const MAX_XZ_KIB: u32 = 1 << 20;

/// Bytes that are not compressed come back as they are.
pub fn unpack(bytes: Vec<u8>, max_bytes: usize) -> Result<Vec<u8>, DataError> {
    let limit = max_bytes as u64 + 1;
    let (format, content) = match bytes[..] {
        [0x1f, 0x8b, ..] => ("gzip", gzip(&bytes, limit)),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("xz", xz(&bytes, limit)),
        _ => return Ok(bytes),
    };
    let message = match content {
        Ok(content) if content.len() <= max_bytes => return Ok(content),
        Ok(_) => format!("it unpacks to over the limit of {}", wording::bytes(max_bytes as f64)),
        Err(error) => format!("it is not a whole {format} file ({error})"),
    };
    Err(DataError::new(message, "check that it is the file you mean, and that it is whole"))
}

/// Zeros may follow the last member, as `gzip` itself allows.
fn gzip(mut rest: &[u8], limit: u64) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    while (content.len() as u64) < limit && rest.iter().any(|&byte| byte != 0) {
        let room = limit - content.len() as u64;
        flate2::bufread::GzDecoder::new(&mut rest).take(room).read_to_end(&mut content)?;
    }
    Ok(content)
}

fn xz(bytes: &[u8], limit: u64) -> io::Result<Vec<u8>> {
    let mut content = Vec::new();
    lzma_rust2::XzReader::new_mem_limit(bytes, true, MAX_XZ_KIB).take(limit).read_to_end(&mut content)?;
    Ok(content)
}

/// The ending of a file's name once it is unpacked, in lower case: `cnf` for `a.CNF.xz`.
pub fn ending(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.trim_end_matches(".gz").trim_end_matches(".xz");
    name.rsplit_once('.').map_or("", |(_, ending)| ending).into()
}
