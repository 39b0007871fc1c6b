"""Phrases, names and what can be done with a reason, on items whose topics are known."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import whyvec as wv

TOPICS = [
    "anchor",
    "bamboo",
    "candle",
    "desert",
    "engine",
    "forest",
    "guitar",
    "harbour",
    "island",
    "jungle",
    "kettle",
    "lemon",
    "marble",
    "needle",
    "orchid",
    "pepper",
    "quartz",
    "river",
    "saddle",
    "tiger",
    "umbrella",
    "violin",
    "walnut",
    "yacht",
    "zebra",
]
FILLERS = ["nice", "plain", "usual", "decent"]
NOUNS = Path(__file__).parents[2] / ".cache/demo"
RANDOM = np.random.default_rng(0)
DIRECTIONS = {word: RANDOM.normal(size=64) / 8 for word in [*TOPICS, "volcano", "watermark", "offset"]}


def items_of(count, first=0, extra=None):
    """Each item has two topics, and a word that says nothing. A fifth have a watermark that no word describes."""
    random = np.random.default_rng(first)
    for i in range(first, first + count):
        topics = [extra or TOPICS[i % len(TOPICS)], random.choice(TOPICS)]
        marked = random.random() < (0.9 if topics[0] == "tiger" else 0.15)
        vector = DIRECTIONS[topics[0]] + 0.7 * DIRECTIONS[topics[1]] + 1.2 * marked * DIRECTIONS["watermark"]
        text = f"A {random.choice(FILLERS)}, {topics[0].title()}; with the {topics[1]}s"
        vector += DIRECTIONS["offset"] / 2 + random.normal(size=64) / 50
        yield {
            "id": f"i{i}",
            "vector": vector,
            "text": text,
            "topic": TOPICS.index(topics[0]) if not extra else -1,
            "n": i,
        }


ITEMS = list(items_of(3000))
VECTORS = np.array([item["vector"] for item in ITEMS])
UNITS = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
SIZES = {"concepts": 48, "active": 6, "rows": 60_000, "pairs": 2}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("topics") / "s.wv"
    wv.Store.build(path, ITEMS, **SIZES)
    return path


@pytest.fixture
def store(original, whyvec):
    shutil.copytree(original, "s.wv")
    with wv.Store.open("s.wv", write=True) as opened:
        yield opened


def ids(store, where):
    return {entry.id for entry in store.list(where=where, limit=10**6).items}


def codes_of(store):
    codes = np.zeros((len(ITEMS), store.info().concepts))
    for i, item in enumerate(ITEMS):
        for one in store.at(item["id"]).concepts:
            codes[i, one.number] = one.activation
    return codes


def watermarks(store):
    dictionary = store.explainer().dictionary()
    cosines = dictionary.directions.reshape(-1, 64) @ DIRECTIONS["watermark"] / np.linalg.norm(DIRECTIONS["watermark"])
    return [dictionary.first_number + int(k) for k in np.flatnonzero(cosines > 0.7)]


def test_phrases_are_true_of_both_items_and_can_be_typed(store):
    shown = true = 0
    for query in ITEMS[:100]:
        for hit in store.search_id(query["id"], k=30, reasons=3)[::10]:
            texts = [query["text"], hit.meta["text"]]
            assert [r.phrase for r in store.explain(query["id"], hit.id, reasons=3).reasons] == [
                r.phrase for r in hit.reasons
            ]
            for reason in (reason for reason in hit.reasons if reason.importance > 0 and reason.phrase):
                shown += 1
                true += all(reason.phrase.removesuffix("s") in text.lower() for text in texts)
                assert reason.phrase not in FILLERS
                assert reason.shared == all(reason.activations)
                assert all(word in text for text, words in zip(texts, reason.evidence, strict=True) for word in words)
                assert {query["id"], hit.id} <= ids(store, f"concept('{reason.phrase}')")
                assert len(store.search_id(hit.id, boost={reason.phrase: 1}))
    assert shown > 300
    assert true > 0.9 * shown
    why = store.explain("i1", "i26")
    assert why.summary.startswith("both are about bamboo")
    assert [words[0] for words in why.reasons[0].evidence] == ["Bamboo", "Bamboo"]


def test_a_phrase_filters_like_its_words_in_any_spelling(store):
    having = {item["id"] for item in ITEMS if "lemon" in item["text"].lower()}
    for name in ("lemon", "Lemons", "phrase:lemon"):
        found = ids(store, f"concept('{name}')")
        assert len(found & having) > 0.85 * max(len(found), len(having)), name
    with pytest.raises(wv.InvalidFilterError, match="no phrase 'lime'"):
        ids(store, "concept('phrase:lime')")


def test_technical_terms_are_phrases(whyvec):
    terms = ["C++", "C#", "Node.js", "X11", "GNU R", "t-shirt", "angle of attack", "Собака"]
    texts = [f"{terms[i % 8]}, again" for i in range(400)]
    vectors = [DIRECTIONS[TOPICS[i % 8]] + RANDOM.normal(size=64) / 50 for i in range(400)]
    wv.Store.build("s.wv", vectors, meta={"text": texts}, concepts=16, active=2, rows=20_000, pairs=0)
    for first, term in enumerate(terms):
        assert ids(wv.Store.open("s.wv"), f"concept('{term}')") == set(map(str, range(first, 400, 8))), term


def test_weak_reasons_are_left_out_and_the_rest_adds_up(store):
    left_out = 0
    for i in range(50):
        main, every = (store.explain(f"i{i}", f"i{i + 25}", **options) for options in ({}, {"reasons": 1000}))
        for why in (main, every):
            assert sum(reason.contribution for reason in why.reasons) + why.remainder == pytest.approx(why.score)
        assert main.remainder - main.weak == pytest.approx(every.remainder)
        positive = [reason.importance for reason in main.reasons if reason.importance > 0]
        assert min(positive) >= 0.04 * positive[0]
        left_out += len(every.reasons) - len(main.reasons)
    assert left_out > 100


def test_a_users_name_wins_where_an_item_reaches_it(store):
    first = store.explain("i1", "i26").reasons[0]
    store.rename([str(first.number)], "tall grass")
    assert store.explain("i1", "i26").reasons[0].phrase == "tall grass"
    store.rename(["tall grass"], "tall grass", threshold=max(first.activations) + 0.01)
    assert store.explain("i1", "i26").reasons[0].name == ""
    store.rename([str(first.number)], "lemon")
    assert [(one.number, one.origin) for one in store.inspect("lemon")] == [(first.number, "user")]


def test_bare_vectors_show_each_concept_by_its_strongest_items(whyvec):
    wv.Store.build("bare.wv", VECTORS, **SIZES)
    bare = wv.Store.open("bare.wv")
    for reason in bare.explain("1", "26").reasons:
        assert not reason.phrase
        assert reason.examples == [member.id for member in bare.inspect(str(reason.number), k=3)[0].strongest]
    for command in (["explain", "bare.wv", "1", "26"], ["search", "bare.wv", "--id", "1"]):
        assert " like " in whyvec.run(*command)
        assert "concept " not in whyvec.run(*command)


def test_names_follow_writes_retraining_and_rebuilds_and_leave_with_their_items(store):
    names = {one.name for one in store.concepts()} - {""}
    assert len(names) >= 0.9 * len(TOPICS)
    volcanoes = list(items_of(800, 3000, "volcano"))
    store.add(volcanoes)
    assert names <= {one.name for one in store.concepts()}
    assert len(ids(store, "concept('volcano') AND n >= 3000")) > 700
    wv.Store.retrain("s.wv", concepts=48, active=6, rows=60_000)
    wv.Store.build("like.wv", ITEMS + volcanoes, like="s.wv")
    for path in ("s.wv", "like.wv"):
        assert wv.Store.open(path).explain("i3000", "i3001").reasons[0].phrase == "volcano"
        assert all(ids(wv.Store.open(path), f"concept('{name}')") for name in names)

    store.remove([item["id"] for item in volcanoes])
    assert store.compact().names_dropped > 0
    assert not ids(store, "concept('volcano')")
    assert not any(b"volcano" in file.read_bytes() for file in Path("s.wv").rglob("*") if file.is_file())


def test_an_ignored_concept_is_left_out_of_scores_and_reasons(store):
    before = store.search_id("i19", reasons=3).to_json()
    ignored, codes = watermarks(store), codes_of(store)
    for number in ignored:
        assert store.ignore(str(number)) == [number]
    left = UNITS - codes[:, ignored] @ store.explainer().dictionary().directions.reshape(-1, 64)[ignored]
    left /= np.linalg.norm(left, axis=1, keepdims=True)
    found = 0
    for i in range(100):
        scores = np.delete(left @ left[i], i)
        exact, usual = (store.search_id(f"i{i}", reasons=50, exact=flag) for flag in (True, False))
        assert exact.scores == pytest.approx(np.sort(scores)[::-1][:10], abs=1e-5)
        assert not {reason.number for hit in usual for reason in hit.reasons} & set(ignored)
        assert store.explain(f"i{i}", usual[0].id).score == pytest.approx(usual[0].score, abs=1e-5)
        assert store.explainer().rerank(VECTORS[i], VECTORS[:50]).scores[1] == pytest.approx(
            np.sort(left[:50] @ left[i])[-2], abs=1e-5
        )
        found += len(set(exact.ids) & set(usual.ids))
    assert found >= 950
    group = left[:20] @ left[:20].T
    assert store.explain_group("n < 20").score == pytest.approx((group.sum() - 20) / 380, abs=1e-5)

    wv.export_store(store, "out")
    assert wv.Store.build("imported.wv", "out").ignored == ignored
    wv.Store.retrain("imported.wv", concepts=48, active=6, rows=60_000, seed=1)
    assert set(wv.Store.open("imported.wv").info().ignored) & set(watermarks(wv.Store.open("imported.wv")))
    for number in ignored:
        store.ignore(str(number), undo=True)
    assert store.search_id("i19", reasons=3).to_json() == before


def test_concepts_by_a_field_find_a_shortcut(store):
    codes, topics = codes_of(store), np.array([item["topic"] for item in ITEMS])
    values = store.concepts_by("topic", k=4)
    assert sorted(value.value for value in values) == list(range(len(TOPICS)))
    for value in values:
        with np.errstate(invalid="ignore"):
            expected = np.nan_to_num(np.corrcoef(codes.T, topics == value.value)[-1, :-1])
        assert [one.correlation for one in value.concepts] == pytest.approx(
            np.sort(expected[expected > 0])[::-1][:4], abs=1e-5
        )
        assert value.concepts[0].share == pytest.approx(
            np.mean(codes[topics == value.value, value.concepts[0].number] > 0)
        )
    (tigers,) = (value for value in values if TOPICS[value.value] == "tiger")
    assert {one.number for one in tigers.concepts} & set(watermarks(store))
    with pytest.raises(wv.InvalidArgumentError, match="categories"):
        store.concepts_by("n")


def test_a_search_by_concepts_ranks_by_their_activations(store):
    codes = codes_of(store)
    units = codes / np.maximum(codes.sum(0) / np.maximum((codes > 0).sum(0), 1), 1e-9)
    scores = (2 * units[:, 3] + units[:, 4] - units[:, 5])[:2000][(codes[:2000, 3] > 0) | (codes[:2000, 4] > 0)]
    hits = store.search_concepts(boost={"3": 2, "4": 1, "5": -1}, where="n < 2000", k=20, reasons=3)
    assert hits.scores == pytest.approx(np.sort(scores)[::-1][:20], rel=1e-4)
    assert all(sum(reason.contribution for reason in hit.reasons) == pytest.approx(hit.score, rel=1e-5) for hit in hits)
    assert all(
        "Yacht" in hit.meta["text"] or "yacht" in hit.meta["text"] for hit in store.search_concepts(boost={"yacht": 1})
    )
    with pytest.raises(wv.InvalidArgumentError, match="positive weight"):
        store.search_concepts(boost={"3": -1})


def test_why_an_item_was_not_found(store, whyvec):
    query = DIRECTIONS["lemon"] + DIRECTIONS["tiger"] + DIRECTIONS["offset"] / 2
    (row,) = [i for i, item in enumerate(ITEMS) if "Lemon" in item["text"] and "tiger" not in item["text"]][:1]
    where = "n < 2000 and NOT (topic = 11 OR n < 0) AND n BETWEEN 500 AND 2500"
    why = store.explain_query(query, f"i{row}", where=where)
    passing = [i for i in range(500, 2000) if ITEMS[i]["topic"] != 11]
    assert why.failed == ["NOT (topic = 11 OR n < 0)", "n BETWEEN 500 AND 2500"]
    assert (why.matches, why.rank) == (len(passing), 1 + np.sum(UNITS[passing] @ query > UNITS[row] @ query))
    assert why.lacks[0].phrase.startswith("tiger")
    hits = store.search_id("i7", k=50, exact=True, boost={"lemon": 1})
    assert store.explain_query_id("i7", hits[41].id, boost={"lemon": 1}).rank == 42
    np.save("q.npy", query[None])
    assert whyvec("explain", "s.wv", "--vectors", "q.npy", f"i{row}", "--where", where) == json.loads(why.to_json())
    assert "it fails n BETWEEN 500" in whyvec.run("explain", "s.wv", "i7", f"i{row}", "--where", where)


def test_groups_lead_with_what_they_have_and_own_concepts_are_reasons(store):
    for first, second in ((11, 19), (19, 11)):
        leading = store.explain_group(f"topic = {first}", against=f"topic = {second}").reasons[0]
        assert leading.activations[0] > 2 * leading.activations[1]
    assert store.explain_group("topic = 11", against="topic = 19").reasons[0].phrase.startswith("lemon")
    store.define("citrus", examples=["i11", "i36", "i61", "i86"])
    why = store.explain("i111", "i136")
    assert [(reason.space, reason.shared) for reason in why.reasons[:3] if reason.phrase == "citrus"] == [("own", True)]
    assert sum(reason.contribution for reason in why.reasons) + why.remainder == pytest.approx(why.score)
    store.define("not tigers", examples=["i11", "i12", "i13"], against="id IN ('i19', 'i44')")
    assert len(ids(store, "concept('not tigers')")) <= 0.55 * len(ITEMS)


@pytest.fixture(scope="module")
def nouns():
    if not (NOUNS / "nouns.npy").exists():
        pytest.skip("the WordNet embeddings are absent")
    with (NOUNS / "nouns.csv").open() as file:
        rows = list(csv.DictReader(file))
    chosen = np.random.default_rng(0).permutation(len(rows))[:5000]
    return np.load(NOUNS / "nouns.npy")[chosen], [rows[i] for i in chosen]


def test_names_hold_for_unseen_real_items_and_beat_a_random_dictionary(nouns, whyvec):
    vectors, rows = nouns
    meta = {"definition": [row["definition"] for row in rows[1000:]]}

    def confirmed(**options):
        """How many of the names that unseen items pass are in their definitions."""
        wv.Store.build("s.wv", vectors[1000:], meta=meta, pairs=0, overwrite=True, **options)
        explainer = wv.Store.open("s.wv").explainer()
        passed = zip(map(explainer.code, vectors[:1000]), rows, strict=False)
        return sum(name.removesuffix("s") in row["definition"].lower() for code, row in passed for name in code.names)

    ways = np.random.default_rng(0).normal(size=(256, 384)) / 384**0.5
    control = wv.Dictionary(384, ways, np.zeros(256), ways, vectors.mean(0), active=16, input_length=1)
    assert confirmed() > max(400, 3 * confirmed(dictionary=control, accept_poor_fit=True))


def test_a_query_without_its_leading_concepts_reaches_the_recall_target(nouns, whyvec):
    wv.Store.build("s.wv", nouns[0], pairs=0, concepts=128)
    store = wv.Store.open("s.wv")
    for count in (1, 3):
        found = 0
        for id in map(str, range(100)):
            without = [str(one.number) for one in store.at(id).concepts[:count]]
            usual, exact = (store.search_id(id, without=without, exact=flag).ids for flag in (False, True))
            found += len(set(usual) & set(exact))
        assert found >= 950


def test_a_concept_from_five_real_examples_beats_their_mean(nouns, whyvec):
    vectors, rows = nouns
    kinds = np.array([row["kind"] for row in rows])
    wv.Store.build("s.wv", vectors, pairs=0, concepts=16, rows=1000)
    ours, baseline = [], []
    with wv.Store.open("s.wv", write=True) as store:
        for kind in np.unique(kinds):
            for examples in np.flatnonzero(kinds == kind)[:10].reshape(2, 5):
                store.define("mine", examples=list(map(str, examples)))
                mean = vectors[examples].mean(0) - vectors.mean(0)
                for figures, way in ((ours, store.own_concepts()[0].encoder), (baseline, mean)):
                    figures.append(np.mean(kinds[np.argsort(-vectors @ way)[: np.sum(kinds == kind)]] == kind))
    assert np.mean(ours) > np.mean(baseline) + 0.03
