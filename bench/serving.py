"""`whyvec serve`: the explorer's requests, throughput, and ten minutes under load."""

import asyncio
import itertools
import json
import re
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.live import blends
from bench.ours import PROGRAMS, DataSet
from bench.report import best_time, duration, table
from bench.served import Served, served

CONNECTIONS = 64
Asked = tuple[str, dict[str, Any]]


def interactions(server: Served) -> dict[str, Callable[[int], Asked]]:
    """What the page asks for, the i-th time."""
    by_size = sorted(server("concepts")["concepts"], key=lambda concept: -concept["items"])
    common = [f"concept({concept['concept']})" for concept in by_size if concept["space"] == "sae"]
    shown = {"k": 24, "reasons": 100}

    def item(i: int) -> str:
        return str(i * 7919 % 1_000_000)

    def pair(i: int) -> dict[str, str]:
        return {"a": item(i), "b": str(int(item(i)) + 1)}

    if server("info")["geo_concepts"]:
        return {
            "A place's concepts": lambda i: ("geo/at", {"lat": 30 + i, "lon": i}),
            "A place's items": lambda i: ("geo/search", {"lat": 30 + i, "lon": i, "k": 12, "reasons": 2048}),
            "Locate an item": lambda i: ("geo/locate", {"id": item(i), "reasons": 2048}),
            "Where a concept lives": lambda i: ("geo/map", {"concept": str(i)}),
        }
    return {
        "The store's sizes": lambda i: ("info", {}),
        "A page of items": lambda i: ("list", {"k": 24, "offset": 24 * i}),
        "Search": lambda i: ("search", {"id": item(i), **shown}),
        "Exclude a concept": lambda i: ("search", {"id": item(i), "where": f"NOT {common[i % 50]}", **shown}),
        "Boost a concept": lambda i: ("search", {"id": item(i), "boost": f"{i % 4096}=2", **shown}),
        "Why a pair": lambda i: ("explain", pair(i)),
        "More such pairs": lambda i: ("exemplars", {**pair(i), "k": 12, "reasons": 100}),
        "All concepts": lambda i: ("concepts", {}),
        "One of the commonest": lambda i: ("concept", {"concept": str(by_size[i % 50]["concept"]), "k": 18}),
        "A group against another": lambda i: (
            "group",
            {"group": common[i % 50], "against": common[50], "sample": 4000},
        ),
        "Its layout": lambda i: ("layout", {"group": common[i % 50], "against": common[50]}),
    }


def message(path: str, body: object) -> bytes:
    text = json.dumps(body)
    return f"POST /api/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()


async def converse(server: Served, messages: Iterator[bytes], seconds: float, pause: float = 0) -> int:
    """Returns the number of answers, on one connection. Any failure ends the benchmark."""
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    end, count = time.monotonic() + seconds, 0
    while time.monotonic() < end:
        writer.write(next(messages))
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", head)[0]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(body.decode())
        count += 1
        if pause:
            await asyncio.sleep(pause)
    writer.close()
    return count


async def crowd(server: Served, messages: list[bytes], seconds: float, connections: int) -> int:
    turns = itertools.cycle(messages)
    return sum(await asyncio.gather(*(converse(server, turns, seconds) for _ in range(connections))))


def latencies(store: Path) -> list[list[str]]:
    rows = []
    with served(PROGRAMS / "whyvec", store) as server:
        for name, ask in interactions(server).items():
            times = [
                best_time(lambda: server.request("POST", f"/api/{path}", json.dumps(body).encode()), 1)  # noqa: B023
                for path, body in map(ask, range(31))
            ]
            rows.append([name, *map(duration, (times[0], statistics.median(times), max(times[1:])))])
    return rows


def requests(data: DataSet) -> None:
    embedded = data.run("search", {"all": [[i, "", 0, ""] for i in range(2000)]})["all"] / 2000
    located = data.folder / "located.wv"  # ./dev places makes it.
    rows = latencies(data.store) + (latencies(located) if located.exists() else [])
    table(f"The explorer's requests, on `{data.name}`", ["Request", "First", "Median", "Slowest of the next 30"], rows)
    searches = [
        message("search", {"vector": query.astype(float).round(7).tolist(), "reasons": 0})
        for query in data.queries[:2000]
    ]
    rows = [["Embedded, on one thread", f"{1 / embedded:,.0f}"]]
    with served(PROGRAMS / "whyvec", data.store) as server:
        for connections in (1, CONNECTIONS):
            rate = max(asyncio.run(crowd(server, searches, 3, connections)) / 3 for _ in range(3))
            rows.append([f"HTTP, {connections} at once", f"{rate:,.0f}"])
    table("Unfiltered searches", ["Through", "A second"], rows)


def soak(data: DataSet) -> None:
    """Most requests are searches. A writer replaces ten items ten times a second, if it can."""
    store = data.folder / "soak.wv"
    shutil.rmtree(store, ignore_errors=True)
    shutil.copytree(data.store, store)
    random = np.random.default_rng(0)
    writes = (
        message(
            "write",
            [
                {"op": "put", "id": str(random.integers(len(data.base))), "vector": row.tolist()}
                for row in blends(data.base, 10, seed)
            ],
        )
        for seed in itertools.count()
    )

    async def minute(server: Served, messages: list[bytes]) -> list[str]:
        reads, written = await asyncio.gather(
            crowd(server, messages, 60, CONNECTIONS), converse(server, writes, 60, 0.1)
        )
        private = int(Path(f"/proc/{server.process.pid}/status").read_text().split("RssAnon:")[1].split()[0])
        return [f"{reads:,}", f"{written:,}", f"{private / 1e3:.0f} MB"]

    with served(PROGRAMS / "whyvec", store, "--write") as server:
        kinds = list(interactions(server).values())
        messages = [message(*(kinds[i // 10 % len(kinds)] if i % 10 == 0 else kinds[2])(i)) for i in range(5000)]
        rows = [[str(i + 1), *asyncio.run(minute(server, messages))] for i in range(10)]
    table(f"{CONNECTIONS} connections and a writer", ["Minute", "Reads", "Writes", "Private memory"], rows)
    shutil.rmtree(store)
