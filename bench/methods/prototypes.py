"""SIDE beside a dense linear head, and its disputes against labels that were changed on purpose."""

from pathlib import Path

import numpy as np
from whyvec._core import disputes as list_disputes
from whyvec._core import fit_prototypes, predict

from bench.evidence.stores import Backbone
from bench.methods.material import clothing, dense_head, labels_of, store_of, vectors_of
from bench.report import table


def accuracy(data: Path) -> None:
    rows = []
    for backbone in map(Backbone, ("DINOv2", "ResNet")):
        known, held = clothing(backbone, data)
        store, encoder = store_of(backbone, known)
        report = fit_prototypes(store, encoder, "label", held_out=0, progress=False)
        found = [predict(store, encoder, row["photo_path"], patches=0) for row in held]
        right = np.array([one.labels[0].label == row["label"] for one, row in zip(found, held, strict=True)])
        alone = np.array([one.labels[0].probability > 0.5 >= one.labels[1].probability for one in found])
        local = np.mean([len(one.prototypes) for one in found])
        figures = [f"{right.mean():.1%}", f"{(right & alone).mean():.1%}", f"{local:.1f}", str(report.prototypes)]
        rows.append([backbone.name, "prototypes", *figures])
        store.close()

        head, x, y = dense_head(vectors_of(known), labels_of(known)), vectors_of(held), labels_of(held)
        top, label = head(x).softmax(1).max(1)
        shares = [f"{hits.float().mean():.1%}" for hits in (label == y, (label == y) & (top > 0.5))]
        sizes = [f"{(head.weight[label] * x != 0).sum(1).float().mean():.1f}", str(int(head.weight.any(0).sum()))]
        rows.append([backbone.name, "dense", *shares, *sizes])
    rows += [["The paper", "prototypes", "82.6%", "", "8.6", ""], ["The paper", "dense", "83.4%", "", "", ""]]
    table("Held-out clothing", ["Backbone", "Head", "Accuracy", "OCLA", "Local size", "Global size"], rows)


def disputes(data: Path) -> None:
    backbone = Backbone("DINOv2")
    rows = clothing(backbone, data)[0]
    labels, random = sorted({row["label"] for row in rows}), np.random.default_rng(0)
    changed = {row["id"] for row in rows[:100]}
    for row in rows[:100]:
        row["label"] = str(random.choice([label for label in labels if label != row["label"]]))
    store, encoder = store_of(backbone, rows)
    fit_prototypes(store, encoder, "label", held_out=0, progress=False)
    found = [one.id in changed for one in list_disputes(store)]
    columns = ["Disputed", "Changed ones among them", "Among the first 100"]
    table(f"100 of {len(rows):,} labels changed", columns, [list(map(str, (len(found), sum(found), sum(found[:100]))))])
