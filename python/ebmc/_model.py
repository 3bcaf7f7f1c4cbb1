"""A spec without a step, on which the dimod sampler runs one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._program import compile
from ._results import Step

# The chains that one thread advances together.
BATCH = 64


@dataclass
class Model:
    text: str
    data: dict[str, Any]
    threads: int | None
    params: dict[str, Any] = field(default_factory=dict)
    """Lists that the step's arguments name."""

    def run(self, rule: str, arguments: dict[str, Any], seed: int, starts: NDArray[Any] | None) -> Step:
        """The step's warnings are left in its summary, for the caller to put in its own terms."""
        data = self.data
        if starts is not None:
            data, arguments = data | {"starts": starts}, arguments | {"start": "starts"}
        declarations = "".join(f"param {name} = [1]\n" for name in self.params)
        call = ", ".join(f"{name} = {value}" for name, value in arguments.items())
        text = f"{declarations}{self.text}simulate sampler = {rule}({call})"
        program = compile(text, data=data, params=self.params, seed=seed)
        return program._run("simulate", 1, False, threads=self.threads, report=False)["sampler"]

    def read(
        self,
        rule: str,
        arguments: dict[str, Any],
        seed: int,
        starts: NDArray[Any] | None,
        reads: int,
        is_enough: Callable[[], bool] | None,
    ) -> tuple[Step, NDArray[Any]]:
        """The last step that ran, and the final state of each chain. `is_enough` is asked after each."""
        size = BATCH if is_enough else reads
        states: list[NDArray[Any]] = []
        for first in range(0, reads, size):
            chains = min(size, reads - first) if starts is None else 1
            own_starts = None if starts is None else starts[first : first + size]
            own_seed = int(np.random.SeedSequence([seed, first]).generate_state(1, np.uint64)[0]) if first else seed
            step = self.run(rule, arguments | {"chains": chains}, own_seed, own_starts)
            last = next((read for read in range(len(step.states)) if is_enough()), None) if is_enough else None
            states.append(step.states if last is None else step.states[: last + 1])
            if last is not None:
                break
        return step, np.concatenate(states)
