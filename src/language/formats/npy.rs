//! NumPy's `.npy` arrays.

use std::io::{self, Write};

use ebmc_core::data::{Cells, DataError, Dataset};
use npyz::{AutoSerialize, DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar, WriterBuilder};

use super::cell;

pub const MAGIC: &[u8] = b"\x93NUMPY";

const HELP: &str = "save a plain array of booleans, integers or floats with `numpy.save`; for labels that are words, use `.astype(str)`";

fn damaged(error: io::Error) -> DataError {
    DataError::new(format!("it is not a whole .npy file ({error})"), HELP)
}

fn open(bytes: &[u8]) -> Result<(NpyFile<&[u8]>, Vec<usize>), DataError> {
    let header_length = match *bytes {
        [_, _, _, _, _, _, 1, _, a, b, ..] => 10 + usize::from(u16::from_le_bytes([a, b])),
        [_, _, _, _, _, _, _, _, a, b, c, d, ..] => 12 + u32::from_le_bytes([a, b, c, d]) as usize,
        _ => usize::MAX,
    };
    let (header, body) =
        bytes.split_at_checked(header_length).ok_or_else(|| damaged(io::ErrorKind::UnexpectedEof.into()))?;
    // Python 2 wrote a length as `3L`.
    let is_suffix = |index: usize| index > 12 && header[index] == b'L' && header[index - 1].is_ascii_digit();
    let header: Vec<u8> = (0..header.len()).map(|index| if is_suffix(index) { b' ' } else { header[index] }).collect();
    let file = NpyFile::with_header(NpyHeader::from_reader(&header[..]).map_err(damaged)?, body);
    let shape: Vec<usize> = file.shape().iter().map(|&length| length as usize).collect();
    let count = shape.iter().fold(1usize, |count, &length| count.saturating_mul(length));
    let item_bytes = if file.uses_pickled_array() { 1 } else { file.dtype().num_bytes().unwrap_or(usize::MAX).max(1) };
    if count == 0 {
        Err(DataError::new(format!("its shape {shape:?} is empty"), HELP))
    } else if count.saturating_mul(item_bytes) > body.len() {
        Err(damaged(io::Error::other(format!("its shape {shape:?} is more than the file holds"))))
    } else {
        Ok((file, shape))
    }
}

pub struct Strings {
    pub shape: Vec<usize>,
    pub values: Vec<String>,
}

/// `None` unless the file is an array of strings, or of integers that f64 may not hold.
pub fn read_strings(bytes: &[u8]) -> Option<Result<Strings, DataError>> {
    if !bytes.starts_with(MAGIC) {
        return None;
    }
    let (file, shape) = open(bytes).ok()?;
    let strings: io::Result<_> = match file.try_data::<String>() {
        Ok(strings) => strings.collect(),
        Err(file) => long_integers(file)?.map(|value| Ok(value?.to_string())).collect(),
    };
    Some(strings.map(|values| Strings { shape, values }).map_err(damaged))
}

/// `None` unless they are integers of 64 bits.
fn long_integers<'b>(file: NpyFile<&'b [u8]>) -> Option<Box<dyn Iterator<Item = io::Result<i128>> + 'b>> {
    Some(match file.try_data::<i64>() {
        Ok(values) => Box::new(values.map(|value| value.map(i128::from))),
        Err(file) => Box::new(file.try_data::<u64>().ok()?.map(|value| value.map(i128::from))),
    })
}

/// A warning of the first integer in an array that f64 does not hold.
pub fn rounded_integer(bytes: &[u8]) -> Option<DataError> {
    if !bytes.starts_with(MAGIC) {
        return None;
    }
    let (file, _) = open(bytes).ok()?;
    let rounded = long_integers(file)?.map_while(Result::ok).find(|&value| value as f64 as i128 != value)?;
    Some(cell::rounding(&rounded.to_string(), "it"))
}

pub fn read(bytes: &[u8]) -> Result<Dataset, DataError> {
    let (file, shape) = open(bytes)?;
    let order = file.order();
    let dtype = file.dtype();
    let count = shape.iter().product();
    let kind = if let DType::Plain(kind) = &dtype { Some((kind.type_char(), kind.size_field())) } else { None };
    let cells = match kind {
        Some((TypeChar::Bool, _)) => cells::<bool>(file, f64::from),
        Some((TypeChar::Int, 1)) => cells::<i8>(file, f64::from),
        Some((TypeChar::Int, 2)) => cells::<i16>(file, f64::from),
        Some((TypeChar::Int, 4)) => cells::<i32>(file, f64::from),
        Some((TypeChar::Int, 8)) => cells::<i64>(file, |value| value as f64),
        Some((TypeChar::Uint, 1)) => cells::<u8>(file, f64::from),
        Some((TypeChar::Uint, 2)) => cells::<u16>(file, f64::from),
        Some((TypeChar::Uint, 4)) => cells::<u32>(file, f64::from),
        Some((TypeChar::Uint, 8)) => cells::<u64>(file, |value| value as f64),
        Some((TypeChar::Float, 2)) => cells::<npyz::half::f16>(file, f64::from),
        Some((TypeChar::Float, 4)) => cells::<f32>(file, f64::from),
        Some((TypeChar::Float, 8)) => cells::<f64>(file, f64::from),
        _ => return Err(DataError::new(format!("its values have the type {}", dtype.descr()), HELP)),
    };
    let mut cells = cells.map_err(damaged)?;
    if order == Order::Fortran {
        cells = (0..count).map(|index| cells.get(fortran_index(index, &shape))).collect();
    }
    Ok(Dataset::of_any_shape(cells, &shape))
}

fn cells<T: Deserialize>(file: NpyFile<&[u8]>, widen: impl Fn(T) -> f64) -> io::Result<Cells> {
    let mut cells = Cells::with_capacity(file.len() as usize);
    for value in file.data::<T>().map_err(io::Error::other)? {
        cells.push(widen(value?));
    }
    Ok(cells)
}

/// Where the element at a row-major index lies when the first axis varies fastest.
fn fortran_index(mut index: usize, shape: &[usize]) -> usize {
    shape.iter().rev().fold(0, |position, &length| {
        let coordinate = index % length;
        index /= length;
        position * length + coordinate
    })
}

pub fn write<T: AutoSerialize>(
    out: impl Write,
    shape: &[usize],
    values: impl IntoIterator<Item = T>,
) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
    let mut writer = npyz::WriteOptions::new().default_dtype().shape(&shape).writer(out).begin_nd()?;
    writer.extend(values)?;
    writer.finish()
}
