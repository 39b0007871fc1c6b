"""Writes a first input for each of the fuzzer's parsers."""

import io
import struct
import sys
from pathlib import Path

import numpy as np


def saved(save, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


ROWS = np.ones((2, 3), np.float32)
HEADER = b'{"x":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]}}'
TABLES = [
    b"Title\nid;v;n;day;l\r\na;\"[1.5, 2]\";1.234,5;31.12.2026 2:30 pm;['x']\nb;[1 2];NA;Jan 2, 2026;\n",
    b'{"id": 1, "vector": [1.5, 2], "m": {"a": [null, {}], "b": true}}\n[1, 2]\n',
    saved(np.save, arr=ROWS),
    saved(np.savez, id=["a", "é"], x=ROWS),
    struct.pack("<i2f", 2, 1, 2) * 2,
    struct.pack("<i2B", 2, 1, 2) * 2,
    struct.pack("<Q", len(HEADER)) + HEADER + ROWS.tobytes(),
]
FILTER = (
    b"NOT (concept('a') > p80 OR \"x\" IN (1, -2e3)) AND y BETWEEN 'a' AND 'b''' AND z IS NOT NULL AND s CONTAINS TRUE"
)
RECORD = b"\x01a\x02\x01x\x03\x01y\x01z\x04\x01\x00\x01"

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for choice, contents in enumerate([*(table for table in TABLES for _ in range(2)), FILTER, RECORD]):
    (folder / f"seed-{choice}").write_bytes(bytes([choice]) + contents)
