"""On collages, whose tiles' classes are known: swapped tiles, and what exemplars have in common."""

import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

from bench.evidence.stores import CACHE, SWAPS, Backbone, Items, lines, write_lines
from bench.ours import Matrix, command

SWAP_COLUMNS = ("Backbone", "First reason", "Among the first 3", "Linear probe", "Heatmap peaks in the tile")
EXEMPLAR_COLUMNS = ("Backbone", "Exemplars", "Pairs of an equal score", "Ratio", "Pairs of the nearest embeddings")


def peak_tile(heat: dict[str, Any]) -> int:
    """A ResNet's middle row and column lie on the tiles' borders, so the peak is that of a bilinear enlargement."""
    values = np.array(heat["values"]).reshape(heat["rows"], heat["columns"])
    places = (np.arange(4 * len(values)) + 0.5) / 4 - 0.5
    weights = np.array([np.interp(places, np.arange(len(values)), unit) for unit in np.eye(len(values))]).T
    row, column = divmod(int(np.argmax(weights @ values @ weights.T)), len(places))
    return 2 * (2 * row // len(places)) + 2 * column // len(places)


def name_by_class(store: Path, items: Items) -> None:
    """Each concept takes the class that is commonest among its 50 strongest collages, however slight its lead."""
    command("export", store, export := CACHE / "work/tiles")
    sae = load_file(export / "sae/sae_weights.safetensors")
    shutil.rmtree(export)
    strongest = np.argsort(-(items.unit @ sae["W_enc"]), axis=0)[:50].T
    counts = (Counter(name for row in rows for name in items.rows[row]["classes"]) for rows in strongest)
    names = ({"concept": number, "name": count.most_common(1)[0][0]} for number, count in enumerate(counts))
    lines("name", store, "--file", write_lines(CACHE / "names.jsonl", names))


def by_probe(items: Items, differences: Matrix) -> list[str]:
    """The class whose score changes most under a ridge regression that is fitted to the labels."""
    names = sorted({name for row in items.rows for name in row["classes"]})
    x = items.unit - items.unit.mean(0)
    y = np.array([np.isin(names, row["classes"]) for row in items.rows], np.float32)
    weights = np.linalg.solve(x.T @ x + 0.5 * np.eye(x.shape[1]), x.T @ y)
    return [names[i] for i in np.abs(differences @ weights).argmax(1)]


def swap_row(backbone: Backbone, store: Path, embedded: Path, swaps: Path, *options: object) -> list[str]:
    """The reasons that set a pair apart most should be named after one of the two swapped classes."""
    items, pairs = Items.read(embedded), Items.read(swaps)
    number = {row["id"]: i for i, row in enumerate(pairs.rows)}
    (CACHE / "work").mkdir(exist_ok=True)
    name_by_class(store, items)
    command("add", store, swaps)
    ends = [(number[f"before-{i}.png"], number[f"after-{i}.png"]) for i in range(SWAPS)]
    guesses = by_probe(items, np.array([pairs.unit[a] - pairs.unit[b] for a, b in ends]))
    outcomes = []
    for i, (a, b) in enumerate(ends):
        ids, swapped = zip(*((pairs.rows[end]["id"], pairs.rows[end]["classes"][i % 4]) for end in (a, b)), strict=True)
        found = command("explain", store, *ids, "--heatmap", CACHE / "why.png", "--reasons", 10, *options)
        reasons = sorted(found["heatmaps"], key=lambda heatmap: heatmap["importance"])
        right = [reason["name"] in swapped for reason in reasons]
        # Where a class's concepts lie, in the collage that has the class.
        heats = [reason["ab"[swapped.index(reason["name"])]] for reason in reasons if reason["name"] in swapped]
        peaks = [peak_tile(heat) == i % 4 for heat in heats if heat["activation"] > 0]
        outcomes.append([right[0], any(right[:3]), guesses[i] in swapped, any(peaks[:1])])
    return [backbone.name, *(f"{share:.0%}" for share in np.mean(outcomes, axis=0))]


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
