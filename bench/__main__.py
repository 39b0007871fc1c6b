"""Measures whyvec beside its peers, and prints tables in Markdown. docs/benchmarks.md explains them."""

import argparse
from pathlib import Path

from bench import building, curves, datasets, exemplars, explanations, live, search, serving, training
from bench.ours import DataSet

SETS = ("patches", "text", "small")
PARTS = {
    "build": (building.run, SETS),
    "search": (search.singles, SETS),
    "batches": (search.batches, SETS),
    "curves": (curves.run, ("patches", "text")),
    "explain": (explanations.run, SETS),
    "exemplars": (exemplars.run, SETS),
    "training": (training.run, ("patches", "text")),
    "churn": (live.churn, ("patches",)),
    "requests": (serving.requests, ("patches",)),
    "soak": (serving.soak, ("patches",)),
    "scale": (live.scale, ("patches",)),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=SETS, help="default: all, or only text without --photos")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    parser.add_argument(
        "--photos",
        type=Path,
        default=Path("../shared/data"),
        help="a folder with */photos/**/*.jpg, for patches and small",
    )
    arguments = parser.parse_args()
    cache = Path(".cache/data")
    has_photos = arguments.photos.is_dir() or (cache / "patches").is_dir()
    if not arguments.sets and not has_photos:
        print("Without --photos, only `text` is measured.")
    for name in arguments.sets or (SETS if has_photos else ("text",)):
        data = DataSet(datasets.prepare(name, cache, arguments.photos))
        for part in arguments.parts:
            run, sets = PARTS[part]
            if name in sets:
                run(data)


main()
