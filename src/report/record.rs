//! The named fields of a result, as they appear in JSON and CSV. Released keys are a promise: never rename one.
//!
//! A record cannot be read back by key. Code that needs a value takes it from the typed result.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The format version of every JSON document.
const FORMAT: u32 = 1;

/// A number that is not finite is `null`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JsonRecord(Map<String, Value>);

/// `record! {"key": value, ...}`, where each value is `Serialize`.
macro_rules! record {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::report::record::JsonRecord::default()$(.with($key, &$value))*
    };
}
pub(super) use record;

impl JsonRecord {
    /// The key `energy.best` puts `best` within `energy`.
    pub(super) fn nested(fields: Vec<(String, Value)>) -> Self {
        let mut all = Map::new();
        for (path, value) in fields {
            match path.split_once('.') {
                Some((outer, inner)) => all.entry(outer).or_insert(Value::Null)[inner] = value,
                None => drop(all.insert(path, value)),
            }
        }
        Self(all)
    }

    pub(super) fn into_fields(self) -> impl Iterator<Item = (String, Value)> {
        self.0.into_iter()
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.0.insert(key.into(), serde_json::json!(value));
        self
    }

    /// Appends the fields of another record, if there is one.
    pub fn and(mut self, other: impl Into<Option<Self>>) -> Self {
        if let Some(other) = other.into() {
            self.0.extend(other.0);
        }
        self
    }

    /// A whole JSON document, which begins with the versions of its format and of ebmc.
    pub fn into_json(self) -> String {
        let document = record! {"format": FORMAT, "version": env!("CARGO_PKG_VERSION")}.and(self);
        format!("{:#}\n", Value::Object(document.0))
    }

    /// A scan keeps a step's warnings nowhere else.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.0.get("warnings").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }

    /// The numbers and booleans outside lists. Each is named by `prefix` and its keys, joined by dots.
    pub fn scalars(&self, prefix: &str) -> Vec<(String, Value)> {
        scalars(&self.0, prefix)
    }
}

impl<K: AsRef<str>, V: Serialize> FromIterator<(K, V)> for JsonRecord {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(fields: I) -> Self {
        fields.into_iter().fold(Self::default(), |record, (key, value)| record.with(key.as_ref(), value))
    }
}

fn scalars(fields: &Map<String, Value>, prefix: &str) -> Vec<(String, Value)> {
    let of_field = |(key, value): (&String, &Value)| match value {
        Value::Object(inner) => scalars(inner, &format!("{prefix}{key}.")),
        Value::Number(_) | Value::Bool(_) => vec![(format!("{prefix}{key}"), value.clone())],
        Value::Null | Value::String(_) | Value::Array(_) => Vec::new(),
    };
    fields.iter().flat_map(of_field).collect()
}

/// A unit's value, which is written as an integer if it is whole.
pub fn unit_value(value: f64) -> impl Serialize {
    if value.fract() == 0.0 && value.abs() < 1e15 { Value::from(value as i64) } else { value.into() }
}
