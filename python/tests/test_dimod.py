import unittest

import dimod
import dimod.testing
import numpy as np
import pytest

import ebmc
from ebmc.dimod import Sampler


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
    samples = Sampler().sample(bqm, (50, 50), 3, initial_states=starts, initial_states_generator="tile")
    assert [sample["a"] for sample in samples.samples(sorted_by=None)] == [1, -1, 1]


@pytest.mark.parametrize("bqm", [dimod.BQM(3, "SPIN"), dimod.BQM({"a": 0}, {}, 2, "BINARY"), dimod.BQM("SPIN")])
@pytest.mark.parametrize("arguments", [{}, {"seconds": 0.1}, {"temperature": 1}])
def test_a_model_may_have_no_terms(bqm, arguments):
    assert Sampler().sample(bqm, **arguments).first.energy == bqm.offset


def test_bad_arguments():
    bqm = random_model("SPIN")
    for arguments in {"num_reads": 0}, {"beta_range": (0, 1)}, {"seconds": 1, "temperature": 1}, {"seed": -1}:
        with pytest.raises(ValueError, match=next(iter(arguments))):
            Sampler().sample(bqm, **arguments)
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning):
        Sampler().sample(bqm, beta_schedule_type="linear")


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


def test_fractions_are_compared_with_dimods_tolerance():
    x, y, z = dimod.Binaries("xyz")
    for constraint, best in (x + y + z + 0.1 + 0.2 <= 0.3, 0), (0.3333333 * (x + y + z) == 1, -3):
        cqm = dimod.CQM()
        cqm.set_objective(-x - y - z)
        cqm.add_constraint(constraint)
        found = Sampler().sample_cqm(cqm).first
        assert (found.energy, found.is_feasible) == (best, True)


def test_one_sweep_is_at_the_cold_end_and_the_range_is_reported():
    bqm = dimod.BQM(dict.fromkeys(range(50), 1), {}, 0, "SPIN")
    samples = Sampler().sample(bqm, (0.01, 50), num_sweeps=1, beta_schedule_type="geometric")
    assert (samples.first.energy, samples.info["beta_range"]) == (-50, [50, 50])
