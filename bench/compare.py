"""Compares two variants on a machine whose speed drifts and jumps."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from measure import Run

FEWEST_ROUNDS = 6  # With fewer, no two ratios enclose the median with 95% confidence.
WANTED_WIDTH = 0.02


@dataclass(frozen=True)
class Ratio:
    """A median, and its 95% interval."""

    median: float
    low: float
    high: float

    def __str__(self) -> str:
        digits = 2 if self.median < 10 else 1
        return f"{self.median:.{digits}f} ({self.low:.{digits}f}–{self.high:.{digits}f})"


def median_of(ratios: Sequence[float]) -> Ratio:
    """The interval is the sign test's, which assumes nothing about the noise."""
    ordered = sorted(ratios)
    count = len(ordered)
    left_out = 0
    outcomes = 1
    while 40 * (outcomes := outcomes + math.comb(count, left_out + 1)) <= 2 ** count:
        left_out += 1
    return Ratio(statistics.median(ordered), ordered[left_out], ordered[-1 - left_out])


def geometric_mean(ratios: Sequence[Ratio]) -> Ratio:
    """They are independent, so their margins add as squares."""
    mean = statistics.geometric_mean(each.median for each in ratios)
    below = math.hypot(*(math.log(each.median / each.low) for each in ratios)) / len(ratios)
    above = math.hypot(*(math.log(each.high / each.median) for each in ratios)) / len(ratios)
    return Ratio(mean, mean / math.exp(below), mean * math.exp(above))


class Round(NamedTuple):
    base: Run
    other: Run


@dataclass
class Comparison:
    rounds: list[Round]

    def ratio(self, of: Callable[[Run], float]) -> Ratio:
        return median_of([of(other) / of(base) for base, other in self.rounds])

    def wall(self) -> Ratio:
        return self.ratio(lambda run: run.seconds)

    def cpu(self) -> Ratio:
        return self.ratio(lambda run: run.cpu)

    def base(self, of: Callable[[Run], float]) -> float:
        return statistics.median(of(each.base) for each in self.rounds)

    def other(self, of: Callable[[Run], float]) -> float:
        return statistics.median(of(each.other) for each in self.rounds)

    def is_precise(self) -> bool:
        return len(self.rounds) >= 5 * FEWEST_ROUNDS and all(
            each.high - each.low <= WANTED_WIDTH * each.median
            for each in (self.wall(), self.cpu()))


def compare(base: Callable[[], Run], other: Callable[[], Run], seconds: float,
            fewest_rounds: int = FEWEST_ROUNDS) -> Comparison:
    """Runs them in turn, each first in every other round, until 2% shows or the time is up."""
    comparison = Comparison([])
    deadline = time.monotonic() + seconds
    while len(comparison.rounds) < fewest_rounds or (
            time.monotonic() < deadline and not comparison.is_precise()):
        if len(comparison.rounds) % 2 == 0:
            comparison.rounds.append(Round(base=base(), other=other()))
        else:
            comparison.rounds.append(Round(other=other(), base=base()))
    return comparison
