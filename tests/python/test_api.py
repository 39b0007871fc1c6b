import datetime
import json
import os
import re
import signal
import threading
import time
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
import whyvec as wv

VECTORS = np.random.default_rng(0).integers(-8, 9, size=(300, 12)).astype(np.float32)
IDS = ["007", "<b>$x$</b>", *(f"n{i}" for i in range(2, 300))]
PRICES = [None if i == 5 else i + 0.99 for i in range(300)]
SMALL = {"concepts": 16, "active": 3, "rows": 3000}
ROWS = [{"id": id, "vector": vector, "price": price} for id, vector, price in zip(IDS, VECTORS, PRICES, strict=True)]
COLUMN = pa.FixedSizeListArray.from_arrays(VECTORS.ravel(), 12)


@pytest.fixture
def store(whyvec):
    wv.Store.build("s.wv", ROWS, **SMALL)
    with wv.Store.open("s.wv", write=True) as opened:
        yield opened


@pytest.mark.parametrize(
    ("items", "options"),
    [
        (VECTORS, {"ids": IDS, "meta": {"price": np.array(PRICES, np.float32)}}),
        (np.asfortranarray(VECTORS, ">f8"), {"meta": pd.DataFrame({"price": PRICES}, pd.Index(IDS, name="id"))}),
        (
            VECTORS[::-1].astype(np.int8)[::-1],
            {"ids": pa.array(IDS), "meta": pa.table({"id": IDS[::-1], "price": PRICES[::-1]})},
        ),
        (
            torch.tensor(VECTORS, dtype=torch.bfloat16, requires_grad=True),
            {"meta": [{"id": r["id"], "price": r["price"]} for r in ROWS]},
        ),
        (
            pa.chunked_array([COLUMN[:9], COLUMN[9:]]),
            {"ids": np.array(IDS), "meta": pd.DataFrame({"price": PRICES}).assign(id=IDS)},
        ),
        (pa.table({"id": IDS, "embedding": COLUMN, "price": PRICES}), {}),
        (pd.DataFrame(ROWS).rename(columns={"id": "sku"}).set_axis(range(900, 0, -3)), {"id_column": "sku"}),
        (pd.Series(list(VECTORS)), {"ids": pd.Series(IDS), "meta": {"price": PRICES}}),
        (iter([wv.Item(r["id"], r["vector"].tolist(), meta={"price": r["price"]}) for r in ROWS]), {}),
    ],
)
def test_every_form_of_items_gives_the_same_store(whyvec, items, options):
    wv.Store.build("s.wv", items, **options, **SMALL)
    stored = list(wv.Store.open("s.wv").items())
    assert [item.id for item in stored] == IDS
    assert [item.meta for item in stored] == [
        {} if price is None else {"price": pytest.approx(price)} for price in PRICES
    ]
    assert np.array_equal([item.vector for item in stored], VECTORS)


def test_answers_are_the_command_lines(whyvec, store):
    store.name([wv.ConceptName(3, "<i>three</i>")])
    store.define("cheap", where="price < 30")
    found = store.search_id("007", k=4, where="price > 9", reasons=3, boost={"cheap": 1.5}, without=[3])
    asked = ("--id", "007", "-k", 4, "--where", "price > 9", "--boost", "cheap=1.5", "--without", 3)
    assert json.loads(found.to_json()) == whyvec("search", "s.wv", *asked)
    assert found.ids == [hit.id for hit in found] == [found[i].id for i in range(-4, 0)]
    assert found.scores.tolist() == [hit.score for hit in found[:]]
    assert json.loads(store.explain("007", "n9").to_json()) == whyvec("explain", "s.wv", "007", "n9")
    group = whyvec("explain", "s.wv", "--group", "price < 9", "--with", "price > 99")
    assert json.loads(store.explain_group("price < 9", with_="price > 99").to_json()) == group
    assert [e.a for e in store.exemplars_batch([("007", "n9")])[0]] == [
        e["a"] for e in whyvec("exemplars", "s.wv", "007", "n9")["pairs"]
    ]
    for queries in (VECTORS[:3], VECTORS[:3].tolist(), torch.tensor(VECTORS[:3]).double(), COLUMN[:3]):
        assert [result.ids for result in store.search_batch(queries, k=1)] == [[id] for id in IDS[:3]]
        assert store.search(queries[2], k=1).ids == ["n2"]


