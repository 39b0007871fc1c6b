"""Measures a call from Python beside the same call from C++, and what an item costs in shards on Ray."""

import shutil
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from whyvec._core import Store

from bench import datasets
from bench.local_ray import local_ray
from bench.ours import DataSet, Matrix
from bench.report import best_time, duration, table

QUERIES = 1000
TURNS = 5
SHARDS = 4
NARROW = "concept(7) > p99"


def search_each(store: Store, queries: list[Matrix], where: str) -> None:
    search = store.search if queries[0].ndim == 1 else store.search_batch
    for query in queries:
        search(query, where=where)


def calls(data: DataSet) -> None:
    rows = []
    for name, size, where in (("One, among few items", 1, NARROW), ("One", 1, ""), ("Batches of 50", 50, "")):
        starts = range(0, QUERIES, size)
        lines = [[" ".join(map(str, range(i, i + size))), where, 0, ""] for i in starts]
        queries = [data.queries[i : i + size].squeeze() for i in starts]
        native = python = np.inf
        for _ in range(TURNS):
            native = min(native, data.run("search", {"calls": lines})["calls"])
            with Store.open(data.store, threads=1) as store:
                python = min(python, best_time(partial(search_each, store, queries, where), 5))
        rows.append([name, *(f"{seconds / QUERIES * 1e6:.1f} µs" for seconds in (native, python))])
    table("A query, on one thread", ["Calls", "C++", "Python"], rows)


def shards(data: DataSet) -> None:
    import whyvec.ray

    folder = data.work / "stack"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "parts").mkdir(parents=True)
    for i, part in enumerate(np.array_split(np.arange(len(data.base)), SHARDS)):
        vectors = pa.FixedSizeListArray.from_arrays(data.base[part].ravel(), data.base.shape[1])
        pq.write_table(pa.table({"id": part.astype(str), "vector": vectors}), folder / f"parts/{i}.parquet")
    start = time.time()
    whyvec.ray.build(folder / "shards", folder / "parts", shards=SHARDS, like=data.store)
    end = time.time()
    between = max(path.stat().st_mtime for path in folder.glob("shards/items-*"))
    rows = []
    for kind, seconds in (("items", between - start), ("pairs", end - between)):
        size = sum(file.stat().st_size for file in folder.glob(f"shards/{kind}-*/**/*") if file.is_file())
        rows.append([kind, duration(seconds / len(data.base)), f"{size / len(data.base):,.0f}"])
    table(f"An item of {len(data.base):,} in {SHARDS} shards", ["Stores", "Building", "Bytes"], rows)
    with whyvec.ray.open(folder / "shards", threads=1) as cluster:
        queries = data.queries[:QUERIES]
        one = best_time(lambda: [cluster.search(query) for query in queries[:100]]) / 100
        batch = best_time(lambda: cluster.search_batch(queries)) / QUERIES
    table("A query to the shards", ["One a call", f"Batches of {QUERIES:,}"], [[duration(one), duration(batch)]])


def main() -> None:
    data = DataSet(datasets.prepare("text", Path(".cache/data"), Path()))
    calls(data)
    with local_ray():
        shards(data)


if __name__ == "__main__":
    main()
