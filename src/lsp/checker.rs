//! The thread that checks the open files, and publishes their diagnostics.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::observer::{Interrupted, Observer};
use gen_lsp_types::{self as lsp, DiagnosticSeverity, PublishDiagnosticsParams};

use super::document::Document;
use super::workspace::Workspace;
use crate::run::{CheckResult, Editing};

/// How often an idle checker looks for data files that have changed.
const POLLING_INTERVAL: Duration = Duration::from_millis(500);
/// An editor is slow to show more.
const MAX_DIAGNOSTICS: usize = 200;

/// What the checker holds for one file.
#[derive(Default)]
struct CheckedFile {
    editing: Editing,
    document: Option<Arc<Document>>,
}

/// Checks the latest version of each file, until the workspace is closed. Versions in between are skipped.
pub fn keep_checking(workspace: &Workspace, publish: impl Fn(PublishDiagnosticsParams)) {
    let mut all = BTreeMap::<String, CheckedFile>::new();
    while let Some(documents) = workspace.next_documents(POLLING_INTERVAL) {
        for (uri, _) in all.extract_if(.., |uri, _| documents.iter().all(|document| document.uri.0 != *uri)) {
            publish(PublishDiagnosticsParams::new(uri.into(), None, Vec::new()));
        }
        for document in documents {
            let checked = all.entry(document.uri.0.clone()).or_default();
            let is_same = checked.document.as_ref().is_some_and(|last| Arc::ptr_eq(last, &document));
            if !is_same || checked.editing.has_changed_files() {
                if let Some(diagnostics) = check(workspace, &document, &mut checked.editing) {
                    publish(diagnostics);
                }
                checked.document = Some(document);
            }
        }
    }
}

/// `None` if the file has been edited in the meantime.
fn check(workspace: &Workspace, document: &Arc<Document>, editing: &mut Editing) -> Option<PublishDiagnosticsParams> {
    let CheckResult { mut diagnostics, definitions } = match &document.refusal {
        Some(refusal) => CheckResult { diagnostics: vec![refusal.clone()], definitions: Vec::new() },
        None => editing.check(&document.spec, &UntilEdited { workspace, document }),
    };
    if !workspace.is_latest(document) {
        return None;
    }
    workspace.set_definitions(&document.uri.0, definitions);
    diagnostics.sort_by_key(|diagnostic| !diagnostic.is_error());
    let shown = diagnostics.iter().take(MAX_DIAGNOSTICS).map(|diagnostic| convert(diagnostic, document));
    Some(PublishDiagnosticsParams::new(document.uri.clone(), Some(document.version), shown.collect()))
}

/// Interrupts a check once its document is no longer the latest version.
struct UntilEdited<'u> {
    workspace: &'u Workspace,
    document: &'u Arc<Document>,
}

impl Observer for UntilEdited<'_> {
    fn advance(&self, _: u64) -> Result<(), Interrupted> {
        if self.workspace.is_latest(self.document) { Ok(()) } else { Err(Interrupted) }
    }
}

fn convert(diagnostic: &Diagnostic, document: &Document) -> lsp::Diagnostic {
    lsp::Diagnostic {
        range: document.range(diagnostic.span.unwrap_or_default()),
        severity: Some(if diagnostic.is_error() { DiagnosticSeverity::Error } else { DiagnosticSeverity::Warning }),
        code: Some(diagnostic.code.name().to_owned().into()),
        source: Some("ebmc".into()),
        message: format!("{}\nhelp: {}", diagnostic.message, diagnostic.help).into(),
        code_description: None,
        tags: None,
        related_information: None,
        data: None,
    }
}
