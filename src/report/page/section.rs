//! One part of the page: a step, a scan, an analysis or the model.

use ebmc_algorithms::verify::Check;
use maud::{Markup, html};

use super::{equations, tables};
use crate::report::figures::components;
use crate::report::figures::{Figure, diagram};
use crate::report::quantities::Finding;
use crate::report::results::{LandscapeReport, Report, Verification};
use crate::report::scan::{self, ScanRun};
use crate::report::step::StepReport;
use crate::run::{Compiled, Spec};

#[derive(Default)]
pub struct Section {
    pub(super) title: String,
    /// The page shows the findings and the warnings at its top.
    pub(super) findings: Vec<Finding>,
    pub(super) warnings: Vec<String>,
    /// What stands above the figures.
    lead: Markup,
    pub figures: Vec<Figure>,
    tables: Markup,
}

fn subtitle(text: &str) -> Markup {
    html! { p.subtitle { (text) } }
}

impl Section {
    pub fn of_report(title: &str, report: &dyn Report) -> Self {
        Self {
            title: title.into(),
            findings: report.findings(),
            warnings: report.warnings(),
            lead: subtitle(&report.title()),
            figures: report.figures(),
            tables: tables::markup(&report.body()),
        }
    }

    pub fn of_step(step: &StepReport) -> Self {
        let name = &step.step.name;
        let (statement, rule) = step.step.action.names();
        let title = if name == rule { format!("{statement} {rule}") } else { format!("{statement} {name} = {rule}") };
        let mut section = Self::of_report(&title, &*step.report);
        section.figures.extend(step.projection.and_then(components::figure));
        section
    }

    pub fn of_checks(step: &str, checks: &[Check]) -> Self {
        Self {
            title: format!("verify {step}"),
            findings: Verification::step_findings(checks),
            warnings: Verification::cases(checks),
            tables: tables::markup(&Verification::step_body(checks)),
            ..Self::default()
        }
    }

    pub fn of_scan(runs: &[ScanRun], planned: usize) -> Self {
        Self {
            title: "scan".into(),
            findings: scan::findings(runs, planned),
            warnings: scan::warnings(runs, planned),
            lead: subtitle(&scan::title(runs, planned)),
            figures: scan::figures(runs),
            tables: tables::markup(&scan::body(runs)),
        }
    }

    pub fn of_landscape(landscape: &LandscapeReport) -> Self {
        Self {
            title: "The energy landscape".into(),
            findings: landscape.findings(),
            lead: subtitle(&landscape.title()),
            figures: vec![landscape.figure()],
            tables: tables::markup(&landscape.body()),
            ..Self::default()
        }
    }

    pub fn of_model(spec: &Spec, compiled: &Compiled) -> Self {
        let caption = "The layers, and the connections between them.";
        Self {
            title: "The model".into(),
            lead: equations::markup(spec, compiled),
            figures: vec![Figure::new("layers.svg", caption, diagram::layers(&compiled.graph))],
            ..Self::default()
        }
    }

    pub(super) fn markup(&self) -> Markup {
        html! {
            section {
                h2 { (self.title) }
                (self.lead)
                div.blocks { @for figure in &self.figures { (figure.markup()) } (self.tables) }
            }
        }
    }
}
