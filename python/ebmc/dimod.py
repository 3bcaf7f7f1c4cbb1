"""ebmc as a dimod sampler.

>>> import ebmc.dimod
>>> samples = ebmc.dimod.Sampler().sample_qubo({("a", "a"): -1, ("b", "b"): -2, ("a", "b"): 4}, num_reads=8, seed=0)
>>> float(samples.first.energy)
-2.0
"""

import math
import operator
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._cqm import Encoding
from ._data import Graph
from ._errors import needing, warn
from ._program import compile
from ._results import Step

with needing("dimod"):
    import dimod

__all__ = ["Sampler"]

MODEL = """
units x: {vartype}[size(problem)]
connect links = edges(x, problem)
energy = quadratic(links)
"""


class Sampler(dimod.Sampler, dimod.Initialized):
    """Anneals, samples or minimises dimod's models. It stands in for `SimulatedAnnealingSampler`."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        names = (
            "beta_range num_reads num_sweeps seed initial_states initial_states_generator seconds temperature threads"
        )
        return {name: [] for name in names.split()}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(
        self,
        bqm: Any,
        beta_range: Sequence[float] | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        *,
        seed: int | None = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        seconds: float | None = None,
        temperature: float | None = None,
        threads: int | None = None,
        **unknown: Any,
    ) -> Any:
        """Anneals a binary quadratic model with Metropolis updates, and returns a sample set.

        Args:
            beta_range: The first and last 1 / T of a geometric schedule. By default, ebmc's `anneal` chooses them.
            num_reads: The number of chains. The default is 1, or the number of `initial_states`.
            num_sweeps: The sweeps of each chain. The default is 1,000.
            seed: By default it is drawn from NumPy's global generator.
            initial_states: Where the chains start. `initial_states_generator` fills the rest, as in dimod.
            seconds: Runs `minimize` for this long, and returns up to `num_reads` distinct states.
            temperature: Draws from the Boltzmann distribution at this T, by Gibbs sampling.
            threads: One for each core by default.

        The set's `info["ebmc"]` is the summary of the step. Its energies leave out the model's offset.
        """
        if unknown.get("beta_schedule_type") == "geometric":
            del unknown["beta_schedule_type"]
        self.remove_unknown_kwargs(**unknown)
        ways = {"beta_range": beta_range, "seconds": seconds, "temperature": temperature}
        if len(given := [name for name, value in ways.items() if value is not None]) > 1:
            raise ValueError(f"give one of {' and '.join(given)}")
        if seconds is not None and num_sweeps is not None:
            raise ValueError("give one of seconds and num_sweeps")
        seed, variables = drawn_seed(seed), list(bqm.variables)
        data: dict[str, Any] = {}
        reads = positive("num_reads", num_reads, 1)
        if initial_states is not None:
            parsed = self.parse_initial_states(bqm, initial_states, initial_states_generator, num_reads, seed % 2**32)
            starts, reads = parsed.initial_states, parsed.num_reads
            data["starts"] = starts.record.sample[:, [starts.variables.index(name) for name in variables]]
        if not variables:
            return dimod.SampleSet.from_samples_bqm((np.empty((reads, 0), np.int8), []), bqm)
        arguments = "start = starts, " if data else ""
        if seconds is not None:
            rule = f"minimize({arguments}seconds = {float(seconds)}, keep = {reads})"
        else:
            arguments += f"chains = {1 if data else reads}, sweeps = {positive('num_sweeps', num_sweeps, 1000)}"
            if temperature is None:
                rule = f"metropolis({arguments}, temperature = {schedule(beta_range, num_sweeps)})"
            else:
                rule = f"gibbs({arguments}, temperature = {float(temperature)})"
        data["problem"] = graph_of(bqm, variables)
        step = run(MODEL.format(vartype=bqm.vartype.name.lower()), rule, data, seed, threads)
        if temperature is not None and step.summary["mixed"] is False:
            warn(["the chains have not mixed, so these are no fair samples at that temperature; raise `num_sweeps`"])
        info: dict[str, Any] = {"ebmc": step.summary}
        if seconds is None and temperature is None:
            info["beta_range"] = [1 / step.summary["temperature"][end] for end in ("from", "to")]
        return dimod.SampleSet.from_samples_bqm((step.states, variables), bqm, info=info)

    def sample_cqm(
        self,
        cqm: Any,
        *,
        num_reads: int | None = None,
        seconds: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        **unknown: Any,
    ) -> Any:
        """Runs `minimize` on a constrained quadratic model of binary, spin and bounded integer variables.

        It returns up to `num_reads` distinct feasible states. If it finds none, it warns and returns the nearest, whose
        `is_feasible` is false. Without `seconds`, or Leap's `time_limit`, it stops when more work has ceased to help.
        """
        seconds = unknown.pop("time_limit", seconds)
        self.remove_unknown_kwargs(**unknown)
        reads, limit = positive("num_reads", num_reads, 1), "" if seconds is None else f", seconds = {float(seconds)}"
        encoding, rule = Encoding(cqm, is_unique=reads > 1), f"minimize(keep = {reads}{limit})"
        if not encoding.bits:
            return dimod.SampleSet.from_samples_cqm(encoding.decoded(np.empty((1, 0))), cqm)
        model, data = encoding.model()
        step = run(model, rule, data, drawn_seed(seed), threads)
        states = step.states if len(step.states) else step.nearest[np.newaxis]
        samples = dimod.SampleSet.from_samples_cqm(encoding.decoded(states), cqm)
        samples.info["ebmc"] = step.summary
        if not samples.record.is_feasible.any():
            held = zip(samples.info["constraint_labels"], samples.record.is_satisfied[0], strict=True)
            broken = [label for label, holds in held if not holds and not cqm.constraints[label].lhs.is_soft()]
            warn([f"no feasible state was found; the nearest breaks {reprlib.repr(broken)}"])
        return samples


def run(model: str, rule: str, data: dict[str, Any], seed: int, threads: int | None) -> Step:
    """The step's warnings are left in its summary, since most speak of a spec that the caller has not seen."""
    program = compile(f"{model}simulate sampler = {rule}", data=data, seed=seed)
    return program._run("simulate", 1, False, threads=threads, report=False)["sampler"]


def drawn_seed(seed: int | None) -> int:
    return int(np.random.randint(2**31)) if seed is None else operator.index(seed)


def positive(name: str, count: int | None, default: int) -> int:
    if count is not None and operator.index(count) < 1:
        raise ValueError(f"{name} is {count}, and must be 1 or more")
    return default if count is None else int(count)


def schedule(beta_range: Sequence[float] | None, sweeps: int | None) -> str:
    if beta_range is None:
        return "anneal"
    if len(beta_range) != 2 or not all(0 < beta < math.inf for beta in beta_range):
        raise ValueError(f"beta_range is {beta_range}, and must be two finite numbers above 0")
    return f"geometric({1 / float(beta_range[1 if sweeps == 1 else 0])}, {1 / float(beta_range[1])})"


def graph_of(bqm: Any, variables: list[Any]) -> Graph:
    linear, (i, j, quadratic), _ = bqm.to_numpy_vectors(variables)
    biased = np.flatnonzero(linear)
    return Graph(len(variables), np.r_[biased, i], np.r_[biased, j], np.r_[linear[biased], quadratic])
