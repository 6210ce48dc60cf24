"""How the merge of many services scales, and how soon a cycle between two is reported."""

import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO

from measure import BUILD, CLI, print_table, run

SCENARIOS = BUILD / "tests/scenarios/programs/scenarios-O2"


def merge_row(services: int, rounds: int) -> list[str]:
    runs = [run([str(BUILD / "bench/cluster"), str(services)]).output.split() for _ in range(rounds)]
    waits, deadlocks, decoding, merging = (statistics.median(map(float, column)) for column in zip(*runs))
    return [f"{services:,}", f"{waits:,.0f}", f"{deadlocks:.0f}", f"{decoding:.2f}", f"{merging:.2f}",
            f"{decoding + merging:.2f}"]


@contextmanager
def started(command: Sequence[str], folder: str) -> Iterator[IO[str]]:
    """Yields what it prints, and ends it afterwards."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            assert process.stdout is not None
            yield process.stdout
        finally:
            process.terminate()
            process.communicate()


def await_line(output: IO[str], text: str) -> float:
    if not any(text in line for line in output):
        raise RuntimeError(f"a process ended without printing {text!r}")
    return time.monotonic()


def seconds_to_report() -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"redis://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        def start(*command: str) -> IO[str]:
            return stack.enter_context(started(command, folder))

        await_line(start("redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""), "Ready to accept")
        watch = start(CLI, "cluster", "--watch", url)
        services = [start(CLI, "run", "--publish", url, "--", str(SCENARIOS), name)
                    for name in ("order_then_stock", "stock_then_order")]
        formed = await_line(services[-1], "both held")
        return await_line(watch, "deadlock") - formed


def cluster(rounds: int) -> None:
    print_table(["Services", "Waits", "Deadlocks", "Decoding, s", "Merge and analysis, s", "In all, s"],
                (merge_row(services, rounds) for services in (100, 1000)))
    if not SCENARIOS.exists():
        print("\nRun scripts/test first to time a cycle between two monitors as well.")
        return
    seconds = [seconds_to_report() for _ in range(rounds)]
    print(f"\nA cycle between two monitors is reported after {statistics.median(seconds):.2f} s, "
          f"and after {max(seconds):.2f} s at worst.")
