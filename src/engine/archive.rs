//! Saves the internal state of chains as bytes, from which they can go on exactly.
//!
//! Users keep checkpoints, so a change to what anything archives needs a new format in `out/chains.rs`.

use bytemuck::Pod;
use ebmc_core::bits::BitRows;
use ebmc_core::random::Stream;

/// One list of calls to its methods both saves and restores the fields of some chains.
pub enum Archive<'a> {
    Saving(&'a mut Vec<u8>),
    /// The bytes must come from the same engine, with the same number of chains.
    Restoring(&'a [u8]),
}

impl Archive<'_> {
    pub fn is_restoring(&self) -> bool {
        matches!(self, Self::Restoring(_))
    }

    fn slice<T: Pod>(&mut self, values: &mut [T]) {
        let values: &mut [u8] = bytemuck::cast_slice_mut(values);
        match self {
            Self::Saving(bytes) => bytes.extend_from_slice(values),
            Self::Restoring(bytes) => {
                if let Some(own) = bytes.split_off(..values.len()) {
                    values.copy_from_slice(own);
                }
            }
        }
    }

    pub fn value<T: Pod>(&mut self, value: &mut T) {
        self.slice(std::slice::from_mut(value));
    }

    pub fn count(&mut self, count: &mut usize) {
        let mut wide = *count as u64;
        self.value(&mut wide);
        *count = wide as usize;
    }

    pub fn flag(&mut self, flag: &mut bool) {
        let mut byte = u8::from(*flag);
        self.value(&mut byte);
        *flag = byte == 1;
    }

    pub fn list<T: Pod>(&mut self, list: &mut Vec<T>) {
        self.length(list, T::zeroed);
        self.slice(list);
    }

    pub fn lists<T: Pod>(&mut self, lists: &mut Vec<Vec<T>>) {
        self.each(lists, Vec::new, Self::list);
    }

    /// `blank` makes an item to restore into.
    pub fn each<T>(&mut self, items: &mut Vec<T>, blank: impl FnMut() -> T, archive: impl Fn(&mut Self, &mut T)) {
        self.length(items, blank);
        for item in items.iter_mut() {
            archive(self, item);
        }
    }

    fn length<T>(&mut self, items: &mut Vec<T>, blank: impl FnMut() -> T) {
        let mut length = items.len();
        self.count(&mut length);
        items.resize_with(length, blank);
    }

    pub fn bits(&mut self, rows: &mut BitRows) {
        self.list(rows.words_mut());
    }

    /// Only its position is kept, since its key follows from the seed.
    pub fn stream(&mut self, stream: &mut Stream) {
        let mut position = stream.get_word_pos();
        self.value(&mut position);
        stream.set_word_pos(position);
    }
}
