"""LAD: how faithful its concepts are, how fast it fits, and whether each name's heatmap is in the right place."""

from pathlib import Path

import numpy as np
import onnxruntime
import torch
from PIL import Image
from whyvec._core import Anchor, Region, describe, fit_words

from bench.evidence.stores import CACHE, Backbone, Items, make_collages
from bench.methods.material import Row, clothing, dense_head, labels_of, store_of, vectors_of
from bench.ours import DataSet
from bench.report import COLUMNS, best_time, table, versus
from models.reference import processor_of

PHOTOS = 1000
# Of a ResNet's 7 by 7 positions: the left, the right, and between them the top, the middle and the bottom.
PARTS = torch.tensor([[0, 0, band, band, band, 1, 1] for band in (2, 2, 3, 3, 3, 4, 4)]).ravel()


def features(backbone: Backbone, rows: list[Row]) -> torch.Tensor:
    session, processor = onnxruntime.InferenceSession(backbone.model / "onnx/model.onnx"), processor_of(backbone.model)

    def of(row: Row) -> torch.Tensor:
        pixels = processor(Image.open(row["photo_path"]).convert("RGB"), return_tensors="np")["pixel_values"]
        return torch.from_numpy(session.run(None, {"pixel_values": pixels})[0][0]).flatten(1).T

    return torch.cat([of(row) for row in rows])


def descend(x: torch.Tensor, gram: torch.Tensor, targets: torch.Tensor, steps: int) -> torch.Tensor:
    """Projected gradient, as in the paper."""
    rate = 1 / torch.linalg.matrix_norm(gram, 2)
    for _ in range(steps):
        x = (x - rate * (gram @ x - targets)).clamp_(min=0)
    return x


def fit_in_pytorch(a: torch.Tensor, s: torch.Tensor) -> torch.Tensor:
    return descend(torch.zeros(s.shape[1], a.shape[1]), s.T @ s, s.T @ a, 150)


def fit_without_anchors(a: torch.Tensor, rank: int) -> tuple[torch.Tensor, torch.Tensor]:
    """The same loss with S free, which is NMF. Its readers are made as whyvec's are."""
    torch.manual_seed(0)
    w, s = a[torch.randperm(len(a))[:rank]], torch.zeros(rank, len(a))
    for _ in range(40):
        s = descend(s, w @ w.T, w @ a.T, 30)
        w = descend(w, s @ s.T, s @ a, 30)
    covariance = (a - s.T @ w).T @ (a - s.T @ w)
    return w, w @ torch.linalg.inv(covariance / covariance.diag().mean() + 0.2 * torch.eye(a.shape[1]))


def insertion_and_deletion(
    w: torch.Tensor, readers: torch.Tensor, a: torch.Tensor, y: torch.Tensor, head: torch.nn.Linear
) -> list[str]:
    """A concept is as important as it raises the true class's logit above the mean of all."""
    u = descend(torch.zeros(len(w), len(a)), readers @ w.T, readers @ a.T, 1000).T.reshape(len(y), -1, len(w)).mean(1)
    logits = u[:, :, None] * (w @ head.weight.T)
    order = (logits[torch.arange(len(y)), :, y] - logits.mean(2)).argsort(1, descending=True)
    inserted = logits.take_along_dim(order[:, :, None], 1).cumsum(1)

    def accuracy(sums: torch.Tensor) -> torch.Tensor:
        return ((sums + head.bias).argmax(2) == y[:, None]).float().mean(0)

    whole = accuracy(inserted)[-1]
    return [
        f"{figure:.3f}"
        for figure in (whole, accuracy(inserted).mean(), (whole - accuracy(inserted[:, -1:] - inserted)).mean())
    ]


