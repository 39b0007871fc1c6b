"""Photos and words, embedded once with each model and kept."""

import shelve
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from whyvec._core import Encoder, Store, read_items

Matrix = npt.NDArray[np.float32]

CACHE = Path(".cache/photos")
MODEL = "google/siglip2-base-patch16-224"
JUDGE = "google/siglip-base-patch16-224"
STRIDES = {"clothing": 1, "im2gps3k": 2, "cifar10": 4}


def unit(rows: Any) -> Matrix:
    return np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True), np.float32)


@cache
def encoder(model: str) -> Any:
    return Encoder(model)


def words(model: str, texts: Sequence[str]) -> Matrix:
    CACHE.mkdir(parents=True, exist_ok=True)
    with shelve.open(CACHE / Path(model).name) as known:
        missing = sorted({text for text in texts if text not in known})
        known.update(zip(missing, encoder(model).embed_queries(missing), strict=True))
        return unit(np.array([known[text] for text in texts]))


@dataclass(frozen=True)
class Collection:
    name: str
    data: Path

    @property
    def files(self) -> list[Path]:
        return sorted((self.data / self.name / "photos").rglob("*.jpg"))[:: STRIDES[self.name]]

    @property
    def labels(self) -> npt.NDArray[np.str_]:
        return np.array([file.parent.name for file in self.files])

    def vectors(self, model: str) -> Matrix:
        file = CACHE / f"{Path(model).name}-{self.name}.npy"
        if not file.exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            np.save(file, [item.vector for item in read_items(self.files, model=encoder(model))])
        return unit(np.load(file))

    def store(self) -> Any:
        """Its ids are numbers, so no label can reach the names."""
        Store.build(
            CACHE / f"{self.name}.wv", self.vectors(MODEL), model=encoder(MODEL), overwrite=True, progress=False
        )
        return Store.open(CACHE / f"{self.name}.wv")
