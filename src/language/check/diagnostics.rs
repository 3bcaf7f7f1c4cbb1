//! Collects the errors and warnings of one spec.

use std::cell::RefCell;

use ebmc_core::data::DataError;
use ebmc_core::diagnostic::{Code, Diagnostic, Span};

/// Every part of the checker holds a shared reference to this.
pub struct Diagnostics(RefCell<Vec<Diagnostic>>);

impl Diagnostics {
    pub fn new(syntax_errors: Vec<Diagnostic>) -> Self {
        Self(RefCell::new(syntax_errors))
    }

    /// Records an error or a warning. The code decides which.
    pub fn emit(&self, code: Code, span: impl Into<Option<Span>>, message: impl Into<String>, help: impl Into<String>) {
        self.0.borrow_mut().push(Diagnostic::new(code, span, message, help));
    }

    /// Records an error and returns `None`.
    pub fn fail<T>(&self, code: Code, span: Span, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.emit(code, span, message, help);
        None
    }

    pub fn report<T>(&self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.0.borrow_mut().push(diagnostic)).ok()
    }

    pub fn report_data<T>(&self, result: Result<T, DataError>, span: Span) -> Option<T> {
        result.map_err(|error| self.emit(Code::Data, span, error.message, error.help)).ok()
    }

    /// Runs `check` and discards its diagnostics.
    pub fn suppress<T>(&self, check: impl FnOnce() -> T) -> T {
        let count = self.count();
        let result = check();
        self.0.borrow_mut().truncate(count);
        result
    }

    /// Appends to each message after the first `count`.
    pub fn extend_messages(&self, count: usize, suffix: &str) {
        for diagnostic in &mut self.0.borrow_mut()[count..] {
            diagnostic.message += suffix;
        }
    }

    /// Those after the first `count`.
    pub fn since(&self, count: usize) -> Vec<Diagnostic> {
        self.0.borrow()[count..].to_vec()
    }

    pub fn count(&self) -> usize {
        self.0.borrow().len()
    }

    pub fn has_errors(&self) -> bool {
        self.0.borrow().iter().any(Diagnostic::is_error)
    }

    /// The diagnostics in the order of the text, without duplicates.
    pub fn into_sorted(self) -> Vec<Diagnostic> {
        let mut diagnostics = self.0.into_inner();
        diagnostics.sort_by_key(|diagnostic| diagnostic.span);
        diagnostics.dedup();
        diagnostics
    }
}

/// Transposes the check of an optional item: the result is `None` only if the item was given and failed.
pub fn if_given<T>(checked: Option<Option<T>>) -> Option<Option<T>> {
    checked.map_or(Some(None), |value| value.map(Some))
}

/// Like `collect` into an `Option`, but it does not stop at a `None`, so that every item reports its errors.
pub fn collect_all<T>(items: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    items.collect::<Vec<_>>().into_iter().collect()
}
