"""Measures what an item costs in shards on Ray."""

import shutil
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench import datasets
from bench.local_ray import local_ray
from bench.ours import DataSet
from bench.report import best_time, duration, table

QUERIES = 1000
SHARDS = 4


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
    with local_ray():
        shards(data)


if __name__ == "__main__":
    main()
