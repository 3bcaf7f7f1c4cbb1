//! Warns where spins are taken for 0 and 1: in a product with patterns of bits, and in a comparison with 0.

use std::rc::Rc;

use ebmc_core::data::Dataset;
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::{Operand, Relation};
use ebmc_core::graph::{Graph, UnitKind};

use super::code::{Compiled, Kind};
use super::host::Host;
use super::item::{Item, Table};
use super::machine::Machine;
use crate::check::diagnostics::Diagnostics;
use crate::syntax::Operator;

pub struct LoopVariable<'m> {
    pub name: &'m str,
    /// The data whose rows it takes.
    pub rows_of: Option<Rc<Table>>,
}

pub fn check_product(
    first: &Compiled,
    rest: &[(Operator, Compiled)],
    variables: &[LoopVariable],
    graph: &Graph,
    diagnostics: &Diagnostics,
) {
    if rest.iter().all(|(operator, _)| *operator == Operator::Multiply) {
        check_factors(
            std::iter::once(first).chain(rest.iter().map(|(_, factor)| factor)),
            variables,
            graph,
            diagnostics,
        );
    }
}

pub fn check_factors<'c, 'm: 'c>(
    factors: impl Iterator<Item = &'c Compiled<'m>> + Clone,
    variables: &[LoopVariable],
    graph: &Graph,
    diagnostics: &Diagnostics,
) {
    let spins = factors.clone().find_map(|factor| match &indexed(factor).kind {
        Kind::Constant(Item::Layer(layer)) => Some(&graph.layers[*layer]).filter(|layer| layer.kind == UnitKind::Spin),
        _ => None,
    });
    let Some(spins) = spins else { return };
    for factor in factors {
        let table = match &indexed(factor).kind {
            Kind::Constant(Item::Table(table)) => Some(table),
            Kind::Variable(position) => variables[*position].rows_of.as_ref(),
            _ => None,
        };
        if table.is_some_and(|table| table.data.width() == spins.size() && are_patterns_of_bits(&table.data)) {
            let message = format!(
                "these rows are 0 and 1, and `{}` is -1 and +1, so a cell that is off has no effect",
                spins.name
            );
            let help = "for -1 and +1, write `(2 * row[i] - 1)`; to keep the 0, write `(row[i] == 1)`";
            diagnostics.emit(Code::Suspect, factor.span, message, help);
        }
    }
}

/// What is inside any signs and square brackets.
fn indexed<'c, 'm>(code: &'c Compiled<'m>) -> &'c Compiled<'m> {
    match &code.kind {
        Kind::Index(base, _) => base,
        Kind::Power(operands) if operands.len() == 1 => indexed(&operands[0].1),
        _ => code,
    }
}

/// An adjacency matrix is also 0 and 1, and is meant so.
fn are_patterns_of_bits(data: &Dataset) -> bool {
    let is_adjacency = || data.rows() == data.width() && (0..data.rows()).all(|node| data.cell(node, node) == 0.0);
    data.values().all(|cell| cell == 0.0 || cell == 1.0)
        && [0.0, 1.0].into_iter().all(|state| data.values().any(|cell| cell == state))
        && !is_adjacency()
}

impl<'a, H: Host<'a>> Machine<'_, 'a, H> {
    #[inline]
    pub fn check_spin_test(&mut self, relation: Relation, [a, b]: [Operand; 2], span: Span) {
        let is_test_for_zero = matches!(relation, Relation::Equal | Relation::Unequal) && b.as_constant() == Some(0.0);
        if is_test_for_zero
            && !self.has_warned_of_spin
            && matches!(self.formula().as_unit(a), Some((_, UnitKind::Spin)))
        {
            self.has_warned_of_spin = true;
            self.loader.diagnostics.emit(Code::Suspect, span, "a spin is never 0", "compare it with -1 or 1");
        }
    }
}
