"""What `waitgraph provoke` finds, how soon, and what it costs."""

import itertools
import json
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from measure import BUILD, CLI, WATCH, print_table, run

PROGRAM = str(BUILD / "tests/scenarios/programs/scenarios-rare-O2")
PREDICTED = ["inversion", "inversion_beside_heartbeat", "inversion_among_many", "ring_of_three"]
RARE = [
    *PREDICTED, "second_read_behind_writer", "two_delays", "call_under_lock",
    "stop_flag_without_mutex", "close_after_last_item", "one_signal_for_two_kinds",
    "last_owner_on_worker", "fork_beside_a_lock", "post_after_stop", "work_after_close",
]
CORRECT = [
    "ordered_by_a_pipe", "ordered_by_polling", "pool_with_calls", "channel_closed_under_lock",
]
FINDINGS = 66


def search(command: Sequence[str], *options: str) -> Any:
    with tempfile.NamedTemporaryFile(suffix=".json") as report:
        run([CLI, "provoke", "--grace", "0", "-o", report.name, *options, "--", *command])
        return json.loads(Path(report.name).read_text())


@contextmanager
def busy_machine() -> Iterator[None]:
    spinners = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(4)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def strikes(scenario: str, recipe: str, times: int) -> str:
    command = [CLI, "run", "--grace", "0", "--fail-on", "error", "--recipe", recipe]
    command += ["--", PROGRAM, scenario]
    return f"{sum(run(command).status == FINDINGS for _ in range(times))} of {times}"


def rare_row(scenario: str, replays: int) -> list[str]:
    report = search([PROGRAM, scenario])
    if not report["findings"]:
        return [scenario, "not found", "", "", ""]
    recipe = report["findings"][0]["recipe"]
    idle = strikes(scenario, recipe, replays)
    with busy_machine():
        busy = strikes(scenario, recipe, replays)
    holds = len(report["findings"][0].get("recipe_steps", []))
    return [scenario, str(report["provoke"]["runs"]), str(holds), idle, busy]


def first_steered_runs() -> list[str]:
    """The unsteered run is the first of the two."""
    reports = [search([PROGRAM, scenario], "--runs", "2", "--seed", str(seed))
               for scenario in PREDICTED for seed in range(10)]
    hung = sum(bool(it["findings"]) for it in reports)
    return ["A real cycle hangs in the first steered run", f"{hung} of {len(reports)}"]


def correct_programs(least_runs: int) -> Iterator[list[str]]:
    runs = failed = findings = 0
    for seed, scenario in enumerate(itertools.cycle(CORRECT)):
        report = search([PROGRAM, scenario], "--runs", "500", "--jobs", "4", "--seed", str(seed))
        runs += report["provoke"]["runs"] - 1
        failed += report["provoke"]["failed_runs"]
        findings += len(report["findings"])
        if runs >= least_runs:
            break
    yield ["Findings in correct programs", f"{findings} in {runs:,} steered runs"]
    yield ["Correct programs made to fail", f"{failed} in {runs:,}"]


def steered_time(name: str, command: Sequence[str]) -> list[str]:
    """From the start of one run to that of the next, so the monitor and the planning count too."""
    def median_gap(starts: Path) -> float:
        times = [int(line) for line in starts.read_text().split()]
        starts.unlink()
        return statistics.median(later - earlier for earlier, later in itertools.pairwise(times))

    with tempfile.TemporaryDirectory() as folder:
        starts = Path(folder) / "starts"
        stamped = ["sh", "-c", 'date +%s%N >>"$0"; exec "$@"', str(starts), *command]
        search(stamped, "--runs", "21")
        steered = median_gap(starts)
        for _ in range(21):
            run([*WATCH, *stamped], keeps_output=False)
        plain = median_gap(starts)
    return [f"A steered run of {name}, which takes {plain / 1e6:.0f} ms under `run`",
            f"{steered / plain:.2f} times that"]


def measures(rounds: int) -> Iterator[list[str]]:
    yield first_steered_runs()
    yield from correct_programs(1500 * rounds)
    yield steered_time("a small pool", [PROGRAM, "pool_with_calls"])
    yield steered_time("pigz", ["pigz", "-p2", "-c", CLI])


def provoke(rounds: int) -> None:
    subprocess.run(["cmake", "--build", BUILD, "--target", "scenarios-rare-O2"],
                   check=True, stdout=subprocess.DEVNULL)
    print_table(["Program", "Runs", "Holds", "Replays", "Beside four busy loops"],
                (rare_row(scenario, 3 * rounds) for scenario in RARE))
    print_table(["Measure", "Measured"], measures(rounds))
