"""Keywords, pages, facets and writes by filter at each size, and through each interface, beside their floors."""

import argparse
import csv
import http.client
import itertools
import json
import os
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from whyvec._core import Store

from bench import datasets
from bench.ours import PROGRAMS, DataSet
from bench.report import best_time, duration, table
from bench.served import served
from bench.survey import whyvec

NOUNS = Path(".cache/demo")
VECTOR, CODE, RECORD = 4 * 384, 32 * 6, 200  # Bytes.
FRESH = itertools.count()  # Each write takes items that no other has.


@dataclass
class Operation:
    name: str  # As programs/text_survey.cc knows it.
    call: str
    options: dict[str, Any] = field(default_factory=dict)
    where: str = ""
    ids: int = 0
    calls: int = 50

    @property
    def writes(self) -> bool:
        return self.call in ("update", "remove")


OPERATIONS = {
    "Keyword search, four words": Operation("keyword", "search", {"mode": "keyword"}),
    "Hybrid search": Operation("hybrid", "search", {"mode": "hybrid"}),
    "Hybrid search with reasons": Operation("explained", "search", {"mode": "hybrid", "reasons": 3}),
    "The fifth page": Operation("page", "search", {"offset": 40}),
    "Diverse hits": Operation("diverse", "search", {"diverse": 0.5}),
    "Like three, unlike one": Operation("examples", "search", ids=3),
    "Search under `MATCHES`": Operation("matches", "search", where="text MATCHES 'small bird'"),
    "Search among 100 bound ids": Operation("bound", "search", where="id IN :ids", ids=100),
    "List by a `LIKE` prefix": Operation("like", "list", where="text LIKE 'water%'"),
    "List by `ILIKE` anywhere": Operation("ilike", "list", where="text ILIKE '%Small Bird%'", calls=3),
    "List in a field's order": Operation("ordered", "list", {"order_by": "number"}, "label = 'plant'", calls=5),
    "Get 100 items": Operation("get", "get", ids=100, calls=10),
    "Facets of 500 hits": Operation("about", "facets", {"k": 500}, calls=20),
    "Facets of a fifth of the store": Operation("facets", "facets", where="label = 'plant'", calls=3),
    "Duplicates among 5,000 items": Operation("duplicates", "duplicates", where="number < 5000", calls=1),
    "Update 10 items by filter": Operation("update", "update", calls=7),
    "Remove 10 items by filter": Operation("remove", "remove", calls=7),
}


class Collection(DataSet):
    """Each item blends two of WordNet's nouns, and has both definitions. Queries are the start of a definition."""

    def __init__(self, items: int) -> None:
        folder = Path(f".cache/data/text-survey-{items}")
        with (NOUNS / "nouns.csv").open(newline="") as file:
            nouns = list(csv.DictReader(file))
        first, second = np.random.default_rng(0).integers(len(nouns), size=(2, items + 100))
        if not (folder / "base.npy").exists():
            vectors = np.load(NOUNS / "nouns.npy")
            datasets.save(folder, vectors[first[:items]] + vectors[second[:items]] / 2, vectors[first[items:]], [])
            with (folder / "meta.csv").open("w", newline="") as file:
                rows = enumerate(zip(first[:items], second, strict=False))
                described = (
                    (nouns[a]["kind"], i, f"{nouns[a]['definition']}; {nouns[b]['definition']}") for i, (a, b) in rows
                )
                csv.writer(file).writerows(itertools.chain([("label", "number", "text")], described))
        super().__init__(folder)
        self.texts = [" ".join(nouns[i]["definition"].split()[:4]) for i in first[items:]]
        self.build("--keywords", "text")

    def requests(self, op: Operation) -> Iterator[dict[str, Any]]:
        """The parameters of each call, as HTTP names them."""
        for i in range(op.calls):
            ids = [str(100 + (i * 131 + j * 7) % 2000) for j in range(op.ids)]
            asked = op.options | ({"where": op.where} if op.where else {})
            if op.writes:
                start = 2500 + 10 * (next(FRESH) % 240)
                asked["where"] = f"number BETWEEN {start} AND {start + 9}"
            if op.call == "search":
                asked = {"reasons": 0} | asked | ({"text": self.texts[i]} if "mode" in asked else {})
            if op.name == "about" or (op.call == "search" and op.name != "examples"):
                asked["vector"] = self.queries[i]
            more: dict[str, dict[str, Any]] = {
                "examples": {"like": ids, "unlike": [str(i)]},
                "bound": {"params": {"ids": ids}},
                "get": {"ids": ids},
                "update": {"set": {"seen": True}},
            }
            yield asked | more.get(op.name, {})


