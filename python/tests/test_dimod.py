import itertools
import unittest

import dimod
import dimod.testing
import numpy as np
import pytest

import ebmc
from ebmc.dimod import Sampler


@pytest.mark.filterwarnings("ignore::ebmc.Warning")
@dimod.testing.load_sampler_bqm_tests(Sampler)
class TestDimodsOwn(unittest.TestCase):
    def test_api(self):
        dimod.testing.assert_sampler_api(Sampler())


def random_model(vartype, size=10):
    bqm = dimod.generators.gnp_random_bqm(size, 0.5, vartype, random_state=size)
    bqm.scale(-1)
    bqm.add_linear_from_array(np.linspace(0, 2, size))
    bqm.offset = 7
    return bqm.relabel_variables({0: ("a", 1), 1: "b", 2: 1}, inplace=False)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("arguments", [{}, {"beta_range": (0.1, 20), "num_sweeps": 300}, {"seconds": 0.2}])
def test_it_finds_the_ground_state(vartype, arguments):
    bqm = random_model(vartype)
    samples = Sampler().sample(bqm, num_reads=20, seed=1, **arguments)
    dimod.testing.assert_sampleset_energies(samples, bqm)
    assert len(samples) == 20
    assert samples.first.sample == dimod.ExactSolver().sample(bqm).first.sample
    assert samples.info["ebmc"]["energy"]["best"] + bqm.offset == pytest.approx(samples.first.energy, abs=1e-4)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_a_temperature_gives_the_boltzmann_distribution(vartype):
    bqm, reads = random_model(vartype, 5), 20_000
    energies = dimod.ExactSolver().sample(bqm).record.energy
    weights = np.exp(-energies / 1.5)
    mean = np.average(energies, weights=weights)
    error = np.sqrt(np.average((energies - mean) ** 2, weights=weights) / reads)
    samples = Sampler().sample(bqm, num_reads=reads, num_sweeps=200, temperature=1.5, seed=0)
    assert abs(samples.record.energy.mean() - mean) < 5 * error


def test_the_seed_decides():
    def draw(seed):
        return Sampler().sample(random_model("SPIN"), beta_range=(0.01, 0.1), num_reads=5, seed=seed).record.sample

    assert np.array_equal(draw(1), draw(1))
    assert not np.array_equal(draw(1), draw(2)) and not np.array_equal(draw(None), draw(None))


def test_chains_start_from_the_initial_states():
    # Both aligned states are stable when it is this cold.
    bqm = dimod.BQM({"b": 0.1, "c": -1}, {("a", "b"): -5}, 0, "SPIN")
    starts = [{"c": 1, "b": 1, "a": 1}, {"c": 1, "b": 0, "a": 0}]
    with pytest.warns(ebmc.Warning, match="not mixed"):
        samples = Sampler().sample(bqm, (50, 50), 3, initial_states=starts, initial_states_generator="tile")
    assert [sample["a"] for sample in samples.samples(sorted_by=None)] == [1, -1, 1]


@pytest.mark.filterwarnings("ignore::ebmc.Warning")
@pytest.mark.parametrize("bqm", [dimod.BQM(3, "SPIN"), dimod.BQM({"a": 0}, {}, 2, "BINARY"), dimod.BQM("SPIN")])
@pytest.mark.parametrize("arguments", [{}, {"seconds": 0.1}, {"temperature": 1}])
def test_a_model_may_have_no_terms(bqm, arguments):
    assert Sampler().sample(bqm, **arguments).first.energy == bqm.offset


def test_bad_arguments():
    bqm = random_model("SPIN")
    for arguments in {"num_reads": 0}, {"beta_range": (0, 1)}, {"seconds": 1, "temperature": 1}, {"seed": -1}:
        with pytest.raises(ValueError, match=next(iter(arguments))):
            Sampler().sample(bqm, **arguments)
    custom = {"beta_schedule_type": "custom", "beta_schedule": [1, 2]}
    for arguments in [
        {"beta_schedule_type": "cubic"},
        {"beta_schedule_type": "custom"},
        {"beta_schedule": [1, 2]},
        {"beta_schedule": [1, -2], "beta_schedule_type": "custom"},
        {"num_sweeps": 3} | custom,
        {"beta_range": (1, 3)} | custom,
        {"num_sweeps_per_beta": 3, "num_sweeps": 10},
        {"proposal_acceptance_criteria": "Barker"},
        {"randomize_order": True, "seconds": 1},
        {"num_sweeps_per_beta": 2, "temperature": 1},
    ]:
        with pytest.raises(ValueError, match=next(iter(arguments))):
            Sampler().sample(bqm, **arguments)
    with pytest.raises(ValueError, match="initial states"):
        Sampler().sample(bqm, num_reads=2, initial_states_generator="none")
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning):
        Sampler().sample(bqm, label="for Leap")


