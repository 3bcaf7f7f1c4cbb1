//! The `weight` statement, and the values that its numbers start from.

use ebmc_core::diagnostic::Code;
use ebmc_core::graph::{DeclaredWeight, Graph, Initializer, Layer, Role};
use ebmc_core::limits::{DECLARED_WEIGHTS, MAGNITUDE};
use ebmc_core::wording::{counted, grouped};

use super::diagnostics::{collect_all, if_given};
use super::interpreter::Interpreter;
use super::loader::Loader;
use super::signature::Type;
use super::value::{Located, Value};
use crate::syntax::{Expr, Name};

pub fn declare(
    name: &Name,
    shape: &[Expr],
    start: Option<&Expr>,
    interpreter: &mut Interpreter,
) -> Option<DeclaredWeight> {
    let loader = interpreter.env.loader;
    let length = |expr| interpreter.evaluate_as(Type::Count(1), expr, "a length in a shape")?.number();
    let lengths = collect_all(shape.iter().map(length));
    let start = start.map(|start| interpreter.evaluate_as(Type::Values, start, "the start of a weight"));
    let lengths = lengths?;
    let first = interpreter.env.graph.declared_count();
    let total = first as f64 + lengths.iter().product::<f64>();
    if total > DECLARED_WEIGHTS as f64 {
        let message = format!("this makes {} weights, and the limit is {}", grouped(total), grouped(DECLARED_WEIGHTS));
        let help = "use fewer, or give a connection a `coupling`, which has weights of its own";
        return loader.diagnostics.fail(Code::Limit, name.span, message, help);
    }
    let shape = lengths.iter().map(|&length| length as usize).collect();
    let awaits_learning = start.is_none();
    let mut weight = DeclaredWeight {
        name: name.text.clone(),
        shape,
        first,
        start: Initializer::Unset,
        awaits_learning,
        schedule: None,
    };
    if let Some(start) = if_given(start)? {
        weight.start = start_of(&weight, start, loader)?;
    }
    Some(weight)
}

/// `value` is of `Type::Values`.
fn start_of(weight: &DeclaredWeight, Located { value, span }: Located, loader: Loader) -> Option<Initializer> {
    let start = match value {
        Value::Number(value) => Initializer::Constant(value),
        Value::Distribution(distribution) => distribution,
        Value::Data(data) => {
            let data = data.rows(loader)?;
            let is_list = data.rows().min(data.width()) == 1;
            if data.values().len() != weight.size() || !is_list && weight.shape[0] != data.rows() {
                let size = counted(weight.size(), "number");
                let message = format!("`{}` has {size}, and this is {} x {}", weight.name, data.rows(), data.width());
                let help = "give data of its shape, a list of all its numbers, a distribution, or one number for all";
                return loader.diagnostics.fail(Code::Shape, span, message, help);
            }
            if let Some((place, _)) = data.find(f64::is_nan) {
                let help = "every weight needs a value; write 0 for none";
                return loader.diagnostics.fail(Code::Data, span, format!("{place} is unknown"), help);
            }
            Initializer::List(data)
        }
        _ => unreachable!("`Type::Values` takes nothing else"),
    };
    if start.largest() > MAGNITUDE {
        let message = format!("this holds a number above {MAGNITUDE:e}");
        return loader.diagnostics.fail(Code::Limit, span, message, "scale it down");
    }
    Some(start)
}

/// A weight that couples a hidden unit to another starts at random, or those hidden units would all learn the same.
pub fn break_symmetry(graph: &mut Graph) {
    let formulas = graph.formulas.clone();
    let Some(weighted) = formulas.weighted.as_ref().filter(|_| !graph.hidden_layers().is_empty()) else { return };
    let mut couples_hidden = vec![false; graph.declared_count()];
    weighted.for_each_scope(|weights, units| {
        let is_hidden = |unit: &u32| Layer::of_unit(&graph.layers, *unit as usize).role == Role::Hidden;
        if units.iter().any(is_hidden) && units.iter().any(|unit| *unit != units[0]) {
            weights.iter().for_each(|&weight| couples_hidden[weight as usize] = true);
        }
    });
    for weight in &mut graph.declared {
        if weight.awaits_learning && couples_hidden[weight.positions()].contains(&true) {
            weight.start = Initializer::Normal { mean: 0.0, sd: 0.01 };
        }
    }
}
