"""ebmc as a dimod sampler.

>>> import ebmc.dimod
>>> samples = ebmc.dimod.Sampler().sample_qubo({("a", "a"): -1, ("b", "b"): -2, ("a", "b"): 4}, num_reads=8, seed=0)
>>> float(samples.first.energy)
-2.0
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ._cqm import Encoding, restated
from ._data import Graph
from ._errors import needing, warn
from ._model import Model
from ._results import Step
from ._schedule import TYPES, Schedule, positive

with needing("dimod"):
    import dimod

__all__ = ["Sampler"]

MODEL = """
units x: {vartype}[size(problem)]
connect links = edges(x, problem)
energy = quadratic(links)
"""

PARAMETERS = """
beta_range num_reads num_sweeps num_sweeps_per_beta beta_schedule_type seed interrupt_function beta_schedule
initial_states initial_states_generator randomize_order proposal_acceptance_criteria seconds temperature threads
"""

# The caller's names for the arguments that a step's warnings speak of.
ARGUMENTS = {"`sweeps`": "`num_sweeps`", "`chains`": "`num_reads`", "`keep`": "`num_reads`"}


class Sampler(dimod.Sampler, dimod.Initialized):
    """Anneals, samples or minimises dimod's models. It stands in for `SimulatedAnnealingSampler`."""

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {name: [] for name in PARAMETERS.split()} | {"beta_schedule_type": ["beta_schedule_options"]}

    @property
    def properties(self) -> dict[str, Any]:
        return {"beta_schedule_options": TYPES}

    def sample(
        self,
        bqm: Any,
        beta_range: Sequence[float] | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int | None = None,
        beta_schedule_type: str | None = None,
        seed: int | None = None,
        interrupt_function: Callable[[], bool] | None = None,
        beta_schedule: Any = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        randomize_order: bool | None = None,
        proposal_acceptance_criteria: str | None = None,
        *,
        seconds: float | None = None,
        temperature: float | None = None,
        threads: int | None = None,
        **unknown: Any,
    ) -> Any:
        """Anneals a binary quadratic model, and returns a sample set.

        Args:
            beta_range: The first and last β = 1 / T. By default, ebmc's `anneal` chooses them.
            num_reads: The number of chains. The default is 1, or the number of `initial_states`.
            num_sweeps: The sweeps of each chain. The default is 1,000.
            num_sweeps_per_beta: The sweeps at each β. The default is 1.
            beta_schedule_type: "geometric", which is the default, "linear" or "custom".
            seed: By default it is drawn from NumPy's global generator.
            interrupt_function: It is called after each read, and True makes that read the last. Reads then run 64 at
                a time, and `info` is of the last 64.
            beta_schedule: The values of β, for "custom".
            initial_states: Where the chains start. `initial_states_generator` fills the rest, as in dimod.
            randomize_order: True takes the variables in a new random order in each sweep, and False in the model's
                order. By default ebmc chooses the fixed order that is fastest.
            proposal_acceptance_criteria: "Metropolis" or "Gibbs". The default is "Gibbs" only with `temperature`.
            seconds: Runs `minimize` for this long, and returns up to `num_reads` distinct states.
            temperature: Draws from the Boltzmann distribution at this T.
            threads: One for each core by default.

        The set's `info["ebmc"]` is the summary of the step. Its energies leave out the model's offset.
        """
        self.remove_unknown_kwargs(**unknown)
        of_annealing = {
            "beta_range": beta_range,
            "beta_schedule": beta_schedule,
            "beta_schedule_type": None if beta_schedule_type == "geometric" else beta_schedule_type,
            "num_sweeps_per_beta": None if num_sweeps_per_beta == 1 else num_sweeps_per_beta,
        }
        of_chains = {
            "num_sweeps": num_sweeps,
            "randomize_order": randomize_order,
            "proposal_acceptance_criteria": proposal_acceptance_criteria,
            "interrupt_function": interrupt_function,
            "temperature": temperature,
        }
        if seconds is not None:
            refuse(of_annealing | of_chains, "`seconds` runs `minimize`")
        if temperature is not None:
            refuse(of_annealing, "`temperature` is fixed")
        if interrupt_function is not None and not callable(interrupt_function):
            raise TypeError("interrupt_function must be callable")
        schedule = Schedule.of(beta_schedule_type, beta_range, beta_schedule, num_sweeps, num_sweeps_per_beta)
        rule = update_rule(proposal_acceptance_criteria, "metropolis" if temperature is None else "gibbs")
        seed, variables = drawn_seed(seed), list(bqm.variables)
        reads, starts = positive("num_reads", num_reads, 1), None
        if initial_states is not None or initial_states_generator != "random":
            parsed = self.parse_initial_states(bqm, initial_states, initial_states_generator, num_reads, seed % 2**32)
            given, reads = parsed.initial_states, parsed.num_reads
            starts = given.record.sample[:, [given.variables.index(name) for name in variables]]
        if not variables:
            return dimod.SampleSet.from_samples_bqm((np.empty((reads, 0), np.int8), []), bqm)
        model = Model(MODEL.format(vartype=bqm.vartype.name.lower()), {"problem": graph_of(bqm, variables)}, threads)

        info: dict[str, Any] = {}
        if seconds is not None:
            step = model.run("minimize", {"seconds": float(seconds), "keep": reads}, seed, starts)
            states = step.states
        else:
            arguments: dict[str, Any] = {"sweeps": schedule.sweeps}
            if randomize_order is not None:
                arguments["order"] = "random" if randomize_order else "sequential"
            if temperature is not None:
                arguments["temperature"] = float(temperature)
            else:
                if schedule.ends is None and not schedule.is_built_in():
                    probe = model.run(rule, {"temperature": "anneal", "sweeps": 2, "chains": 1}, seed, None)
                    schedule = replace(schedule, ends=annealed_range(probe))
                arguments["temperature"], model.params = schedule.temperature()
            step, states = model.read(rule, arguments, seed, starts, reads, interrupt_function)
            if temperature is None:
                betas = annealed_range(step) if schedule.ends is None else schedule.betas()
                info = {"beta_range": [betas[0], betas[-1]], "beta_schedule_type": schedule.kind}
        pass_on(step.summary["warnings"])
        return dimod.SampleSet.from_samples_bqm((states, variables), bqm, info=info | {"ebmc": step.summary})

    def sample_cqm(
        self,
        cqm: Any,
        *,
        num_reads: int | None = None,
        seconds: float | None = None,
        time_limit: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        **unknown: Any,
    ) -> Any:
        """Runs `minimize` on a constrained quadratic model of binary, spin and bounded integer variables.

        It returns up to `num_reads` distinct feasible states. If it finds none, it warns and returns the nearest, whose
        `is_feasible` is false. Without `seconds`, or Leap's `time_limit`, it stops when more work has ceased to help.

        Whole numbers compare exactly, and others within what rounding can cause. The set's `info["ebmc"]` is the
        summary of the step, with the model's own energies and labels.
        """
        refuse(self.remove_unknown_kwargs(**unknown), "`sample_cqm` runs `minimize`")
        if seconds is not None:
            refuse({"time_limit": time_limit}, "`seconds` is the time limit")
        seconds = time_limit if seconds is None else seconds
        reads = positive("num_reads", num_reads, 1)
        encoding = Encoding(cqm, is_unique=reads > 1)
        states, summary = np.empty((1, 0), np.int8), {"proved": True, "warnings": []}
        if encoding.units:
            arguments = {"keep": reads} if seconds is None else {"keep": reads, "seconds": float(seconds)}
            step = Model(*encoding.model(), threads).run("minimize", arguments, drawn_seed(seed), None)
            states, summary = step.states if len(step.states) else step.nearest[np.newaxis], step.summary
        samples = dimod.SampleSet.from_samples_cqm(encoding.decoded(states), cqm, rtol=0, atol=0)
        encoding.judge(samples, states)
        samples.info["ebmc"] = restated(summary, encoding, samples, states)
        pass_on(samples.info["ebmc"]["warnings"])
        return samples


