"""Filters by name on held-out photos, beside a linear probe. Means over the labels."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from bench.evidence.stores import CACHE, Backbone, Items, lines, write_lines
from bench.ours import command

COLUMNS = ("Backbone", "Learned names", "Defined by 10 examples", "Defined by all labels", "Linear probe")


def probe(items: Items, known: list[bool], labels: list[str]) -> list[str]:
    """Multinomial logistic regression on standardised embeddings."""
    x = torch.from_numpy((items.unit - items.unit.mean(0)) / items.unit.std(0).mean())
    y = torch.tensor([labels.index(row["label"]) for row in items.rows])
    layer = torch.nn.Linear(x.shape[1], len(labels))
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        value = torch.nn.functional.cross_entropy(layer(x[known]), y[known]) + 0.01 * layer.weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    return [labels[i] for i in layer(x).argmax(1)]


def row(backbone: Backbone, embedded: Path) -> list[str]:
    """Each cell is precision and recall. The store holds all photos, and the labels of the training split alone."""
    items = Items.read(embedded)
    known = [row["split"] == "train" for row in items.rows]
    labels = sorted({row["label"] for row in items.rows})
    truth = {row["id"]: row["label"] for row in items.rows if row["split"] != "train"}
    hidden = ({**row, "label": None if row["id"] in truth else row["label"]} for row in items.rows)
    store = backbone.build(write_lines(CACHE / "hidden.jsonl", hidden), "--pairs", 0)

    def judge(passing: Callable[[str], set[str]]) -> str:
        figures = []
        for label in labels:
            found = [truth[id] == label for id in passing(label) & truth.keys()]
            figures.append((np.mean(found or [0]), sum(found) / list(truth.values()).count(label)))
        return "{:.2f}, {:.2f}".format(*np.mean(figures, axis=0))

    def by_filter(label: str) -> set[str]:
        listing = command("search", store, "--where", f"concept('{label}')", "-k", len(items.rows))
        return {item["id"] for item in listing["items"]}

    def by_definition(label: str, few: bool) -> set[str]:
        examples = [row["id"] for row in items.rows if row["label"] == label and row["id"] not in truth][:10]
        given = examples if few else ["--where", f"label = '{label}'"]
        command("define", store, label, *given, *([] if few else ["--against", f"label != '{label}'"]))
        return by_filter(label)

    learned = {name["name"] for name in lines("name", store, "--values", "label")}
    guesses = probe(items, known, labels)
    return [
        backbone.name,
        judge(lambda label: by_filter(label) if label in learned else set()),
        judge(lambda label: by_definition(label, few=True)),
        judge(lambda label: by_definition(label, few=False)),
        judge(lambda label: {row["id"] for row, guess in zip(items.rows, guesses, strict=True) if guess == label}),
    ]
