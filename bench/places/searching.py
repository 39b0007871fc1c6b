"""`geo search` beside an ordinary search and a location encoding, on the benchmarks' million patches."""

from pathlib import Path

import numpy as np

from bench import datasets
from bench.evidence.stores import read_table
from bench.ours import DataSet, build, command
from bench.report import best_time, duration, table

QUERIES = 300


def run(data: Path) -> None:
    ours = DataSet(datasets.prepare("patches", Path(".cache/data"), data))
    ours.store = ours.folder / "located.wv"
    known = {data / "im2gps3k/photos" / row["id"]: row for row in read_table(data / "im2gps3k/items.csv")}
    photos = [known.get(path, {}) for path in datasets.sample_photos(data)[1]]
    if not ours.store.exists():
        cells = [f"{i},{row.get('lat', '')},{row.get('lon', '')}\n" for i, row in enumerate(photos)]
        meta = ours.folder / "located.csv"
        meta.write_text(
            "photo,lat,lon\n" + "".join(cells[i // datasets.PATCHES_A_PHOTO] for i in range(len(ours.base)))
        )
        build(ours.store, ours.folder / "base.npy", "--meta", meta, "--pairs", 0)
    seconds = best_time(lambda: command("geo", "fit", ours.store, "--split-by", "photo"), 1)
    print(f"\nThe fit took {duration(seconds)}, with {command('info', ours.store)['located']} items located.")

    places = [known[path] for path in np.random.default_rng(0).permutation(np.array(list(known)))[:QUERIES]]
    filters = {
        "none": "",
        "a concept": "concept(7)",
        "within 25 km of Paris": "near(48.85, 2.35, 25)",
        "within 2,500 km of it": "near(48.85, 2.35, 2500)",
    }
    plain = ours.run(
        "search", {str(i): [[q, where, 0, ""] for q in range(QUERIES)] for i, where in enumerate(filters.values())}
    )
    like = ours.run(
        "like",
        {str(i): [[row["lat"], row["lon"], where] for row in places] for i, where in enumerate(filters.values())},
    )
    rows = [
        [
            name,
            *(duration(total / QUERIES) for total in (like[str(i)], plain[str(i)], like[f"at{i}"])),
            f"{np.array(ours.answers(str(i)), float).mean():.3f}",
        ]
        for i, name in enumerate(filters)
    ]
    table("One query a call", ["Filter", "geo search", "search", "geo at", "Recall@10"], rows)
