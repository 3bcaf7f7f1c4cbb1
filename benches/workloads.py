"""Each piece of work: its weights, its energy, and the same run in each peer as in its spec."""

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
    # Its name in specs/.
    spec: str
    # The least ratio of times, with AVX-512.
    target: float
    # Writes the spec's input into a folder.
    save: Callable[[Path], Path]
    # The energy of each state, computed here for both sides alike.
    energies: Callable[[Array], Array]
    # Each peer's name, and what prepares its call. The fastest counts.
    peers: dict[str, Callable[[], PeerCall]]
    # Where the spec takes it as a parameter.
    chains: int | None = None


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


def gset_table(folder: Path | None, graph: str) -> Array:
    """Rows of i, j and weight. Without the folder, a random graph of the same kind stands in."""
    if folder:
        return np.loadtxt(folder / f"{graph}.txt", skiprows=1, dtype=np.int64)
    generator = np.random.default_rng(0)
    if graph == "G81":
        pairs = lattice_pairs(200, 100)
        return np.column_stack([pairs + 1, generator.choice([-1, 1], len(pairs))])
    chosen = generator.choice(np.column_stack(np.triu_indices(2000, 1)), 19990, replace=False)
    return np.column_stack([chosen + 1, np.ones(len(chosen), dtype=np.int64)])


def annealing(name: str, gset: Path | None, graph: str, chains: int, target: float) -> Workload:
    table = gset_table(gset, graph)
    units, pairs, couplings = int(table[:, :2].max()), table[:, :2] - 1, table[:, 2].astype(float)

    def save(folder: Path) -> Path:
        np.savetxt(folder / "graph.txt", table, fmt="%d", header=f"{units} {len(table)}", comments="")
        return folder / "graph.txt"

    return Workload(
        name=name,
        title=f"{graph if gset else f'a graph like {graph}'}, annealing, {chains} x 1,000 sweeps",
        spec="sparse",
        target=target,
        save=save,
        energies=edge_energies(pairs, couplings),
        peers={"dwave-samplers": lambda: dwave_annealing(units, pairs, couplings, 10, 1 / 3, chains)},
        chains=chains,
    )


def lattice_pairs(height: int, width: int) -> Array:
    """As ebmc lists a lattice's edges: by unit, and then by axis."""
    grid = np.arange(height * width).reshape(height, width)
    neighbours = np.stack([np.roll(grid, -1, axis) for axis in (0, 1)], axis=-1)
    return np.column_stack([np.repeat(grid.ravel(), 2), neighbours.ravel()])


def thrml_gibbs(side: int, weights: Array, temperature: float, chains: int, sweeps: int) -> PeerCall:
    import jax
    import jax.numpy as jnp
    from thrml import Block, SamplingSchedule, SpinNode, sample_states
    from thrml.models import IsingEBM, IsingSamplingProgram

    nodes = [SpinNode() for _ in range(side * side)]
    edges = [(nodes[i], nodes[j]) for i, j in lattice_pairs(side, side)]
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


def peapods_gibbs(side: int, temperature: float, sweeps: int) -> PeerCall:
    """It measures only the last few sweeps."""
    from peapods import Ising

    model = Ising((side, side), temperatures=np.array([temperature]))

    def call() -> Array:
        model.reset()
        model.sample(sweeps, sweep_mode="gibbs", warmup_ratio=0.995, sequential=True)
        return np.asarray(model._sim.get_spins()).reshape(1, -1)

    return call


def lattice() -> Workload:
    pairs = lattice_pairs(64, 64)
    weights = np.random.default_rng(0).normal(0, 1, len(pairs))
    return Workload(
        name="lattice",
        title="64 x 64 spin glass, Gibbs",
        spec="lattice",
        target=25,
        save=saver(weights),
        energies=edge_energies(pairs, -weights),
        peers={"thrml": lambda: thrml_gibbs(64, weights, 1.5, chains=64, sweeps=4000)},
    )


def magnet() -> Workload:
    pairs = lattice_pairs(512, 512)
    weights = np.ones(len(pairs))
    return Workload(
        name="magnet",
        title="512 x 512 ferromagnet, Gibbs, one chain",
        spec="magnet",
        target=40,
        save=saver(weights),
        energies=edge_energies(pairs, -weights),
        peers={
            "thrml": lambda: thrml_gibbs(512, weights, 2.269, chains=1, sweeps=2000),
            "peapods": lambda: peapods_gibbs(512, 2.269, sweeps=2000),
        },
        chains=1,
    )


def dense() -> Workload:
    units = 1000
    upper = np.triu(np.random.default_rng(0).normal(0, units**-0.5, (units, units)), 1)
    pairs = np.column_stack(np.triu_indices(units, 1))
    couplings = -upper[pairs[:, 0], pairs[:, 1]]
    return Workload(
        name="dense",
        title="1,000 spins, full, annealing",
        spec="dense",
        target=25,
        save=saver(upper + upper.T),
        energies=edge_energies(pairs, couplings),
        peers={"dwave-samplers": lambda: dwave_annealing(units, pairs, couplings, 2, 0.1, chains=64)},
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
        spec="rbm",
        target=6,
        save=saver(weights),
        energies=lambda states: -((states[:, :visible] @ weights.astype(float)) * states[:, visible:]).sum(axis=1),
        peers={"scikit-learn": lambda: sklearn_gibbs(weights)},
    )


def all_workloads(gset: Path | None) -> list[Workload]:
    return [
        annealing("sparse", gset, "G22", chains=256, target=70),
        annealing("torus", gset, "G81", chains=512, target=150),
        annealing("single", gset, "G22", chains=1, target=1),
        magnet(),
        lattice(),
        dense(),
        rbm(),
    ]
