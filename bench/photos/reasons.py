"""Whether the reasons of pairs of photos are true, by a model that naming never sees."""

from typing import Any

import numpy as np

from bench.photos.collections import JUDGE, MODEL, Collection, unit, words

PAIRS, REASONS, RANK = 300, 3, 5
SYNONYMS = 0.6  # The judge's cosine between two centred phrases that say the same.
COLUMNS = (
    "Collection",
    "Concepts named",
    "With words",
    "First is true",
    "Of three",
    "Two or more",
    "Of those shown",
    "Share",
)


def pairs_of(collection: Collection) -> list[tuple[int, int]]:
    vectors = collection.vectors(MODEL)
    chosen = np.random.default_rng(1).permutation(len(vectors))[:PAIRS]
    return list(zip(chosen.tolist(), np.argsort(-vectors[chosen] @ vectors.T)[:, RANK].tolist(), strict=True))


def row(collection: Collection, store: Any) -> list[str]:
    pairs = pairs_of(collection)
    explanations = [store.explain(str(a), str(b)) for a, b in pairs]
    shown = [[reason for reason in why.reasons if reason.importance > 0][:REASONS] for why in explanations]
    phrases = sorted({reason.phrase for reasons in shown for reason in reasons} - {""})
    vectors = words(JUDGE, phrases)
    scores = collection.vectors(JUDGE) @ vectors.T
    fits = scores >= np.quantile(scores, 0.9, axis=0)
    centred = unit(vectors - vectors.mean(0))
    true = np.zeros((PAIRS, REASONS), bool)
    for i, (pair, reasons) in enumerate(zip(pairs, shown, strict=True)):
        said: list[int] = []
        for j, reason in enumerate(reasons):
            if reason.phrase:
                said.append(phrases.index(reason.phrase))
                true[i, j] = fits[pair, said[-1]].all() and np.all(centred[said[:-1]] @ centred[said[-1]] < SYNONYMS)
    flat = [reason for reasons in shown for reason in reasons]
    share = sum(reason.contribution for reason in flat) / sum(why.score - why.baseline for why in explanations)
    info = store.info()
    figures = [
        info.named / info.concepts,
        np.mean([bool(reason.phrase) for reason in flat]),
        true[:, 0].mean(),
        true.mean(),
        np.mean(true.sum(1) >= 2),
        true.sum() / len(flat),
        share,
    ]
    return [collection.name, *(f"{x:.2f}" for x in figures)]
