"""Runs commands and measures them."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CLI = str(BUILD / "bin/waitgraph")
WATCH = [CLI, "run", "--"]
LOCKS = str(BUILD / "bench/locks")


@dataclass
class Run:
    status: int
    seconds: float
    cpu: float  # With its children's: under `waitgraph run`, the monitor's and the program's.
    output: str


def cpu_seconds(pid: int) -> float:
    """Of the main thread, which is where the monitor does its work."""
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def status_kib(pid: int, field: str) -> int:
    """0 once the process has exited."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(field + ":"))


def has_exited(pid: int) -> bool:
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG) is not None


def run(command: Sequence[str], keeps_output: bool = True,
        meanwhile: Callable[[int], None] | None = None) -> Run:
    """`meanwhile` is called once, with the pid."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        started = time.monotonic()
        output = log.fileno() if keeps_output else subprocess.DEVNULL
        with subprocess.Popen(command, stdout=output, stderr=log) as process:
            if meanwhile:
                meanwhile(process.pid)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds = time.monotonic() - started
        log.seek(0)
        return Run(process.returncode, seconds, usage.ru_utime + usage.ru_stime, log.read())


def run_quietly(command: Sequence[str], keeps_output: bool = True,
                meanwhile: Callable[[int], None] | None = None) -> Run:
    """The same, for a run that must succeed with nothing to report and nothing left unchecked."""
    result = run(command, keeps_output, meanwhile)
    if result.status != 0 or "waitgraph:" in result.output:
        raise RuntimeError(f"{command} gave status {result.status}:\n{result.output[-2000:]}")
    return result


@dataclass
class Peaks:
    """Of one process, in MiB. The files that it maps do not count."""

    own: float = 0
    shared: float = 0

    def follow(self, pid: int) -> None:
        while not has_exited(pid):
            self.own = max(self.own, status_kib(pid, "RssAnon") / 1024)
            self.shared = max(self.shared, status_kib(pid, "RssShmem") / 1024)
            time.sleep(0.005)


@contextmanager
def idle_threads(count: int, prefix: Sequence[str] = (),
                 program: Path = BUILD / "bench/idle_threads") -> Iterator[int]:
    """Yields the pid of the first word of the command."""
    with subprocess.Popen([*prefix, str(program), str(count)], stdout=subprocess.PIPE) as process:
        if process.stdout is None or not process.stdout.readline():
            raise RuntimeError(f"could not start {count} threads")
        try:
            yield process.pid
        finally:
            process.send_signal(signal.SIGUSR1)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|", flush=True)
    for row in rows:
        print("| " + " | ".join(row) + " |", flush=True)
