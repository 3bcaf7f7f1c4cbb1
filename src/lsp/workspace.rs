//! The open files, which the server and the checker share.

use std::collections::BTreeMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ebmc_language::check::Definition;

use super::document::Document;

#[derive(Default)]
pub struct Workspace {
    state: Mutex<OpenFiles>,
    changed: Condvar,
}

#[derive(Default)]
struct OpenFiles {
    /// By their URIs.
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

    pub fn set_definitions(&self, uri: &str, definitions: Vec<Definition>) {
        if let Some(file) = self.locked().files.get_mut(uri) {
            file.definitions = definitions.into();
        }
    }

    /// False once it has been edited or closed.
    pub fn is_latest(&self, document: &Arc<Document>) -> bool {
        self.get(&document.uri.0).is_some_and(|file| Arc::ptr_eq(&file.document, document))
    }

    pub fn remove(&self, uri: &str) {
        self.change(|state| drop(state.files.remove(uri)));
    }

    pub fn close(&self) {
        self.change(|state| *state = OpenFiles { is_closed: true, ..OpenFiles::default() });
    }

    fn change(&self, change: impl FnOnce(&mut OpenFiles)) {
        let mut state = self.locked();
        change(&mut state);
        state.has_news = true;
        self.changed.notify_one();
    }

    fn locked(&self) -> MutexGuard<'_, OpenFiles> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits for a change, for `patience` at most. `None` once the workspace is closed.
    pub fn next_documents(&self, patience: Duration) -> Option<Vec<Arc<Document>>> {
        let waited = self.changed.wait_timeout_while(self.locked(), patience, |state| !state.has_news);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.has_news = false;
        if state.is_closed {
            return None;
        }
        Some(state.files.values().map(|file| file.document.clone()).collect())
    }
}
