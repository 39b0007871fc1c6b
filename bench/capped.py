"""Searches a store that is four times as large as the memory that the process may use, page cache included."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import building, ours, targets
from bench.ours import DataSet
from bench.report import duration, table

TIMED = 4096


@contextmanager
def memory_group(limit: int) -> Iterator[Path]:
    """A new control group within this process's own, in version 1 or 2."""
    groups = dict(line.split(":")[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    first = "memory" in groups
    group = Path(f"/sys/fs/cgroup/memory{groups['memory']}" if first else f"/sys/fs/cgroup{groups['']}") / "whyvec"
    group.mkdir()
    try:
        (group / ("memory.limit_in_bytes" if first else "memory.max")).write_text(str(limit))
        yield group
    finally:
        group.rmdir()


def evict(store: Path) -> None:
    """Pages that are cached already would not count against the limit."""
    for path in filter(Path.is_file, store.rglob("*")):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def search_seconds(data: DataSet, group: Path | None) -> float:
    """Each query is asked once, so that its vectors are not cached. All but the last only warm the store up."""
    join = ["sh", "-ec", 'echo $$ >"$0"; exec "$@"', str(group / "cgroup.procs")] if group else []
    search = [ours.PROGRAMS / "whyvec", "search", data.store, "--vectors", data.folder / "queries.npy"]
    options = ["--reasons", "0", "--threads", "1", "--json"]
    with subprocess.Popen([*join, *map(str, search), *options], stdout=subprocess.PIPE) as process:
        times = [time.perf_counter() for _ in process.stdout or ()]
    if process.returncode != 0:
        raise SystemExit("the search failed")
    return (times[-1] - times[-1 - TIMED]) / TIMED


def run(data: DataSet) -> None:
    if not data.store.exists():
        data.build()
    ours.command("verify", data.store)  # Reads the whole store into the cache.
    free, limit = search_seconds(data, None), building.disk_bytes(data.store) // 4
    try:
        with memory_group(limit) as group:
            evict(data.store)
            capped = search_seconds(data, group)
    except OSError as error:
        targets.absent("the search under a memory limit", data.name, f"no control group could be made: {error}")
        return
    columns = ("In memory", f"Within {building.gigabytes(limit)}")
    table(f"An unfiltered search of `{data.name}`", columns, [[duration(free), duration(capped)]])
