//! `ebmc exact`: whether a model is tractable, and its solution.

use std::borrow::Cow;

use ebmc_algorithms::exact::{Exact, FormulaEnumerator, MAX_ENUMERATED, Solver, linear_mean, listed_states, pair_mean};
use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::graph::{Marginalisation, Role};
use ebmc_core::model::Model;
use ebmc_core::observer::Observer;
use ebmc_core::wording::{counted, roughly};

use super::{Compiled, Machine, RunError};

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
        if temperature.is_infinite() && !graph.is_discrete() {
            let message = "a gaussian unit has no distribution at T = inf";
            return Err(Diagnostic::new(Code::Range, None, message, "give a finite temperature"));
        }
        let memory = self.machine.memory;
        if graph.formulas.general().is_some() {
            return memory.require(3.0 * Model::bytes_for(graph), "the model", self.largest, "use a smaller model");
        }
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

    /// The solver is `None` if the model has formulas that are not pairs, and its feasible states were enumerated.
    pub fn exact(
        &self,
        model: &Model,
        temperature: f64,
        observer: &dyn Observer,
    ) -> Result<(Option<Solver>, Exact), RunError> {
        let mut simpler = model.without_large_constant();
        // Paying a capped cost must leave a state no weight, even beside the number of states and an energy of 1e100.
        let min_excess = temperature * (300.0 + model.slots() as f64);
        if !model.resolution().bears_rounding()
            && let Some(capped) = simpler.with_huge_costs_capped(min_excess).filter(|capped| capped.keeps_order)
        {
            simpler = Cow::Owned(capped.model);
        }
        let (solver, mut exact) = self.solve(&simpler, temperature, observer)?;
        if let Cow::Owned(_) = simpler {
            exact.take_energies_of(model);
        }
        Ok((solver, exact))
    }

    fn solve(
        &self,
        model: &Model,
        temperature: f64,
        observer: &dyn Observer,
    ) -> Result<(Option<Solver>, Exact), RunError> {
        let Machine { simd, memory, .. } = self.machine;
        let pool = self.machine.pool()?;
        let graph = &self.graph;
        let may_enumerate = model.pairs().is_none() || !graph.formulas.measures.is_empty();
        let terms = if may_enumerate { model.terms() } else { None };
        let enumerator = terms.as_ref().and_then(|terms| FormulaEnumerator::new(model, terms));
        let enumerate = |enumerator: &FormulaEnumerator| pool.install(|| enumerator.solve(temperature, simd, observer));
        if model.pairs().is_none()
            && let Some(enumerator) = &enumerator
        {
            if !enumerator.is_tractable() {
                return Err(self.too_many(enumerator.states).into());
            }
            return Ok((None, enumerate(enumerator)?));
        }
        let pairs = super::pairs(model, None)?;
        let solver = Solver::choose(pairs, |weight| weight != 0.0, memory).ok_or_else(|| self.intractable())?;
        let mut exact = pool.install(|| solver.solve(pairs, temperature, simd, observer))?;
        exact.list(listed_states(pairs));
        exact.measures = graph.formulas.measured().map(|item| linear_mean(graph, item, &exact.marginals)).collect();
        match enumerator.filter(FormulaEnumerator::is_tractable) {
            Some(enumerator) if exact.measures.contains(&None) => exact.measures = enumerate(&enumerator)?.measures,
            _ => {
                for (mean, item) in exact.measures.iter_mut().zip(graph.formulas.measured()) {
                    if mean.is_none() {
                        *mean = pool.install(|| pair_mean(pairs, item, temperature, (simd, memory), observer))?;
                    }
                }
            }
        }
        Ok((Some(solver), exact))
    }

    fn too_many(&self, states: f64) -> Diagnostic {
        let states = if states.is_finite() { format!("about {}", roughly(states)) } else { "over 1e308".into() };
        let message =
            format!("{} leave {states} states to sum over, too many to enumerate", counted(self.graph.units(), "unit"));
        let help = "with terms of three or more units, constraints or permutations, `exact` takes about 10^9 feasible \
                    states; `ebmc simulate` estimates the means";
        Diagnostic::new(Code::Limit, self.largest, message, help)
    }

    fn intractable(&self) -> Diagnostic {
        let units = counted(self.graph.units(), "unit");
        let states = Marginalisation::of_model(&self.graph).describe(&self.graph);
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
