"""Runs commands and measures them."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CLI = str(BUILD / "bin/waitgraph")
WATCH = [CLI, "run", "--"]

T = TypeVar("T")


@dataclass
class Run:
    status: int
    seconds: float
    own_cpu: float  # Without its children's: under `waitgraph run`, the monitor's.
    output: str


def cpu_seconds(pid: int) -> float:
    """Of the main thread, which is where the monitor does its work."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def status_kib(pid: int, field: str) -> int:
    """0 once the process has exited."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field + ":"))


def run(command: Sequence[str], keeps_output: bool = True,
        while_running: Callable[[int], None] | None = None) -> Run:
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started = time.monotonic()
        process = subprocess.Popen(command, stdout=log if keeps_output else subprocess.DEVNULL, stderr=log)
        flags = os.WEXITED | os.WNOWAIT | (os.WNOHANG if while_running else 0)
        while os.waitid(os.P_PID, process.pid, flags) is None and while_running:
            while_running(process.pid)
            time.sleep(0.005)
        seconds = time.monotonic() - started
        own_cpu = cpu_seconds(process.pid)
        log.seek(0)
        return Run(process.wait(), seconds, own_cpu, log.read())


def interleave(variants: Mapping[str, Callable[[], T]], rounds: int) -> dict[str, list[T]]:
    """Runs each variant once in every round, so that drift in the machine's speed hits all alike."""
    results: dict[str, list[T]] = {name: [] for name in variants}
    for number in range(rounds):
        for name in list(variants)[:: 1 if number % 2 == 0 else -1]:
            results[name].append(variants[name]())
    return results


def median_ratio(values: Sequence[float], baseline: Sequence[float]) -> float:
    return statistics.median(value / base for value, base in zip(values, baseline))


@contextmanager
def idle_threads(count: int, prefix: Sequence[str] = (), program: Path = BUILD / "bench/idle_threads") -> Iterator[int]:
    """Yields the pid of the first word of the command."""
    command = [*prefix, str(program), str(count)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if process.stdout is None or not process.stdout.readline():
            raise RuntimeError(f"could not start {count} threads")
        yield process.pid


def print_table(header: Sequence[str], rows: Iterator[Sequence[str]]) -> None:
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
