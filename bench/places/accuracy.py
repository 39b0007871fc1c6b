"""How well photos by unseen photographers are located, and whether a concept's map means its name."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import scipy.stats

from bench.evidence.stores import CACHE, Backbone, Items, lines, write_lines
from bench.ours import command
from bench.report import table
from models.fetch import fetch

SEEDS, FOLDS = 10, 5
DISTANCES = ("1", "25", "200", "750", "2500")


def geoclip() -> Path:
    folder = Path(".cache/models/geoclip")
    if not folder.exists():
        fetch("geoclip", folder)
    return folder


def embedded(data: Path) -> Path:
    return Backbone("DINOv2").embed("im2gps3k", data / "im2gps3k/photos", "--meta", data / "im2gps3k/items.csv")


def run(data: Path) -> None:
    store = Backbone("DINOv2").build(embedded(data))
    models: dict[str, list[object]] = {
        "With the store's 240 commonest concepts": [],
        "The same without concepts": ["--no-concepts"],
        "With the climates as concepts": ["--values", "climate"],
        "The same without concepts ": ["--values", "climate", "--no-concepts"],
        "On GeoCLIP's location encoder, whose training saw far more": ["--geoclip", geoclip()],
    }
    figures = defaultdict(list)
    checks = []
    for name, options in models.items():
        reports = [
            command("geo", "fit", store, "--split-by", "photographer", "--seed", seed, *options)
            for seed in range(SEEDS)
        ]
        figures[name] = [[report["accuracy"][km] for km in DISTANCES] for report in reports]
        concepts = [one for report in reports for one in report["concepts"]]
        shares = [np.mean([report[key] for report in reports]) for key in ("claimed", "found")]
        shares += [np.mean([one[key] for one in concepts]) for key in ("nearest", "kept") if concepts]
        checks.append([name, *(f"{share:.1%}" for share in shares)])
    for name, key in (
        ("The nearest neighbour's place", "nearest_neighbour"),
        ("The commonest place", "commonest_place"),
    ):
        figures[name] = [[report[key][km] for km in DISTANCES] for report in reports]
    rows = [
        [
            name,
            *(
                f"{100 * mean:.1f} ± {100 * error:.1f}"
                for mean, error in zip(np.mean(v, 0), scipy.stats.sem(v), strict=True)
            ),
        ]
        for name, v in figures.items()
    ]
    table("Per cent located within", ["", *(f"{km} km" for km in DISTANCES)], rows)
    table("Probabilities and names", ["", "Claimed", "Found", "Nearest to its origin", "Names kept"], checks)


def area_under_curve(scores: list[float], truths: list[bool]) -> float:
    mask = np.array(truths)
    ones, others = np.array(scores)[mask], np.array(scores)[~mask]
    return float(scipy.stats.mannwhitneyu(ones, others).statistic / len(ones) / len(others))


def grounding(data: Path) -> None:
    """Each fold's photos are stored without location and climate, so that the fit learns nothing of them."""
    items = Items.read(embedded(data)).rows
    at_places, in_photos, in_all = defaultdict(list), defaultdict(list), defaultdict(list)
    named = []
    for fold in range(FOLDS):
        held = [row for row in items if row["photographer"] % FOLDS == fold]
        seen = [row for row in items if row["photographer"] % FOLDS != fold]
        bare = [{"id": row["id"], "vector": row["vector"], "held": True} for row in held]
        store = Backbone("DINOv2").build(write_lines(CACHE / "fold.jsonl", seen + bare))
        command("geo", "fit", store, "--values", "climate", "--split-by", "photographer")
        places = write_lines(CACHE / "places.jsonl", ({"lat": row["lat"], "lon": row["lon"]} for row in held))
        found = [
            {c["name"]: c["activation"] for c in at["concepts"]}
            for at in lines("geo", "at", store, "--places", places, "-k", 100)
        ]
        guesses = lines("geo", "locate", store, "--vectors", write_lines(CACHE / "held.jsonl", bare), "-k", 1)
        named += [guess["places"][0]["reasons"][0]["name"] is not None for guess in guesses]
        for climate in found[0]:
            truths = [row["climate"] == climate for row in held]
            if sum(truths) < 5:
                continue
            at_places[climate].append(area_under_curve([at[climate] for at in found], truths))
            listing = command("search", store, "--where", f"held AND concept('geo:{climate}')", "-k", 10000)
            passing = {item["id"] for item in listing["items"]}
            in_photos[climate].append(
                np.mean([truth for row, truth in zip(held, truths, strict=True) if row["id"] in passing])
            )
            in_all[climate].append(np.mean(truths))
    rows = [
        [
            climate,
            f"{np.mean(at_places[climate]):.2f}",
            f"{np.mean(in_photos[climate]):.0%}",
            f"{np.mean(in_all[climate]):.0%}",
        ]
        for climate in sorted(at_places)
        if len(at_places[climate]) >= 3
    ]
    table("Climates", ["Climate", "Its map's AUC", "Share among photos that pass its filter", "Among all photos"], rows)
    print(f"\nThe first reason of {np.mean(named):.0%} of the first places has a name.")
