"""Places, with published models."""

from pathlib import Path

import numpy as np
import pytest
import torch
from embedding import DINOV2, MINILM, SHARED, hub
from safetensors.torch import load_file

from models import fetch, geoclip_weights


@pytest.fixture(scope="session")
def geoclip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("geoclip") / "weights"
    hub(lambda: fetch.fetch("geoclip", folder))
    return folder


def test_geoclip_embeds_and_locates_as_its_package_does(whyvec, geoclip):
    random = np.random.default_rng(0)
    features = random.normal(size=(200, 768)).astype(np.float32)
    places = torch.tensor([[90, 0], [-90, 180], [0, -180], *random.uniform([-90, -180], [90, 180], (300, 2))]).float()
    np.save("v.npy", features)
    np.savetxt("p.csv", places, "%.9g", ",", header="LAT,LON", comments="")
    whyvec("build", "s.wv", "v.npy")
    assert whyvec("geo", "fit", "s.wv", "--geoclip", geoclip)["projection"] == "as published"
    theirs = geoclip_weights.reference_encoder()(places)
    ours = torch.tensor([at["embedding"] for at in whyvec.lines("geo", "at", "s.wv", "--places", "p.csv")])
    assert torch.cosine_similarity(ours, theirs).min() >= 0.9999

    w = {
        key.removeprefix("image_encoder.mlp."): value for key, value in load_file(geoclip / "model.safetensors").items()
    }
    photos = (torch.tensor(features) @ w["0.weight"].T + w["0.bias"]).relu() @ w["2.weight"].T + w["2.bias"]
    best = (39.687 * torch.cosine_similarity(photos[:, None], theirs[None], dim=2)).softmax(1).max(1)
    first = [
        found["places"][0]
        for found in whyvec.lines("geo", "locate", "s.wv", "--vectors", "v.npy", "--gallery", "p.csv")
    ]
    assert [place["probability"] for place in first] == pytest.approx(best.values.tolist(), rel=0.01)
    assert np.mean(np.isclose([place["lat"] for place in first], places[best.indices, 0])) > 0.98

    np.save("v.npy", features / np.linalg.norm(features, axis=1, keepdims=True))
    whyvec("build", "unit.wv", "v.npy")
    assert "scaled to unit length" in whyvec.fails("geo", "fit", "unit.wv", "--geoclip", geoclip, status=2)


def test_a_text_model_brings_geographic_words(whyvec, model):
    lands = {
        (23, 10): ["dunes of the Sahara", "dry sand and camels"],
        (60, 100): ["tall pines in the woods", "a trail among firs"],
    }
    random = np.random.default_rng(0)
    rows = [
        f"{text} {i},{lat + random.normal()},{lon + random.normal()}"
        for (lat, lon), texts in lands.items()
        for text in texts
        for i in range(40)
    ]
    Path("t.csv").write_text("text,lat,lon\n" + "\n".join(rows))
    whyvec("build", "s.wv", "t.csv", "--model", model(MINILM)[0])
    assert len(whyvec("geo", "fit", "s.wv")["concepts"]) > 250
    for place, word, other in (((23, 10), "desert", "forest"), ((60, 100), "forest", "desert")):
        found = {one["name"]: one["activation"] for one in whyvec("geo", "at", "s.wv", *place, "-k", 999)["concepts"]}
        assert found[word] > 0.5 > -0.5 > found[other]
    assert whyvec("geo", "locate", "s.wv", "--text", "a hot, sandy waste")["places"][0]["lat"] < 30


@pytest.mark.skipif(not (SHARED / "im2gps3k").is_dir(), reason="the photos of Im2GPS3k are absent")
def test_real_photos_are_located_better_than_by_the_baselines(whyvec, model):
    Path("photos").mkdir()
    for photo in sorted((SHARED / "im2gps3k/photos").iterdir())[::2]:
        Path("photos", photo.name).symlink_to(photo)
    folder = model(DINOV2)[0]
    whyvec("build", "s.wv", "photos", "--meta", SHARED / "im2gps3k/items.csv", "--model", folder, timeout=900)
    reports = [whyvec("geo", "fit", "s.wv", "--split-by", "photographer", "--seed", seed) for seed in range(3)]
    for km in ("750", "2500"):
        ours, *others = (
            sum(r[key][km] for r in reports) for key in ("accuracy", "nearest_neighbour", "commonest_place")
        )
        assert ours > max(others)
