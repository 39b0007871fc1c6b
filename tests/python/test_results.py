"""Pages, facets, duplicates and writes by filter, against plain Python."""

import pickle
from collections import Counter

import numpy as np
import pytest
import whyvec as wv


def rows_of(numbers):
    random = np.random.default_rng(numbers[0])
    for n in numbers:
        row = {"id": f"i{n}", "vector": random.normal(size=24) + 3 * np.eye(24)[n % 6], "n": n, "kind": f"k{n % 6}"}
        row |= {"price": int(random.integers(40)) / 2} if n % 5 else {"maker.name": "acme"}
        yield row | ({"tags": [f"t{tag}" for tag in random.integers(4, size=3)]} if n % 4 else {})


def planted(path, metric="cosine"):
    """An index in files, later writes in memory, and removed and replaced items in both."""
    rows = {row["id"]: row for row in rows_of(range(4000))}
    wv.Store.build(path, list(rows.values()), metric=metric, concepts=32, active=4, pairs=1, skip_naming=True)
    store = wv.Store.open(path, write=True)
    rows |= (later := {row["id"]: row for row in rows_of(range(3950, 4100))})
    store.add(list(later.values()))
    store.remove([rows.pop(id)["id"] for id in list(rows)[7::50]])
    return store, rows


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    store, rows = planted(tmp_path_factory.mktemp("shop") / "s.wv")
    store.learn_names(values=["kind"])
    return store, rows


def unit(vector):
    return vector / np.linalg.norm(vector)


def nearest(rows, query, k, excluded=()):
    return sorted(rows.keys() - {*excluded}, key=lambda id: -unit(rows[id]["vector"]) @ query)[:k]


@pytest.mark.parametrize("options", [{"exact": True}, {"recall": 0.5}, {"diverse": 0.5}, {"distinct": "price"}])
def test_pages_never_repeat_or_skip(shop, options):
    store, rows = shop
    for query in np.random.default_rng(0).normal(size=(5, 24)):
        ids = [id for offset in range(0, 140, 7) for id in store.search(query, k=7, offset=offset, **options).ids]
        assert len({*ids}) == len(ids) == 140
        assert ids == nearest(rows, query, 140) or "exact" not in options
        prices = [rows[id]["price"] for id in ids if "price" in rows[id]]
        assert len({*prices}) == len(prices) or "distinct" not in options
    few = [id for offset in range(0, 40, 7) for id in store.search(query, k=7, offset=offset, where="n < 30").ids]
    assert sorted(few) == sorted(id for id, row in rows.items() if row["n"] < 30)


def test_a_least_score_fields_and_vectors(shop):
    store, rows = shop
    query = rows["i5"]["vector"]
    every = store.search(query, k=50, exact=True)
    options = {"k": 50, "exact": True, "min_score": every[20].score, "fields": ["N", "maker"], "with_vectors": True}
    for hits in (store.search(query, **options), store.search_batch([query] * 8, **options)[3]):
        assert hits.ids == every.ids[:21]
        for hit in hits:
            assert hit.meta == {name: value for name, value in rows[hit.id].items() if name in ("n", "maker.name")}
            assert hit.vector == pytest.approx(rows[hit.id]["vector"])
    assert store.list(fields=["id"], limit=1).items[0].meta == {}
    assert [item and item.id for item in store.get(["i3", "i7", "i1"])] == ["i3", None, "i1"]
    with pytest.raises(wv.InvalidArgumentError, match="did you mean 'price'"):
        store.search(query, fields=["prise"])


def test_diverse_hits_are_maximal_marginal_relevance(shop):
    store, rows = shop
    query = unit(rows["i1"]["vector"] + 0.7 * rows["i2"]["vector"])
    pool = nearest(rows, query, 50)
    vectors = np.array([unit(rows[id]["vector"]) for id in pool])
    relevance = (vectors @ query - vectors[-1] @ query) / np.ptp(vectors @ query)
    typical = 2 * np.var([unit(row["vector"]) for row in rows.values()], axis=0).sum()
    likeness = np.maximum(0, 1 - (2 - 2 * vectors @ vectors.T) / typical)
    chosen = [0]
    while len(chosen) < 6:
        merit = 0.3 * relevance - 0.7 * likeness[chosen].max(0)
        chosen.append(max({*range(50)} - {*chosen}, key=merit.__getitem__))
    assert store.search(query, k=6, diverse=0.7, exact=True).ids == [pool[i] for i in chosen] != pool[:6]


def test_liked_and_disliked_items(shop):
    store, rows = shop
    liked, disliked = (np.mean([unit(rows[id]["vector"]) for id in ids], 0) for ids in (["i1", "i2"], ["i8"]))
    expected = nearest(rows, liked + 0.5 * (liked - disliked), 10, ["i1", "i2", "i8"])
    assert store.search(like=["i1", "i2"], unlike=["i8"], exact=True, reasons=2).ids == expected
    assert store.search_id("i1", like=["i2"], unlike=["i8"], exact=True).ids == expected
    assert store.explain_query(None, expected[3], like=["i1", "i2"], unlike=["i8"]).rank == 4
    with pytest.raises(wv.NotFoundError):
        store.search(like=["i7"])


