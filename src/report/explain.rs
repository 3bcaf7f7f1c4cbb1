//! What the compiler made of a spec.

use ebmc_algorithms::plan::Plan;
use ebmc_core::data::EdgeList;
use ebmc_core::graph::formula::{Kind, KindCost, Summary};
use ebmc_core::graph::{
    Action, Connection, Dynamics, Evaluation, Graph, Initializer, Layer, Method, Minimization, Order, Patterns, Rule,
    Score, Simulation, StorageRule, Summation, Temperature, Term, TermKind, UnitKind, WeightTable,
};
use ebmc_core::wording::{alternatives, bytes, counted, grouped, number, significant};

use super::body::{Align, grid, row};
use super::record::{JsonRecord, record};
use super::results::{fit, pseudolikelihood, training};
use super::step::step_record;
use super::summary::model_record;
use super::text::{headline, list_text, schedule_text};
use crate::run::{Compiled, PlannedStep};

pub fn text(compiled: &Compiled) -> String {
    let graph = &compiled.graph;
    let section = |title: &str, lines: Vec<Vec<String>>| {
        if lines.is_empty() { String::new() } else { format!("\n{title}\n{}", grid(&[Align::Left], &lines)) }
    };
    let sources: Vec<_> = sources(compiled).map(|(term, source)| row([&symbol(graph, term), &source])).collect();
    let mut text = headline(compiled);
    text += &format!("\nenergy\n  {}\n{}", formula(graph), grid(&[Align::Left], &sources));
    text += &section("formulas", graph.formulas.summaries.iter().flat_map(kinds).collect());
    text += &section("layers", graph.layers.iter().map(layer).collect());
    text += &section("connections", graph.active_connections().map(|(_, active)| connection(graph, active)).collect());
    for planned in &compiled.steps {
        text += &section(&format!("step {}", planned.step.name), step(graph, planned));
    }
    text + &format!("\nvector instructions: {}\n", compiled.machine.simd.name)
}

/// Where the numbers of each built-in term come from.
pub fn sources(compiled: &Compiled) -> impl Iterator<Item = (&Term, String)> {
    // The rules that store patterns learn no biases.
    let learns = |term: &Term| {
        let mut actions = compiled.steps.iter().map(|planned| &planned.step.action);
        actions
            .any(|action| action.is_learning() && (term.connection().is_some() || !matches!(action, Action::Store(_))))
    };
    let source = move |term: &Term| initializer(&term.values) + if learns(term) { ", until learned" } else { "" };
    compiled.graph.energy.terms.iter().map(move |term| (term, source(term)))
}

pub fn record(compiled: &Compiled) -> JsonRecord {
    let step = |PlannedStep { step, plan, memory, .. }: &PlannedStep| {
        let engine =
            |plan: &Plan| record! {"engine": plan.engine(), "layout": plan.costs.layout, "reason": plan.reason};
        step_record(step).with("bytes", memory.round()).and(plan.as_ref().map(engine))
    };
    let cost = |cost: &KindCost| record! {"kind": cost.kind, "count": cost.count, "per_update": cost.per_update};
    let summary =
        |Summary { text, costs }: &Summary| record! {"text": text, "kinds": costs.iter().map(cost).collect::<Vec<_>>()};
    let summaries = &compiled.graph.formulas.summaries;
    let explained = record! {
        "seed": compiled.seed,
        "model": model_record(compiled),
        "steps": compiled.steps.iter().map(step).collect::<Vec<_>>(),
        "formula": formula(&compiled.graph),
        "simd": compiled.machine.simd.name,
    };
    if summaries.is_empty() {
        return explained;
    }
    explained.with("terms", Vec::from_iter(summaries.iter().map(summary)))
}

/// A term or a constraint as it was written, and under it each kind that it came to.
fn kinds(Summary { text, costs }: &Summary) -> Vec<Vec<String>> {
    let kind = |&KindCost { kind, count, per_update }: &KindCost| {
        let (whole, read) = match kind {
            Kind::Pairs => (counted(count, "term"), "weights"),
            Kind::Factors => (counted(count, "factor"), "factors"),
            Kind::FunctionsOfSums => (counted(count, "sum"), "terms of sums"),
            Kind::General => (counted(count, "operation"), "operations"),
        };
        vec![format!("  {}: {whole}; an update takes {} {read}", kind.name(), significant(per_update, 3))]
    };
    [vec![text.clone()]].into_iter().chain(costs.iter().map(kind)).collect()
}

