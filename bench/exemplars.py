"""The ten best exemplars, on one thread, beside SciPy, Seismic and FAISS."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import scipy.sparse
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from bench import targets
from bench.agreements import Agreements, answered, recall
from bench.exemplar_peers import Projections, Seismic, choose, scipy_seconds, tune
from bench.ours import DataSet, command
from bench.report import duration, table
from bench.workloads import Rows


def unit(rows: csr_array) -> csr_array:
    rows.sort_indices()
    lengths = np.sqrt(rows.multiply(rows).sum(axis=1))
    rows.data /= np.repeat(np.maximum(lengths, 1e-30), np.diff(rows.indptr))
    return rows


def explanations_of(data: DataSet, asked: Rows) -> csr_array:
    dense = np.zeros((len(asked), len(data.directions)), np.float32)
    for row, pair in zip(dense, asked, strict=True):
        for reason in command("explain", data.store, *pair)["reasons"]:
            row[reason["concept"]] = reason["importance"]
    return unit(scipy.sparse.csr_array(dense))


def run(data: DataSet) -> None:
    ends = data.dumped("pairs", "ends", np.int32).reshape(-1, 2)
    random = np.random.default_rng(0)
    stored, any_two = ends[random.integers(len(ends), size=100)], random.integers(len(data.base), size=(50, 2))
    frequent = np.argsort(-np.bincount(data.codes.indices))[:50]
    cases = {
        "a stored pair": [(*pair, "", "", 10, 0) for pair in stored],
        "two items at random": [(*pair, "", "", 10, 0) for pair in any_two],
        "a stored pair, with three reasons each": [(*pair, "", "", 10, 3) for pair in stored[:30]],
        "a stored pair, k = 100": [(*pair, "", "", 100, 0) for pair in stored[:10]],
        "a stored pair, k = 1,000": [(*pair, "", "", 1000, 0) for pair in stored[:10]],
        "a stored pair, under a common concept": [
            (*pair, f"concept({concept})", "", 10, 0) for pair, concept in zip(stored, frequent, strict=False)
        ],
        "a stored pair, anchored": [(*pair, "", "anchor", 10, 0) for pair in stored[:20]],
    }
    seconds = data.run("exemplars", cases)
    pairs = unit(data.sparse("pairs", "pairs"))
    peers = (Seismic(pairs, data.work), Projections(pairs, data.work))

    def judge(asked: Rows, queries: np.ndarray, exact: Agreements, proposed: Sequence[Sequence[int]]) -> float:
        found = [
            choose(candidates, pairs[candidates] @ query, ends, pair)
            for candidates, query, pair in zip((np.array(one, int) for one in proposed), queries, asked, strict=True)
        ]
        return recall(found, exact)

    rows = []
    for name, lines in cases.items():
        found, exact = answered(data, name)
        ours = seconds[name] / len(lines)
        rows.append([name, duration(ours), f"{recall(found, exact):.3f}", "", "", "", ""])
        if lines[0][2:] != ("", "", 10, 0):
            continue
        asked = np.array([line[:2] for line in lines])
        queries = explanations_of(data, asked)
        with threadpool_limits(1):
            results = [(scipy_seconds(pairs, queries) * len(lines), 1.0)]
            recall_of = partial(judge, asked, queries.toarray(), exact)
            results += [tune(peer.settings(queries), recall_of) for peer in peers]
        best = min(time for time, reached in results if reached >= 0.95)
        texts = [f"{duration(time / len(lines))} at {reached:.2f}" for time, reached in results]
        targets.record(targets.EXEMPLARS, data.name, best / seconds[name], name)
        rows[-1][3:] = [*texts, f"{best / seconds[name]:.1f}×"]
    table(
        f"Exemplars among {len(ends):,} pairs of `{data.name}`, one thread",
        ("Query", "whyvec", "Recall", "SciPy", *(peer.name for peer in peers), "Ratio"),
        rows,
    )
