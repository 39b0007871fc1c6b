"""Keyword and hybrid search against BM25 in NumPy, and against the vectors alone on real text."""

import math
import re
from collections import Counter
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import whyvec as wv

NOUNS = Path(__file__).parents[2] / ".cache/demo"
WORDS = [f"w{i}" for i in range(300)]


def rows_of(ids, random):
    def text(most):
        return " ".join(WORDS[min(i, 299)] for i in random.zipf(1.3, random.integers(most)))

    for id in ids:
        row = {"id": f"i{id}", "vector": random.normal(size=16) + 1, "text": text(40), "n": id}
        yield row | ({"title": text(5)} if id % 3 else {})


@pytest.fixture(scope="module", params=["cosine", "dot", "l2"])
def planted(request, tmp_path_factory):
    """An index in files, later writes in memory, and removed and replaced items in both."""
    random = np.random.default_rng(0)
    path = tmp_path_factory.mktemp("planted") / "s.wv"
    rows = {row["id"]: row for row in rows_of(range(2500), random)}
    wv.Store.build(path, list(rows.values()), metric=request.param, keywords=["text", "title"], concepts=16, active=3)
    store = wv.Store.open(path, write=True)
    for ids in (range(2480, 2550), range(2540, 2560)):
        rows |= (later := {row["id"]: row for row in rows_of(ids, random)})
        store.add(list(later.values()))
    store.remove([rows.pop(id)["id"] for id in list(rows)[::50]])
    return store, list(rows.values())


def bm25(rows, fields, words):
    """Each word's score in each row, and the sum of the inverse document frequencies."""
    scores, total = np.zeros((len(rows), len(words))), 0
    for field in fields:
        counts = [Counter(row.get(field, "").split()) for row in rows]
        lengths = np.array([one.total() for one in counts])
        for j, word in enumerate(words):
            f = np.array([one[word] for one in counts])
            idf = math.log(1 + ((lengths > 0).sum() - (f > 0).sum() + 0.5) / ((f > 0).sum() + 0.5))
            scores[:, j] += idf * 2.2 * f / (f + 1.2 * (0.25 + 0.75 * lengths / lengths[lengths > 0].mean()))
            total += idf * f.any()
    return scores, total