def within_error(values, mean):
    return abs(np.mean(values) - mean) < 5 * np.std(values) / np.sqrt(len(values))


@pytest.mark.filterwarnings("ignore::ebmc.Warning")
def test_a_custom_schedule_is_followed():
    glass = dimod.generators.ran_r(1, 12, seed=0)
    energies = dimod.ExactSolver().sample(glass).record.energy
    samples = Sampler().sample(glass, num_reads=2000, beta_schedule_type="custom", beta_schedule=[0.05] * 50, seed=0)
    assert within_error(samples.record.energy, np.average(energies, weights=np.exp(-0.05 * energies)))


@pytest.mark.filterwarnings("ignore::ebmc.Warning")
@pytest.mark.parametrize("criteria", ["Metropolis", "Gibbs"])
@pytest.mark.parametrize(
    ("arguments", "betas"),
    [
        ({"beta_schedule_type": "custom", "beta_schedule": [0, 0.3], "num_sweeps_per_beta": 2}, [0, 0, 0.3, 0.3]),
        ({"beta_schedule_type": "linear", "beta_range": (0, 0.4), "num_sweeps": 3}, [0, 0.2, 0.4]),
        ({"beta_range": (0.01, 0.4), "num_sweeps": 4, "num_sweeps_per_beta": 2}, [0.01, 0.01, 0.4, 0.4]),
        ({"beta_range": (0.025, 0.4), "num_sweeps": 3}, [0.025, 0.1, 0.4]),
    ],
)
def test_each_sweep_has_its_beta_and_its_rule(criteria, arguments, betas):
    """Each spin is on its own, with the energy s. `up` is the chance that s = 1. At β = 0 both rules draw it afresh."""
    bqm, up = dimod.BQM(dict.fromkeys(range(200), 1), {}, 0, "SPIN"), 1.0
    for beta in betas:
        up = (1 - up) * np.exp(-2 * beta) if criteria == "Metropolis" and beta else 1 / (1 + np.exp(2 * beta))
    starts = np.ones((200, 200), np.int8)
    samples = Sampler().sample(bqm, initial_states=starts, proposal_acceptance_criteria=criteria, seed=0, **arguments)
    assert within_error(samples.record.sample.ravel(), 2 * up - 1)
    assert samples.info["beta_range"] == pytest.approx([betas[0], betas[-1]])


def test_a_linear_schedule_takes_the_range_of_anneal():
    bqm = random_model("SPIN")
    geometric, linear = (Sampler().sample(bqm, beta_schedule_type=kind, seed=0) for kind in ("geometric", "linear"))
    assert linear.info["beta_range"] == pytest.approx(geometric.info["beta_range"])
    assert linear.info["ebmc"]["temperature"]["schedule"].startswith("steps")


@pytest.mark.filterwarnings("ignore::ebmc.Warning")
def test_the_order_is_the_models_or_random():
    """In one cold sweep, the first of the two to be updated joins the other."""
    bqm, starts = dimod.BQM({"a": 0, "b": 0}, {("a", "b"): -1}, 0, "SPIN"), [{"a": 1, "b": -1}] * 1000

    def values(is_random, seed):
        samples = Sampler().sample(bqm, (50, 50), None, 1, initial_states=starts, randomize_order=is_random, seed=seed)
        return samples.record.sample[:, 0]

    assert set(values(False, 0)) == {-1}
    assert {value for seed in range(20) for value in values(True, seed)} == {-1, 1}


def test_the_interrupt_function_ends_the_reads():
    bqm, calls = random_model("SPIN", 30), itertools.count(1)
    arguments = {"beta_range": (0.01, 0.02), "num_sweeps": 5, "seed": 0}
    samples = Sampler().sample(bqm, num_reads=10**9, interrupt_function=lambda: next(calls) == 70, **arguments)
    assert len(samples) == len(samples.aggregate()) == 70
    assert len(Sampler().sample(bqm, num_reads=70, interrupt_function=lambda: False, **arguments)) == 70


