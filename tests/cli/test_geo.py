import json
import shutil
from pathlib import Path

import numpy as np
import pytest

RANDOM = np.random.default_rng(0)
# A town across 180°, whose west is wooded and whose east is built on.
NORTH, EAST = RANDOM.uniform(-0.05, 0.05, (2, 600))
LATS, LONS = NORTH - 16.8, (EAST + 360) % 360 - 180
VECTORS = RANDOM.normal(size=(600, 12)) + 80 * np.outer(EAST, np.eye(12)[0]) + 80 * np.outer(NORTH, np.eye(12)[1])


@pytest.fixture
def town(whyvec):
    np.save("v.npy", VECTORS)
    rows = [
        f"{lat:.6f};{lon:.6f};{'<wood>' if east < 0 else 'streets'}"
        for lat, lon, east in zip(LATS, LONS, EAST, strict=True)
    ]
    Path("m.csv").write_text("Latitude;LNG;kind\n" + "\n".join(rows).replace(".", ","))
    assert whyvec("build", "s.wv", "v.npy", "--meta", "m.csv")["located"] == 600
    return whyvec("geo", "fit", "s.wv", "--values", "kind")


def test_a_town_is_fitted_at_its_own_scale(whyvec, town):
    assert town["accuracy"]["25"] == 1
    assert 0 < town["within"] < 1
    assert {one["name"] for one in town["concepts"] if one["kept"]} == {"<wood>", "streets"}
    assert whyvec("geo", "at", "s.wv", -16.8, 179.96)["concepts"][0]["name"] == "<wood>"
    assert whyvec("geo", "at", "s.wv", "16°48'S,", "179.96W")["concepts"][0]["name"] == "streets"
    assert whyvec("geo", "at", "s.wv", "--box", -17, -179.99, -16, -179)["concepts"][0]["name"] == "streets"
    assert not whyvec("geo", "at", "s.wv", -16, 179)["known"]
    assert "Unknown" in whyvec.run("geo", "at", "s.wv", -16, 179)
    assert "look swapped" in whyvec.fails("geo", "at", "s.wv", 179, -16, status=2)


def test_batches_give_what_single_queries_do(whyvec, town):
    Path("p.csv").write_text("lon,lat\n179.96,-16.8\n-179.96,-16.8\n")
    west, east = whyvec.lines("geo", "search", "s.wv", "--places", "p.csv", "-k", 5)
    alone = whyvec("geo", "search", "s.wv", -16.8, -179.96, "-k", 5)
    assert [hit["id"] for hit in east["hits"]] == [hit["id"] for hit in alone["hits"]]
    assert (
        np.median([EAST[int(hit["id"])] for hit in west["hits"]])
        < 0
        < np.median([EAST[int(hit["id"])] for hit in east["hits"]])
    )
    assert east["hits"][0]["reasons"][0]["space"] == "geo"

    guesses = whyvec.lines("geo", "locate", "s.wv", "--vectors", "v.npy", "--gallery", "p.csv")
    assert (
        np.mean([(guess["places"][0]["lon"] > 0) == (lon > 0) for guess, lon in zip(guesses, LONS, strict=True)]) > 0.75
    )
    alone = whyvec("geo", "locate", "s.wv", "--id", 7, "--gallery", "p.csv")["places"]
    assert [p["probability"] for p in alone] == pytest.approx(
        [p["probability"] for p in guesses[7]["places"]], abs=1e-4
    )
    Path("p.csv").write_text("1,2\n3,4\n")
    assert "names the columns lat and lon" in whyvec.fails("geo", "at", "s.wv", "--places", "p.csv")


def test_maps_cover_the_data_and_mark_the_rest_unknown(whyvec, town):
    whyvec.run("geo", "map", "s.wv", "<wood>", "--picture", "m.png", "--geojson", "m.json", "--columns", 41)
    assert Path("m.png").read_bytes().startswith(b"\x89PNG")
    cells = [
        (f["properties"], np.array(f["geometry"]["coordinates"][0]))
        for f in json.loads(Path("m.json").read_text())["features"]
    ]
    assert all(np.ptp(ring[:, 0]) < 1 and np.abs(ring[:, 0]).max() <= 180 for _, ring in cells)
    known = [(cell["activation"], ring[0, 0]) for cell, ring in cells if cell["activation"] is not None]
    assert len(cells) > len(known) > 500
    assert max(known)[1] > 0 > min(known)[1]
    assert "did you mean" in whyvec.fails("geo", "map", "s.wv", "street", "--json", status=2)
    assert "fewer columns" in whyvec.fails("geo", "map", "s.wv", "streets", "--json", "--columns", 10**9, status=2)


def test_concepts_and_location_embeddings_come_from_files(whyvec, town):
    Path("words.jsonl").write_text(json.dumps({"id": "north", "vector": np.eye(12)[1].tolist()}))
    rows = [f"{lat},{lon},{north},{east},1" for lat, lon, north, east in zip(LATS, LONS, NORTH, EAST, strict=True)]
    Path("e.csv").write_text("lat,lon,a,b,c\n" + "\n".join(rows))
    whyvec("geo", "fit", "s.wv", "--vocabulary", "words.jsonl", "--location-embeddings", "e.csv")
    assert whyvec("geo", "at", "s.wv", LATS[0], LONS[0])["embedding"] == pytest.approx([NORTH[0], EAST[0], 1], abs=1e-5)
    assert whyvec("geo", "at", "s.wv", -16.76, 180)["concepts"][0]["activation"] > 1
    whyvec("export", "s.wv", "out")
    shutil.copy("e.csv", "out/geo.model")
    assert "no geographic model" in whyvec.fails("build", "t.wv", "out")
