"""USearch, whose Python API takes no filter, and LanceDB, which filters by concept itself."""

from collections.abc import Iterator

import lancedb
import numpy as np
import pyarrow as pa
from usearch.index import Index

from bench.faiss_peers import Dial, Search
from bench.ours import DataSet
from bench.workloads import Call, K, Rows


def usearch_dials(data: DataSet, calls: list[Call], threads: int) -> Iterator[Dial]:
    if calls[0].where:
        return
    file = data.folder / "f16.usearch"
    if not file.exists():
        built = Index(ndim=data.base.shape[1], metric="ip", dtype="f16")
        built.add(np.arange(len(data.base)), data.base)
        built.save(file)
    index = Index.restore(file)
    queries = [data.queries[call.queries] for call in calls]

    def prepare(effort: int) -> Search:
        index.expansion_search = effort
        return lambda: np.array([index.search(batch, K, threads=threads).keys for batch in queries], np.int64)

    yield Dial("USearch", 4096, prepare)


def lancedb_dial(data: DataSet, calls: list[Call]) -> Dial:
    """For single queries, under one concept at most."""
    database, cells = lancedb.connect(data.work / "lance"), round(np.sqrt(len(data.base)))
    if not (data.work / "lance/items.lance").exists():
        columns = {
            "row": np.arange(len(data.base)),
            "vector": pa.FixedSizeListArray.from_arrays(data.base.ravel(), data.base.shape[1]),
            "concepts": pa.ListArray.from_arrays(data.codes.indptr, data.codes.indices),
        }
        made = database.create_table("items", pa.table(columns))
        made.create_index("vector", config=lancedb.index.IvfSq(num_partitions=cells))
        made.create_index("concepts", config=lancedb.index.LabelList())
    table = database.open_table("items")

    def rows_of(call: Call, probes: int) -> Rows:
        query = table.search(data.queries[call.queries[0]]).nprobes(probes).limit(K).select(["row", "_distance"])
        if call.where:
            query = query.where(call.where.replace("concept(", "array_has(concepts, "))
        rows = query.to_arrow()["row"].to_numpy()
        return np.pad(rows, (0, K - len(rows)), constant_values=-1)

    return Dial("LanceDB", cells, lambda probes: lambda: np.array([rows_of(call, probes) for call in calls]))
