"""Writes and filters mean the same through the command line, Python and HTTP."""

import json
import os
import shutil
import stat
import time
from pathlib import Path

import numpy as np
import pytest
import whyvec as wv

from bench.served import served

RANDOM = np.random.default_rng(0)
GROUPS = np.arange(900) % 6
VECTORS = (3 * RANDOM.normal(size=(6, 16))[GROUPS] + RANDOM.normal(size=(900, 16))).astype("f4")


def build(fields=lambda i: {}, **options):
    rows = ({"id": f"i{i}", "vector": vector, **fields(i)} for i, vector in enumerate(VECTORS))
    wv.Store.build("s.wv", rows, concepts=24, active=3, rows=30_000, **options)


def matches(where, store="s.wv"):
    return {item.id for item in wv.Store.open(store).list(where=where, limit=1000).items}


def post(api, changes):
    status, body = api.request("POST", "/api/write", json.dumps(changes).encode())
    return status, json.loads(body)


@pytest.fixture(params=["command", "python", "http"])
def update(request, whyvec):
    def through(id, changes):
        if request.param == "command":
            whyvec("update", "s.wv", "-", stdin=json.dumps({"id": id, **changes}).encode())
        elif request.param == "python":
            with wv.Store.open("s.wv", write=True) as store:
                store.write(wv.Batch().update(id, changes))
        else:
            with served(os.environ["WHYVEC"], "s.wv", "--write") as api:
                assert post(api, [{"id": id, **changes}])[0] == 200
        return wv.Store.open("s.wv").at(id)

    return through


@pytest.mark.parametrize("key", ["vector", "embedding"])
def test_an_update_replaces_the_vector_and_keeps_the_rest(update, key):
    build(lambda i: {"price": i})
    item = update("i3", {key: VECTORS[4].tolist(), "new": True})
    assert (item.vector.tolist(), item.meta) == (VECTORS[4].tolist(), {"price": 3, "new": True})
    assert wv.Store.open("s.wv").search_id("i4", k=1).ids == ["i3"]


def test_an_update_finds_the_vector_where_a_build_would(whyvec):
    build(lambda i: {"colour": VECTORS[0].tolist()})
    numbered = {f"d{i}": float(x) for i, x in enumerate(VECTORS[5])}
    for change, row in ({"emb": VECTORS[4].tolist()}, 4), (numbered, 5), ({"colour": VECTORS[6].tolist()}, 5):
        whyvec("update", "s.wv", "-", stdin=json.dumps({"id": "i3", **change}).encode())
        item = wv.Store.open("s.wv").at("i3")
        assert (item.vector.tolist(), list(item.meta)) == (VECTORS[row].tolist(), ["colour"])


def test_an_update_sets_and_unsets_nested_fields(update):
    build(lambda i: {"maker": {"name": "acme", "city": "Lyon"}, "makers": 2})
    assert update("i3", {"maker": {"city": "Nice"}}).meta == {"maker.name": "acme", "maker.city": "Nice", "makers": 2}
    assert update("i3", {"maker": None}).meta == {"makers": 2}


@pytest.mark.parametrize("knows_its_field", [True, False])
def test_an_update_of_the_embedded_text_embeds_it_anew(update, gallery, knows_its_field):
    encoder = wv.Encoder.of(wv.Store.open(gallery / "s.wv"))
    Path("t.csv").write_text("id,title,note\n" + "".join(f"d{i},a dress {i},none\n" for i in range(40)))
    items = "t.csv" if knows_its_field else list(wv.read_items("t.csv", model=encoder, text_column="title"))
    wv.Store.build("s.wv", items, model=encoder, text_column="title" * knows_its_field)
    assert wv.Store.open("s.wv").model().text_field == "title" * knows_its_field
    assert update("d3", {"note": "two dogs"}).vector == pytest.approx(encoder.embed_text("a dress 3"), abs=1e-5)
    assert update("d3", {"title": "two dogs"}).vector == pytest.approx(encoder.embed_text("two dogs"), abs=1e-5)


