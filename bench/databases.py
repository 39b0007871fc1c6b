"""whyvec beside embedded databases: single searches, disk, and their rates of durable writes."""

import shutil

from bench import database_peers, search
from bench.building import disk_bytes
from bench.contest import Contest
from bench.ours import DataSet
from bench.report import duration, table
from bench.workloads import UNFILTERED, Judge, Workloads

WORKLOADS = (UNFILTERED, "a concept that the query has, 2%", "a concept that it lacks, 1%")
CALLS = 50


def run(data: DataSet) -> None:
    """whyvec searches on one thread. The databases use as many as they like."""
    workloads = Workloads(data, 1).all()
    cases = [[workloads[name]() for _ in range(CALLS)] for name in WORKLOADS]
    judges = [Judge(data, calls) for calls in cases]
    ours = [search.measure_ours(data, calls, judge, 1) for calls, judge in zip(cases, judges, strict=True)]
    times = [f"{duration(seconds / CALLS)}, recall {recall:.3f}" for seconds, recall in ours]
    rows = [["whyvec", *times, f"{disk_bytes(data.store) / data.base.nbytes:.2f}", ""]]
    for database in database_peers.available(data):
        rate = database_peers.write(database, data)
        disk, times = disk_bytes(database.folder) / data.base.nbytes, []
        for calls, judge, (seconds, _) in zip(cases, judges, ours, strict=True):
            best = Contest(judge).fastest(database.dials(data, calls))
            reached = f"{duration(best.seconds / CALLS)}, {best.seconds / seconds:.1f}×"
            times.append("does not reach the recall" if best.peer == "none" else reached)
        rows.append([database.name, *times, f"{disk:.2f}", f"{rate:,.0f}"])
        shutil.rmtree(database.folder)
    columns = ("Database", *WORKLOADS, "Disk over the vectors", "Durable writes a second")
    table(f"Embedded databases on `{data.name}`, one query a call", columns, rows)