fn formula(graph: &Graph) -> String {
    let sums = graph.energy.terms.iter().map(|term| {
        let sum = match term.kind {
            TermKind::Coupling(_) => "w_ij x_i x_j".into(),
            TermKind::Cut(_) => "w_ij [x_i ≠ x_j]".into(),
            TermKind::Quadratic(id) => quadratic(graph.connections[id].edge_list()),
            TermKind::Bias(_) => "b_i x_i".into(),
        };
        let factor = if term.factor.abs() == 1.0 { String::new() } else { format!("{} ", number(term.factor.abs())) };
        (term.factor, format!("{factor}Σ_{} {sum}", domain(graph, term)))
    });
    let gaussians = graph.layers.iter().filter(|layer| layer.kind == UnitKind::Gaussian);
    let squares = gaussians.map(|layer| {
        let divisor = if layer.has_learned_variance { "(2 σ_i²)" } else { "2" };
        format!("Σ_{{i in {}}} x_i²/{divisor}", layer.name)
    });
    if let Some(text) = &graph.formulas.text {
        return squares.fold(format!("E = {text}"), |text, square| format!("{text} + {square}"));
    }
    let mut parts: Vec<_> = sums.chain(squares.map(|square| (1.0, square))).collect();
    let constant = graph.energy.constant;
    if constant != 0.0 || graph.energy.terms.is_empty() {
        parts.push((constant, number(constant.abs())));
    }
    let mut text = String::from("E(x) = ");
    for (index, (factor, part)) in parts.iter().enumerate() {
        text += match (index, *factor < 0.0) {
            (0, false) => "",
            (0, true) => "-",
            (_, false) => " + ",
            (_, true) => " - ",
        };
        text += part;
    }
    text
}

fn quadratic(list: Option<&EdgeList>) -> String {
    let power = if list.is_some_and(|list| list.is_diagonal_squared) { "²" } else { "" };
    let constant =
        list.filter(|list| list.constant != 0.0).map(|list| format!(" and the constant {}", number(list.constant)));
    format!("w_ij x_i x_j (with w_ii x_i{power}{})", constant.unwrap_or_default())
}

fn domain(graph: &Graph, term: &Term) -> String {
    match term.kind {
        TermKind::Bias(layer) => format!("{{i in {}}}", graph.layers[layer].name),
        TermKind::Coupling(id) | TermKind::Cut(id) | TermKind::Quadratic(id) => {
            format!("{{ij in {}}}", graph.connections[id].name)
        }
    }
}

fn symbol(graph: &Graph, term: &Term) -> String {
    format!("{}_{}", if term.connection().is_some() { "w" } else { "b" }, domain(graph, term))
}

fn initializer(initializer: &Initializer) -> String {
    match initializer {
        Initializer::Unset => "all 0".into(),
        Initializer::Constant(value) => format!("all {}", number(*value)),
        Initializer::Normal { mean, sd } => format!("drawn from normal({}, {})", number(*mean), number(*sd)),
        Initializer::Uniform { low, high } => format!("drawn from uniform({}, {})", number(*low), number(*high)),
        Initializer::Choice(values) => format!("drawn from choice({})", list_text(values)),
        Initializer::List(values) => format!("a list of {}", grouped(values.values().len())),
        Initializer::Matrix(table) => matrix(table),
        Initializer::ByClass(table) => format!("{} for every edge", matrix(table)),
        Initializer::FromGraph => "from the graph file".into(),
    }
}

fn matrix(WeightTable { data, is_transposed }: &WeightTable) -> String {
    format!("{} {} x {} matrix", if *is_transposed { "the transpose of a" } else { "a" }, data.rows(), data.width())
}

fn layer(layer: &Layer) -> Vec<String> {
    row([&layer.name, layer.role.name(), &layer.type_name(), &counted(layer.size(), "unit")])
}

fn connection(graph: &Graph, connection: &Connection) -> Vec<String> {
    let edges = counted(connection.edge_count(&graph.layers), "edge");
    row([&connection.name, &connection.describe(&graph.layers), &edges])
}

fn step(graph: &Graph, PlannedStep { step, plan, memory, .. }: &PlannedStep) -> Vec<Vec<String>> {
    let mut lines = vec![row(["rule", &action(&step.action)])];
    if let (Action::Simulate(simulation), Some(plan)) = (&step.action, plan)
        && !simulation.is_draw()
    {
        let interval = if plan.interval == 1 { "sweep".into() } else { counted(plan.interval, "sweep") };
        lines.extend([
            row(["order", &order(graph, simulation, plan)]),
            row(["engine", &format!("{}, {}", plan.engine(), plan.costs.layout)]),
            row(["because", &plan.reason]),
            row(["measured", &format!("every {interval}")]),
        ]);
    }
    if let Action::Layerwise(layerwise) = &step.action {
        lines.extend(layerwise.stages.iter().map(|stage| row(["stage", &training::stage_title(stage)])));
    }
    lines.push(row(["memory", &format!("about {}", bytes(plan.as_ref().map_or(*memory, |plan| plan.memory)))]));
    lines
}