def faithfulness(data: Path) -> None:
    backbone = Backbone("ResNet")
    known, held = clothing(backbone, data)
    head = dense_head(vectors_of(known), labels_of(known))
    right = head(vectors_of(held)).argmax(1) == labels_of(held)
    a = features(backbone, known[:PHOTOS])
    s = torch.nn.functional.one_hot((5 * labels_of(known)[:PHOTOS, None] + PARTS).ravel()).float()

    folder = CACHE / "basis"
    folder.mkdir(exist_ok=True)
    for name, matrix in (("a", a), ("s", s), ("base", a[:1]), ("queries", a[:1])):
        np.save(folder / f"{name}.npy", matrix.numpy())
    ours = DataSet(folder)
    seconds = ours.run("basis", {"fit": [[folder / "a.npy", folder / "s.npy", len(PARTS)]]}, torch.get_num_threads())[
        "fit"
    ]
    w, readers = (
        torch.from_numpy(np.fromfile(ours.work / name, np.float32).reshape(-1, a.shape[1])[:-1])
        for name in ("directions", "readers")
    )
    theirs = fit_in_pytorch(a, s)
    work = f"{len(w)} words on {PHOTOS:,} photos; the bases differ by {(w - theirs).norm() / theirs.norm():.2%}"
    table("The fit", COLUMNS, [versus(work, seconds, "PyTorch", best_time(lambda: fit_in_pytorch(a, s), 5))])

    unseen = features(backbone, [row for row, ok in zip(held, right, strict=True) if ok])
    fits = {
        "Anchored": (w, readers),
        "Anchored, with plain least squares": (w, w),
        "Without the anchor": fit_without_anchors(a[: len(a) // 2], len(w)),
    }
    rows = [
        [name, *insertion_and_deletion(*basis, unseen, labels_of(held)[right], head)] for name, basis in fits.items()
    ]
    rows += [["The paper", "", "0.973", "0.902"], ["The paper, without the anchor", "", "", "0.507"]]
    table(f"On {right.sum()} correctly classified photos", ["Basis", "Accuracy with all", "C-Ins", "C-Del"], rows)


def collages(data: Path) -> None:
    folder = make_collages(data / "cifar10")
    unseen = [row for row in Items.read(folder / "swaps.jsonl").rows if row["id"].startswith("before")]
    rows = []
    for backbone in map(Backbone, ("DINOv2", "ResNet")):
        stored = Items.read(backbone.embed("collages", folder / "stored", "--meta", folder / "stored.jsonl")).rows[:600]
        store, encoder = store_of(backbone, stored)
        tiles = [Region(i % 2 / 2, i // 2 / 2, i % 2 / 2 + 0.5, i // 2 / 2 + 0.5) for i in range(4)]
        anchors = [
            Anchor(row["id"], word, box=tile)
            for row in stored
            for word, tile in zip(row["classes"], tiles, strict=True)
        ]
        anchors += [Anchor(row["id"], "nonsense", box=tiles[i % 4]) for i, row in enumerate(stored[::5])]
        evidence = {one.word: one.evidence for one in fit_words(store, encoder, anchors=anchors, progress=False).words}
        peaks, present = [], []
        for row in unseen:
            found = describe(store, encoder, folder / "swaps" / row["id"])
            maps = {one.word: np.reshape(one.map, (found.rows, found.columns)) for one in found.words}
            present += [one.word in row["classes"] for one in found.words if one.present]
            for tile, word in enumerate(row["classes"]):
                peaks.append(word in maps and tile_of_peak(maps[word]) == tile)
        nonsense = evidence.pop("nonsense")
        figures = (f"{np.mean(peaks):.1%}", f"{np.mean(present):.1%}", f"{sum(present) / len(peaks):.1%}")
        rows.append(
            [
                backbone.name,
                *figures,
                f"{min(evidence.values()):.2f} to {max(evidence.values()):.2f}",
                f"{nonsense:.2f}",
            ]
        )
        store.close()
    table(
        "Held-out collages",
        ["Backbone", "Peaks in its tile", "Precision", "Recall", "Evidence", "For a made-up word"],
        rows,
    )


def tile_of_peak(heat: np.ndarray) -> int:
    """A peak on the line between two tiles goes to the side of its higher neighbour."""
    smooth = torch.nn.functional.interpolate(torch.tensor(heat)[None, None], scale_factor=2, mode="bilinear")[0, 0]
    row, column = divmod(int(smooth.argmax()), smooth.shape[1])
    return int(2 * (row >= heat.shape[0]) + (column >= heat.shape[1]))
