"""Top-10 search at recall 0.95, one query a call on one thread, and in batches on all."""

import os

import faiss
import numpy as np

from bench import faiss_peers, other_peers
from bench.ours import DataSet
from bench.report import duration, table
from bench.workloads import UNFILTERED, Call, Judge, Workloads

CORES = len(os.sched_getaffinity(0))


def measure_ours(
    data: DataSet, calls: list[Call], judge: Judge, threads: int, target: float = 0.95
) -> tuple[float, float]:
    """Returns seconds and recall."""
    lines = [(" ".join(map(str, call.queries)), call.where, 0, target) for call in calls]
    seconds = data.run("search", {"search": lines}, threads)["search"]
    return seconds, judge.recall(np.array([answer[3:] for answer in data.answers("search")], np.int64))


def compare(data: DataSet, title: str, count: int, batch: int, threads: int) -> None:
    indexes = faiss_peers.load_indexes(data)
    rows, ratios = [], []
    for name, make in Workloads(data, batch).all().items():
        calls = [make() for _ in range(count)]
        judge = Judge(data, calls)
        seconds, recall = measure_ours(data, calls, judge, threads)
        faiss.omp_set_num_threads(threads)
        contest = faiss_peers.Contest(data, calls, judge)
        peer = contest.fastest([*contest.dials(indexes), *other_peers.usearch_dials(data, calls, threads)])
        faiss.omp_set_num_threads(CORES)
        if name != UNFILTERED:
            ratios.append(peer.seconds / seconds)
        share = np.mean([call.matches.mean() for call in calls])
        ours, theirs = duration(seconds / count / batch), duration(peer.seconds / count / batch)
        rows.append([name, f"{share:.1%}", ours, f"{recall:.3f}", peer.peer, theirs, f"{peer.seconds / seconds:.1f}×"])
    rows.append(["filtered, geometric mean", "", "", "", "", "", f"{np.exp(np.mean(np.log(ratios))):.1f}×"])
    columns = ("Workload", "Matches", "whyvec", "Recall", "Fastest peer", "Its time", "Ratio")
    table(f"Search on `{data.name}`: {title}", columns, rows)


def singles(data: DataSet) -> None:
    compare(data, "one query a call, one thread", count=300, batch=1, threads=1)


def batches(data: DataSet) -> None:
    compare(data, f"batches of 50, {CORES} threads", count=10, batch=50, threads=CORES)
