import os
import shutil
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
import whyvec as wv
from whyvec import ray as sharded

RANDOM = np.random.default_rng(0)
DIRECTIONS = RANDOM.normal(size=(80, 32))


def planted(count):
    picked = DIRECTIONS[RANDOM.integers(80, size=(count, 3))] * RANDOM.uniform(0.5, 1.5, (count, 3, 1))
    return (picked.sum(1) + RANDOM.normal(0, 0.2, (count, 32))).astype(np.float32)


def write_parts(folder, vectors, count, ids=True):
    Path(folder).mkdir()
    for i, rows in enumerate(np.array_split(np.arange(len(vectors)), count)):
        columns = {"id": [f"v{row}" for row in rows]} if ids else {}
        pq.write_table(pa.table(columns | {"vector": list(vectors[rows]), "n": rows % 50}), f"{folder}/{i}.parquet")


def kill_a_builder(folder, killed):
    """The process that holds a half-built shard's files open."""
    deadline = time.monotonic() + 100
    while not killed and time.monotonic() < deadline:
        for worker in (
            p for p in ray._private.worker._global_node.all_processes["raylet"] for p in children_of(p.process.pid)
        ):
            if any(f"{folder}/items-" in file.path and "building" in file.path for file in worker.open_files()):
                os.kill(worker.pid, signal.SIGKILL)
                killed.append(worker.pid)
                return
        time.sleep(0.01)


def children_of(pid):
    import psutil  # Ray brings it.

    return [
        child
        for child in psutil.Process(pid).children(recursive=True)
        if "build_items" in child.name() + "".join(child.cmdline())
    ]


@pytest.mark.usefixtures("cluster")
def test_four_shards_answer_as_one_store_though_a_worker_is_killed(whyvec):
    write_parts("parts", planted(12_000), 6)
    killed = []
    killer = threading.Thread(target=kill_a_builder, args=(Path("shards").absolute(), killed))
    killer.start()
    sharded.build("shards", "parts", shards=4, sample=3000, concepts=96, active=3)
    killer.join()
    assert killed
    wv.Store.build("one.wv", "parts", like="shards/sample.wv", pairs=5)
    one = wv.Store.open("one.wv")
    queries = planted(200)
    with sharded.open("shards", timeout=60) as shards:
        assert shards.items() == 12_000
        for where in ("", "concept(5) OR n < 10"):
            truth = one.search_batch(queries, where=where, exact=True)
            assert [r.ids for r in shards.search_batch(queries, where=where, exact=True)] == [r.ids for r in truth]
            found = shards.search_batch(queries, where=where)
            assert np.mean([len(set(a.ids) & set(b.ids)) for a, b in zip(found, truth, strict=True)]) >= 9.5
        ours, theirs = (store.explain_group("n = 7", against="n > 40") for store in (shards, one))
        assert {r.number: r.importance for r in ours.reasons} == pytest.approx(
            {r.number: r.importance for r in theirs.reasons}, abs=1e-6
        )
        a, b = one.neighbour_pairs()[0]
        assert shards.exemplars(a, b)[0].agreement == pytest.approx(one.exemplars(a, b)[0].agreement, abs=0.01)

        ray.kill(shards.actors[1], no_restart=False)
        assert shards.list().matches == 12_000
        ray.kill(shards.actors[2])
        with pytest.raises(wv.IoError, match="shard 2 does not answer"):
            shards.search(queries[0])
    shutil.rmtree("shards/items-00003.wv")
    with pytest.raises(wv.IoError, match="shard 3 does not answer"):
        sharded.open("shards")


@pytest.mark.usefixtures("cluster")
def test_shards_without_ids_are_refused(whyvec):
    write_parts("parts", planted(200), 2, ids=False)
    with pytest.raises(wv.InvalidInputError, match="give the files a column id"):
        sharded.build("shards", "parts", shards=2)
    with pytest.raises(FileNotFoundError, match="no finished build"):
        sharded.open("shards")
