"""The whole build against an HNSW index alone, and the budgets for memory and disk."""

import subprocess
from pathlib import Path

import numpy as np

from bench import faiss_peers, ours
from bench.ours import Build, DataSet
from bench.report import COLUMNS, best_time, duration, table, versus


def gigabytes(count: float) -> str:
    return f"{count / 1e9:.2f} GB"


def budget_rows(build: Build, store: Path) -> list[list[str]]:
    items, pairs = build.info["items"], build.info["pairs"]
    raw = 4 * items * build.info["dimensions"]
    disk = sum(file.stat().st_size for file in store.rglob("*"))
    return [
        ["Private memory", gigabytes(build.private_bytes), "budget", gigabytes(raw / 2 + 1e9), ""],
        ["Disk", gigabytes(disk), "budget", gigabytes(2.5 * raw + 600 * (items + pairs)), ""],
    ]


def cold_search(store: Path) -> float:
    return best_time(
        lambda: subprocess.run(
            [ours.PROGRAMS / "whyvec", "search", store, "--id", "7"], check=True, capture_output=True
        ),
        passes=20,
    )


def run(data: DataSet) -> None:
    build = data.build()
    work = f"Build: {build.info['concepts']:,} concepts, codes, index, {build.info['pairs']:,} pairs"
    rows = [
        versus(work, build.seconds, "FAISS HNSW32 alone", faiss_peers.build_index(data, "HNSW")),
        *budget_rows(build, data.store),
    ]
    if len(data.base) > 5000:
        np.save(data.folder / "few.npy", data.base[:5000])
        ours.build(data.folder / "few.wv", data.folder / "few.npy")
        large, small = cold_search(data.store), cold_search(data.folder / "few.wv")
        rows.append(
            [
                "`whyvec search --id`, start to end",
                duration(large),
                "the same on 5,000 items",
                duration(small),
                f"{large / small:.1f} times as long",
            ]
        )
    table(f"Building `{data.name}`", COLUMNS, rows)
