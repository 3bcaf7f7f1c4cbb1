"""The schedules of `SimulatedAnnealingSampler`, as ebmc's temperatures."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

TYPES = ("linear", "geometric", "custom")


def positive(name: str, count: int | None, default: int) -> int:
    if count is not None and operator.index(count) < 1:
        raise ValueError(f"{name} is {count}, and must be 1 or more")
    return default if count is None else int(count)


@dataclass
class Schedule:
    """A row of values of β = 1 / T. Each holds for an equal share of the sweeps."""

    kind: str
    sweeps: int
    count: int
    ends: Sequence[float] | None
    """The first and the last. None leaves them to ebmc's `anneal`."""
    listed: list[float] | None = None

    @classmethod
    def of(
        cls,
        kind: str | None,
        ends: Sequence[float] | None,
        listed: Any,
        sweeps: int | None,
        sweeps_per_beta: int | None,
    ) -> "Schedule":
        """It refuses what `SimulatedAnnealingSampler` refuses."""
        kind = "geometric" if kind is None else kind
        each = positive("num_sweeps_per_beta", sweeps_per_beta, 1)
        if kind not in TYPES:
            raise ValueError(f"beta_schedule_type is {kind!r}, and must be one of {', '.join(TYPES)}")
        if (kind == "custom") != (listed is not None):
            raise ValueError('give beta_schedule and beta_schedule_type="custom" together')
        if kind == "custom":
            betas = np.array(listed, float)
            if betas.ndim != 1 or not betas.size or not (betas >= 0).all():
                raise ValueError("beta_schedule must be a list of numbers, each 0 or more")
            if sweeps not in (None, each * len(betas)):
                raise ValueError(f"num_sweeps is {sweeps}, and beta_schedule takes {each * len(betas)}; leave it out")
            if ends is not None and list(ends) != [betas[0], betas[-1]]:
                raise ValueError(f"beta_range is {ends}, which are not the ends of beta_schedule; leave it out")
            return cls(kind, each * len(betas), len(betas), betas[[0, -1]].tolist(), betas.tolist())
        sweeps = positive("num_sweeps", sweeps, 1000)
        if sweeps % each:
            raise ValueError(f"num_sweeps is {sweeps}, and must be a multiple of num_sweeps_per_beta")
        if ends is not None:
            if len(ends) != 2 or not all(0 <= beta < math.inf for beta in ends) or (kind == "geometric" and 0 in ends):
                lowest = "above 0" if kind == "geometric" else "from 0"
                raise ValueError(f"beta_range is {ends}, and must be two finite numbers {lowest}")
            ends = [float(beta) for beta in ends]
        return cls(kind, sweeps, sweeps // each, ends)

    def is_built_in(self) -> bool:
        """Whether ebmc has a schedule of this shape, so that its values need no list."""
        return self.kind == "geometric" and self.count == self.sweeps

    def betas(self) -> list[float]:
        """All of them or, if the schedule is built in, its ends. A single one is the last of the range."""
        if self.listed is not None:
            return self.listed
        assert self.ends is not None
        first, last = self.ends
        if self.count == 1:
            return [last]
        if self.is_built_in():
            return [first, last]
        spaced = np.linspace if self.kind == "linear" else np.geomspace
        return [float(beta) for beta in spaced(first, last, self.count)]

    def temperature(self) -> tuple[str, dict[str, Any]]:
        """The step's argument, and the parameter that it may name. A long list would not fit in a spec."""
        if self.ends is None:
            return "anneal", {}
        temperatures = [1 / beta if beta else math.inf for beta in self.betas()]
        if self.is_built_in():
            return f"geometric({temperatures[0]}, {temperatures[-1]})", {}
        return "steps(temperatures)", {"temperatures": temperatures}
