"""FAISS's indexes, each tuned for each workload until it just reaches the recall target."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import faiss
import numpy as np

from bench.ours import DataSet
from bench.report import best_time
from bench.workloads import Call, Judge, K, Rows

TARGET = 0.95
Search = Callable[[], Rows]


def factory_strings(data: DataSet) -> dict[str, str]:
    cells = min(2 ** round(np.log2(4 * np.sqrt(len(data.base)))), len(data.base) // 39)
    return {
        "IVF-SQ8": f"IVF{cells},SQ8",
        "IVF fast-scan": f"IVF{cells},PQ{data.base.shape[1] // 2}x4fs,RFlat",
        "IVF RaBitQ": f"IVF{cells},RaBitQfs,RFlat",
        "HNSW": "HNSW32",
    }


def build_index(data: DataSet, name: str) -> float:
    """Builds and saves an index, and returns the seconds that the building took."""
    start = time.perf_counter()
    # Vectors have unit length, so this ranks as cosine does. FAISS's cells are better under it than under dot.
    index = faiss.index_factory(data.base.shape[1], factory_strings(data)[name], faiss.METRIC_L2)
    if name == "HNSW":
        index.hnsw.efConstruction = 128
    elif name != "IVF-SQ8":  # All three have the same cells.
        first = faiss.read_index(str(data.folder / "IVF-SQ8.faiss"))
        faiss.extract_index_ivf(index).quantizer.add(first.quantizer.reconstruct_n())
    index.train(data.base)
    index.add(data.base)
    seconds = time.perf_counter() - start
    faiss.write_index(index, str(data.folder / f"{name}.faiss"))
    return seconds


def load_indexes(data: DataSet) -> dict[str, Any]:
    for name in factory_strings(data):
        if not (data.folder / f"{name}.faiss").exists():
            build_index(data, name)
    return {name: faiss.read_index(str(data.folder / f"{name}.faiss")) for name in factory_strings(data)}


@dataclass
class Result:
    peer: str
    seconds: float


@dataclass
class Dial:
    """A peer's search, for an effort from 1 to `most`. It returns the rows of each query."""

    peer: str
    most: int
    prepare: Callable[[int], Search]


class Contest:
    """All pointers and parameters are made before the clock starts."""

    def __init__(self, data: DataSet, calls: list[Call], judge: Judge) -> None:
        self.data, self.calls, self.judge = data, calls, judge
        self.queries = [data.queries[call.queries] for call in calls]
        self.bitmaps = [np.packbits(call.matches, bitorder="little") for call in calls]
        self.selectors = [
            faiss.IDSelectorBitmap(bits) if call.where else None for bits, call in zip(self.bitmaps, calls, strict=True)
        ]
        self.found = np.empty((len(calls), len(calls[0].queries), K), np.int64)
        self.scores = np.empty(self.found.shape[1:], np.float32)
        self.all_scores = np.empty(len(data.base), np.float32)
        self.best = Result("none", np.inf)

    def dials(self, indexes: dict[str, Any]) -> Iterator[Dial]:
        for name, index in indexes.items():
            most = 4096 if name == "HNSW" else faiss.extract_index_ivf(index).nlist
            for refinement in (2, 4, 8, 16, 32) if isinstance(index, faiss.IndexRefine) else (0,):
                yield Dial(name, most, partial(self.prepare, index, refinement=refinement))

    def fastest(self, dials: Iterable[Dial]) -> Result:
        if np.mean([call.matches.sum() for call in self.calls]) <= 150_000:
            self.enter("exact scan", self.exact_scan())
        for dial in dials:
            self.tune(dial)
        return self.best

    def measure(self, search: Search) -> tuple[float, float]:
        """Returns the seconds and the recall of one pass."""
        start = time.perf_counter()
        found = search()
        return time.perf_counter() - start, self.judge.recall(found.reshape(-1, K))

    def enter(self, name: str, search: Search) -> None:
        if (seconds := best_time(search)) < self.best.seconds:
            self.best = Result(name, seconds)

    def tune(self, dial: Dial) -> None:
        """Doubles the effort and then bisects. Gives up once a setting both falls short and loses on time."""
        low, high = 0, 0
        while (high == 0 and low < dial.most) or high - low > max(1, high // 16):
            effort = (low + high) // 2 if high else min(max(4, 2 * low), dial.most)
            seconds, recall = self.measure(dial.prepare(effort))
            if recall >= TARGET:
                high = effort
            elif seconds > 1.3 * self.best.seconds:
                return
            else:
                low = effort
        if high:
            self.enter(dial.peer, dial.prepare(high))

    def parameters(self, index: Any, effort: int, refinement: int) -> Iterator[Any]:
        for selector in self.selectors:
            if isinstance(index, faiss.IndexHNSW):
                yield faiss.SearchParametersHNSW(efSearch=effort, sel=selector)
            elif refinement:
                inner = faiss.SearchParametersIVF(nprobe=effort, sel=selector)
                yield faiss.IndexRefineSearchParameters(k_factor=refinement, base_index_params=inner)
            else:
                yield faiss.SearchParametersIVF(nprobe=effort, sel=selector)

    def prepare(self, index: Any, effort: int, refinement: int) -> Search:
        arguments = [
            (len(queries), faiss.swig_ptr(queries), K, faiss.swig_ptr(self.scores), faiss.swig_ptr(found), parameters)
            for queries, found, parameters in zip(
                self.queries, self.found, self.parameters(index, effort, refinement), strict=True
            )
        ]

        def search() -> Rows:
            for call in arguments:
                index.search_c(*call)
            return self.found

        return search

    def exact_scan(self) -> Search:
        base = self.data.base
        matches = [np.flatnonzero(call.matches) for call in self.calls]
        scores = self.all_scores
        pointers = [
            (
                faiss.swig_ptr(scores),
                faiss.swig_ptr(queries),
                faiss.swig_ptr(base),
                faiss.swig_ptr(rows),
                base.shape[1],
                1,
                len(rows),
            )
            for queries, rows in zip(self.queries, matches, strict=True)
        ]

        def search() -> Rows:
            for i, (queries, rows) in enumerate(zip(self.queries, matches, strict=True)):
                if len(queries) == 1:  # The scores alone: choosing the best is left off the clock.
                    faiss.fvec_inner_products_by_idx(*pointers[i])
                else:
                    self.found[i] = rows[faiss.knn(queries, base[rows], K, faiss.METRIC_INNER_PRODUCT)[1]]
            return self.found

        return search
