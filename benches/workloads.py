"""Each piece of work: its weights, its energy, and the same run in the peer as in specs/NAME.ebm."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
# Runs the peer, and returns its final states as chains x units.
PeerCall = Callable[[], Array]


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    peer: str
    # The least ratio of times, with AVX-512.
    target: float
    # Writes the spec's input into a folder.
    save: Callable[[Path], Path]
    # The energy of each state, computed here for both sides alike.
    energies: Callable[[Array], Array]
    prepare_peer: Callable[[], PeerCall]


def saver(weights: Array) -> Callable[[Path], Path]:
    def save(folder: Path) -> Path:
        np.save(folder / "weights.npy", weights)
        return folder / "weights.npy"

    return save


def edge_energies(pairs: Array, couplings: Array) -> Callable[[Array], Array]:
    """E = sum of J s_i s_j, as dimod has it."""
    return lambda states: (states[:, pairs[:, 0]] * states[:, pairs[:, 1]]) @ couplings


def dwave_annealing(units: int, pairs: Array, couplings: Array, hot: float, cold: float, chains: int) -> PeerCall:
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    quadratic = (pairs[:, 0], pairs[:, 1], couplings)
    model = dimod.BinaryQuadraticModel.from_numpy_vectors(np.zeros(units), quadratic, 0.0, "SPIN")
    sampler = SimulatedAnnealingSampler()

    def call() -> Array:
        betas = (1 / hot, 1 / cold)
        result = sampler.sample(
            model, num_reads=chains, num_sweeps=1000, beta_range=betas, beta_schedule_type="geometric", seed=1
        )
        return np.asarray(result.record.sample[:, np.argsort(list(result.variables))])

    return call


def sparse(gset: Path | None) -> Workload:
    units = 2000
    if gset:
        table = np.loadtxt(gset / "G22.txt", skiprows=1, dtype=np.int64)
    else:
        every_pair = np.column_stack(np.triu_indices(units, 1))
        chosen = np.random.default_rng(0).choice(every_pair, 19990, replace=False)
        table = np.column_stack([chosen + 1, np.ones(len(chosen), dtype=np.int64)])
    pairs, couplings = table[:, :2] - 1, table[:, 2].astype(float)

    def save(folder: Path) -> Path:
        np.savetxt(folder / "graph.txt", table, fmt="%d", header=f"{units} {len(table)}", comments="")
        return folder / "graph.txt"

    return Workload(
        name="sparse",
        title="G22, annealing" if gset else "random graph like G22, annealing",
        peer="dwave-samplers",
        target=25,
        save=save,
        energies=edge_energies(pairs, couplings),
        prepare_peer=lambda: dwave_annealing(units, pairs, couplings, 10, 1 / 3, chains=256),
    )


def thrml_gibbs(side: int, pairs: Array, weights: Array) -> PeerCall:
    import jax
    import jax.numpy as jnp
    from thrml import Block, SamplingSchedule, SpinNode, sample_states
    from thrml.models import IsingEBM, IsingSamplingProgram

    chains, sweeps, temperature = 64, 4000, 1.5
    nodes = [SpinNode() for _ in range(side * side)]
    edges = [(nodes[i], nodes[j]) for i, j in pairs]
    model = IsingEBM(nodes, edges, jnp.zeros(len(nodes)), jnp.array(weights), jnp.array(1 / temperature))
    blocks = [Block([node for i, node in enumerate(nodes) if sum(divmod(i, side)) % 2 == colour]) for colour in (0, 1)]
    program = IsingSamplingProgram(model, blocks, clamped_blocks=[])
    schedule = SamplingSchedule(n_warmup=sweeps, n_samples=1, steps_per_sample=1)

    def chain(key: Any) -> Any:
        run_key, *start_keys = jax.random.split(key, 3)
        start = [jax.random.bernoulli(start_key, shape=(len(nodes) // 2,)) for start_key in start_keys]
        return sample_states(run_key, program, schedule, start, [], [Block(nodes)])[0][0]

    compiled = jax.jit(jax.vmap(chain))
    keys = jax.random.split(jax.random.key(1), chains)
    return lambda: 2 * np.asarray(compiled(keys), dtype=np.int8) - 1


def lattice() -> Workload:
    side = 64
    grid = np.arange(side * side).reshape(side, side)
    # ebmc lists a lattice's edges by unit, and then by axis.
    neighbours = np.stack([np.roll(grid, -1, axis) for axis in (0, 1)], axis=-1)
    pairs = np.column_stack([np.repeat(grid.ravel(), 2), neighbours.ravel()])
    weights = np.random.default_rng(0).normal(0, 1, len(pairs))
    return Workload(
        name="lattice",
        title="64 x 64 spin glass, Gibbs",
        peer="thrml",
        target=25,
        save=saver(weights),
        energies=edge_energies(pairs, -weights),
        prepare_peer=lambda: thrml_gibbs(side, pairs, weights),
    )


def dense() -> Workload:
    units = 1000
    upper = np.triu(np.random.default_rng(0).normal(0, units**-0.5, (units, units)), 1)
    pairs = np.column_stack(np.triu_indices(units, 1))
    couplings = -upper[pairs[:, 0], pairs[:, 1]]
    return Workload(
        name="dense",
        title="1,000 spins, full, annealing",
        peer="dwave-samplers",
        target=12,
        save=saver(upper + upper.T),
        energies=edge_energies(pairs, couplings),
        prepare_peer=lambda: dwave_annealing(units, pairs, couplings, 2, 0.1, chains=64),
    )


def sklearn_gibbs(weights: Array) -> PeerCall:
    """In float32, which is scikit-learn's faster precision."""
    from sklearn.neural_network import BernoulliRBM

    chains, sweeps = 256, 1000
    machine = BernoulliRBM(n_components=weights.shape[1], random_state=1)
    machine.components_ = np.asfortranarray(weights.T)
    machine.intercept_visible_, machine.intercept_hidden_ = (np.zeros(size, np.float32) for size in weights.shape)
    generator = np.random.default_rng(1)

    def call() -> Array:
        visible = generator.random((chains, weights.shape[0])) < 0.5
        for _ in range(sweeps):
            visible = machine.gibbs(visible)
        hidden = generator.random((chains, weights.shape[1])) < machine.transform(visible)
        return np.hstack([visible, hidden])

    return call


def rbm() -> Workload:
    visible = 784
    weights = np.random.default_rng(0).normal(0, 0.1, (visible, 500)).astype(np.float32)
    return Workload(
        name="rbm",
        title="RBM 784 x 500, Gibbs",
        peer="scikit-learn",
        target=4,
        save=saver(weights),
        energies=lambda states: -((states[:, :visible] @ weights.astype(float)) * states[:, visible:]).sum(axis=1),
        prepare_peer=lambda: sklearn_gibbs(weights),
    )


def all_workloads(gset: Path | None) -> list[Workload]:
    return [sparse(gset), lattice(), dense(), rbm()]
