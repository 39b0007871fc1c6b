"""Measures whyvec beside its peers, and prints tables in Markdown. docs/benchmarks.md explains them."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import (
    building,
    capped,
    curves,
    databases,
    datasets,
    exemplars,
    explanations,
    live,
    search,
    serving,
    targets,
    training,
    unfiltered_peers,
    writes,
)
from bench.ours import DataSet

SETS = ("patches", "text", "words", "wide", "medium", "small")
PHOTO_SETS = ("patches", "words", "small")


def parts(choice: unfiltered_peers.Choice) -> dict[str, tuple[Callable[[DataSet], None], tuple[str, ...]]]:
    """Each part, and the sets that it runs on."""
    return {
        "build": (building.run, SETS),
        "search": (partial(search.singles, choice=choice), SETS),
        "batches": (partial(search.batches, choice=choice), SETS),
        "databases": (databases.run, ("text", "medium")),
        "curves": (partial(curves.run, choice=choice), ("patches", "text")),
        "explain": (explanations.run, SETS),
        "exemplars": (exemplars.run, SETS),
        "training": (training.run, ("patches", "text")),
        "writes": (writes.run, ("patches", "text", "medium")),
        "capped": (capped.run, ("patches",)),
        "churn": (live.churn, ("patches",)),
        "requests": (serving.requests, ("patches",)),
        "soak": (serving.soak, ("patches",)),
        "scale": (live.scale, ("patches",)),
    }


def main() -> None:
    names, peers = list(parts(unfiltered_peers.Choice())), [peer.name for peer in unfiltered_peers.PEERS]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, help="default: all, or those of text without --photos")
    parser.add_argument("--parts", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--peers", nargs="*", choices=peers, help="unfiltered peers beside FAISS; default: all")
    parser.add_argument("--built-only", action="store_true", help="skip those of --peers whose index is not built yet")
    parser.add_argument(
        "--photos",
        type=Path,
        default=Path("../shared/data"),
        help=f"a folder with */photos/**/*.jpg, for {', '.join(PHOTO_SETS)}",
    )
    arguments = parser.parse_args()
    cache, sets = Path(".cache/data"), arguments.sets or SETS
    if not arguments.sets and not arguments.photos.is_dir():
        sets = [name for name in SETS if name not in PHOTO_SETS or (cache / name / "base.npy").exists()]
        print(f"Without --photos, the sets are {', '.join(sets)}.")
    available = parts(unfiltered_peers.Choice(arguments.peers, arguments.built_only))
    try:
        for name in sets:
            if runs := [available[part][0] for part in arguments.parts if name in available[part][1]]:
                data = DataSet(datasets.prepare(name, cache, arguments.photos))
                for run in runs:
                    run(data)
    finally:  # A run of several hours that is interrupted still reports what it has measured.
        targets.report()


main()
