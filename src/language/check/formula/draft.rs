//! The formulas of the statements so far.

use std::any::Any;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::{Constraint, Dependence, Formula, Literal, Monomial, NodeId, Operand, Relation};
use ebmc_core::graph::{DeclaredWeight, Energy, Graph, Initializer, Term, UnitKind};
use ebmc_core::model::PairWeights;

use super::reach::PartialTables;
use crate::check::loader::Loader;
use crate::check::value::EnergyValue;

/// Roughly the bytes that a node or an input takes, until its terms are lowered.
pub const BYTES_PER_NODE: f64 = 80.0;

#[derive(Default)]
pub struct Draft {
    pub formula: Formula,
    /// The node of each unit, or 0 if it has none yet.
    unit_nodes: Vec<u32>,
    /// The same for each declared weight.
    weight_nodes: Vec<u32>,
    /// Where the spec makes each node that is not linear in the weights.
    nonlinear_spans: BTreeMap<NodeId, Span>,
    /// The terms of the energy that are formulas.
    pub energy: Vec<(Operand, Span)>,
    pub constraints: Vec<(Constraint, Span)>,
    pub measures: Vec<DraftMeasure>,
    /// The constraints of files that are already among `constraints`.
    constrained_by: Vec<FileConstraints>,
    /// While a measure or a `let` is evaluated: the constraints of files that it has met.
    pub withheld_constraints: Option<Vec<FileConstraints>>,
    /// The same for each such name so far. They become constraints only if the energy or a constraint uses it.
    pub withheld_by_name: BTreeMap<String, Vec<FileConstraints>>,
    /// Whether the present statement may use schedules as numbers, and the weights of those that it is the first to use.
    pub takes_schedules: bool,
    pub new_schedules: Vec<DeclaredWeight>,
    /// The first loop over the edges of a connection.
    pub looped_connection: Option<Span>,
    pub partial_tables: PartialTables,
}

pub struct DraftMeasure {
    pub name: String,
    pub is_list: bool,
    pub items: Vec<Operand>,
}

/// What a file demands of some units: its hard clauses, or what a factor graph rules out.
#[derive(Clone)]
pub struct FileConstraints {
    pub file: Arc<dyn Any>,
    /// The first of the units, and their stride.
    pub units: [usize; 2],
    pub constraints: Rc<[Constraint]>,
    pub span: Span,
}

impl Draft {
    #[inline]
    pub fn unit(&mut self, unit: usize, kind: UnitKind) -> Operand {
        if self.unit_nodes.len() <= unit {
            self.unit_nodes.resize(unit + 1, 0);
        }
        if self.unit_nodes[unit] == 0 {
            self.unit_nodes[unit] = self.formula.unit(unit, kind).node;
        }
        Operand::of(self.unit_nodes[unit])
    }

    /// The declared weight at a position among them all.
    #[inline]
    pub fn weight(&mut self, position: Operand) -> Operand {
        let Some(fixed) = position.as_constant().map(|fixed| fixed as usize) else {
            return self.formula.weight(position);
        };
        if self.weight_nodes.len() <= fixed {
            self.weight_nodes.resize(fixed + 1, 0);
        }
        if self.weight_nodes[fixed] == 0 {
            self.weight_nodes[fixed] = self.formula.weight(position).node;
        }
        Operand::of(self.weight_nodes[fixed])
    }

    /// Call with the result of each operation. It is given back.
    #[inline]
    pub fn located(&mut self, result: Operand, span: Span) -> Operand {
        if self.formula.dependence(result) == Dependence::Nonlinear {
            self.nonlinear_spans.entry(result.node).or_insert(span);
        }
        result
    }

    /// The innermost part of a term that is not linear in the weights, if any is. `span` is that of the term.
    pub fn nonlinear_part(&self, term: Operand, mut span: Span) -> Option<Span> {
        let is_nonlinear = |operand: &Operand| self.formula.dependence(*operand) == Dependence::Nonlinear;
        let first_input = |operand: &Operand| self.formula.inputs(operand.node).iter().copied().find(is_nonlinear);
        for part in std::iter::successors(Some(Some(term).filter(is_nonlinear)?), first_input) {
            span = self.nonlinear_spans.get(&part.node).copied().unwrap_or(span);
        }
        Some(span)
    }

