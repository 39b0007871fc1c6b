"""The encoders against transformers and tokenizers."""

import json
import os
import shutil
from pathlib import Path

import huggingface_hub
import made_up_models
import numpy as np
import onnx
import pytest
import tokenizers
import torch
import transformers
from embedding import DINOV2, MINILM, SHARED, TEXTS, cosine, hub, scene, vectors
from PIL import Image

from models import fetch, reference

SIGLIPS = ["google/siglip2-base-patch16-224", "google/siglip-base-patch16-224"]


def some_photos():
    Path("p").mkdir()
    for i, size in enumerate([(150, 110), (33, 32), (301, 777), (2600, 1900)]):
        scene(i, size).save(f"p/{i}.jpg", quality=92)


def check_photos(whyvec, folder, original, processor):
    found = vectors(whyvec, folder, "p")
    assert len(found) >= 4
    for name, vector in found.items():
        expected = reference.embed_photos(original, processor, [Image.open(f"p/{name}")])[0]
        assert cosine(vector, expected.numpy()) > 0.999, name
        assert np.linalg.norm(vector) == pytest.approx(float(expected.norm()), rel=0.02)


def embedded_texts(whyvec, folder):
    Path("t.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in [*TEXTS, "a dog", "A DRESS"]))
    return vectors(whyvec, folder, "t.jsonl").items()


@pytest.mark.parametrize("kind", ["dinov2", "resnet", "vit", "clip"])
def test_photos_match_transformers(whyvec, model, kind):
    folder, original = model(kind)
    some_photos()
    check_photos(whyvec, folder, original, reference.processor_of(folder))
    if kind in ("dinov2", "vit"):
        check_photos(whyvec, folder.with_name("saved"), original, reference.processor_of(folder))


@pytest.mark.parametrize("name", [DINOV2, *SIGLIPS])
def test_published_models_match_transformers(whyvec, model, name):
    model(name)
    some_photos()
    for i, photo in enumerate(sorted(SHARED.glob("*/photos/**/*.jpg"))[::1800]):
        shutil.copy(photo, f"p/real-{i}.jpg")
    texts = embedded_texts(whyvec, name) if name in SIGLIPS else ()  # It downloads, and transformers reads its cache.
    original = transformers.AutoModel.from_pretrained(name).eval()
    check_photos(whyvec, name, original, reference.processor_of(name))
    for text, vector in texts:
        assert cosine(vector, reference.embed_phrases(original, name, [text])[0].numpy()) > 0.999, text


def test_clip_texts_match_transformers(whyvec, model):
    folder, original = model("clip")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    for text, vector in embedded_texts(whyvec, folder):
        with torch.inference_mode():
            tokens = tokenizer(text, truncation=True, max_length=40, return_tensors="pt")
            assert vector == pytest.approx(original.get_text_features(**tokens).pooler_output[0].numpy(), abs=1e-4)


@pytest.mark.parametrize(
    ("name", "source", "tokens", "least"),
    [(MINILM, MINILM, 256, 0.997), ("Xenova/all-MiniLM-L6-v2", MINILM, 512, 0.99999)],
)
def test_sentences_match_transformers(whyvec, model, name, source, tokens, least):
    original = transformers.AutoModel.from_pretrained(model(source)[0]).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    for text, vector in embedded_texts(whyvec, name):
        with torch.inference_mode():
            states = original(**tokenizer(text, truncation=True, max_length=tokens, return_tensors="pt"))[0]
        is_odd = text in TEXTS[1:]  # Their tokens are rare or repeated, so their rounding errors do not average out.
        assert cosine(vector, states[0].mean(0).numpy()) > max(least, 0 if is_odd else 0.999), text


@pytest.mark.parametrize("kind", ["Bert", "Roberta", "XLMRoberta", "MPNet"])
def test_each_text_architecture_matches_transformers(whyvec, kind):
    tokenizer, original = made_up_models.save_text_model(kind, Path("m"))
    for text, vector in embedded_texts(whyvec, "m"):
        with torch.inference_mode():
            states = original(torch.tensor([tokenizer(text, truncation=True).input_ids]))[0]
        assert cosine(vector, states[0].mean(0).numpy()) > 0.999, text


def test_weights_that_do_not_fit_their_settings_are_refused(whyvec):
    made_up_models.save_text_model("Bert", Path("m"))
    Path("t.txt").write_text("a dog")
    config = json.loads(Path("m/config.json").read_text())
    for change, message in [
        ({"hidden_size": 30}, "has not the shape"),
        ({"num_hidden_layers": 3}, "is missing"),
        ({"num_attention_heads": 0}, "a size of 0"),
        ({"hidden_act": "relu"}, "nor a model.safetensors that whyvec can run"),
    ]:
        Path("m/config.json").write_text(json.dumps(config | change))
        assert message in whyvec.fails("embed", "m", "t.txt")
    Path("m/config.json").write_text(json.dumps(config))
    os.truncate("m/model.safetensors", 20_000)
    assert "model.safetensors" in whyvec.fails("embed", "m", "t.txt")


def test_weights_in_a_file_of_their_own_are_fetched(whyvec, model):
    some_photos()
    shutil.copytree(model("dinov2")[0], "m")
    onnx.save(onnx.load("m/onnx/model.onnx"), "m/onnx/model.onnx", save_as_external_data=True, location="weights.bin")
    fetch.fetch("m", Path("copy"))
    assert Path("copy/onnx/weights.bin").exists()
    assert vectors(whyvec, "copy", "p")["0.jpg"] == pytest.approx(vectors(whyvec, "m", "p")["0.jpg"], abs=1e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    [
        "clip",
        "Xenova/all-MiniLM-L6-v2",
        "google-bert/bert-base-cased",
        "sentence-transformers/all-mpnet-base-v2",
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "FacebookAI/roberta-base",
        *SIGLIPS,
    ],
)
def test_tokens_match_tokenizers(whyvec, model, name):
    file = (
        hub(lambda: huggingface_hub.hf_hub_download(name, "tokenizer.json"))
        if "/" in name
        else model(name)[0] / "tokenizer.json"
    )
    made_up_models.save_echo(Path("echo"), Path(file), 120)
    tokenizer = tokenizers.Tokenizer.from_file(str(file))
    tokenizer.no_padding()
    tokenizer.enable_truncation(120)
    random = np.random.default_rng(0)
    texts = [*TEXTS, *("".join(random.choice(list("".join(TEXTS[:5])), 25)) for _ in range(300))]
    Path("t.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    for text, vector in vectors(whyvec, "echo", "t.jsonl").items():
        assert (vector[vector > 0] - 1).tolist() == tokenizer.encode(text).ids, ascii(text)


def test_the_strip_normaliser(whyvec):
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({c: i for i, c in enumerate("ab \t\u2003")}, []))
    texts = ["  a b\t", "\u2003a\u2003", "ab"]
    Path("t.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    for left, right in ((True, True), (False, True), (True, False)):
        tokenizer.normalizer = tokenizers.normalizers.Strip(left, right)
        tokenizer.save("tokenizer.json")
        made_up_models.save_echo(Path(f"{left}{right}"), Path("tokenizer.json"), 10)
        for text, vector in vectors(whyvec, f"{left}{right}", "t.jsonl").items():
            assert (vector[vector > 0] - 1).tolist() == tokenizer.encode(text).ids