fn action(action: &Action) -> String {
    let name = action.names().1;
    match action {
        Action::Simulate(simulation) => rule(simulation),
        Action::Minimize(minimization) => {
            let Minimization { keep, seconds, sweeps, .. } = &**minimization;
            let limits = [
                seconds.map(|seconds| format!("{} s", number(seconds))),
                sweeps.map(|sweeps| format!("the work of {}", counted(sweeps, "sweep"))),
            ];
            let limits = alternatives(limits.into_iter().flatten());
            let budget =
                if limits.is_empty() { "until more work has ceased to help".into() } else { format!("for {limits}") };
            format!("{name}, {budget}, keeping {}", counted(keep, "state"))
        }
        Action::Train(settings) => format!("{name}, {}", training::settings(settings)),
        Action::Fit(settings) => format!("{name}, {}", fit::settings(settings)),
        Action::Backprop(backprop) => format!("{name}, {}", training::settings(&backprop.training)),
        Action::Layerwise(layerwise) => format!("{name}, {}", training::purpose(layerwise)),
        Action::FreeEnergy(step) => {
            let method = match step.method {
                Summation::Auto => "exactly if that is quick, or else by sampling",
                Summation::Exact => "exactly",
                Summation::Sampling => "by sampling",
            };
            format!("{name} at {}, {method}", counted(step.temperatures.len(), "temperature"))
        }
        Action::Evaluate(Evaluation { score: Score::Likelihood(method), is_variational, may_eliminate, .. }) => {
            format!(
                "{}, with {}",
                if *is_variational { "a variational bound on the likelihood" } else { name },
                match method {
                    Method::Exact => "an exact log Z",
                    Method::Ais { .. } if *may_eliminate => "log Z by elimination if that is quick, or else by AIS",
                    Method::Ais { .. } => "log Z by AIS",
                }
            )
        }
        Action::Pseudolikelihood(settings) => format!("{name}, {}", pseudolikelihood::settings(settings)),
        Action::Evaluate(_) | Action::Moments(_) | Action::Couplings(_) | Action::Stability(_) => name.into(),
        Action::Store(Patterns { rule: StorageRule::Hebbian, .. }) => {
            "hebbian, which replaces the weights with w_ij = (1/d) Σ x_i x_j".into()
        }
        Action::Store(_) => format!("{name}, which replaces the weights"),
    }
}

fn rule(simulation: &Simulation) -> String {
    let name = simulation.rule.name();
    let chains = counted(simulation.chains(), "chain");
    let sweeps = counted(simulation.sweeps, "sweep");
    match &simulation.rule {
        Rule::Local(Dynamics::Hopfield, _) => format!("{name}, {chains}, at most {sweeps}"),
        Rule::Local(_, Temperature::Given(schedule)) | Rule::Clusters(Temperature::Given(schedule)) => {
            format!("{name} at T = {}, {chains} x {sweeps}", schedule_text(schedule))
        }
        Rule::Local(_, Temperature::Anneal) | Rule::Clusters(Temperature::Anneal) => {
            format!("{name} over a range of T that the weights will set, {chains} x {sweeps}")
        }
        Rule::Draw(_) => {
            let temperature = simulation.schedule().map(schedule_text).unwrap_or_default();
            format!(
                "{name} {} at T = {temperature}, by a method that the weights will decide",
                counted(simulation.chains(), "state")
            )
        }
        Rule::Tempering(ladder) => {
            let [from, to] = [ladder.from, ladder.to].map(|end| end.map_or("what the weights set".into(), number));
            let replicas = if ladder.is_tuned { "tuned".into() } else { ladder.replicas.to_string() };
            format!("{name} with {replicas} replicas, from T = {from} to {to}, {chains} x {sweeps}")
        }
    }
}

fn order(graph: &Graph, simulation: &Simulation, plan: &Plan) -> String {
    const MAX_NAMED: usize = 20;
    match &simulation.order {
        _ if simulation.moves_clusters() => "all clusters at once",
        Order::Auto if plan.is_by_colour && graph.formulas.general().is_some() => "by the number of factors",
        Order::Auto if plan.is_by_colour => "by colour: one set of mutually uncoupled units after another",
        Order::Auto if graph.layers.len() == 1 => "unit order",
        Order::Auto => "layer by layer",
        Order::Sequential => "unit order",
        Order::Random => "a new permutation for each sweep",
        Order::Synchronous => "all units at once",
        Order::Listed(units) => {
            let names: Vec<String> = units.iter().take(MAX_NAMED).map(|&unit| graph.unit_name(unit as usize)).collect();
            return format!("as listed: {}{}", names.join(", "), if units.len() > MAX_NAMED { ", ..." } else { "" });
        }
    }
    .into()
}
