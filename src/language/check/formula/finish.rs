//! After the last statement: sorts the formulas by kind, and refuses those that the spec's work cannot take.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::{
    Constraint, Formula, Formulas, General, Lowered, Measure, Monomial, Moves, NodeResolutions, Op, Operand, PairTerms,
    Relation, Resolution, Sorter, Summary, Terms, WeightedTerm, WeightedTerms, WrittenMeasures,
};
use ebmc_core::graph::{Graph, Layer, UnitKind};
use ebmc_core::limits::MAGNITUDE;
use ebmc_core::wording::{grouped, roughly};

use super::draft::{BYTES_PER_NODE, Draft};
use super::forbidden::forbid_infinite_cells;
use super::lost_digits::refuse_lost_digits;
use crate::check::diagnostics::collect_all;
use crate::check::loader::Loader;

/// `explain` lists this many terms, and as many constraints.
const MAX_SUMMARIES: usize = 20;

/// What the spec's work asks of the form of its energy.
pub struct Needs {
    /// The work that takes only models of pairs, each by the words that a message uses for it.
    pub only_pairs: Vec<String>,
    /// Whether some other work can do more with such a model.
    pub prefers_pairs: bool,
}

impl Needs {
    fn wants_pairs(&self) -> bool {
        self.prefers_pairs || !self.only_pairs.is_empty()
    }
}

/// `energy` is the span of the energy's expression, and `text` the spec.
pub fn finish(
    mut draft: Draft,
    graph: &Graph,
    needs: &Needs,
    energy: Option<Span>,
    text: &str,
    loader: Loader,
) -> Option<Formulas> {
    forbid_infinite_cells(&mut draft, graph, loader.diagnostics);
    refuse_lost_digits(&draft, graph, loader.diagnostics);
    let all: Vec<Operand> = draft.energy.iter().map(|&(term, _)| term).collect();
    let total = draft.formula.sum(&all);
    let split = split_energy(&mut draft, graph, loader)?;
    let is_weighted = draft.formula.is_weighted(total);
    let fixed_total =
        if is_weighted { draft.formula.sum(&Vec::from_iter(split.iter().map(|term| term.0))) } else { total };
    let affordable = loader.context.memory.0 / (2.0 * BYTES_PER_NODE);
    let max_terms = if needs.wants_pairs() { affordable } else { affordable.min(Sorter::usual_budget(&draft.formula)) };
    let mut lowering = Lowering {
        sorter: Sorter::new(&draft.formula, &graph.layers, max_terms),
        formula: &draft.formula,
        graph,
        needs,
        loader,
        parts: Vec::new(),
        weighted: WeightedTerms::default(),
        generic_weights: WeightedTerms::generic_weights(graph.declared_count()),
        summaries: Vec::new(),
        is_pairs: true,
    };
    if let Some(layer) = graph.layers.iter().find(|layer| layer.kind.is_permutation()) {
        lowering.not_pairs(
            None,
            &format!("`{}` is a permutation", layer.name),
            "use one-hot bits, and penalties in the energy",
        );
    }
    if let Some(layer) = graph.interval_layer() {
        let cause = format!("no unit of the type `{}`, as `{}` is", layer.kind.name(), layer.name);
        let help = if layer.kind.finite().is_some() {
            "use `categorical` units, and name each one's number with `let`, as in `let s[i] = k[i] - 1 for i in ...`"
        } else {
            "a `measure` gives the mean of any product"
        };
        lowering.not_pairs(None, &cause, help);
    }
    let resolutions = NodeResolutions::new(&draft.formula);
    let resolution = resolutions.of(fixed_total);
    let conditions = draft.constraints.iter().flat_map(|(constraint, _)| &constraint.conditions);
    let roots: Vec<Operand> = conditions.copied().chain([fixed_total]).collect();
    let has_wide_arguments = resolutions.has_wide_arguments(&draft.formula, &roots);
    let measured = draft.measures.iter().flat_map(|measure| &measure.items);
    let of_measures: Vec<Resolution> = measured.clone().map(|&item| resolutions.of(item)).collect();
    drop(resolutions);
    let of_energy = if all.is_empty() { resolution } else { resolution.plus(graph.resolution_of_built_in_terms()) };

    lowering.sorter.want_pairs(needs.wants_pairs());
    lowering.sorter.keep_products(of_energy.is_wide());
    for (index, (&(_, span), term)) in draft.energy.iter().zip(&split).enumerate() {
        let summary = if index < MAX_SUMMARIES { Some(on_one_line(text, span)) } else { None };
        lowering.add_term(term, span, summary);
    }
    lowering.sorter.want_pairs(false);
    lowering.sorter.keep_products(false);
    for (index, (constraint, span)) in draft.constraints.iter().enumerate() {
        lowering.add_constraint(constraint, *span, index < MAX_SUMMARIES);
    }
    let pairs = lowering.pair_terms(of_energy, energy);
    let keeps_digits = of_energy.is_wide() || lowering.sorter.has_kept_digits() || draft.formula.avoids_overflow;
    let weighted_measures = weighted_measures(&draft);
    let items: Vec<Terms> = match &weighted_measures {
        Some(written) => written.at(&lowering.generic_weights, &graph.layers),
        None => {
            measured.zip(of_measures).map(|(&item, resolution)| lowering.sorter.measure(item, resolution)).collect()
        }
    };
    let mut items = items.into_iter();
    let measures = draft.measures.iter().map(|measure| {
        let items = items.by_ref().take(measure.items.len()).collect();
        Measure { name: measure.name.clone(), is_list: measure.is_list, items }
    });
    let measures = measures.collect();
    let Lowering { parts, weighted, generic_weights, summaries, .. } = lowering;
    if loader.diagnostics.has_errors() {
        return None;
    }
    let mut fixed = Terms::default();
    if is_weighted || pairs.is_none() {
        fixed = parts.into_iter().fold(fixed, Terms::plus);
    }
    let weighted = is_weighted.then(|| weighted.finish(std::mem::take(&mut fixed), &draft.formula));
    let lowered = match pairs {
        Some(pairs) => Lowered::Pairs(pairs),
        None => {
            let terms = match &weighted {
                Some(weighted) => weighted.at(&generic_weights, &graph.layers),
                None => fixed.finish(&draft.formula),
            };
            Lowered::General(Box::new(general(terms, &draft.formula, total, draft.constraints, graph)))
        }
    };
    let text = if draft.energy.is_empty() { None } else { energy.map(|span| on_one_line(text, span)) };
    Some(Formulas {
        text,
        summaries,
        lowered,
        measures,
        weighted,
        weighted_measures,
        resolution,
        has_wide_arguments,
        keeps_digits,
    })
}

