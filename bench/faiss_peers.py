"""FAISS's indexes and its exact scan, which are given each filter's matches ready-made."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from bench import index_cache
from bench.contest import Contest, Dial, Search
from bench.ours import DataSet
from bench.report import best_time
from bench.workloads import Call, K, Rows

# The likeliest winners come first, so that tuning can drop the others early.
METHODS = ("IVF fast-scan", "HNSW", "IVF RaBitQ", "IVF-SQ8")
REFINEMENTS = (8, 4, 2, 16, 32, 64)

FEW_MATCHES, MANY_MATCHES = 5_000, 150_000


def factory_strings(data: DataSet) -> dict[str, str]:
    cells = min(2 ** round(np.log2(4 * np.sqrt(len(data.base)))), len(data.base) // 39)
    return {
        "IVF-SQ8": f"IVF{cells},SQ8",
        "IVF fast-scan": f"IVF{cells},PQ{data.base.shape[1] // 2}x4fs,RFlat",
        "IVF RaBitQ": f"IVF{cells},RaBitQfs,RFlat",
        "HNSW": "HNSW32",
    }


def index_path(data: DataSet, name: str) -> Path:
    return data.folder / f"{name}.faiss"


def build_index(data: DataSet, name: str) -> float:
    """Builds and saves an index, and returns the seconds that the building took."""
    start = time.perf_counter()
    # Vectors have unit length, so this ranks as cosine does. FAISS's cells are better under it than under dot.
    index = faiss.index_factory(data.base.shape[1], factory_strings(data)[name], faiss.METRIC_L2)
    if name == "HNSW":
        index.hnsw.efConstruction = 128
    elif name != "IVF-SQ8":  # All three have the same cells.
        first = faiss.read_index(str(index_path(data, "IVF-SQ8")))
        faiss.extract_index_ivf(index).quantizer.add(first.quantizer.reconstruct_n())
    index.train(data.base)
    index.add(data.base)
    seconds = time.perf_counter() - start
    index_cache.save(index_path(data, name), lambda path: faiss.write_index(index, str(path)))
    return seconds


def load_indexes(data: DataSet) -> dict[str, Any]:
    """Builds those that are missing."""
    for name in factory_strings(data):
        if not index_path(data, name).exists():
            build_index(data, name)
    return {name: faiss.read_index(str(index_path(data, name))) for name in METHODS}


class Searches:
    """FAISS's searches for some calls. All pointers and parameters are made before the clock starts."""

    def __init__(self, data: DataSet, calls: list[Call]) -> None:
        self.data, self.calls = data, calls
        self.queries = [data.queries[call.queries] for call in calls]
        self.bitmaps = [np.packbits(call.matches, bitorder="little") for call in calls]
        self.selectors = [
            faiss.IDSelectorBitmap(bits) if call.where else None for bits, call in zip(self.bitmaps, calls, strict=True)
        ]
        self.found = np.empty((len(calls), len(calls[0].queries), K), np.int64)
        self.scores = np.empty(self.found.shape[1:], np.float32)
        self.all_scores = np.empty(len(data.base), np.float32)

    def dials(self, indexes: dict[str, Any]) -> Iterator[Dial]:
        for name, index in indexes.items():
            most = 4096 if name == "HNSW" else faiss.extract_index_ivf(index).nlist
            for refinement in REFINEMENTS if isinstance(index, faiss.IndexRefine) else (0,):
                yield Dial(name, most, partial(self.prepare, index, refinement=refinement))

    def compete(self, contest: Contest, indexes: dict[str, Any]) -> None:
        """The exact scan goes first where it is likely to win. Elsewhere it runs only if a sample comes near."""
        matches = np.array([np.count_nonzero(call.matches) for call in self.calls])
        if matches.mean() <= FEW_MATCHES:
            contest.enter("exact scan", self.exact_scan())
        contest.fastest(self.dials(indexes))
        if FEW_MATCHES < matches.mean() <= MANY_MATCHES:
            sample = max(1, len(self.calls) // 30)
            seconds = best_time(Searches(self.data, self.calls[:sample]).exact_scan(), 2)
            if seconds * matches.sum() / matches[:sample].sum() < 2 * contest.best.seconds:
                contest.enter("exact scan", self.exact_scan())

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
                    items = base if len(rows) == len(base) else base[rows]
                    self.found[i] = rows[faiss.knn(queries, items, K, faiss.METRIC_INNER_PRODUCT)[1]]
            return self.found

        return search
