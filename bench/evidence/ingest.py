"""Photos a second, from files to vectors, against transformers on PyTorch; and how far the two agree."""

import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

from bench.evidence.stores import BACKBONES, Backbone, Items, lines
from models.reference import embed_photos, processor_of

COLUMNS = ("Backbone", "whyvec", "transformers", "Ratio", "Least cosine")


def row(backbone: Backbone, photos: Path) -> list[str]:
    """whyvec's time includes starting and loading the model. The peer's does not, and it gets the better batch size."""
    start = time.perf_counter()
    items = Items(lines("embed", backbone.model, photos))
    ours = len(items.rows) / (time.perf_counter() - start)
    model, processor = AutoModel.from_pretrained(BACKBONES[backbone.name]).eval(), processor_of(backbone.model)
    files = [row["photo_path"] for row in items.rows[:64]]
    theirs = 0.0
    for size in (4, 16):
        start = time.perf_counter()
        batches = ([Image.open(file) for file in files[first : first + size]] for first in range(0, len(files), size))
        vectors = torch.cat([embed_photos(model, processor, batch) for batch in batches])
        theirs = max(theirs, len(files) / (time.perf_counter() - start))
    least = np.min((torch.nn.functional.normalize(vectors).numpy() * items.unit[: len(files)]).sum(1))
    return [backbone.name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.1f}×", f"{least:.5f}"]
