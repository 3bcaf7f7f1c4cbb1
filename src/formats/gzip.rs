//! gzip.

use std::io::Read;

use crate::data::DataError;
use crate::wording;

/// Bytes that are not gzipped come back as they are. Zeros may follow the last member, as `gzip` itself allows.
pub fn unpack(bytes: Vec<u8>, max_bytes: usize) -> Result<Vec<u8>, DataError> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes);
    }
    let (mut rest, mut content) = (&bytes[..], Vec::new());
    while rest.iter().any(|&byte| byte != 0) {
        let room = (max_bytes - content.len()) as u64;
        let message = match flate2::bufread::GzDecoder::new(&mut rest).take(room + 1).read_to_end(&mut content) {
            Ok(_) if content.len() <= max_bytes => continue,
            Ok(_) => format!("it unpacks to over the limit of {}", wording::bytes(max_bytes as f64)),
            Err(error) => format!("it is not a whole gzip file ({error})"),
        };
        return Err(DataError::new(message, "check that it is the file you mean, and that it is whole"));
    }
    Ok(content)
}
