"""Top-10 search at recall 0.95, one query a call on one thread, and in batches on all."""

import os
from statistics import geometric_mean

import faiss
import numpy as np

from bench import faiss_peers, targets
from bench.contest import Contest, Result
from bench.ours import DataSet
from bench.report import duration, table
from bench.unfiltered_peers import Choice
from bench.workloads import UNFILTERED, Call, Judge, Workloads

CORES = len(os.sched_getaffinity(0))
FAR_BEHIND = 3  # A peer that is this many times slower than the leader is not tuned to the end.


def measure_ours(
    data: DataSet, calls: list[Call], judge: Judge, threads: int, target: float = 0.95
) -> tuple[float, float]:
    """Returns seconds and recall."""
    lines = [(" ".join(map(str, call.queries)), call.where, 0, target) for call in calls]
    seconds = data.run("search", {"search": lines}, threads)["search"]
    return seconds, judge.recall(np.array([answer[3:] for answer in data.answers("search")], np.int64))


def unfiltered_results(
    data: DataSet, choice: Choice, calls: list[Call], judge: Judge, threads: int, first: Result
) -> dict[str, Result]:
    """Each library's best, starting from FAISS's. One index is in memory at a time."""
    results = {"faiss": first}
    for peer in choice.peers(data):
        contest = Contest(judge, FAR_BEHIND * min(result.seconds for result in results.values()))
        results[peer.name] = contest.fastest(peer.dials(data, calls, threads))
    return results


def unfiltered_table(title: str, results: dict[str, Result], ours: float, queries: int) -> None:
    rows = [
        [name, "", f"over {duration(result.seconds / queries)}", ""]
        if result.peer == "none"
        else [name, result.peer, duration(result.seconds / queries), f"{result.seconds / ours:.1f}×"]
        for name, result in results.items()
    ]
    table(title, ("Peer", "Method", "Its time", "Ratio"), rows)


def compare(data: DataSet, choice: Choice, mode: str, count: int, batch: int, threads: int) -> None:
    indexes = faiss_peers.load_indexes(data)
    title = f"on `{data.name}`: {mode}, {threads} thread{'s' * (threads > 1)}"
    rows, ratios = [], []
    for name, make in Workloads(data, batch).all().items():
        calls = [make() for _ in range(count)]
        judge = Judge(data, calls)
        seconds, recall = measure_ours(data, calls, judge, threads)
        faiss.omp_set_num_threads(threads)
        contest = Contest(judge)
        faiss_peers.Searches(data, calls).compete(contest, indexes)
        faiss.omp_set_num_threads(CORES)
        peer = contest.best
        results = unfiltered_results(data, choice, calls, judge, threads, peer) if name == UNFILTERED else {}
        # A machine's speed drifts, and the peers get the best of many passes, so whyvec runs before and after them.
        seconds = min(seconds, measure_ours(data, calls, judge, threads)[0])
        if name == UNFILTERED:
            unfiltered_table(f"Each peer without a filter {title}", results, seconds, count * batch)
            peer = min(results.values(), key=lambda result: result.seconds)
            targets.record(targets.UNFILTERED, data.name, peer.seconds / seconds, mode)
        else:
            ratios.append(peer.seconds / seconds)
            targets.record(targets.FILTERED_EACH, data.name, ratios[-1], f"{name}; {mode}")
        targets.record(targets.RECALL, data.name, recall, f"{name}; {mode}")
        share = np.mean([call.matches.mean() for call in calls])
        ours, theirs = duration(seconds / count / batch), duration(peer.seconds / count / batch)
        rows.append([name, f"{share:.1%}", ours, f"{recall:.3f}", peer.peer, theirs, f"{peer.seconds / seconds:.1f}×"])
    mean = geometric_mean(ratios)
    targets.record(targets.FILTERED_MEAN, data.name, mean, mode)
    rows.append(["filtered, geometric mean", "", "", "", "", "", f"{mean:.1f}×"])
    table(f"Search {title}", ("Workload", "Matches", "whyvec", "Recall", "Fastest peer", "Its time", "Ratio"), rows)


def singles(data: DataSet, choice: Choice) -> None:
    compare(data, choice, "one query a call", count=300, batch=1, threads=1)


def batches(data: DataSet, choice: Choice) -> None:
    compare(data, choice, "batches of 50", count=10, batch=50, threads=CORES)
