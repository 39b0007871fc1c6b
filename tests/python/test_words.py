"""Changing and steering a search of texts by any words."""

import itertools

import numpy as np
import pandas as pd
import pytest
import whyvec
from embedding import MINILM

COLOURS = ["red", "blue", "green", "black", "white", "yellow"]
THINGS = ["dress", "bicycle", "sofa", "teapot", "umbrella", "guitar", "backpack", "lamp"]
FRAMES = ["a {} {}", "{} {} for sale", "old {} {}, hardly used", "new {} {} with free delivery", "my small {} {}"]
ROWS = list(itertools.product(COLOURS, THINGS, FRAMES))


@pytest.fixture(scope="module", params=["cosine", "l2"])
def store(request, tmp_path_factory, model):
    path = tmp_path_factory.mktemp("words") / "s.wv"
    texts = pd.DataFrame({"text": [frame.format(colour, thing) for colour, thing, frame in ROWS]})
    whyvec.Store.build(path, texts, model=model(MINILM)[0], metric=request.param)
    return whyvec.Store.open(path)


def share(result, place, word):
    return np.mean([ROWS[int(id)][place] == word for id in result.ids])


@pytest.mark.parametrize("words", ["blue", "the colour of the sky"])
def test_words_change_an_item(store, words):
    results = {
        thing: store.search_id(str(ROWS.index(("red", thing, FRAMES[0]))), text=words, k=3, reasons=3)
        for thing in THINGS
    }
    assert np.mean([share(result, 1, thing) for thing, result in results.items()]) > 0.8
    assert np.mean([share(result, 0, "blue") for result in results.values()]) > (
        0.8 if words == "blue" else 1 / len(COLOURS)
    )


def test_the_reasons_of_a_changed_item_add_up(store):
    (hit,) = store.search_id("0", text="blue", k=1)
    why = store.explain_query_id("0", hit.id, text="blue")
    assert (why.rank, why.score) == (1, pytest.approx(hit.score, abs=1e-5))
    assert sum(reason.contribution for reason in why.reasons) + why.remainder == pytest.approx(why.score, abs=1e-6)
    assert "blue" in why.reasons[0].phrase


def test_any_words_steer(store):
    music = "phrase:something to play music on"
    assert share(store.search_concepts(boost={music: 1}), 1, "guitar") == 1
    assert share(store.search_text("red", boost={music: 1}, k=5), 1, "guitar") > share(
        store.search_text("red", k=5), 1, "guitar"
    )
    both = "a guitar and an umbrella"
    assert share(store.search_text(both, without=[music]), 1, "guitar") < share(store.search_text(both), 1, "guitar")
    with pytest.raises(whyvec.Error, match="`define`"):
        store.list(where=f"concept('{music}')")


def test_a_store_without_a_model_says_so(tmp_path):
    whyvec.Store.build(tmp_path / "s.wv", np.random.default_rng(0).normal(size=(300, 8)))
    with pytest.raises(whyvec.Error, match="no phrase 'blue'"):
        whyvec.Store.open(tmp_path / "s.wv").search_id("0", text="blue")
