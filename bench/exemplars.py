"""The ten best exemplars, on one thread, against SciPy's exact scan."""

import numpy as np
import scipy.sparse

from bench.ours import DataSet
from bench.report import best_time, duration, table

K = 10


def scipy_seconds(explanations: scipy.sparse.csr_array, asked: list[int]) -> float:
    """The faster of a scan by rows and one over the query's columns. It need not keep items from repeating."""
    lengths = np.sqrt(explanations.multiply(explanations).sum(axis=1))
    by_row = scipy.sparse.diags_array((1 / np.maximum(lengths, 1e-30)).astype(np.float32)) @ explanations
    by_column = by_row.tocsc()
    queries = [by_row[[pair]] for pair in asked]
    rows = best_time(lambda: [np.argpartition(by_row @ query.toarray()[0], -K) for query in queries])
    columns = best_time(
        lambda: [np.argpartition(by_column[:, query.indices] @ query.data, -K) for query in queries], passes=1
    )
    return min(rows, columns) / len(asked)


def recall(data: DataSet, case: str) -> float:
    """Against whyvec's exact mode, which the tests hold against an oracle."""
    lines = [np.array(line, float) for line in data.answers(case)]
    return float(
        np.mean(
            [
                (found >= exact[-1] - 1e-4).sum() / len(exact)
                for found, exact in zip(lines[::2], lines[1::2], strict=True)
                if len(exact)
            ]
        )
    )


def run(data: DataSet) -> None:
    ends = data.dumped("pairs", "ends", np.int32).reshape(-1, 2)
    random = np.random.default_rng(0)
    asked = random.integers(len(ends), size=100).tolist()
    frequent = np.argsort(-np.bincount(data.codes.indices))[:50]
    cases = {
        "a stored pair": [(*ends[pair], "", "") for pair in asked],
        "two items at random": [(*random.integers(len(data.base), size=2), "", "") for _ in range(50)],
        "a stored pair, under a common concept": [
            (*ends[pair], f"concept({concept})", "") for pair, concept in zip(asked, frequent, strict=False)
        ],
        "a stored pair, anchored": [(*ends[pair], "", "anchor") for pair in asked[:20]],
    }
    seconds = data.run("exemplars", cases)
    scan = scipy_seconds(data.sparse("pairs", "pairs"), asked[:20])
    rows = []
    for name, lines in cases.items():
        ours = seconds[name] / len(lines)
        peer = ["", ""] if name.endswith("anchored") else [duration(scan), f"{scan / ours:.0f}×"]
        rows.append([name, duration(ours), f"{recall(data, name):.3f}", *peer])
    table(
        f"Exemplars among {len(ends):,} pairs of `{data.name}`, one thread",
        ("Query", "whyvec", "Recall", "SciPy", "Ratio"),
        rows,
    )
