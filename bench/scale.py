"""What waitgraph costs as processes, threads and lock orders grow in number."""

import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import BUILD, CLI, ROOT, WATCH, cpu_seconds, idle_threads, interleave, print_table, run, status_kib

SHORT_PROCESSES = 500
THREADS = 1000
IDLE_SECONDS = 10
HUGE_COPIES = 100


def attach_rows(rounds: int) -> Iterator[list[str]]:
    for count in (THREADS, 10 * THREADS):
        with idle_threads(count) as pid:
            variants = {"waitgraph": partial(run, [CLI, "attach", str(pid)])}
            if count == THREADS and shutil.which("gdb"):
                variants["gdb"] = partial(run, ["gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p", str(pid)])
            results = interleave(variants, rounds)
            peaks: list[int] = []
            run([CLI, "attach", str(pid)], while_running=lambda own: peaks.append(status_kib(own, "VmHWM")))
        if f"{count} threads" not in results["waitgraph"][0].output:
            raise RuntimeError(results["waitgraph"][0].output)
        seconds = {name: statistics.median(each.seconds for each in runs) for name, runs in results.items()}
        gdb = [f"{seconds['gdb']:.2f}", f"{seconds['gdb'] / seconds['waitgraph']:.1f}"] if "gdb" in seconds else ["", ""]
        yield [str(count), f"{seconds['waitgraph']:.3f}", f"{max(peaks) / 1024:.0f}", *gdb]


def link_huge_program(folder: Path) -> Path:
    """The program of idle threads, behind renamed copies of a unit that is full of templates."""
    unit, program = folder / "unit.o", folder / "huge"
    compiler = ["c++", "-std=c++20", "-g", f"-I{ROOT}"]
    subprocess.run([*compiler, "-c", ROOT / "libwaitgraph/report/json.cc", "-o", unit], check=True)
    copies = [folder / f"{number}.o" for number in range(HUGE_COPIES)]
    for copy in copies:
        subprocess.run(["objcopy", f"--prefix-symbols=copy{copy.stem}", "--weaken", "-R", ".init_array", unit, copy],
                       check=True)
    subprocess.run([*compiler, "-O2", "-no-pie", "-Wl,--unresolved-symbols=ignore-all", *copies,
                    ROOT / "bench/idle_threads.cc", "-o", program], check=True)
    return program


def huge_program_rows(rounds: int) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        program = link_huge_program(Path(folder))
        with idle_threads(THREADS // 10, program=program) as pid:
            runs = [run([CLI, "attach", str(pid)]) for _ in range(rounds)]
        if "idle_threads.cc:" not in runs[0].output:
            raise RuntimeError(runs[0].output)
        yield [f"{program.stat().st_size / 1e6:.0f}", f"{statistics.median(each.seconds for each in runs):.2f}"]


def debug_info(rounds: int) -> None:
    print_table(["Program, MB", "attach, s"], huge_program_rows(rounds))


def attach(rounds: int) -> None:
    print_table(["Threads", "attach, s", "Peak memory, MiB", "gdb, s", "Times faster"], attach_rows(rounds))


def footprint_rows(rounds: int) -> Iterator[list[str]]:
    script = ["sh", "-c", f"for i in $(seq {SHORT_PROCESSES}); do /bin/true; done"]
    runs = interleave({"native": partial(run, script), "watched": partial(run, [*WATCH, *script])}, rounds)
    added = statistics.median(w.seconds - n.seconds for w, n in zip(runs["watched"], runs["native"]))
    yield ["Added to a short process in a watched tree", f"{1000 * added / SHORT_PROCESSES:.2f} ms"]

    with idle_threads(THREADS) as pid:
        native_kib = status_kib(pid, "VmRSS")
    with idle_threads(THREADS, WATCH) as monitor:
        program = int(Path(f"/proc/{monitor}/task/{monitor}/children").read_text())
        added_kib = status_kib(program, "VmRSS") - native_kib
        time.sleep(1)
        before = cpu_seconds(monitor)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(monitor) - before) / IDLE_SECONDS
    yield [f"Monitor beside {THREADS} idle threads", f"{100 * share:.2f}% of a core"]
    yield ["Resident in the program, for each thread", f"{added_kib / THREADS:.1f} KiB"]


def footprint(rounds: int) -> None:
    print_table(["Cost", "Measured"], footprint_rows(rounds))


def memory_row(workload: str, count: int) -> list[str]:
    peaks: list[tuple[int, int]] = []
    result = run([*WATCH, str(BUILD / "bench/locks"), workload, str(count)],
                 while_running=lambda pid: peaks.append((status_kib(pid, "RssAnon"), status_kib(pid, "RssShmem"))))
    own, ledger = (max(column) / 1024 for column in zip(*peaks))
    return [workload, f"{count:,}", f"{own:.0f}", f"{ledger:.0f}", "no" if "note:" in result.output else "yes"]


def memory() -> None:
    sizes = [("transfers", 1_000_000), ("transfers", 10_000_000), ("churn", 5_000_000), ("churn", 50_000_000)]
    print_table(["Workload", "Operations", "Monitor, MiB", "Ledger, MiB", "All checked"],
                (memory_row(workload, count) for workload, count in sizes))
