"""Plots recall against throughput, for one query a call."""

import os
from collections.abc import Iterable
from pathlib import Path

import faiss
from matplotlib import pyplot, rcParams

from bench import database_peers, faiss_peers, search, unfiltered_peers
from bench.contest import TARGET, Contest, Dial
from bench.ours import DataSet
from bench.report import best_time, duration, table
from bench.workloads import UNFILTERED, Judge, Workloads

WORKLOADS = (UNFILTERED, "a concept that the query has, 2%", "a concept that it lacks, 1%")
TARGETS = (0.5, 0.8, 0.9, 0.95, 0.98, 0.99)
CALLS = 200
PALETTE = (*(f"C{i}" for i in range(10)), "black", "navy", "gold", "lime")
Points = list[tuple[float, float]]  # Seconds, and recall.


def frontier(points: Points) -> Points:
    kept: Points = []
    for seconds, recall in sorted(points):
        if not kept or recall > kept[-1][1]:
            kept.append((seconds, recall))
    return kept


def sweep(contest: Contest, dials: Iterable[Dial]) -> dict[str, Points]:
    """Doubles each effort until recall 0.99, or 2 ms a query. LanceDB starts above that, and gets 30."""
    curves: dict[str, Points] = {}
    for dial in dials:
        points = curves.setdefault(dial.peer, [])
        for effort in (2**i for i in range(1, dial.most.bit_length() + 1)):
            run = dial.prepare(min(effort, dial.most))
            seconds, recall = contest.measure(run)
            points.append((min(seconds, best_time(run, 1)) if seconds < 0.5 else seconds, recall))
            if recall > 0.99 or seconds / CALLS > (0.03 if dial.peer == "LanceDB" else 0.002):
                break
    return {peer: frontier(points) for peer, points in curves.items()}


def run(data: DataSet, choice: unfiltered_peers.Choice) -> None:
    lance = database_peers.LanceDB(data.work / "lancedb")
    database_peers.write(lance, data)
    indexes, workloads = faiss_peers.load_indexes(data), Workloads(data, 1).all()
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "whyvec", "font.size": 9})
    figure, panels = pyplot.subplots(1, len(WORKLOADS), figsize=(10, 3.4), sharey=True, layout="constrained")
    colours: dict[str, str] = {}
    rows = []
    for name, panel in zip(WORKLOADS, panels, strict=True):
        calls = [workloads[name]() for _ in range(CALLS)]
        contest, searches = Contest(Judge(data, calls)), faiss_peers.Searches(data, calls)
        curves = {"whyvec": frontier([search.measure_ours(data, calls, contest.judge, 1, t) for t in TARGETS])}
        faiss.omp_set_num_threads(1)
        curves |= sweep(contest, [*searches.dials(indexes), *lance.dials(data, calls)])
        for library in choice.peers(data) if name == UNFILTERED else ():
            curves |= sweep(contest, library.dials(data, calls, 1))
        faiss.omp_set_num_threads(len(os.sched_getaffinity(0)))
        if name != UNFILTERED:
            curves["exact scan"] = [(best_time(searches.exact_scan()), 1)]
        for peer, points in curves.items():
            new = peer not in colours
            colour = colours.setdefault(peer, PALETTE[len(colours) % len(PALETTE)])
            rates, recalls = [CALLS / seconds for seconds, _ in points], [recall for _, recall in points]
            panel.semilogy(recalls, rates, ".-", color=colour, label=peer if new else None)
        panel.set(title=name, xlabel="Recall@10", xlim=(0.7, 1.005))
        panel.grid(alpha=0.3)
        seconds, recall = next((p for p in curves["LanceDB"] if p[1] >= TARGET), curves["LanceDB"][-1])
        rows.append([name, duration(seconds / CALLS), f"{recall:.3f}"])
    panels[0].set_ylabel("Queries a second")
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(Path("docs") / f"recall-{data.name}.svg", metadata={"Date": None, "Creator": None})
    table(f"LanceDB on `{data.name}`", ["Workload", "A query", "Recall"], rows)
