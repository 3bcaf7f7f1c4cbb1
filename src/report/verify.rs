//! The checks of `ebmc verify`, as text and JSON.

use serde_json::{Value, json};

use super::grid::{Align, grid, row};
use crate::graph::Dynamics;
use crate::verify::{Check, Law};
use crate::wording::{counted, grouped, significant};

fn name(law: Law) -> &'static str {
    match law {
        Law::Descent(Dynamics::Hopfield) => "hopfield descent",
        Law::Descent(_) => "descent at T = 0",
        Law::Agreement => "agreement",
        Law::Energy => "energy",
        Law::Updates => "updates",
        Law::Invariance => "invariance",
        Law::Convergence => "convergence",
        Law::FixedPoint | Law::Rest => "fixed point",
    }
}

fn verdict(check: &Check) -> &'static str {
    match check.case {
        None => "pass",
        Some(_) if check.is_failure() => "fail",
        Some(_) => "warning",
    }
}

/// One step's checks, and then the cases.
pub fn text(step: &str, checks: &[Check]) -> String {
    let line = |check: &Check| {
        let temperature = check.temperature.map(|temperature| significant(temperature, 4)).unwrap_or_default();
        let [statistic, threshold] = [check.statistic, check.threshold].map(|value| significant(value, 3));
        let verdict = verdict(check).replace("fail", "FAIL");
        row([check.engine.name(), name(check.law), &temperature, &check.measure, &statistic, &threshold, &verdict])
    };
    let titles = row(["engine", "check", "T", "statistic", "value", "threshold", "verdict"]);
    let aligns = [Align::Left, Align::Left, Align::Right, Align::Left, Align::Right, Align::Right, Align::Left];
    let case = |check: &Check| {
        let at =
            check.temperature.map(|temperature| format!(" at T = {}", significant(temperature, 4))).unwrap_or_default();
        let kind = if check.is_failure() { "failed" } else { "is slow" };
        Some(format!(
            "\n  {} {kind} on the {} engine{at}: {}\n",
            name(check.law),
            check.engine.name(),
            check.case.as_ref()?
        ))
    };
    let mut cases: Vec<String> = checks.iter().filter_map(case).collect();
    cases.dedup();
    format!("\n{step}\n{}{}", grid(&aligns, [titles].into_iter().chain(checks.iter().map(line))), cases.concat())
}

pub fn conclusion(steps: &[(&str, Vec<Check>)]) -> String {
    let checks = || steps.iter().flat_map(|(_, checks)| checks);
    let count = |wanted: &str| checks().filter(|check| verdict(check) == wanted).count();
    let all = counted(checks().count(), "check");
    match (count("fail"), count("warning")) {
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

pub fn json(steps: &[(&str, Vec<Check>)]) -> Value {
    let checks = steps.iter().flat_map(|(step, checks)| checks.iter().map(move |check| (step, check)));
    let entry = |(step, check): (&&str, &Check)| {
        json!({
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
        })
    };
    json!({"passed": !checks.clone().any(|(_, check)| check.is_failure()), "checks": checks.map(entry).collect::<Value>()})
}
