"""How much slower the workloads of locks.cc run under waitgraph, and under its peers."""

import glob
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from compare import compare
from measure import LOCKS, ROOT, WATCH, Run, print_table, run, run_quietly

# Each takes about a tenth of a second natively.
OPERATIONS = {"uncontended": 10_000_000, "nested": 4_000_000, "readlock": 10_000_000,
              "contended": 4_000_000, "churn": 3_000_000, "transfers": 1_000_000,
              "roundtrip": 3_000, "threads": 2_000, "queue": 4_000_000, "notify": 4_000_000,
              "handoverhand": 4_000_000}
PEER_SECONDS = 20


def nanoseconds(result: Run) -> float:
    """For each operation, as the program has timed them."""
    return float(result.output)


def time_row(workload: str, count: int, seconds: float) -> list[str]:
    command = [LOCKS, workload, str(count)]
    times = compare(partial(run_quietly, command), partial(run_quietly, [*WATCH, *command]),
                    seconds)
    return [workload, f"{count:,}", f"{times.base(nanoseconds):,.1f}",
            str(times.ratio(nanoseconds)), str(times.wall()), str(times.cpu()),
            str(len(times.rounds))]


def locks(seconds: float) -> None:
    print_table(["Workload", "Operations", "Native, ns", "In the program", "Wall, in all",
                 "CPU, in all", "Rounds"],
                (time_row(workload, scale * count, seconds)
                 for workload, count in OPERATIONS.items() for scale in (1, 10)))


def instructions_of(prefix: Sequence[str], workload: str) -> float:
    """The difference between two sizes leaves out the start, and each lock's first use."""
    def total(count: int) -> int:
        output = run([*prefix, "valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null",
                      LOCKS, workload, str(count)]).output
        return int(re.findall(r"Collected : (\d+)", output)[0])

    count = min(OPERATIONS[workload] // 4, 300_000)
    return (total(2 * count) - total(count)) / count


def instructions() -> None:
    if not shutil.which("valgrind"):
        print("\nInstall valgrind to count instructions.")
        return
    print_table(["Workload", "Instructions, native", "Under waitgraph"],
                ([workload, f"{instructions_of([], workload):,.0f}",
                  f"{instructions_of(WATCH, workload):,.0f}"] for workload in OPERATIONS))


def find_peers(folder: Path) -> dict[str, list[str]]:
    found = {}
    sanitized = str(folder / "locks-tsan")
    if run(["g++", "-std=c++20", "-O2", "-g", "-fsanitize=thread", str(ROOT / "bench/locks.cc"),
            "-o", sanitized]).status == 0:
        found["ThreadSanitizer"] = [sanitized]
    if shutil.which("valgrind"):
        found["Helgrind"] = ["valgrind", "--quiet", "--tool=helgrind", LOCKS]
    for library in glob.glob("/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.dyndd-*.so"):
        found["dyndd"] = ["env", f"LD_PRELOAD={library}", LOCKS]
    return found


def peer_cell(peer: Sequence[str], workload: str) -> str:
    """Of our own work, a tenth and a hundredth, it gets the most that it can finish."""
    cell = "no result"
    for share in (100, 10, 1):
        arguments = [workload, str(OPERATIONS[workload] // share)]
        result = run(["timeout", "--signal=KILL", str(PEER_SECONDS), *peer, *arguments])
        if result.status != 0 or len(result.output.split()) != 1:
            break
        ratio = nanoseconds(result) / nanoseconds(run([LOCKS, *arguments]))
        cell = f"{ratio:.{1 if ratio < 10 else 0}f}" + (f" at 1/{share}" if share > 1 else "")
        if 10 * nanoseconds(result) * int(arguments[1]) > PEER_SECONDS * 1e9:
            break
    return cell


def peer_rows(commands: Sequence[Sequence[str]]) -> Iterator[list[str]]:
    for workload in OPERATIONS:
        yield [workload, *(peer_cell(command, workload) for command in commands)]


def peers() -> None:
    with tempfile.TemporaryDirectory() as folder:
        found = find_peers(Path(folder))
        print_table(["Workload", *found], peer_rows(list(found.values())))