/// `None` unless some measure uses a declared weight.
fn weighted_measures(draft: &Draft) -> Option<WrittenMeasures> {
    let mut items: Vec<Operand> = draft.measures.iter().flat_map(|measure| &measure.items).copied().collect();
    if !items.iter().any(|&item| draft.formula.is_weighted(item)) {
        return None;
    }
    Some(WrittenMeasures { formula: draft.formula.extract(&mut items), items })
}

/// A term of the energy, as its part without declared weights, and the rest.
type SplitTerm = (Operand, Vec<WeightedTerm>);

fn split_energy(draft: &mut Draft, graph: &Graph, loader: Loader) -> Option<Vec<SplitTerm>> {
    let kinds = if graph.is_driven() { "weights and the schedules" } else { "weights" };
    let terms = draft.energy.clone();
    let split = |(term, span)| match draft.nonlinear_part(term, span) {
        Some(span) => {
            let message = format!("the energy must be linear in the {kinds}, and this is not");
            let help = "one may only be added, or multiplied by what has none; make a number that stands elsewhere a \
                        `param`, and `--scan` it";
            loader.diagnostics.fail(Code::Model, span, message, help)
        }
        None => Some(draft.formula.split(term)),
    };
    collect_all(terms.into_iter().map(split))
}

struct Lowering<'l> {
    sorter: Sorter<'l>,
    formula: &'l Formula,
    graph: &'l Graph,
    needs: &'l Needs,
    loader: Loader<'l>,
    /// One for each term and each constraint.
    parts: Vec<Terms>,
    /// The terms that have declared weights, which `parts` leaves out.
    weighted: WeightedTerms,
    generic_weights: Vec<f64>,
    summaries: Vec<Summary>,
    is_pairs: bool,
}