def test_notebooks_get_bars_and_text_stays_text(store):
    store.name([wv.ConceptName(number, "<i>") for number in range(16)])
    for result in (store.search(VECTORS[1], reasons=2), store.explain(IDS[1], "n9"), store.exemplars("n3", "n9")[0]):
        html = result._repr_html_()
        assert "&#60;i&#62;" in html
        assert set(re.findall(r"<(\w+)", html)) == {"table", "tr", "th", "td", "div"}


def test_metadata_takes_pythons_values(store):
    meta = {
        "when": datetime.date(2026, 1, 2),
        "n": np.int64(3),
        "x": np.float32(19.99),
        "tags": ("a", "b"),
        "no": pd.NA,
        "big": 2**70,
    }
    store.write(wv.Batch().update("n7", meta | {"price": None}))
    assert store.get("n7").meta == {"when": "2026-01-02", "n": 3, "x": 19.99, "tags": ["a", "b"], "big": str(2**70)}
    with pytest.raises(TypeError, match="a number, text, a date"):
        wv.Batch().update("n7", {"odd": object()})


def test_errors_are_ordinary_exceptions(store):
    for kind, text, call in [
        (ValueError, "did you mean 'price'", lambda: store.list(where="prise < 3")),
        (ValueError, "3 dimensions", lambda: store.search([1, 2, 3])),
        (ValueError, "one vector", lambda: store.search(VECTORS)),
        (ValueError, r"\(n, 12\), not \(12, 300\)", lambda: store.search_batch(VECTORS.T)),
        (ValueError, "k: -1 is negative", lambda: store.search(VECTORS[0], k=-1)),
        (ValueError, "differ in length", lambda: store.add([[1, 2], [3]])),
        (ValueError, "2 ids for 300", lambda: store.add(VECTORS, ids=["a", "b"])),
        (TypeError, "did you mean 'where'", lambda: store.search(VECTORS[0], were="")),
        (TypeError, "expected a list", lambda: store.remove("n7")),
        (TypeError, "array of numbers", lambda: store.search("a dress")),
        (LookupError, "no item has the id", lambda: store.explain("a", "b")),
        (FileNotFoundError, "absent", lambda: wv.Store.open("absent")),
        (FileExistsError, "s.wv", lambda: wv.Store.build("s.wv", VECTORS)),
        (wv.BusyError, "s.wv", lambda: wv.Store.open("s.wv", write=True)),
    ]:
        with pytest.raises(kind, match=text):
            call()
    assert store.info().items == 300
    store.close()
    with pytest.raises(ValueError, match="closed"):
        store.info()


def test_a_long_call_lets_other_threads_run_and_stops_on_ctrl_c(whyvec, capsys):
    def interrupt():
        deadline = time.monotonic() + 60
        while "training" not in "".join(shown) and time.monotonic() < deadline:
            time.sleep(0.002)
            shown.append(capsys.readouterr().err)
        os.kill(os.getpid(), signal.SIGINT)

    shown = []
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without it.
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        wv.Store.build("s.wv", VECTORS, rows=10**8, progress=True)
    assert not list(Path().iterdir())
    assert "training" in "".join(shown)
    with pytest.raises(ZeroDivisionError):
        wv.Store.build("s.wv", VECTORS, progress=lambda *report: 1 / 0)
    with pytest.raises(wv.CancelledError):
        wv.Store.build("s.wv", VECTORS, progress=lambda stage, done, total: stage != "encoding")


def test_an_explainer_takes_your_own_similarity(store):
    explainer = wv.Explainer.of(store.explainer().dictionary(), metric="dot")
    ours, yours = explainer.explain(*VECTORS[:2]), explainer.explain(*VECTORS[:2], similarity=np.dot)
    assert [r.importance for r in yours.reasons] == pytest.approx([r.importance for r in ours.reasons], abs=1e-3)


def test_places(store):
    batch = wv.Batch()
    for id, vector in zip(IDS, VECTORS, strict=True):
        batch.update(id, {"lat": 5 * vector[0] + vector[2] / 9, "lon": 5 * vector[1] + vector[3] / 9})
    store.write(batch)
    assert store.fit_geo(vocabulary={"north": np.eye(12)[0]}, steps=60).concepts[0].kept
    geo = store.geo()
    north, south = geo.at_batch([(35, 0), wv.Area(box=(-40, -5, -30, 5))])
    assert north.concepts[0].activation > 0 > south.concepts[0].activation
    assert np.mean([hit.meta["lat"] for hit in geo.search((35, 0))]) > 15
    assert geo.locate(8 * np.eye(12)[0], gallery=geo.gallery(np.array([[35, 0], [-35, 0]]))).places[0].location == (
        35,
        0,
    )
    assert wv.draw_map(geo.map(["north"], columns=20))._repr_png_().startswith(b"\x89PNG")


