//! A simulation that goes on from what it kept at any moment ends as the unbroken run does, bit for bit.

use std::sync::Mutex;
use std::time::Duration;

use ebmc::run::{self, Machine, Request, Spec};
use ebmc_algorithms::plan::{Detail, Plan, Settings};
use ebmc_algorithms::sample::{self, ChainStore, Context, Sampled};
use ebmc_core::graph::{Action, Simulation};
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::{KERNELS, SimdLevel, Workload};
use ebmc_language::check::Selection;
use proptest::prelude::*;
use proptest::sample::select;

use super::models::any_family;
use super::{Backend, Trial, config};

/// Keeps every group after every sweep.
#[derive(Default)]
struct History {
    earlier: Vec<(usize, Vec<u8>)>,
    kept: Mutex<Vec<(usize, Vec<u8>)>>,
}

impl ChainStore for History {
    fn resumed(&self, group: usize) -> Option<Vec<u8>> {
        self.earlier.iter().rfind(|(other, _)| *other == group).map(|(_, state)| state.clone())
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }

    fn interval(&self, _: Duration) -> Duration {
        Duration::ZERO
    }

    fn keep(&self, group: usize, state: Vec<u8>) -> Result<(), Failure> {
        self.kept.lock().unwrap().push((group, state));
        Ok(())
    }

    fn close(&self, _: bool) -> Result<(), Failure> {
        Ok(())
    }
}

fn everything(all: &Sampled) -> String {
    let (series, best, means) =
        (&all.series, &all.best, all.means.as_ref().map(|means| (&means.slots, &means.products)));
    let (frames, trace) = (all.animations.iter().map(|it| &it.frames), all.trace.as_ref().map(|trace| &trace.updates));
    format!(
        "{:?}",
        (
            (
                &all.states,
                &all.samples,
                &series.measurements,
                &series.measured,
                &series.overlaps,
                means,
                &all.free_energies
            ),
            (best.energy, &best.state, best.chains(), all.sweeps, all.stop, &all.convergence, &all.start_energies),
            (
                &all.swap_rates,
                all.round_trips,
                &all.hotter_statistics,
                &all.statistics,
                frames.collect::<Vec<_>>(),
                trace
            ),
        )
    )
}

fn assert_continues(model: &Model, simulation: &Simulation, plan: Plan) {
    let plan = Plan { progress_interval: 1, stop_interval: 3, ..plan };
    let run = |store: Option<&dyn ChainStore>| {
        let context = Context { simd: SimdLevel::best(), key: Key::from_seed(1), observer: &Unobserved, store };
        everything(&sample::simulate(model, simulation, &plan, context).unwrap())
    };
    let (unbroken, whole) = (run(None), History::default());
    assert!(run(Some(&whole)) == unbroken, "keeping changed {:?}", plan.kernel);
    let kept = whole.kept.into_inner().unwrap();
    for count in [1, kept.len() / 3, kept.len() / 2 + 1, kept.len() - 1, kept.len()] {
        // Every other group is a little behind, as it may be in a file.
        let is_in_file = |&(index, (group, _)): &(usize, &(usize, _))| index + 4 * (group / plan.group % 2) < count;
        let earlier = kept.iter().enumerate().filter(is_in_file).map(|(_, entry)| entry.clone()).collect();
        let resumed = History { earlier, ..History::default() };
        assert!(run(Some(&resumed)) == unbroken, "{:?}, resumed after {count} of {}", plan.kernel, kept.len());
        let repeated = resumed.kept.into_inner().unwrap().len();
        assert!(resumed.earlier.is_empty() || repeated < kept.len(), "{:?} started afresh", plan.kernel);
    }
}

const STEPS: [&str; 7] = [
    "gibbs(temperature = 3, samples = 3, overlap = true, correlations = true,",
    "metropolis(temperature = geometric(9, 1), order = random, trace = true,",
    "metropolis(temperature = geometric(9, 0.1), target = -6,",
    "tempering(20, 3, 3, overlap = true,",
    "hopfield(samples = 2,",
    "mean_field(temperature = linear(5, 1),",
    "mean_field(temperature = 4,",
];

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn models_of_pairs_go_on(model in any_family(), step in select(&STEPS)) {
        let has_gaussians = model.text.contains("gaussian");
        prop_assume!(!has_gaussians || !step.contains("overlap") && !step.contains("hopfield"));
        let trial = Trial::new(&format!("{}simulate {step} chains = 18, sweeps = 12)", model.text), model.seed);
        for kernel in trial.kernels() {
            assert_continues(&trial.whole, &trial.simulation, trial.plan(Backend::of(kernel), 2));
        }
    }
}

#[test]
fn formulas_and_clusters_go_on() {
    let lattice =
        "units x: spin[9, 9]\nconnect c = lattice(x)\nmeasure m = mean(x)\nenergy = -coupling(c, weights = 1)";
    let potts = "units x: categorical(3)[5, 5]\nconnect c = lattice(x)\nenergy = -sum(x[i] == x[j] for i, j in c)";
    let factors = "units x: spin[20]\nenergy = sum(normal(0, 1) * x[i] * x[i + 1] * x[i + 2] for i in range(18))";
    let gas =
        "units x: binary[12]\nconstraint n = sum(x) == 4\nenergy = sqrt(dot([normal(5, 1) for i in range(12)], x))";
    let tour = "units x: permutation[6]\nenergy = sum(abs(x[i] - x[i + 1]) * normal(1, 0.1) for i in range(5))";
    let integers = "units x: integer(0, 99)[4]\nconstraint n = sum(x) == 90\nenergy = dot(x, x) / 100";
    let reals = "units x: real[3]\nenergy = dot(x, x) + x[0] * x[1]";
    let angles = "units x: angle[3, 3]\nconnect c = lattice(x)\nenergy = -sum(cos(x[i] - x[j]) for i, j in c)";
    // The second leaves f32 as it cools.
    let stepped = ["tempering(5, 1, 3,", "metropolis(temperature = geometric(1, 1e-5),"];
    let local = ["gibbs(overlap = true,", "tempering(5, 1, 3,"];
    let clusters = ["swendsen_wang(2, overlap = true,", "swendsen_wang(geometric(4, 1), target = -150,"];
    for (model, steps) in
        [(lattice, clusters), (potts, clusters), (lattice, local), (factors, local), (gas, local), (tour, local)]
            .into_iter()
            .chain([(integers, local), (reals, stepped), (angles, stepped)])
    {
        for step in steps {
            let spec = Spec::from_text(&format!("{model}\nsimulate {step} chains = 34, sweeps = 20)")).unwrap();
            let compiled =
                run::compile(&spec, &Request::default(), Selection::ALL, Machine::detect(Some(1))).0.unwrap();
            let (model, Action::Simulate(simulation)) = (compiled.model().unwrap(), &compiled.steps[0].step.action)
            else {
                panic!()
            };
            let (work, settings) = (
                Workload::of_model(&model, simulation),
                Settings { engine: None, threads: 2, detail: Detail::Figures },
            );
            for plan in KERNELS.iter().filter_map(|&kernel| Plan::with_kernel(&work, settings, kernel)) {
                assert_continues(&model, simulation, plan);
            }
        }
    }
}
