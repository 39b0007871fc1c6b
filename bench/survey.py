"""Each operation at each size, and through each interface, beside its floor."""

import argparse
import http.client
import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from whyvec._core import Store

from bench import datasets
from bench.ours import PROGRAMS, DataSet, Matrix
from bench.report import best_time, duration, table
from bench.served import served

CALLS, BATCH = 200, 100
HEAVY = f"number IN ({', '.join(map(str, range(1, 3900, 13)))}) AND label != 'hat' OR number < 5 AND label IS NOT NULL"


@dataclass
class Operation:
    kind: str
    where: str = ""
    k: int = 10
    reasons: int = 0
    threads: int = 1
    calls: int = CALLS

    @property
    def writes(self) -> bool:
        return self.kind in ("put", "remove")

    def ids(self, i: int) -> tuple[str, str]:
        """Neighbouring patches, or an item of the survey's own."""
        return (f"new-{i}", "") if self.writes else (str(i * 23), str(i * 23 + 1))


OPERATIONS = {
    "Open": Operation("open", calls=3),
    "Search": Operation("search"),
    "Search, k = 1,000": Operation("search", k=1000, calls=30),
    "Search with reasons": Operation("search", reasons=3),
    "Search under 300 values and 3 more terms": Operation("search", HEAVY),
    "100 searches, one thread": Operation("batch", calls=1),
    "100 searches, all threads": Operation("batch", threads=len(os.sched_getaffinity(0)), calls=1),
    "List and count": Operation("list", "number > 3", calls=10),
    "Get": Operation("get"),
    "Explain a pair": Operation("explain"),
    "Exemplars": Operation("exemplars", calls=50),
    "Put one item": Operation("put", calls=50),
    "Remove one": Operation("remove", calls=50),
}


def reshaped(rows: Matrix, dimensions: int) -> Matrix:
    """Fewer dimensions are principal components. More come from the next rows, which are the next patches."""
    if dimensions <= rows.shape[1]:
        return rows @ np.linalg.eigh(rows[::50].T @ rows[::50])[1][:, -dimensions:]
    return np.hstack([np.roll(rows, -i, 0)[:, : dimensions - 384 * i] for i in range(3)])


def variant(data: DataSet, items: int, dimensions: int) -> DataSet:
    """The last photos are left out, and give the queries."""
    folder = data.folder.with_name(f"survey-{items}-{dimensions}")
    if not (folder / "base.npy").exists():
        rows = data.base if dimensions == data.base.shape[1] else reshaped(data.base, dimensions)
        items = min(items, len(rows) - 2100)
        meta = [line.split(",") for line in (data.folder / "meta.csv").read_text().splitlines()[1 : items + 1]]
        datasets.save(folder, rows[:items], np.random.default_rng(0).permutation(rows[-1800:]), meta)
    return DataSet(folder)


def median_time(call: Callable[[int], object], operation: Operation, most: int = CALLS) -> float:
    passes = 1 if operation.writes else 2
    times = [[best_time(partial(call, i), 1) for i in range(min(most, operation.calls))] for _ in range(passes)]
    return statistics.median(times[-1]) if operation.writes else min(map(statistics.mean, times))


def in_cpp(data: DataSet, op: Operation) -> float:
    lines = [(op.kind, i, *op.ids(i), op.where, op.k, op.reasons) for i in range(op.calls)]
    seconds = data.run("survey", {"case": lines}, op.threads)
    return (
        statistics.median(float(line[0]) for line in data.answers("case")) if op.writes else seconds["case"] / op.calls
    )


def in_python(data: DataSet, op: Operation) -> float:
    with Store.open(data.store, write=op.writes, threads=op.threads) as store:
        calls: dict[str, Callable[[int], object]] = {
            "open": lambda i: Store.open(data.store).close(),
            "search": lambda i: store.search(data.queries[i], k=op.k, where=op.where, reasons=op.reasons),
            "batch": lambda i: store.search_batch(data.queries[:BATCH], progress=False),
            "list": lambda i: store.list(where=op.where),
            "get": lambda i: store.get(op.ids(i)[0]),
            "explain": lambda i: store.explain(*op.ids(i)),
            "exemplars": lambda i: store.exemplars(*op.ids(i)),
            "put": lambda i: store.add(data.queries[i : i + 1], ids=[op.ids(i)[0]], progress=False),
            "remove": lambda i: store.remove([op.ids(i)[0]]),
        }
        return median_time(calls[op.kind], op)


