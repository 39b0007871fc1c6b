"""The files and stores that the manual's snippets speak of."""

import json
import shutil
from pathlib import Path

import discs
import faiss_files
import lancedb
import made_up_models
import numpy as np
import pandas as pd
import whyvec
from PIL import Image

from models import fetch

IDS = ["shirt-17", "dress-204", "dress-3", "shorts-4", "dress/17.jpg", "dress/204.jpg", "tab\t'\\\"{"]
IDS += [f"hat-{i}" for i in range(1, 10)] + [f"item-{i}" for i in range(600)]


def make_photos(random):
    """They are greener in the north."""
    rows = []
    for i, id in enumerate([*IDS[4:6], *(f"hat/{i}.jpg" for i in range(120))]):
        lat = random.uniform(20, 65)
        pixels = random.integers(120, size=(3, 3, 3)) + np.array([130 - 2 * lat, 2 * lat, 0])
        Path("photos", id).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).resize((80, 80)).save(Path("photos", id))
        landscape = "forest" if lat > 42 else "desert"
        rows.append(
            {"id": id, "label": id.split("/")[0], "lat": lat, "lon": i, "landscape": landscape, "photographer": i // 5}
        )
    pd.DataFrame(rows).to_csv("photos.csv", index=False)
    shutil.copy("photos/hat/1.jpg", "new.jpg")


def add_anchors():
    corners = [(i // 4 % 2 / 2, i // 8 % 2 / 2) for i in range(80)]
    rows = (f"{i}.png,{discs.colour_of(i)},{x},{y},{x + 0.5},{y + 0.5}" for i, (x, y) in enumerate(corners))
    Path("masks.csv").write_text("id,word,left,top,right,bottom\n" + "\n".join(rows))
    Path("words.txt").write_text("\n".join(discs.COLOURS))
    shutil.rmtree("clip")
    discs.save_clip(Path("clip"))


def make():
    random = np.random.default_rng(0)
    made_up_models.save("clip", Path("saved"))
    fetch.fetch("saved", Path("clip"))
    make_photos(random)
    vectors = random.normal(size=(len(IDS), 24)).astype(np.float32)
    frame = pd.DataFrame({"id": IDS, "price": np.arange(len(IDS)) % 80, "added": "2026-03-01", "title": "plain red"})
    frame["label"] = random.choice(["dress", "hat", "shirt"], len(IDS))
    frame["season"] = random.choice(["summer", "winter"], len(IDS))
    frame["brand"] = random.choice(["acme", None], len(IDS))
    frame["sizes"] = [["S", "M"]] * len(IDS)
    np.save("vectors.npy", vectors)
    np.save("queries.npy", vectors[:5])
    frame.to_csv("items.csv", index=False)
    frame.to_parquet("frame.parquet")
    table = frame.assign(vector=list(vectors))
    table.to_parquet("tonight.parquet")
    table[:5].assign(filter="price < 9").to_parquet("queries.parquet")
    pd.DataFrame({"vector": list(random.normal(size=(200, 384)))}).to_parquet("first.parquet")
    Path("parts").mkdir()
    for i in range(4):
        table[i::4].to_parquet(f"parts/{i}.parquet")
    lancedb.connect("lance").create_table("items", table[["id", "vector"]])
    faiss_files.write("index.faiss", "Flat", vectors, by_product=True)
    shutil.copytree(Path(__file__).parents[1] / "python/pickles/dictionary_learning-AutoEncoderTopK", "trainer_0")
    texts = {
        "clicks.csv": "a,b\nhat-1,hat-2\n",
        "names.csv": "concept,name\n5,dots\n",
        "words.txt": "red\nblue\nwool\n",
    }
    texts["searches.txt"] = "".join(f"a dress {i}\n" for i in range(60))
    for name, text in texts.items():
        Path(name).write_text(text)

    whyvec.Store.build("shop.wv", table, model="clip", concepts=512, active=32, rows=100_000)
    with whyvec.Store.open("shop.wv", write=True) as store:
        store.name(
            [whyvec.ConceptName(number, "stripes", threshold=0.05) for number in range(20, 40)]
            + [whyvec.ConceptName(21, 'o"dd,\\{')]
        )
    whyvec.Store.build("trip.wv", "photos", meta="photos.csv", model="clip")
    whyvec.Store.build("tiny.wv", random.normal(size=(9, 3)), ids=IDS[7:16])
    Path("rows.tsv").write_text(
        "".join(f"{json.dumps(id)[1:-1]}\t{vector.tolist()}\n" for id, vector in zip(IDS, vectors, strict=True))
    )
