//! The label of each row.

use std::collections::BTreeSet;
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

/// A name in NFC, so that an accent is the same however it was saved.
pub fn to_nfc(name: &str) -> String {
    name.nfc().collect()
}

#[derive(Clone, Debug)]
pub struct Labels {
    /// Sorted, as numbers if they all are. A part of a data set keeps the names of the whole.
    pub names: Arc<[String]>,
    /// For each row, an index into `names`, or `None` if its label is unknown.
    indices: Vec<Option<u32>>,
}

impl Labels {
    pub fn new(labels: &[Option<String>]) -> Self {
        Self::among(labels.iter().flatten(), labels.iter().map(Option::as_ref))
    }

    fn among<'l>(names: impl Iterator<Item = &'l String>, labels: impl Iterator<Item = Option<&'l String>>) -> Self {
        let names = Self::sorted(names);
        let mut by_text: Vec<(&String, u32)> = names.iter().zip(0..).collect();
        by_text.sort_unstable();
        let index = |name| by_text.binary_search_by_key(&name, |&(name, _)| name).ok().map(|found| by_text[found].1);
        Self { indices: labels.map(|name| index(name?)).collect(), names: names.into() }
    }

    /// The distinct names, in order.
    pub fn sorted<'l>(names: impl Iterator<Item = &'l String>) -> Vec<String> {
        let mut names: Vec<String> = names.collect::<BTreeSet<_>>().into_iter().cloned().collect();
        let number = |name: &String| name.parse::<f64>().unwrap_or(f64::NAN);
        if names.iter().all(|name| number(name).is_finite()) {
            names.sort_by(|a, b| number(a).total_cmp(&number(b)));
        }
        names
    }

    /// The canonical name of a numeric label, so that 1 and 1.0 are one class.
    pub fn name_of(number: f64) -> Option<String> {
        (!number.is_nan()).then(|| (number + 0.0).to_string())
    }

    pub fn count(&self) -> usize {
        self.indices.len()
    }

    pub fn index(&self, row: usize) -> Option<usize> {
        self.indices[row].map(|index| index as usize)
    }

    pub fn select_rows(&self, rows: impl Iterator<Item = usize>) -> Self {
        Self { names: self.names.clone(), indices: rows.map(|row| self.indices[row]).collect() }
    }

    /// Concatenates two parts, each given with its number of rows. A part without labels gets unknown ones.
    pub fn joined(parts: [(Option<&Self>, usize); 2]) -> Option<Self> {
        let names = parts.iter().filter_map(|(labels, _)| *labels).flat_map(|labels| labels.names.iter());
        let labels = parts.iter().flat_map(|&(labels, rows)| {
            (0..rows).map(move |row| labels.and_then(|labels| Some(&labels.names[labels.index(row)?])))
        });
        parts.iter().any(|(labels, _)| labels.is_some()).then(|| Self::among(names, labels))
    }
}
