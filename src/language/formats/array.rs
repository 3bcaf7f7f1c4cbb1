//! Recognises the binary formats of arrays by their first bytes.

use ebmc_core::data::{DataError, Dataset};

use super::{idx, npy};

/// `None` if the bytes are text.
pub fn read(bytes: &[u8]) -> Option<Result<Dataset, DataError>> {
    if bytes.starts_with(b"\x89PNG") {
        return Some(Err(DataError::new("it is a picture", "read it with `images(...)`")));
    }
    let rows = if bytes.starts_with(npy::MAGIC) {
        npy::read(bytes)
    } else if idx::is_idx(bytes) {
        idx::read(bytes)
    } else {
        return None;
    };
    Some(rows.and_then(Dataset::finite))
}