def over_http(data: DataSet, op: Operation) -> float | None:
    def request(i: int) -> tuple[str, Any]:
        (a, b), vector = op.ids(i), data.queries[i].astype(float).round(7).tolist()
        return {
            "search": ("search", {"vector": vector, "k": op.k, "where": op.where, "reasons": op.reasons}),
            "list": ("list", {"where": op.where}),
            "get": ("get", {"id": a}),
            "put": ("write", [{"op": "put", "id": a, "vector": vector}]),
            "remove": ("write", [{"op": "remove", "id": a}]),
        }.get(op.kind, (op.kind, {"a": a, "b": b}))

    if op.kind in ("open", "batch"):
        return None
    requests = [(f"/api/{path}", json.dumps(body).encode()) for path, body in map(request, range(op.calls))]
    with served(PROGRAMS / "whyvec", data.store, *["--write"] * op.writes) as server:
        connection = http.client.HTTPConnection("127.0.0.1", server.port)

        def call(i: int) -> None:
            connection.request("POST", *requests[i])
            answer = connection.getresponse()
            if (body := answer.read()) and answer.status != 200:
                raise RuntimeError(body.decode())

        seconds = median_time(call, op)
        connection.close()
        return seconds


def whyvec(*arguments: object) -> None:
    subprocess.run([PROGRAMS / "whyvec", *map(str, arguments), "--json"], check=True, capture_output=True)


def by_command(data: DataSet, op: Operation) -> float:
    np.save(data.work / "asked.npy", data.queries[: BATCH if op.kind == "batch" else 1])
    for i in range(5):
        (data.work / f"{i}.jsonl").write_text(json.dumps({"id": op.ids(i)[0], "vector": data.queries[i].tolist()}))
    searching = ["search", "--vectors", data.work / "asked.npy", "-k", op.k, "--reasons", op.reasons]

    def call(i: int) -> None:
        commands: dict[str, list[Any]] = {
            "open": ["info"],
            "search": searching + ["--where", op.where] * bool(op.where),
            "batch": [*searching, "--threads", op.threads],
            "list": ["search", "--where", op.where],
            "get": ["get", op.ids(i)[0]],
            "put": ["add", data.work / f"{i}.jsonl"],
            "remove": ["remove", op.ids(i)[0]],
        }
        name, *rest = commands.get(op.kind, [op.kind, *op.ids(i)])
        whyvec(name, data.store, *rest)

    return median_time(call, op, 5)


def floor_of(data: DataSet, op: Operation) -> float:
    """For a write, one synced append. Otherwise one thread's time to stream the bytes that any method must read."""
    if op.writes:
        with open(os.open(data.work / "synced", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_DSYNC), "wb", 0) as file:
            return median_time(lambda i: file.write(data.queries[i]), op)
    vector, code = 4 * data.base.shape[1], 32 * 6
    pair = 2 * (vector + code) + 32 * vector  # With one item's directions.
    needed = {
        "open": 4096 * 2 * vector,  # The dictionary.
        "search": op.k * (pair if op.reasons else vector),
        "batch": BATCH * op.k * vector / op.threads,
        "list": len(data.base) / 8,
        "get": vector + code,
        "explain": pair,
        "exemplars": 11 * pair,
    }
    return float(needed[op.kind] * best_time(data.base.max) / data.base.nbytes)


def export_row(data: DataSet) -> list[str]:
    folder: Path = data.work / "export"
    seconds = best_time(lambda: whyvec("export", data.store, folder), 1)
    copying = best_time(lambda: shutil.copytree(folder, folder / "copy"), 1) + best_time(os.sync, 1)
    shutil.rmtree(folder)
    return ["Export", "", "", "", duration(seconds), duration(copying)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev survey", description=__doc__)
    parser.add_argument("photos", type=Path, help="as for ./dev bench")
    parser.add_argument("--items", type=int, nargs="+", default=[5000, 1_000_000])
    parser.add_argument("--dimensions", type=int, nargs="+", choices=(128, 384, 1024), default=[128, 384, 1024])
    arguments = parser.parse_args()
    patches = DataSet(datasets.prepare("patches", Path(".cache/data"), arguments.photos))
    in_all: dict[str, list[str]] = {name: [] for name in OPERATIONS}
    sizes = [(items, dimensions) for items in arguments.items for dimensions in arguments.dimensions]
    for items, dimensions in sizes:
        data = variant(patches, items, dimensions)
        for name, op in OPERATIONS.items():
            in_all[name].append(duration(in_cpp(data, op)))
        if dimensions != patches.base.shape[1]:
            continue
        ways = (in_python, over_http, by_command, floor_of)
        by_way = [[way(data, op) for op in OPERATIONS.values()] for way in ways]
        rows = [
            [name, in_all[name][-1], *(duration(seconds) if seconds else "" for seconds in times)]
            for name, *times in zip(OPERATIONS, *by_way, strict=True)
        ]
        columns = ["Operation", "C++", "Python", "HTTP", "Command", "Floor"]
        table(f"{items:,} × {dimensions}", columns, [*rows, export_row(data)])
    columns = ["In C++", *(f"{items:,} × {dimensions:,}" for items, dimensions in sizes)]
    table("At each size", columns, [[name, *times] for name, times in in_all.items()])


if __name__ == "__main__":
    main()
