//! `report.html`: one self-contained page, with the findings first and the spec last.

mod equations;
mod formula;
mod listing;
mod math;
mod section;
mod tables;

use ebmc_core::diagnostic::Diagnostic;
use ebmc_language::formats::line_after;
use maud::{DOCTYPE, Markup, PreEscaped, html};

pub use section::Section;

use super::text::headline;
use crate::run::{Compiled, Spec};

/// Marks a page as written by ebmc.
pub const SIGNATURE: &str = r#"<meta name="generator" content="ebmc">"#;

const MAX_SPEC_WARNINGS: usize = 20;

pub struct Page<'p> {
    pub spec: &'p Spec,
    pub compiled: &'p Compiled,
    /// The names and values of the seed and the parameters.
    pub settings: Vec<(String, String)>,
    pub is_scan: bool,
    pub sections: &'p [Section],
}

impl Page<'_> {
    pub fn html(&self) -> String {
        let name = self.spec.path.file_name().unwrap_or_default().to_string_lossy();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    (PreEscaped(SIGNATURE))
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    link rel="icon" href="data:,";
                    title { (name) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    header {
                        h1 { (name) }
                        p { (headline(self.compiled).trim_end()) @if self.is_scan { ", in the first run" } }
                        p { @for (name, value) in &self.settings { code { (name) " = " (value) } " " } }
                    }
                    main {
                        (self.warnings())
                        (self.findings())
                        @for section in self.sections { (section.markup()) }
                        section { h2 { "The spec" } (listing::markup(&self.spec.text)) }
                    }
                    footer { "ebmc " (env!("CARGO_PKG_VERSION")) }
                }
            }
        };
        page.into_string()
    }

    fn warnings(&self) -> Markup {
        let place = |warning: &Diagnostic| match warning.span {
            Some(span) => format!("line {} of the spec", line_after(&self.spec.text[..span.start])),
            None => "the run".into(),
        };
        html! {
            @for warning in self.compiled.warnings.iter().take(MAX_SPEC_WARNINGS) {
                p.warning { strong { "Warning, " (place(warning)) ": " } (tables::prose(&format!("{}; {}", warning.message, warning.help))) }
            }
            @for section in self.sections {
                @for warning in &section.warnings {
                    p.warning { strong { "Warning, " (section.title) ": " } (tables::prose(warning)) }
                }
            }
        }
    }

    fn findings(&self) -> Markup {
        html! {
            div.findings {
                @for section in self.sections.iter().filter(|section| !section.findings.is_empty()) {
                    div {
                        strong { (section.title) }
                        dl { @for finding in &section.findings { div { dt { (finding.label) } dd { (finding.text) } } } }
                    }
                }
            }
        }
    }
}
