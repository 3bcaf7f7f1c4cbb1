//! IDX, the format of MNIST: two zero bytes, a type, the number of axes, each length, then the values, all big-endian.

use ebmc_core::data::{Cells, DataError, Dataset};

const HELP: &str = "the file may be cut short; fetch it again";

pub fn is_idx(bytes: &[u8]) -> bool {
    matches!(bytes, [0, 0, 0x08 | 0x09 | 0x0B..=0x0E, 1..=255, ..])
}

/// The first axis counts the rows.
pub fn read(bytes: &[u8]) -> Result<Dataset, DataError> {
    let (lengths, body) = bytes[4..]
        .split_at_checked(4 * usize::from(bytes[3]))
        .ok_or_else(|| DataError::new("its header is not whole", HELP))?;
    let shape: Vec<usize> = lengths.as_chunks().0.iter().map(|&length| u32::from_be_bytes(length) as usize).collect();
    let count = shape.iter().fold(1usize, |count, &length| count.saturating_mul(length));
    fn cells<const N: usize>(body: &[u8], count: usize, value: impl Fn([u8; N]) -> f64) -> Option<Cells> {
        if count == 0 || count.checked_mul(N) != Some(body.len()) {
            return None;
        }
        Some(body.as_chunks().0.iter().map(|&bytes| value(bytes)).collect())
    }
    let cells = match bytes[2] {
        0x08 => cells(body, count, |bytes| u8::from_be_bytes(bytes).into()),
        0x09 => cells(body, count, |bytes| i8::from_be_bytes(bytes).into()),
        0x0B => cells(body, count, |bytes| i16::from_be_bytes(bytes).into()),
        0x0C => cells(body, count, |bytes| i32::from_be_bytes(bytes).into()),
        0x0D => cells(body, count, |bytes| f32::from_be_bytes(bytes).into()),
        _ => cells(body, count, f64::from_be_bytes),
    };
    let cells = cells.ok_or_else(|| {
        DataError::new(format!("its shape {shape:?} does not fit its {} bytes of values", body.len()), HELP)
    })?;
    Ok(Dataset::from_array(cells, &shape))
}
