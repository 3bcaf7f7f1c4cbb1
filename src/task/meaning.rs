//! All that decides a run's results. What was saved by a run that differs in any of it is not used.

use std::path::Path;

use ebmc_core::data::Given;
use ebmc_language::check::ParamValue;
use ebmc_language::formats::hex;
use ebmc_language::syntax::without_layout;
use sha2::{Digest, Sha256};

use super::request::Request;
use crate::out::fingerprint::Fingerprint;
use crate::run::weights::WeightsSource;
use crate::run::{Compiled, Spec};

impl Request {
    /// For the steps. Files count by their content, so a project may be moved.
    pub(super) fn fingerprint(&self, spec: &Spec, compiled: &Compiled) -> Fingerprint {
        let is_path = |value: &ParamValue| matches!(value, ParamValue::Text(text) if Path::new(text).is_absolute());
        let params = compiled.params.iter().filter(|param| !is_path(&param.value));
        let params =
            params.map(|param| (format!("the parameter `{}`", param.name), serde_json::json!(param.value).to_string()));
        let mut data = Sha256::new().chain_update(compiled.inputs.concat());
        for (name, given) in &self.options.data {
            data.update(name);
            match given {
                Given::Rows(rows) => rows.for_each_part(|bytes| data.update(bytes)),
                Given::Graph(list) => list.for_each_part(|bytes| data.update(bytes)),
            }
        }
        if let Some(WeightsSource::Given(weights)) = &self.options.weights {
            data.update(weights.to_bytes());
        }
        let parts = [
            ("the spec", hex(Sha256::digest(without_layout(&spec.text)))),
            ("the data", hex(data.finalize())),
            ("the seed", compiled.seed.to_string()),
            ("the disorder", compiled.disorder.unwrap_or(compiled.seed).to_string()),
            ("`--engine`", self.options.engine.map_or("none", |engine| engine.name()).into()),
        ];
        parts.into_iter().map(|(part, value)| (part.into(), value)).chain(params).collect()
    }

    /// For a point of a scan, whose results also depend on which steps run.
    pub fn point_fingerprint(&self, spec: &Spec, compiled: &Compiled) -> Fingerprint {
        let mut fingerprint = self.fingerprint(spec, compiled);
        let steps: Vec<&str> = compiled.steps.iter().map(|planned| planned.step.name.as_str()).collect();
        let temperature = self.temperature.map(|temperature| format!(" at {temperature}")).unwrap_or_default();
        fingerprint.insert("the command".into(), format!("{}{temperature}", self.task.name()));
        fingerprint.insert("the steps".into(), steps.join(" "));
        fingerprint
    }
}