def refuse(arguments: dict[str, Any], reason: str) -> None:
    """For those that cannot be honoured. None stands for one that is not given."""
    if given := [name for name, value in arguments.items() if value is not None]:
        raise ValueError(f"{reason}, so leave out {' and '.join(given)}")


def pass_on(warnings: list[str]) -> None:
    for warning in warnings:
        for ours, theirs in ARGUMENTS.items():
            warning = warning.replace(ours, theirs)
        warn([warning])


def drawn_seed(seed: int | None) -> int:
    return int(np.random.randint(2**31)) if seed is None else operator.index(seed)


def update_rule(criteria: str | None, default: str) -> str:
    rule = default if criteria is None else str(criteria).lower()
    if rule not in ("metropolis", "gibbs"):
        raise ValueError(f'proposal_acceptance_criteria is {criteria!r}, and must be "Metropolis" or "Gibbs"')
    return rule


def annealed_range(step: Step) -> list[float]:
    return [1 / step.summary["temperature"][end] for end in ("from", "to")]


def graph_of(bqm: Any, variables: list[Any]) -> Graph:
    linear, (i, j, quadratic), _ = bqm.to_numpy_vectors(variables)
    biased = np.flatnonzero(linear)
    return Graph(len(variables), np.r_[biased, i], np.r_[biased, j], np.r_[linear[biased], quadratic])