    /// Adds them to the constraints, unless they are being withheld.
    pub fn require(&mut self, demanded: FileConstraints) {
        let known = self.withheld_constraints.as_ref().unwrap_or(&self.constrained_by);
        if known.iter().any(|other| Arc::ptr_eq(&other.file, &demanded.file) && other.units == demanded.units) {
            return;
        }
        if let Some(withheld) = &mut self.withheld_constraints {
            return withheld.push(demanded);
        }
        self.constraints.extend(demanded.constraints.iter().map(|constraint| (constraint.clone(), demanded.span)));
        self.constrained_by.push(demanded);
    }

    /// Call for each name that an expression uses.
    pub fn note_use(&mut self, name: &str) {
        for demanded in self.withheld_by_name.get(name).cloned().unwrap_or_default() {
            self.require(demanded);
        }
    }

    pub fn literal(&mut self, literal: Literal, kind: UnitKind) -> Operand {
        let value = self.unit(literal.unit as usize, kind);
        match literal.equals() {
            Some(equals) => self.formula.compare(Relation::Equal, value, Operand::constant(equals.into())),
            None => value,
        }
    }

    /// A sum of terms as one operand. Its built-in terms are written out, edge by edge.
    pub fn operand(&mut self, energy: &EnergyValue, span: Span, graph: &Graph, loader: Loader) -> Option<Operand> {
        let mut terms: Vec<Operand> = energy.formulas.iter().map(|&(term, _)| term).collect();
        if energy.built_in.terms.is_empty() {
            terms.push(Operand::constant(energy.built_in.constant));
            return Some(self.formula.sum(&terms));
        }
        require_stated_weights(&energy.built_in, span, loader)?;
        for monomial in monomials_of(energy.built_in.clone(), span, graph, loader)? {
            terms.push(self.product_of(&monomial.literals, graph).scaled(monomial.weight));
        }
        Some(self.formula.sum(&terms))
    }

    /// Writes out a built-in term whose values are 1 more than the positions of declared weights.
    pub fn tied(&mut self, term: Term, span: Span, graph: &Graph, loader: Loader) -> Option<Operand> {
        let mut terms = Vec::new();
        for monomial in monomials_of(Energy { terms: vec![term], constant: 0.0 }, span, graph, loader)? {
            let weight = self.weight(Operand::constant(monomial.weight - 1.0));
            let factors = [weight, self.product_of(&monomial.literals, graph)];
            terms.push(self.formula.product(&factors));
        }
        Some(self.formula.sum(&terms))
    }

    fn product_of(&mut self, literals: &[Literal], graph: &Graph) -> Operand {
        let literal = |&literal: &Literal| self.literal(literal, graph.kind_of(literal.unit as usize));
        let factors: Vec<Operand> = literals.iter().map(literal).collect();
        self.formula.product(&factors)
    }
}

fn monomials_of(energy: Energy, span: Span, graph: &Graph, loader: Loader) -> Option<Vec<Monomial>> {
    let graph = Graph { energy, ..graph.clone() };
    let bytes = 4.0 * BYTES_PER_NODE * (graph.weights() + graph.slots() as f64);
    loader.require_memory(bytes, "this formula", span, "use a smaller model")?;
    Some(PairWeights::lower(graph.into(), loader.context.seed).monomials())
}

/// Weights that are drawn or learned belong to one term of the energy, and a copy would not follow them.
fn require_stated_weights(energy: &Energy, span: Span, loader: Loader) -> Option<()> {
    let is_drawn = |values: &Initializer| {
        matches!(values, Initializer::Normal { .. } | Initializer::Uniform { .. } | Initializer::Choice(_))
    };
    if energy.terms.iter().any(|term| term.awaits_learning || is_drawn(&term.values)) {
        let message = "a built-in term inside a formula needs its weights written out, and these are drawn or learned";
        let help = "give a number, data or a `weight`; to use one draw twice, name it: `data w = [normal(0, 1) for i, j in bonds]`";
        return loader.diagnostics.fail(Code::Type, span, message, help);
    }
    Some(())
}
