//! The energies β E + (1 - β) E_base between independent units and a model of pairs, on the kernels of `simulate`.

use ebmc_core::graph::LayerId;
use ebmc_core::model::{Model, PairWeights};
use ebmc_engine::{AnyEngine, Unsupported};

use crate::plan::KernelPlan;
use crate::sample::DetachedChains;

/// Makes one sweep at β, and returns E_base - E for each new state. Neither has the constant or the inputs' own terms.
pub type Sweep<'s> = dyn FnMut(f32) -> Vec<f64> + 's;

pub struct FieldPath {
    plan: KernelPlan,
    /// E and E_base.
    target: PairWeights,
    base: PairWeights,
}

impl FieldPath {
    /// `base_fields` has one for each slot.
    pub fn new(target: PairWeights, base_fields: &[f64], plan: KernelPlan) -> Self {
        let base = PairWeights { bias: base_fields.to_vec(), ..PairWeights::zero(target.graph.clone()) };
        Self { plan, target, base }
    }

    fn model_at(&self, beta: f64) -> Model {
        let mut weights = self.target.clone();
        for weight in weights.couplings.iter_mut().flat_map(|coupling| coupling.values_mut()) {
            *weight *= beta;
        }
        for (bias, base) in weights.bias.iter_mut().zip(&self.base.bias) {
            *bias = beta * *bias + (1.0 - beta) * base;
        }
        Model::of_pairs(weights)
    }

    /// Calls `run` with the sweep over these layers of the chains that `start` makes. Also returns those chains.
    pub fn with_sweep<'c, R>(
        &self,
        start: impl FnOnce(&AnyEngine) -> Box<dyn DetachedChains + 'c>,
        layers: &[LayerId],
        run: impl FnOnce(&mut Sweep) -> R,
    ) -> (R, Box<dyn DetachedChains + 'c>) {
        let plan = &self.plan;
        let kinds = self.base.graph.slot_kinds();
        let base_logits: Vec<f32> =
            kinds.zip(&self.base.bias).map(|(kind, bias)| (kind.span() * bias) as f32).collect();
        plan.with_engine(&Model::of_pairs(self.target.clone()), |target| {
            plan.with_engine(&Model::of_pairs(self.base.clone()), |base| {
                let mut chains = start(target);
                let mut attached = chains.attach(target, layers);
                let result = run(&mut |beta| {
                    // The path is the target at T = 1 / β, with the base's share of the log odds added.
                    let offsets: Vec<f32> = base_logits.iter().map(|logit| (1.0 - beta) * logit).collect();
                    if let Err(Unsupported) = attached.sweep(f64::from(beta).recip(), &offsets) {
                        plan.with_engine(&self.model_at(beta.into()), |engine| {
                            attached.detached().sweep(engine, layers, 1)
                        });
                    }
                    let chains = attached.detached();
                    let energies = chains.energies(base).into_iter().zip(chains.energies(target));
                    energies.map(|(of_base, of_target)| of_base - of_target).collect()
                });
                drop(attached);
                (result, chains)
            })
        })
    }
}
