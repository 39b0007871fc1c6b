"""Runs whyvec's side: the command line for builds, and programs/ for the rest."""

import json
import shutil
import subprocess
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import scipy.sparse

PROGRAMS = Path("build/bin")
Matrix = npt.NDArray[np.float32]
Lines = Iterable[Sequence[object]]


def command(*arguments: object) -> dict[str, Any]:
    """Runs whyvec, and returns the last line of its JSON."""
    output = subprocess.run(
        [PROGRAMS / "whyvec", *map(str, arguments), "--json"], check=True, stdout=subprocess.PIPE
    ).stdout
    result: dict[str, Any] = json.loads(output.splitlines()[-1])
    return result


@dataclass
class Build:
    seconds: float
    private_bytes: int  # The most that the process held, mapped files aside.
    info: dict[str, Any]


def build(store: Path, *arguments: object) -> Build:
    shutil.rmtree(store, ignore_errors=True)
    start, most = time.perf_counter(), 0
    with subprocess.Popen(
        [PROGRAMS / "whyvec", "build", store, *map(str, arguments), "--json"], stdout=subprocess.PIPE
    ) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("RssAnon:")[2].split()
            most = max(most, int(status[0]) * 1024 if status else 0)
            time.sleep(0.05)
        return Build(time.perf_counter() - start, most, json.loads(process.communicate()[0]))


class DataSet:
    """A benchmark set with its store."""

    def __init__(self, folder: Path, program: Path = PROGRAMS / "whyvec_bench") -> None:
        self.program = program
        self.folder = folder
        self.name = folder.name
        self.store = folder / "store.wv"
        self.work = folder / "work"
        self.base: Matrix = np.load(folder / "base.npy")
        self.queries: Matrix = np.load(folder / "queries.npy")

    def build(self, *arguments: object) -> Build:
        shutil.rmtree(self.work, ignore_errors=True)
        return build(self.store, self.folder / "base.npy", "--meta", self.folder / "meta.csv", *arguments)

    def run(self, task: str, cases: Mapping[str, Lines], threads: int = 1, device: str = "cpu") -> dict[str, float]:
        """Returns the seconds of each case's best pass. The device "timed" is cuda, with each kernel timed."""
        if not self.store.exists() and task not in ("build", "basis"):
            self.build()
        shutil.rmtree(self.work / "cases", ignore_errors=True)
        (self.work / "cases").mkdir(parents=True)
        for name, lines in cases.items():
            (self.work / "cases" / f"{name}.tsv").write_text(
                "".join("\t".join(map(str, line)) + "\n" for line in lines)
            )
        arguments = [
            task,
            self.store,
            self.folder / "queries.npy",
            self.work,
            threads,
            device,
            "--benchmark_format=json",
        ]
        done = subprocess.run([self.program, *map(str, arguments)], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise SystemExit(done.stderr)
        seconds: dict[str, float] = {}
        for result in json.loads(done.stdout or "{}").get("benchmarks", []):
            if result["run_type"] == "iteration":
                name = result["name"].split("/")[0]
                seconds[name] = min(result["real_time"], seconds.get(name, np.inf))
        return seconds

    def answers(self, case: str) -> list[list[str]]:
        return [line.split() for line in (self.work / f"{case}.txt").read_text().splitlines()]

    def dumped(self, task: str, name: str, kind: npt.DTypeLike) -> npt.NDArray[Any]:
        if not (self.work / name).exists():
            self.run(task, {})
        return np.fromfile(self.work / name, kind)

    def sparse(self, task: str, stem: str) -> scipy.sparse.csr_array:
        parts = (("values", np.float32), ("columns", np.int32), ("starts", np.int64))
        values, columns, starts = (self.dumped(task, f"{stem}.{part}", kind) for part, kind in parts)
        return scipy.sparse.csr_array(
            (values, columns, starts.astype(np.int32)), (len(starts) - 1, len(self.directions))
        )

    @cached_property
    def directions(self) -> Matrix:
        return self.dumped("codes", "directions", np.float32).reshape(-1, self.base.shape[1])

    @cached_property
    def codes(self) -> scipy.sparse.csr_array:
        return self.sparse("codes", "items")
