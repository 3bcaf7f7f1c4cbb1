//! The files that describe a whole run, or a whole scan.

use serde_json::Value;

use super::Invocation;
use super::folder::Folder;
use super::replay::Request;
use crate::diagnostic::Diagnostic;
use crate::report::json;
use crate::report::page::{self, Section};
use crate::run::Compiled;

impl Invocation {
    /// The summary comes last, so that it is there only if the rest is.
    pub(super) fn save(
        &self,
        folder: &Folder,
        request: &Request,
        compiled: &Compiled,
        summary: &Value,
        sections: &[Section],
    ) -> Result<(), Diagnostic> {
        let record = request.record(&self.spec, compiled);
        let is_fixed = |name: &str| request.scan.iter().all(|axis| axis.name != name);
        let params =
            compiled.params.iter().map(|param| (param.name.clone(), serde_json::json!(param.value).to_string()));
        let mut settings: Vec<_> = [("seed".into(), compiled.seed.to_string())].into_iter().chain(params).collect();
        settings.retain(|(name, _)| is_fixed(name));
        let files = [
            ("report.html", page::SIGNATURE, page::html(&self.spec, compiled, &settings, sections)),
            ("run.toml", "format = ", record.to_text()),
            ("summary.json", "\"version\": ", json::to_text(summary)),
        ];
        for (name, signature, text) in files {
            if let Some(kept) = folder.set_aside_unless_signed(name, signature)? {
                self.console.warn(name, &format!("ebmc did not write the one that was there, which is now {kept}"));
            }
            folder.write_text(name, &text)?;
        }
        Ok(())
    }
}
