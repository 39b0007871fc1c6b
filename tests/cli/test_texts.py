"""Text models, and stores of text."""

import json
import shutil
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from embedding import MINILM, cosine


@pytest.fixture
def sentences(whyvec, model):
    """A copy of MiniLM, and a function that embeds with the original."""
    folder = model(MINILM)[0]
    Path("t.txt").write_text("a red dress\na dog\n")
    whyvec.run("embed", folder, "t.txt")
    shutil.copytree(Path(huggingface_hub.hf_hub_download(folder, "config.json")).parent, "m")

    def plainly(text):
        return whyvec("embed", folder, "-", stdin=json.dumps({"text": text}).encode())["vector"]

    return plainly


def score_of(whyvec, text, id):
    return next(hit["score"] for hit in whyvec("search", "s.wv", "--text", text)["hits"] if hit["id"] == id)


@pytest.mark.parametrize(
    ("settings", "query", "item"),
    [
        ({"prompts": {"query": "find: ", "document": "text: "}}, "find: ", "text: "),
        ({"prompts": {"query": "find: ", "document": ""}}, "find: ", ""),
        ({"prompts": {"any": "topic: ", "query": ""}, "default_prompt_name": "any"}, "topic: ", "topic: "),
        ({"truncate_dim": 64}, "", ""),
        (None, "query: ", "passage: "),
    ],
)
def test_prompts_and_truncation_are_applied(whyvec, sentences, settings, query, item):
    if settings:
        Path("m/config_sentence_transformers.json").write_text(json.dumps(settings))
    else:
        config = Path("m/config.json")
        config.write_text(json.dumps({**json.loads(config.read_text()), "_name_or_path": "intfloat/e5-small-v2"}))
    width = (settings or {}).get("truncate_dim")
    whyvec("build", "s.wv", "t.txt", "--model", "m")
    stored = whyvec("get", "s.wv", 1)["vector"]
    assert stored == pytest.approx(sentences(item + "a dog")[:width], abs=1e-5)
    expected = pytest.approx(cosine(sentences(query + "a puppy")[:width], stored), abs=1e-5)
    assert score_of(whyvec, "a puppy", "1") == score_of(whyvec, query + "a puppy", "1") == expected
    found = whyvec("search", "s.wv", "--vectors", "-", stdin=b'{"text": "a puppy"}')
    assert found["hits"][0]["score"] == expected


def test_a_store_that_was_built_without_prompts_is_searched_without_them(whyvec, sentences):
    whyvec("build", "s.wv", "t.txt", "--model", "m")
    before = score_of(whyvec, "a puppy", "1")
    Path("m/config_sentence_transformers.json").write_text('{"prompts": {"query": "find: ", "document": "text: "}}')
    assert score_of(whyvec, "a puppy", "1") == before


def test_a_folder_that_has_lost_its_modules_is_refused(whyvec, sentences):
    Path("m/modules.json").unlink()
    assert "no modules.json" in whyvec.fails("embed", "m", "t.txt")


def test_texts_that_are_cut_or_empty_are_counted(whyvec, sentences):
    Path("t.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in ("a " * 254, "a " * 255, "", " ")))
    whyvec.lines("embed", "m", "t.jsonl")
    assert "1 of 4 texts are longer than the model's 256 tokens" in whyvec.warnings
    assert "2 of 4 texts are empty" in whyvec.warnings


def test_a_store_of_text(whyvec, model):
    topics = {
        "animal": "dog cat horse tiger rabbit wolf sheep eagle whale mouse",
        "fruit": "apple pear mango cherry banana lemon peach plum grape melon",
        "vehicle": "car truck bus bicycle train tram van tractor scooter taxi",
    }
    frames = ["a {}", "the small {}", "one old {}", "I saw a {}", "my favourite {}", "what a {}!", "that {}", "{}s"]
    texts = {frame.format(word): topic for topic, words in topics.items() for word in words.split() for frame in frames}
    Path("t.txt").write_bytes(b"\xef\xbb\xbf" + "\r\n\r\n".join(texts).encode())
    folder = model(MINILM)[0]
    assert whyvec("build", "s.wv", "t.txt", "--concepts", 12, "--active", 2)["items"] == 240
    assert f"embedding the text with {folder}" in whyvec.warnings
    assert "line 3 follows a blank line" in whyvec.warnings
    assert whyvec("search", "s.wv", "--text", "a puppy")["hits"][0]["meta"] == {"text": "a dog"}
    # No text has the word "animal". It comes from the built-in vocabulary.
    animals = whyvec("search", "s.wv", "--where", "concept('animal')", "-k", 240)["items"]
    assert np.mean([texts[item["meta"]["text"]] == "animal" for item in animals]) > 0.9
    for text, warning in ("dog " * 600, "was cut"), (" ", "is empty"):
        whyvec("search", "s.wv", "--text", text)
        assert warning in whyvec.warnings

    def precision(name):
        items = whyvec("search", "s.wv", "--where", f"concept('{name}')", "-k", 999)["items"]
        return np.mean([texts[item["meta"]["text"]] == name for item in items])

    Path("words.txt").write_text("\n".join([*topics, "furniture", "weather", "music"]))
    Path("t.jsonl").write_text(whyvec.run("embed", folder, "t.txt"))
    found, precisions = [], []
    for seed in range(8):  # Whether a topic gets a concept to itself, in so small a dictionary, depends on the seed.
        whyvec(
            "build",
            "s.wv",
            "t.jsonl",
            "--model",
            folder,
            "--concepts",
            12,
            "--active",
            2,
            "--seed",
            seed,
            "--overwrite",
        )
        named = whyvec.lines("name", "s.wv", "--vocabulary", "words.txt")
        assert {name["origin"] for name in named} == {"vocabulary"}
        names = {name["name"] for name in named}
        found += names
        precisions += map(precision, names & set(topics))
    assert np.median(precisions) > 0.85
    assert min(precisions) > 1 / len(topics), "a name must beat chance under every seed"
    assert min(map(found.count, topics)) >= 4 > max(map(found.count, ("weather", "music")))
    whyvec("define", "s.wv", "fruit", "--phrase", "fresh fruit", "--share", 0.25)
    assert precision("fruit") > 0.95

    Path("more.csv").write_text("Title;price\n007;3\na red kite;4\n")
    assert "--text-column" in whyvec.fails("add", "s.wv", "more.csv")
    ids = whyvec("add", "s.wv", "more.csv", "--text-column", "title")["ids"]
    assert whyvec("get", "s.wv", ids[0])["meta"] == {"Title": "007", "price": 3}


def test_only_changed_texts_are_embedded_again(whyvec, model):
    Path("t.csv").write_text("id,text\na,a dog\nb,a cat\n")
    whyvec("build", "s.wv", "t.csv", "--model", model(MINILM)[0])
    Path("t.csv").write_text("id,text\nc,a hat\na,a dog\nb,a hat\n")
    whyvec("add", "s.wv", "t.csv")
    assert "1 of 3 texts were embedded before" in whyvec.warnings
    a, b, c = (whyvec("get", "s.wv", id)["vector"] for id in "abc")
    assert a != b == c


def test_rows_with_their_own_vectors_get_no_default_model(whyvec):
    Path("t.jsonl").write_text('{"vector": [1, 0], "text": "a dog"}\n{"text": "a cat"}\n')
    assert "line 2" in whyvec.fails("build", "s.wv", "t.jsonl")
    assert "embedding the text" not in whyvec.warnings