def test_every_call_of_the_headers_is_there_with_a_docstring_and_a_stub():
    stub = Path(wv.__file__).with_name("_core.pyi").read_text()
    for header, kind in (("store", wv.Store), ("explainer", wv.Explainer), ("geo", wv.Geo), ("shards", wv.Shards)):
        text = (Path(__file__).parents[2] / f"include/whyvec/{header}.h").read_text()
        public = re.search(rf"class {kind.__name__} {{(.*?)private:", text, re.S)[1]
        for name in re.findall(r"^  [\w:<>, &]+ ([a-z_]+)\(", public, re.M):
            assert len(getattr(kind, name).__doc__.split("\n\n")[1]) > 5
            assert f"def {name}(" in stub


def test_ids_and_metadata_arrive_unchanged_in_every_form():
    def read(*items, **options):
        return [(item.id, item.meta) for item in wv.read_items(*items, **options)]

    two, keys = VECTORS[:2], [uuid.UUID(int=7), uuid.UUID(int=2**127 + 10)]
    columns = {"p": np.array([19.99, np.nan], "f4"), "d": np.array(["2024-01-02T03:04", "NaT"], "datetime64[ns]")}
    expected = [(str(keys[0]), {"p": 19.99, "d": "2024-01-02T03:04:00"}), (str(keys[1]), {})]
    assert read(two, ids=keys, meta=columns) == read(two, ids=keys, meta=pd.DataFrame(columns)) == expected
    bare = [(str(key), {}) for key in keys]
    assert read(pa.table({"id": pa.array([key.bytes for key in keys], pa.binary(16)), "v": list(two)})) == bare
    assert read(pd.Series(list(two), index=pd.Index(keys, name="id"))) == bare
    spans = pd.DataFrame({"month": pd.period_range("2020", periods=2, freq="M"), "bin": pd.cut([1, 3], [0, 2, 4])})
    assert read(two, meta=spans)[1][1] == {"month": "2020-02", "bin": "(2, 4]"}
    assert read(two, meta=[{"maker": {"name": "a"}}] * 2)[0][1] == {"maker.name": "a"}
    assert len(read(row for row in two)) == len(read(list(torch.ones(2, 3, requires_grad=True)))) == 2
    for message, items, options in [
        ("ids must be text", pa.table({"id": [b"a", b"b"], "v": list(two)}), {}),
        ("not a matrix", [{"vector": two}], {}),
        ("not set", two, {"ids": {"a", "b"}}),
        ("not str", two, {"meta": {"p": "ab"}}),
        ("differ in length", two, {"meta": {"p": [1, 2], "q": [1]}}),
    ]:
        with pytest.raises((TypeError, wv.InvalidInputError), match=message):
            read(items, **options)


def test_a_reader_follows_a_rebuild_to_another_width(store):
    reader = wv.Store.open("s.wv")
    wv.Store.build("s.wv", np.hstack([VECTORS, VECTORS]), overwrite=True, **SMALL)
    assert reader.refresh()
    assert reader.dimensions() == 24
    with pytest.raises(wv.InvalidInputError):
        reader.search_batch(VECTORS[:2])


def test_a_text_field_stays_text_when_a_file_holds_only_digits(store):
    store.write(wv.Batch().update("n2", {"sku": "a1"}))
    Path("m.csv").write_text("id,sku\nn3,123\n")
    store.add(VECTORS[:1], meta="m.csv")
    assert store.at("n3").meta["sku"] == "123"
    store.write(wv.read_batch("m.csv", text_columns=["sku"]))
    assert store.at("n3").meta["sku"] == "123"


def test_exemplars_print_and_concepts_rename(store):
    alike = store.exemplars("n2", "n3")[0]
    assert json.loads(alike.to_json())["pairs"][0]["a"] == alike.a
    assert "agreement" in str(alike)
    assert [name.threshold for name in store.rename(["1"], "one", threshold=0.5)] == [0.5]
    assert [(name.number, name.threshold) for name in store.rename(["one", "1"], "uno")] == [(1, 0.5)]
