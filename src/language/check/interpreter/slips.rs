//! Warns where spins are taken for 0 and 1: in a product with patterns of bits, and in a comparison with 0.

use std::rc::Rc;

use ebmc_core::data::Dataset;
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::UnitKind;
use ebmc_core::graph::formula::{Operand, Relation};

use super::code::{Compiled, CompiledKind};
use super::state::Interpreter;
use crate::check::builtins::Env;
use crate::check::value::Value;
use crate::check::views::DataTable;
use crate::syntax::Operator;

pub struct LoopVariable<'e> {
    pub name: &'e str,
    /// The data whose rows it takes.
    pub rows_of: Option<Rc<DataTable>>,
}

pub fn check_product(first: &Compiled, rest: &[(Operator, Compiled)], variables: &[LoopVariable], env: &Env) {
    if rest.iter().all(|(operator, _)| *operator == Operator::Multiply) {
        check_factors(std::iter::once(first).chain(rest.iter().map(|(_, factor)| factor)), variables, env);
    }
}

pub fn check_factors<'c, 'e: 'c>(
    factors: impl Iterator<Item = &'c Compiled<'e>> + Clone,
    variables: &[LoopVariable],
    env: &Env,
) {
    let spins = factors.clone().find_map(|factor| match &indexed(factor).kind {
        CompiledKind::Constant(Value::Layer(layer)) => {
            Some(&env.graph.layers[*layer]).filter(|layer| layer.kind == UnitKind::Spin)
        }
        _ => None,
    });
    let Some(spins) = spins else { return };
    for factor in factors {
        let table = match &indexed(factor).kind {
            CompiledKind::Constant(Value::Table(table)) => Some(table),
            CompiledKind::Variable(position) => variables[*position].rows_of.as_ref(),
            _ => None,
        };
        if table.is_some_and(|table| table.data.width() == spins.size() && are_patterns_of_bits(&table.data)) {
            let message = format!(
                "these rows are 0 and 1, and `{}` is -1 and +1, so a cell that is off has no effect",
                spins.name
            );
            let help = "for -1 and +1, write `(2 * row[i] - 1)`; to keep the 0, write `(row[i] == 1)`";
            env.diagnostics.emit(Code::Suspect, factor.span, message, help);
        }
    }
}

/// What is inside any signs and square brackets.
fn indexed<'c, 'e>(code: &'c Compiled<'e>) -> &'c Compiled<'e> {
    match &code.kind {
        CompiledKind::Index(base, _) => base,
        CompiledKind::Power(operands) if operands.len() == 1 => indexed(&operands[0].1),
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

impl Interpreter<'_> {
    #[inline]
    pub fn check_spin_test(&mut self, relation: Relation, [a, b]: [Operand; 2], span: Span) {
        let is_test_for_zero = matches!(relation, Relation::Equal | Relation::Unequal) && b.as_constant() == Some(0.0);
        if is_test_for_zero
            && !self.frame.has_warned_of_spin
            && matches!(self.formula().as_unit(a), Some((_, UnitKind::Spin)))
        {
            self.frame.has_warned_of_spin = true;
            self.env.diagnostics.emit(Code::Suspect, span, "a spin is never 0", "compare it with -1 or 1");
        }
    }
}
