//! The result of `ebmc verify`.

use ebmc_algorithms::verify::{Check, Law};
use ebmc_core::graph::Dynamics;
use ebmc_core::wording::{counted, grouped, significant};
use serde::{Deserialize, Serialize};

use crate::report::body::{Align, Body, BodyItem, row};
use crate::report::quantities::Finding;
use crate::report::record::{JsonRecord, record};

/// The name and the checks of each `simulate` step.
#[derive(Default)]
pub struct Verification(pub Vec<(String, Vec<Check>)>);

#[derive(Serialize, Deserialize)]
pub struct VerificationSummary {
    pub record: JsonRecord,
    /// `None` if it has passed.
    pub first_failure: Option<String>,
}

fn name(law: Law) -> &'static str {
    match law {
        Law::Descent(Dynamics::Hopfield) => "hopfield descent",
        Law::Descent(_) => "descent at T = 0",
        Law::Agreement => "agreement",
        Law::Energy => "energy",
        Law::Feasibility => "feasibility",
        Law::Updates => "updates",
        Law::Invariance => "invariance",
        Law::Convergence => "convergence",
        Law::FixedPoint | Law::UnconvergedFixedPoint => "fixed point",
    }
}

fn verdict(check: &Check) -> &'static str {
    match check.case {
        None => "pass",
        Some(_) if check.is_failure() => "fail",
        Some(_) => "warning",
    }
}

impl Verification {
    /// A table of one step's checks, and then the case behind each that did not pass.
    pub fn step_body(checks: &[Check]) -> Body {
        let line = |check: &Check| {
            let temperature = check.temperature.map(|temperature| significant(temperature, 4)).unwrap_or_default();
            let [statistic, threshold] = [check.statistic, check.threshold].map(|value| significant(value, 3));
            let verdict = verdict(check).replace("fail", "FAIL");
            row([check.engine.name(), name(check.law), &temperature, &check.measure, &statistic, &threshold, &verdict])
        };
        let titles = row(["engine", "check", "T", "statistic", "value", "threshold", "verdict"]);
        let aligns = [Align::Left, Align::Left, Align::Right, Align::Left, Align::Right, Align::Right, Align::Left];
        let cases = Self::cases(checks).into_iter().map(|case| Body::blank_line() + Body::note(case));
        Body::table(&aligns, titles, checks.iter().map(line)) + cases.collect()
    }

    pub fn step_text(step: &str, checks: &[Check]) -> String {
        (Body::from(BodyItem::Heading(step.into())) + Self::step_body(checks)).text()
    }

    pub fn step_findings(checks: &[Check]) -> Vec<Finding> {
        vec![Finding::share("checks passed", checks.iter().filter(|check| !check.is_failure()).count(), checks.len())]
    }

    /// What lies behind each check that did not pass.
    pub fn cases(checks: &[Check]) -> Vec<String> {
        let case = |check: &Check| {
            let at = check.temperature.map(|temperature| format!(" at T = {}", significant(temperature, 4)));
            let law = name(check.law);
            let engine = check.engine.name();
            let kind = if check.is_failure() { "failed" } else { "is slow" };
            Some(format!("{law} {kind} on the {engine} engine{}: {}", at.unwrap_or_default(), check.case.as_ref()?))
        };
        let mut cases: Vec<String> = checks.iter().filter_map(case).collect();
        cases.dedup();
        cases
    }

    fn checks(&self) -> impl Iterator<Item = &Check> {
        self.0.iter().flat_map(|(_, checks)| checks)
    }

    pub fn summary(&self) -> VerificationSummary {
        VerificationSummary { record: self.record(), first_failure: self.first_failure() }
    }

    fn first_failure(&self) -> Option<String> {
        let check = self.checks().find(|check| check.is_failure())?;
        Some(format!("{}, {}", name(check.law), check.case.as_ref()?))
    }

    pub fn conclusion(&self) -> String {
        let all = counted(self.checks().count(), "check");
        let failures = self.checks().filter(|check| check.is_failure()).count();
        let warnings = self.checks().filter(|check| check.case.is_some()).count() - failures;
        match (failures, warnings) {
            (0, 0) => format!("\npassed: {all}\n"),
            (0, slow) => format!(
                "\npassed: {all}, with {} of slow mixing; a run may need more sweeps, or `tempering`\n",
                counted(slow, "warning")
            ),
            (failed, _) => format!(
                "\nFAILED: {} of {all}. Unless another `--seed` passes, ebmc is wrong on this model, as it may be where f32 cannot hold a field to a small share of T\n",
                grouped(failed)
            ),
        }
    }

    fn record(&self) -> JsonRecord {
        let entry = |step: &str, check: &Check| {
            record! {
                "step": step,
                "name": name(check.law),
                "engine": check.engine.name(),
                "temperature": check.temperature,
                "measure": check.measure,
                "statistic": check.statistic,
                "threshold": check.threshold,
                "verdict": verdict(check),
                "passed": !check.is_failure(),
                "case": check.case,
            }
        };
        let checks = self.0.iter().flat_map(|(step, checks)| checks.iter().map(|check| entry(step, check)));
        record! {"passed": self.first_failure().is_none(), "checks": checks.collect::<Vec<_>>()}
    }
}
