//! What a spec's formulas have become.

use super::cost::KindCost;
use super::moves::Moves;
use super::nodes::{Formula, Operand};
use super::pairs::PairTerms;
use super::resolution::{NodeResolutions, Resolution};
use super::sort::Sorter;
use super::terms::Terms;
use super::weighted::WeightedTerms;
use crate::graph::layer::Layer;

#[derive(Debug, Default)]
pub struct Formulas {
    /// The energy as the spec has it, if that holds a formula.
    pub text: Option<String>,
    /// The first few terms of the energy that are formulas, and then the first few constraints.
    pub summaries: Vec<Summary>,
    /// Here and in `measures`, declared weights have [generic values](WeightedTerms::generic_weights), which give only
    /// the structure. A [`Model`](crate::model::Model) has the terms with their true values.
    pub lowered: Lowered,
    pub measures: Vec<Measure>,
    /// The energy's formulas and the constraints, if they use declared weights.
    pub weighted: Option<WeightedTerms>,
    /// The items of all the measures, if one of them does.
    pub weighted_measures: Option<WrittenMeasures>,
    /// That of the energy's formulas, without the terms that have declared weights.
    pub resolution: Resolution,
    /// Whether the energy or a constraint takes a function of a sum that f64 cannot hold to its smallest term.
    pub has_wide_arguments: bool,
    /// Whether some part runs as it was written, so as not to lose digits.
    pub keeps_digits: bool,
}

#[derive(Debug)]
pub enum Lowered {
    /// There is no constraint and no permutation, and every term is of one unit or two.
    Pairs(PairTerms),
    General(Box<General>),
}

impl Default for Lowered {
    fn default() -> Self {
        Self::Pairs(PairTerms::default())
    }
}

#[derive(Debug)]
pub struct General {
    pub terms: Terms,
    pub moves: Moves,
    /// The terms and operations that one update reads, on average.
    pub costs: Vec<KindCost>,
    /// The same energy and constraints as they were written, for the reference.
    pub written: Formula,
    pub energy: Operand,
    pub constraints: Vec<Constraint>,
}

#[derive(Debug)]
pub struct Summary {
    pub text: String,
    pub costs: Vec<KindCost>,
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub name: String,
    /// One for each turn of its loops. Each must be 1.
    pub conditions: Vec<Operand>,
    pub loop_names: Vec<String>,
    /// conditions x names. A row of data is given by its number.
    pub loop_values: Vec<f64>,
}

impl Constraint {
    /// One without conditions so far, whose only loop variable numbers them.
    pub fn over(name: &str, loop_name: &str) -> Self {
        Self { name: name.into(), conditions: Vec::new(), loop_names: vec![loop_name.into()], loop_values: Vec::new() }
    }

    /// Adds a condition to such a constraint.
    pub fn push(&mut self, condition: Operand, number: usize) {
        self.conditions.push(condition);
        self.loop_values.push(number as f64);
    }

    /// The name and value of each loop variable, in one turn.
    pub fn loop_values(&self, turn: usize) -> impl Iterator<Item = (&str, f64)> {
        self.loop_names.iter().map(String::as_str).zip(self.loop_values[turn * self.loop_names.len()..].iter().copied())
    }

    /// "`proper` at i = 3, j = 4"
    pub fn describe(&self, turn: usize) -> String {
        let values: Vec<String> = self.loop_values(turn).map(|(name, value)| format!("{name} = {value}")).collect();
        format!("`{}`{}{}", self.name, if values.is_empty() { "" } else { " at " }, values.join(", "))
    }
}

#[derive(Debug)]
pub struct Measure {
    pub name: String,
    /// Whether it was written with `for`.
    pub is_list: bool,
    pub items: Vec<Terms>,
}

#[derive(Debug)]
pub struct WrittenMeasures {
    pub formula: Formula,
    pub items: Vec<Operand>,
}

impl WrittenMeasures {
    /// Sorts the items, with these values for the weights.
    pub fn at(&self, weights: &[f64], layers: &[Layer]) -> Vec<Terms> {
        let mut items = self.items.clone();
        let formula = self.formula.with_weights(weights, &mut items);
        let resolutions = NodeResolutions::new(&formula);
        let mut sorter = Sorter::new(&formula, layers, Sorter::usual_budget(&formula));
        items.into_iter().map(|item| sorter.measure(item, resolutions.of(item))).collect()
    }
}

impl Formulas {
    pub fn pairs(&self) -> Option<&PairTerms> {
        if let Lowered::Pairs(pairs) = &self.lowered { Some(pairs) } else { None }
    }

    pub fn general(&self) -> Option<&General> {
        if let Lowered::General(general) = &self.lowered { Some(general) } else { None }
    }

    pub fn constraints(&self) -> &[Constraint] {
        self.general().map_or(&[], |general| &general.constraints)
    }

    pub fn has_constraints(&self) -> bool {
        self.general().is_some_and(|general| general.terms.has_constraints())
    }

    pub fn has_exchanges(&self) -> bool {
        self.general().is_some_and(|general| !general.moves.groups.is_empty())
    }

    pub fn has_squares(&self) -> bool {
        self.pairs().is_some_and(|pairs| !pairs.squares.is_empty())
    }

    /// Whether a constraint or a permutation makes some states infeasible.
    pub fn rules_out_states(&self) -> bool {
        self.has_constraints() || self.has_exchanges()
    }

    /// Every item of every measure, in order. For their values, use [`Model::measured`](crate::model::Model::measured).
    pub fn measured(&self) -> impl Iterator<Item = &Terms> + Clone {
        self.measures.iter().flat_map(|measure| &measure.items)
    }

    /// Roughly, in bytes.
    pub fn bytes(&self) -> f64 {
        let energy = match &self.lowered {
            Lowered::Pairs(pairs) => 32 * pairs.weights() + 16 * pairs.bias.len(),
            Lowered::General(general) => 40 * (general.written.size() + 2 * general.terms.size()),
        };
        let weighted = self.weighted.as_ref().map_or(0, |weighted| 100 * weighted.polynomial.len());
        (energy + weighted + self.measured().map(|terms| 300 + 24 * terms.size()).sum::<usize>()) as f64
    }
}
