"""Holds the includes to the table in docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
TABLE = re.findall(r"^\| (\d) \| (.*?) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
ROWS = {folder: int(row) for row, cell in TABLE for folder in re.findall(r"`(\w+)/`", cell)} | {"include": -1}


def may_include(folder, header):
    other = header.split("/")[0]
    if other == folder or other not in ROWS:
        return True
    knows_no_store = header in ("storage/coding.h", "storage/files.h")
    reaches_a_store = other in ("engine", "query", "index", "storage") and not knows_no_store
    return ROWS[other] < ROWS[folder] and not (ROWS[folder] > ROWS["engine"] and reaches_a_store)


def test_no_include_runs_up_a_layer():
    includes = [
        (folder, str(file), header)
        for folder in ROWS
        for file in (ROOT / folder).rglob("*")
        if file.suffix in (".cc", ".cu", ".h")
        for header in re.findall(r'#include "(.*)"', file.read_text())
    ]
    assert {folder for folder, _, _ in includes} == set(ROWS) > {"compute", "server", "cli"}
    assert [(file, header) for folder, file, header in includes if not may_include(folder, header)] == []
