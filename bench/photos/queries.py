"""Searches by words, and items that words change."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow
from whyvec._core import Store

from bench.photos.collections import CACHE, JUDGE, MODEL, Collection, Matrix, unit, words

TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
COLOURS = ["red", "blue", "green", "black", "white", "grey", "pink", "yellow"]
GARMENTS = {"longsleeve": "long sleeve shirt", "outwear": "jacket"}  # The other labels are plain words.
THINGS = ["chair", "kettle", "car", "jacket", "tent", "vase", "phone", "rug", "boat", "scarf", "drum", "clock"]
FRAMES = [
    "{} {}",
    "{} {}, as new",
    "vintage {} {} from 1970",
    "cheap {} {}, collection only",
    "a large {} {} with a scratch",
]
TASKS, LEAST_ANSWERS = 300, 5
OF_WORDS = ("Queries", "Recall@10", "Right class", "Reasons name the colour", "Reasons use the query's words")
OF_CHANGES = (
    "Items",
    "The words change the",
    "whyvec",
    "Adding the vectors",
    "Ratio",
    "Adding, with the best weight",
    "Product of scores",
)

Labels = npt.NDArray[np.str_]


def garments_of(clothing: Collection) -> Labels:
    return np.array([GARMENTS.get(label, label) for label in clothing.labels])


def of_words(clothing: Collection, store: Any) -> list[str]:
    garments = garments_of(clothing)
    queries = list(itertools.product(COLOURS, sorted(set(garments))))
    texts = [" ".join(query) for query in queries]
    figures = []
    for (colour, garment), text, vector in zip(queries, texts, words(MODEL, texts), strict=True):
        found = store.search(vector, reasons=3, query_text=text)
        said = [" ".join(reason.phrase for reason in hit.reasons).split() for hit in found.hits[:3]]
        figures.append(
            [
                len(set(found.ids) & set(store.search(vector, exact=True).ids)) / 10,
                np.mean([garments[int(id)] == garment for id in found.ids[:3]]),
                np.mean([colour in one for one in said]),
                np.mean([bool(set(text.split()) & set(one)) for one in said]),
            ]
        )
    return [str(len(queries)), *(f"{x:.2f}" for x in np.mean(figures, axis=0))]


def average_precision(ranked: Any, answers: npt.NDArray[np.bool_]) -> float:
    places = np.flatnonzero(answers[ranked])
    return float(np.mean((1 + np.arange(len(places))) / (1 + places)))


def of_changes(
    title: str, store: Any, vectors: Matrix, embed: Callable[[list[str]], Matrix], colours: Labels, kinds: Labels
) -> Iterator[list[str]]:
    """An answer has the item's other attribute, and the one that the words name."""
    random = np.random.default_rng(1)
    centred = vectors - vectors.mean(0)
    all_words = embed(sorted({*colours, *kinds}))
    for name, changed, kept in ("colour", colours, kinds), ("class", kinds, colours):
        found: list[list[float]] = []
        while len(found) < TASKS:
            item, text = random.integers(len(vectors)), str(random.choice(np.unique(changed)))
            answers = (changed == text) & (kept == kept[item])
            if answers[item] or answers.sum() < LEAST_ANSWERS:
                continue
            (word,) = embed([text])
            by_item, by_word = centred @ centred[item], centred @ (word - all_words.mean(0))
            scores = [vectors @ (vectors[item] + weight * word) for weight in (1, 0.5, 2, 4, 8)]
            scores.append((by_item - by_item.min()) * (by_word - by_word.min()))
            orders = [np.array(store.search_id(str(item), text=text, k=len(vectors), exact=True).ids, int)]
            orders += [order[order != item] for order in np.argsort(-np.array(scores))]
            found.append([average_precision(order, answers) for order in orders])
        ours, *added, product = np.mean(found, axis=0)
        yield [
            title,
            name,
            f"{ours:.3f}",
            f"{added[0]:.3f}",
            f"{ours / added[0]:.1f}×",
            f"{max(added):.3f}",
            f"{product:.3f}",
        ]


def changed_photos(clothing: Collection, store: Any) -> Iterator[list[str]]:
    """The classes are the data set's. The colours are model-labelled, by the judge."""
    kinds = garments_of(clothing)
    colours = np.empty(len(kinds), "U6")
    for kind in set(kinds):
        scores = clothing.vectors(JUDGE)[kinds == kind] @ words(JUDGE, [f"{colour} {kind}" for colour in COLOURS]).T
        colours[kinds == kind] = np.array(COLOURS)[scores.argmax(1)]
    return of_changes("clothing", store, clothing.vectors(MODEL), lambda texts: words(MODEL, texts), colours, kinds)


def changed_texts() -> Iterator[list[str]]:
    rows = list(itertools.product(COLOURS, THINGS, FRAMES))
    texts = [frame.format(colour, thing) for colour, thing, frame in rows]
    Store.build(CACHE / "titles.wv", pyarrow.table({"text": texts}), model=TEXT_MODEL, overwrite=True, progress=False)
    store = Store.open(CACHE / "titles.wv")
    vectors = unit(np.array([store.at(str(i)).vector for i in range(len(rows))]))
    colours, kinds, _ = np.array(rows).T
    return of_changes("titles", store, vectors, lambda some: words(TEXT_MODEL, some), colours, kinds)
