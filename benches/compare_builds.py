#!/usr/bin/env python3
"""Checks that two builds of ebmc give the same results and, with --speed, that the new one is no slower.

Both run every shipped spec and a list of other commands. What they print and every file that they write must be the
same byte for byte, apart from timings. --speed needs NumPy.
"""

import argparse
import difflib
import gzip
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
MNIST_ROWS = 1200
TEXT_SUFFIXES = {".json", ".html", ".toml", ".csv", ".txt"}
# Two JSON keys, the end of a step's title, and when a search found its answer.
TIMINGS = re.compile(rb'(?:(?<="seconds": )|(?<="found_after": ))[\d.e-]+|(?:(?<=, )|(?<=after ))[\d.e-]+(?= s[\n<,])')
# A checkpoint's notes hold its seconds, and their checksum follows from those.
NOTED_TIMINGS = re.compile(rb'(?<=\\"seconds\\":)[\d.e-]+|(?<=\\"notes_sha256\\":\\")\w+')
# Files that depend on timings throughout.
TIMED_FILES = (".ebmc-*", "*.checkpoint", "progress.*")

OTHER_COMMANDS = [
    *(
        f"{verb} benches/specs/rules.ebm --engine {engine} --set L={side} --set sd={sd} --set chains={chains}"
        for verb in ("simulate --out run", "explain")
        for engine, side, chains in [("dense", 4, 70), ("dense", 12, 70), ("sparse", 12, 70), ("sparse", 40, 1)]
        for sd in (0, 0.3)
    ),
    "simulate benches/specs/rules.ebm --threads 3 --simd baseline --set L=12 --json",
    "simulate benches/specs/patterns.ebm --out run",
    "simulate benches/specs/patterns.ebm --set side=30 --out run",
    "explain benches/specs/patterns.ebm",
    "verify benches/specs/rules.ebm --set L=12 --only gibbs,tempering,hopfield,mean_field-2 --out run",
    "verify specs/recall.ebm --json",
    "exact specs/boltzmann.ebm --out run",
    "exact specs/ising.ebm --set L=5 --temperature 2 --json",
    "exact specs/maxcut.ebm --scan temperature=1,2 --out run",
    "export specs/maxcut.ebm --format qubo",
    "export specs/boltzmann.ebm --format coo --json",
    "import specs/data/petersen.txt",
    "simulate specs/ising.ebm --scan L=4,6 --scan T=2,3 --scan seed=1,2 --out run",
    "simulate specs/capacity.ebm --set d=200 --scan alpha=0.1,0.2 --out run",
    "verify specs/boltzmann.ebm --scan seed=1,2 --out run",
    "train specs/rbm.ebm --scan features=4,8 --out run",
    "simulate tests/stored/learned.ebm --out run",
    "train tests/stored/classifier.ebm --out run",
    "simulate tests/stored/projection.ebm --out run",
    "completions bash",
    "man",
]


def copy_inputs(folder: Path, mnist: Path | None, binarized: Path | None) -> None:
    """Copies the specs, with the MNIST ones and their data cut short."""
    for name in ("specs", "benches/specs", "tests/bad", "tests/stored"):
        shutil.copytree(ROOT / name, folder / name)
    for spec in (folder / "specs/mnist").glob("*.ebm"):
        text = re.sub(r"epochs = \d+", "epochs = 2", spec.read_text())
        spec.write_text(re.sub(r"steps = \d+", "steps = 50", text))
    for source, name in [(mnist, "mnist"), (binarized, "binarized-mnist")]:
        for file in source.glob("*.gz") if source else []:
            cut = folder / "specs/mnist" / name / file.name
            cut.parent.mkdir(exist_ok=True)
            cut.write_bytes(gzip.compress(first_rows(gzip.decompress(file.read_bytes())), 1))


def first_rows(content: bytes) -> bytes:
    if not content.startswith(b"\0\0"):
        return b"".join(content.splitlines(keepends=True)[:MNIST_ROWS])
    # An IDX header holds the number of axes, and then each one's length.
    header, rows = 4 + 4 * content[3], int.from_bytes(content[4:8])
    end = header + (len(content) - header) // rows * MNIST_ROWS
    return content[:4] + MNIST_ROWS.to_bytes(4) + content[8:end]


def commands(folder: Path) -> Iterator[str]:
    for spec in sorted(folder.glob("specs/**/*.ebm")):
        name, data = spec.relative_to(folder), re.search(r'param folder = "(.*)"', spec.read_text())
        if data and not (spec.parent / data[1]).exists():
            print(f"left out, for want of its data: {name}")
            continue
        yield from (f"{'train' if data else 'simulate'} {name} --out run", f"explain {name}", f"explain {name} --json")
    yield from (f"check {spec.relative_to(folder)} --json" for spec in sorted(folder.glob("tests/bad/*.ebm")))
    yield from OTHER_COMMANDS


def without_timings(name: str, content: bytes) -> bytes:
    if name.endswith("scan.csv"):
        rows = [line.split(b",") for line in content.splitlines()]
        kept = [column for column, title in enumerate(rows[0]) if not title.endswith(b".seconds")]
        return b"\n".join(b",".join(row[column] for column in kept) for row in rows)
    return TIMINGS.sub(b"_", content) if Path(name).suffix in TEXT_SUFFIXES else content


