"""Embedded databases that hold each item's vector, and its concepts as an indexed list.

A batch is durable when the call that the product offers for that has returned; each class says which. The databases are
given the concepts, which whyvec has to compute, and they store no other metadata.
"""

import importlib
import re
import shutil
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bench import targets
from bench.contest import Dial, Search
from bench.ours import DataSet, Matrix
from bench.report import best_time
from bench.workloads import Call, K

BATCH = 1_000
DEGREE, BUILD_CANDIDATES = 16, 100  # Of both HNSW graphs.
MOST_CANDIDATES = 2048


def concept_of(call: Call) -> int | None:
    if not call.where:
        return None
    if match := re.fullmatch(r"concept\((\d+)\)", call.where):
        return int(match[1])
    raise ValueError(f"expected a filter on one concept, got {call.where}")


def padded(rows: Iterable[int]) -> list[int]:
    return [*rows, *[-1] * K][:K]


def lists(codes: csr_array) -> list[list[int]]:
    return [concepts.tolist() for concepts in np.split(codes.indices, codes.indptr[1:-1])]


class Database(ABC):
    name: str
    module: str

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @abstractmethod
    def create(self, dimensions: int) -> None: ...

    @abstractmethod
    def convert(self, rows: range, vectors: Matrix, codes: csr_array) -> Any:
        """Makes a batch of the product's own objects."""

    @abstractmethod
    def commit(self, batch: Any) -> None:
        """Adds a batch durably."""

    @abstractmethod
    def finish(self) -> None:
        """Builds the indexes, and leaves everything on disk."""

    @abstractmethod
    def dials(self, data: DataSet, calls: list[Call]) -> Iterator[Dial]:
        """For single queries, under one concept at most. Requests are made before the clock starts."""


class Zvec(Database):
    """HNSW over 8-bit vectors. Durable: `insert` and then `flush`, which syncs its files."""

    name = module = "zvec"

    def create(self, dimensions: int) -> None:
        import zvec

        graph = zvec.HnswIndexParam(zvec.MetricType.IP, DEGREE, BUILD_CANDIDATES, zvec.QuantizeType.INT8)
        schema = zvec.CollectionSchema(
            "items",
            fields=zvec.FieldSchema("concepts", zvec.DataType.ARRAY_INT32, index_param=zvec.InvertIndexParam()),
            vectors=zvec.VectorSchema("vector", zvec.DataType.VECTOR_FP32, dimensions, index_param=graph),
        )
        self.collection = zvec.create_and_open(str(self.folder), schema)

    def convert(self, rows: range, vectors: Matrix, codes: csr_array) -> Any:
        from zvec import Doc

        return [
            Doc(str(row), vectors={"vector": vector}, fields={"concepts": concepts})
            for row, vector, concepts in zip(rows, vectors.tolist(), lists(codes), strict=True)
        ]

    def commit(self, batch: Any) -> None:
        if failures := [status for status in self.collection.insert(batch) if not status.ok()]:
            raise RuntimeError(f"zvec refused an item: {failures[0]}")
        self.collection.flush()

    def finish(self) -> None:
        self.collection.optimize()
        self.collection.close()

    def dials(self, data: DataSet, calls: list[Call]) -> Iterator[Dial]:
        """Uses the fast path, which returns internal ids. They follow the order of insertion, so they are the rows."""
        import zvec

        collection = zvec.open(str(self.folder), zvec.CollectionOption(read_only=True))
        filters = [None if one is None else f"concepts CONTAIN_ANY ({one})" for one in map(concept_of, calls)]

        def prepare(effort: int, refined: bool) -> Search:
            options = zvec.HnswQueryParam(ef=max(effort, K), is_using_refiner=refined)
            queries = [zvec.Query("vector", vector=data.queries[call.queries[0]], param=options) for call in calls]
            return lambda: [
                collection.query_internal_ids(query, topk=K, filter=where)
                for query, where in zip(queries, filters, strict=True)
            ]

        for refined in (False, True):
            yield Dial(self.name, MOST_CANDIDATES, partial(prepare, refined=refined))


