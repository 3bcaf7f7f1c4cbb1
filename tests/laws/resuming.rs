//! Training ends the same, bit for bit, on any number of threads and from any periodic checkpoint.

use std::sync::atomic::{AtomicBool, Ordering};

use ebmc_algorithms::learn::network::GibbsMethod;
use ebmc_algorithms::learn::{Checkpoint, CheckpointStore, TrainingJob, fine_tune, fit, pretrain, train};
use ebmc_algorithms::plan::{Detail, Settings};
use ebmc_core::graph::{Action, Training};
use ebmc_core::model::Model;
use ebmc_core::observer::{Interrupted, Observer, Unobserved};
use ebmc_core::random::Key;
use ebmc_engine::SimdLevel;

use super::Trial;

/// Seven rows make three batches, so two of every three checkpoints are in the middle of an epoch.
const ROWS: &str = "[[1, 0, 1, 2], [0, 1, 1, 0], [0, 0, 0, 1], [1, 1, 0, 2], [1, 1, 1, 0], [0, 1, 0, 1], [1, 0, 0, 2]]";
const OPTIONS: &str = "epochs = 3, batch = 3";

/// Its hidden layers are coupled, so the positive phase uses mean field, which starts from the centring offsets.
const DEEP: &str = "units v: binary[3]\nunits a: hidden binary[4]\nunits b: hidden spin[2]\nunits y: categorical(3)
                    connect c = layered(v, a, b, y)";
/// It has dense and sparse weights within layers.
const LATERAL: &str = "units v: spin[3]\nunits h: hidden binary[4]\nunits y: categorical(3)
                       connect c = layered(v, h, y)\nconnect d = full(v)\nconnect e = lattice(h)";
/// Under `pcd` it has a persistent chain for each row.
const CONDITIONAL: &str =
    "units v: input gaussian[3]\nunits h: hidden binary[4]\nunits y: categorical(3)\nconnect c = layered(v, h, y)";

const POTTS: &str = "units x: categorical(3)[4]\nconnect c = full(x)";

/// Keeps every checkpoint in memory, and resumes each job from the last one that it saved.
#[derive(Default)]
struct History {
    /// Whether a checkpoint is due after every update. Otherwise only the end of each job is saved.
    is_periodic: bool,
    job: String,
    saved: Vec<(String, Checkpoint)>,
}

impl CheckpointStore<()> for History {
    fn begin(&mut self, job: &str, _: &Model, _: &Training) -> Result<Option<Checkpoint>, ()> {
        self.job = job.into();
        Ok(self.saved.iter().rfind(|(name, _)| name == job).map(|(_, checkpoint)| checkpoint.clone()))
    }

    fn is_due(&self) -> bool {
        self.is_periodic
    }

    fn save(&mut self, take: &mut dyn FnMut() -> Checkpoint) -> Result<(), ()> {
        self.saved.push((self.job.clone(), take()));
        Ok(())
    }
}

/// Runs the trial's `learn` step, and returns the bits of the learned parameters and of the learning curves.
fn learn(trial: &Trial, history: &mut History) -> (Vec<u64>, Vec<u64>) {
    let (mut model, action) = (trial.whole.clone(), &trial.others[0]);
    let (training, key) = (action.training().unwrap(), Key::from_seed(trial.seed));
    let job = TrainingJob { name: "learn", training, simd: SimdLevel::best(), key, observer: &Unobserved };
    let stages = match action {
        Action::Train(_) => train(&job, &mut model, history).map(|trained| vec![trained]),
        Action::Layerwise(layerwise) => pretrain(&job, layerwise, &mut model, history),
        Action::Backprop(backprop) => fine_tune(&job, backprop, &mut model, history).map(|trained| vec![trained]),
        _ => unreachable!(),
    };
    let Ok(stages) = stages else { panic!("training failed") };

    let weights = model.parameters().weights();
    let mut parameters = weights.bias.clone();
    weights.for_each_edge(|_, _, weight| parameters.push(weight));
    for layer in model.learned.classifier.iter().flat_map(|classifier| &classifier.layers) {
        parameters.extend(layer.weights.iter().chain(&layer.biases).map(|&value| f64::from(value)));
    }
    let points = stages.iter().flat_map(|stage| &stage.curve);
    let curves = points.flat_map(|point| point.merits().into_iter().chain([point.epoch as f64]));
    (parameters.into_iter().map(f64::to_bits).collect(), curves.map(f64::to_bits).collect())
}

