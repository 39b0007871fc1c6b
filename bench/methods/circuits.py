"""GCC: how far a logit drops without the circuits, and how fast they are traced."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from whyvec._core import index_layers, scale_nodes, trace

from bench.evidence.stores import BACKBONES, Backbone
from bench.methods import hooks
from bench.methods.material import clothing, store_of
from bench.report import COLUMNS, duration, table, versus
from models.fetch import add_layers

QUERIES, TIMED = 100, 3


def controls(nodes: list[int], scores: list[np.ndarray], random: np.random.Generator) -> dict[str, list[int]]:
    """Each has as many nodes as the circuits have, and the last two as many in each layer."""
    starts = np.cumsum([0, *map(len, scores)])
    layers = list(zip(starts, scores, np.histogram(nodes, starts - 0.5)[0], strict=False))
    return {
        "The circuits": nodes,
        "Random nodes": random.permutation(starts[-1])[: len(nodes)].tolist(),
        "Random nodes of the same layers": [
            int(first + unit) for first, own, count in layers for unit in random.permutation(len(own))[:count]
        ],
        "The most active nodes": [
            int(first + unit) for first, own, count in layers for unit in np.argsort(-own)[:count]
        ],
    }


def race(store: Any, encoder: Any, net: hooks.Hooked, photos: list[str]) -> None:
    index = hooks.index_of(store)
    start = time.perf_counter()
    ours = [
        {(e.source, e.target) for one in trace(store, encoder, [photo], progress=False) for e in one.edges}
        for photo in photos
    ]
    seconds, rows = (time.perf_counter() - start) / len(photos), []
    for peer, one_block in (("PyTorch with hooks, to the next layer", False), ("PyTorch, the next block alone", True)):
        start = time.perf_counter()
        theirs = [hooks.trace(net, photo, *index, one_block) for photo in photos]
        same = np.mean([len(a & b) / len(a | b) for a, b in zip(ours, theirs, strict=True)])
        rows.append(
            versus(f"A query; {same:.1%} of edges agree", seconds, peer, (time.perf_counter() - start) / len(photos))
        )
    table("Tracing", COLUMNS, rows)


def run(data: Path) -> None:
    backbone = Backbone("ResNet")
    known, held = clothing(backbone, data)
    if not (backbone.model / "layers").exists():
        add_layers(BACKBONES[backbone.name], backbone.model)
    store, encoder = store_of(backbone, known)
    start = time.perf_counter()
    report = index_layers(store, encoder, progress=False)
    print(f"\n{report.nodes:,} nodes over {report.photos:,} photos took {duration(time.perf_counter() - start)}.")
    net = hooks.Hooked(BACKBONES[backbone.name], backbone.model)
    photos = [row["photo_path"] for row in held[:QUERIES]]
    race(store, encoder, net, photos[:TIMED])
    ablate(store, encoder, net, photos)


def ablate(store: Any, encoder: Any, net: hooks.Hooked, photos: list[str]) -> None:
    random = np.random.default_rng(0)
    drops: dict[str, list[float]] = {}
    sizes = []
    for photo in photos:
        nodes = sorted({node for one in trace(store, encoder, [photo], progress=False) for node in one.numbers()})
        sizes.append(len(nodes))
        for name, chosen in controls(nodes, net.scores(net.run(net.pixels(photo))), random).items():
            effect = scale_nodes(store, encoder, photo, chosen, 0)
            drops.setdefault(name, []).append(effect.before.logit - effect.after.logit)
    rows = [
        [name, f"{np.mean(own):.2f} ± {np.std(own, ddof=1) / np.sqrt(len(own)):.2f}", paper]
        for (name, own), paper in zip(drops.items(), ("10.76", "1.51", "", ""), strict=True)
    ]
    table(
        f"{QUERIES} queries, with {np.mean(sizes):.0f} nodes on average",
        ["Ablated", "The logit's drop", "The paper"],
        rows,
    )
