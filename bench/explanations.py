"""Encoding, reasons, and explanations of pairs and groups, on one thread."""

import numpy as np
import numpy.typing as npt
from threadpoolctl import threadpool_limits

from bench import targets
from bench.ours import DataSet
from bench.report import COLUMNS, best_time, duration, table, versus

Rows = npt.NDArray[np.int64]


def closed_form(data: DataSet, concepts: Rows, activations: npt.NDArray[np.float32], a: Rows, b: Rows) -> object:
    """What whyvec returns, under cosine and for unit vectors: importances and contributions, largest first."""
    both = np.stack([data.base[a], data.base[b]], axis=2)
    score = np.einsum("nd,nd->n", both[:, :, 0], both[:, :, 1])[:, None]
    halves = []
    for side, rows in enumerate((a, b)):
        products = data.directions[concepts[rows]] @ both
        u, p, q = activations[rows], products[:, :, side], products[:, :, 1 - side]
        halves.append(np.stack([score - (score - u * q) / np.sqrt(1 - 2 * u * p + u * u), u * q / 2]))
    pair, of_a, of_b = np.nonzero(concepts[a][:, :, None] == concepts[b][:, None, :])
    halves[0][:, pair, of_a] += halves[1][:, pair, of_b]
    halves[1][:, pair, of_b] = 0
    figures = np.concatenate(halves, axis=2)
    order = np.argsort(-np.abs(figures[0]), axis=1)
    numbers = np.concatenate([concepts[a], concepts[b]], axis=1)
    return (
        np.take_along_axis(numbers, order, 1),
        np.take_along_axis(figures, order[None], 2),
        score - figures[1].sum(1, keepdims=True),
    )


def pairs(data: DataSet) -> list[str]:
    ends = np.random.default_rng(0).integers(len(data.base), size=(10_000, 2))
    ours = data.run("explain", {"pairs": ends.tolist()})["pairs"]
    codes = data.codes
    width = int(np.diff(codes.indptr).max())
    slots = codes.indptr[:-1, None] + np.arange(width)
    taken = np.minimum(slots, codes.nnz - 1)
    concepts, activations = codes.indices[taken], np.where(slots < codes.indptr[1:, None], codes.data[taken], 0)

    def explain_all(batch: int) -> float:
        return best_time(
            lambda: [closed_form(data, concepts, activations, *part.T) for part in np.split(ends, len(ends) // batch)]
        )

    theirs = min(map(explain_all, (16, 100, 500)))
    targets.record(targets.PAIRS, data.name, theirs / ours)
    return versus("Explain a pair, every reason", ours / len(ends), "the closed form in NumPy", theirs / len(ends))


def run(data: DataSet) -> None:
    encoder = data.dumped("codes", "encoder", np.float32).reshape(data.directions.shape)
    count = min(300, len(data.queries))
    searches = data.run(
        "search",
        {
            "plain": [(i, "", 0, "") for i in range(count)],
            "reasons": [(i, "", 3, "") for i in range(count)],
            "exact": [(0, "", 0, 1)],
        },
    )
    reasons = searches["reasons"] - searches["plain"]
    group = data.run("explain", {"group": [("id IS NOT NULL",)]})["group"]
    encoding = data.run("encode", {})["encode"]
    with threadpool_limits(1):
        product = np.empty((len(data.queries), len(encoder)), np.float32)
        sgemm = best_time(lambda: np.matmul(data.queries, encoder.T, out=product))
        sgemv = best_time(lambda: [encoder @ query for query in data.queries[:count]])
        rows = [
            versus(
                "Encode an item",
                encoding / len(data.queries),
                "the encoder's product alone, sgemm",
                sgemm / len(data.queries),
            ),
            versus(
                "Reasons for the top 10, with encoding the query",
                reasons / count,
                "the encoder's product alone, sgemv",
                sgemv / count,
            ),
            pairs(data),
            [
                f"Explain a group of {len(data.base):,}",
                duration(group),
                "one exact search",
                duration(searches["exact"]),
                f"{group / searches['exact']:.0f} searches",
            ],
        ]
    targets.record(targets.REASONS, data.name, reasons / sgemv)
    if data.name == "small":
        targets.record(targets.SMALL, data.name, sgemm / encoding, "encoding")
    table(f"Explanations on `{data.name}`, one thread", COLUMNS, rows)
