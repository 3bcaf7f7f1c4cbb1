//! Serialises the internal state of chains as arrays of bytes, from which they can go on exactly. Only tests use it.

use bytemuck::Pod;

use crate::random::Stream;

/// One list of calls to its methods both saves and restores the fields of some chains.
#[cfg_attr(not(test), expect(dead_code))]
pub enum Archive<'a> {
    Saving(&'a mut Vec<Vec<u8>>),
    /// The arrays must come from the same engine, with the same number of chains.
    Restoring(std::slice::Iter<'a, Vec<u8>>),
}

impl Archive<'_> {
    pub fn list<T: Pod>(&mut self, list: &mut Vec<T>) {
        match self {
            Self::Saving(arrays) => arrays.push(bytemuck::cast_slice(list).to_vec()),
            Self::Restoring(arrays) => {
                arrays.next().iter().for_each(|bytes| *list = bytemuck::pod_collect_to_vec(bytes))
            }
        }
    }

    pub fn value<T: Pod>(&mut self, value: &mut T) {
        let mut list = vec![*value];
        self.list(&mut list);
        *value = list[0];
    }

    /// Only its position is kept, since its key follows from the seed.
    pub fn stream(&mut self, stream: &mut Stream) {
        let mut position = stream.get_word_pos();
        self.value(&mut position);
        stream.set_word_pos(position);
    }
}
