"""Sets words, prototypes and circuits beside their papers' figures. docs/methods-evidence.md explains it."""

import argparse
from pathlib import Path

from bench.methods import circuits, prototypes, words

PARTS = {
    "faithfulness": words.faithfulness,
    "collages": words.collages,
    "prototypes": prototypes.accuracy,
    "disputes": prototypes.disputes,
    "circuits": circuits.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev methods", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with clothing/ and cifar10/, each of photos/ and items.csv")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments.data)


main()