class Qdrant(Database):
    """HNSW over 8-bit vectors, in one segment. Durable: `update` and then `flush`, which syncs its files."""

    name, module = "Qdrant Edge", "qdrant_edge"

    def create(self, dimensions: int) -> None:
        import qdrant_edge as qdrant

        config = qdrant.EdgeConfig(
            vectors=qdrant.EdgeVectorParams(dimensions, qdrant.Distance.Dot),
            hnsw_config=qdrant.HnswIndexConfig(DEGREE, BUILD_CANDIDATES, full_scan_threshold=10_000),
            quantization_config=qdrant.ScalarQuantizationConfig(qdrant.ScalarType.Int8),
            optimizers=qdrant.EdgeOptimizersConfig(default_segment_number=1),
        )
        self.shard = qdrant.EdgeShard.create(str(self.folder), config)
        index = qdrant.IntegerIndexParams(lookup=True, range=False)
        self.shard.update(qdrant.UpdateOperation.create_field_index("concepts", index))

    def convert(self, rows: range, vectors: Matrix, codes: csr_array) -> Any:
        from qdrant_edge import Point, UpdateOperation

        items = zip(rows, vectors.tolist(), lists(codes), strict=True)
        return UpdateOperation.upsert_points([Point(row, vector, {"concepts": ones}) for row, vector, ones in items])

    def commit(self, batch: Any) -> None:
        self.shard.update(batch)
        self.shard.flush()

    def finish(self) -> None:
        self.shard.optimize()
        self.shard.flush()
        self.shard.close()

    def dials(self, data: DataSet, calls: list[Call]) -> Iterator[Dial]:
        import qdrant_edge as qdrant

        def request(call: Call, options: Any) -> Any:
            concept, where = concept_of(call), None
            if concept is not None:
                where = qdrant.Filter(must=[qdrant.FieldCondition("concepts", qdrant.MatchValue(concept))])
            query = qdrant.Query.Nearest(data.queries[call.queries[0]].tolist())
            return qdrant.SearchRequest(query, K, filter=where, params=options, with_vector=False, with_payload=False)

        def prepare(effort: int, rescore: bool) -> Search:
            rescoring = qdrant.QuantizationSearchParams(rescore=rescore, oversampling=2 if rescore else None)
            requests = [request(call, qdrant.SearchParams(effort, quantization=rescoring)) for call in calls]
            return lambda: [padded(hit.id for hit in shard.search(one)) for one in requests]

        shard = qdrant.EdgeShard.load(str(self.folder))
        try:
            for rescore in (True, False):
                yield Dial(self.name, MOST_CANDIDATES, partial(prepare, rescore=rescore))
        finally:
            shard.close()


class LanceDB(Database):
    """IVF over 8-bit vectors. Durable: `add` commits a version of the table.

    It never syncs a file and has no call to flush, so a batch survives a crash of the process but not a power cut.
    """

    name, module = "LanceDB", "lancedb"

    def create(self, dimensions: int) -> None:
        import lancedb
        import pyarrow as pa

        columns = {"row": pa.int64(), "vector": pa.list_(pa.float32(), dimensions), "concepts": pa.list_(pa.int32())}
        self.table = lancedb.connect(self.folder).create_table("items", schema=pa.schema(columns))

    def convert(self, rows: range, vectors: Matrix, codes: csr_array) -> Any:
        import pyarrow as pa

        columns = {
            "row": np.array(rows),
            "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]),
            "concepts": pa.ListArray.from_arrays(codes.indptr, codes.indices),
        }
        return pa.table(columns)

    def commit(self, batch: Any) -> None:
        self.table.add(batch)

    def finish(self) -> None:
        from lancedb.index import IvfSq, LabelList

        with warnings.catch_warnings(action="ignore"):  # It warns about other readers of the old versions.
            self.table.optimize(cleanup_older_than=timedelta(0))
        self.table.create_index("vector", config=IvfSq(num_partitions=round(np.sqrt(len(self.table)))))
        self.table.create_index("concepts", config=LabelList())

    def dials(self, data: DataSet, calls: list[Call]) -> Iterator[Dial]:
        import lancedb

        table = lancedb.connect(self.folder).open_table("items")

        def request(call: Call, probes: int, refined: bool) -> Any:
            query = table.search(data.queries[call.queries[0]]).nprobes(probes).limit(K).select(["row", "_distance"])
            query = query.refine_factor(2) if refined else query
            return query.where(f"array_has(concepts, {concept_of(call)})") if call.where else query

        def prepare(probes: int, refined: bool) -> Search:
            requests = [request(call, probes, refined) for call in calls]
            return lambda: [padded(one.to_arrow()["row"].to_pylist()) for one in requests]

        for refined in (False, True):
            yield Dial(self.name, round(np.sqrt(len(table))), partial(prepare, refined=refined))


def available(data: DataSet) -> Iterator[Database]:
    """The databases that import, each with a scratch folder. The others are reported, with the reason."""
    for kind in (Zvec, Qdrant, LanceDB):
        try:
            importlib.import_module(kind.module)
        except ImportError as error:
            targets.absent(kind.name, data.name, f"it does not import: {error}")
        else:
            yield kind(data.work / kind.module)


def write(database: Database, data: DataSet, count: int | None = None) -> float:
    """Fills a new database with the first `count` items, and returns items a second. Conversion is off the clock."""
    base, codes = data.base[:count], data.codes
    shutil.rmtree(database.folder, ignore_errors=True)
    database.create(base.shape[1])
    seconds = 0.0
    for first in range(0, len(base), BATCH):
        last = min(first + BATCH, len(base))
        batch = database.convert(range(first, last), base[first:last], codes[first:last])
        seconds += best_time(partial(database.commit, batch), passes=1)
    return len(base) / (seconds + best_time(database.finish, passes=1))


def write_rates(data: DataSet, count: int | None = None) -> dict[str, float]:
    """Each database's items a second, in durable batches of 1,000, with the final build of its indexes."""
    rates = {}
    for database in available(data):
        rates[database.name] = write(database, data, count)
        shutil.rmtree(database.folder)
    return rates
