//! The warnings about weights and biases that have no finite estimate.

use ebmc_algorithms::learn::{InfiniteEstimates, Listed, UnitState};
use ebmc_core::graph::Graph;
use ebmc_core::wording::{grouped, number};

use crate::report::text::{class_name, slot_name};

/// `penalty` is the argument that sets the weights' penalty, and `is_penalised` whether that is above 0.
pub fn warnings(graph: &Graph, found: &InfiniteEstimates, penalty: &str, is_penalised: bool) -> Vec<String> {
    let weights = if is_penalised {
        format!("only `{penalty}` limits what was learned there; add rows, or do not read it as an estimate")
    } else {
        format!("what was learned there shows only when training stopped; add rows, or give `{penalty}`")
    };
    let states = listed(&found.unseen_states, |&state| state_text(graph, state)).map(|states| {
        format!(
            "no row has {states}, so a bias has no finite estimate, and the rows say nothing of the weights of such a \
             value; leave out a column that never varies, or add rows"
        )
    });
    let pair = |pair: &[UnitState; 2]| pair.map(|state| state_text(graph, state)).join(" with ");
    let pairs = listed(&found.unseen_pairs, pair)
        .map(|pairs| format!("no row has {pairs}, so the weight of such a pair has no finite estimate, and {weights}"));
    let parameter = |&(slot, other): &(usize, Option<usize>)| match other {
        Some(other) => format!("the weight of {} and {}", slot_name(graph, slot), slot_name(graph, other)),
        None => format!("the bias of {}", slot_name(graph, slot)),
    };
    let separated = listed(&found.separated, parameter).map(|parameters| {
        format!("the rows are separable, so there is no finite estimate of {parameters}, and {weights}")
    });
    [states, pairs, separated].into_iter().flatten().collect()
}

/// "a, or b, or 3 more". `None` if there are none.
fn listed<T>(items: &Listed<T>, text: impl Fn(&T) -> String) -> Option<String> {
    if items.count == 0 {
        return None;
    }
    let mut parts: Vec<String> = items.first.iter().map(text).collect();
    if items.count > parts.len() {
        parts.push(format!("{} more", grouped(items.count - parts.len())));
    }
    Some(parts.join(", or "))
}

/// "x[3] = -1"
fn state_text(graph: &Graph, [unit, state]: UnitState) -> String {
    let value = if graph.label_layer() == Some(graph.layer_of(unit)) {
        class_name(graph, state)
    } else {
        number(graph.kind_of(unit).expect_finite().value_of(state))
    };
    format!("{} = {value}", graph.unit_name(unit))
}
