"""Measures the geographic concepts on Im2GPS3k, and their speed beside GeoCLIP. docs/geo-evidence.md explains it."""

import argparse
from pathlib import Path

from bench.places import accuracy, locating, searching

PARTS = {"accuracy": accuracy.run, "grounding": accuracy.grounding, "locate": locating.run, "search": searching.run}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev places", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with im2gps3k/, of photos/ and items.csv")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    arguments = parser.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments.data)


main()
