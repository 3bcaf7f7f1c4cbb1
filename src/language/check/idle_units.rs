//! Warns of units that are in no term of the energy and in no constraint, as a loop that stops one short leaves them.

use ebmc_core::diagnostic::Code;
use ebmc_core::graph::formula::{Lowered, Terms};
use ebmc_core::graph::{Graph, Layer, TermKind, Topology};
use ebmc_core::wording::grouped;

use super::diagnostics::Diagnostics;
use super::scope::Scope;

const MAX_NAMED: usize = 3;

pub fn warn_of_idle_units(graph: &Graph, scope: &Scope, diagnostics: &Diagnostics) {
    // After an error, a term may be missing. With no term at all, as in `energy = 0`, every unit is meant to be free.
    if diagnostics.has_errors() || graph.energy.terms.is_empty() && !graph.has_formulas() {
        return;
    }
    let mut is_used: Option<Vec<bool>> = None;
    for (id, layer) in graph.layers.iter().enumerate() {
        // What nothing uses has a warning of its own.
        let mut connections = graph.connections.iter().filter(|connection| connection.layers().contains(&id));
        let is_warned_of =
            !scope.is_used(&layer.name) || connections.any(|connection| !scope.is_used(&connection.name));
        if is_warned_of || is_wholly_in_a_term(graph, id) {
            continue;
        }
        let is_used = is_used.get_or_insert_with(|| used_units(graph));
        let idle: Vec<usize> = layer.units().filter(|&unit| !is_used[unit]).collect();
        // The other units of a permutation leave its last one no choice.
        if idle.len() > usize::from(layer.kind.is_permutation()) {
            let help = "nothing ties it to the rest of the model; check the ranges of the loops, and the numbers of the \
                        nodes, or remove it";
            diagnostics.emit(Code::Suspect, scope.span_of(&layer.name), message(layer, &idle), help);
        }
    }
}

fn message(layer: &Layer, idle: &[usize]) -> String {
    let name = |&unit: &usize| format!("`{}{:?}`", layer.name, layer.indices_of(unit - layer.start));
    let named = idle.iter().take(MAX_NAMED).map(name).collect::<Vec<_>>().join(", ");
    let subject = match idle.len() {
        count if count == layer.size() => format!("`{}` is", layer.name),
        1 => format!("{named} is"),
        ..=MAX_NAMED => format!("{named} are"),
        count => format!("{named} and {} more are", grouped(count - MAX_NAMED)),
    };
    format!("{subject} in no term of the energy, and in no constraint")
}

/// `quadratic` has a diagonal. A random graph is meant to leave some units out.
fn is_wholly_in_a_term(graph: &Graph, layer: usize) -> bool {
    graph.energy.terms.iter().any(|term| match term.kind {
        TermKind::Bias(id) => id == layer,
        TermKind::Quadratic(id) => graph.connections[id].layers().contains(&layer),
        TermKind::Coupling(id) | TermKind::Cut(id) => {
            let connection = &graph.connections[id];
            connection.layers().contains(&layer) && connection.edge_list().is_none()
        }
    })
}

/// Those in the listed edges and in the formulas.
fn used_units(graph: &Graph) -> Vec<bool> {
    let mut is_used = vec![false; graph.units()];
    for (_, connection) in graph.active_connections() {
        if let Topology::Edges { layer, list } = &connection.topology {
            for &node in list.pairs.iter().flatten() {
                is_used[graph.layers[*layer].start + node as usize] = true;
            }
        }
    }
    match &graph.formulas.lowered {
        Lowered::General(general) => {
            for unit in units_of(&general.terms) {
                is_used[unit as usize] = true;
            }
        }
        Lowered::Pairs(pairs) => {
            let coupled = pairs.blocks.iter().flat_map(|block| block.pairs.iter().flatten()).map(|&slot| slot as usize);
            let alone = [&pairs.bias, &pairs.squares].into_iter().flat_map(|values| values.iter().enumerate());
            for slot in coupled.chain(alone.filter(|(_, value)| **value != 0.0).map(|(slot, _)| slot)) {
                let layer = &graph.layers[graph.layer_of_slot(slot)];
                is_used[layer.start + (slot - layer.first_slot) / layer.kind.slots()] = true;
            }
        }
    }
    is_used
}

fn units_of(terms: &Terms) -> impl Iterator<Item = u32> {
    let of_monomials = terms.monomials().flat_map(|monomial| &monomial.literals).map(|literal| literal.unit);
    let of_lookups = terms.lookups.iter().flat_map(|lookup| lookup.units());
    of_monomials.chain(of_lookups).chain(terms.general.units().map(|(_, unit, _)| unit))
}
