//! `run.toml`, which replays a run, and the hand-written parameter files that share its form.

use std::collections::BTreeMap;

use ebmc_core::data::DataError;
use ebmc_engine::EngineKind;
use ebmc_language::check::ParamValue;
use ebmc_language::formats::line_after;
use serde::{Deserialize, Serialize};

/// Format 2 adds `scan` and `simd`, and format 3 `disorder`.
pub const FORMAT: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunFile {
    pub format: Option<u32>,
    /// The version of ebmc that wrote it.
    pub version: Option<String>,
    pub seed: Option<u64>,
    pub disorder: Option<u64>,
    pub engine: Option<EngineKind>,
    /// The vector level, on which some kernels' draws and sums depend.
    pub simd: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// What each `--scan` was given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scan: Vec<String>,
    /// The file given to `--weights`.
    pub weights: Option<String>,
    /// What `ebmc exact --temperature` was given.
    pub temperature: Option<f64>,
    pub params: Option<BTreeMap<String, ParamValue>>,
    /// The SHA-256 of the spec and of each file that it read, by path.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
}

impl RunFile {
    pub fn read(text: &str) -> Result<Self, DataError> {
        #[derive(Deserialize)]
        struct Version {
            format: Option<u32>,
        }
        if let Ok(Version { format: Some(format) }) = toml::from_str(text)
            && format > FORMAT
        {
            return Err(DataError::new(
                format!("it has format {format}, and this ebmc reads up to {FORMAT}"),
                "use a newer ebmc",
            ));
        }
        let file: Self = toml::from_str(text).map_err(|error| {
            let above = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            let line = line_after(above);
            DataError::new(
                format!("line {line}: {}", error.message()),
                "write `[params]`, then a line `name = value` for each parameter",
            )
        })?;
        // A recorded file has `version` near its start, and then always a `[params]` table.
        let sets_nothing = file == Self { format: file.format, ..Self::default() };
        if sets_nothing || file.version.is_some() && file.params.is_none() {
            return Err(DataError::new(
                "it is empty or cut short: it has no `[params]` table",
                "give a whole run.toml, or write `[params]` and then a line `name = value` for each parameter",
            ));
        }
        if file.temperature.is_some_and(|temperature| temperature.is_nan() || temperature <= 0.0) {
            return Err(DataError::new("its `temperature` is not above 0", "correct it, or remove the line"));
        }
        Ok(file)
    }

    pub fn to_text(&self) -> String {
        toml::to_string(self).expect("every field has a TOML form")
    }
}