def header_and_tensors(content: bytes) -> tuple[bytes, bytes]:
    """Splits a safetensors file, so that a change of its notes is told from one of its numbers."""
    end = 8 + int.from_bytes(content[:8], "little")
    return NOTED_TIMINGS.sub(b"_", content[8:end]).rstrip().replace(b",", b",\n"), content[end:]


def outputs(build: Path, command: str, folder: Path) -> dict[str, bytes]:
    done = subprocess.run([build, *command.split()], cwd=folder, capture_output=True, check=False)
    found = {"status.txt": str(done.returncode).encode(), "stdout.txt": done.stdout, "stderr.txt": done.stderr}
    files = (file for file in folder.glob("run/**/*") if file.is_file() and not any(map(file.match, TIMED_FILES)))
    found |= {str(file.relative_to(folder)): file.read_bytes() for file in files}
    shutil.rmtree(folder / "run", ignore_errors=True)
    for name in [name for name in found if name.endswith(".safetensors")]:
        found[f"{name}.header.json"], found[name] = header_and_tensors(found[name])
    return {name: without_timings(name, content) for name, content in found.items()}


def describe_difference(name: str, old: bytes | None, new: bytes | None) -> str:
    if old is None or new is None:
        return f"  {name}: only from the {'new' if old is None else 'old'} build"
    if Path(name).suffix not in TEXT_SUFFIXES:
        return f"  {name}"
    lines = list(difflib.unified_diff(old.decode().splitlines(), new.decode().splitlines(), n=0, lineterm=""))
    return "\n".join([f"  {name}", *(f"    {line[:160]}" for line in lines[3:9])])


def compare_results(arguments: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        copy_inputs(folder, arguments.mnist, arguments.binarized_mnist)
        chosen = [command for command in commands(folder) if re.search(arguments.only, command)]
        compared = differing = 0
        for command in chosen:
            old, new = (outputs(build.resolve(), command, folder) for build in (arguments.old, arguments.new))
            if old["status.txt"] != b"0" and "tests/bad" not in command:
                print(f"fails in the old build: ebmc {command}", flush=True)
            names = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
            if names:
                print(f"differs: ebmc {command}")
                print("\n".join(describe_difference(name, old.get(name), new.get(name)) for name in names), flush=True)
            compared, differing = compared + len(old), differing + len(names)
    print(f"{len(chosen)} commands gave {compared} outputs, of which {differing} differ")
    return differing == 0


def speed_rows(folder: Path, gset: Path | None, mnist: Path | None) -> Iterator[tuple[str, list[str]]]:
    """The rows of the speed table, each with its arguments."""
    from workloads import all_workloads

    specs = ROOT / "benches" / "specs"
    for work in all_workloads(gset):
        chains = ["--set", f"chains={work.chains}"] if work.chains else []
        yield work.title, ["simulate", str(specs / f"{work.spec}.ebm"), "--set", f"file={work.save(folder)}", *chains]
    yield "65,536 units recall 200 patterns", ["simulate", str(specs / "memory.ebm")]
    if mnist:
        file = mnist.resolve() / "train-images-idx3-ubyte.gz"
        yield "two epochs of PCD-1", ["train", str(specs / "training.ebm"), "--set", f"file={file}"]


def compare_speed(arguments: argparse.Namespace) -> bool:
    """The builds take turns. A row is slower if even its fastest run is behind the old build's median."""
    from comparison import seconds

    print("| work | threads | old, fastest | old, median | new, fastest | new / old |\n" + "|---" * 6 + "|")
    is_as_fast = True
    with tempfile.TemporaryDirectory() as folder:
        for title, command in speed_rows(Path(folder), arguments.gset, arguments.mnist):
            for threads in (1, 2) if re.search(arguments.only, title) else ():
                times: dict[Path, list[float]] = {arguments.old: [], arguments.new: []}
                for repeat in range(arguments.repeats):
                    for build in sorted(times, reverse=repeat % 2 == 1):
                        line = [build.resolve(), *command, "--threads", str(threads), "--json", "--quiet"]
                        times[build].append(seconds(partial(subprocess.run, line, check=True, capture_output=True)))
                old, usual, new = min(times[arguments.old]), median(times[arguments.old]), min(times[arguments.new])
                is_as_fast &= new <= usual
                ratio = f"{new / old:.3f}{'' if new <= usual else ', slower'}"
                print(f"| {title} | {threads} | {old:.3f} s | {usual:.3f} s | {new:.3f} s | {ratio} |", flush=True)
    return is_as_fast


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="the ebmc executable to compare against")
    parser.add_argument("new", type=Path, help="the ebmc executable to check")
    parser.add_argument("--mnist", type=Path, help="a folder with MNIST's IDX files")
    parser.add_argument("--binarized-mnist", type=Path, help="a folder with the .amat.gz files")
    parser.add_argument("--gset", type=Path, help="a folder of Gset graphs; without it, random ones stand in")
    parser.add_argument("--only", default="", help="a regular expression that picks some commands or rows")
    parser.add_argument("--speed", action="store_true", help="time the rows of the speed table instead")
    parser.add_argument("--repeats", type=int, default=9, help="timed runs of each build")
    arguments = parser.parse_args()
    return 0 if (compare_speed if arguments.speed else compare_results)(arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
