//! Mean field ends at a solution of its self-consistency equations: each mean is the one that its field implies.

use ebmc_core::graph::{Dynamics, UnitKind};
use ebmc_core::model::{Failure, PairModel, sum_out};
use ebmc_core::wording::{counted, number};

use super::check::{Check, Law, Statistic, max_error};
use super::subject::Subject;
use crate::sample::Attractor;

pub fn check(subject: &Subject, temperature: f64) -> Result<Check, Failure> {
    let model = subject.model.pairs().expect("mean field takes only pairs");
    let variant = |sweeps| subject.variant(Dynamics::MeanField, temperature, 1, sweeps);
    let affordable = (4.0 * subject.cycles / subject.plan(&variant(1)).costs.sweep) as usize;
    let sampled = subject.run("mean field", &variant(subject.simulation.sweeps.min(affordable.max(50))))?;
    let means = sampled.means.expect("mean field always gives its means").slots;
    let mut implied = model.fields(&means);
    let mut residuals = Vec::new();
    for layer in &model.graph.layers {
        for unit in layer.units().filter(|&unit| subject.is_free(unit)) {
            let slots = layer.slots_of(unit);
            // A gaussian's mean is its field over its precision, at any temperature.
            let scale = if layer.kind == UnitKind::Gaussian { model.precision(slots.start) } else { temperature };
            implied[slots.clone()].iter_mut().for_each(|field| *field /= scale);
            sum_out(layer.kind, &mut implied[slots.clone()]);
            let residual = |slot: usize| (implied[slot] - means[slot]).abs() / (1.0 + means[slot].abs());
            residuals.extend(slots.map(|slot| (unit, slot, residual(slot))));
        }
    }
    let value = max_error(residuals.iter().map(|&(.., residual)| residual));
    let statistic =
        Statistic { measure: "largest miss".into(), value, threshold: tolerance(model, &means, temperature) };
    let law = if sampled.convergence[0].attractor == Attractor::FixedPoint {
        Law::FixedPoint
    } else {
        Law::UnconvergedFixedPoint
    };
    Ok(subject.check_against_threshold(law, Some(temperature), statistic, || {
        let (unit, slot, _) = residuals.into_iter().max_by(|a, b| a.2.total_cmp(&b.2)).unwrap_or_default();
        let name = model.graph.unit_name(unit);
        let sweeps = counted(sampled.sweeps, "sweep");
        let mean = number(means[slot]);
        let implied = number(implied[slot]);
        format!("after {sweeps}, {name} has the mean {mean}, and its field gives {implied}")
    }))
}

/// A sweep counts as converged though it moves each mean by up to 1e-6 (1 + |mean|), which moves each field by as much
/// times its weights. The factor of 4 leaves room for rounding in f32.
fn tolerance(model: &PairModel, means: &[f64], temperature: f64) -> f64 {
    let mut magnitudes: Vec<f64> = model.bias.iter().map(|bias| bias.abs()).collect();
    model.for_each_edge(|i, j, weight| {
        magnitudes[i] += weight.abs() * (1.0 + means[j].abs());
        magnitudes[j] += weight.abs() * (1.0 + means[i].abs());
    });
    4e-6 * (1.0 + max_error(magnitudes.into_iter()) / temperature.min(1.0))
}
