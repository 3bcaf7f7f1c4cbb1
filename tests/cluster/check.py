#!/usr/bin/env python3
"""Runs the manual's scan alone, as a Slurm array of which one task is cancelled, and on Dask. The tables must agree.

It needs root, Debian's munge, slurmctld, slurmd and slurm-client, and Python 3.11 with ebmc, pandas and
dask[distributed].
Everything listens on loopback, and is stopped at the end.
"""

import contextlib
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from dask.distributed import Client, LocalCluster

import ebmc

ROOT = Path(__file__).resolve().parents[2]
SCAN = ["ebmc", "simulate", "cubic-glass.ebm", "--scan", "L=4,6", "--scan", "disorder=1:40:40", "--quiet"]
AXES = {"L": [4, 6], "disorder": range(1, 41)}

CONFIGURATION = """
ClusterName=local
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MpiDefault=none
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes={host} Default=YES State=UP
"""


def output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)


@contextlib.contextmanager
def slurm(folder: Path) -> Iterator[None]:
    (folder / "slurm.conf").write_text(CONFIGURATION.format(host=socket.gethostname().split(".")[0], folder=folder))
    (folder / "munge.key").write_bytes(secrets.token_bytes(128))
    (folder / "munge.key").chmod(0o600)
    os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
    files = {"socket": "munge.socket", "key-file": "munge.key", "pid-file": "munge.pid", "seed-file": "munge.seed"}
    munge = ["munged", "--foreground", "--force", *(f"--{flag}={folder / name}" for flag, name in files.items())]
    with contextlib.ExitStack() as stack:
        for command in munge, ["slurmctld", "-D"], ["slurmd", "-D"]:
            log = stack.enter_context((folder / f"{command[0]}.log").open("w"))
            stack.callback(stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log)).terminate)
            wait_until((folder / "munge.socket").exists)
        wait_until(lambda: subprocess.run(["sinfo", "-ho%t"], capture_output=True).stdout.strip() == b"idle")
        yield


def run_array(folder: Path) -> None:
    with slurm(folder):
        job = output("sbatch", "--parsable", str(ROOT / "docs" / "scan.sbatch"))
        # Task 1 is then at the second of its larger samples.
        wait_until(Path("run/scan/41/summary.json").exists)
        output("scancel", f"{job}_1")
        wait_until(lambda: not output("squeue", "-h"))
    finished = len(list(Path("run").glob("scan/*/summary.json")))
    print(f"Slurm finished {finished} of 80 points")
    assert 60 < finished < 80
    output(*SCAN, "--out", "run", "--resume")


def main() -> None:
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copy(ROOT / "specs" / "cubic-glass.ebm", folder)
        output(*SCAN, "--out", "alone")
        run_array(Path(folder))
        workers = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with workers, Client(workers) as client:
            scan = ebmc.open("cubic-glass.ebm").scan(AXES, executor=client)
        for name, table in ("scan", scan.table), ("scan-means", scan.means), ("scan-temperatures", scan.by_temperature):
            frames = [pd.read_csv(f"{run}/{name}.csv", float_precision="round_trip") for run in ("alone", "run")]
            frames.append(pd.DataFrame(table))
            alone, *others = (frame.filter(regex="^(?!.*seconds)").astype(float) for frame in frames)
            for other in others:
                pd.testing.assert_frame_equal(alone, other, check_exact=True)
            print(f"{name}.csv is the same all three ways: {len(alone)} rows of {len(alone.columns)} columns")


if __name__ == "__main__":
    main()
