"""Search workloads. Each call has its own filter, as text for whyvec and as ready matches for the peers."""

import csv
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt

from bench.ours import DataSet

Mask = npt.NDArray[np.bool_]
Rows = npt.NDArray[np.int64]
K = 10
UNFILTERED = "no filter"


@dataclass
class Call:
    queries: Rows
    where: str
    matches: Mask


class Workloads:
    def __init__(self, data: DataSet, batch: int) -> None:
        self.data = data
        self.batch = batch
        self.random = np.random.default_rng(0)
        self.by_concept = data.codes.tocsc()
        self.query_codes = data.sparse("codes", "queries").toarray()
        self.frequency = np.diff(self.by_concept.indptr) / len(data.base)
        with (data.folder / "meta.csv").open() as file:
            self.numbers = np.array([int(row["number"]) for row in csv.DictReader(file)])
        self.sorted_numbers = np.sort(self.numbers)

    def all(self) -> dict[str, Callable[[], Call]]:
        return {
            UNFILTERED: lambda: Call(self.pick(), "", np.ones(len(self.numbers), bool)),
            "a concept that the query has, 2%": lambda: self.one_concept(0.02, has=True),
            "a concept that it lacks, 0.1%": lambda: self.one_concept(0.001, has=False),
            "a concept that it lacks, 1%": lambda: self.one_concept(0.01, has=False),
            "a concept that it lacks, 10%": lambda: self.one_concept(0.1, has=False),
            "two concepts": self.two_concepts,
            "none of its three strongest": self.without_strongest,
            "a concept above a threshold": self.threshold,
            "a concept and a metadata range": self.concept_and_range,
            "a metadata range, 5%": lambda: Call(self.pick(), *self.number_range(0.05)),
        }

    def pick(self, among: Mask | None = None) -> Rows:
        pool = np.arange(len(self.query_codes)) if among is None or not among.any() else np.flatnonzero(among)
        return self.random.choice(pool, self.batch, replace=len(pool) < self.batch)

    def concept(self, share: float) -> int:
        """One of the 30 concepts whose frequency is nearest to `share`, and that enough items have."""
        distance = np.abs(np.log(np.maximum(self.frequency, 1e-9) / share)) + 99 * (
            self.frequency * len(self.numbers) < K
        )
        return int(self.random.choice(np.argsort(distance)[:30]))

    def activations(self, concept: int) -> npt.NDArray[np.float32]:
        return np.asarray(self.by_concept[:, [concept]].toarray().ravel(), np.float32)

    def number_range(self, share: float) -> tuple[str, Mask]:
        first = self.random.integers(int((1 - share) * len(self.numbers)))
        low, high = self.sorted_numbers[[first, first + int(share * len(self.numbers))]]
        return f"number >= {low} AND number <= {high}", (self.numbers >= low) & (self.numbers <= high)

    def one_concept(self, share: float, has: bool) -> Call:
        concept = self.concept(share)
        return Call(
            self.pick((self.query_codes[:, concept] > 0) == has), f"concept({concept})", self.activations(concept) > 0
        )

    def two_concepts(self) -> Call:
        while True:
            a, b = self.concept(0.08), self.concept(0.08)
            matches = (self.activations(a) > 0) & (self.activations(b) > 0)
            if a != b and matches.sum() >= K:
                return Call(self.pick(), f"concept({a}) AND concept({b})", matches)

    def without_strongest(self) -> Call:
        """A batch is a query and those most like it, under its filter."""
        query = self.pick()[0]
        strongest = np.argsort(-self.query_codes[query])[:3]
        alike = np.argsort(-(self.data.queries @ self.data.queries[query]))[: self.batch]
        matches = sum(self.activations(concept) for concept in strongest) == 0
        return Call(alike, " AND ".join(f"NOT concept({concept})" for concept in strongest), np.asarray(matches))

    def threshold(self) -> Call:
        concept = self.concept(0.02)
        activations = self.activations(concept)
        bound = np.float32(np.median(activations[activations > 0]))
        return Call(self.pick(), f"concept({concept}) > {bound}", activations > bound)

    def concept_and_range(self) -> Call:
        while True:
            concept = self.concept(0.05)
            where, matches = self.number_range(0.2)
            matches &= self.activations(concept) > 0
            if matches.sum() >= K:
                return Call(self.pick(), f"concept({concept}) AND {where}", matches)


class Judge:
    """Recall@10 against NumPy's exhaustive search. A hit that ties with the tenth counts."""

    def __init__(self, data: DataSet, calls: list[Call]) -> None:
        self.base = data.base
        self.queries = data.queries[np.concatenate([call.queries for call in calls])]
        self.masks = [call.matches for call in calls for _ in call.queries]
        self.tenth = np.empty(len(self.queries))
        for first in range(0, len(self.queries), 100):
            for i, scores in enumerate(self.queries[first : first + 100] @ data.base.T, first):
                self.tenth[i] = np.partition(scores[self.masks[i]], -K)[-K]

    def recall(self, found: Rows) -> float:
        scores = np.einsum("qkd,qd->qk", self.base[found], self.queries)
        passes = np.array([mask[rows] for mask, rows in zip(self.masks, found, strict=True)])
        return float(((found >= 0) & passes & (scores >= self.tenth[:, None] - 1e-6)).mean())
