//! Writes `docs/reference.md` from the tables: `UPDATE_DOCS=1 cargo test reference`.

use std::fmt::Write;

use super::registry::signatures;

fn page() -> Result<String, std::fmt::Error> {
    let mut page = String::from(
        "# Reference\n\n<!-- Generated from src/check/builtins by `UPDATE_DOCS=1 cargo test reference`. -->\n\n\
         Every built-in of [the language](language.md). Arguments shown in a heading may be given by position, and \
         are required unless they have a default.\nThe others are given by name.\n",
    );
    let mut title = "";
    for (category, signature) in signatures() {
        if category.title != title {
            title = category.title;
            writeln!(page, "\n## {title}")?;
        }
        writeln!(page, "\n### `{}`\n\n{}", signature.usage(), signature.doc)?;
        if !signature.parameters.is_empty() {
            writeln!(page, "\n| argument | takes | meaning |\n|---|---|---|")?;
        }
        for parameter in signature.parameters {
            writeln!(page, "| `{}` | {} | {} |", parameter.name, parameter.accepts.describe(), parameter.describe())?;
        }
    }
    Ok(page)
}

#[test]
fn the_reference_page_matches_the_tables() {
    let (path, page) = (concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md"), page().unwrap());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "run `UPDATE_DOCS=1 cargo test reference`");
}
