"""What ten times the work costs."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import BUILD, CLI, LOCKS, ROOT, Peaks, Run, print_table, run

GROWTH = str(BUILD / "bench/growth")
HUGE_COPIES = 100
PYTHON_PAIRS = """
import sys, threading
locks = [threading.Lock() for _ in range(int(sys.argv[1]))]
all_hold_one = threading.Barrier(len(locks))
def take(i):
    with locks[i]:
        all_hold_one.wait()
        with locks[i ^ 1]:
            pass
for i in range(len(locks)):
    threading.Thread(target=take, args=(i,)).start()
"""


@dataclass
class Case:
    name: str
    size: int
    measure: Callable[[int, Peaks], Run]


Counts = Callable[[int], list[int]]  # For a size, those of the findings.


def nothing(_size: int) -> list[int]:
    return []


def watch(program: Sequence[str], expected: Counts, size: int, peaks: Peaks,
          options: Sequence[str] = ("--timeout", "300")) -> Run:
    with tempfile.NamedTemporaryFile(suffix=".json") as saved:
        result = run([CLI, "run", *options, "-o", saved.name, "--", *program, str(size)],
                     meanwhile=peaks.follow)
        report = json.loads(Path(saved.name).read_text())
    counts = [finding["count"] for finding in report["findings"]]
    if counts != expected(size) or report["verdict"] == "incomplete":
        raise RuntimeError(f"{program} {size}: {counts}, {report['gaps']}\n{result.output[-2000:]}")
    return result


def link_huge_program(folder: Path) -> str:
    """growth.cc, behind renamed copies of a unit that is full of templates."""
    unit, program = folder / "unit.o", folder / "huge"
    compiler = ["c++", "-std=c++20", "-g", f"-I{ROOT}"]
    subprocess.run([*compiler, "-c", ROOT / "libwaitgraph/report/json.cc", "-o", unit], check=True)
    copies = [folder / f"{number}.o" for number in range(HUGE_COPIES)]
    for copy in copies:
        subprocess.run(["objcopy", f"--prefix-symbols=copy{copy.stem}", "--weaken",
                        "-R", ".init_array", unit, copy], check=True)
    subprocess.run([*compiler, "-O2", "-gz", "-no-pie", "-Wl,--unresolved-symbols=ignore-all",
                    *copies, ROOT / "bench/growth.cc", "-o", program], check=True)
    return str(program)


def show_padded(megabytes: int, peaks: Peaks) -> Run:
    sample = (ROOT / "tests/samples/report-v1.json").read_text().rstrip().removesuffix("}")
    with tempfile.NamedTemporaryFile("w", suffix=".json") as padded:
        padded.write(sample + ', "padding": [' + "0," * (500_000 * megabytes) + "0]}")
        padded.flush()
        result = run([CLI, "show", padded.name], meanwhile=peaks.follow)
    if "deadlock" not in result.output:
        raise RuntimeError(result.output)
    return result


def cases(folder: Path) -> Iterator[Case]:
    yield Case("Deadlocks at once", 50, partial(watch, [GROWTH, "deadlocks"], lambda n: [n]))
    yield Case("Different deadlocks at once", 50,
               partial(watch, [GROWTH, "bugs"], lambda n: [1] * n))
    yield Case("Readers that all upgrade", 500, partial(watch, [GROWTH, "upgrades"], lambda _: [1]))
    yield Case("Processes in one deadlock", 50,
               partial(watch, [GROWTH, "processes"], lambda _: [1]))
    yield Case("Python threads deadlocked in pairs, with `--timeout 1`", 100,
               partial(watch, [sys.executable, "-c", PYTHON_PAIRS], lambda n: [n // 2],
                       options=("--timeout", "1")))
    yield Case("Runs, each with a different warning", 20,
               partial(watch, [GROWTH, "suite"], lambda n: [1] * n))
    yield Case("Plugins loaded in turn", 2_000, partial(watch, [GROWTH, "plugins"], nothing))
    huge = link_huge_program(folder)
    yield Case(f"Runs of a program of {Path(huge).stat().st_size / 1e6:.0f} MB with one warning", 2,
               partial(watch, [huge, "warnings"], lambda n: [n]))
    yield Case("Short threads", 100_000, partial(watch, [GROWTH, "threads"], nothing))
    yield Case("Short-lived locks", 5_000_000, partial(watch, [LOCKS, "churn"], nothing))
    yield Case("New pairs of locks", 1_000_000, partial(watch, [LOCKS, "transfers"], nothing))
    yield Case("A million new pairs a second, in `--order-memory 64`", 5_000_000,
               partial(watch, [GROWTH, "pairs"], nothing, options=["--order-memory", "64"]))
    yield Case("MB of padding in a report, for show", 5, show_padded)


def growth_row(case: Case, seconds: float) -> list[str]:
    sizes = (case.size, 10 * case.size)
    peaks = (Peaks(), Peaks())
    rounds: list[list[float]] = []
    while sum(small + large for small, large in rounds) < seconds / 2:
        rounds.append([case.measure(size, peak).seconds for size, peak in zip(sizes, peaks)])
    small, large = (statistics.median(each[side] for each in rounds) for side in (0, 1))
    return [case.name, f"{sizes[0]:,} → {sizes[1]:,}", f"{small:.2f} → {large:.2f}",
            f"{large / small:.1f}", f"{peaks[0].own:.0f} → {peaks[1].own:.0f}",
            f"{peaks[0].shared:.0f} → {peaks[1].shared:.0f}"]


def growth(seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Work", "Size", "Wall, s", "Times", "Own memory, MiB", "Ledger, MiB"],
                    (growth_row(case, seconds) for case in cases(Path(folder))))
