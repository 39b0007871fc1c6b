"""Finds the fastest peer on one workload: each is tuned until it just reaches the recall target."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.report import best_time
from bench.workloads import Judge, K

TARGET = 0.95
NOISE = 1.3  # A setting is dropped only when it is this many times slower than the leader.
BRIEF = 0.1  # Seconds. One pass that is shorter than this may be an outlier.

Search = Callable[[], Any]  # One pass over the calls. Returns K rows for each query, in any nesting.


@dataclass
class Result:
    peer: str
    seconds: float


@dataclass
class Dial:
    """A peer's search, for an effort from 1 to `most`."""

    peer: str
    most: int
    prepare: Callable[[int], Search]


class Contest:
    """`best` is the fastest entry so far. An entry has to take less than `limit` seconds."""

    def __init__(self, judge: Judge, limit: float = np.inf) -> None:
        self.judge = judge
        self.best = Result("none", limit)

    def fastest(self, dials: Iterable[Dial]) -> Result:
        for dial in dials:
            self.tune(dial)
        return self.best

    def measure(self, search: Search) -> tuple[float, float]:
        """Returns the seconds and the recall of one pass."""
        start = time.perf_counter()
        found = search()
        return time.perf_counter() - start, self.judge.recall(np.asarray(found, np.int64).reshape(-1, K))

    def enter(self, name: str, search: Search) -> None:
        """Times the best of three passes, or of ten if they are brief and near the lead."""
        seconds = best_time(search)
        if seconds < min(BRIEF / 2, NOISE * self.best.seconds):
            seconds = min(seconds, best_time(search, 7))
        if seconds < self.best.seconds:
            self.best = Result(name, seconds)

    def loses(self, search: Search, seconds: float) -> bool:
        bound = NOISE * self.best.seconds
        return seconds > bound and (seconds > BRIEF or best_time(search, 1) > bound)

    def tune(self, dial: Dial) -> None:
        """Doubles the effort and then bisects. Gives up once a setting both falls short and loses on time."""
        low, high = 0, 0
        while (high == 0 and low < dial.most) or high - low > max(1, high // 16):
            effort = (low + high) // 2 if high else min(max(4, 2 * low), dial.most)
            search = dial.prepare(effort)
            seconds, recall = self.measure(search)
            if recall >= TARGET:
                high = effort
            elif self.loses(search, seconds):
                return
            else:
                low = effort
        if high:
            self.enter(dial.peer, dial.prepare(high))