@pytest.mark.parametrize("field", ["price", "kind", "maker.name", "id"])
@pytest.mark.parametrize("descending", [False, True])
def test_listings_in_a_fields_order(shop, field, descending):
    store, rows = shop
    ids = sorted(id for id, row in rows.items() if row["n"] > 3000)
    having = sorted((id for id in ids if field in rows[id]), key=lambda id: rows[id][field], reverse=descending)
    expected = having + [id for id in ids if field not in rows[id]]
    for offset in (0, 170, 1000):
        page = store.list(where="n > 3000", order_by=field, descending=descending, offset=offset, limit=200)
        assert ([item.id for item in page.items], page.matches) == (expected[offset : offset + 200], len(ids))


def test_facets_count_what_filters_pass(shop):
    store, rows = shop
    hits = store.search_id("i2", k=300, where="n > 50")
    for facets, ids in [
        (store.facets(fields=["price", "tags", "n"], limit=5), list(rows)),
        (store.facets(id="i2", k=300, where="n > 50", fields=["price", "tags", "kind"], limit=5), hits.ids),
    ]:
        assert facets.items == len(ids)
        for field in facets.fields:
            held = [rows[id][field.name] for id in ids if field.name in rows[id]]
            counts = Counter(one for value in held for one in ({*value} if isinstance(value, list) else [value]))
            expected = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:5]
            assert [(one.value, one.items) for one in field.values] == expected
            assert (field.distinct, field.missing) == (len(counts), len(ids) - len(held))
        for concept in facets.concepts:
            params = {"c": concept.name, "ids": ids}
            assert concept.items == store.list(where="concept(:c) AND id IN :ids", params=params).matches
            assert concept.frequency == pytest.approx(
                store.list(where="concept(:c)", params=params).matches / len(rows)
            )
    assert facets.concepts[0].name == "k2"
    assert [field.name for field in store.facets().fields] == ["kind", "maker.name", "price", "tags"]
    assert store.facets(where="n < 0").concepts == []


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
def test_duplicates_are_the_planted_copies(tmp_path, metric):
    store, rows = planted(tmp_path / "s.wv", metric)
    random = np.random.default_rng(0)
    groups = [[f"i{n}", *(f"i{n}-{j}" for j in range(size))] for n, size in [(1, 40), (2, 9), (3, 2), (4099, 1)]]
    for first, *copies in groups:
        noise = random.normal(size=(len(copies), 24)) / 10 * (first != "i2")
        store.add(rows[first]["vector"] + noise, ids=copies)
    for exact in (False, True):
        found = store.duplicates(exact=exact)
        assert [sorted(hit.id for hit in group.items) for group in found] == [sorted(group) for group in groups]
        assert [group.items[0].id for group in found] == [group[0] for group in groups]
    identical = store.duplicates(min_score=1 if metric == "cosine" else 0, where="id != 'i2-0'")
    assert [len(group.items) for group in identical] == [9]


def test_writes_by_filter(tmp_path):
    store, rows = planted(tmp_path / "s.wv")
    cheap = {id for id, row in rows.items() if row.get("price", 9) < 2}
    assert store.update("price < :p", {"sale": True, "kind": None}, params={"p": 2}).updated == len(cheap)
    assert {item.id for item in store.list(where="sale AND kind IS NULL", limit=wv.ALL).items} == cheap
    assert store.remove(where="sale").removed == len(cheap)
    assert (store.remove(where="sale").removed, store.info().items) == (0, len(rows) - len(cheap))

    result = store.remove(["i0", "nobody", "i0"])
    assert (result.removed, result.absent, store.remove(["i0"]).absent) == (1, ["nobody"], ["i0"])

    # A filter sees the store as it was before the batch, and spares what the batch has put.
    store.write(wv.Batch().put(wv.Item("i5", rows["i5"]["vector"], meta={"n": 5})).remove_where("n IN (5, 10)"))
    assert [item and item.id for item in store.get(["i5", "i10"])] == ["i5", None]
    before = store.info().items
    for write in [
        lambda: store.remove(where=" "),
        lambda: store.remove(where="n > 5", params={"n": 5}, ids=["i5"]),
        lambda: store.update("n > 5", {"id": "a"}),
        lambda: store.write(wv.Batch().remove_where("n > 5").update_where("nn > 5", {"a": 1})),
        lambda: store.list(params={"tenant": "a"}),
    ]:
        with pytest.raises(wv.Error):
            write()
    assert store.info().items == before
    assert wv.Store.verify(tmp_path / "s.wv") == []


def test_results_pickle_and_become_tables(shop):
    store, _ = shop
    hits = store.search_id("i1", reasons=2, with_vectors=True)
    why, page, facets = store.explain("i1", "i2"), store.list(), store.facets()
    others = [
        store.get("i1"),
        store.info(),
        *store.exemplars("i1", "i2"),
        *store.inspect("k1"),
        store.evaluate(pairs=25),
    ]
    for result in [hits, why, page, facets, store.explain_query_id("i1", "i2"), store.explain_group("n < 9"), *others]:
        assert pickle.loads(pickle.dumps(result)).to_json() == result.to_json()
    for result, column, cells in [
        (hits, "id", hits.ids),
        (why, "importance", [reason.importance for reason in why.reasons]),
        (page, "n", [item.meta["n"] for item in page.items]),
        (store.search_id("i1", k=0), "score", []),
    ]:
        assert result.to_pandas()[column].tolist() == result.to_arrow()[column].to_pylist() == cells
    assert hits.to_arrow()["reasons"][0].as_py()[0]["number"] == hits[0].reasons[0].number
    assert facets.to_pandas()["items"].tolist() == facets.to_arrow()["items"].to_pylist()
