"""What waitgraph costs for each process and each thread, and how quick attach is."""

import shutil
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from compare import compare
from measure import (CLI, WATCH, Peaks, Run, cpu_seconds, idle_threads, print_table, run,
                     status_kib)

SHORT_PROCESSES = 500
THREADS = 1000
IDLE_SECONDS = 10


def attach_once(pid: int, count: int, peaks: Peaks | None = None) -> Run:
    result = run([CLI, "attach", str(pid)], meanwhile=peaks.follow if peaks else None)
    # The name takes the variables' debug information, and the line the stacks'.
    if not all(text in result.output for text in (f"{count} threads", "work_ready", "threads.cc:")):
        raise RuntimeError(result.output)
    return result


def attach_row(count: int, seconds: float) -> list[str]:
    with idle_threads(count) as pid:
        peaks = Peaks()
        attach_once(pid, count, peaks)
        gdb = ["gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p", str(pid)]
        times = compare(partial(attach_once, pid, count), partial(run, gdb), seconds,
                        fewest_rounds=6 if count == THREADS else 1)
    faster = str(times.wall()) if len(times.rounds) >= 6 else f"{times.wall().median:.0f}"
    return [f"{count:,}", f"{times.base(lambda each: each.seconds):.3f}", f"{peaks.own:.0f}",
            f"{times.other(lambda each: each.seconds):.2f}", faster, str(len(times.rounds))]


def attach(seconds: float) -> None:
    if not shutil.which("gdb"):
        print("\nInstall gdb to compare attach with it.")
        return
    print_table(["Threads", "attach, s", "Its memory, MiB", "gdb, s", "Times faster", "Rounds"],
                (attach_row(count, seconds) for count in (THREADS, 10 * THREADS)))


def footprint_rows(seconds: float) -> Iterator[list[str]]:
    script = ["sh", "-c", f"for i in $(seq {SHORT_PROCESSES}); do /bin/true; done"]
    times = compare(partial(run, script), partial(run, [*WATCH, *script]), seconds)
    added = statistics.median(watched.seconds - native.seconds for native, watched in times.rounds)
    yield ["Added to a short process in a watched tree", f"{1000 * added / SHORT_PROCESSES:.2f} ms"]
    times = compare(partial(run, ["true"]), partial(run, [*WATCH, "true"]), seconds / 10)
    added = statistics.median(watched.seconds - native.seconds for native, watched in times.rounds)
    yield ["Added to a run, to start and end the monitor", f"{1000 * added:.1f} ms"]

    with idle_threads(THREADS) as pid:
        native_kib = status_kib(pid, "VmRSS")
    with idle_threads(THREADS, WATCH) as monitor:
        program = int(Path(f"/proc/{monitor}/task/{monitor}/children").read_text())
        added_kib = status_kib(program, "VmRSS") - native_kib
        time.sleep(IDLE_SECONDS)  # Its first looks are deeper.
        before = cpu_seconds(monitor)
        time.sleep(3 * IDLE_SECONDS)
        share = (cpu_seconds(monitor) - before) / (3 * IDLE_SECONDS)
    yield [f"The monitor beside {THREADS:,} idle threads", f"{100 * share:.2f}% of a core"]
    yield ["Resident in the program, for each thread", f"{added_kib / THREADS:.1f} KiB"]


def footprint(seconds: float) -> None:
    print_table(["Cost", "Measured"], footprint_rows(seconds))
