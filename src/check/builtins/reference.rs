//! Writes `docs/reference.md` from the table: `UPDATE_DOCS=1 cargo test reference`.

use std::fmt::Write;

use super::{BUILTINS, Kind};

const SECTIONS: [(Kind, &str); 10] = [
    (Kind::UnitType, "Unit types"),
    (Kind::Connectivity, "Connectivity"),
    (Kind::Term, "Energy terms"),
    (Kind::Distribution, "Random weights"),
    (Kind::Data, "Data"),
    (Kind::Function, "Functions"),
    (Kind::Schedule, "Schedules"),
    (Kind::Learn, "Rules for `learn`"),
    (Kind::Evaluate, "Rules for `evaluate`"),
    (Kind::Simulate, "Rules for `simulate`"),
];

fn page() -> Result<String, std::fmt::Error> {
    let mut page = String::from(
        "# Reference\n\n<!-- Generated from src/check/builtins/table.rs by `UPDATE_DOCS=1 cargo test reference`. -->\n\n\
         Every built-in of [the language](language.md). Arguments shown in a heading may be given by position, and \
         are required unless they have a default.\nThe others are given by name.\n",
    );
    for (kind, title) in SECTIONS {
        writeln!(page, "\n## {title}")?;
        for builtin in BUILTINS.iter().filter(|builtin| builtin.kind == kind) {
            writeln!(page, "\n### `{}`\n\n{}", builtin.usage(), builtin.about)?;
            if !builtin.parameters.is_empty() {
                writeln!(page, "\n| argument | takes | meaning |\n|---|---|---|")?;
            }
            for parameter in builtin.parameters {
                writeln!(
                    page,
                    "| `{}` | {} | {} |",
                    parameter.name,
                    parameter.accepts.describe(),
                    parameter.describe()
                )?;
            }
        }
    }
    Ok(page)
}

#[test]
fn the_reference_page_matches_the_table() {
    assert!(BUILTINS.iter().all(|builtin| SECTIONS.iter().any(|(kind, _)| *kind == builtin.kind)));
    let (path, page) = (concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md"), page().unwrap());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "run `UPDATE_DOCS=1 cargo test reference`");
}
