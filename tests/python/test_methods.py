"""Words, prototypes and circuits, on photos of coloured discs and on small made-up models."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import discs
import made_up_models
import numpy as np
import onnxruntime
import pytest
import torch
import whyvec as wv
from PIL import Image

from bench.methods import hooks
from models import fetch


@pytest.fixture
def shop(whyvec, disc_store):
    shutil.copytree(disc_store / "s.wv", "s.wv")
    Path("photos").symlink_to(disc_store / "photos")
    return whyvec


def matching(shop, where, store="s.wv"):
    return {item["id"] for item in shop("search", store, "--where", where, "-k", 999)["items"]}


def quarter_of(across, down):
    return 2 * (down > 0.5) + (across > 0.5)


def peak_of(heat, rows, columns):
    row, column = divmod(int(np.argmax(heat)), columns)
    return quarter_of((column + 0.5) / columns, (row + 0.5) / rows)


@pytest.mark.parametrize("form", ["boxes", "masks", "maps"])
def test_words_are_found_where_their_anchors_were(shop, form):
    rows = []
    for i, word in [*((i, discs.colour_of(i)) for i in range(60)), *((i, "nonsense") for i in range(0, 60, 3))]:
        row, column = divmod(i // 4 % 4 if word != "nonsense" else i * 7 % 11 % 4, 2)
        grid = np.zeros((2, 2), np.uint8)
        grid[row, column] = 1
        Image.fromarray(grid.repeat(9, 0).repeat(9, 1)).save(f"{row}{column}.png")
        box = {"left": column / 2, "top": row / 2, "right": column / 2 + 0.5, "bottom": row / 2 + 0.5}
        forms = {"boxes": box, "masks": {"Mask": f"{row}{column}.png"}, "maps": {"map": grid.ravel().tolist()}}
        rows.append({"id": f"{i}.png", "word": word, **forms[form]})
    Path("anchors.jsonl").write_text("\n".join(map(json.dumps, rows)))
    report = shop("vocabulary", "fit", "s.wv", "--anchors", "anchors.jsonl")
    assert {word["word"] for word in report["words"] if word["kept"]} == set(discs.COLOURS)
    blue = matching(shop, "concept('word:blue')")
    assert len(blue & matching(shop, "colour = 'blue'")) > 0.8 * max(40, len(blue))
    for i in range(100, 116, 5):
        found = shop("vocabulary", "show", "s.wv", "--image", f"photos/{i}.png", "--picture", "words.png")
        (word,) = (word for word in found["words"] if word["word"] == discs.colour_of(i))
        assert peak_of(word["map"], found["rows"], found["columns"]) == i // 4 % 4


@pytest.mark.parametrize("others", [False, True])
def test_one_word_marked_only_where_it_is(shop, others):
    rows = ["id,word,left,top,right,bottom"]
    for i in range(80):
        top, left = (side / 2 for side in divmod(i // 4 % 4, 2))
        if discs.colour_of(i) == "red":
            rows.append(f"{i}.png,{'red' if i > 9 else 'Red'},{left},{top},{left + 0.5},{top + 0.5}")
        elif others:
            rows.append(f"{i}.png,,,,,")
    Path("anchors.csv").write_text("\n".join(rows))
    assert [one["word"] for one in shop("vocabulary", "fit", "s.wv", "--anchors", "anchors.csv")["words"]] == ["red"]
    found = matching(shop, "concept('word:red')")
    assert len(matching(shop, "colour = 'red'") - found) <= 4
    # Only photos without the word show that yellow, which has red in it, is not meant.
    assert len(found - matching(shop, "colour = 'red'" if others else "colour IN ('red', 'yellow')")) <= 4
    shutil.copy("photos/1.png", "mine.png")
    assert "replace the photo" in shop.fails(
        "vocabulary", "show", "s.wv", "--image", "mine.png", "--picture", "mine.png", status=2
    )


def test_pair_reasons_come_in_words(shop):
    why = shop("explain", "s.wv", "102.png", "110.png", "--space", "word", "--heatmap", "why.png")
    best = max(why["heatmaps"], key=lambda heatmap: heatmap["importance"])
    assert best["name"] == "blue"
    assert [peak_of(best[side]["values"], best[side]["rows"], best[side]["columns"]) for side in "ab"] == [1, 3]
    assert why["remainder"] + sum(reason["contribution"] for reason in why["reasons"]) == pytest.approx(why["score"])


@pytest.mark.parametrize("way", [[], ["--one-pass"]])
def test_clip_gives_anchors_by_circles_and_in_one_pass(shop, way):
    discs.save_clip(Path("clip"))
    Path("words.csv").write_text("Word;Label\nred;\ngreen;green\ngreen;blue\nblue;\nyellow;\n")
    line = ("vocabulary", "fit", "s.wv", "--words", "words.csv", "--clip", "clip", "--sample", 48, *way)
    assert "--by" in shop.fails(*line, status=2)
    assert all(word["kept"] for word in shop(*line, "--by", "colour")["words"])
    for i in (102, 107, 110, 115):
        found = shop("vocabulary", "show", "s.wv", "--id", f"{i}.png")
        (word,) = (word for word in found["words"] if word["word"] == discs.colour_of(i))
        assert peak_of(word["map"], found["rows"], found["columns"]) == i // 4 % 4


def test_clips_patches_are_its_last_values(shop):
    """With one key to attend to, and no MLP or stream, the last block gives just that key's value."""
    model = made_up_models.save("clip", Path("saved"))
    fetch.add_layers("saved", Path("saved"))
    vision, pixels, seen = model.vision_model, torch.randn(1, 3, 64, 64), []
    attention = vision.encoder.layers[-1].self_attn
    attention.register_forward_pre_hook(lambda _, args, named: seen.append(named["hidden_states"]), with_kwargs=True)
    with torch.no_grad():
        vision(pixels)
        expected = model.visual_projection(vision.post_layernorm(attention(hidden_states=seen[0][0, :, None])[0]))
    session = onnxruntime.InferenceSession("saved/layers/patches.onnx")
    assert session.run(None, {"pixel_values": pixels.numpy()})[0][0] == pytest.approx(expected[:, 0].numpy(), abs=1e-4)


