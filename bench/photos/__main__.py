"""Measures reasons and searches by words on photos. docs/photo-evidence.md explains it."""

import argparse
from pathlib import Path

from bench.photos import queries, reasons, zero_shot
from bench.photos.collections import Collection
from bench.report import table

PARTS = ("reasons", "queries", "zero-shot")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev photos", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with clothing/photos, im2gps3k/photos and cifar10/photos")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="default: all")
    arguments = parser.parse_args()
    clothing, travel, cifar = (Collection(name, arguments.data) for name in ("clothing", "im2gps3k", "cifar10"))
    store = clothing.store()
    if "reasons" in arguments.parts:
        table("Reasons of pairs", reasons.COLUMNS, [reasons.row(clothing, store), reasons.row(travel, travel.store())])
    if "queries" in arguments.parts:
        table("Searches by words", queries.OF_WORDS, [queries.of_words(clothing, store)])
        table(
            "Like this, but", queries.OF_CHANGES, [*queries.changed_photos(clothing, store), *queries.changed_texts()]
        )
    if "zero-shot" in arguments.parts:
        table("Zero-shot on CIFAR-10", zero_shot.COLUMNS, [zero_shot.row(cifar)])


main()
