"""The whole build against an HNSW index alone, and its use of memory and disk."""

import subprocess
from pathlib import Path

import numpy as np

from bench import faiss_peers, ours, targets
from bench.ours import Build, DataSet
from bench.report import COLUMNS, best_time, duration, table, versus


def gigabytes(count: float) -> str:
    return f"{count / 1e9:.2f} GB"


def disk_bytes(folder: Path) -> int:
    """The space that the files take, without the holes of sparse files."""
    return sum(512 * file.stat().st_blocks for file in folder.rglob("*") if file.is_file())


def vector_bytes(build: Build) -> int:
    return int(4 * build.info["items"] * build.info["dimensions"])


def memory_budget(build: Build) -> float:
    return vector_bytes(build) / 2 + 1e9


def budget_rows(build: Build, store: Path) -> list[list[str]]:
    disk, vectors = disk_bytes(store), vector_bytes(build)
    return [
        ["Private memory", gigabytes(build.private_bytes), "budget", gigabytes(memory_budget(build)), ""],
        ["Disk", gigabytes(disk), "the float32 vectors", gigabytes(vectors), f"{disk / vectors:.2f} times as large"],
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
    hnsw = faiss_peers.build_index(data, "HNSW")
    rows = [versus(work, build.seconds, "FAISS HNSW32 alone", hnsw), *budget_rows(build, data.store)]
    targets.record(targets.BUILD, data.name, hnsw / build.seconds)
    targets.record(targets.MEMORY, data.name, build.private_bytes / memory_budget(build))
    if data.base.shape[1] == 384:
        targets.record(targets.DISK, data.name, disk_bytes(data.store) / vector_bytes(build))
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
