"""Removing a concept from the embedding, against masking the pixels where its heatmap lies."""

import shutil
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from safetensors.numpy import load_file
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from bench.evidence.stores import CACHE, Backbone, Items
from bench.ours import Matrix, command

PHOTOS = 50
COLUMNS = ("Backbone", "Photos", "Untouched", "Latent removal", "Blur", "Blank")


def masked(path: str, heat: Matrix, crop: float, blank: bool) -> Image.Image:
    """Hides the quarter of the model's view with the most heat. `crop` is the share of the short side in view."""
    with Image.open(path) as file:
        photo = file.convert("RGB")
    size = (round(crop * min(photo.size)),) * 2 if crop else photo.size
    smooth = np.asarray(Image.fromarray(heat).resize(size, Image.Resampling.BILINEAR))
    mask = Image.new("1", photo.size)
    corner = ((photo.width - size[0]) // 2, (photo.height - size[1]) // 2)
    mask.paste(Image.fromarray(smooth > np.quantile(smooth, 0.75)), corner)
    cover = Image.new("RGB", photo.size, "grey") if blank else photo.filter(ImageFilter.GaussianBlur(min(size) / 20))
    return Image.composite(cover, photo, mask)


def figures(changed: Matrix, originals: Matrix, others: Matrix) -> str:
    """Wasserstein-1 to the same photos untouched, and the mean distance to the 5 nearest of all other photos."""
    changed = changed / np.linalg.norm(changed, axis=1, keepdims=True)
    costs = cdist(changed, originals)
    return f"{costs[linear_sum_assignment(costs)].mean():.3f}, {np.sort(cdist(changed, others))[:, :5].mean():.3f}"


def row(backbone: Backbone, embedded: Path, store: Path) -> list[str]:
    """The concept is each photo's most important reason for matching its nearest neighbour."""
    items = Items.read(embedded)
    chosen = np.random.default_rng(0).permutation(len(items.rows))[:PHOTOS]
    work = CACHE / "work"
    shutil.rmtree(work, ignore_errors=True)
    (work / "masked").mkdir(parents=True)
    command("export", store, work / "export")
    directions = load_file(work / "export/sae/sae_weights.safetensors")["W_dec"]
    latent = items.unit[chosen]
    for i, number in enumerate(chosen):
        item = items.rows[number]
        near = items.rows[np.argsort(-(items.unit @ items.unit[number]))[1]]
        found = command("explain", store, item["id"], near["id"], "--heatmap", work / "why.png", "--reasons", 8)
        reason = max((h for h in found["heatmaps"] if h["a"]["activation"] > 0), key=lambda h: h["importance"])
        latent[i] -= reason["a"]["activation"] * directions[reason["concepts"][0]]
        heat = np.array(reason["a"]["values"], np.float32).reshape(reason["a"]["rows"], -1)
        for blank in (False, True):
            photo = masked(item["photo_path"], heat, 0 if backbone.name == "ViT" else 0.875, blank)
            photo.save(work / "masked" / f"{int(blank)}-{i}.png", compress_level=1)
    (CACHE / backbone.name / "masked.jsonl").unlink(missing_ok=True)
    blurred, blanked = np.split(Items.read(backbone.embed("masked", work / "masked")).unit, 2)
    originals, others = items.unit[chosen], np.delete(items.unit, chosen, axis=0)
    return [
        backbone.name,
        embedded.stem,
        *(figures(x, originals, others) for x in (originals, latent, blurred, blanked)),
    ]
