//! The names that a run may write. They are known before it starts, so a file that is in the way costs no work.

use std::path::Path;

use ebmc_core::graph::{Action, Graph, Step, Training};

use super::names::{self, CHAINS_CHECKPOINT, DESCRIPTIONS, TRAINING_CHECKPOINT, WEIGHTS};
use crate::report::drawn_weights;
use crate::report::scan::TABLES;

const OF_LEARNING: &str = "curve.svg filters.png patterns.png weights.png network.svg components.svg";
const OF_EVALUATION: &str = "values.npy histogram.svg confusion.svg";
const OF_COUPLINGS: &str = "values.npy pairs.csv map.png";
const OF_FREE_ENERGY: &str = "means.npy log-z.svg mean-energy.svg entropy.svg";
const OF_MOMENTS: &str = "moments.svg";
const OF_SIMULATION: &str = "states.npy best.npy trace.npy magnetization.npy means.npy states.fasta samples.png \
                             recall.png recall.gif annealing.gif energy.svg histogram.svg swaps.svg";
const OF_TRAJECTORY: &str = "trajectory-energy.svg trajectory-magnetization.svg";
const OF_SAMPLES: &str = "samples.npy";
const OF_OVERLAP: &str = "overlap.npy overlap.svg";
const OF_CORRELATIONS: &str = "correlations.npy edges.npy";
const OF_MINIMIZATION: &str = "states.npy best.npy energies.npy progress.npy nearest.npy states.fasta progress.svg";

/// What a scan plots beside the measures, as its files spell it.
const METRICS: &str = "accuracy aic best-cut best-energy best-objective bic binder conservative cue-overlap energy-per-unit entropy \
                       fixed-points for-random-patterns found-after free-energy ground-energy heat-capacity kl \
                       log-likelihood log-z magnetization mean mean-energy mean-overlap overlap-binder \
                       overlap-squared pearson pseudo-likelihood r-hat share-of-bits-unstable slope susceptibility";

#[derive(Clone, Default)]
pub struct Outputs {
    pub(super) steps: Vec<StepOutputs>,
    /// Those outside the steps' folders.
    files: Vec<String>,
    /// Each measure's name, and the stem of its files.
    measures: Vec<(String, String)>,
    /// The same for each layer.
    layers: Vec<(String, String)>,
    /// `exact` draws the frequencies of steps that are not among its own.
    is_exact: bool,
}

#[derive(Clone)]
pub(super) struct StepOutputs {
    pub name: String,
    pub is_learning: bool,
    /// Paths within the run's folder.
    pub files: Vec<String>,
    /// Each job's name, and the path of its checkpoint. A job is a step, a stage of one, or a restart.
    pub checkpoints: Vec<(String, String)>,
}

impl StepOutputs {
    fn new(name: &str, is_learning: bool, lists: &[&str]) -> Self {
        let files = lists.iter().flat_map(|list| list.split_whitespace()).map(|file| format!("{name}/{file}"));
        Self { name: name.into(), is_learning, files: files.collect(), checkpoints: Vec::new() }
    }

    fn of(Step { name, action, .. }: &Step, measures: &[String], layers: &[String]) -> Self {
        let step = |lists: &[&str]| Self::new(name, action.is_learning(), lists);
        match action {
            Action::Store(_) | Action::Pseudolikelihood(_) => step(&[OF_LEARNING]),
            Action::Train(training) => step(&[OF_LEARNING]).with_training(name, name, training.restarts),
            Action::Fit(_) => step(&[OF_LEARNING]).with_training(name, name, 1),
            Action::Backprop(backprop) => step(&[OF_LEARNING]).with_training(name, name, backprop.training.restarts),
            Action::Layerwise(layerwise) => {
                let stages = layerwise.stages.iter().map(|stage| (stage.name(), stage.training.restarts));
                step(&[OF_LEARNING]).with_stages(&Vec::from_iter(stages))
            }
            Action::Evaluate(_) | Action::Stability(_) => step(&[OF_EVALUATION]),
            Action::Moments(_) => step(&[OF_MOMENTS]),
            Action::Couplings(_) => step(&[OF_COUPLINGS]),
            Action::FreeEnergy(_) => step(&[OF_FREE_ENERGY]),
            Action::Minimize(_) => step(&[OF_MINIMIZATION]).with_measures(measures).with_layers(layers),
            Action::Simulate(simulation) => {
                let mut lists = vec![OF_SIMULATION];
                if simulation.samples > 0 {
                    lists.push(OF_SAMPLES);
                }
                if simulation.overlap {
                    lists.push(OF_OVERLAP);
                }
                if simulation.correlations {
                    lists.push(OF_CORRELATIONS);
                }
                let outputs = step(&lists).with_measures(measures).with_chains();
                if simulation.has_schedule() { outputs.with_trajectories(measures) } else { outputs }
            }
        }
    }

