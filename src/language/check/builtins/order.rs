//! The `order` argument of the rules for `simulate`.

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::Order;
use ebmc_core::wording::{counted, grouped};

use super::table::*;
use crate::check::arguments::chosen;
use crate::check::rows::StepEnv;

const ORDERS: Choices<Order> =
    &[("random", Order::Random), ("sequential", Order::Sequential), ("synchronous", Order::Synchronous)];
const ASYNCHRONOUS_ORDERS: Choices<Order> = &[("sequential", Order::Sequential), ("random", Order::Random)];

declare! {
    pub ORDER: Maybe<Located> = ("order", takes::located(Type::Order(&ASYNCHRONOUS_ORDERS)), Optional("the planner's choice"), "update the units in index order, in a new random order for each sweep, or [as listed](sampling.md#the-order-of-updates)");
    pub ANY_ORDER: Always<Located> = ("order", takes::located(Type::Order(&ORDERS)), DefaultChoice("random"), "update the units in a new random order for each sweep, in index order, all at once, or [as listed](sampling.md#the-order-of-updates)");
}

/// An argument is found by its name, so `ANY_ORDER` also reads one that was declared as `ORDER`.
pub fn order(arguments: &Arguments, env: &StepEnv) -> Option<Order> {
    let Some(given) = arguments.optional(ANY_ORDER) else { return Some(Order::Auto) };
    match &given.value {
        Value::List(items) if env.is_graph_complete => permutation(items, given.span, env).map(Order::Listed),
        other => chosen(ORDERS, other),
    }
}

/// The list must hold every unit once. It then shows whether it counts from 0 or from 1, so both are accepted.
fn permutation(items: &[Located], span: Span, env: &StepEnv) -> Option<Arc<[u32]>> {
    let numbers: Vec<f64> = items.iter().filter_map(Located::number).collect();
    let units = env.graph.units();
    let first = usize::from(!numbers.contains(&0.0));
    let mut is_listed = vec![false; units];
    for (item, &number) in items.iter().zip(&numbers) {
        let (message, help) = if number.fract() != 0.0 || !(first as f64..(first + units) as f64).contains(&number) {
            let counting = if first == 0 { ", which this list counts from 0" } else { "" };
            (
                format!("{} is not among the {}{counting}", item.value.describe(), counted(units, "unit")),
                format!("number them layer by layer, from 1 to {} or from 0 to {}", grouped(units), grouped(units - 1)),
            )
        } else if std::mem::replace(&mut is_listed[number as usize - first], true) {
            (format!("unit {number} is listed twice"), "list each unit once; every sweep repeats the list".into())
        } else {
            continue;
        };
        return env.diagnostics.fail(Code::Range, item.span, message, help);
    }
    if let Some(missing) = is_listed.iter().position(|is_listed| !is_listed) {
        let message = format!("this lists {} of the {units} units, and leaves out {}", numbers.len(), missing + first);
        let help = "list every unit, even a clamped one; to hold a unit fixed, use `clamp`";
        return env.diagnostics.fail(Code::Shape, span, message, help);
    }
    Some(numbers.iter().map(|&number| number as u32 - first as u32).collect())
}