def seconds_of(op: Operation, calls: list[Callable[[], object]]) -> float:
    if op.writes:
        return statistics.median(best_time(call, 1) for call in calls)
    return best_time(lambda: [call() for call in calls], 2) / len(calls)


def in_cpp(data: Collection, op: Operation) -> float:
    lines = []
    for i, asked in enumerate(data.requests(op)):
        ids = asked.get("like") or asked.get("params", asked).get("ids", [])
        lines.append((op.name, i, asked.get("text", ""), asked.get("where", ""), ",".join(ids)))
    seconds = data.run("text_survey", {"case": lines})
    return seconds["case"] / op.calls if seconds else statistics.median(float(s[0]) for s in data.answers("case"))


def in_python(data: Collection, op: Operation) -> float:
    with Store.open(data.store, write=op.writes) as store:

        def call(asked: dict[str, Any]) -> Callable[[], object]:
            first = [asked.pop(name) for name in ("vector", "ids") if name in asked]
            return partial(getattr(store, op.call), *first, **asked)

        return seconds_of(op, list(map(call, data.requests(op))))


def over_http(data: Collection, op: Operation) -> float:
    bodies = [json.dumps(asked, default=lambda v: v.astype(float).round(7).tolist()) for asked in data.requests(op)]
    with served(PROGRAMS / "whyvec", data.store, *["--write"] * op.writes) as server:
        connection = http.client.HTTPConnection("127.0.0.1", server.port)

        def call(body: str) -> None:
            connection.request("POST", f"/api/{op.call}", body.encode())
            answer = connection.getresponse()
            if (text := answer.read()) and answer.status != 200:
                raise RuntimeError(text.decode())

        seconds = seconds_of(op, [partial(call, body) for body in bodies])
        connection.close()
    return seconds


def by_command(data: Collection, op: Operation) -> float:
    asked = next(data.requests(op))
    line = ["search" if op.call == "list" else op.call, data.store, *asked.pop("ids", [])]
    line += ["--id", "0"] * (asked.pop("vector", None) is not None)
    for name, value in asked.items():
        flag = {"k": "-k", "params": "--param"}.get(name, f"--{name.replace('_', '-')}")
        values = value if isinstance(value, list) else [json.dumps(value) if isinstance(value, dict) else value]
        line += [word for one in values for word in (flag, one)]
    return seconds_of(op, [partial(whyvec, *line)])


def floor_of(data: Collection, op: Operation) -> float:
    """For a write, one synced append. Otherwise one thread's time to stream the bytes that the answer is made from."""
    if op.writes:
        with open(os.open(data.work / "synced", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_DSYNC), "wb", 0) as file:
            return statistics.median(best_time(lambda: file.write(data.queries[:10]), 1) for _ in range(20))
    store = Store.open(data.store)
    postings = 6 * np.mean([store.search(text=text, mode="keyword").plan.most_matches for text in data.texts[:50]])
    scanned = 56 * np.mean([store.search(query).plan.rows_scanned for query in data.queries[:50]])  # Binary codes.
    items, hit = len(data.base), VECTOR + RECORD
    needed = {
        "keyword": postings + 10 * RECORD,
        "hybrid": postings + scanned + 10 * hit,
        "explained": postings + scanned + 10 * (hit + 32 * VECTOR),
        "page": scanned + 50 * hit,
        "diverse": scanned + 50 * hit,
        "examples": scanned + 14 * hit,
        "matches": 4 * sum(store.list(where=f"text MATCHES '{word}'").matches for word in ("small", "bird")) + 10 * hit,
        "bound": 100 * hit,
        "like": 10 * RECORD + items / 8,
        "ilike": (data.folder / "meta.csv").stat().st_size,
        "ordered": 8 * items / 5,
        "get": 100 * (hit + CODE),
        "about": scanned + 500 * (hit + CODE),
        "facets": items / 5 * CODE,
        "duplicates": 5000 * (VECTOR + 500 * 56),
    }
    return float(needed[op.name] * best_time(data.base.max) / data.base.nbytes)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev survey text", description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[5000, 1_000_000], help="5,000 or more")
    for items in parser.parse_args().items:
        data = Collection(items)
        ways = (in_cpp, in_python, over_http, by_command, floor_of)
        rows = ([name, *(duration(way(data, op)) for way in ways)] for name, op in OPERATIONS.items())
        table(f"{items:,} texts", ["Operation", "C++", "Python", "HTTP", "Command", "Floor"], rows)


if __name__ == "__main__":
    main()
