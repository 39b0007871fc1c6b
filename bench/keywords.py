"""The quality and the speed of keyword and hybrid search, beside LanceDB's."""

import argparse
import csv
import re
import shutil
import sysconfig
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, HnswSq
from whyvec._core import Encoder, Store

from bench.report import best_time, duration, table
from demo.wordnet import MODEL, folder

WORK = Path(".cache/keywords")
WEIGHTS = (1 / 3, 2 / 3, 1, 4 / 3, 2, 3)
type Search = Callable[[int], Sequence[str]]


@dataclass
class Task:
    name: str
    collection: str
    texts: dict[str, str]  # By id.
    queries: list[str]
    relevant: list[set[str]]

    def store(self, passages: bool = False) -> Any:
        path = WORK / f"{self.collection}{'-passages' * passages}.wv"
        if not path.exists():
            WORK.mkdir(parents=True, exist_ok=True)
            Store.build(path, pa.table({"id": [*self.texts], "text": [*self.texts.values()]}), passages=passages)
        return Store.open(path, threads=1)

    def ndcg(self, search: Search) -> str:
        gains = 1 / np.log2(np.arange(10) + 2)
        scores = [
            sum(gain for gain, id in zip(gains, search(i), strict=False) if id in wanted) / gains[: len(wanted)].sum()
            for i, wanted in enumerate(self.relevant)
        ]
        return f"{np.mean(scores):.3f}"


def cranfield(data: Path) -> Task:
    def rows(name: str) -> list[dict[str, str]]:
        with (data / f"cranfield/{name}.csv").open(newline="") as file:
            return list(csv.DictReader(file))

    relevant = defaultdict(set)
    for row in rows("judgements"):
        if int(row["relevance"]) > 0:
            relevant[row["query"]].add(row["document"])
    texts = {row["id"]: row["text"] for row in rows("documents") if row["text"].strip()}
    queries = rows("queries")
    return Task("Cranfield", "cranfield", texts, [q["text"] for q in queries], [relevant[q["id"]] for q in queries])


def wordnet() -> Iterator[Task]:
    """A noun's word, or its definition, should find the noun and its kinds."""
    texts, kinds = {}, defaultdict(set)
    for line in (folder() / "data.noun").read_text().splitlines():
        if not line.startswith(" "):
            head, gloss = line.split("|", 1)
            texts[head[:8]] = f"{head.split()[4].replace('_', ' ')}: {gloss.split('"')[0].strip('; ')}"
            for parent in re.findall(r" @i? (\d{8}) n", head):
                kinds[parent].add(head[:8])
    asked = np.random.default_rng(0).permutation([id for id in kinds if 3 <= len(kinds[id]) <= 30])[:400]
    for part, name in enumerate(("WordNet, by word", "WordNet, by definition")):
        queries = [texts[id].split(": ", 1)[part] for id in asked]
        yield Task(name, "wordnet", texts, queries, [kinds[id] | {id} for id in asked])


def docstrings() -> Task:
    """The first paragraph of a docstring of PyTorch should find the rest."""
    rests: dict[str, str] = {}
    for file in sorted(Path(sysconfig.get_path("purelib"), "torch").rglob("*.py")):
        for text in re.findall(r'"""(.*?)"""', file.read_text(errors="ignore"), re.S):
            first, rest = (" ".join(part.split()) for part in text.strip().split(">>>")[0].partition("\n\n")[::2])
            if 30 < len(first) < 140 and len(rest) > 400:
                rests.setdefault(rest[:900], first)
    pairs = np.random.default_rng(0).permutation(list({first: rest for rest, first in rests.items()}.items()))[:1200]
    texts = {str(i): str(rest) for i, (_, rest) in enumerate(pairs)}
    return Task("Docstrings", "docstrings", texts, [str(q) for q, _ in pairs[:500]], [{str(i)} for i in range(500)])


def ours(store: Any, task: Task, vectors: Any, **options: Any) -> Search:
    return lambda i: list(store.search(vectors[i], query_text=task.queries[i], **options).ids)


def lance_table(store: Any) -> Any:
    items = list(store.items())
    flat = pa.array(np.concatenate([item.vector for item in items]))
    columns = {"id": [item.id for item in items], "text": [item.meta["text"] for item in items]}
    shutil.rmtree(WORK / "lance", ignore_errors=True)
    rows = pa.table(columns | {"vector": pa.FixedSizeListArray.from_arrays(flat, store.dimensions())})
    peer = lancedb.connect(WORK / "lance").create_table("items", rows)
    peer.create_index("text", config=FTS())
    return peer


def theirs(peer: Any, task: Task, vectors: Any, mode: str) -> Search:
    def search(i: int) -> list[str]:
        text = re.sub(r"\W+", " ", task.queries[i])
        if mode == "keyword":
            query = peer.search(text, query_type="fts")
        else:
            query = peer.search(query_type="hybrid").vector(vectors[i]).text(text).distance_type("cosine")
        return list(query.limit(10).to_arrow()["id"].to_pylist())

    return search


def seconds_each(search: Search, count: int) -> float:
    return best_time(lambda: [search(i) for i in range(count)]) / count


def speeds(task: Task, store: Any, peer: Any, vectors: Any) -> Iterator[list[str]]:
    """The peer gets the faster of an exact scan and an HNSW index with SQ8 codes."""
    count = 50
    peers = {mode: seconds_each(theirs(peer, task, vectors, mode), count) for mode in ("keyword", "hybrid")}
    peer.create_index("vector", config=HnswSq(distance_type="cosine"))
    peers["hybrid"] = min(peers["hybrid"], seconds_each(theirs(peer, task, vectors, "hybrid"), count))
    for mode, other in peers.items():
        plain, explained, exact = (
            partial(ours, store, task, vectors, mode=mode)(**more) for more in ({}, {"reasons": 3}, {"exact": True})
        )
        recall = np.mean([len({*plain(i)} & {*exact(i)}) / len(exact(i)) for i in range(count) if exact(i)])
        own, why = seconds_each(plain, count), seconds_each(explained, count)
        figures = [duration(own), f"{recall:.3f}", duration(why), duration(other), f"{other / own:.0f}×"]
        yield [f"{task.name}, {len(task.texts):,} texts", mode, *figures]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev keywords", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with cranfield/")
    quality, weights = [], []
    times: list[list[str]] = []
    for task in [cranfield(parser.parse_args().data), *wordnet(), docstrings()]:
        store = task.store()
        vectors = np.array(Encoder(MODEL).embed_queries(task.queries))
        peer = lance_table(store)
        modes = [task.ndcg(ours(store, task, vectors, mode=mode)) for mode in ("vector", "keyword", "hybrid")]
        is_long = task.collection == "cranfield"
        split = task.ndcg(ours(task.store(passages=True), task, vectors, mode="hybrid")) if is_long else ""
        quality.append([task.name, *modes, split, task.ndcg(theirs(peer, task, vectors, "hybrid"))])
        weights.append(
            [task.name, *(task.ndcg(ours(store, task, vectors, mode="hybrid", keyword_weight=w)) for w in WEIGHTS)]
        )
        time.sleep(1)  # The peer's threads settle.
        times += speeds(task, store, peer, vectors) if task.collection != "docstrings" else []
    table("nDCG@10", ("Task", "Vector", "Keyword", "Hybrid", "Hybrid, with passages", "LanceDB's hybrid"), quality)
    table("By --keyword-weight", ("Task", *(f"{weight:.2f}" for weight in WEIGHTS)), weights)
    table("One query", ("Task", "Mode", "whyvec", "Recall", "With reasons", "LanceDB", "Ratio"), times)


main()
