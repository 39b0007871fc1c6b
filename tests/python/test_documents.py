"""Long texts as documents, through the library and over HTTP."""

import base64
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import whyvec as wv
from embedding import MINILM

from bench.served import served

FACTS = {
    "bees": "Honey bees dance to tell the hive where flowers are. ",
    "ships": "The tanker dropped its anchor outside the harbour. ",
    "tax": "File the income tax return before the deadline in April. ",
    "stars": "A red giant star swells when its hydrogen runs out. ",
}
TEXTS = {
    "a": "\n\n".join(FACTS[name] * 14 for name in ("bees", "ships", "tax")),
    "b": "\n\n".join(FACTS[name] * 14 for name in ("tax", "stars")),
    "c": FACTS["ships"],
    "odd": "é" * 3000 + "東京。" * 200,
}


@pytest.fixture(scope="module")
def original(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("documents")
    rows = ({"id": id, "text": text, "n": n} for n, (id, text) in enumerate(TEXTS.items()))
    (folder / "t.jsonl").write_text("\n".join(map(json.dumps, rows)))
    wv.Store.build(folder / "s.wv", folder / "t.jsonl", model=model(MINILM)[0], passages=True)
    return folder


@pytest.fixture
def store(original, whyvec):
    shutil.copytree(original, ".", dirs_exist_ok=True)
    with wv.Store.open("s.wv", write=True) as opened:
        yield opened


def texts_in(store):
    return {item.id: item.meta["text"] for item in store.list(limit=99).items}


def test_a_hit_is_a_document_with_its_best_passage(store):
    assert texts_in(store) == TEXTS == {id: store.get(id).meta["text"] for id in TEXTS}
    assert (store.info().documents, store.facets().items) == (4, 4)
    passages = list(store.items())
    for text in ("paying taxes", "astronomy", "a ship in port"):
        query = wv.Encoder.of(store).embed_text(text)
        best = {}
        for item in sorted(passages, key=lambda item: -item.vector @ query):
            best.setdefault(item.id.split("¶")[0], item)
        hits = store.search_text(text)
        assert [(hit.id, hit.meta) for hit in hits] == [(id, item.meta) for id, item in best.items()]
        for rank, hit in enumerate(hits, 1):
            why = store.explain_query_text(text, hit.id)
            assert (why.rank, why.matches, why.passage) == (rank, 4, hit.passage)
    (hit,) = store.search_text("hydrogen", mode="keyword")
    assert (hit.id, hit.passage, hit.meta["text"]) == ("b", 2, FACTS["stars"] * 14)
    assert sorted(store.search_id("a").ids) == ["b", "c", "odd"]
    assert all(a.split("¶")[0] != b.split("¶")[0] for a, b in store.neighbour_pairs())


def test_filters_see_whole_documents(store):
    for where, ids in {
        "id = 'b'": "b",
        "id NOT IN ('a', 'odd')": "bc",
        "id < 'b'": "a",
        "text MATCHES 'bee deadline'": "a",
        "text NOT MATCHES 'hydrogen' AND n < 3": "ac",
        "text ILIKE 'honey%april. '": "a",
    }.items():
        assert "".join(sorted(store.search_text("stars", where=where).ids)) == ids
        assert "".join(item.id for item in store.list(where=where).items) == ids
    assert store.search_text("stars", where="id = 'b'")[0].passage == 2
    having = f"concept({store.get('b¶2').concepts[0].number})"
    assert store.list(where=having).matches + store.list(where=f"NOT {having}").matches == 4


def test_writes_change_whole_documents(store):
    store.write(wv.Batch().update("a", {"n": 9, "text": TEXTS["a"]}).update("c", {"text": TEXTS["b"]}))
    assert store.search_text("taxes", where="n = 9")[0].passage == 3
    assert store.search_text("stars", where="n = 2")[0].passage == 2
    result = store.add([{"id": "a", "text": "Short now."}])
    assert (result.ids, result.replaced) == (["a"], 1)
    assert store.remove(where="text MATCHES '東京'").removed == 1
    store.write(wv.Batch().update("b", {"text": FACTS["bees"]}))
    assert texts_in(store) == {"a": "Short now.", "b": FACTS["bees"], "c": TEXTS["b"]}
    assert sorted(item.id for item in store.items()) == ["a", "b", "c", "c¶2"]
    with pytest.raises(wv.InvalidArgumentError, match="update the items by id"):
        store.update("n = 2", {"text": "New."})
    for batch in (wv.Batch().remove("c¶2"), wv.Batch().put(wv.Item("z¶2", np.ones(384)))):
        with pytest.raises(wv.InvalidInputError, match="passage"):
            store.write(batch)
    store.update("n = 2", {"text": None})
    assert (store.get("c¶2"), store.list(where="text MATCHES 'star'").matches) == (None, 0)


def test_documents_survive_rebuilds_and_exports(store):
    def write_meanwhile(stage, *_):
        if "neighbours" in stage and not store.get("new"):
            store.write(wv.Batch().update("a", {"text": FACTS["tax"]}).update("b", {"n": 7}).remove("odd"))
            Path("new.md").write_text(TEXTS["a"] * 4)
            store.add("new.md")
            store.add(np.ones((1, 384)), ids=["new"], meta=[{"text": ""}])

    expected = {"a": FACTS["tax"], "b": TEXTS["b"], "c": TEXTS["c"], "new": "", "new.md": TEXTS["a"] * 4}
    wv.Store.build("s.wv", "t.jsonl", like="s.wv", overwrite=True, progress=write_meanwhile)
    store.refresh()
    assert texts_in(store) == expected
    assert store.search_text("stars", where="n = 7")[0].passage == 2
    wv.Store.retrain("s.wv")
    store.refresh()
    wv.export_store(store, "export")
    wv.Store.build("again.wv", "export")
    assert texts_in(wv.Store.open("again.wv")) == texts_in(store) == expected


def test_rows_without_ids_are_numbered_by_document(whyvec, model):
    Path("t.jsonl").write_text("\n".join(json.dumps({"text": TEXTS[id]}) for id in "bc"))
    whyvec("create", "n.wv", "--model", model(MINILM)[0], "--passages")
    assert [whyvec("add", "n.wv", "t.jsonl")["ids"] for _ in range(2)] == [["0", "1"], ["2", "3"]]
    assert whyvec("get", "n.wv", "2")["meta"]["text"] == TEXTS["b"]


def test_the_server_embeds_text_and_photos(whyvec, model, serve, gallery):
    def write(api, *changes):
        status, body = api.request("POST", "/api/write", json.dumps(changes).encode())
        return status, json.loads(body)

    whyvec("create", "n.wv", "--model", model(MINILM)[0], "--passages")
    with served(os.environ["WHYVEC"], "n.wv", "--write") as api:
        assert write(api, *({"op": "put", "id": id, "text": TEXTS[id]} for id in "abc"))[1]["ids"] == [*"abc"]
        assert [(hit["id"], hit["passage"]) for hit in api("search", text="astronomy", k=1)["hits"]] == [("b", 2)]
        assert "no text in 'text'" in write(api, {"op": "put", "id": "d", "body": "x"})[1]["error"]["message"]

    photo = base64.b64encode((gallery / "photos/7.png").read_bytes()).decode()
    with served(os.environ["WHYVEC"], "s.wv", "--write") as api:
        put = {"op": "put", "id": "new", "photo_data": photo}
        for bad in ({"photo_data": "bm8="}, {"photo_data": 5}, {"lat": 999, "lon": 0}):
            assert write(api, put | bad)[0] == 400
            assert list(Path().glob("s.wv/photos/*")) == []
        assert write(api, put, put | {"id": "url", "photo_data": f"data:image/png;base64,{photo}"})[0] == 200
        assert {hit["id"] for hit in api("search", id="7.png", min_score=0.9999)["hits"]} == {"new", "url"}
        assert api.request("GET", "/api/photo?id=new") == api.request("GET", "/api/photo?id=7.png")
        assert api.request("POST", "/api/update", b'{"where": "n < 5", "set": {"photo_path": "/etc"}}')[0] == 403
    whyvec("backup", "s.wv", "backup.wv")
    whyvec("export", "s.wv", "export")
    for id, left in [("new", 1), ("url", 0)]:
        whyvec("remove", "s.wv", id)
        whyvec("compact", "s.wv")
        assert len(list(Path().glob("s.wv/photos/*"))) == left

    Path("backup.wv").rename("moved.wv")
    whyvec("build", "imported.wv", "export")
    for copy in ("moved.wv", "imported.wv"):
        with served(os.environ["WHYVEC"], copy) as api:
            assert api.request("GET", "/api/photo?id=new") == api.request("GET", "/api/photo?id=7.png")
