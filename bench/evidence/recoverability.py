"""How well a linear model finds a pair's score from its explanation vector."""

from pathlib import Path

from bench.evidence.stores import Backbone
from bench.ours import command


def r_squared(store: Path, pairs: int) -> str:
    return f"{command('evaluate', store, '--pairs', pairs)['random']['recoverability']:.2f}"


def row(backbone: Backbone, embedded: Path) -> list[str]:
    cells = [backbone.name, embedded.stem]
    for metric in ("cosine", "l2"):
        store = backbone.build(embedded, "--metric", metric, "--pairs", 0)
        cells.append(f"{r_squared(store, 3000)}, {r_squared(store, 20_000)}")
    for concepts in (1500, 3000):
        store = backbone.build(embedded, "--concepts", concepts, "--training-rows", 200_000, "--pairs", 0)
        cells.append(f"{r_squared(store, 3000)}, {r_squared(store, 20_000)}")
    return cells


COLUMNS = ("Backbone", "Photos", "Cosine", "l2", "Cosine, 1,500 concepts", "Cosine, 3,000 concepts")
