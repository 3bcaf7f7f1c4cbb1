//! Mean field ends where each mean follows from the others.

use super::descent::worst;
use super::{BUDGET, Check, Law, Reading, Subject};
use crate::graph::{Dynamics, UnitKind};
use crate::model::sum_out;
use crate::observer::Interrupted;
use crate::sample::Attractor;
use crate::wording::{counted, number};

impl Subject<'_> {
    pub(super) fn fixed_point(&self, temperature: f64) -> Result<Check, Interrupted> {
        let (model, variant) = (self.pairs, |sweeps| self.variant(Dynamics::MeanField, temperature, 1, sweeps));
        let sweeps = self.simulation.sweeps.min(((4.0 * BUDGET / self.plan(&variant(1)).costs.sweep) as usize).max(50));
        let sampled = self.run("mean field", &variant(sweeps))?;
        let means = sampled.means.expect("mean field always gives its means").slots;
        let (mut implied, mut misses) = (model.fields(&means), Vec::new());
        for layer in &model.graph.layers {
            for (unit, slots) in
                layer.units().filter(|&unit| self.is_free(unit)).map(|unit| (unit, layer.slots_of(unit)))
            {
                let scale = if layer.kind == UnitKind::Gaussian { 1.0 } else { temperature };
                implied[slots.clone()].iter_mut().for_each(|field| *field /= scale);
                sum_out(layer.kind, &mut implied[slots.clone()]);
                misses.extend(
                    slots.map(|slot| (unit, slot, (implied[slot] - means[slot]).abs() / (1.0 + means[slot].abs()))),
                );
            }
        }
        // A sweep that counts as still may move each mean by a millionth, and each field by that much of its terms.
        let mut terms: Vec<f64> = model.bias.iter().map(|bias| bias.abs()).collect();
        model.for_each_edge(|i, j, weight| {
            [(i, j), (j, i)]
                .into_iter()
                .for_each(|(own, other)| terms[own] += weight.abs() * (1.0 + means[other].abs()))
        });
        let threshold = 4e-6 * (1.0 + worst(terms.into_iter()) / temperature.min(1.0));
        let reading =
            Reading { measure: "largest miss".into(), statistic: worst(misses.iter().map(|miss| miss.2)), threshold };
        let law = if sampled.convergence[0].attractor == Attractor::FixedPoint { Law::FixedPoint } else { Law::Rest };
        Ok(self.check(law, Some(temperature), reading, || {
            let (unit, slot, _) = misses.into_iter().max_by(|a, b| a.2.total_cmp(&b.2)).unwrap_or_default();
            let (name, sweeps) = (model.graph.unit_name(unit), counted(sampled.sweeps, "sweep"));
            format!(
                "after {sweeps}, {name} has the mean {}, and its field gives {}",
                number(means[slot]),
                number(implied[slot])
            )
        }))
    }
}
