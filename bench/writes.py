"""Durable writes: the last quarter of a set is added to a store of the rest, beside three embedded databases."""

import shutil

import numpy as np

from bench import database_peers, ours, targets
from bench.ours import DataSet
from bench.report import table

SINGLES = 2000


def run(data: DataSet) -> None:
    folder = data.folder / "writes"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    count = len(data.base) // 4
    np.save(folder / "base.npy", data.base[:-count])
    np.save(folder / "queries.npy", data.queries[:1])
    np.save(folder / "batches.npy", data.base[-count:])
    np.save(folder / "singles.npy", data.queries[:SINGLES])
    data.run("encode", {})  # Builds the store whose dictionary is reused.
    growing = DataSet(folder)
    ours.build(growing.store, folder / "base.npy", "--like", data.store)
    rows = []
    for name, file, batch, threads in (
        (f"{count:,} items in batches of {database_peers.BATCH:,}", "batches.npy", database_peers.BATCH, 1),
        ("Single items", "singles.npy", 1, 1),
        ("Single items from 16 threads", "singles.npy", 1, 16),
    ):
        case = f"add-{batch}-{threads}"
        growing.run("add", {case: [(folder / file, batch, threads)]}, threads=0)
        acknowledged, merged = map(float, growing.answers(case)[0])
        rows.append([name, f"{acknowledged:,.0f}", f"{merged:,.0f}", ""])
        if batch > 1:
            peers = database_peers.write_rates(data, count)
            rows[-1][-1] = ", ".join(f"{peer} {rate:,.0f}" for peer, rate in peers.items())
            targets.record(targets.WRITES, data.name, merged)
            targets.record(targets.WRITES_RATIO, data.name, merged / max(peers.values()))
    columns = ("Writes", "Acknowledged", "Until merges have ended", "Peers, with their index")
    table(f"Items written a second on `{data.name}`", columns, rows)
    shutil.rmtree(folder)
