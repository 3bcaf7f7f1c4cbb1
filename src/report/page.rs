//! `report.html`: one self-contained page.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::explain;
use super::figures::{Figure, diagram};
use super::scan::{self, ScanRun};
use super::step::StepReport;
use super::text::headline;
use crate::run::{Compiled, Spec};
use crate::wording::counted;

/// Marks a page as written by ebmc.
pub const SIGNATURE: &str = r#"<meta name="generator" content="ebmc">"#;

const SCAN_TITLE: &str = "The scan";

#[derive(Default)]
pub struct Section {
    title: String,
    formula: String,
    text: String,
    warnings: Vec<String>,
    pub figures: Vec<Figure>,
}

impl Section {
    pub fn of_text(title: &str, text: String) -> Self {
        Self { title: title.into(), text, ..Self::default() }
    }

    pub fn of_step(step: &StepReport) -> Self {
        let (name, (statement, rule)) = (&step.step.name, step.step.action.names());
        let title = if name == rule { format!("{statement} {rule}") } else { format!("{statement} {name} = {rule}") };
        Self { warnings: step.report.warnings(), figures: step.report.figures(), ..Self::of_text(&title, step.text()) }
    }

    pub fn of_model(compiled: &Compiled) -> Self {
        let figure = Figure::new(
            "layers.svg",
            "The layers, and the connections between them.",
            diagram::layers(&compiled.graph),
        );
        Self {
            figures: vec![figure],
            formula: explain::formula(&compiled.graph),
            ..Self::of_text("The model", explain::sources(compiled))
        }
    }

    pub fn of_scan(runs: &[ScanRun], planned: usize) -> Self {
        Self { figures: scan::figures(runs), ..Self::of_text(SCAN_TITLE, scan::text(runs, planned)) }
    }

    fn markup(&self) -> Markup {
        html! {
            section {
                h2 { (self.title) }
                @for warning in &self.warnings { p.warning { "Warning: " (warning) } }
                @if !self.formula.is_empty() { p.formula { (with_subscripts(&self.formula)) } }
                div.figures { @for figure in &self.figures { (figure.markup()) } }
                (preformatted(&self.text))
            }
        }
    }
}

/// Turns `_{...}` and `_ij` into subscripts.
fn with_subscripts(mut formula: &str) -> Markup {
    let mut parts = Vec::new();
    while let Some((plain, rest)) = formula.split_once('_') {
        let bare = || rest.split_at(rest.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(rest.len()));
        let (subscript, rest) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')).unwrap_or_else(bare);
        parts.push((plain, subscript));
        formula = rest;
    }
    html! { @for (plain, subscript) in parts { (plain) sub { (subscript) } } (formula) }
}

fn preformatted(text: &str) -> Markup {
    const MAX_LINES: usize = 400;
    let lines: Vec<&str> = text.trim_matches('\n').lines().collect();
    html! {
        pre {
            (lines[..lines.len().min(MAX_LINES)].join("\n"))
            @if lines.len() > MAX_LINES { "\n... and " (counted(lines.len() - MAX_LINES, "more line")) }
        }
    }
}

/// `settings` are the names and values of the seed and the parameters.
pub fn html(spec: &Spec, compiled: &Compiled, settings: &[(String, String)], sections: &[Section]) -> String {
    let name = spec.path.file_name().unwrap_or_default().to_string_lossy();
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
                h1 { (name) }
                p { (headline(compiled).trim_end()) @if sections.iter().any(|section| section.title == SCAN_TITLE) { ", in the first run" } }
                p.settings { @for (name, value) in settings { code { (name) " = " (value) } " " } }
                section { h2 { "The spec" } (preformatted(&spec.text)) }
                @for section in sections { (section.markup()) }
                footer { "ebmc " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string()
}
