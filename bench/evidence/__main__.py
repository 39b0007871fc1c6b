"""Reproduces the evidence for the explanations, on photos of clothing and on collages. docs/evidence.md explains it."""

import argparse
from collections import defaultdict
from pathlib import Path

from bench.evidence import ingest, names, recoverability, removal, tiles
from bench.evidence.stores import BACKBONES, Backbone, make_collages
from bench.report import table

PARTS = {
    "ingest": ("Photos a second", ingest.COLUMNS),
    "recoverability": ("Held-out R² with 3,000 pairs, and with 20,000", recoverability.COLUMNS),
    "removal": ("Wasserstein-1, and the out-of-distribution score", removal.COLUMNS),
    "swaps": ("A swapped tile", tiles.SWAP_COLUMNS),
    "exemplars": ("Pairs that share the query pair's class", tiles.EXEMPLAR_COLUMNS),
    "names": ("Precision and recall on held-out clothing", names.COLUMNS),
}


def measure(backbone: Backbone, data: Path, parts: list[str], rows: dict[str, list[list[str]]]) -> None:
    if "ingest" in parts:
        rows["ingest"].append(ingest.row(backbone, data / "clothing/photos/hat"))
    folder = make_collages(data / "cifar10")
    clothing = backbone.embed("clothing", data / "clothing/photos", "--meta", data / "clothing/items.csv")
    collages = backbone.embed("collages", folder / "stored", "--meta", folder / "stored.jsonl")
    swaps = backbone.embed("swaps", folder / "swaps", "--meta", folder / "swaps.jsonl")
    for embedded in (clothing, collages):
        if "recoverability" in parts:
            rows["recoverability"].append(recoverability.row(backbone, embedded))
        if "removal" in parts:
            rows["removal"].append(removal.row(backbone, embedded, backbone.build(embedded)))
    store = backbone.build(collages)
    if "exemplars" in parts:
        rows["exemplars"].append(tiles.exemplar_row(backbone, store, collages))
    if "swaps" in parts:
        rows["swaps"].append(tiles.swap_row(backbone, store, collages, swaps))
    if "names" in parts:
        rows["names"].append(names.row(backbone, clothing))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev evidence", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with clothing/ and cifar10/, each of photos/ and items.csv")
    parser.add_argument("--backbones", nargs="+", choices=BACKBONES, default=list(BACKBONES), help="default: all")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    arguments = parser.parse_args()
    rows: dict[str, list[list[str]]] = defaultdict(list)
    for name in arguments.backbones:
        measure(Backbone(name), arguments.data, arguments.parts, rows)
    for part in arguments.parts:
        table(*PARTS[part], rows[part])


main()