    /// All that a step with this statement may have written. `stages` has each one's layer and number of runs.
    pub fn of_statement(
        name: &str,
        statement: &str,
        runs: usize,
        stages: &[(&str, usize)],
        measures: &[String],
    ) -> Self {
        match statement {
            "learn" => Self::new(name, true, &[OF_LEARNING]).with_training(name, name, runs).with_stages(stages),
            "evaluate" => Self::new(name, false, &[OF_EVALUATION, OF_COUPLINGS, OF_MOMENTS, OF_FREE_ENERGY]),
            _ => {
                let lists = [OF_SIMULATION, OF_SAMPLES, OF_OVERLAP, OF_CORRELATIONS, OF_MINIMIZATION];
                Self::new(name, false, &lists).with_measures(measures).with_chains()
            }
        }
    }

    fn with_measures(mut self, stems: &[String]) -> Self {
        for stem in stems {
            self.files.extend(["npy", "svg"].map(|ending| format!("{}/measures/{stem}.{ending}", self.name)));
        }
        self
    }

    fn with_layers(mut self, stems: &[String]) -> Self {
        for stem in stems {
            self.files.extend(["csv", "svg", "png"].map(|ending| format!("{}/layers/{stem}.{ending}", self.name)));
        }
        self
    }

    fn with_trajectories(mut self, stems: &[String]) -> Self {
        let of_measures = stems.iter().map(|stem| format!("trajectories/{stem}.svg"));
        let files = OF_TRAJECTORY.split_whitespace().map(String::from).chain(of_measures);
        self.files.extend(files.map(|file| format!("{}/{file}", self.name)));
        self
    }

    fn with_chains(mut self) -> Self {
        self.checkpoints.push((self.name.clone(), format!("{}/{CHAINS_CHECKPOINT}", self.name)));
        self
    }

    fn with_training(mut self, job: &str, folder: &str, runs: usize) -> Self {
        for run in 0..runs {
            let file = format!("{}/{TRAINING_CHECKPOINT}", Training::run_name(folder, run));
            self.checkpoints.push((Training::run_name(job, run), file));
        }
        self
    }

    fn with_stages(mut self, stages: &[(&str, usize)]) -> Self {
        let step = self.name.clone();
        let folders = names::distinct(stages.iter().map(|(layer, _)| *layer));
        for (index, (&(layer, runs), folder)) in stages.iter().zip(folders).enumerate() {
            self.files.push(format!("{step}/curve-{}.svg", index + 1));
            self = self.with_training(&format!("{step}/{layer}"), &format!("{step}/{folder}"), runs);
        }
        self
    }

    pub fn checkpoint_files(&self) -> impl Iterator<Item = &String> {
        self.checkpoints.iter().map(|(_, file)| file)
    }
}

