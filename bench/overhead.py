"""How much slower programs run under waitgraph, and under its peers."""

import glob
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from measure import BUILD, ROOT, WATCH, Run, interleave, median_ratio, print_table, run

LOCKS = str(BUILD / "bench/locks")
OPERATIONS = {"uncontended": 30_000_000, "nested": 10_000_000, "readlock": 30_000_000,
              "contended": 10_000_000, "churn": 5_000_000, "transfers": 3_000_000,
              "roundtrip": 40_000, "threads": 15_000}
PEER_SHARE = 100  # The peers do this many times fewer operations, or they would take hours.
PEER_TIMEOUT_S = 10


def find_peers(folder: Path) -> dict[str, list[str]]:
    peers = {}
    sanitized = str(folder / "locks-tsan")
    compile_command = ["g++", "-std=c++20", "-O2", "-g", "-fsanitize=thread", str(ROOT / "bench/locks.cc")]
    if run([*compile_command, "-o", sanitized]).status == 0:
        peers["ThreadSanitizer"] = [sanitized]
    if shutil.which("valgrind"):
        peers["Helgrind"] = ["valgrind", "--quiet", "--tool=helgrind", LOCKS]
    for library in glob.glob("/usr/lib/llvm-*/lib/clang/*/lib/linux/libclang_rt.dyndd-x86_64.so")[-1:]:
        peers["dyndd"] = ["env", f"LD_PRELOAD={library}", LOCKS]
    return {name: ["timeout", "--signal=KILL", str(PEER_TIMEOUT_S), *command] for name, command in peers.items()}


def nanoseconds(result: Run) -> float | None:
    """Null unless the run went well, with nothing to report and nothing left unchecked."""
    words = result.output.split()
    return float(words[0]) if result.status == 0 and len(words) == 1 else None


def lock_row(workload: str, peers: dict[str, list[str]], rounds: int) -> list[str]:
    count = OPERATIONS[workload]
    commands = {"native": [LOCKS, workload, str(count)], "waitgraph": [*WATCH, LOCKS, workload, str(count)]}
    commands |= {name: [*command, workload, str(count // PEER_SHARE)] for name, command in peers.items()}
    failed: dict[str, Run] = {}

    def attempt(name: str) -> Run:
        result = failed.get(name) or run(commands[name])
        if nanoseconds(result) is None:
            failed[name] = result
        return result

    results = interleave({name: partial(attempt, name) for name in commands}, rounds)
    times = {name: [nanoseconds(each) or 0 for each in runs] for name, runs in results.items()}
    ratios = ["no result" if name in failed else f"{median_ratio(times[name], times['native']):.2f}"
              for name in list(commands)[1:]]
    monitor_ms = 1000 * statistics.median(each.own_cpu for each in results["waitgraph"])
    return [workload, f"{statistics.median(times['native']):.1f}", ratios[0], f"{monitor_ms:.0f}", *ratios[1:]]


def locks(rounds: int, with_peers: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        peers = find_peers(Path(folder)) if with_peers else {}
        print_table(["Workload", "Native, ns", "waitgraph", "Monitor CPU, ms", *peers],
                    (lock_row(workload, peers, rounds) for workload in OPERATIONS))


def timed(command: Sequence[str], prefix: Sequence[str]) -> float:
    result = run([*prefix, *command], keeps_output=False)
    if result.status != 0:
        raise RuntimeError(f"{command[0]} gave status {result.status}:\n{result.output[-2000:]}")
    return result.seconds


def time_memcached(prefix: Sequence[str]) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    batch = b"".join(b"set k%d 0 0 1 noreply\r\nx\r\nget k%d\r\n" % (i, i) for i in range(100)) + b"mn\r\n"
    with subprocess.Popen([*prefix, "memcached", "-u", "root", "-l", "127.0.0.1", "-p", str(port)]) as server:
        try:
            with socket.socket() as client:
                while client.connect_ex(("127.0.0.1", port)) != 0 and server.poll() is None:
                    time.sleep(0.01)
                started = time.monotonic()
                for _ in range(4000):
                    client.sendall(batch)
                    tail = b""
                    while not tail.endswith(b"MN\r\n"):
                        tail = tail[-4:] + client.recv(65536)
                return time.monotonic() - started
        finally:
            server.terminate()


def real_program_rows(folder: Path, rounds: int) -> Iterator[list[str]]:
    numbers = folder / "numbers"
    numbers.write_text("".join(f"{i * i}\n" for i in range(3_000_000)))
    programs: dict[str, Callable[[Sequence[str]], float]] = {
        "db_bench": partial(timed, ["db_bench", f"--db={folder}/db", "--benchmarks=fillrandom,readrandom",
                                    "--num=100000", "--threads=2", "--seed=1"]),
        "pigz": partial(timed, ["pigz", "-p", "2", "-c", str(numbers)]),
        "sysbench": partial(timed, ["sysbench", "threads", "--threads=4", "--events=2000", "--time=0", "run"]),
        "memcached": time_memcached,
    }
    ratios = []
    for name, measure in programs.items():
        if not shutil.which(name):
            yield [name, "not installed", ""]
            continue
        seconds = interleave({"native": partial(measure, []), "watched": partial(measure, WATCH)}, rounds)
        ratios.append(median_ratio(seconds["watched"], seconds["native"]))
        yield [name, f"{statistics.median(seconds['native']):.2f}", f"{ratios[-1]:.2f}"]
    if ratios:
        yield ["Geometric mean", "", f"{statistics.geometric_mean(ratios):.2f}"]


def real_programs(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Program", "Native, s", "waitgraph"], real_program_rows(Path(folder), rounds))
