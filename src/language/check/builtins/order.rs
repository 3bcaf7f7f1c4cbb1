//! The `order` argument of the rules for `simulate`.

use std::sync::Arc;

use ebmc_core::graph::Order;
use ebmc_core::wording::{counted, grouped};

use super::table::*;
use crate::check::rows::StepEnv;

pub const ORDERS: Choices<Order> =
    &[("random", Order::Random), ("sequential", Order::Sequential), ("synchronous", Order::Synchronous)];
pub const ASYNCHRONOUS_ORDERS: Choices<Order> = &[("sequential", Order::Sequential), ("random", Order::Random)];

pub fn order(arguments: &Arguments, env: &StepEnv) -> Option<Order> {
    match arguments.get("order").map(|given| &given.value) {
        None => Some(Order::Auto),
        Some(Value::Choice(_)) => Some(arguments.choice("order", ORDERS)),
        Some(_) if env.is_graph_complete => permutation(arguments, env).map(Order::Listed),
        Some(_) => None,
    }
}

/// The list must hold every unit once. It then shows whether it counts from 0 or from 1, so both are accepted.
fn permutation(arguments: &Arguments, env: &StepEnv) -> Option<Arc<[u32]>> {
    let (numbers, units) = (arguments.numbers("order"), env.graph.units());
    let first = usize::from(!numbers.contains(&0.0));
    let mut is_listed = vec![false; units];
    for (item, &number) in arguments.list("order").iter().zip(numbers.iter()) {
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
        return env.diagnostics.fail(Code::Shape, arguments.span_of("order"), message, help);
    }
    Some(numbers.iter().map(|&number| number as u32 - first as u32).collect())
}
