"""Zero-shot accuracy, beside PyTorch's on the same photos."""

import itertools

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

from bench.photos.collections import CACHE, MODEL, Collection, unit, words
from models.reference import embed_photos, embed_phrases, processor_of

COLUMNS = ("Photos", "whyvec", "PyTorch", "Mean cosine", "Least cosine", "Same ten neighbours")


def row(collection: Collection) -> list[str]:
    classes, truth = np.unique(collection.labels, return_inverse=True)
    prompts = [f"a photo of a {name}." for name in classes]
    model, file = AutoModel.from_pretrained(MODEL).eval(), CACHE / f"pytorch-{collection.name}.npy"
    ours = collection.vectors(MODEL)
    if not file.exists():
        processor = processor_of(MODEL)
        batches = itertools.batched(map(Image.open, collection.files), 4)
        np.save(file, torch.cat([embed_photos(model, processor, list(batch)) for batch in batches]))
    theirs = unit(np.load(file))
    sides = (ours, words(MODEL, prompts)), (theirs, unit(embed_phrases(model, MODEL, prompts).numpy()))
    accuracies = [np.mean((photos @ texts.T).argmax(1) == truth) for photos, texts in sides]
    nearest = [np.argsort(-photos @ photos.T)[:, 1:11] for photos in (ours, theirs)]
    same = np.mean([len(set(a) & set(b)) / 10 for a, b in zip(*nearest, strict=True)])
    cosines = (ours * theirs).sum(1)
    return [
        str(len(ours)),
        *(f"{x:.1%}" for x in accuracies),
        f"{cosines.mean():.4f}",
        f"{cosines.min():.4f}",
        f"{same:.1%}",
    ]
