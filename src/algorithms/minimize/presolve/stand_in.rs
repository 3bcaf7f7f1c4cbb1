//! The model that is searched in place of the written one, and the way between their states.

use std::sync::Arc;

use ebmc_core::graph::Graph;
use ebmc_core::graph::formula::{
    Formula, Formulas, General, KeptSum, Lowered, Moves, Operand, PairTerms, Resolution, Terms,
};
use ebmc_core::model::{Form, Model};
use ebmc_core::random::Key;

use super::fixed::Fixed;
use super::groups::Groups;
use super::substitution::{Image, Substitution};
use super::tables::tabulate;

pub struct StandIn {
    /// It has the sorted terms, but no written formulas, and so cannot judge a state.
    pub model: Model,
    /// For each old unit, what it has become, and its state if that is fixed.
    images: Vec<Image>,
    fixed: Vec<Option<u16>>,
    /// The new units whose last class says that none of their members is on, with those members.
    optional_groups: Vec<(usize, Vec<u32>)>,
}

impl StandIn {
    /// `None` if it would be the model itself.
    pub fn new(model: &Model, clamped: &[Option<u16>]) -> Option<Self> {
        let Form::Formula(form) = model.form() else { return None };
        if !form.terms.has_constraints() || !form.graph.is_discrete() {
            return None;
        }
        let mut fixed = Fixed::find(&form.graph, &form.terms, clamped)?;
        let groups = Groups::find(&form.graph, &form.terms, &fixed);
        for &sum in &groups.sums {
            fixed.sum_holds[sum] = true;
        }
        if fixed.states == clamped && !fixed.sum_holds.contains(&true) && !fixed.condition_holds.contains(&true) {
            return None;
        }
        let substitution = Substitution::new(&form.graph, &groups);
        let mut terms = substitution.terms(&form.terms, &fixed);
        terms.sums.extend(groups.matrices.iter().flat_map(|matrix| closed_cells(matrix, &fixed, &substitution)));
        let Substitution { mut graph, images, .. } = substitution;
        if !groups.matrices.is_empty() {
            tabulate(&graph, &mut terms);
        }
        graph.formulas = Arc::new(Formulas {
            text: Some(String::new()),
            lowered: lowered(terms, &graph, model.resolution()),
            resolution: model.resolution(),
            has_wide_arguments: form.graph.formulas.has_wide_arguments,
            ..Formulas::default()
        });
        let optional = groups.one_hot.into_iter().filter(|group| group.may_be_empty);
        let optional_groups = optional.map(|it| (images[it.members[0] as usize].unit as usize, it.members)).collect();
        Some(Self {
            model: Model::lower(graph.into(), Key::from_seed(0)),
            images,
            fixed: fixed.states,
            optional_groups,
        })
    }

    /// The new units' states, as far as some of the old ones' and those that are fixed give them. What is fixed comes
    /// first, and a permutation takes each number once.
    pub fn encode(&self, known: &[Option<u16>]) -> Vec<Option<u16>> {
        let graph = self.model.graph();
        let mut states = vec![None; graph.units()];
        let mut is_taken = vec![false; graph.units()];
        let mut assign = |unit: usize, state: u16| {
            let layer = &graph.layers[graph.layer_of(unit)];
            let is_repeat = |taken: &mut [bool]| std::mem::replace(&mut taken[layer.start + usize::from(state)], true);
            if states[unit].is_none() && !(layer.kind.is_permutation() && is_repeat(&mut is_taken)) {
                states[unit] = Some(state);
            }
        };
        for (&Image { unit, class }, state) in self.images.iter().zip(&self.fixed).chain(self.images.iter().zip(known))
        {
            match (class, *state) {
                (None, Some(state)) | (Some(state), Some(1)) => assign(unit as usize, state),
                _ => {}
            }
        }
        for (unit, members) in &self.optional_groups {
            if members.iter().all(|&member| known.get(member as usize) == Some(&Some(0))) {
                assign(*unit, members.len() as u16);
            }
        }
        states
    }

    /// The old units' states. A fixed one keeps its own, so that a closed cell of a matrix shows as a broken row.
    pub fn decode(&self, state: &[u16]) -> Vec<u16> {
        let of_unit = |(image, fixed): (&Image, &Option<u16>)| {
            let own = state[image.unit as usize];
            fixed.unwrap_or(image.class.map_or(own, |class| u16::from(own == class)))
        };
        self.images.iter().zip(&self.fixed).map(of_unit).collect()
    }
}

/// A constraint for each cell that is fixed at off, unless another in its row or column is fixed at on.
fn closed_cells(matrix: &[Vec<u32>], fixed: &Fixed, substitution: &Substitution) -> Vec<KeptSum> {
    let is_on = |cell: u32| fixed.states[cell as usize] == Some(1);
    let open_columns: Vec<usize> = (0..matrix.len()).filter(|&at| !matrix.iter().any(|row| is_on(row[at]))).collect();
    let mut constraints = Vec::new();
    for row in matrix.iter().filter(|row| !row.iter().any(|&cell| is_on(cell))) {
        for &column in open_columns.iter().filter(|&&column| fixed.states[row[column] as usize].is_some()) {
            let unit = substitution.images[row[column] as usize].unit;
            constraints.push(KeptSum::forbidding([substitution.test(unit, column as u16)]));
        }
    }
    constraints
}

/// As weights and biases, if the terms are pairs and lose nothing as those.
fn lowered(terms: Terms, graph: &Graph, resolution: Resolution) -> Lowered {
    let suits_pairs = graph.layers.iter().all(|layer| layer.kind.suits_pairs());
    let are_pairs = terms.is_polynomial() && terms.polynomial.iter().all(|term| term.degree() <= 2);
    if are_pairs && suits_pairs && resolution.is_resolved() && !resolution.is_wide() {
        let pairs = PairTerms::new(terms.polynomial.iter(), &graph.layers);
        if pairs.rounding <= resolution.negligible() {
            return Lowered::Pairs(pairs);
        }
    }
    Lowered::General(Box::new(General {
        moves: Moves::new(&terms, &graph.layers),
        costs: terms.costs(&terms.general, graph.units()),
        terms,
        written: Formula::default(),
        energy: Operand::default(),
        constraints: Vec::new(),
    }))
}
