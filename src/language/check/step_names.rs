//! Gives every step a unique name, which is also the name of its output folder.

use std::collections::{BTreeMap, BTreeSet};

use ebmc_core::diagnostic::Code;
use ebmc_core::wording::{caseless, suggestion};

use super::diagnostics::Diagnostics;
use crate::syntax::{Name, Statement};

#[derive(Default)]
pub struct StepNames {
    /// Every explicit name in the spec, in lower case. Generated names avoid these.
    reserved: BTreeSet<String>,
    taken: BTreeSet<String>,
    /// The explicit names so far, in lower case, since some file systems ignore case.
    folders: BTreeSet<String>,
    /// The number of unnamed steps of each rule.
    counts: BTreeMap<String, usize>,
}

impl StepNames {
    pub fn new(statements: &[Statement]) -> Self {
        let reserved = statements.iter().filter_map(|statement| match statement {
            Statement::Step { name: Some(name), .. } => Some(caseless(&name.text)),
            _ => None,
        });
        Self { reserved: reserved.collect(), ..Self::default() }
    }

    pub fn claim(&mut self, name: &Name, diagnostics: &Diagnostics) -> String {
        self.taken.insert(name.text.clone());
        if !self.folders.insert(caseless(&name.text)) {
            let message = format!("another step is named `{}`", name.text);
            let help = "each step's results go under its name; choose another";
            diagnostics.emit(Code::Duplicate, name.span, message, help);
        }
        name.text.clone()
    }

    /// `gibbs`, then `gibbs-2`, and so on. An explicit name cannot contain a dash, so it cannot clash with these.
    pub fn generate(&mut self, rule: &str) -> String {
        let count = self.counts.entry(rule.into()).or_insert(usize::from(self.reserved.contains(rule)));
        *count += 1;
        let name = if *count == 1 { rule.into() } else { format!("{rule}-{count}") };
        self.taken.insert(name.clone());
        name
    }

    /// Reports each name given to `--only` that no step has.
    pub fn refuse_unknown(&self, only: &[String], diagnostics: &Diagnostics) {
        let known: Vec<&str> = self.taken.iter().map(String::as_str).collect();
        for name in only.iter().filter(|name| !self.taken.contains(*name)) {
            let message = format!("--only names `{name}`, and the spec has no such step");
            diagnostics.emit(Code::UnknownName, None, message, suggestion(name, &known, "name"));
        }
    }
}
