"""Builds shards in parallel on Ray, and serves them from actors. Every node must see the same files."""

import json
import os
import random
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import ray

from whyvec._core import Shard, Shards, Store, read_items
from whyvec.errors import AlreadyExistsError, Error, InvalidArgumentError, IoError, NotFoundError

type PathLike = str | os.PathLike[str]

MANIFEST = "shards.json"
READING = ("id_column", "vector_column", "dates", "decimal")
RETRIES = 3
MOST_TEXT = 1000  # Of each sampled item.


class Host:
    """The actor of one shard. Ray starts it again if it dies."""

    def __init__(self, folder: Path, number: int, count: int, with_pairs: bool, threads: int) -> None:
        self.shard: Shard | Error
        try:
            items = Store.open(items_path(folder, number), threads=threads)
            pairs = Store.open(pairs_path(folder, number), threads=threads) if with_pairs else None
            self.shard = Shard(items, pairs, number, count)
        except Error as error:  # Raised here, it would leave callers waiting for restarts.
            self.shard = error

    def answer(self, request: bytes) -> bytes:
        if isinstance(self.shard, Error):
            raise self.shard
        return bytes(self.shard.answer(request))


def items_path(folder: Path, number: int) -> Path:
    return folder / f"items-{number:05}.wv"


def pairs_path(folder: Path, number: int) -> Path:
    return folder / f"pairs-{number:05}.wv"


def transport(actors: Sequence[Any], timeout: float) -> Callable[[list[bytes]], list[bytes]]:
    def ask(requests: list[bytes]) -> list[bytes]:
        calls = [request and actor.answer.remote(request) for actor, request in zip(actors, requests, strict=True)]
        answers = []
        for number, call in enumerate(calls):
            try:
                answers.append(call if call == b"" else ray.get(call, timeout=timeout))
            except ray.exceptions.RayError as error:
                raise IoError(f"shard {number} does not answer: {str(error).strip().splitlines()[-1]}") from error
        return answers

    return ask


class Cluster(Shards):
    """Store's queries, across the actors. Closing it stops them."""

    def __init__(
        self, folder: Path, count: int, with_pairs: bool, threads: int, timeout: float, options: dict[str, Any]
    ) -> None:
        host = ray.remote(Host).options(
            **{
                "num_cpus": 0,
                "max_restarts": RETRIES,
                "max_task_retries": RETRIES,
                "max_concurrency": 16,
                "scheduling_strategy": "SPREAD",
                **options,
            }
        )
        actors = [host.remote(folder, number, count, with_pairs, threads) for number in range(count)]
        super().__init__(count, transport(actors, timeout))
        self.actors = actors

    def close(self) -> None:
        for actor in self.actors:
            ray.kill(actor)

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open(folder: PathLike, *, threads: int = 0, timeout: float = 300, **actor_options: Any) -> Cluster:
    """Starts an actor for each shard. A call fails if one takes over `timeout` seconds."""
    folder = Path(folder).absolute()
    if not (folder / MANIFEST).is_file():
        raise NotFoundError(f"{folder} holds no finished build of shards")
    manifest = json.loads((folder / MANIFEST).read_text())
    return Cluster(folder, manifest["shards"], manifest["pairs"] > 0, threads, timeout, actor_options)


def share_out(files: list[Path], count: int) -> list[list[Path]]:
    groups: list[list[Path]] = [[] for _ in range(count)]
    sizes = [0] * count
    for file in sorted(files, key=lambda file: -file.stat().st_size):
        lightest = sizes.index(min(sizes))
        groups[lightest].append(file)
        sizes[lightest] += file.stat().st_size
    return groups


def texts_of(meta: dict[str, Any]) -> dict[str, str]:
    """The text that concepts are named from."""
    values = (value for field, value in meta.items() if field != "photo_path")
    parts = (part for value in values for part in (value if isinstance(value, list) else [value]))
    return {"text": "\n".join(part for part in parts if isinstance(part, str))[:MOST_TEXT]}


