//! Checks a spec again and again as it is edited. No step is run.

use std::sync::Arc;

use ebmc_core::data::Cache;
use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::observer::Observer;
use ebmc_language::check::{self, Context, Definition, Selection};
use ebmc_language::formats::{CachedFiles, Files, Stamps};

use super::compile::checker_context;
use super::{Compiled, Request, Spec};

/// The data of one spec, which is kept until one of its files changes.
#[derive(Default)]
pub struct Editing {
    stamps: Arc<Stamps>,
    cache: Cache,
}

pub struct CheckResult {
    /// Those of `ebmc check`.
    pub diagnostics: Vec<Diagnostic>,
    pub definitions: Vec<Definition>,
}

impl Editing {
    pub fn has_changed_files(&self) -> bool {
        self.stamps.first_changed().is_some()
    }

    pub fn check(&mut self, spec: &Spec, observer: &dyn Observer) -> CheckResult {
        if self.has_changed_files() {
            *self = Self::default();
        }
        let request = Request::default();
        let machine = request.machine();
        let source = CachedFiles { files: &Files::default().stamping(&self.stamps), cache: &self.cache };
        let context = checker_context(spec, &request, Selection::ALL, machine);
        let context = Context { source: &source, cache: Some(&self.cache), observer, ..context };
        let (checked, mut diagnostics, definitions) = check::check_and_describe(&spec.text, &context);
        diagnostics
            .extend(checked.and_then(|checked| Compiled::new(checked, &request, machine).require_memory().err()));
        self.cache.end_check();
        CheckResult { diagnostics, definitions }
    }
}