impl Lowering<'_> {
    /// Notes that the model is not one of pairs, and refuses the work that needs one. Only the first cause is given.
    fn not_pairs(&mut self, span: Option<Span>, cause: &str, help: &str) {
        if !self.is_pairs {
            return;
        }
        let has_gaussians = self.graph.layers.iter().any(|layer| layer.kind == UnitKind::Gaussian);
        let help = if has_gaussians {
            "to sample it, declare each gaussian `real`, and write its x²/2 in the energy"
        } else {
            help
        };
        for work in &self.needs.only_pairs {
            self.loader.diagnostics.emit(
                Code::Model,
                span,
                format!("{work} only terms of one or two units, and {cause}"),
                help,
            );
        }
        self.is_pairs = false;
    }

    /// The energy as weights and biases, unless it is not made of pairs, or they would lose its small terms.
    fn pair_terms(&mut self, resolution: Resolution, span: Option<Span>) -> Option<PairTerms> {
        /// Up to this many units, a proof tries each state on the formulas as they were written.
        const MAX_ENUMERATED: usize = 30;
        let is_enumerable = !self.needs.wants_pairs() && self.graph.units() <= MAX_ENUMERATED;
        if !self.is_pairs || resolution.is_wide() && is_enumerable {
            return None;
        }
        let weighted: Vec<Monomial> = self.weighted.monomials(&self.generic_weights).collect();
        let monomials = self.parts.iter().flat_map(|part| &part.polynomial).chain(&weighted);
        let pairs = PairTerms::new(monomials, &self.graph.layers);
        let mut rounding = pairs.rounding;
        if !self.graph.energy.terms.is_empty() {
            rounding += f64::EPSILON * pairs.bias.iter().map(|bias| bias.abs()).sum::<f64>();
        }
        if resolution.is_wide() && rounding > resolution.negligible_beside_huge_terms() {
            let cause = "as such terms, the huge numbers of this energy would swallow its small ones";
            self.not_pairs(span, cause, "make the penalties smaller, or write them as constraints");
            return None;
        }
        Some(pairs)
    }

    /// With `text`, the term also gets a summary.
    fn add_term(&mut self, (fixed, weighted): &SplitTerm, span: Span, text: Option<String>) {
        let mut terms = self.sorter.sum(*fixed);
        let sizes = [terms.polynomial.len(), terms.sums.len(), terms.outputs.len()];
        // The checks and the summary see the whole term.
        let weighted = self.sorter.weighted(weighted);
        terms.polynomial.extend(weighted.monomials(&self.generic_weights));
        terms.sums.extend(weighted.kept_sums(&self.generic_weights));
        terms.outputs.extend(weighted.outputs.iter().flat_map(|term| [term.position, term.statistic]));
        let diagnostics = self.loader.diagnostics;
        if !(0.0..=MAGNITUDE).contains(&terms.largest_weight()) {
            let message = format!("the energy holds a number that is infinite or above {MAGNITUDE:e}");
            diagnostics.emit(Code::Limit, span, message, "scale it down; to forbid a state, write a `constraint`");
        }
        if !terms.is_polynomial() || terms.polynomial.iter().any(|term| term.degree() > 2) {
            let cause = match self.sorter.largest_refused() {
                0.0 => "this is not made of those".into(),
                terms => format!("multiplied out, this has {} terms, too many for memory", roughly(terms)),
            };
            self.not_pairs(Some(span), &cause, "`gibbs`, `metropolis`, `tempering` and `exact` take any formula");
        }
        let is_square = |term: &&Monomial| matches!(term.literals[..], [a, b] if a == b);
        if terms.polynomial[sizes[0]..].iter().any(|term| is_square(&term)) {
            let help = "give the square a fixed factor, or `standardize` the rows";
            diagnostics.emit(Code::Model, span, "a weight may not multiply the square of a gaussian unit", help);
        } else if let Some(square) = terms.polynomial.iter().find(is_square) {
            let Layer { name, .. } = Layer::of_unit(&self.graph.layers, square.literals[0].unit as usize);
            let message =
                format!("`{name}` is gaussian, so this square adds to the x²/2 that each of its units has already");
            diagnostics.emit(Code::Suspect, span, message, "for a total of k x²/2, write `(k - 1) * x[i]^2 / 2`");
        }
        if let Some(text) = text {
            self.summaries.push(Summary { text, costs: terms.costs(self.formula, self.graph.units()) });
        }
        terms.polynomial.truncate(sizes[0]);
        terms.sums.truncate(sizes[1]);
        terms.outputs.truncate(sizes[2]);
        self.parts.push(terms);
        self.weighted.append(weighted);
    }

    /// A real unit or an angle on which a side of an equation depends, if that side is not whole.
    fn continuous_unit_in_equation(&self, constraint: &Constraint) -> Option<usize> {
        let formula = self.formula;
        self.graph.unlisted_layer()?;
        let is_equation = |condition: &&Operand| matches!(formula.op(condition.node), Op::Compare(Relation::Equal, _));
        let parts: Vec<Operand> = constraint.conditions.iter().flat_map(|&it| formula.conjuncts(it)).collect();
        let sides = parts.iter().filter(is_equation).flat_map(|it| formula.inputs(it.node));
        let mut sides: Vec<Operand> = sides.copied().filter(|&side| !formula.bounds(side).is_whole).collect();
        let part = formula.extract(&mut sides);
        part.units().find(|(.., kind)| kind.is_continuous()).map(|(_, unit, _)| unit as usize)
    }

    fn add_constraint(&mut self, constraint: &Constraint, span: Span, is_summarised: bool) {
        let mut terms = Terms::default();
        let conditions = constraint.conditions.iter().filter(|condition| condition.as_constant() != Some(1.0));
        for &condition in conditions {
            self.sorter.constraint(condition, &mut terms);
        }
        if let Some(unit) = self.continuous_unit_in_equation(constraint) {
            let message = format!("no step of `{}` could keep this equation", self.graph.unit_name(unit));
            let help = "solve it for one unit, and put that in the energy with `let`; or allow a range, with `<=`";
            self.loader.diagnostics.emit(Code::Model, span, message, help);
        }
        terms.merge_sums();
        if terms.has_constraints() {
            self.not_pairs(Some(span), "no constraint", "write a penalty in the energy instead");
        }
        if is_summarised {
            let text = match constraint.conditions.len() {
                1 => format!("constraint {}", constraint.name),
                turns => format!("constraint {}, {} times", constraint.name, grouped(turns)),
            };
            self.summaries.push(Summary { text, costs: terms.costs(self.formula, self.graph.units()) });
        }
        self.parts.push(terms);
    }
}