/// In `rule`, a first argument `_` stands for `OPTIONS` and each optimizer in turn.
fn assert_resumes(model: &str, rule: &str) {
    for optimizer in ["sgd", "adam"] {
        let rule = rule.replace("(_", &format!("({OPTIONS}, optimizer = {optimizer}"));
        let trial = Trial::new(&format!("{model}\nlearn {rule} on {ROWS}"), 1);
        let unbroken = learn(&trial, &mut History::default());
        assert!(!unbroken.1.is_empty(), "{rule} has no curve to compare");

        let mut whole = History { is_periodic: true, ..History::default() };
        assert!(learn(&trial, &mut whole) == unbroken, "saving checkpoints changed {rule}");
        for updates in 1..=whole.saved.len() {
            let mut resumed = History { is_periodic: true, job: String::new(), saved: whole.saved[..updates].to_vec() };
            let (parameters, curves) = learn(&trial, &mut resumed);
            assert!(parameters == unbroken.0, "the parameters of {rule}, resumed after {updates} updates");
            assert!(curves == unbroken.1, "the curve of {rule}, resumed after {updates} updates");
            // A run that ignored its checkpoint would end the same, but would save more often.
            assert_eq!(resumed.saved.len(), whole.saved.len(), "{rule} repeated updates");
        }
    }
}

#[test]
fn the_generative_rules_resume_after_any_update() {
    for model in [DEEP, LATERAL, CONDITIONAL, POTTS] {
        for rule in ["exact(_)", "cd(_, k = 2)", "pcd(_)", "pcd(_, sampled = true, centered = false)"] {
            assert_resumes(model, rule);
        }
    }
}

fn is_the_same_on_any_threads(trial: &Trial) -> bool {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| learn(trial, &mut History::default()))
    });
    one == three
}

fn is_on_a_kernel(trial: &Trial) -> bool {
    let graph = trial.whole.graph();
    let training = trial.others[0].training().unwrap();
    GibbsMethod::cheapest(graph, training.negative_chains(graph), training.k) == GibbsMethod::Kernel
}

#[test]
fn training_on_a_kernel_resumes_after_any_update() {
    let rule = "pcd(_, k = 10, chains = 40, positive = gibbs)";
    assert!(is_on_a_kernel(&Trial::new(&format!("{LATERAL}\nlearn {} on {ROWS}", rule.replace('_', OPTIONS)), 1)));
    assert_resumes(LATERAL, rule);
}

/// Sparse bits, dense bits, classes and real values. A batch of fewer rows would not be worth splitting among threads.
#[test]
fn training_on_a_kernel_is_the_same_on_any_threads() {
    for model in [
        "units v: spin[8, 8]\nconnect c = lattice(v)",
        "units v: binary[64]\nunits h: hidden spin[40]\nconnect c = lattice(h)\nconnect d = bipartite(v, h)\nconnect e = full(v)",
        "units v: categorical(9)[64]\nconnect c = lattice(v)",
        "units u: input binary[4]\nunits v: gaussian[60]\nconnect c = lattice(v)\nconnect d = bipartite(u, v)",
    ] {
        let rows = "data rows = [[floor(uniform(0, 2)) for j in range(64)] for i in range(90)]";
        let rule = "pcd(epochs = 1, k = 10, batch = 90, rate = 0.01, positive = gibbs)";
        let trial = Trial::new(&format!("{model}\n{rows}\nlearn {rule} on rows"), 1);
        assert!(is_on_a_kernel(&trial), "{model}");
        assert!(is_the_same_on_any_threads(&trial), "{model}");
    }
}

#[test]
fn sweeps_of_a_fully_connected_layer_are_the_same_on_any_threads() {
    let rows = "data rows = [[floor(uniform(0, 2)) for j in range(70)] for i in range(150)]";
    for hidden in ["", "units h: hidden spin[5]\nconnect d = full(h)\nconnect e = bipartite(v, h)"] {
        let rule = "pcd(epochs = 2, k = 3, batch = 150, rate = 0.01, positive = gibbs)";
        let model = format!("units v: binary[70]\nconnect c = full(v)\n{hidden}");
        let trial = Trial::new(&format!("{model}\n{rows}\nlearn {rule} on rows"), 1);
        assert!(!is_on_a_kernel(&trial) && is_the_same_on_any_threads(&trial), "{model}");
    }
}

/// Only one thread's part of the batch has the unknown cell.
#[test]
fn a_rare_unknown_cell_is_drawn_the_same_on_any_threads() {
    let rows: Vec<Vec<usize>> = (0..90).map(|row| (0..64).map(|cell| (row * cell + row) % 7 % 2).collect()).collect();
    let rows = format!("{rows:?}").replacen('0', "?", 1);
    for lateral in ["", "connect d = lattice(v)"] {
        let model = format!("units v: binary[64]\nunits h: hidden binary[20]\nconnect c = bipartite(v, h)\n{lateral}");
        let trial = Trial::new(&format!("{model}\nlearn cd(epochs = 2, k = 10, batch = 90) on {rows}"), 1);
        assert_eq!(is_on_a_kernel(&trial), !lateral.is_empty());
        assert!(is_the_same_on_any_threads(&trial), "{model}");
    }
}

