"""The collections of text. Settings may be chosen on the first two, and never on `packages`."""

import csv
import re
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np

from demo.wordnet import senses

MOST_TEXTS = 12_000


def wordnet(_data: Path) -> list[str]:
    return [f"{sense.words[0]}: {sense.definition}" for sense in senses() if sense.part_of_speech == "noun"]


def cranfield(data: Path) -> list[str]:
    with (data / "cranfield/documents.csv").open(newline="") as file:
        return [row["text"] for row in csv.DictReader(file) if row["text"].strip()]


def packages(_data: Path) -> list[str]:
    """The one-line descriptions of the Debian packages that apt knows."""
    return re.findall(
        r"^Description(?:-en)?: (.*)", subprocess.check_output(["apt-cache", "dumpavail"], text=True), re.M
    )


COLLECTIONS: dict[str, Callable[[Path], list[str]]] = {"wordnet": wordnet, "cranfield": cranfield, "packages": packages}


def texts_of(name: str, data: Path) -> list[str]:
    """Distinct texts, in a random order that is always the same."""
    texts = sorted(set(COLLECTIONS[name](data)))
    return [texts[i] for i in np.random.default_rng(0).permutation(len(texts))[:MOST_TEXTS]]
