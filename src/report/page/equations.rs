//! The energy, the constraints, the measures and each `let` in MathML.

use ebmc_core::graph::{Graph, TermKind, UnitKind};
use ebmc_language::syntax::{self, Call, Expr, ExprKind, FamilyKind, Statement};
use maud::{Markup, html};

use super::formula::Typesetter;
use super::math::{Math, Precedence, operator};
use crate::report::explain;
use crate::run::{Compiled, Spec};

/// A longer expression, and any further constraint or measure, is left to the spec.
const MAX_BYTES: usize = 2000;
const MAX_FAMILIES: usize = 20;

/// A term with the sign before it.
type Signed = (&'static str, Math);

pub fn markup(spec: &Spec, compiled: &Compiled) -> Markup {
    let graph = &*compiled.graph;
    let (statements, _) = syntax::parse(&spec.text);
    let typesetter = Typesetter { term: &|call| called_term(graph, call).map(|kind| term(graph, kind)) };
    let written = statements.iter().find_map(|statement| match statement {
        Statement::Energy { value, .. } if graph.formulas.text.is_some() => Some(value),
        _ => None,
    });
    let terms = match written {
        Some(value) if is_short(value) => Some(from_first("=", typesetter.terms(value))),
        Some(_) => None,
        None => Some(built_in_terms(graph)),
    };
    let squares = graph.layers.iter().filter(|layer| layer.kind == UnitKind::Gaussian).map(|layer| {
        let square = unit(&layer.name, "i").raised(Math::number(2.0));
        let square =
            if layer.has_learned_variance { square.over(unit("σ", "i").raised(Math::number(2.0))) } else { square };
        let square = square.over(Math::number(2.0));
        ("+", Math::reduction("∑", vec![Math::name("i")], None, square))
    });
    let families = statements.iter().filter_map(|statement| family(statement, &typesetter));
    html! {
        @if let Some(terms) = terms { (equation(Math::name("E"), terms.into_iter().chain(squares))) }
        table.sources {
            @for (found, source) in explain::sources(compiled) {
                tr { th { math { (symbol(found.kind).markup) } " of " (owner(graph, found.kind)) } td { (source) } }
            }
        }
        @for family in families.take(MAX_FAMILIES) { (family) }
    }
}

fn is_short(expr: &Expr) -> bool {
    expr.span.end - expr.span.start <= MAX_BYTES
}

fn from_first(sign: &'static str, (first, rest): (Math, Vec<Signed>)) -> Vec<Signed> {
    [(sign, first)].into_iter().chain(rest).collect()
}

/// A browser breaks lines only between `math` elements, so each term has its own.
fn equation(left: Math, terms: impl IntoIterator<Item = Signed>) -> Markup {
    let mut left = Some(left.markup);
    html! {
        div.equation tabindex="0" {
            @for (sign, term) in terms {
                math displaystyle="true" { (left.take().unwrap_or_default()) (operator(sign)) (term.markup) }
            }
        }
    }
}

fn family(statement: &Statement, typesetter: &Typesetter) -> Option<Markup> {
    let (name, indices, value, loops) = match statement {
        Statement::Family { name, value, loops, .. } => (name, &[][..], value, loops),
        Statement::Let { name, indices, value, loops } => (name, &indices[..], value, loops),
        _ => return None,
    };
    let (sign, right) = match statement {
        _ if !is_short(value) => return None,
        Statement::Family { kind: FamilyKind::Constraint, .. } => (":", typesetter.condition(value)),
        _ => ("=", typesetter.value(value)),
    };
    let mut left = Math::name(&name.text);
    if !indices.is_empty() {
        left = left.subscripted(Math::listed(indices.iter().map(|index| Math::name(&index.text))));
    }
    let mut parts = vec![(sign, right)];
    if !loops.is_empty() {
        parts.push(("for", typesetter.clauses(loops)));
    }
    Some(equation(left, parts))
}

fn built_in_terms(graph: &Graph) -> Vec<Signed> {
    let terms = &graph.energy.terms;
    let constant = graph.energy.constant;
    let sums = terms.iter().map(|found| match (found.factor.abs(), term(graph, found.kind)) {
        (1.0, sum) => (found.factor, sum),
        (size, sum) => (found.factor, Math::number(size).times(sum)),
    });
    let mut parts = Vec::from_iter(sums);
    if constant != 0.0 || terms.is_empty() {
        parts.push((constant, Math::number(constant.abs())));
    }
    let signed = parts.into_iter().enumerate().map(|(index, (factor, part))| match (index, factor < 0.0) {
        (0, false) => ("=", part),
        (0, true) => ("=", part.negated()),
        (_, is_negative) => (if is_negative { "−" } else { "+" }, part.at_least(Precedence::Reduction)),
    });
    signed.collect()
}

/// The term of the energy that a call writes.
fn called_term(graph: &Graph, call: &Call) -> Option<TermKind> {
    let ExprKind::Name(argument) = &call.arguments.first()?.value.kind else { return None };
    let mut kinds = graph.energy.terms.iter().map(|term| term.kind);
    kinds.find(|&kind| kind.name() == call.name.text && owner(graph, kind) == argument.text)
}

/// The name of its connection or its layer.
fn owner(graph: &Graph, kind: TermKind) -> &str {
    match kind {
        TermKind::Bias(layer) => &graph.layers[layer].name,
        TermKind::Coupling(id) | TermKind::Cut(id) | TermKind::Quadratic(id) => &graph.connections[id].name,
    }
}

fn unit(layer: &str, index: &str) -> Math {
    let letters = html! { @for letter in index.chars() { mi { (letter) } } };
    Math::name(layer).subscripted(Math::new(Precedence::Atom, letters))
}

fn symbol(kind: TermKind) -> Math {
    if let TermKind::Bias(_) = kind { unit("b", "i") } else { unit("w", "ij") }
}

fn term(graph: &Graph, kind: TermKind) -> Math {
    let over_units = |body| Math::reduction("∑", vec![Math::name("i")], None, body);
    let connection = match kind {
        TermKind::Bias(_) => return over_units(symbol(kind).times(unit(owner(graph, kind), "i"))),
        TermKind::Coupling(id) | TermKind::Cut(id) | TermKind::Quadratic(id) => &graph.connections[id],
    };
    // x stands for the units of several layers.
    let [a, b] = match connection.layer_pairs()[..] {
        [(a, b)] => [a, b].map(|layer| graph.layers[layer].name.as_str()),
        _ => ["x"; 2],
    };
    let pair = match kind {
        TermKind::Cut(_) => Math::joined(Precedence::Comparison, unit(a, "i"), [("≠", unit(b, "j"))]).fenced("[", "]"),
        _ => unit(a, "i").times(unit(b, "j")),
    };
    let edges = Math::joined(
        Precedence::Comparison,
        Math::listed(["i", "j"].map(Math::name)),
        [("∈", Math::name(&connection.name))],
    );
    let pairs = Math::reduction("∑", vec![edges], None, symbol(kind).times(pair));
    let Some(list) = connection.edge_list().filter(|_| matches!(kind, TermKind::Quadratic(_))) else { return pairs };
    let own = if list.is_diagonal_squared { unit(a, "i").raised(Math::number(2.0)) } else { unit(a, "i") };
    let mut rest: Vec<Signed> = Vec::new();
    if !list.diagonal.is_empty() {
        rest.push(("+", over_units(unit("w", "ii").times(own))));
    }
    if list.constant != 0.0 {
        rest.push((if list.constant < 0.0 { "−" } else { "+" }, Math::number(list.constant.abs())));
    }
    if rest.is_empty() { pairs } else { Math::joined(Precedence::Sum, pairs, rest) }
}
