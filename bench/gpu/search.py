"""Batches in which each query has its own filter, against FAISS with over-fetching and masked PyTorch."""

from collections.abc import Iterator

import numpy as np
import torch

from bench.gpu import card
from bench.ours import DataSet
from bench.report import duration, table
from bench.workloads import UNFILTERED, Call, K, Workloads

TARGET = 0.95
CHUNK = 256


class Batch:
    """The calls' queries, shuffled. whyvec gets each filter as text, and the peers as a mask on the card."""

    def __init__(self, data: DataSet, base: torch.Tensor, calls: list[Call]) -> None:
        numbers = np.concatenate([call.queries for call in calls])
        order = np.random.default_rng(0).permutation(len(numbers))
        owners = order // len(calls[0].queries)
        self.lines = [(number, calls[owner].where) for number, owner in zip(numbers[order], owners, strict=True)]
        self.base = base
        self.queries = torch.from_numpy(data.queries[numbers[order]]).to(card.DEVICE)
        self.owners = torch.from_numpy(owners).to(card.DEVICE)
        self.fails = torch.from_numpy(~np.stack([call.matches for call in calls])).to(card.DEVICE)
        self.tenth = torch.cat([best.values[:, -1] for best in self.masked(base)])

    def masked(self, base: torch.Tensor) -> Iterator[torch.return_types.topk]:
        for queries, owners in zip(self.queries.split(CHUNK), self.owners.split(CHUNK), strict=True):
            yield (queries.to(base.dtype) @ base.T).masked_fill_(self.fails[owners], -2).topk(K)

    def recall(self, found: torch.Tensor) -> float:
        """Of the first K rows in each line that pass its filter. A hit that ties with the tenth counts."""
        found = found.to(card.DEVICE).long()
        fails = (found < 0) | self.fails[self.owners[:, None], found]
        first = fails.byte().argsort(dim=1, stable=True)[:, :K]
        scores = (self.base[found.gather(1, first)] * self.queries[:, None]).sum(2)
        return float((~fails.gather(1, first) & (scores >= self.tenth[:, None] - 1e-6)).float().mean())


def faiss_times(data: DataSet, case: str, batch: Batch) -> Iterator[tuple[float, str]]:
    """Those that reach the target. Applying the filter is left off the clock."""
    for seconds, k, probes in data.answers(case):
        found = np.fromfile(data.work / f"{case}.{k}.{probes}", np.int32).reshape(-1, int(k))
        if batch.recall(torch.from_numpy(found)) >= TARGET:
            yield float(seconds), f"FAISS {'flat' if probes == '0' else f'IVF-SQ8, {probes} probes'}, top {k}"


def torch_time(batch: Batch, half: torch.Tensor) -> float:
    return card.seconds(lambda: torch.cat([best.indices for best in batch.masked(half)]).cpu())


def run(data: DataSet, size: int) -> dict[str, Batch]:
    base = torch.from_numpy(data.base).to(card.DEVICE)
    half = base.to(card.HALF)
    workloads = Workloads(data, 64).all()
    batches = {name: Batch(data, base, [make() for _ in range(size // 64)]) for name, make in workloads.items()}
    cases = {str(i): batch.lines for i, batch in enumerate(batches.values())}
    on_cpu = data.run("search-each", cases, 0)
    ours = data.run("search-each", cases, 0, "cuda")
    found = {case: np.array([answer[3:] for answer in data.answers(case)], np.int64) for case in cases}
    data.run("over-fetch", cases, 0, "cuda")
    rows, ratios = [], []
    for case, (name, batch) in zip(cases, batches.items(), strict=True):
        theirs, peer = min((torch_time(batch, half), "masked PyTorch"), *faiss_times(data, case, batch), (np.inf, ""))
        if name != UNFILTERED:
            ratios.append(theirs / ours[case])
        recall = batch.recall(torch.from_numpy(found[case]))
        mine, cpu, other = (duration(seconds / size) for seconds in (ours[case], on_cpu[case], theirs))
        rows.append([name, mine, f"{recall:.3f}", cpu, peer, other, f"{theirs / ours[case]:.1f}×"])
    rows.append(["filtered, geometric mean", "", "", "", "", "", f"{np.exp(np.mean(np.log(ratios))):.1f}×"])
    columns = ("Workload", "whyvec", "Recall", "On the CPU", "Fastest peer", "Its time", "Ratio")
    table(f"Batches of {size:,} on {card.name()}; times are for one query", columns, rows)
    return batches