def test_a_key_that_would_do_nothing_is_an_error(whyvec):
    build()
    changes = [{"op": "remove", "id": "i1", "where": "price > 3"}, {"op": "pair", "a": "i1", "b": "i2", "weight": 2}]
    with served(os.environ["WHYVEC"], "s.wv", "--write") as api:
        for change in changes:
            status, body = post(api, [change])
            assert status == 400
            assert f"no use for '{list(change)[-1]}'" in body["error"]["message"]
        assert api.request("GET", "/api/geo/at?box=1,2,3,4&radius=5")[0] == 400
    assert "no use for 'where'" in whyvec.fails("update", "s.wv", "-", stdin=json.dumps(changes[0]).encode())
    whyvec("search", "s.wv", "--id", "i1", "--model", "nowhere")
    assert "--model was not used" in whyvec.warnings
    np.save("q.npy", VECTORS[:2])
    assert "at most 100000" in whyvec.fails("search", "s.wv", "--vectors", "q.npy", "-k", 2**64 - 1, status=2)


def test_times_are_instants_whatever_their_spelling(whyvec):
    ten = [
        "2026-03-01T10:00:00Z",
        "2026-03-01T10:00:00+00:00",
        "2026-03-01T12:00:00.000+02:00",
        "2026-02-28 23:30-1030",
        "2026-03-01T10:00",
        "2026:03:01 10:00:00",
        "Sun, 01 Mar 2026 11:00:00 +0100",
        "Sun, 01 Mar 2026 02:00:00 -0800 (PST)",
    ]
    times = [*ten, "2026-03-01T11:00:00+02:00", "2026-03-01T09:30:00-01:00"]
    build(lambda i: {"at": times[i]} if i < len(times) else {})
    whyvec("update", "s.wv", "-", stdin=b"id,at\ni20,31/03/2026 12:00 +02:00\n")
    for spelling in ten:
        assert matches(f"at = '{spelling}'") == {f"i{i}" for i in range(len(ten))}
        assert (matches(f"at < '{spelling}'"), matches(f"at > '{spelling}'")) == ({"i8"}, {"i9", "i20"})
    assert matches("at = '2026-03-31T10:00Z'") == {"i20"}
    assert wv.Store.open("s.wv").at("i2").meta == {"at": ten[2]}


def test_a_field_stays_known_when_its_last_item_has_gone(whyvec):
    build(lambda i: {"tenant": "acme", "tags": ["a"], "lat": 1.0, "lon": 2.0} if i == 5 else {"n": i})
    whyvec("remove", "s.wv", "i5")
    for command in ("info", "compact", "retrain"):
        whyvec(command, "s.wv")
        for where in ("tenant = 'acme'", "tags CONTAINS 'a'", "near(1, 2, 10)"):
            assert matches(where) == set()
        assert "tennant" in whyvec.fails("search", "s.wv", "--where", "tennant = 'acme'", status=2)

    whyvec("create", "any.wv", "--dimensions", 16)
    assert matches("tenant = 'x'", "any.wv") == set()
    whyvec("create", "e.wv", "--dimensions", 16, "--fields", "tenant,price")
    whyvec("add", "e.wv", "-", stdin=json.dumps({"id": "a", "vector": [1] * 16}).encode())
    whyvec("export", "e.wv", "out")
    whyvec("build", "copy.wv", "out")
    for store in ("e.wv", "copy.wv"):
        assert matches("tenant = 'x' OR price < 3", store) == set()
        assert "did you mean 'price'" in whyvec.fails("search", store, "--where", "prise < 3", status=2)


def test_id_is_the_id_and_one_equals_one_point_zero(whyvec):
    items = [wv.Item(f"i{i}", v, meta={"ID": "other", "size": [1, 1.0, 2][i % 3]}) for i, v in enumerate(VECTORS[:60])]
    wv.Store.build("s.wv", items)
    assert matches("id IN ('i1', 'other')") == matches("ID = 'i1'") == {"i1"}
    assert len(matches("\"ID\" = 'other'")) == 60
    assert sorted(hit.meta["size"] for hit in wv.Store.open("s.wv").search(VECTORS[0], distinct="size")) == [1, 2]