def test_ebmcs_warnings_reach_the_caller():
    with pytest.warns(ebmc.Warning, match="not mixed.*`num_sweeps`") as caught:
        Sampler().sample(dimod.generators.ran_r(1, 30, seed=0), num_reads=64, num_sweeps=100, temperature=0.1, seed=0)
    assert caught[0].filename == __file__
    with pytest.warns(ebmc.Warning, match="only 3 feasible states, and `num_reads`"):
        solved(-A, A + B <= 1, num_reads=5)


@pytest.mark.filterwarnings("ignore::ebmc.Warning")
def test_huge_fields_that_cancel_leave_the_small_ones():
    biases = {"p": -3e8, "m": 3e8} | dict.fromkeys(range(10), 0.7)
    pinned = dimod.BQM(biases, {(k, i): 1e7 for k in "pm" for i in range(10)}, 0, "SPIN")
    samples = Sampler().sample(pinned, num_reads=100, seed=0)
    # `anneal` ends where a bias of 0.7 is opposed about once in e^8 tries.
    assert np.mean([sample[i] for sample in samples.samples() for i in range(10)]) < -0.95


A, B = dimod.Binaries("ab")
N = dimod.Integer("n", upper_bound=100)


def solved(objective, *constraints, **options):
    cqm = dimod.CQM()
    cqm.set_objective(objective)
    for label, constraint in enumerate(constraints):
        cqm.add_constraint(constraint, label=label)
    return Sampler().sample_cqm(cqm, seed=0, **options)


@pytest.mark.parametrize(
    ("constraint", "best"),
    [
        (15_000_000 * A + 5_000_009.5 * B <= 20_000_000, -1),
        (30_000_000.02 * A + 20_000_000.02 * B <= 50_000_000, -1),
        (2**51 * A + (2**51 + 1) * B <= 2**52, -1),
        (A + B + 1e15 <= 1e15 + 1, -1),
        (0.1 * A + 0.2 * B + 1e12 <= 1e12 + 0.25, -1),
        (0.3333333 * A + 0.6666666 * B == 0.3333333, -1),
        (0.1 * A + 0.2 * B <= 0.3, -2),
        (0.1 * A + 0.2 * B == 0.3, -2),
        (A + B + 0.1 + 0.2 <= 0.3, 0),
        (A / 3 + B / 3 + 1 / 3 == 1, -2),
    ],
)
def test_a_constraint_allows_only_what_rounding_can_cause(constraint, best):
    found = solved(-A - B, constraint).first
    assert (found.energy, found.is_feasible) == (best, True)


def test_a_constant_changes_no_answer_and_is_in_the_summary():
    assert solved((N - 37) ** 2 + 1e15, N + A <= 90).first.sample["n"] == 37
    summary = solved((N - 37) ** 2, N + A <= 90).info["ebmc"]
    assert (summary["best_objective"], summary["energy"]["best"], summary["feasible"]) == (0, 0, True)


@pytest.mark.parametrize(
    ("constraints", "excess"),
    [
        ([A + B >= 3], 3),
        ([A + B >= 0, 0 * A >= 1], 1),
        ([0.3333333 * A + 0.6666666 * B == 1], 1e-7),
        ([A == 1, 2e7 * A + B <= 2e7 - 1], 1),
    ],
)
def test_an_infeasible_model_is_said_to_be(constraints, excess):
    with pytest.warns(ebmc.Warning, match="no state is feasible"):
        samples = solved(A + B, *constraints)
    summary = samples.info["ebmc"]
    assert not samples.first.is_feasible
    assert (summary["feasible"], summary["energy"]["best"], summary["energies"]) == (False, None, [])
    assert summary["broken"][0]["name"] in range(len(constraints)) and summary["broken"][0]["by"] >= 0.99 * excess


def test_integers_meet_an_equation_at_their_optimum():
    integers = [dimod.Integer(name, upper_bound=9999) for name in "abcd"]
    total = dimod.quicksum(weight * integer for weight, integer in zip((3, 5, 7, 11), integers, strict=True))
    found = solved(dimod.quicksum((integer - 4000) ** 2 for integer in integers), total == 100_003).first
    assert (found.energy, found.is_feasible) == (78315, True)


