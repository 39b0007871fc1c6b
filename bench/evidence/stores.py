"""The photos, their embeddings under each backbone, and stores of those. All are made once, and kept."""

import csv
import json
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench.ours import PROGRAMS, Matrix, command
from models.fetch import fetch

CACHE = Path(".cache/evidence")
BACKBONES = {"DINOv2": "facebook/dinov2-small", "ResNet": "microsoft/resnet-50", "ViT": "google/vit-base-patch16-224"}
COLLAGES, SWAPS, TILE = 2400, 100, 112


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_lines(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def lines(*arguments: object) -> list[dict[str, Any]]:
    output = subprocess.check_output([PROGRAMS / "whyvec", *map(str, arguments), "--json"])
    return [json.loads(line) for line in output.splitlines()]


def make_collages(cifar: Path) -> Path:
    """Two by two tiles of four different classes. A held-out pair differs in one tile, and uses other images."""
    folder = CACHE / "collages"
    if (folder / "swaps.jsonl").exists():
        return folder
    random = np.random.default_rng(0)
    by_class: dict[str, list[str]] = {}
    for row in read_table(cifar / "items.csv"):
        by_class.setdefault(row["label"], []).append(row["id"])

    def pick(count: int, held_out: bool) -> list[str]:
        classes = random.choice(list(by_class), count, replace=False)
        return [str(random.choice(by_class[c][:40] if held_out else by_class[c][40:])) for c in classes]

    def draw(part: str, name: str, tiles: Sequence[str]) -> dict[str, Any]:
        collage = Image.new("RGB", (2 * TILE, 2 * TILE))
        for place, tile in enumerate(tiles):
            with Image.open(cifar / "photos" / tile) as image:
                collage.paste(
                    image.resize((TILE, TILE), Image.Resampling.BICUBIC), (place % 2 * TILE, place // 2 * TILE)
                )
        (folder / part).mkdir(parents=True, exist_ok=True)
        collage.save(folder / part / name, compress_level=1)
        return {"id": name, "classes": [tile.split("/")[0] for tile in tiles]}

    stored = [draw("stored", f"{i}.png", pick(4, False)) for i in range(COLLAGES)]
    swaps = []
    for i in range(SWAPS):
        *tiles, other = pick(5, True)
        swaps.append(draw("swaps", f"before-{i}.png", tiles))
        tiles[i % 4] = other
        swaps.append(draw("swaps", f"after-{i}.png", tiles))
    write_lines(folder / "stored.jsonl", stored)
    write_lines(folder / "swaps.jsonl", swaps)
    return folder


@dataclass
class Backbone:
    name: str

    @cached_property
    def model(self) -> Path:
        folder = Path(".cache/models") / BACKBONES[self.name].split("/")[1]
        if not folder.exists():
            fetch(BACKBONES[self.name], folder)
        return folder

    def embed(self, name: str, photos: Path, *options: object) -> Path:
        file = CACHE / self.name / f"{name}.jsonl"
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_lines(file.with_suffix(".part"), lines("embed", self.model, photos, *options)).rename(file)
        return file

    def build(self, embedded: Path, *options: object) -> Path:
        store = embedded.with_suffix(".wv")
        shutil.rmtree(store, ignore_errors=True)
        command("build", store, embedded, "--model", self.model, *options)
        return store


@dataclass
class Items:
    rows: list[dict[str, Any]]

    @classmethod
    def read(cls, file: Path) -> "Items":
        return cls([json.loads(line) for line in file.read_text().splitlines()])

    @cached_property
    def unit(self) -> Matrix:
        vectors = np.array([row["vector"] for row in self.rows], np.float32)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)
