//! `report.html`: one page that needs nothing else, and the pictures in it.

mod confusion;
mod diagram;
mod learning;
mod plot;
mod scan;
mod simulation;
mod tiles;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;

use super::{explain, headline, steps, warnings};
use crate::run::{Compiled, Finished, Outcome, Spec};
use crate::wording::counted;

/// What tells a page that ebmc wrote.
pub const SIGNATURE: &str = r#"<meta name="generator" content="ebmc">"#;

const SCAN: &str = "The scan";

pub struct Figure {
    /// Of its file.
    pub name: String,
    caption: String,
    pub bytes: Vec<u8>,
}

impl Figure {
    fn new(name: impl Into<String>, caption: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), caption: caption.into(), bytes: bytes.into() }
    }

    fn markup(&self) -> Markup {
        let kind = self.name.rsplit('.').next().unwrap_or_default();
        html! {
            figure {
                @if kind == "svg" {
                    (PreEscaped(String::from_utf8_lossy(&self.bytes).replacen(&format!(r#" xmlns="{SVG}""#), "", 1)))
                } @else {
                    img alt=(self.caption) src={ "data:image/" (kind) ";base64," (BASE64_STANDARD.encode(&self.bytes)) };
                }
                figcaption { (self.caption) }
            }
        }
    }
}

/// The namespace that a picture needs in a file of its own.
const SVG: &str = "http://www.w3.org/2000/svg";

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

    pub fn of_step(finished: &Finished) -> Self {
        let (model, (verb, rule)) = (finished.model, finished.action.names());
        let figures = match &finished.outcome {
            Outcome::Stored(_) => learning::stored(model),
            Outcome::Trained(training, trained) => learning::trained(model, training, trained),
            Outcome::Pretrained(layerwise, stages) => learning::pretrained(model, layerwise, stages),
            Outcome::Scored(evaluation, scores) => learning::scored(model, evaluation, scores),
            Outcome::Stability(stability) => learning::stability(stability),
            Outcome::Simulated(simulated) => simulation::figures(model, simulated),
        };
        let title =
            if finished.name == rule { format!("{verb} {rule}") } else { format!("{verb} {} = {rule}", finished.name) };
        Self {
            title,
            text: steps::text(finished, false),
            warnings: warnings(model, &finished.outcome),
            figures,
            ..Self::default()
        }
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

    pub fn of_scan(runs: &[Value]) -> Self {
        Self { figures: scan::figures(runs), ..Self::of_text(SCAN, super::scan::text(runs)) }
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

/// `_{...}` and `_ij` are lowered.
fn with_subscripts(mut formula: &str) -> Markup {
    let mut parts = Vec::new();
    while let Some((plain, rest)) = formula.split_once('_') {
        let bare = || rest.split_at(rest.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(rest.len()));
        let (lowered, rest) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')).unwrap_or_else(bare);
        parts.push((plain, lowered));
        formula = rest;
    }
    html! { @for (plain, lowered) in parts { (plain) sub { (lowered) } } (formula) }
}

fn preformatted(text: &str) -> Markup {
    const MOST_LINES: usize = 400;
    let lines: Vec<&str> = text.trim_matches('\n').lines().collect();
    html! {
        pre {
            (lines[..lines.len().min(MOST_LINES)].join("\n"))
            @if lines.len() > MOST_LINES { "\n... and " (counted(lines.len() - MOST_LINES, "more line")) }
        }
    }
}

/// `settings` are the seed and the parameters, each after its name.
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
                p { (headline(compiled).trim_end()) @if sections.iter().any(|section| section.title == SCAN) { ", in the first run" } }
                p.settings { @for (name, value) in settings { code { (name) " = " (value) } " " } }
                section { h2 { "The spec" } (preformatted(&spec.text)) }
                @for section in sections { (section.markup()) }
                footer { "ebmc " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string()
}