def test_integers_of_every_range_keep_their_bounds():
    bounds = {"a": (-3, 4), "b": (2, 7), "c": (0, 100), "d": (-20_000, 5), "e": (9, 9), "f": (7, 8)}
    integers = [dimod.Integer(name, lower_bound=low, upper_bound=high) for name, (low, high) in bounds.items()]
    for sign, end in (1, 0), (-1, 1):
        found = solved(sign * (dimod.quicksum(integers))).first
        assert found.sample == {name: ends[end] for name, ends in bounds.items()}


def test_a_weight_that_float64_cannot_hold_gives_no_proof():
    wide = dimod.Integer("n", upper_bound=20_000)
    assert solved(wide, wide >= 1).info["ebmc"]["proved"]
    assert not solved((2**53 - 1) * wide, wide >= 1).info["ebmc"]["proved"]


@pytest.mark.parametrize("name", ["beta_range", "num_sweeps", "initial_states", "temperature", "time_limit"])
def test_sample_cqm_refuses_what_it_cannot_honour(name):
    with pytest.raises(ValueError, match=name):
        solved(A, seconds=1, **{name: 1})


def random_cqm(seed):
    random = np.random.default_rng(seed)
    variables = [*dimod.Binaries(["a", ("b", 0), "c"]), *dimod.Spins("st")]
    variables += [dimod.Integer("i", lower_bound=-2, upper_bound=3), dimod.Integer("j", upper_bound=4)]

    def expression(products):
        pairs = random.integers(len(variables), size=(products, 2))
        linear = dimod.quicksum(int(random.integers(-4, 5)) * variable for variable in variables)
        return linear + sum(int(random.integers(-3, 4)) * variables[i] * variables[j] for i, j in pairs) + 1

    cqm = dimod.CQM()
    cqm.set_objective(0.5 * expression(6))
    cqm.add_discrete(["u", "v", "w"])
    cqm.add_constraint(expression(0) <= 3)
    cqm.add_constraint(expression(3) >= -2)
    cqm.add_constraint(variables[0] + variables[5] - variables[6] == 1)
    cqm.add_constraint(expression(1) <= -4, weight=1.5)
    cqm.add_constraint(variables[0] + 2 * variables[2] + variables[1] == 2, weight=3, penalty="quadratic")
    return cqm


@pytest.mark.parametrize("seed", range(8))
def test_a_constrained_model_gives_its_best_feasible_states(seed):
    cqm = random_cqm(seed)
    best = np.sort(dimod.ExactCQMSolver().sample_cqm(cqm).filter(lambda row: row.is_feasible).record.energy)[:5]
    samples = Sampler().sample_cqm(cqm, num_reads=5, seed=0)
    assert samples.record.is_feasible.all()
    np.testing.assert_allclose(samples.record.energy, best)
    np.testing.assert_allclose(samples.info["ebmc"]["energies"], best)


def test_constrained_models_at_the_edges():
    a, b = dimod.Binaries("ab")
    cqm = dimod.CQM()
    assert len(Sampler().sample_cqm(cqm).variables) == 0
    cqm.set_objective(a - b)
    assert Sampler().sample_cqm(cqm).first.sample == {"a": 0, "b": 1}
    cqm.add_constraint(a * b == 1)
    assert Sampler().sample_cqm(cqm).first.sample == {"a": 1, "b": 1}
    cqm.add_constraint(a + b <= 1)
    with pytest.warns(ebmc.Warning, match="feasible"):
        assert not Sampler().sample_cqm(cqm).first.is_feasible
    cqm.add_constraint(a + b >= 3)
    with pytest.warns(ebmc.Warning, match="feasible"):
        assert not Sampler().sample_cqm(cqm).first.is_feasible
    for variable, cause in (dimod.Real("r"), "is real"), (dimod.Integer("n"), "bound it"):
        cqm = dimod.CQM()
        cqm.set_objective(variable)
        with pytest.raises(ValueError, match=cause):
            Sampler().sample_cqm(cqm)


def test_one_sweep_is_at_the_cold_end_and_the_range_is_reported():
    bqm = dimod.BQM(dict.fromkeys(range(50), 1), {}, 0, "SPIN")
    samples = Sampler().sample(bqm, (0.01, 50), num_sweeps=1, beta_schedule_type="geometric")
    assert (samples.first.energy, samples.info["beta_range"]) == (-50, [50, 50])
