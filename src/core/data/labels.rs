//! The label of each row.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use unicode_normalization::UnicodeNormalization;

/// A name in NFC, so that an accent is the same however it was saved.
pub fn to_nfc(name: &str) -> String {
    name.nfc().collect()
}

#[derive(Clone, Debug)]
pub struct Labels {
    /// As they were written, and sorted, as numbers if they all are. A part of a data set keeps the names of the whole.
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
        let number = |name: &String| Self::value_of(name).unwrap_or(f64::NAN);
        if names.iter().all(|name| number(name).is_finite()) {
            names.sort_by(|a, b| number(a).total_cmp(&number(b)));
        }
        names
    }

    /// The name of a label that is given as a number.
    pub fn name_of(number: f64) -> Option<String> {
        (!number.is_nan()).then(|| (number + 0.0).to_string())
    }

    /// The number that a name spells, with either decimal mark, or as `true` or `false`.
    pub fn value_of(name: &str) -> Option<f64> {
        Self::plain(name).replace(',', ".").parse().ok().filter(|value: &f64| value.is_finite())
    }

    /// One spelling for what programs write in several ways: `1` for `1.0`, `True` and `TRUE`.
    pub fn plain(name: &str) -> &str {
        match name.split_once('.') {
            Some((whole, "0")) if whole.parse::<i64>().is_ok() => whole,
            _ if name.eq_ignore_ascii_case("true") => "1",
            _ if name.eq_ignore_ascii_case("false") => "0",
            _ => name,
        }
    }

    /// Each of the names as `known` spells it, where one file has `1` and the other `1.0`.
    pub fn respelled<'l>(names: &'l [String], known: &'l [String]) -> Vec<&'l String> {
        let own: BTreeSet<&String> = names.iter().collect();
        let shared: BTreeSet<&String> = known.iter().filter(|name| own.contains(name)).collect();
        let mut spare: BTreeMap<&str, &String> =
            known.iter().filter(|name| !own.contains(name)).map(|name| (Self::plain(name), name)).collect();
        let respell = |name: &'l String| match shared.contains(name) {
            true => name,
            false => spare.remove(Self::plain(name)).unwrap_or(name),
        };
        names.iter().map(respell).collect()
    }

    pub fn without_unused_names(&self) -> Self {
        let labels = self.indices.iter().map(|index| Some(&self.names[(*index)? as usize]));
        Self::among(labels.clone().flatten(), labels)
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
        let [first, second] = parts.map(|(labels, _)| labels.map_or(&[][..], |labels| &labels.names));
        let names = [first.iter().collect(), Self::respelled(second, first)];
        let labels = parts
            .iter()
            .zip(&names)
            .flat_map(|(&(labels, rows), names)| (0..rows).map(move |row| Some(names[labels?.index(row)?])));
        parts.iter().any(|(labels, _)| labels.is_some()).then(|| Self::among(names.iter().flatten().copied(), labels))
    }
}
