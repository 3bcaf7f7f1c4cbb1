//! The thread that checks the open files, and publishes their diagnostics.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use gen_lsp_types::{self as lsp, DiagnosticSeverity, PublishDiagnosticsParams};

use super::document::Document;
use crate::check::Definition;
use crate::diagnostic::Diagnostic;
use crate::observer::{Interrupted, Observer};
use crate::run::{CheckResult, Editing};

/// How often an idle checker looks for data files that have changed.
const POLLING_INTERVAL: Duration = Duration::from_millis(500);
/// An editor is slow to show more.
const MAX_DIAGNOSTICS: usize = 200;

/// The open files, by their URIs.
#[derive(Default)]
pub struct Workspace {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    files: BTreeMap<String, OpenFile>,
    has_news: bool,
    is_closed: bool,
}

#[derive(Clone)]
pub struct OpenFile {
    pub document: Arc<Document>,
    /// From the last check that finished, which may have been of an earlier version.
    pub definitions: Arc<[Definition]>,
}

/// What the checker holds for one file.
#[derive(Default)]
struct Checked {
    editing: Editing,
    document: Option<Arc<Document>>,
}

impl Workspace {
    pub fn get(&self, uri: &str) -> Option<OpenFile> {
        self.locked().files.get(uri).cloned()
    }

    pub fn put(&self, document: Document) {
        let uri = document.uri.0.clone();
        self.change(|state| {
            let definitions = state.files.get(&uri).map(|file| file.definitions.clone()).unwrap_or_default();
            state.files.insert(uri, OpenFile { document: document.into(), definitions });
        });
    }

    pub fn remove(&self, uri: &str) {
        self.change(|state| drop(state.files.remove(uri)));
    }

    pub fn close(&self) {
        self.change(|state| *state = State { is_closed: true, ..State::default() });
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.locked();
        change(&mut state);
        state.has_news = true;
        self.changed.notify_one();
    }

    fn locked(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a change, but not for long. `None` once the workspace is closed.
    fn next_documents(&self) -> Option<Vec<Arc<Document>>> {
        let waited = self.changed.wait_timeout_while(self.locked(), POLLING_INTERVAL, |state| !state.has_news);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.has_news = false;
        (!state.is_closed).then(|| state.files.values().map(|file| file.document.clone()).collect())
    }

    /// Checks the latest version of each file, until the workspace is closed. Versions in between are skipped.
    pub fn keep_checking(&self, publish: impl Fn(PublishDiagnosticsParams)) {
        let mut all = BTreeMap::<String, Checked>::new();
        while let Some(documents) = self.next_documents() {
            for (uri, _) in all.extract_if(.., |uri, _| documents.iter().all(|document| document.uri.0 != *uri)) {
                publish(PublishDiagnosticsParams::new(uri.into(), None, Vec::new()));
            }
            for document in documents {
                let checked = all.entry(document.uri.0.clone()).or_default();
                let is_same = checked.document.as_ref().is_some_and(|last| Arc::ptr_eq(last, &document));
                if !is_same || checked.editing.has_changed_files() {
                    self.check(&document, &mut checked.editing).into_iter().for_each(&publish);
                    checked.document = Some(document);
                }
            }
        }
    }

    /// `None` if the file has been edited in the meantime.
    fn check(&self, document: &Arc<Document>, editing: &mut Editing) -> Option<PublishDiagnosticsParams> {
        let latest = Latest { workspace: self, document };
        let CheckResult { mut diagnostics, definitions } = match &document.refusal {
            Some(refusal) => CheckResult { diagnostics: vec![refusal.clone()], definitions: Vec::new() },
            None => editing.check(&document.spec, &latest),
        };
        latest.advance(0).ok()?;
        self.locked().files.get_mut(&document.uri.0)?.definitions = definitions.into();
        diagnostics.sort_by_key(|diagnostic| !diagnostic.is_error());
        let shown = diagnostics.iter().take(MAX_DIAGNOSTICS).map(|diagnostic| convert(diagnostic, document));
        Some(PublishDiagnosticsParams::new(document.uri.clone(), Some(document.version), shown.collect()))
    }
}

/// Interrupts a check once its document is no longer the latest version.
struct Latest<'l> {
    workspace: &'l Workspace,
    document: &'l Arc<Document>,
}

impl Observer for Latest<'_> {
    fn advance(&self, _: u64) -> Result<(), Interrupted> {
        let latest = self.workspace.get(&self.document.uri.0);
        latest.filter(|file| Arc::ptr_eq(&file.document, self.document)).map(drop).ok_or(Interrupted)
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
