"""A store of photos with places, in which an id, a field and a name hold markup."""

import json
import os
import subprocess
from pathlib import Path

import made_up_models
import numpy as np
from PIL import Image

from models import fetch

MARKUP = "<img src=x onerror=alert(1)>'\"&$(x)"
ODD_ID = f"-{MARKUP}.png"


def make_gallery():
    random = np.random.default_rng(0)
    made_up_models.save("clip", Path("saved"))
    fetch.fetch("saved", Path("clip"))
    Path("photos").mkdir()
    rows = []
    for i, id in enumerate([ODD_ID, *(f"{i}.png" for i in range(1, 240))]):
        lat = random.uniform(20, 65)
        pixels = random.integers(120, size=(3, 3, 3)) + np.array([130 - 2 * lat, 2 * lat, 0])
        Image.fromarray(pixels.astype(np.uint8)).resize((80, 80)).save(Path("photos", id))
        rows.append({"id": id, "lat": lat, "lon": i - 120, "n": i, "land": "forest" if lat > 42 else MARKUP})
    Path("m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for line in (
        ["build", "s.wv", "photos", "--model", "clip", "--meta", "m.jsonl", "--concepts", "32", "--active", "6"],
        ["name", "s.wv", *map(str, range(16)), MARKUP],
        ["geo", "fit", "s.wv", "--values", "land", "--steps", "100"],
    ):
        subprocess.run([os.environ["WHYVEC"], *line], check=True)
