#!/usr/bin/env python3
"""Times ebmc beside the fastest Python library for each kind of model, and prints the ratios.

Both sides get the same weights, the same work and one core. ebmc's time is its whole process; the peer's is one
warmed-up call. The peers are installed from PyPI into target/peers. Needs Linux, to pin processes to cores.
"""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

BENCHES = Path(__file__).resolve().parent
ROOT = BENCHES.parent
ENVIRONMENT = ROOT / "target" / "peers"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gset", type=Path, help="a folder of Gset graphs; without it, random ones stand in")
    parser.add_argument("--mnist", type=Path, help="a folder with MNIST's IDX files; without it, training is left out")
    parser.add_argument("--problems", type=Path, help="a folder of the optimisation problems that problems.py names")
    parser.add_argument("--families", type=Path, help="a folder with PF00014.fasta.gz and PF00014-distances.csv")
    parser.add_argument("--networks", type=Path, help="a folder of the networks that fitting.py names")
    parser.add_argument("--densities", type=Path, help="a folder of the binary data that densities.py names")
    names = ["sparse", "torus", "single", "magnet", "lattice", "dense", "rbm", "training", "solutions", "formulas"]
    names += ["minimize", "optimisers", "package", "clusters", "families", "factors", "errors", "networks", "coverage"]
    names += ["densities", "mnist", "genomes", "loops"]
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="run just these")
    parser.add_argument("--simd", help="hold ebmc to these vector instructions, such as avx2")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each peer, of which the fastest counts")
    return parser.parse_args()


def enter_environment(with_package: bool) -> None:
    """Installs the peers, builds ebmc, and starts this script again among them."""
    python = ENVIRONMENT / "bin" / "python"
    if not python.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", BENCHES / "requirements.txt"], check=True)
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    if with_package:
        subprocess.run([python, "-m", "pip", "install", "--quiet", ROOT], check=True)
    # Settings that hold OpenBLAS to an older kernel would flatter ebmc.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    variables |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "JAX_PLATFORMS": "cpu"}
    os.execve(python, [str(python), *sys.argv], variables)


def main() -> int:
    arguments = parse_arguments()
    if Path(sys.prefix).resolve() != ENVIRONMENT.resolve():
        enter_environment("package" in arguments.only)
    cores = sorted(os.sched_getaffinity(0))
    # Before the peers are imported, so that none of them starts a thread on another core.
    os.sched_setaffinity(0, cores[:1])

    from clusters import compare_clusters
    from comparison import compare
    from densities import FITS, check_densities, check_genomes
    from error_bars import check_error_bars
    from factor_graphs import compare_factor_graphs
    from families import compare_families
    from fitting import check_coverage, compare_networks
    from formulas import compare_formulas
    from loops import compare_loops
    from optimisation import compare_optimisers
    from package import compare_package
    from solutions import time_solutions
    from training import compare_training
    from workloads import all_workloads

    workloads = [work for work in all_workloads(arguments.gset) if work.name in arguments.only]
    is_met = not workloads or compare(workloads, cores, arguments.simd, arguments.repeats)
    if arguments.mnist and "training" in arguments.only:
        is_met &= compare_training(arguments.mnist, cores, arguments.simd, arguments.repeats)
    if arguments.gset and "solutions" in arguments.only:
        is_met &= time_solutions(arguments.gset, cores[:2])
    if "formulas" in arguments.only:
        is_met &= compare_formulas(cores, arguments.simd, arguments.repeats)
    if "loops" in arguments.only:
        is_met &= compare_loops(cores, arguments.simd, arguments.repeats)
    if arguments.problems and {"minimize", "optimisers"} & set(arguments.only):
        is_met &= compare_optimisers(arguments.problems, cores[:2], arguments.simd, "optimisers" in arguments.only)
    if arguments.problems and "factors" in arguments.only:
        is_met &= compare_factor_graphs(arguments.problems / "uai", cores[:2], arguments.simd)
    if "errors" in arguments.only:
        is_met &= check_error_bars(cores[:2])
    if arguments.networks and "networks" in arguments.only:
        is_met &= compare_networks(arguments.networks, cores[:2], arguments.repeats)
    if arguments.densities:
        fits = [name for name in FITS if ("mnist" if name.startswith("mnist") else "densities") in arguments.only]
        is_met &= check_densities(arguments.densities, cores[:2], fits)
    if arguments.densities and "genomes" in arguments.only:
        is_met &= check_genomes(arguments.densities, cores[:2])
    if "coverage" in arguments.only:
        is_met &= check_coverage(cores[:2])
    if "clusters" in arguments.only:
        is_met &= compare_clusters(cores, arguments.repeats)
    if arguments.families and "families" in arguments.only:
        is_met &= compare_families(arguments.families, cores, arguments.repeats)
    if "package" in arguments.only:
        is_met &= compare_package(arguments.gset, arguments.mnist, cores, arguments.repeats)
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
