"""Timing, and tables in Markdown."""

import time
from collections.abc import Callable, Iterable, Sequence

COLUMNS = ("Work", "whyvec", "Peer", "Its figure", "Ratio")


def best_time(work: Callable[[], object], passes: int = 3) -> float:
    seconds = []
    for _ in range(passes):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def duration(seconds: float) -> str:
    unit, size = next(
        (unit, size) for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)) if seconds >= size
    )
    value = seconds / (size or 1e-9)
    return f"{value:.{0 if value >= 100 else 1}f} {unit}"


def versus(work: str, ours: float, peer: str, theirs: float) -> list[str]:
    """A row of COLUMNS, from two times."""
    return [work, duration(ours), peer, duration(theirs), f"{theirs / ours:.1f}×"]


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n### {title}\n")
    for row in (columns, ["---"] * len(columns), *rows):
        print("| " + " | ".join(row) + " |", flush=True)
