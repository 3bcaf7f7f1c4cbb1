//! The reference entry of each built-in. `UPDATE_DOCS=1 cargo test reference` writes them to `docs/reference.md`.

use super::learn::{LEARN_RULES, LearnRule};
use super::registry::Entry;
use crate::check::signature::Signature;

impl Entry {
    pub fn is_gradient_rule(self) -> bool {
        LEARN_RULES.find(self.signature.name).is_some_and(|rule| matches!(rule.lowering, LearnRule::Gradient(_)))
    }

    /// What it does, the line of its example that uses it, and a table of its arguments.
    pub fn markdown(self) -> String {
        let Signature { doc, parameters, example, .. } = self.signature;
        let rows = parameters.iter().map(|parameter| {
            format!("| `{}` | {} | {} |\n", parameter.name, parameter.accepts.describe(), parameter.describe())
        });
        let titles = if parameters.is_empty() { "" } else { "\n| argument | takes | meaning |\n|---|---|---|\n" };
        format!("{doc}\n\n    {}\n{titles}{}", example[example.len() - 1], rows.collect::<String>())
    }
}

/// Turns `[text](page.md)` into `text`, for a reader who is not in the manual.
pub fn without_links(mut markdown: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = markdown.split_once("](") {
        let (before, text) = before.rsplit_once('[').unwrap_or((before, ""));
        plain.extend([before, text]);
        markdown = after.split_once(')').map_or("", |(_, rest)| rest);
    }
    plain + markdown
}

#[test]
fn the_reference_page_matches_the_tables() {
    let mut page = String::from(
        "# Reference\n\n<!-- Generated from check/builtins by `UPDATE_DOCS=1 cargo test reference`. -->\n\n\
         Every built-in of [the language](specs.md). Arguments shown in a heading may be given by position, and \
         are required unless they have a default.\nThe others are given by name. `ebmc help NAME` prints an entry \
         with the rest of its example.\n",
    );
    let mut title = "";
    for entry in Entry::all() {
        if std::mem::replace(&mut title, entry.category.title) != title {
            page += &format!("\n## {title}\n");
        }
        page += &format!("\n### `{}`\n\n{}", entry.signature.usage(), entry.markdown());
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "run `UPDATE_DOCS=1 cargo test reference`");
}
