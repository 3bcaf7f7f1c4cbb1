//! What an editor's checks keep from one edit to the next.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use crate::random::Key;

/// What the latest check did not use is kept up to this size, since a half-typed statement may soon need it again.
const SPARE_BYTES: usize = 1 << 30;
/// No entry counts as smaller, which bounds their number.
const MIN_ENTRY_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Cache {
    entries: RefCell<BTreeMap<Key, CacheEntry>>,
    checks: Cell<u64>,
}

struct CacheEntry {
    value: Box<dyn Any>,
    bytes: usize,
    last_check: u64,
}

impl Cache {
    /// `make` gives the value and its size in bytes. It is called only if nothing is kept under `key`.
    pub fn get<T: Clone + 'static>(&self, key: Key, make: impl FnOnce() -> (T, usize)) -> T {
        if let Some(entry) = self.entries.borrow_mut().get_mut(&key)
            && let Some(value) = entry.value.downcast_ref::<T>()
        {
            entry.last_check = self.checks.get();
            return value.clone();
        }
        let (value, bytes) = make();
        let bytes = bytes.max(MIN_ENTRY_BYTES);
        let last_check = self.checks.get();
        self.entries.borrow_mut().insert(key, CacheEntry { value: Box::new(value.clone()), bytes, last_check });
        value
    }

    /// Drops the spare entries that have gone longest without use.
    pub fn end_check(&self) {
        let latest = self.checks.replace(self.checks.get() + 1);
        let mut entries = self.entries.borrow_mut();
        let spare = entries.iter().filter(|(_, entry)| entry.last_check < latest);
        let mut spare: Vec<_> = spare.map(|(key, entry)| (entry.last_check, *key, entry.bytes)).collect();
        spare.sort_unstable();
        let mut total = 0;
        for (_, key, bytes) in spare.into_iter().rev() {
            total += bytes;
            if total > SPARE_BYTES {
                entries.remove(&key);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_oldest_spare_entries_are_dropped() {
        let cache = Cache::default();
        let get = |name: u64, value: &'static str| cache.get(Key::from_seed(name), || (value, SPARE_BYTES / 2));
        for name in 0..4 {
            get(name, "kept");
            cache.end_check();
        }
        assert_eq!([0, 1, 2, 3].map(|name| get(name, "made again")), ["made again", "kept", "kept", "kept"]);
    }
}
