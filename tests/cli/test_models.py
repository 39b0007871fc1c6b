"""The encoders against transformers and tokenizers, and stores of photos and text."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")

import huggingface_hub  # noqa: E402
import made_up_models  # noqa: E402
import onnx  # noqa: E402
import tifffile  # noqa: E402
import tokenizers  # noqa: E402
import transformers  # noqa: E402
from PIL import Image, ImageDraw, ImageOps  # noqa: E402
from safetensors.torch import load_file  # noqa: E402

from models import fetch, geoclip_weights, reference  # noqa: E402

SHARED = Path(__file__).parents[3] / "shared/data"
COLOURS = {"red": (220, 30, 30), "green": (30, 170, 60), "blue": (40, 60, 220), "yellow": (240, 220, 40)}
TEXTS = [
    "A photo of a red dress, isn't it?",
    "  Café NAÏVE İstanbul straße ΟΔΟΣ ﬁne ①②  x\u0301 e\u0301\u0323 ",
    "日本語のテキスト 한국어 中文字 ｶﾀｶﾅ, привет мир! مرحبا हिन्दी ไทย",
    "tabs\tand\nlines\r\n\u00a0\u2003\u200b\u00ad\ufffd\x07 we'll THEY'RE $5.99 a_b <b>~^|</b> «quoted» — dash…",
    "👩‍👩‍👧 🇫🇷 ☃ \U000e0041 [MASK] <mask> x<|endoftext|>y </s> [UNK]",
    "supercalifragilistic" * 8 + " 1234567890 " + "ab" * 3000,
    "word " * 300,
    " ",
]


def hub(call):
    try:
        return call()
    except (OSError, huggingface_hub.errors.HfHubHTTPError) as error:
        pytest.skip(f"the Hugging Face Hub cannot be reached: {error}")


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """Gives the folder that whyvec loads, and the original, for a made-up kind or a name on the Hub."""
    made = {}

    def get(kind, seed=0):
        if (kind, seed) not in made:
            folder = tmp_path_factory.mktemp("model")
            if "/" in kind:
                original = hub(lambda: transformers.AutoModel.from_pretrained(kind).eval())
            else:
                original = made_up_models.save(kind, folder / "saved", seed)
            fetch.fetch(kind if "/" in kind else str(folder / "saved"), folder / "ready")
            made[kind, seed] = folder / "ready", original
        return made[kind, seed]

    return get


def scene(seed, size=(150, 110)):
    random = np.random.default_rng(seed)
    photo = Image.fromarray(random.integers(255, size=(5, 7, 3), dtype=np.uint8)).resize(size, Image.Resampling.BICUBIC)
    for _ in range(12):
        corners = np.sort(random.random((2, 2)), axis=0) * size
        ImageDraw.Draw(photo).ellipse(
            corners.ravel().tolist(), outline=tuple(random.integers(255, size=3)), width=size[1] // 50 + 1
        )
    return photo


def vectors(whyvec, folder, *inputs):
    return {row.get("id", row.get("text")): np.array(row["vector"]) for row in whyvec.lines("embed", folder, *inputs)}


def cosine(a, b):
    return float(np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


@pytest.mark.parametrize("kind", ["dinov2", "resnet", "vit", "clip", "facebook/dinov2-small"])
def test_photos_match_transformers(whyvec, model, kind):
    folder, original = model(kind)
    Path("p").mkdir()
    for i, size in enumerate([(150, 110), (33, 32), (301, 777), (2600, 1900)]):
        scene(i, size).save(f"p/{i}.jpg", quality=92)
    for name, vector in vectors(whyvec, folder, "p").items():
        expected = reference.embed_photos(original, reference.processor_of(folder), [Image.open(f"p/{name}")])[0]
        assert cosine(vector, expected.numpy()) > 0.999, name
        assert np.linalg.norm(vector) == pytest.approx(float(expected.norm()), rel=0.01)


@pytest.mark.parametrize("kind", ["clip", "sentence-transformers/all-MiniLM-L6-v2"])
def test_texts_match_transformers(whyvec, model, kind):
    folder, original = model(kind)
    Path("t.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in [*TEXTS, "a dog", "a dress"]))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    for text, vector in vectors(whyvec, folder, "t.jsonl").items():
        tokens = tokenizer(text, truncation=True, max_length=40 if kind == "clip" else 256, return_tensors="pt")
        with torch.inference_mode():
            if kind == "clip":
                expected = original.get_text_features(**tokens).pooler_output[0]
            else:
                expected = torch.nn.functional.normalize(original(**tokens).last_hidden_state.mean(1))[0]
        assert vector == pytest.approx(expected.numpy(), abs=1e-4), text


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


def test_formats_colours_and_orientations_give_one_photo(whyvec, model):
    folder, _ = model("facebook/dinov2-small")
    photo = scene(1, (320, 240))
    Path("p").mkdir()
    for name in ("a.png", "b.TIFF", "c.webp", "d.JPG", "e.avif"):
        photo.save(f"p/{name}", quality=98, **({"lossless": True} if name == "c.webp" else {}))
    photo.convert("CMYK").save("p/cmyk.jpg", quality=98)
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)  # The inverse turn.
        photo.info["exif"] = exif.tobytes()
        exif[0x0112] = orientation
        ImageOps.exif_transpose(photo.copy()).save(f"p/turned-{orientation}.jpg", quality=98, exif=exif)
    photo.info.clear()
    found = vectors(whyvec, folder, "p")
    assert len(found) == 14
    for name, vector in found.items():
        assert cosine(vector, found["a.png"]) > (0.8 if name == "cmyk.jpg" else 0.98), name
    assert all(cosine(found[f"turned-{i}.jpg"], found["turned-1.jpg"]) > 0.995 for i in range(2, 9))

    grey = photo.convert("L")
    holed = photo.convert("RGBA")
    holed.paste((0, 0, 0, 0), (0, 0, 160, 240))
    Path("q").mkdir()
    pairs = {
        "grey": (grey, grey.convert("RGB")),
        "deep": (Image.fromarray(np.asarray(grey, np.uint16) * 257), grey.convert("RGB")),
        "palette": (photo.quantize(), photo.quantize().convert("RGB")),
        "alpha": (holed, Image.alpha_composite(Image.new("RGBA", photo.size, "white"), holed).convert("RGB")),
    }
    for name, (given, plain) in pairs.items():
        given.save(f"q/{name}.png")
        plain.save(f"q/{name}-plain.png")
    found = vectors(whyvec, folder, "q")
    for name in pairs:
        assert cosine(found[f"{name}.png"], found[f"{name}-plain.png"]) > 0.999, name


def test_tiff_of_any_depth_and_bands_gives_the_picture_of_a_png(whyvec, model):
    Path("p").mkdir()
    photo = scene(1, (1500, 1100))
    photo.save("p/plain.png")
    rgb = np.asarray(photo)
    infrared = np.dstack([rgb, rgb[::-1, :, 0]])
    specked = np.float32(rgb / 255)
    specked[0, :3] = [[900], [np.inf], [np.nan]]
    for name, pixels, options in [
        ("specked", specked, {}),
        ("unit", np.float32(rgb / 255), {}),
        ("bytes", np.float32(rgb), {}),
        ("double", np.float64(rgb), {}),
        ("wide", np.uint32(rgb) * 257, {}),
        ("infrared", infrared, {"extrasamples": ["unspecified"]}),
        ("deep-infrared", np.uint16(infrared) * 257, {"extrasamples": ["unspecified"]}),
        ("bands", infrared, {"photometric": "minisblack", "planarconfig": "contig"}),
        ("opaque", np.float32(np.dstack([rgb / 255, np.ones(rgb.shape[:2])])), {"extrasamples": ["unassalpha"]}),
    ]:
        tifffile.imwrite(f"p/{name}.tif", pixels, **{"photometric": "rgb", **options})
    found = vectors(whyvec, model("facebook/dinov2-small")[0], "p")
    assert len(found) == 9
    assert "double.tif: libvips cannot read 64-bit samples" in whyvec.warnings
    for name, vector in found.items():
        assert cosine(vector, found["plain.png"]) > 0.999, name


@pytest.fixture
def sentences(whyvec, model):
    """A copy of MiniLM, and a function that embeds with the original."""
    folder = model("sentence-transformers/all-MiniLM-L6-v2")[0]
    shutil.copytree(folder, "m")
    Path("t.txt").write_text("a red dress\na dog\n")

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


def test_weights_in_a_file_of_their_own_are_fetched(whyvec, sentences):
    onnx.save(onnx.load("m/onnx/model.onnx"), "m/onnx/model.onnx", save_as_external_data=True, location="weights.bin")
    fetch.fetch("m", Path("copy"))
    assert vectors(whyvec, "copy", "t.txt")["a dog"] == pytest.approx(sentences("a dog"), abs=1e-5)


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


def test_camera_files(whyvec, model):
    if not SHARED.is_dir():
        pytest.skip("the sample photos are absent")
    found = vectors(
        whyvec, model("facebook/dinov2-small")[0], SHARED / "formats/orientation", SHARED / "formats/photo.heif"
    )
    assert cosine(found.pop("photo.heif"), found["Landscape_1.jpg"]) < 0.9
    assert min(cosine(vector, found["Landscape_1.jpg"]) for vector in found.values()) > 0.9  # Each shows its own digit.


@pytest.fixture
def shop(whyvec, model):
    """Each photo has a disc of one colour in one quarter."""
    for i in range(160):
        name, quarter = list(COLOURS)[i % 4], i // 4 % 4
        photo = scene(i, (72, 72)).convert("L").point(lambda value: 110 + value // 8).convert("RGB")
        x, y = 6 + 34 * (quarter % 2), 6 + 34 * (quarter // 2)
        ImageDraw.Draw(photo).ellipse((x, y, x + 26, y + 26), COLOURS[name])
        Path(f"photos/{name}").mkdir(parents=True, exist_ok=True)
        photo.save(f"photos/{name}/{i}.png")
    Path("photos/red/cut.png").write_bytes(Path("photos/red/0.png").read_bytes()[:300])
    Path("photos/empty.jpg").touch()
    Path("photos/drawing.png").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    shutil.copytree(model("resnet")[0], "model")
    assert whyvec("build", "s.wv", "photos", "--model", "model", "--concepts", 16, "--active", 2)["items"] == 160
    return whyvec


def test_a_store_of_photos_remembers_its_model(shop, model):
    for text in ("cut.png", "empty.jpg", "drawing.png", "3 of 163 photos"):
        assert text in shop.warnings
    assert shop("search", "s.wv", "--image", "photos/blue/6.png")["hits"][0]["id"] == "blue/6.png"
    assert shop("add", "s.wv", "photos/blue/6.png")["ids"] == ["6.png"]
    assert "embeds no text" in shop.fails("search", "s.wv", "--text", "red", status=2)

    other = model("resnet", seed=1)[0]
    for line in ("search s.wv --image photos/red/0.png", "add s.wv photos/red", "build t.wv photos --like s.wv"):
        assert "not the one that made" in shop.fails(*line.split(), "--model", other)
    assert "--model" in shop.fails("build", "t.wv", "photos", status=2)
    shop("export", "s.wv", "out")
    shop("build", "t.wv", "out")
    shop("retrain", "t.wv")
    Path("model").rename("moved")
    assert "has moved" in shop.fails("search", "t.wv", "--image", "photos/red/0.png")
    assert shop("search", "t.wv", "--image", "photos/red/0.png", "--model", "moved")["hits"][0]["id"] == "red/0.png"


def test_adding_photos_loses_nothing(shop, model):
    shop("create", "e.wv", "--dimensions", 32)
    Path("m.csv").write_text("id,label\n0.png,first\n")
    shop("add", "e.wv", "photos/red", "--model", "model", "--meta", "m.csv")
    assert "not the one that made" in shop.fails("add", "e.wv", "photos/blue", "--model", model("vit")[0])
    shutil.copy("photos/blue/2.png", "photos/red/_new.png")
    assert shop("add", "e.wv", "photos/red")["replaced"] == 40
    assert shop("get", "e.wv", "0.png")["meta"]["label"] == "first"
    shutil.copy("photos/blue/2.png", "0.png")
    assert "would take the id '0.png'" in shop.fails("add", "e.wv", "0.png")
    found = shop.lines("search", "e.wv", "--vectors", "photos/red", "-k", 1)
    assert len(found) == 41
    assert all(line["id"] == line["hits"][0]["id"] for line in found)


@pytest.mark.parametrize("how", ["patches", "occlusion"])
def test_heatmaps_peak_on_the_disc(shop, how):
    shop.lines("name", "s.wv", "--words", "id")
    for a, b in (("red/0.png", "red/12.png"), ("blue/6.png", "blue/10.png")):
        found = shop("explain", "s.wv", a, b, "--heatmap", "why.png", "--locate-by", how)
        reason = next(heatmap for heatmap in found["heatmaps"] if heatmap["name"] == a.split("/")[0])
        for name, heat in ((a, reason["a"]), (b, reason["b"])):
            row, column = divmod(int(np.argmax(heat["values"])), heat["columns"])
            assert 2 * (2 * row // heat["rows"]) + 2 * column // heat["columns"] == int(Path(name).stem) // 4 % 4
    assert Image.open("why.png").width > 600


def test_no_picture_replaces_a_photo(shop):
    before = Path("photos/blue/6.png").read_bytes()
    for line in ("explain s.wv red/0.png red/12.png", "concepts s.wv 1", "exemplars s.wv red/0.png red/12.png"):
        assert "did not draw it" in shop.fails(*line.split(), "--picture", "photos/blue/6.png")
        shop.run(*line.split(), "--picture", "again.png")
    assert Path("photos/blue/6.png").read_bytes() == before


def test_sheets_show_the_photos_and_keep_markup_as_text(shop):
    def share_of(colour):
        return (np.abs(np.asarray(Image.open("sheet.png"), int) - COLOURS[colour]).max(2) < 20).mean()

    name = "<span size='999999'>&\x1b"
    shop("define", "s.wv", name, "green/1.png", "green/5.png", "green/9.png")
    shop("concepts", "s.wv", name, "--picture", "sheet.png")
    assert share_of("green") > 0.03
    assert share_of("red") == 0
    shop("explain", "s.wv", "--group", "id < 'c'", "--picture", "sheet.png")
    assert share_of("blue") > 0.01
    assert share_of("green") == 0
    Path("photos").rename("moved")
    shop("exemplars", "s.wv", "red/0.png", "red/12.png", "--picture", "sheet.png")
    assert share_of("red") == 0
    shop("exemplars", "s.wv", "red/0.png", "red/12.png", "--picture", "sheet.png", "--photos", "moved")
    assert share_of("red") > 0.01


def test_clip_searches_photos_by_text(shop, model):
    Path("q.txt").write_text("".join(f"{word} {i}\n" for word in COLOURS for i in range(15)))
    shop("build", "c.wv", "photos", "--model", model("clip")[0], "--queries", "q.txt")
    query = vectors(shop, model("clip")[0], "q.txt")["red 0"]
    (hit,) = shop("search", "c.wv", "--text", "red 0", "-k", 1)["hits"]
    assert hit["score"] == pytest.approx(cosine(query, shop("get", "c.wv", hit["id"])["vector"]), abs=1e-4)
    assert shop("explain", "c.wv", "red/0.png", "red/4.png", "--heatmap", "why.png")["heatmaps"][0]["a"]["rows"] == 6


def test_a_store_of_text(whyvec, model):
    topics = {
        "animal": "dog cat horse tiger rabbit wolf sheep eagle whale mouse",
        "fruit": "apple pear mango cherry banana lemon peach plum grape melon",
        "vehicle": "car truck bus bicycle train tram van tractor scooter taxi",
    }
    frames = ["a {}", "the small {}", "one old {}", "I saw a {}", "my favourite {}", "what a {}!", "that {}", "{}s"]
    texts = {frame.format(word): topic for topic, words in topics.items() for word in words.split() for frame in frames}
    Path("t.txt").write_bytes(b"\xef\xbb\xbf" + "\r\n\r\n".join(texts).encode())
    folder = model("sentence-transformers/all-MiniLM-L6-v2")[0]
    assert whyvec("build", "s.wv", "t.txt", "--model", folder, "--concepts", 12, "--active", 2)["items"] == 240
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


@pytest.fixture(scope="session")
def geoclip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("geoclip") / "weights"
    hub(lambda: fetch.fetch("geoclip", folder))
    return folder


def test_geoclip_embeds_and_locates_as_its_package_does(whyvec, geoclip):
    random = np.random.default_rng(0)
    features = random.normal(size=(200, 768)).astype(np.float32)
    places = torch.tensor([[90, 0], [-90, 180], [0, -180], *random.uniform([-90, -180], [90, 180], (300, 2))]).float()
    np.save("v.npy", features)
    np.savetxt("p.csv", places, "%.9g", ",", header="LAT,LON", comments="")
    whyvec("build", "s.wv", "v.npy")
    assert whyvec("geo", "fit", "s.wv", "--geoclip", geoclip)["projection"] == "as published"
    theirs = geoclip_weights.reference_encoder()(places)
    ours = torch.tensor([at["embedding"] for at in whyvec.lines("geo", "at", "s.wv", "--places", "p.csv")])
    assert torch.cosine_similarity(ours, theirs).min() >= 0.9999

    w = {
        key.removeprefix("image_encoder.mlp."): value for key, value in load_file(geoclip / "model.safetensors").items()
    }
    photos = (torch.tensor(features) @ w["0.weight"].T + w["0.bias"]).relu() @ w["2.weight"].T + w["2.bias"]
    best = (39.687 * torch.cosine_similarity(photos[:, None], theirs[None], dim=2)).softmax(1).max(1)
    first = [
        found["places"][0]
        for found in whyvec.lines("geo", "locate", "s.wv", "--vectors", "v.npy", "--gallery", "p.csv")
    ]
    assert [place["probability"] for place in first] == pytest.approx(best.values.tolist(), rel=0.01)
    assert np.mean(np.isclose([place["lat"] for place in first], places[best.indices, 0])) > 0.98

    np.save("v.npy", features / np.linalg.norm(features, axis=1, keepdims=True))
    whyvec("build", "unit.wv", "v.npy")
    assert "scaled to unit length" in whyvec.fails("geo", "fit", "unit.wv", "--geoclip", geoclip, status=2)


def test_photos_bring_their_exif_location_unless_the_table_has_one(whyvec, model):
    Path("photos").mkdir()
    fixes = {
        "a": ("S", (33, 30, 36), "W", (70, 15, 0)),
        "b": ("N", (1, 0, 0), "E", (2, 0, 0)),
        "c": ("N", (0, 0, 0), "E", (0, 0, 0)),
    }
    for name, fix in fixes.items():
        exif = Image.Exif()
        exif[0x8825] = dict(enumerate(fix, 1))
        Image.new("RGB", (900, 600), (ord(name), 0, 0)).save(f"photos/{name}.jpg", exif=exif)
    Path("m.csv").write_text("id,latitude,longitude\na.jpg,,\nb.jpg,5,6\nc.jpg,,\n")
    assert whyvec("build", "s.wv", "photos", "--meta", "m.csv", "--model", model("clip")[0])["located"] == 2
    found = whyvec("search", "s.wv", "--where", "near(-33.51, -70.25, 0.001) OR near(5, 6, 0)")
    assert [item["id"] for item in found["items"]] == ["a.jpg", "b.jpg"]


@pytest.mark.parametrize("kind", ["jpg", "tif"])
def test_a_corrected_gps_tag_is_taken_unless_the_user_has_set_a_place(whyvec, model, kind):
    def save(degrees):
        exif = Image.Exif()
        exif[0x8825] = {1: "S", 2: (degrees, 30, 0), 3: "E", 4: (2, 0, 0)}
        for name in "ab":
            scene(ord(name)).save(f"photos/{name}.{kind}", exif=exif.tobytes())

    Path("photos").mkdir()
    save(10)
    whyvec("build", "s.wv", "photos", "--model", model("resnet")[0])
    whyvec("update", "s.wv", "-", stdin=f"id,lat,note\nb.{kind},5,\n".encode())
    whyvec("update", "s.wv", "-", stdin=f"id,note\na.{kind},kept\n".encode())
    assert whyvec("get", "s.wv", f"a.{kind}")["meta"]["lat"] == -10.5
    save(20)
    whyvec("add", "s.wv", "photos")
    a, b = (whyvec("get", "s.wv", f"{name}.{kind}")["meta"] for name in "ab")
    assert (a["lat"], a["note"], b["lat"]) == (-20.5, "kept", 5)
    whyvec("update", "s.wv", "-", stdin=f"id,lat,lon\na.{kind},,\n".encode())
    whyvec("add", "s.wv", "photos")
    assert "lat" not in whyvec("get", "s.wv", f"a.{kind}")["meta"]


def test_a_text_model_brings_geographic_words(whyvec, model):
    lands = {
        (23, 10): ["dunes of the Sahara", "dry sand and camels"],
        (60, 100): ["tall pines in the woods", "a trail among firs"],
    }
    random = np.random.default_rng(0)
    rows = [
        f"{text} {i},{lat + random.normal()},{lon + random.normal()}"
        for (lat, lon), texts in lands.items()
        for text in texts
        for i in range(40)
    ]
    Path("t.csv").write_text("text,lat,lon\n" + "\n".join(rows))
    whyvec("build", "s.wv", "t.csv", "--model", model("sentence-transformers/all-MiniLM-L6-v2")[0])
    assert len(whyvec("geo", "fit", "s.wv")["concepts"]) > 250
    for place, word, other in (((23, 10), "desert", "forest"), ((60, 100), "forest", "desert")):
        found = {one["name"]: one["activation"] for one in whyvec("geo", "at", "s.wv", *place, "-k", 999)["concepts"]}
        assert found[word] > 0.5 > -0.5 > found[other]
    assert whyvec("geo", "locate", "s.wv", "--text", "a hot, sandy waste")["places"][0]["lat"] < 30


@pytest.mark.skipif(not (SHARED / "im2gps3k").is_dir(), reason="the photos of Im2GPS3k are absent")
def test_real_photos_are_located_better_than_by_the_baselines(whyvec, model):
    Path("photos").mkdir()
    for photo in sorted((SHARED / "im2gps3k/photos").iterdir())[::2]:
        Path("photos", photo.name).symlink_to(photo)
    folder = model("facebook/dinov2-small")[0]
    # A photo takes 0.15 s of one core, which is all that is left beside another test.
    whyvec("build", "s.wv", "photos", "--meta", SHARED / "im2gps3k/items.csv", "--model", folder, timeout=900)
    reports = [whyvec("geo", "fit", "s.wv", "--split-by", "photographer", "--seed", seed) for seed in range(3)]
    for km in ("750", "2500"):
        ours, *others = (
            sum(r[key][km] for r in reports) for key in ("accuracy", "nearest_neighbour", "commonest_place")
        )
        assert ours > max(others)
