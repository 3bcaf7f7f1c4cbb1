//! `ebmc exact`: whether a model is tractable, and its solution.

use super::{Compiled, RunError};
use crate::diagnostic::{Code, Diagnostic};
use crate::exact::{Exact, MAX_ENUMERATED, Marginalisation, Solver};
use crate::graph::{Role, UnitKind};
use crate::model::{Model, PairModel};
use crate::observer::Observer;
use crate::wording::counted;

impl Compiled {
    /// Refuses a model that is sure to be intractable, before any step has run.
    pub fn require_tractable(&self, temperature: f64) -> Result<(), Diagnostic> {
        let graph = &self.graph;
        if let Some(layer) = graph.layers.iter().find(|layer| layer.role == Role::Input) {
            let message =
                format!("`{}` is an input, so the model has a distribution for each of its values", layer.name);
            let help = "`evaluate likelihood` sums exactly for each row; to sum over the inputs too, make them visible";
            return Err(Diagnostic::new(Code::Model, None, message, help));
        }
        if temperature.is_infinite() && graph.layers.iter().any(|layer| layer.kind == UnitKind::Gaussian) {
            let message = "a gaussian unit has no distribution at T = inf";
            return Err(Diagnostic::new(Code::Range, None, message, "give a finite temperature"));
        }
        let memory = self.machine.memory;
        let may_eliminate = Solver::may_eliminate(graph) && 5.0 * Model::bytes_for(graph) <= memory.0;
        // Learning may give any edge a weight.
        let is_tractable = !Solver::by_structure(graph).is_empty()
            || may_eliminate
                && (!self.learns() || Solver::choose(super::pairs(&self.model()?, None)?, |_| true, memory).is_some());
        if !is_tractable {
            return Err(self.intractable());
        }
        memory.require(3.0 * Model::bytes_for(graph), "the model", self.largest, "use a smaller model")
    }

    pub fn exact(
        &self,
        model: &PairModel,
        temperature: f64,
        observer: &dyn Observer,
    ) -> Result<(Solver, Exact), RunError> {
        let solver =
            Solver::choose(model, |weight| weight != 0.0, self.machine.memory).ok_or_else(|| self.intractable())?;
        let exact = self.machine.pool()?.install(|| solver.solve(model, temperature, self.machine.simd, observer))?;
        Ok((solver, exact))
    }

    fn intractable(&self) -> Diagnostic {
        let (units, states) =
            (counted(self.graph.units(), "unit"), Marginalisation::of_model(&self.graph).describe(&self.graph));
        let message = format!(
            "{units} leave {states} to sum over, too many to enumerate, and too entangled to eliminate one by one"
        );
        let help = format!(
            "`exact` takes up to {MAX_ENUMERATED} spins or bits, a layered model with one small side, or a narrow graph. \
             `evaluate likelihood(method = ais) on ROWS` estimates log Z by AIS, and `ebmc simulate` estimates the means"
        );
        Diagnostic::new(Code::Limit, self.largest, message, help)
    }
}
