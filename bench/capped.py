"""Searches a store that is four times as large as the memory that the process may use, page cache included."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import building, targets
from bench.ours import DataSet
from bench.report import duration, table
from bench.workloads import UNFILTERED, Workloads

CALLS = 2000  # Their vectors must not all stay in the cache from one pass to the next.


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


def run(data: DataSet) -> None:
    workloads = Workloads(data, 1).all()
    cases = {
        name: [(call.queries[0], call.where, 0, "") for call in (workloads[name]() for _ in range(CALLS))]
        for name in (UNFILTERED, "a concept that it lacks, 1%")
    }
    free = data.run("search", cases)
    limit, program, wrapper = building.disk_bytes(data.store) // 4, data.program, data.work / "capped"
    try:
        with memory_group(limit) as group:
            procs, command = (shlex.quote(str(path)) for path in (group / "cgroup.procs", program))
            wrapper.write_text(f'#!/bin/sh -e\necho $$ >{procs}\nexec {command} "$@"\n')
            wrapper.chmod(0o700)
            evict(data.store)
            data.program = wrapper
            capped = data.run("search", cases)
    except OSError as error:
        targets.absent("the search under a memory limit", data.name, f"no control group could be made: {error}")
        return
    finally:
        data.program = program
    rows = [[name, duration(free[name] / CALLS), duration(capped[name] / CALLS)] for name in cases]
    table(f"Search on `{data.name}` within {building.gigabytes(limit)}", ("Filter", "In memory", "Limited"), rows)
