//! Reads what earlier releases stored: checkpoints in CBOR, and fingerprints whose keys are phrases.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::fingerprint::{Fingerprint, Part};

/// Format 1 of chains, points and shards is the number 1, an array or a map, and the SHA-256 of both.
pub fn is_cbor(bytes: &[u8]) -> bool {
    matches!(bytes, [1, 0x80..=0xbf, ..])
}

/// `None` if the file is damaged.
pub fn read_cbor<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (hashed, hash) = bytes.split_last_chunk::<32>()?;
    if Sha256::digest(hashed)[..] != hash[..] {
        return None;
    }
    ciborium::from_reader(hashed.get(1..)?).ok()
}

pub type Phrases = BTreeMap<String, String>;

/// These stay as they are, however the messages are worded.
const PARTS: [(&str, Part); 23] = [
    ("the spec", Part::Spec),
    ("the spec's text", Part::SpecText),
    ("the data", Part::Data),
    ("the seed", Part::Seed),
    ("the disorder", Part::Disorder),
    ("`--engine`", Part::Engine),
    ("the vector level", Part::VectorLevel),
    ("the kernel", Part::Kernel),
    ("the measuring intervals", Part::Intervals),
    ("the command", Part::Command),
    ("the steps", Part::Steps),
    ("the scanned values", Part::ScannedValues),
    ("the scan", Part::Scan),
    ("the number of shards", Part::Shards),
    ("the training data", Part::TrainingData),
    ("the validation data", Part::ValidationData),
    ("the weights that the step starts from", Part::StartingWeights),
    ("the rule", Part::Rule),
    ("the positive phase", Part::PositivePhase),
    ("the centring", Part::Centring),
    ("the model's layers and edges", Part::Structure),
    ("the model's biases", Part::Biases),
    ("the classifier", Part::Classifier),
];

pub fn fingerprint(phrases: Phrases) -> Fingerprint {
    let mut fingerprint = Fingerprint::default();
    for (phrase, value) in phrases {
        fingerprint = if let Some(&(_, part)) = PARTS.iter().find(|(known, _)| *known == phrase) {
            fingerprint.with(part, value)
        } else if let Some(name) = phrase.strip_prefix("the parameter ") {
            fingerprint.with_param(name.trim_matches('`'), value)
        } else {
            fingerprint.with_argument(phrase.trim_matches('`'), value)
        };
    }
    fingerprint
}

/// Formats 1 and 2 of training have phrases under the key `origin`.
pub fn add_fingerprint(notes: &mut Value) {
    if let Ok(phrases) = Phrases::deserialize(&notes["origin"]) {
        notes["fingerprint"] = json!(fingerprint(phrases));
    }
}
