//! Values for a spec's `param`s that come from outside it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a parameter is a number, a string, true, false or a list")]
pub enum ParamValue {
    Whole(i64),
    Real(f64),
    Bool(bool),
    Text(String),
    List(Vec<ParamValue>),
}

#[derive(Clone, Debug)]
pub enum Setting {
    /// Text, which is parsed according to the type of the default.
    Typed(String),
    Value(ParamValue),
}

/// If two overrides have the same name, the later one is used.
#[derive(Clone, Debug)]
pub struct Override {
    pub name: String,
    pub setting: Setting,
    /// The folder that a path in it is relative to.
    pub folder: PathBuf,
    /// Where it was given, for messages.
    pub origin: String,
}

impl Override {
    /// The override that `--set name=value` gives.
    pub fn typed(name: &str, value: &str) -> Self {
        Self {
            name: name.into(),
            setting: Setting::Typed(value.into()),
            folder: PathBuf::new(),
            origin: "--set".into(),
        }
    }
}
