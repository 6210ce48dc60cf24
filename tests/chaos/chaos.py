#!/usr/bin/env python3
"""Runs a correct program under waitgraph while it is stopped, signalled, cancelled and starved, and
while system calls of the shim and the monitor fail. The program must end as it does natively, and
the verdict may be "clean" only if the program has no planted inversion.
"""

import argparse
import collections
import contextlib
import dataclasses
import errno
import itertools
import json
import os
import random
import select
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PATIENCE_S = 90
ALWAYS = 1 << 30
ERRORS = [errno.EPERM, errno.ENOSYS, errno.ENOMEM, errno.EMFILE]


@dataclasses.dataclass
class Trial:
    seed: int
    is_preloaded: bool
    plant: str
    disturbances: int = 0
    failure: tuple = ()  # The arguments of fail_calls.
    spares_monitor: bool = False


class Failure(Exception):
    pass


def require(condition, what):
    if not condition:
        raise Failure(what)


def seeded_trial(seed, calls):
    dice = random.Random(seed)
    plant = dice.choice(["none", "none", "early", "late", "child"])
    trial = Trial(seed, dice.random() < 0.4, plant, disturbances=dice.randint(2, 10))
    if dice.random() < 0.6:
        trial.failure = (dice.choice(calls), dice.choice(ERRORS), dice.choice([0, 0, 1, 2, 3, 8]),
                         dice.choice([1, 3, ALWAYS]))
        trial.spares_monitor = dice.random() < 0.3
    return trial


def each_call_trials(calls):
    for seed, (call, is_preloaded) in enumerate(itertools.product(calls, [False, True])):
        yield Trial(seed, is_preloaded, "early", failure=(call, errno.EPERM, 0, ALWAYS))


def command_for(trial, build):
    workload = [build / "tests/chaos/chaos_workload", trial.seed, trial.plant]
    failing = [build / "tests/chaos/fail_calls", *trial.failure] if trial.failure else []
    if trial.is_preloaded:
        shim = build / "lib/waitgraph/libwaitgraph_interpose.so"
        options = "WAITGRAPH_OPTIONS=output=report.json:fail-on=never"
        return [*failing, "env", f"LD_PRELOAD={shim}", options, *workload]
    watch = [build / "bin/waitgraph", "run", "-o", "report.json", "--fail-on", "never", "--"]
    return [*watch, *failing, *workload] if trial.spares_monitor else [*failing, *watch, *workload]


def pause(pid, dice):
    os.kill(pid, signal.SIGSTOP)
    time.sleep(dice.choice([0.01, 0.1, 0.4]))
    os.kill(pid, signal.SIGCONT)


def starve(pid):
    """From now on, its threads share one processor and give way to everybody."""
    processor = {min(os.sched_getaffinity(0))}
    for tid in map(int, os.listdir(f"/proc/{pid}/task")):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(tid, processor)
            os.setpriority(os.PRIO_PROCESS, tid, 10)


def disturb(trial, pid, monitor):
    dice = random.Random(f"disturb {trial.seed}")
    for _ in range(trial.disturbances):
        action = dice.choice(["stop", "stop", "stop monitor", "signal", "cancel", "starve"])
        if action == "stop":
            pause(pid, dice)
        elif action == "stop monitor" and monitor:
            pause(monitor, dice)
        elif action == "signal":
            for tid in dice.choices(os.listdir(f"/proc/{pid}/task"), k=200):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(tid), signal.SIGUSR1)  # The kernel prefers that thread.
        elif action == "cancel":
            os.kill(pid, signal.SIGUSR2)
        elif action == "starve":
            starve(dice.choice([pid, monitor or pid]))
        time.sleep(dice.random() * 0.1)


def judge(trial, report, errors):
    """Returns the verdict."""
    if not report.exists():
        require(trial.failure and "waitgraph: " in errors, "there is no report, and no word of why")
        return "no report"
    saved = json.loads(report.read_text())
    verdict = saved["verdict"]
    kinds = [finding["kind"] for finding in saved["findings"]]
    if trial.plant == "none":
        require(not kinds, f"a correct program got {kinds}")
    else:
        require(kinds in ([], ["lock-order"]), f"the planted inversion gave {kinds}")
        require(verdict != "clean", "the verdict is clean, though an inversion was planted")
    require(verdict != "incomplete" or saved["gaps"], "it is incomplete, with no gap")
    require(verdict != "incomplete" or trial.failure, f"nothing failed, yet {saved['gaps']}")
    return verdict


def attempt(trial, build, folder):
    log = folder / "errors"
    with log.open("w") as errors, subprocess.Popen(
        list(map(str, command_for(trial, build))), cwd=folder, stdin=subprocess.PIPE,
        stdout=subprocess.PIPE, stderr=errors, text=True, start_new_session=True,
    ) as process:
        try:
            require(select.select([process.stdout], [], [], PATIENCE_S)[0], "it did not start")
            first_line = process.stdout.readline()
            require(first_line, "it did not start")
            pid = int(first_line)
            parent = int(Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[1])
            disturb(trial, pid, None if trial.is_preloaded else parent)
            output, _ = process.communicate(timeout=PATIENCE_S)
        except (subprocess.TimeoutExpired, ProcessLookupError, FileNotFoundError) as error:
            raise Failure(f"it hung, or died early ({error})") from None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    require((process.returncode, output) == (0, "the sums agree\n"),
            f"it ended with {process.returncode} after {output!r}")
    return judge(trial, folder / "report.json", log.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda path: Path(path).resolve(), help="the build folder")
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    amount = parser.add_mutually_exclusive_group(required=True)
    amount.add_argument("--seeds", type=int, help="how many to try")
    amount.add_argument("--minutes", type=float, help="how long to try them for")
    amount.add_argument("--each-call", action="store_true", help="fail each call in turn, for good")
    args = parser.parse_args()

    calls = subprocess.check_output([args.build / "tests/chaos/fail_calls"], text=True).split()
    seeds = itertools.islice(itertools.count(args.first), args.seeds)
    trials = each_call_trials(calls) if args.each_call else (seeded_trial(s, calls) for s in seeds)
    deadline = time.monotonic() + 60 * (args.minutes or float("inf"))
    outcomes = collections.Counter()
    for trial in itertools.takewhile(lambda _: time.monotonic() < deadline, trials):
        # A preload's monitor outlives the program, and may still be replacing its report.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            try:
                outcomes[attempt(trial, args.build, Path(folder))] += 1
            except Failure as failure:
                outcomes["FAILED"] += 1
                print(f"{trial}: {failure}\n{Path(folder, 'errors').read_text()}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())))
    return 1 if outcomes["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
