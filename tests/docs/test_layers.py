"""Holds the source tree to the rules in docs/architecture.md."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]
TABLE = re.findall(r"^\| (\d) \| (.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
LAYERS = {folder: int(layer) for layer, cell in TABLE for folder in re.findall(r"`(\w+)/`", cell)} | {"include": -1}
FEATURES = ("geo", "methods")
SOURCES = [
    file.relative_to(ROOT)
    for folder in (*LAYERS, *FEATURES, "shards")
    for file in (ROOT / folder).rglob("*")
    if file.suffix in (".cc", ".cu", ".h")
]


def folder_of(path):
    first, second = (*Path(path).parts, "")[:2]
    return second if first in FEATURES else "engine" if first == "shards" else first


def may_include(file, header):
    folder, other = folder_of(file), folder_of(header)
    if other == folder or other not in LAYERS:
        return True
    knows_no_store = header in ("storage/coding.h", "storage/files.h")
    reaches_a_store = other in ("engine", "indexing", "query", "index", "storage") and not knows_no_store
    return LAYERS[other] < LAYERS[folder] and not (LAYERS[folder] > LAYERS["engine"] and reaches_a_store)


def test_no_include_runs_up_a_layer():
    includes = [
        (file, header) for file in SOURCES for header in re.findall(r'#include "(.*)"', (ROOT / file).read_text())
    ]
    assert {folder_of(file) for file, _ in includes} == set(LAYERS) > {"compute", "server", "cli"}
    assert [include for include in includes if not may_include(*include)] == []


def test_no_folder_holds_more_than_twenty_modules():
    modules = defaultdict(set)
    for file in SOURCES:
        modules[file.parent].add(file.stem)
    assert [folder for folder, names in modules.items() if len(names) > 20] == []
