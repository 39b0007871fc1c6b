"""Computes the benchmark sets once. Each is a folder of base.npy, queries.npy and meta.csv, at unit length."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import numpy.typing as npt
import torch
from PIL import Image
from transformers import AutoModel

from demo import wordnet

Matrix = npt.NDArray[np.float32]

PATCH_ROWS = 1_000_000
PATCHES_A_PHOTO = 256
QUERY_PHOTOS = 400
HELD_OUT_ROWS = 10_000
HELD_OUT_NOUNS = 2_000
REGION_PHOTOS = 1_250
SIGLIP = "google/siglip2-base-patch16-224"


def unit(rows: Matrix) -> Matrix:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)


def save(folder: Path, base: Matrix, queries: Matrix, meta: Iterable[Sequence[object]]) -> None:
    """`meta` holds a label and a number for each base row; base.npy comes last and marks the set as whole."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "meta.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("label", "number"), *meta])
    np.save(folder / "queries.npy", unit(queries))
    np.save(folder / "base.npy", unit(base))


def pixels(path: Path, mean: Sequence[float], deviation: Sequence[float]) -> Matrix:
    with Image.open(path) as photo:
        side = min(photo.size)
        left, top = (photo.width - side) // 2, (photo.height - side) // 2
        square = photo.convert("RGB").resize((224, 224), Image.Resampling.BICUBIC, (left, top, left + side, top + side))
    scaled = (np.asarray(square) / 255 - mean) / deviation
    return np.asarray(scaled.transpose(2, 0, 1), np.float32)


def sample_photos(photos: Path) -> tuple[np.random.Generator, list[Path]]:
    """Those to store, and then those to ask with."""
    random = np.random.default_rng(0)
    paths = sorted(photos.glob("*/photos/**/*.jpg"))
    stored = -(-PATCH_ROWS // PATCHES_A_PHOTO)
    if len(paths) < stored + QUERY_PHOTOS:
        raise SystemExit(f"need {stored + QUERY_PHOTOS} JPEG files under {photos}/*/photos, found {len(paths)}")
    return random, [paths[i] for i in random.permutation(len(paths))[: stored + QUERY_PHOTOS]]


def prepare_photos(cache: Path, photos: Path) -> None:
    """`patches` and `small`: DINOv2-small patch tokens and class tokens of a seeded sample of the photos."""
    random, paths = sample_photos(photos)
    stored = len(paths) - QUERY_PHOTOS
    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    tokens = np.empty((len(paths), 1 + PATCHES_A_PHOTO, 384), np.float32)
    with torch.inference_mode():
        for first in range(0, len(paths), 8):
            scaled = [pixels(path, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)) for path in paths[first : first + 8]]
            batch = torch.from_numpy(np.stack(scaled))
            tokens[first : first + 8] = model(batch).last_hidden_state.numpy()
    labels = [path.parent.name for path in paths]
    save(cache / "small", tokens[:stored, 0], tokens[stored:, 0], zip(labels, range(stored), strict=False))
    held_out = random.permutation(tokens[stored:, 1:].reshape(-1, 384))[:HELD_OUT_ROWS]
    meta = ((labels[row // PATCHES_A_PHOTO], row // PATCHES_A_PHOTO) for row in range(PATCH_ROWS))
    save(cache / "patches", tokens[:stored, 1:].reshape(-1, 384)[:PATCH_ROWS], held_out, meta)


def prepare_text(cache: Path) -> None:
    """`text`: MiniLM embeddings of WordNet's definitions, example sentences and lists of synonyms."""
    kinds: dict[str, str] = {}
    for sense in wordnet.senses():
        synonyms = [", ".join(sense.words)] if len(sense.words) > 1 else []
        for text in (sense.definition, *sense.examples, *synonyms):
            kinds[text] = sense.kind
    ordered = list(kinds)
    texts = [ordered[i] for i in np.random.default_rng(0).permutation(len(ordered))]
    vectors = wordnet.embed(texts)
    meta = ((kinds[text], len(text)) for text in texts[HELD_OUT_ROWS:])
    save(cache / "text", vectors[HELD_OUT_ROWS:], vectors[:HELD_OUT_ROWS], meta)


def prepare_words(cache: Path, photos: Path) -> None:
    """`words`: SigLIP 2's embeddings of 81 overlapping regions of each photo, and of phrases as the queries."""
    paths = sample_photos(photos)[1][:REGION_PHOTOS]
    tower = AutoModel.from_pretrained(SIGLIP).vision_model.eval()
    windows = torch.arange(14 * 14).reshape(14, 14).unfold(0, 6, 1).unfold(1, 6, 1).reshape(81, 36)
    with torch.inference_mode():
        scaled = (torch.from_numpy(pixels(path, (0.5,), (0.5,)))[None] for path in paths)
        base = torch.cat([tower.head(tower(photo).last_hidden_state[0, windows]) for photo in scaled]).numpy()
    phrases = [line for line in Path("ingest/media/photo_words.txt").read_text().splitlines() if line[0] != "#"]
    meta = ((path.parent.name, number) for number, path in enumerate(paths) for _ in windows)
    save(cache / "words", base, wordnet.embed([f"a photo of {phrase}" for phrase in phrases], SIGLIP), meta)


def prepare_nouns(folder: Path, model: str) -> None:
    """The demo's nouns, in a random order."""
    ordered = wordnet.concrete_nouns()
    nouns = [ordered[i] for i in np.random.default_rng(0).permutation(len(ordered))]
    vectors = wordnet.embed([f"{noun.words[0]}: {noun.definition}" for noun in nouns], model)
    meta = ((noun.kind, len(noun.definition)) for noun in nouns[HELD_OUT_NOUNS:])
    save(folder, vectors[HELD_OUT_NOUNS:], vectors[:HELD_OUT_NOUNS], meta)


def prepare(name: str, cache: Path, photos: Path) -> Path:
    """Returns the folder of a set, computing it if need be."""
    if not (cache / name / "base.npy").exists():
        match name:
            case "text":
                prepare_text(cache)
            case "medium":
                prepare_nouns(cache / name, wordnet.MODEL)
            case "wide":
                prepare_nouns(cache / name, "sentence-transformers/all-mpnet-base-v2")
            case "words":
                prepare_words(cache, photos)
            case _:
                prepare_photos(cache, photos)
    return cache / name
