//! What a step is checked against.

use std::collections::BTreeMap;
use std::sync::Arc;

use ebmc_core::data::{Dataset, Scaling};
use ebmc_core::graph::{Action, Dynamics, Graph};

use crate::check::diagnostics::Diagnostics;
use crate::check::loader::Loader;
use crate::check::value::{Located, Value};

/// The finished graph, and what the earlier steps have established.
pub struct StepEnv<'a> {
    /// Steps change only its `labels`, `columns` and `alphabet`.
    pub graph: &'a mut Graph,
    /// False if an error may have left out a layer or a connection.
    pub is_graph_complete: bool,
    /// How the latest training rows were standardised.
    pub training_scaling: Option<Arc<Scaling>>,
    pub has_classifier: bool,
    /// By the name of their step.
    pub final_states: BTreeMap<String, FinalStates>,
    pub loader: Loader<'a>,
    pub diagnostics: &'a Diagnostics,
}

/// What is known of them before their step runs.
#[derive(Clone, Copy)]
pub struct FinalStates {
    pub rows: usize,
    pub are_means: bool,
}

impl FinalStates {
    /// `minimize` leaves the best state of each of its problems.
    pub fn of(action: &Action) -> Option<Self> {
        match action {
            Action::Simulate(step) => {
                Some(Self { rows: step.chains(), are_means: step.dynamics() == Dynamics::MeanField })
            }
            Action::Minimize(step) => Some(Self { rows: step.problems(), are_means: false }),
            _ => None,
        }
    }
}

impl<'a> StepEnv<'a> {
    pub fn new(graph: &'a mut Graph, is_graph_complete: bool, loader: Loader<'a>) -> Self {
        let training_scaling = loader.context.stored.and_then(|stored| stored.scaling.clone());
        let has_classifier = loader.context.stored.is_some_and(|stored| stored.has_classifier);
        graph.alphabet = loader.context.stored.and_then(|stored| stored.alphabet.clone());
        let final_states = BTreeMap::new();
        Self {
            graph,
            is_graph_complete,
            training_scaling,
            has_classifier,
            final_states,
            loader,
            diagnostics: loader.diagnostics,
        }
    }

    pub fn rows(&self, data: &Located) -> Option<Arc<Dataset>> {
        let Value::Data(data) = &data.value else { return None };
        data.rows(self.loader)
    }

    /// An incomplete graph cannot take the rows. They are still read, for their own errors.
    pub fn rows_to_assign(&self, data: &Located) -> Option<Arc<Dataset>> {
        let rows = self.rows(data)?;
        if self.is_graph_complete { Some(rows) } else { None }
    }

    /// Records the scaling, the alphabet and the column names, which later rows are compared with.
    pub fn record_training_rows(&mut self, data: &Located) {
        let Some(rows) = self.rows(data) else { return };
        self.training_scaling = rows.scaling.clone();
        self.graph.alphabet = self.graph.alphabet.take().or(rows.alphabet.clone());
        if self.graph.columns.is_empty() {
            self.graph.columns = rows.names.to_vec();
        }
    }
}
