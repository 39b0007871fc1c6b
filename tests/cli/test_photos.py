"""Photo files, and stores of photos."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile
from embedding import DINOV2, SHARED, cosine, scene, vectors
from PIL import Image, ImageDraw, ImageOps

COLOURS = {"red": (220, 30, 30), "green": (30, 170, 60), "blue": (40, 60, 220), "yellow": (240, 220, 40)}


def test_formats_colours_and_orientations_give_one_photo(whyvec, model):
    folder, _ = model(DINOV2)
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
    found = vectors(whyvec, model(DINOV2)[0], "p")
    assert len(found) == 9
    assert "double.tif: libvips cannot read 64-bit samples" in whyvec.warnings
    for name, vector in found.items():
        assert cosine(vector, found["plain.png"]) > 0.999, name


def test_camera_files(whyvec, model):
    if not SHARED.is_dir():
        pytest.skip("the sample photos are absent")
    found = vectors(whyvec, model(DINOV2)[0], SHARED / "formats/orientation", SHARED / "formats/photo.heif")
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
    shop("create", "e.wv", "--dimensions", 32)
    assert "--model" in shop.fails("add", "e.wv", "photos", status=2)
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


def test_only_new_and_changed_photos_are_embedded_again(shop):
    def vector_of(id):
        return shop("get", "s.wv", id)["vector"]

    blue, green = vector_of("blue/2.png"), vector_of("green/1.png")
    shutil.copy("photos/blue/2.png", "photos/red/0.png")
    shutil.copy("photos/blue/2.png", "photos/new.png")
    shop("update", "s.wv", "-", stdin=json.dumps({"id": "green/1.png", "vector": blue}).encode())
    shop("add", "s.wv", "photos")
    assert "158 of 164 photos were embedded before" in shop.warnings
    assert vector_of("red/0.png") == vector_of("new.png") == blue
    assert vector_of("green/1.png") == green
    shop("retrain", "s.wv")
    shop("build", "t.wv", "photos", "--like", "s.wv")
    assert "161 of 164 photos were embedded before" in shop.warnings
    assert not list(Path().glob("*.embeddings"))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_build_keeps_its_embeddings(whyvec, model, how):
    Path("photos").mkdir()
    for i in range(60):
        scene(i).save(f"photos/{i}.png")
    line = ["build", "s.wv", "photos", "--model", model(DINOV2)[0], "--threads", "1"]
    journal = Path("s.wv.embeddings")
    with subprocess.Popen([os.environ["WHYVEC"], *line]) as build:
        while build.poll() is None and not (journal.exists() and journal.stat().st_size > 16 * 384 * 4):
            time.sleep(0.01)
        build.send_signal(how)
    assert build.returncode != 0
    os.truncate(journal, journal.stat().st_size - 5)
    assert whyvec(*line)["items"] == 60
    assert 15 <= int(whyvec.warnings.split(" of 60 photos were embedded before")[0].split()[-1]) < 60
    assert not journal.exists()
    assert whyvec("get", "s.wv", "0.png")["vector"] == vectors(whyvec, DINOV2, "photos/0.png")["0.png"].tolist()


def test_a_file_that_has_the_journals_name_is_left_alone(shop):
    Path("t.wv.embeddings").write_text("mine")
    shop("build", "t.wv", "photos", "--model", "model")
    assert Path("t.wv.embeddings").read_text() == "mine"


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