#[test]
fn what_a_curve_decides_survives_resuming() {
    for rule in ["pcd(_, rate = 1, keep = best, patience = 1, validate = [[0, 0, 1, 0]])", "exact(_, restarts = 2)"] {
        assert_resumes(LATERAL, rule);
    }
    assert_resumes(POTTS, "cd(_, until = 0.99)");
}

#[test]
fn pretraining_resumes_after_any_update_of_any_stage() {
    for rule in ["layerwise(exact(_))", "layerwise(cd(_), model = stack)", "layerwise(pcd(_))"] {
        assert_resumes(DEEP, rule);
    }
}

#[test]
fn backpropagation_resumes_after_any_update() {
    for rule in ["backprop(_)", "backprop(_, init = random, dropout = 0.3, input_dropout = 0.2)"] {
        assert_resumes(DEEP, rule);
    }
}

/// Keeps a checkpoint after each of some updates, and stops the training at the last of them.
struct Stops<'s> {
    updates: &'s [usize],
    resumed: Option<Checkpoint>,
    saved: Vec<Checkpoint>,
    done: std::cell::Cell<usize>,
    stop: &'s Stop,
}

#[derive(Default)]
struct Stop(AtomicBool);

impl Observer for Stop {
    fn advance(&self, _: u64) -> Result<(), Interrupted> {
        if self.0.load(Ordering::Relaxed) { Err(Interrupted) } else { Ok(()) }
    }
}

impl CheckpointStore<()> for Stops<'_> {
    fn begin(&mut self, _: &str, _: &Model, _: &Training) -> Result<Option<Checkpoint>, ()> {
        self.done.set(self.resumed.as_ref().map_or(0, |checkpoint| checkpoint.snapshot.updates));
        Ok(self.resumed.take())
    }

    fn is_due(&self) -> bool {
        self.done.set(self.done.get() + 1);
        self.updates.contains(&self.done.get())
    }

    fn save(&mut self, take: &mut dyn FnMut() -> Checkpoint) -> Result<(), ()> {
        if self.updates.last() == Some(&self.done.get()) {
            self.stop.0.store(true, Ordering::Relaxed);
        }
        self.saved.push(take());
        Ok(())
    }
}

/// The checkpoints after these updates of `learn fit`, and after one more.
fn checkpoints_of_fit(
    trial: &Trial,
    resumed: Option<Checkpoint>,
    updates: &[usize],
    threads: usize,
) -> Vec<Checkpoint> {
    let Action::Fit(step) = &trial.others[0] else { unreachable!() };
    let stop = Stop::default();
    let key = Key::from_seed(trial.seed);
    let job = TrainingJob { name: "fit", training: &step.training, simd: SimdLevel::best(), key, observer: &stop };
    let mut stops = Stops { updates, resumed, saved: Vec::new(), done: 0.into(), stop: &stop };
    let machine = (Settings { engine: None, threads, detail: Detail::Summary }, 1e9);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    assert!(pool.install(|| fit(step, &job, machine, &mut trial.whole.clone(), &mut stops).is_err()));
    stops.saved
}

/// The first round has 300 updates, and its ladder is busiest at the end.
#[test]
fn fit_resumes_within_a_round_and_between_two_on_any_threads() {
    const UPDATES: [usize; 3] = [277, 300, 345];
    const GAUSSIAN: &str =
        "units v: gaussian(variance = learned)[4]\nunits h: hidden spin[3]\nconnect c = bipartite(v, h)";
    const FORMULA: &str = "units v: binary[3]\nunits y: categorical(3)\nunits h: hidden binary
                           weight w[3]\nenergy = sum(w[i] * v[i] * (h + (y == i)) for i in range(3))";
    for model in [DEEP, LATERAL, CONDITIONAL, POTTS, GAUSSIAN, FORMULA] {
        let trial = Trial::new(&format!("{model}\nlearn fit(validate = [[0, 1, 1, 1], [1, 0, 1, 0]]) on {ROWS}"), 1);
        let unbroken = checkpoints_of_fit(&trial, None, &UPDATES, 1);
        let contents = |checkpoint: &Checkpoint| format!("{:?} {:?}", checkpoint.curve, checkpoint.snapshot.arrays);
        assert_eq!(unbroken[2].curve.len(), 1, "{model}");
        for stopped in &unbroken[..2] {
            let resumed = checkpoints_of_fit(&trial, Some(stopped.clone()), &UPDATES[2..], 3);
            assert!(contents(&resumed[0]) == contents(&unbroken[2]), "{model}, after {}", stopped.snapshot.updates);
        }
    }
}
