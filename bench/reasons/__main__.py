"""Measures how many reasons on text have words, and how many are true. docs/evidence.md explains it."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from whyvec._core import Dictionary, Store

from bench.reasons.collections import COLLECTIONS, texts_of
from bench.reasons.judge import CACHE, Judge, Matrix, embed
from bench.report import table

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PAIRS, REASONS, SAMPLE = 300, 3, 1400
RANKS = (5, 100)  # Near pairs, and distant ones.
COLUMNS = (
    "Collection",
    "Concepts",
    "Neighbour",
    "With words",
    "First is true",
    "Of three, true",
    "Two or more true",
    "Share",
)


def random_dictionary(vectors: Matrix, like: Any) -> Any:
    directions = np.random.default_rng(0).normal(size=(like.concepts, vectors.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    zeros = np.zeros(like.concepts)
    return Dictionary(
        vectors.shape[1], directions, zeros, directions, vectors.mean(0), active=like.active, input_length=1
    )


def stores(texts: list[str], vectors: Matrix) -> Iterator[tuple[str, Any]]:
    """The default store, and the control. Both learn their names from the texts' words."""

    def build(kind: str, **options: Any) -> Any:
        path = CACHE / f"{kind}.wv"
        Store.build(path, vectors, meta={"text": texts}, overwrite=True, progress=False, **options)
        store = Store.open(path, write=True)
        store.learn_names(words=["text"])
        return store

    with build("learned") as learned:
        yield "learned", learned
        control = random_dictionary(vectors, learned.info())
    with build("random", dictionary=control, accept_poor_fit=True) as random:
        yield "random", random


def figures(store: Any, texts: list[str], pairs: list[tuple[int, int]]) -> list[str]:
    explanations = [store.explain(str(a), str(b)) for a, b in pairs]
    shown = [[reason for reason in why.reasons if reason.importance > 0][:REASONS] for why in explanations]
    phrases = [[reason.name or "" for reason in reasons] + [""] * (REASONS - len(reasons)) for reasons in shown]
    judge = Judge(texts[:SAMPLE], [texts[row] for pair in pairs for row in pair], sorted(set().union(*phrases) - {""}))
    true = np.array([judge.verdicts([texts[a], texts[b]], said) for (a, b), said in zip(pairs, phrases, strict=True)])
    carried = sum(reason.contribution for reasons in shown for reason in reasons)
    share = carried / sum(why.score - why.baseline for why in explanations)
    worded = np.mean(np.array(phrases) != "")
    return [f"{x:.2f}" for x in (worded, true[:, 0].mean(), true.mean(), np.mean(true.sum(1) >= 2), share)]


def rows(name: str, data: Path) -> Iterator[list[str]]:
    texts = texts_of(name, data)
    vectors = embed(MODEL, texts)
    scores = vectors[:PAIRS] @ vectors.T
    np.fill_diagonal(scores, np.inf)
    neighbours = np.argsort(-scores)
    for kind, store in stores(texts, vectors):
        for rank in RANKS:
            yield [name, kind, f"{rank}th", *figures(store, texts, list(enumerate(neighbours[:, rank].tolist())))]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev reasons", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with cranfield/documents.csv, whose column `text` is read")
    parser.add_argument("--collections", nargs="+", choices=COLLECTIONS, default=list(COLLECTIONS), help="default: all")
    arguments = parser.parse_args()
    table("Reasons on text", COLUMNS, [row for name in arguments.collections for row in rows(name, arguments.data)])


main()