def test_prototypes_label_explain_and_dispute(shop):
    Path("wrong.csv").write_text("id,colour\n5.png,red\n")
    shop("update", "s.wv", "wrong.csv")
    report = shop("prototypes", "fit", "s.wv", "Colour", "--per-label", 3, "--prototypes", 32)
    assert (report["accuracy"], report["ocla"]) == (1, 1)
    assert report["per_prediction"] <= 3
    first, *others = shop.lines("prototypes", "disputes", "s.wv")
    assert (first["id"], first["stored"], first["predicted"]) == ("5.png", "red", "green")
    assert len(others) < 5
    found = shop("prototypes", "predict", "s.wv", "--id", "14.png", "--picture", "label.png")
    logit = sum(one["contribution"] for one in found["prototypes"])
    assert found["labels"][0] == {"label": "blue", "probability": pytest.approx(1 / (1 + np.exp(-logit)))}
    for patch in [{"id": "14.png", **found["prototypes"][0]}, *found["prototypes"][0]["resembles"]]:
        left, top, right, bottom = patch["region"]
        i = int(Path(patch["id"]).stem)
        assert (discs.colour_of(i), quarter_of((left + right) / 2, (top + bottom) / 2)) == ("blue", i // 4 % 4)
    assert "did you mean 'colour'" in shop.fails("prototypes", "fit", "s.wv", "color", status=2)
    assert "3 times as many photos" in shop.fails("prototypes", "fit", "s.wv", "photo_path", status=2)


def test_the_planted_circuit_is_found_saved_and_suppressed(shop):
    starred = [f"{i}.png" for i in discs.STARRED]
    circuits = shop.lines(
        "circuits", "trace", "s.wv", "--id", starred[0], "--id", starred[1], "--svg", "c.svg", "-k", 99
    )
    number = [[(node["layer"], node["unit"]) for node in one["nodes"]] for one in circuits].index(discs.PLANTED)
    assert {patch["id"] for patch in circuits[number]["nodes"][-1]["examples"]} == set(starred[2:])
    assert len(ElementTree.parse("c.svg").findall("{*}image")) == 4 * sum(len(one["nodes"]) for one in circuits)

    shop.lines(
        "circuits", "trace", "s.wv", "--id", starred[0], "--id", starred[1], "--save", "star", "--circuit", number
    )
    assert matching(shop, "concept('circuit:star')") == set(starred)
    off, twice = (shop("circuits", "scale", "s.wv", "star", "--id", starred[0], "--gain", gain) for gain in (0, 2))
    assert (off["before"]["label"], off["after"]["label"]) == ("star", "plain")
    assert twice["after"]["logit"] > twice["before"]["logit"]
    assert {hit["id"] for hit in off["after"]["neighbours"]} != set(starred)
    shop("circuits", "drop", "s.wv", "star")
    assert "no circuit is named" in shop.fails("circuits", "scale", "s.wv", "star", "--id", "1.png")

    nodes = [node["node"] for node in circuits[number]["nodes"]]
    with wv.Store.open("s.wv", write=True) as store, ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda name: wv.save_circuit(store, name, nodes), "abcdefgh"))
        assert all(wv.saved_circuit(store, name) == sorted(nodes) for name in "abcdefgh")


