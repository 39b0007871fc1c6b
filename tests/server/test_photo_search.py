"""From a bare folder of real photos to a search by words, with the default model."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import whyvec as wv
from embedding import DINOV2, SHARED
from PIL import Image
from playwright.sync_api import expect

from bench.served import served

SIGLIP = "google/siglip2-base-patch16-224"
PHOTOS = sorted(SHARED.glob("clothing/photos/*/*.jpg"))[::12]
pytestmark = pytest.mark.skipif(not PHOTOS, reason="the photos of clothing are absent")


def label(id):
    return PHOTOS[int(Path(id).stem)].parent.name


def colour(id):
    """The channel that leads in the middle of the photo."""
    pixels = np.asarray(Image.open(PHOTOS[int(Path(id).stem)]).convert("RGB").resize((5, 5)))
    return ("red", "green", "blue")[pixels[2, 2].argmax()]


@pytest.fixture(scope="session")
def folder(tmp_path_factory, model):
    model(SIGLIP)
    folder = tmp_path_factory.mktemp("shop")
    (folder / "photos").mkdir()
    for i, photo in enumerate(PHOTOS):
        shutil.copy(photo, folder / f"photos/{i}.jpg")
    done = subprocess.run(
        [os.environ["WHYVEC"], "build", "s.wv", "photos"], cwd=folder, capture_output=True, text=True, check=True
    )
    assert f"embedding the photos with {SIGLIP}" in done.stderr
    return folder


@pytest.fixture(scope="session")
def store(folder):
    return wv.Store.open(folder / "s.wv")


def test_words_find_photos_and_are_their_reasons(store):
    for text, kind, words in [
        ("a red t-shirt", "t-shirt", {"red"}),
        ("blue jeans", "pants", {"jeans"}),
        ("white sneakers", "shoes", {"sneakers"}),
    ]:
        hits = store.search_text(text, k=3, reasons=3)
        assert [label(id) for id in hits.ids].count(kind) >= 2
        assert words <= {reason.phrase for reason in hits[0].reasons}
        why = store.explain_query_text(text, hits[0].id)
        assert (why.rank, why.score) == (1, pytest.approx(hits[0].score, abs=1e-5))
        assert sum(reason.contribution for reason in why.reasons) + why.remainder == pytest.approx(why.score, abs=1e-6)
    assert "dress" in [reason.phrase for reason in store.explain_query_text("a red dress", hits[0].id).lacks]


def test_concepts_get_true_names_without_labels(store):
    for name, kind in ("jeans", "pants"), ("shoes", "shoes"), ("shorts", "shorts"):
        passing = store.list(where=f"concept('{name}')", limit=999).items
        assert np.mean([label(item.id) == kind for item in passing]) > 0.6
    assert store.info().named > store.info().concepts / 2


def test_words_change_a_photo_better_than_adding_the_vectors(store):
    shorts = wv.Encoder.of(store).embed_text("shorts")
    ours, added = [], []
    for id in store.search_text("a blue t-shirt", k=8).ids:
        vector = np.array(store.at(id).vector)
        total = vector / np.linalg.norm(vector) + shorts / np.linalg.norm(shorts)
        ours += store.search_id(id, text="shorts", k=5).ids
        added += store.search(total, k=5, where=f"id != '{id}'").ids
    right = [np.mean([colour(id) == "blue" and label(id) == "shorts" for id in ids]) for ids in (ours, added)]
    assert right[0] > max(0.4, 1.5 * right[1])


def test_any_words_steer_photos(store):
    ids = store.search_text("a blue t-shirt", k=5).ids

    def blue(**options):
        return np.mean([colour(other) == "blue" for id in ids for other in store.search_id(id, **options).ids])

    assert blue(without=["phrase:a deep blue colour"]) < blue() - 0.15
    assert blue(boost={"phrase:a bright red colour": 2}) < blue() - 0.15
    with pytest.raises(wv.Error, match="write 'phrase:a deep blue colour'"):
        blue(without=["a deep blue colour"])


def test_a_photo_that_does_not_match_is_not_said_to(store):
    id = store.search_text("sneakers")[0].id
    assert store.explain_query_text("an airplane", id).summary in (
        "",
        "no main concept is in both",
        "no words fit both",
    )


def test_a_heatmap_lies_on_what_the_words_name(folder, whyvec, store):
    shoes, trousers = (store.search_text(text)[0].id for text in ("sneakers", "blue jeans"))
    both = Image.new("RGB", (448, 224))
    for i, id in enumerate((shoes, trousers)):
        both.paste(Image.open(folder / "photos" / id).resize((224, 224)), (224 * i, 0))
    both.save("both.png")
    shutil.copytree(folder / "s.wv", "s.wv")
    whyvec("add", "s.wv", "both.png")
    for half, id in enumerate((shoes, trousers)):
        found = whyvec("explain", "s.wv", "both.png", id, "--heatmap", "why.png")["heatmaps"]
        heat = next(one["a"] for one in found if one["importance"] > 0 and one["a"]["activation"] > 0)
        assert np.reshape(heat["values"], (14, 2, 7)).sum((0, 2)).argmax() == half
    whyvec("search", "s.wv", "--text", "blue jeans", "-k", 2, "--heatmap", "hits.png")
    assert Image.open("hits.png").height > 2 * 224


def test_the_page_searches_by_words_and_says_why(folder, page):
    with served(os.environ["WHYVEC"], folder / "s.wv") as server:
        page.goto(server.url)
        page.locator("[name=query]").fill("blue jeans")
        page.keyboard.press("Enter")
        page.get_by_text("Why?").first.click()
        expect(page.get_by_text("It ranks 1 of")).to_be_visible()
        expect(page.get_by_alt_text("Where each reason lies in the photo")).to_be_visible()
        page.get_by_text("More like this").click()
        page.locator("[name=change]").fill("shorts")
        page.keyboard.press("Enter")
        expect(page.locator("#command")).to_contain_text("--text shorts")
        assert label(page.locator(".grid .face b").first.inner_text()) == "shorts"


def test_a_model_without_words_borrows_names(folder, whyvec):
    Path("some").mkdir()
    for photo in sorted((folder / "photos").iterdir())[::2]:
        shutil.copy(photo, "some")
    whyvec("build", "s.wv", "some", "--model", DINOV2, "--names-model", SIGLIP, timeout=600)
    for command in ("info", "retrain"):
        assert whyvec(command, "s.wv")["named"] > 5
        for name, kind in ("trousers", "pants"), ("shoes", "shoes"):
            passing = whyvec("search", "s.wv", "--where", f"concept('{name}')", "-k", 999)["items"]
            assert np.mean([label(item["id"]) == kind for item in passing]) > 0.6
    assert "must embed both" in whyvec.fails(
        "build", "t.wv", "some", "--model", DINOV2, "--names-model", DINOV2, status=2
    )
