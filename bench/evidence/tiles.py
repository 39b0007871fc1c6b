"""On collages, whose tiles' classes are known: swapped tiles, and what exemplars have in common."""

from pathlib import Path
from typing import Any

import numpy as np

from bench.evidence.stores import CACHE, SWAPS, Backbone, Items, lines
from bench.ours import command

SWAP_COLUMNS = ("Backbone", "Concept recovered", "Heatmap peaks in the tile")
EXEMPLAR_COLUMNS = ("Backbone", "Exemplars", "Pairs of an equal score", "Ratio", "Pairs of the nearest embeddings")


def peak_tile(heat: dict[str, Any]) -> int:
    """A ResNet's middle row and column lie on the tiles' borders, so the peak is that of a bilinear enlargement."""
    values = np.array(heat["values"]).reshape(heat["rows"], heat["columns"])
    places = (np.arange(4 * len(values)) + 0.5) / 4 - 0.5
    weights = np.array([np.interp(places, np.arange(len(values)), unit) for unit in np.eye(len(values))]).T
    row, column = divmod(int(np.argmax(weights @ values @ weights.T)), len(places))
    return 2 * (2 * row // len(places)) + 2 * column // len(places)


def swap_row(backbone: Backbone, store: Path, swaps: Path, *options: object) -> list[str]:
    """Recovered: the reason that most sets the two apart is named after one of the two swapped classes."""
    classes = {row["id"]: row["classes"] for row in Items.read(swaps).rows}
    command("add", store, swaps)
    recovered = peaks = 0
    for i in range(SWAPS):
        a, b = f"before-{i}.png", f"after-{i}.png"
        found = command("explain", store, a, b, "--heatmap", CACHE / "why.png", "--reasons", 12, *options)
        reason = min(found["heatmaps"], key=lambda heatmap: heatmap["importance"])
        recovered += reason["name"] in (classes[a][i % 4], classes[b][i % 4])
        peaks += peak_tile(max(reason["a"], reason["b"], key=lambda heat: heat["activation"])) == i % 4
    command("remove", store, *classes)
    return [backbone.name, f"{recovered / SWAPS:.0%}", f"{peaks / SWAPS:.0%}"]


def exemplar_row(backbone: Backbone, store: Path, embedded: Path) -> list[str]:
    """The share of ten pairs in which both collages have the one class that the query's two have in common."""
    items = Items.read(embedded)
    classes = [set(row["classes"]) for row in items.rows]
    number = {row["id"]: i for i, row in enumerate(items.rows)}
    scores = items.unit @ items.unit.T
    random = np.random.default_rng(0)
    queries = []
    for a in random.permutation(len(classes))[:300]:  # Each with the nearest that shares exactly one class.
        queries.append((a, next(b for b in np.argsort(-scores[a]) if len(classes[a] & classes[b]) == 1)))
    table = "".join(f"{items.rows[a]['id']},{items.rows[b]['id']}\n" for a, b in queries)
    (CACHE / "pairs.csv").write_text(f"a,b\n{table}")
    anywhere = random.integers(len(classes), size=(500_000, 2))
    shares = []
    for (a, b), found in zip(queries, lines("exemplars", store, "--pairs", CACHE / "pairs.csv"), strict=True):
        exemplars = [(number[pair["a"]], number[pair["b"]]) for pair in found["pairs"]]
        equal = anywhere[np.argpartition(np.abs(scores[anywhere[:, 0], anywhere[:, 1]] - scores[a, b]), 10)[:10]]
        nearest = zip(*([n for n in np.argsort(-scores[end]) if n not in (a, b)][:10] for end in (a, b)), strict=True)
        common = classes[a] & classes[b]
        shares.append(
            [np.mean([common <= classes[x] & classes[y] for x, y in pairs]) for pairs in (exemplars, equal, nearest)]
        )
    ours, by_score, by_embedding = np.mean(shares, axis=0)
    return [backbone.name, f"{ours:.0%}", f"{by_score:.0%}", f"{ours / by_score:.1f}×", f"{by_embedding:.0%}"]
