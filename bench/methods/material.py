"""The photos that the methods learn from and are judged on, and the dense head that they are held against."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from whyvec._core import Encoder, Store

from bench.evidence.stores import CACHE, Backbone, Items

Row = dict[str, Any]


def clothing(backbone: Backbone, data: Path) -> tuple[list[Row], list[Row]]:
    """Three quarters to learn from, and a quarter held out. Both are shuffled."""
    file = backbone.embed("clothing", data / "clothing/photos", "--meta", data / "clothing/items.csv")
    rows = Items.read(file).rows
    rows = [rows[i] for i in np.random.default_rng(0).permutation(len(rows))]
    return rows[len(rows) // 4 :], rows[: len(rows) // 4]


def store_of(backbone: Backbone, rows: list[Row]) -> tuple[Any, Any]:
    path = CACHE / backbone.name / "methods.wv"
    Store.build(path, rows, model=backbone.model, overwrite=True, progress=False)
    store = Store.open(path, write=True)
    return store, Encoder.of(store)


def labels_of(rows: list[Row]) -> torch.Tensor:
    return torch.tensor(np.unique([row["label"] for row in rows], return_inverse=True)[1])


def dense_head(x: torch.Tensor, y: torch.Tensor) -> torch.nn.Linear:
    """Logistic regression, with the ridge that does best on a fifth of these rows."""
    scale = float(x.var(0).sum())

    def fit(rows: slice, ridge: float) -> torch.nn.Linear:
        torch.manual_seed(0)
        head = torch.nn.Linear(x.shape[1], int(y.max()) + 1)
        optimiser = torch.optim.LBFGS(head.parameters(), max_iter=200, line_search_fn="strong_wolfe")

        def loss() -> torch.Tensor:
            optimiser.zero_grad()
            value = (
                torch.nn.functional.cross_entropy(head(x[rows]), y[rows]) + ridge * scale * head.weight.square().sum()
            )
            value.backward()
            return value

        optimiser.step(loss)
        return head.requires_grad_(False)

    cut = len(x) // 5
    best = max(
        (1e-6, 1e-5, 1e-4, 1e-3), key=lambda ridge: (fit(slice(cut, None), ridge)(x[:cut]).argmax(1) == y[:cut]).sum()
    )
    return fit(slice(None), best)


def vectors_of(rows: list[Row]) -> torch.Tensor:
    return torch.tensor([row["vector"] for row in rows])