def assert_best(hits, rows, scores, passes, k):
    by_id = {row["id"]: score for row, score, ok in zip(rows, scores, passes, strict=True) if ok}
    assert hits.scores == pytest.approx(sorted(by_id.values(), reverse=True)[:k], rel=1e-4, abs=1e-4)
    assert hits.scores == pytest.approx([by_id[id] for id in hits.ids], rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("words", [["w1"], ["w2", "w30", "w200"], ["w17", "absent"], ["absent"]])
def test_scores_and_reasons_are_the_oracles(planted, words):
    store, rows = planted
    text, query = " ".join(words * 2), np.random.default_rng(1).normal(size=16)
    plain = store.search(query, k=len(rows), exact=True)
    by_vector = np.array([*map(dict(zip(plain.ids, plain.scores, strict=True)).get, (row["id"] for row in rows))])
    for fields, where in [(None, ""), (["title"], "n > 1000"), (["text"], "n >= 2540")]:
        parts, total = bm25(rows, fields or ["text", "title"], words)
        passes = np.array([eval(where or "True", {"n": row["n"]}) for row in rows])
        options = {"keywords": fields, "where": where, "k": 15}
        found = store.search(text=text, mode="keyword", reasons=3, **options)
        assert_best(found, rows, parts.sum(1), passes & parts.any(1), 15)
        for hit in found:
            expected = dict(zip(words, parts[[row["id"] for row in rows].index(hit.id)], strict=True))
            expected = {word: part for word, part in expected.items() if part}
            assert {r.phrase: r.contribution for r in hit.reasons} == pytest.approx(expected, rel=1e-4)
            assert all(r.space == "keyword" and r.evidence == [[r.phrase]] * 2 for r in hit.reasons)
        if not found:
            assert_best(
                store.search(query, text=text, mode="hybrid", exact=True, **options), rows, by_vector, passes, 15
            )
            continue

        why = store.explain_query(query, found[0].id, text=text, mode="hybrid", keywords=fields, where=where)
        assert sum(reason.contribution for reason in why.reasons) + why.remainder == pytest.approx(why.score)
        scale = sum(reason.contribution for reason in why.reasons if reason.space == "keyword") / found[0].score
        assert scale * total == pytest.approx(3 * by_vector.std(), rel=0.25)
        for weight in (1, 0, 4):
            hits = store.search(query, text=text, mode="hybrid", keyword_weight=weight, exact=True, **options)
            assert_best(hits, rows, by_vector + weight * scale * parts.sum(1), passes, 15)
        fused = (by_vector + scale * parts.sum(1))[passes]
        assert why.rank == pytest.approx(1 + (fused > why.score + 1e-4).sum(), abs=1)


def test_batches_take_a_text_for_each_query(planted):
    store, rows = planted
    queries, texts = np.array([row["vector"] for row in rows[:3]]), ["w5", "w9 w1", "w77"]
    singly = [store.search(q, text=text, mode="hybrid").ids for q, text in zip(queries, texts, strict=True)]
    assert [hits.ids for hits in store.search_batch(queries, texts=texts, mode="hybrid")] == singly


def small_store(path, texts, **options):
    store = wv.Store.create(path, 2, **options)
    store.add([{"id": str(i), "vector": [1, i], "text": text} for i, text in enumerate(texts)])
    return store


def test_words_of_real_languages(tmp_path):
    texts = ["Heat is CONDUCTED.", "a café's naïve Straße", "part XK-200-B", "XK200B", "200 xk", "IT and to be"]
    store = small_store(
        tmp_path / "a", [*texts, "東京タワーは高い", "ΟΔΟΣ ﬁne", ["red", "blue"], 4711, "os.path HF_HOME 3.14"]
    )

    def found(text):
        return store.search(text=text, mode="keyword").ids

    for text, ids in {
        "the conduction": "0",
        "CAFE naive strasse": "1",
        "xk-200-b": "234",
        "xk200b": "32",
        "what IT": "5",
        "to be": "5",
        "高い": "6",
        "οδός fine": "7",
        "blue": "8",
        "4711": "9",
        "home": "10",
        "path": "10",
        "3.14 I": "10",
        "314": "",
        "?! ' OR": "",
    }.items():
        assert "".join(found(text)) == ids, text
    (reason,) = store.search(text="XK-200-b", mode="keyword", reasons=5)[0].reasons
    assert reason.evidence == [["XK-200-b"], ["XK-200-B"]]
    why = store.explain_query(None, "0", text="conducting cold", mode="keyword")
    assert (why.summary, [reason.phrase for reason in why.lacks]) == ("it has “conducting”", ["cold"])
    assert [item.id for item in store.list(where="text MATCHES 'xk-200-b'").items] == ["2", "3"]
    assert store.list(where="concept('keyword:cafés')").matches == 1

    for language, ids in [("german", ["0"]), ("none", [])]:
        other = small_store(tmp_path / language, ["Die Häuser"], language=language)
        assert other.search(text="Haus", mode="keyword").ids == ids
    with pytest.raises(wv.InvalidArgumentError, match="the languages are"):
        wv.Store.create(tmp_path / "b", 2, language="klingon")


def test_patterns_match_as_regular_expressions_do(tmp_path):
    random = np.random.default_rng(0)
    texts = ["".join(random.choice([*"abÉ%_\n"], random.integers(7))) for _ in range(300)]
    store = small_store(tmp_path / "s", texts)
    pieces = {"a": "a", "B": "B", "b": "b", "é": "é", "É": "É", "%": ".*", "_": ".", "\\%": "%", "\\_": "_"}
    for _ in range(300):
        pattern = random.choice([*pieces, "%"], random.integers(5))
        for operator, flags in [("LIKE", re.S), ("ILIKE", re.S | re.I)]:
            expected = sum(bool(re.fullmatch("".join(map(pieces.get, pattern)), text, flags)) for text in texts)
            assert store.list(where=f"text {operator} :p", params={"p": "".join(pattern)}).matches == expected, pattern


def test_misuse_is_refused(planted):
    store, _ = planted
    for options, message in [
        ({"mode": "keyword"}, "needs a text"),
        ({"mode": "keyword", "text": "w1", "keywords": ["titel"]}, "did you mean 'title'"),
        ({"mode": "keyword", "text": "w1", "like": ["i1"]}, "`mode=hybrid`"),
        ({"mode": "keyword", "text": " ".join(f"x{i}" for i in range(2000))}, "at most 1024"),
        ({"like": ["i1"], "keywords": ["text"]}, "`keywords` goes with"),
        ({"like": ["i1"], "mode": "hybrid", "text": "w1", "keyword_weight": -1}, "from 0"),
        ({}, "no query"),
    ]:
        with pytest.raises(wv.InvalidArgumentError, match=message):
            store.search(**options)


@pytest.mark.skipif(not (NOUNS / "nouns.npy").exists(), reason="the WordNet embeddings are absent")
def test_hybrid_search_beats_the_vectors_on_real_text(tmp_path, model):
    """Each query is the first four words of a definition."""
    name = model("sentence-transformers/all-MiniLM-L6-v2")[0]
    nouns = pd.read_csv(NOUNS / "nouns.csv", keep_default_na=False)[::4]
    with chdir(tmp_path):
        options = {"keywords": ["definition"], "pairs": 0, "skip_naming": True, "concepts": 64}
        wv.Store.build("s.wv", np.load(NOUNS / "nouns.npy")[::4], meta=nouns, **options)
        store = wv.Store.open("s.wv")
    asked = nouns[::25]
    texts = [" ".join(definition.split()[:4]) for definition in asked.definition]
    queries = np.array(wv.Encoder(name).embed_queries(texts))

    def ids(**options):
        return [hits.ids for hits in store.search_batch(queries, texts=texts, **options)]

    def reciprocal_rank(found):
        return np.mean([1 / (1 + one.index(id)) if id in one else 0 for one, id in zip(found, asked.id, strict=True)])

    hybrid = ids(mode="hybrid")
    assert reciprocal_rank(hybrid) > reciprocal_rank(ids()) + 0.1
    assert np.mean([len({*a} & {*b}) for a, b in zip(hybrid, ids(mode="hybrid", exact=True), strict=True)]) >= 9.5
