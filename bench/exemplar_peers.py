"""Other ways to find the pairs whose explanations agree most. All get explanation vectors at unit length."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import seismic
from scipy.sparse import csr_array

from bench.report import best_time
from bench.workloads import K, Rows

Propose = Callable[[], Sequence[Sequence[int]]]  # Candidate pairs, for each query.
DEPTHS = (20, 40, 80, 160, 320)  # Of candidates. Some drop out, since no item may repeat.


def scipy_seconds(pairs: csr_array, queries: csr_array) -> float:
    """The faster of a scan by rows and one over the query's columns."""
    by_column, asked = pairs.tocsc(), [queries[[i]] for i in range(10)]
    rows = best_time(lambda: [np.argpartition(pairs @ query.toarray()[0], -K) for query in asked], passes=1)
    columns = best_time(lambda: [np.argpartition(by_column[:, query.indices] @ query.data, -K) for query in asked])
    return min(rows, columns) / len(asked)


def split_signs(rows: csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    numbers, values = (2 * rows.indices + (rows.data < 0)).astype(np.int32), np.abs(rows.data)
    return ((numbers[first:end], values[first:end]) for first, end in itertools.pairwise(rows.indptr))


class Seismic:
    name = "Seismic"

    def __init__(self, pairs: csr_array, folder: Path) -> None:
        saved, source = folder / "pairs.index.seismic", folder / "pairs.bin"
        if not saved.exists():
            with source.open("wb") as file:
                file.write(np.uint32(pairs.shape[0]).tobytes())
                for numbers, values in split_signs(pairs):
                    file.write(np.uint32(len(numbers)).tobytes() + numbers.tobytes() + values.tobytes())
            seismic.SeismicIndexRaw.build(str(source), n_postings=3000).save(str(saved))
            source.unlink()
        self.index = seismic.SeismicIndexRaw.load(str(saved))

    def settings(self, queries: csr_array) -> Iterator[list[Propose]]:
        asked = list(split_signs(queries))

        def propose(depth: int, cut: int, factor: float) -> list[list[int]]:
            return [[pair for _, pair in self.index.search(*q, depth, cut, factor, 0, True)] for q in asked]

        for depth, factor in itertools.product(DEPTHS, (1.0, 0.8, 0.6)):
            yield [partial(propose, depth, cut, factor) for cut in (1, 2, 3, 4, 6, 8, 12, 20)]


class Projections:
    name = "FAISS on projections"

    def __init__(self, pairs: csr_array, folder: Path) -> None:
        self.matrix = np.random.default_rng(0).standard_normal((pairs.shape[1], 256), np.float32)
        saved = folder / "pairs.faiss"
        if not saved.exists():
            points = self.project(pairs)
            index = faiss.index_factory(256, f"IVF{int(2 * np.sqrt(len(points)))},PQ128x4fs")
            index.cp.max_points_per_centroid = 64
            index.train(points)
            index.add(points)
            faiss.write_index(index, str(saved))
        self.index = faiss.read_index(str(saved))

    def project(self, rows: csr_array) -> np.ndarray:
        points: np.ndarray = rows @ self.matrix
        faiss.normalize_L2(points)
        return points

    def settings(self, queries: csr_array) -> Iterator[list[Propose]]:
        points = self.project(queries)

        def propose(depth: int, probes: int) -> list[list[int]]:
            self.index.nprobe = probes
            return [self.index.search(point[None], depth)[1][0] for point in points]

        for depth in (*DEPTHS, 640, 1280):
            yield [partial(propose, depth, 2**i) for i in range(9)]


def choose(candidates: Rows, agreements: np.ndarray, ends: Rows, query: Rows) -> list[float]:
    """The agreements of the best candidates in which no item repeats."""
    taken = set(query)
    chosen: list[float] = []
    for i in np.argsort(-agreements):
        if len(chosen) < K and taken.isdisjoint(ends[candidates[i]]):
            taken.update(ends[candidates[i]])
            chosen.append(agreements[i])
    return chosen


def tune(
    settings: Iterator[list[Propose]], recall_of: Callable[[Sequence[Sequence[int]]], float]
) -> tuple[float, float]:
    """Returns the seconds and the recall of the fastest setting that reaches 0.95, or else of the most exact."""
    tried = []
    for rising in settings:
        for propose in rising:
            start = time.perf_counter()
            candidates = propose()
            seconds, recall = time.perf_counter() - start, recall_of(candidates)
            tried.append((best_time(propose) if recall >= 0.95 else seconds, recall))
            if recall >= 0.95 or any(other < seconds and reached >= 0.95 for other, reached in tried):
                break
    return min(tried, key=lambda one: (-min(one[1], 0.95), one[0]))
