"""The recall of exemplars, against whyvec's exact mode, which the tests hold against an oracle."""

from collections.abc import Sequence

import numpy as np

from bench.ours import DataSet

Agreements = Sequence[Sequence[float]]
TIE = 5e-4  # About the error of a stored explanation vector.


def answered(data: DataSet, case: str) -> tuple[Agreements, Agreements]:
    """By default, and exactly."""
    lines = [list(map(float, line)) for line in data.answers(case)]
    return lines[::2], lines[1::2]


def recall(found: Agreements, exact: Agreements) -> float:
    shares = [
        sum(one >= best[-1] - TIE for one in some) / len(best) for some, best in zip(found, exact, strict=True) if best
    ]
    return float(np.mean(shares))