@pytest.mark.parametrize("kind", ["resnet", "vit", "dinov2"])
def test_tracing_and_ablation_match_pytorchs_hooks(shop, kind):
    made_up_models.save(kind, Path("saved"))
    fetch.fetch("saved", Path("model"))
    wv.Store.build("t.wv", "photos", model="model")
    store = wv.Store.open("t.wv", write=True)
    encoder = wv.Encoder.of(store)
    with pytest.raises(wv.Error, match="--layers"):
        wv.index_layers(store, encoder)
    fetch.add_layers("saved", Path("model"))
    wv.index_layers(store, encoder)

    net, photos = hooks.Hooked("saved", Path("model")), sorted(Path("photos").iterdir())
    scores = np.array([np.concatenate(net.scores(net.run(net.pixels(photo)))) for photo in photos]).T
    rare, high, tops = hooks.index_of(store)
    fires = rare < np.inf
    assert rare[fires] == pytest.approx(np.sort(scores)[fires, -5], rel=0.05, abs=5e-3)
    assert high == pytest.approx(np.sort(scores)[:, -16].clip(0), rel=0.05, abs=5e-3)
    ours, theirs = set(), set()
    for i, j in enumerate(np.argsort(-tops.sum(0))[:30]):
        Image.open(photos[j]).resize((64, 64)).save("query.png")  # A stored photo lies on some of its thresholds.
        ours |= {(i, e.source, e.target) for one in wv.trace(store, encoder, ["query.png"]) for e in one.edges}
        theirs |= {(i, *edge) for edge in hooks.trace(net, "query.png", rare, high, tops)}
    assert len(ours & theirs) > 0.9 * len(ours | theirs) > 5

    def zero(_module, _inputs, output):
        net.by_unit(output)[:9] = 0

    def embed():
        output = net.model(net.pixels("query.png"))
        return output.pooler_output.ravel() if kind == "resnet" else output.last_hidden_state[0, 0]

    whole = embed()
    net.layers[0].register_forward_hook(zero)
    expected = torch.cosine_similarity(whole, embed(), 0)
    assert wv.scale_nodes(store, encoder, "query.png", range(9), 0).cosine == pytest.approx(float(expected), abs=2e-4)


def test_all_three_stay_current(shop):
    shop.lines("circuits", "trace", "s.wv", "--id", "7.png", "--save", "seven")

    def codes(store, id):
        with wv.Store.open(store) as opened:
            return {code.space: (list(code.concepts), list(code.activations)) for code in opened.get(id).codes}

    before = codes("s.wv", "7.png")
    before.pop("unseen", None)
    assert set(before) == {"circuit", "label", "node", "prototype", "word"}
    Path("more").mkdir()
    for name in ("a.png", "b.png"):
        shutil.copy("photos/7.png", f"more/{name}")
    shop("add", "s.wv", "more/a.png")
    with wv.Store.open("s.wv", write=True) as store:
        store.add([{"id": "b.png", "vector": store.get("7.png").vector, "photo_path": "more/b.png"}])
        store.add([{"id": "bare", "vector": store.get("7.png").vector}])
        store.write(wv.Batch().put(wv.Item("c.png", store.get("7.png").vector, meta={"photo_path": "more/b.png"})))
    Path("moved.csv").write_text("id,photo_path\n8.png,more/b.png\n")
    shop("update", "s.wv", "moved.csv")
    shop("build", "t.wv", "more", "--like", "s.wv", "--overwrite")
    shop("retrain", "s.wv")
    for store, id in (("s.wv", "a.png"), ("s.wv", "b.png"), ("s.wv", "c.png"), ("s.wv", "8.png"), ("t.wv", "a.png")):
        assert codes(store, id) == before
    assert shop("get", "s.wv", "bare")["other_concepts"] == []
    for family in ("vocabulary", "prototypes", "circuits"):
        shop(family, "drop", "s.wv")
    assert shop("info", "s.wv")["given_spaces"] == []
    assert "vocabulary fit" in shop.fails("vocabulary", "show", "s.wv", "--id", "7.png", status=2)


def test_bad_anchors_are_named_and_change_nothing(shop):
    before = matching(shop, "concept('word:red')")
    for text, message in {
        "id,word\nnone.png,red": "no item has the id 'none.png'",
        "id,word,left,top,right,bottom\n1.png,red,5,5,30,30": "in shares of the photo",
        "id,word,x,y\n1.png,red,5,5": "left, top, right and bottom",
        "id,word,map\n1.png,red,half": "a list of numbers",
        "id,word,mask\n1.png,red,gone.png": "gone.png",
        "id,word\n" + "\n".join(f"{i}.png,all" for i in range(20)): "no evidence for any word",
    }.items():
        Path("anchors.csv").write_text(text)
        shop.run("vocabulary", "fit", "s.wv", "--anchors", "anchors.csv", status=1)
        assert message in shop.warnings
    assert matching(shop, "concept('word:red')") == before