def test_learning_names_keeps_the_earlier_ones(whyvec):
    build(lambda i: {"kind": f"kind-{GROUPS[i]}", "shop": f"shop-{GROUPS[i]}"})
    whyvec.lines("name", "s.wv", "--values", "kind")
    before = matches("concept('kind-0')")
    assert len(before) > 100
    whyvec.lines("name", "s.wv", "--values", "shop")
    whyvec("export", "s.wv", "out")
    whyvec("build", "copy.wv", "out")
    for store in ("s.wv", "copy.wv"):
        assert matches("concept('kind-0')", store) == matches("concept('shop-0')", store) == before
    assert whyvec.lines("concepts", "s.wv", "kind-0")[0]["aliases"][0]["name"] == "shop-0"


def test_building_over_a_damaged_index_trusts_the_records(whyvec):
    build()
    np.save("v.npy", VECTORS)
    for file in Path("s.wv").glob("*/index/*"):
        file.write_bytes(bytes(file.stat().st_size))
    assert whyvec("build", "t.wv", "v.npy", "--like", "s.wv")["concepts"] == 24
    whyvec("build", "s.wv", "v.npy", "--overwrite", "--concepts", 24)
    assert whyvec.lines("concepts", "s.wv")[0]["concept"] == 24


def test_merges_that_fail_are_reported(whyvec):
    build()
    (index,) = Path("s.wv").glob("*/index")
    with served(os.environ["WHYVEC"], "s.wv", "--write") as api:
        assert b"whyvec_merge_failing 0" in api.request("GET", "/metrics")[1]
        shutil.move(index, "away")
        post(api, [{"op": "put", "id": f"new{i}", "vector": v.tolist()} for i, v in enumerate(VECTORS[:150])])
        deadline = time.monotonic() + 60
        while json.loads(api.request("GET", "/health")[1])["ok"]:
            assert time.monotonic() < deadline
        assert b"whyvec_merge_failing 1" in api.request("GET", "/metrics")[1]
        assert "No such file" in api("info")["merge_failure"]
        shutil.move("away", index)
        assert "last merge failed" in whyvec.run("info", "s.wv")
    assert (whyvec("info", "s.wv")["merge_failure"], whyvec("info", "s.wv")["items"]) == (None, 1050)


def test_compaction_leaves_nothing_of_removed_items(whyvec):
    build(lambda i: {"owner": "zqprivate" if GROUPS[i] == 0 else f"owner-{GROUPS[i]}"})
    whyvec.lines("name", "s.wv", "--values", "owner")
    whyvec("define", "s.wv", "alone", "i0")
    whyvec("define", "s.wv", "mixed", "i0", "i1", "i7")
    assert matches("concept('zqprivate')")
    whyvec("remove", "s.wv", *(f"i{i}" for i in range(0, 900, 6)))
    report = whyvec("compact", "s.wv")
    assert (report["concepts_dropped"], report["concepts_redefined"]) == (["alone"], ["mixed"])
    assert matches("concept('zqprivate') OR concept('alone')") == set()
    assert matches("concept('owner-1')")
    assert wv.Store.open("s.wv").own_concepts()[0].examples == ["i1", "i7"]
    held = b"".join(file.read_bytes() for file in Path("s.wv").rglob("*") if file.is_file())
    assert b"zqprivate" not in held
    assert VECTORS[0].tobytes() not in held


@pytest.mark.parametrize("mode", [0o700, 0o750])
def test_copies_are_no_more_readable_than_the_store(whyvec, mode):
    build()
    os.chmod("s.wv", mode)
    for line in ("backup s.wv a", "export s.wv b", "export s.wv c --for pgvector"):
        whyvec(*line.split())
        assert stat.S_IMODE(os.stat(line.split()[2]).st_mode) & ~mode == 0


def test_no_text_can_rewrite_a_terminals_line(whyvec):
    marks = "\x1b\x7f\x85\x9b\u061c\u200f\u2028\u202e\u2066"
    build(lambda i: {f"title{marks}": f"a{marks}b"})
    whyvec.run("name", "s.wv", 1, "a\u202eb")
    for line in ("search s.wv --id i1", "get s.wv i1", "concepts s.wv 1", "info s.wv"):
        for more in ([], ["--json"]):
            assert not set(marks) & set(whyvec.run(*line.split(), *more))
    assert whyvec("get", "s.wv", "i1")["meta"] == {f"title{marks}": f"a{marks}b"}
    assert not set(marks) & set(whyvec.fails("get", "s.wv", marks) + str(wv.Store.open("s.wv").search_id("i1")))
