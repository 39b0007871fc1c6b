"""Measures how many reasons on text have words, and how many are true. docs/text-evidence.md explains it."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from whyvec._core import Dictionary, Store

from bench.reasons.collections import COLLECTIONS, texts_of
from bench.reasons.hypernyms import Hypernyms
from bench.reasons.judge import CACHE, Judge, Matrix, embed
from bench.report import table

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
PAIRS, REASONS, SAMPLE, HELD_OUT = 300, 3, 1400, 200
RANKS = (5, 100)  # Near pairs, and distant ones.
OF_PAIRS = ("Reasons shown", "With words", "First is true", "Of three", "Two or more", "Of those shown", "Share")


def random_dictionary(vectors: Matrix, like: Any) -> Any:
    directions = np.random.default_rng(0).normal(size=(like.concepts, vectors.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    zeros = np.zeros(like.concepts)
    return Dictionary(
        vectors.shape[1], directions, zeros, directions, vectors.mean(0), active=like.active, input_length=1
    )


def stores(texts: list[str], vectors: Matrix) -> Iterator[tuple[str, Any]]:
    """A default store with the model, one that has only the vectors and the texts, and the control."""

    def build(**options: Any) -> Any:
        info = Store.build(CACHE / "s.wv", vectors, meta={"text": texts}, overwrite=True, progress=False, **options)
        return Store.open(CACHE / "s.wv"), info

    store, info = build(model=MODEL)
    yield "model", store
    yield "no model", build()[0]
    yield "random", build(model=MODEL, dictionary=random_dictionary(vectors, info), accept_poor_fit=True)[0]


def of_pairs(store: Any, texts: list[str], pairs: list[tuple[int, int]], hypernyms: Hypernyms | None) -> list[str]:
    explanations = [store.explain(str(a), str(b)) for a, b in pairs]
    shown = [[reason for reason in why.reasons if reason.importance > 0][:REASONS] for why in explanations]
    phrases = [[reason.phrase for reason in reasons] + [""] * (REASONS - len(reasons)) for reasons in shown]
    ends = [[texts[a], texts[b]] for a, b in pairs]
    judge = Judge(texts[:SAMPLE], [text for pair in ends for text in pair], sorted(set().union(*phrases) - {""}))
    true = np.array([judge.verdicts(pair, said) for pair, said in zip(ends, phrases, strict=True)])
    count = sum(map(len, shown))
    carried = sum(reason.contribution for reasons in shown for reason in reasons)
    share = carried / sum(why.score - why.baseline for why in explanations)
    worded = np.sum(np.array(phrases) != "") / count
    figures = [
        count / PAIRS,
        worded,
        true[:, 0].mean(),
        true.mean(),
        np.mean(true.sum(1) >= 2),
        true.sum() / count,
        share,
    ]
    if hypernyms:
        figures.append(np.mean([hypernyms.confirm(pair, said[0]) for pair, said in zip(ends, phrases, strict=True)]))
    return [f"{x:.2f}" for x in figures] + ([] if hypernyms else [""])


def of_names(store: Any, texts: list[str], unseen: list[str], vectors: Matrix) -> list[str]:
    """For items that the store never saw: how many names they pass, and how many of those are true of them."""
    explainer = store.explainer()
    passed = [explainer.code(vector).names for vector in vectors]
    judge = Judge(texts[:SAMPLE], unseen, sorted(set().union(*passed)))
    true = [judge.verdicts([text], [name])[0] for text, names in zip(unseen, passed, strict=True) for name in names]
    info = store.info()
    return [f"{x:.2f}" for x in (info.named / info.concepts, len(true) / len(unseen), np.mean(true or [False]))]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev reasons", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with cranfield/documents.csv, whose column `text` is read")
    parser.add_argument("--collections", nargs="+", choices=COLLECTIONS, default=list(COLLECTIONS), help="default: all")
    parser.add_argument("--no-names", action="store_true", help="leave out the test of names on held-out items")
    arguments = parser.parse_args()
    pair_rows, name_rows = [], []
    for name in arguments.collections:
        texts = texts_of(name, arguments.data)
        vectors = embed(MODEL, texts)
        scores = vectors[:PAIRS] @ vectors.T
        np.fill_diagonal(scores, np.inf)
        neighbours = np.argsort(-scores)
        hypernyms = Hypernyms() if name == "wordnet" else None
        for kind, store in stores(texts, vectors):
            for rank in RANKS:
                pairs = list(enumerate(neighbours[:, rank].tolist()))
                pair_rows.append([name, kind, f"{rank}th", *of_pairs(store, texts, pairs, hypernyms)])
        for kind, store in () if arguments.no_names else stores(texts[HELD_OUT:], vectors[HELD_OUT:]):
            name_rows.append([name, kind, *of_names(store, texts, texts[:HELD_OUT], vectors[:HELD_OUT])])
    table("Reasons on text", ("Collection", "Store", "Neighbour", *OF_PAIRS, "WordNet confirms"), pair_rows)
    table("Names on held-out items", ("Collection", "Store", "Concepts named", "Names an item", "True"), name_rows)


main()
