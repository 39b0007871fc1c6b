"""A store in use: searches beside a writer, after much churn, and builds at scale."""

import os
import shutil

import numpy as np

from bench import building, ours, search
from bench.ours import DataSet, Matrix
from bench.report import COLUMNS, duration, table
from bench.workloads import Judge, Workloads


def blends(base: Matrix, count: int, seed: int) -> Matrix:
    """New items of the same kind: each lies between a patch and the next one of its photo."""
    random = np.random.default_rng(seed)
    rows = random.integers(len(base) - 1, size=count)
    share = random.uniform(0.2, 0.8, (count, 1)).astype(np.float32)
    mixed = share * base[rows] + (1 - share) * base[rows + 1]
    return np.asarray(mixed / np.linalg.norm(mixed, axis=1, keepdims=True), np.float32)


def churn(data: DataSet) -> None:
    """Replaces half of the items, at 2,000 a second and then flat out. A fresh build of the outcome is the peer."""
    folder = data.folder.with_name(f"{data.name}-churned")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in ("queries.npy", "meta.csv"):
        shutil.copy(data.folder / name, folder)
    replaced = np.random.default_rng(0).permutation(len(data.base))[: len(data.base) // 2]
    outcome = data.base.copy()
    outcome[replaced] = blends(data.base, len(replaced), seed=1)
    np.save(folder / "base.npy", outcome)
    del outcome
    churned = DataSet(folder)
    shutil.copytree(data.store, churned.store)
    churned.run("churn", {"churn": [(folder / "base.npy",), *((row,) for row in replaced)]})
    idle, busy, paced, flat_out = map(float, churned.answers("churn")[0])
    rows = [
        [
            f"p99 of a search beside {paced:,.0f} replacements a second",
            duration(busy),
            "idle",
            duration(idle),
            f"{busy / idle:.1f} times as long",
        ],
        ["Replacements a second, flat out, merges included", f"{flat_out:,.0f}", "", "", ""],
    ]
    cases = []
    for name, make in Workloads(churned, 1).all().items():
        if name in ("no filter", "a concept that it lacks, 1%", "none of its three strongest"):
            calls = [make() for _ in range(500)]
            cases.append((name, calls, Judge(churned, calls)))
    fresh = DataSet(folder)
    fresh.store = folder / "fresh.wv"
    fresh.build("--like", data.store)
    os.sync()
    for name, calls, judge in cases:
        turns = [[search.measure_ours(side, calls, judge, 1) for side in (churned, fresh)] for _ in range(5)]
        (seconds, recall), (fresh_seconds, fresh_recall) = map(min, zip(*turns, strict=True))
        rows.append(
            [
                f"Afterwards: {name}",
                f"{duration(seconds / len(calls))}, recall {recall:.3f}",
                "a fresh build",
                f"{duration(fresh_seconds / len(calls))}, recall {fresh_recall:.3f}",
                f"{seconds / fresh_seconds:.2f} times as long",
            ]
        )
    table(f"Replacing half of `{data.name}`", COLUMNS, rows)
    shutil.rmtree(folder)


def scale(data: DataSet) -> None:
    """Three times the set against a tenth of that, with one dictionary."""
    folder = data.folder / "scale"
    folder.mkdir(exist_ok=True)
    shards = [data.folder / "base.npy", folder / "1.npy", folder / "2.npy"]
    for seed in (1, 2):
        np.save(shards[seed], blends(data.base, len(data.base), seed))
    np.save(folder / "tenth.npy", np.concatenate([np.load(shard, mmap_mode="r")[::10] for shard in shards]))
    tenth = ours.build(folder / "store.wv", folder / "tenth.npy", "--like", data.store)
    whole = ours.build(folder / "store.wv", *shards, "--like", data.store)
    row = [
        f"Build {whole.info['items']:,} items",
        duration(whole.seconds),
        "a tenth of them",
        duration(tenth.seconds),
        f"{whole.seconds / tenth.seconds:.1f} times as long",
    ]
    table(
        f"Three times `{data.name}`, with its dictionary",
        COLUMNS,
        [row, *building.budget_rows(whole, folder / "store.wv")],
    )
    shutil.rmtree(folder)
