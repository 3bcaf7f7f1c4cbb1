//! What a run or a training job depends on. A checkpoint is resumed only if all of it is unchanged.

mod of_run;
mod of_training;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Its keys and values are stored, so they must not change.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fingerprint {
    parts: BTreeMap<Part, String>,
    /// The spec's, by name.
    params: BTreeMap<String, String>,
    /// A step's, by name.
    arguments: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Spec,
    SpecText,
    Data,
    Seed,
    Disorder,
    Engine,
    VectorLevel,
    Kernel,
    Intervals,
    Constant,
    Command,
    Steps,
    ScannedValues,
    Scan,
    Shards,
    TrainingData,
    ValidationData,
    StartingWeights,
    Rule,
    PositivePhase,
    Centring,
    Structure,
    Biases,
    Classifier,
    Formulas,
    Damping,
}

impl Part {
    fn description(self) -> &'static str {
        match self {
            Self::Spec => "the spec",
            Self::SpecText => "the spec's text",
            Self::Data => "the data",
            Self::Seed => "the seed",
            Self::Disorder => "the disorder",
            Self::Engine => "`--engine`",
            Self::VectorLevel => "the vector level",
            Self::Kernel => "the kernel",
            Self::Intervals => "the measuring intervals",
            Self::Constant => "the energy's constant",
            Self::Command => "the command",
            Self::Steps => "the steps",
            Self::ScannedValues => "the scanned values",
            Self::Scan => "the scan",
            Self::Shards => "the number of shards",
            Self::TrainingData => "the training data",
            Self::ValidationData => "the validation data",
            Self::StartingWeights => "the weights that the step starts from",
            Self::Rule => "the rule",
            Self::PositivePhase => "the positive phase",
            Self::Centring => "the centring",
            Self::Damping => "the damping",
            Self::Structure => "the model's layers and edges",
            Self::Formulas => "the model's formulas",
            Self::Biases => "the model's biases",
            Self::Classifier => "the classifier",
        }
    }
}

impl Fingerprint {
    pub fn with(mut self, part: Part, value: impl ToString) -> Self {
        self.parts.insert(part, value.to_string());
        self
    }

    pub fn with_param(mut self, name: &str, value: impl ToString) -> Self {
        self.params.insert(name.into(), value.to_string());
        self
    }

    pub fn with_argument(mut self, name: &str, value: impl ToString) -> Self {
        self.arguments.insert(name.into(), value.to_string());
        self
    }

    pub fn get(&self, part: Part) -> Option<&str> {
        self.parts.get(&part).map(String::as_str)
    }

    pub fn has(&self, part: Part) -> bool {
        self.get(part).is_some_and(|value| !value.is_empty())
    }

    /// Each value, by the words that a message has for it.
    fn described(&self) -> BTreeMap<String, &String> {
        let parts = self.parts.iter().map(|(part, value)| (part.description().into(), value));
        let params = self.params.iter().map(|(name, value)| (format!("the parameter `{name}`"), value));
        let arguments = self.arguments.iter().map(|(name, value)| (format!("`{name}`"), value));
        parts.chain(params).chain(arguments).collect()
    }

    /// Lists what is not as it was in `stored`, with both values if they are short. An empty value is of a setting that
    /// is not used, and matches a checkpoint from before that setting existed.
    pub fn differences(&self, stored: &Self) -> Option<String> {
        let stored = stored.described();
        let is_short = |value: &str| (1..32).contains(&value.len());
        let mut differences = Vec::new();
        for (what, now) in self.described() {
            match stored.get(&what) {
                Some(&then) if then == now => {}
                None if now.is_empty() => {}
                Some(then) if is_short(then) && is_short(now) => {
                    differences.push(format!("{what} (then {then}, now {now})"))
                }
                _ => differences.push(what),
            }
        }
        if differences.is_empty() { None } else { Some(differences.join(", ")) }
    }

    /// Why this run cannot use what was `stored`, if it cannot.
    pub fn mismatch(&self, stored: &Self) -> Option<String> {
        self.differences(stored).map(|differences| format!("it is from a run that differs in {differences}"))
    }
}