fn general(
    terms: Terms,
    formula: &Formula,
    energy: Operand,
    constraints: Vec<(Constraint, Span)>,
    graph: &Graph,
) -> General {
    let mut constraints: Vec<Constraint> = constraints.into_iter().map(|(constraint, _)| constraint).collect();
    let mut roots: Vec<Operand> =
        constraints.iter().flat_map(|constraint| &constraint.conditions).copied().chain([energy]).collect();
    let written = formula.extract(&mut roots);
    let conditions = constraints.iter_mut().flat_map(|constraint| &mut constraint.conditions);
    for (condition, root) in conditions.zip(&roots) {
        *condition = *root;
    }
    let moves = Moves::new(&terms, &graph.layers);
    let costs = terms.costs(&terms.general, graph.units());
    General { terms, moves, costs, written, energy: roots[roots.len() - 1], constraints }
}

/// A part of the spec without its comments and line breaks.
fn on_one_line(text: &str, span: Span) -> String {
    let lines = text[span.start..span.end].lines().map(|line| {
        let is_outside_strings = |&(at, _): &(usize, _)| line[..at].matches('"').count() % 2 == 0;
        line[..line.match_indices('#').find(is_outside_strings).map_or(line.len(), |(at, _)| at)].trim()
    });
    let joined = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    joined.replace("( ", "(").replace(" )", ")")
}
