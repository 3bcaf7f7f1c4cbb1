#!/usr/bin/env python3
"""Times each spec in specs/ with 1, 4 and 64 chains, and each again after one small change.

It lists the steps that a change makes over three times as slow. Needs a release build.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EBMC = ROOT / "target" / "release" / "ebmc"
CHAINS = (1, 4, 64)
MAX_RATIO = 3.0
# A step counts as taking at least this long, since shorter times are mostly noise.
MIN_SECONDS = 0.02
TIMEOUT = 30.0

SAMPLER = re.compile(
    r"^(simulate (?:\w+ = )?(?:gibbs|metropolis|hopfield|tempering|swendsen_wang))(?:\((.*?)\))?$",
    re.MULTILINE | re.DOTALL,
)


@dataclass(frozen=True)
class Layer:
    name: str
    kind: str
    units: int


def with_argument(text: str, name: str, value: object) -> str:
    """Sets an argument of every sampler."""

    def replaced(step: re.Match[str]) -> str:
        others = re.sub(rf"\b{name} = \w+,?", "", step[2] or "").strip().rstrip(",")
        return f"{step[1]}({others}{', ' if others else ''}{name} = {value})"

    return SAMPLER.sub(replaced, text)


def with_statement(text: str, statement: str) -> str:
    """Puts it before the first step."""
    return re.sub(r"^(?=learn|evaluate|simulate)", statement + "\n", text, count=1, flags=re.MULTILINE)


def with_term(text: str, term: str) -> str:
    if "\nenergy = " in text:
        return text.replace("\nenergy = ", f"\nenergy = {term} + ")
    terms = [f"coupling({name})" for name in re.findall(r"^connect (\w+)", text, re.MULTILINE)]
    if "learn hebbian" not in text:
        terms += [f"bias({name})" for name in re.findall(r"^units (\w+): (?!input)", text, re.MULTILINE)]
    return with_statement(text, f"energy = {term} - {' - '.join(terms)}")


def with_clamp(text: str, layer: Layer) -> str:
    if "clamp = " in text:
        return text
    return with_argument(text, "clamp", f"{{{layer.name}: [1{', ?' * (layer.units - 1)}]}}")


def with_total_constraint(text: str, layer: Layer) -> str:
    least = 2 - layer.units if layer.kind == "spin" else 1
    return with_statement(text, f"constraint probe = sum({layer.name}) >= {least}")


CHANGES: dict[str, Callable[[str, Layer], str]] = {
    "clamp": with_clamp,
    "measure": lambda text, layer: with_statement(text, f"measure probe = {layer.name}[0] * {layer.name}[1]"),
    "bias of one unit": lambda text, layer: with_term(text, f"0.123 * {layer.name}[0]"),
    "bias of all": lambda text, layer: with_term(text, f"0.0123 * sum({layer.name})"),
    "constraint on two units": lambda text, layer: with_statement(
        text, f"constraint probe = {layer.name}[0] <= {layer.name}[1]"
    ),
    "constraint on all": with_total_constraint,
    "overlap": lambda text, _: with_argument(text, "overlap", "true"),
}


def step_seconds(text: str, spec: Path) -> dict[str, float] | None:
    """None if the spec is refused."""
    spec.write_text(text)
    command = [str(EBMC), "simulate", str(spec), "--json", "--quiet", "--threads", "1"]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        return {"all": TIMEOUT}
    if result.returncode != 0:
        return None
    return {step["name"]: step["seconds"] for step in json.loads(result.stdout)["steps"]}


def first_layer(text: str, spec: Path) -> Layer:
    spec.write_text(text)
    explained = subprocess.run([EBMC, "explain", spec], capture_output=True, text=True, check=True).stdout
    found = re.search(r"^  (\w+) +visible +([a-z]+).* ([\d,]+) units?", explained, re.MULTILINE)
    assert found, explained
    return Layer(found[1], found[2], int(found[3].replace(",", "")))


def search(source: Path, spec: Path) -> None:
    written = source.read_text()
    layer = first_layer(written, spec)
    for chains in CHAINS if SAMPLER.search(written) else CHAINS[-1:]:
        # An overlap needs a pair of chains.
        text = with_argument(written if chains > 1 else written.replace("overlap = true,", ""), "chains", chains)
        before = step_seconds(text, spec)
        if before is None:
            print(f"| {source.stem} | {chains} | refused | | |", flush=True)
            continue
        slower, refused = [], []
        for name, change in CHANGES.items():
            changed = change(text, layer)
            after = before if changed == text else step_seconds(changed, spec)
            if after is None:
                refused.append(name)
            for step, seconds in (after or {}).items():
                ratio = seconds / max(before.get(step, sum(before.values())), MIN_SECONDS)
                if ratio > MAX_RATIO:
                    slower.append(f"{name}: `{step}` {ratio:.1f}x")
        cells = [source.stem, str(chains), f"{sum(before.values()):.3f} s", "; ".join(slower), ", ".join(refused)]
        print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("specs", nargs="*", help="the names of some specs, such as ising; the default is all")
    names = parser.parse_args().specs
    print("| spec | chains | its steps | slower | refused |\n" + "|---" * 5 + "|", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "specs" / "data", Path(folder) / "data")
        for source in sorted((ROOT / "specs").glob("*.ebm")):
            if source.stem in names or not names:
                search(source, Path(folder) / "spec.ebm")


if __name__ == "__main__":
    main()