impl Outputs {
    pub fn of_run<'s>(graph: &Graph, steps: impl Iterator<Item = &'s Step>, is_exact: bool) -> Self {
        let measures: Vec<String> = graph.formulas.measures.iter().map(|measure| measure.name.clone()).collect();
        let stems = names::distinct(measures.iter().map(String::as_str));
        let layers = || graph.layers.iter().map(|layer| layer.name.as_str());
        let layer_stems = names::distinct(layers());
        let mut steps: Vec<StepOutputs> = steps.map(|step| StepOutputs::of(step, &stems, &layer_stems)).collect();
        for step in steps.iter_mut().filter(|step| step.is_learning) {
            step.files.extend(drawn_weights(&graph.declared).map(|(file, _)| format!("{}/{file}", step.name)));
        }
        let outputs = Self::of_steps(steps, is_exact);
        Self {
            measures: measures.into_iter().zip(stems).collect(),
            layers: layers().map(String::from).zip(layer_stems).collect(),
            ..outputs
        }
    }

    pub(super) fn of_steps(steps: Vec<StepOutputs>, is_exact: bool) -> Self {
        let mut files = vec!["layers.svg", "landscape.svg"];
        if steps.iter().any(|step| step.is_learning) {
            files.push(WEIGHTS);
        }
        if is_exact {
            files.push("probabilities.svg");
        }
        let files = files.into_iter().chain(DESCRIPTIONS).map(String::from).collect();
        Self { steps, files, is_exact, ..Self::default() }
    }

    /// Those of a scan whose points have these outputs.
    pub fn of_scan(&self) -> Self {
        self.of_scan_with(&Vec::from_iter(self.measures.iter().map(|(name, _)| name.clone())))
    }

    pub(super) fn of_scan_with(&self, measures: &[String]) -> Self {
        let measures: Vec<String> = measures.iter().map(|name| name.to_lowercase()).collect();
        let metrics = names::distinct(METRICS.split_whitespace().chain(measures.iter().map(String::as_str)));
        let steps = self.steps.iter().flat_map(|step| [step.name.clone(), format!("{}-by-temperature", step.name)]);
        let mut files: Vec<String> = TABLES.iter().map(|table| format!("{table}.csv")).collect();
        for step in steps.chain(self.is_exact.then(|| "exact".into())) {
            for figure in ["scan", "map"] {
                files.extend(metrics.iter().map(|metric| format!("{figure}-{step}-{metric}.svg")));
            }
        }
        files.extend(["layers.svg"].into_iter().chain(DESCRIPTIONS).map(String::from));
        Self { files, ..Self::default() }
    }

    /// Adds a file outside the steps' folders.
    pub fn with_file(mut self, name: &str) -> Self {
        self.files.push(name.into());
        self
    }

    /// The path of a step's array or figure.
    pub fn step_file(&self, step: &str, file: &str) -> String {
        let renamed = file.split_once('/').and_then(|(folder, file)| {
            let stems = match folder {
                "measures" | "trajectories" => &self.measures,
                "layers" => &self.layers,
                _ => return None,
            };
            let (own, ending) = file.rsplit_once('.')?;
            let (_, stem) = stems.iter().find(|(name, _)| name == own)?;
            Some(format!("{folder}/{stem}.{ending}"))
        });
        format!("{step}/{}", renamed.as_deref().unwrap_or(file))
    }

    /// The path of a job's checkpoint.
    pub(super) fn checkpoint_of(&self, job: &str) -> Option<&str> {
        let mut all = self.steps.iter().flat_map(|step| &step.checkpoints);
        all.find(|(name, _)| name == job).map(|(_, file)| file.as_str())
    }

    pub(super) fn checkpoints(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().flat_map(StepOutputs::checkpoint_files)
    }

    /// Those outside the steps' folders. `folder` is where they would be written.
    pub(super) fn top_files(&self, folder: &Path) -> Vec<String> {
        let mut files = self.files.clone();
        if self.is_exact {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
            files.extend(names.filter(|name| is_of_frequencies(name)));
        }
        files
    }

    /// All but the checkpoints.
    pub(super) fn results(&self, folder: &Path) -> Vec<String> {
        self.steps.iter().flat_map(|step| step.files.clone()).chain(self.top_files(folder)).collect()
    }

    /// Whether a path lies in the folder of one of the steps.
    pub(super) fn has_step_of(&self, name: &str) -> bool {
        name.split_once('/').is_some_and(|(folder, _)| self.steps.iter().any(|step| step.name == folder))
    }
}

/// Whether it is `frequencies-STEP.svg`. A step's name has a dash only before a number.
fn is_of_frequencies(file: &str) -> bool {
    let Some(step) = file.strip_prefix("frequencies-").and_then(|rest| rest.strip_suffix(".svg")) else { return false };
    let unnumbered = match step.rsplit_once('-') {
        Some((rule, number)) if number.parse::<usize>().is_ok() => rule,
        _ => step,
    };
    unnumbered.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}
