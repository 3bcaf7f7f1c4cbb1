//! `ebmc exact`: whether a model is tractable, and its solution.

use std::borrow::Cow;

use ebmc_algorithms::exact::{Exact, ExactProblem, MAX_ENUMERATED, Solver};
use ebmc_algorithms::factors::Limits;
use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::graph::{Marginalisation, Role};
use ebmc_core::limits::LISTED_INTEGERS;
use ebmc_core::model::{Coupling, Model, PairWeights};
use ebmc_core::observer::Observer;
use ebmc_core::wording::{counted, roughly};

use super::{Compiled, RunError};

impl Compiled {
    /// Refuses a model that is sure to be intractable, before any step has run.
    pub fn require_tractable(&self, temperature: f64) -> Result<(), Diagnostic> {
        let graph = &self.graph;
        if let Some(layer) = graph.unlisted_layer() {
            let message =
                format!("a sum needs a list of each unit's values, and `{}` is {}", layer.name, layer.kind.name());
            let help =
                if layer.kind.is_continuous() { "`simulate metropolis` and `draw` sample it" } else { LISTED_INTEGERS };
            return Err(Diagnostic::new(Code::Model, None, message, help));
        }
        if let Some(layer) = graph.layers.iter().find(|layer| layer.role == Role::Input) {
            let message =
                format!("`{}` is an input, so the model has a distribution for each of its values", layer.name);
            let help = "`evaluate likelihood` sums exactly for each row; to sum over the inputs too, make them visible";
            return Err(Diagnostic::new(Code::Model, None, message, help));
        }
        if temperature.is_infinite() && !graph.is_discrete() {
            let message = "a gaussian unit has no distribution at T = inf";
            return Err(Diagnostic::new(Code::Range, None, message, "give a finite temperature"));
        }
        let memory = self.machine.memory;
        if graph.formulas.general().is_some() {
            return memory.require(3.0 * Model::bytes_for(graph), "the model", self.largest, "use a smaller model");
        }
        let may_eliminate = Solver::may_eliminate(graph) && 5.0 * Model::bytes_for(graph) <= memory.0;
        let is_tractable = !Solver::by_structure(graph).is_empty()
            || may_eliminate && (!self.learns() || self.can_eliminate_any_weights()?);
        if !is_tractable {
            return Err(self.intractable());
        }
        memory.require(3.0 * Model::bytes_for(graph), "the model", self.largest, "use a smaller model")
    }

    /// Learning may give any edge a weight of its own.
    fn can_eliminate_any_weights(&self) -> Result<bool, Diagnostic> {
        let mut weights = PairWeights::clone(super::pairs(&self.model()?, None)?);
        for (weight, number) in weights.couplings.iter_mut().flat_map(Coupling::values_mut).zip(1u32..) {
            *weight = number.into();
        }
        let model = Model::of_pairs(weights);
        let unclamped = vec![None; model.units()];
        Ok(matches!(self.exact_problem(&model, &unclamped).choose(&[]), Ok(Some(_))))
    }

    /// An elimination holds its messages for the lowest energy, for the sum, and some for the counts.
    fn exact_problem<'p>(&self, model: &'p Model, clamped: &'p [Option<u16>]) -> ExactProblem<'p> {
        let bytes = (self.machine.memory.0 - 3.0 * Model::bytes_for(&self.graph)) / 2.5;
        ExactProblem::new(model, clamped, self.machine.simd, Limits { nanoseconds: f64::INFINITY, bytes })
    }

    pub fn exact(&self, model: &Model, temperature: f64, observer: &dyn Observer) -> Result<(Solver, Exact), RunError> {
        let simpler = model.simplified_up_to(temperature);
        let unclamped = vec![None; model.units()];
        let problem = self.exact_problem(&simpler, &unclamped);
        self.machine.pool()?.install(|| {
            let solver = problem.choose(&[])?.ok_or_else(|| self.beyond_reach(&problem))?;
            let mut exact = problem.solve(&solver, temperature, observer)?;
            problem.add_measures(&mut exact, observer)?;
            if let Cow::Owned(_) = simpler {
                exact.take_energies_of(model);
            }
            Ok((solver, exact))
        })
    }

    fn beyond_reach(&self, problem: &ExactProblem) -> Diagnostic {
        let enumerator = self.graph.formulas.general().and_then(|_| problem.enumerator());
        match enumerator.map(|enumerator| enumerator.states()) {
            Some(states) if states.is_finite() => self.too_many(&format!("about {} states", roughly(states))),
            Some(_) => self.too_many("over 1e308 states"),
            None => self.intractable(),
        }
    }

    fn intractable(&self) -> Diagnostic {
        self.too_many(&Marginalisation::of_model(&self.graph).describe(&self.graph))
    }

    fn too_many(&self, states: &str) -> Diagnostic {
        let units = counted(self.graph.units(), "unit");
        let message = format!(
            "{units} leave {states} to sum over, too many to enumerate, and too entangled to eliminate one by one"
        );
        let help = format!(
            "`exact` takes up to {MAX_ENUMERATED} spins or bits, a layered model with one small side, or a narrow graph. \
             `evaluate free_energy` estimates log Z by annealing, and `ebmc simulate` estimates the means"
        );
        Diagnostic::new(Code::Limit, self.largest, message, help)
    }
}