def draw_sample(files: list[Path], count: int, reading: dict[str, Any]) -> Any:
    draw = random.Random(0)
    kept = []
    for seen, item in enumerate(read_items(files, **reading)):
        if seen < count:
            kept.append(item)
        elif (slot := draw.randrange(seen + 1)) < count:
            kept[slot] = item
    return [(item.vector, texts_of(item.meta)) for item in kept]


def train(path: Path, samples: list[Any], options: dict[str, Any]) -> None:
    Store.build(
        path,
        (row for part in ray.get(samples) for row in ({"vector": vector, **meta} for vector, meta in part)),
        pairs=0,
        overwrite=True,
        **options,
    )


def build_items(path: Path, files: list[Path], like: Path, options: dict[str, Any]) -> None:
    Store.build(path, files, like=like, pairs=0, distinct="", skip_naming=True, overwrite=True, **options)


def build_pairs(folder: Path, number: int, actors: list[Any], options: dict[str, Any]) -> None:
    shards = Shards(len(actors), transport(actors, 3600))
    shards.check_ids(Store.open(items_path(folder, number)))
    if options["pairs"] > 0:
        shards.build_pairs(items_path(folder, number), pairs_path(folder, number), overwrite=True, **options)


def finish(calls: list[Any]) -> None:
    try:
        ray.get(calls)
    except BaseException as error:
        for call in calls:
            ray.cancel(call, force=True)
        cause = getattr(error, "cause", None)
        raise (cause if isinstance(cause, Error) else error) from None


def build(
    folder: PathLike,
    inputs: PathLike | Iterable[PathLike],
    *,
    shards: int,
    pairs: int = 5,
    distinct: str = "",
    like: PathLike | None = None,
    sample: int = 1_000_000,
    threads: int = 1,
    **options: Any,
) -> None:
    """Shares out Parquet files among shards, each built by a task with `threads` cores.

    The dictionary, its names and its phrases are those of the store `like`, or else they are learned from a sample of
    this many items. `options` are Store.build()'s for reading and training. A task that dies is run again, and replaces
    what it left.
    """
    folder = Path(folder).absolute()
    given = [Path(path).absolute() for path in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)]
    if missing := [path for path in given if not path.exists()]:
        raise NotFoundError(f"{missing[0]} does not exist")
    if "overwrite" in options:
        raise InvalidArgumentError("shards are never overwritten: build beside them, and open the new ones")
    files = [
        file
        for path in given
        for file in (sorted(path.rglob("*.parquet")) if path.is_dir() else [path])
        if not any(part.startswith(("_", ".")) for part in file.relative_to(path).parts)
    ]
    if not 0 < shards <= len(files):
        raise InvalidArgumentError(f"each shard needs a file of its own, and there are {len(files)} for {shards}")
    if (folder / MANIFEST).exists():
        raise AlreadyExistsError(f"{folder} holds shards already: build beside it, and open the new ones")
    groups = share_out(files, shards)
    reading = {name: options.pop(name) for name in READING if name in options}
    if like is not None and options:
        raise InvalidArgumentError(f"`like` brings its dictionary and metric: drop {', '.join(options)}")
    folder.mkdir(parents=True, exist_ok=True)

    def task(function: Callable[..., Any]) -> Any:
        return ray.remote(function).options(num_cpus=threads, max_retries=RETRIES, retry_exceptions=[IoError])

    model = folder / "sample.wv" if like is None else Path(like).absolute()
    if like is None:
        samples = [task(draw_sample).remote(group, -(-sample // shards), reading) for group in groups]
        finish(samples)
        finish([task(train).remote(model, samples, options | {"threads": threads})])
    finish(
        [
            task(build_items).remote(items_path(folder, i), group, model, reading | {"threads": threads})
            for i, group in enumerate(groups)
        ]
    )
    with Cluster(folder, shards, False, threads, 3600, {}) as cluster:
        pairing = {"pairs": pairs, "distinct": distinct, "threads": threads}
        finish([task(build_pairs).remote(folder, i, cluster.actors, pairing) for i in range(shards)])
    (folder / "manifest.new").write_text(json.dumps({"format": 1, "shards": shards, "pairs": pairs}))
    (folder / "manifest.new").replace(folder / MANIFEST)
