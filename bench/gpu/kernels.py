"""Each kernel against the card's limit. Bytes are those that it asks for, so caches can lift a share past 100%."""

from collections import defaultdict

import numpy as np

from bench.gpu import card, training
from bench.ours import DataSet, Lines
from bench.report import duration, table


def launches(data: DataSet) -> dict[str, list[float]]:
    seconds = defaultdict(list)
    for time, *name in data.answers("kernels"):
        seconds[" ".join(name)].append(float(time))
    return seconds


def row(work: str, kernel: str, seconds: float, amount: float) -> list[str]:
    """`amount` is in operations for a product, and else in bytes."""
    limit = card.arithmetic(work == "training") if kernel == "product" else card.bandwidth()
    rate = f"{amount / seconds / 1e12:.2f} {'TFLOP/s' if kernel == 'product' else 'TB/s'}"
    return [f"{work}: {kernel}", duration(seconds), rate, f"{amount / seconds / limit:.0%}"]


def run(data: DataSet, filtered: Lines, pairs: Lines) -> None:
    (m, d), active = data.directions.shape, data.codes.nnz / len(data.base)
    batch = 2016 if card.DEVICE == "cuda" else 48  # The most and the least that training takes.
    training.train_ours(data, m, 1000 * batch, "timed")
    entries = batch * training.ACTIVE
    amounts = {
        "centre": 8 * batch * d,
        "product": 2 * batch * m * d,
        "decode": 4 * batch * m + 8 * entries * d,
        "sort": 32 * entries,
        "starts": 4 * m * np.log2(2 * entries),
        "gradient": 8 * entries * d + 8 * m * d,
        "bias sum": 4 * (batch + m) * d,
        "update": 56 * m * d,
        "bias update": 4 * (batch + m) * d / 64,
    }
    timed = launches(data)
    rows = [row("training", kernel, float(np.median(timed[kernel])), amount) for kernel, amount in amounts.items()]

    data.run("encode", {}, 0, "timed")
    count, timed = len(data.queries), launches(data)
    rows.append(row("encoding", "product", float(np.median(timed["product"])), 2 * count * m * d))
    rows.append(row("encoding", "code", float(np.median(timed["code"])), 4 * count * m))

    data.run("pair-batches", {"explain": (pairs := list(pairs))}, 0, "timed")
    seconds = float(np.median(launches(data)["importance"]))
    rows.append(row("explaining", "importance", seconds, 8 * len(pairs) * (active + 2) * d))

    data.run("search-each", {"scan": filtered}, 0, "timed")
    scanned = sum(int(answer[1]) + 4 * np.sqrt(len(data.base)) for answer in data.answers("scan"))
    rows.append(row("searching", "scan", float(np.median(launches(data)["scan"])), scanned * (d / 2 + 8)))
    limits = f"{card.bandwidth() / 1e12:.2f} TB/s, {card.arithmetic(False) / 1e12:.1f} TFLOP/s"
    title = f"Kernels on {card.name()}: {limits}, {card.arithmetic(True) / 1e12:.1f} on tensor cores"
    table(title, ("Kernel", "A launch, with its wait", "Rate", "Of the limit"), rows)
