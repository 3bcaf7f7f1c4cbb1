#!/usr/bin/env python3
"""Times `ebmc lsp` from an edit to its diagnostics, for each shipped spec. It needs `cargo build --release`."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, cast

ROOT = Path(__file__).resolve().parents[1]
TARGET_SECONDS = 0.05
# Each key is one edit. Most of them leave the spec half typed.
TYPED = "\nsimulate typed = gibbs(temperature = 2, sweeps = 500)\n"


class Server:
    def __init__(self, command: Path) -> None:
        self.process = subprocess.Popen([command, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.input, self.output = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self.send("initialize", {"capabilities": {}}, id=0)
        self.receive()
        self.send("initialized", {})

    def send(self, method: str, params: object, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n" % len(body) + body)
        self.input.flush()

    def receive(self) -> Any:
        length = int(self.output.readline().split(b":")[1])
        self.output.readline()
        return json.loads(self.output.read(length))

    def check(self, method: str, params: object) -> tuple[float, list[Any]]:
        """The seconds until the diagnostics come, and those diagnostics."""
        start = time.perf_counter()
        self.send(method, params)
        diagnostics = self.receive()["params"]["diagnostics"]
        return time.perf_counter() - start, diagnostics

    def stop(self) -> None:
        self.send("shutdown", None, id=1)
        self.receive()
        self.send("exit", None)
        self.process.wait()


def edits(text: str) -> Iterator[str]:
    """Types a new step, and then takes out and puts back the last character of each line."""
    yield from (text + TYPED[:end] for end in range(1, len(TYPED) + 1))
    lines = text.splitlines()
    for index, line in enumerate(lines):
        yield "\n".join([*lines[:index], line[:-1], *lines[index + 1 :]])
        yield text


def measure(command: Path, spec: Path, text: str) -> tuple[float, list[float]]:
    """The seconds to open the spec, and those of each edit."""
    server, uri = Server(command), spec.as_uri()
    document = {"uri": uri, "languageId": "ebm", "version": 0, "text": text}
    opening, diagnostics = server.check("textDocument/didOpen", {"textDocument": document})
    if diagnostics:
        sys.exit(f"{spec}: {diagnostics[0]['message']}")
    times = []
    for version, edited in enumerate(edits(text), 1):
        change = {"textDocument": {"uri": uri, "version": version}, "contentChanges": [{"text": edited}]}
        times.append(server.check("textDocument/didChange", change)[0])
    server.stop()
    return opening, times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ebmc", type=Path, default=ROOT / "target" / "release" / "ebmc")
    parser.add_argument("--data", type=Path, help="the folder of `mnist` and `binarized-mnist`, for specs/mnist")
    arguments = parser.parse_args()
    specs = sorted((ROOT / "specs").rglob("*.ebm") if arguments.data else (ROOT / "specs").glob("*.ebm"))
    print("| spec | opening, ms | median edit, ms | slowest edit, ms |\n|---|---|---|---|")
    slowest = 0.0
    for spec in specs:
        text = spec.read_text()
        if arguments.data:
            text = text.replace('param folder = "', f'param folder = "{arguments.data.resolve()}/')
        opening, times = measure(arguments.ebmc, spec, text)
        figures = " | ".join(f"{1000 * seconds:.1f}" for seconds in (opening, statistics.median(times), max(times)))
        print(f"| {spec.relative_to(ROOT / 'specs')} | {figures} |")
        slowest = max(slowest, *times)
    print(f"\nThe slowest edit took {1000 * slowest:.1f} ms, and the target is {1000 * TARGET_SECONDS:.0f} ms.")
    return int(slowest > TARGET_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
