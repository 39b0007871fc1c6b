"""Keeps the peers' indexes in a data set's folder."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path


def save(path: Path, write: Callable[[Path], object]) -> None:
    """Has `write` make a file or folder under another name, so that an interrupted build leaves nothing at `path`."""
    with tempfile.TemporaryDirectory(prefix="partial-", dir=path.parent) as folder:
        write(Path(folder) / path.name)
        shutil.rmtree(path, ignore_errors=True)
        (Path(folder) / path.name).replace(path)
