import json
import os
import pty
import re
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest

VECTORS = np.random.default_rng(0).normal(size=(300, 12)).astype(np.float32)
IDS = ["007", "[a,b]", "-x", 'q"\\é\x1b[2J', *(f"n{i}" for i in range(4, 300))]
REASON = {
    "space",
    "concept",
    "name",
    "importance",
    "contribution",
    "phrase",
    "examples",
    "activations",
    "shared",
    "evidence",
}


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def shop(whyvec):
    np.save("v.npy", VECTORS)
    write_lines(
        "m.jsonl",
        [{"id": id, "price": i, "side": "left" if VECTORS[i, 0] < 0 else "right"} for i, id in enumerate(IDS)],
    )
    whyvec("build", "s.wv", "v.npy", "--meta", "m.jsonl", "--concepts", 32, "--active", 4)
    return whyvec


def test_each_query_may_have_its_own_filter_and_pairs_come_in_batches(shop):
    filters = ["price < 3", "side = 'left'", "price = 7"]
    write_lines("q.jsonl", [{"vector": v.tolist(), "Filter": f} for v, f in zip(VECTORS, filters, strict=False)])
    found = shop.lines("search", "s.wv", "--vectors", "q.jsonl", "--where-column", "filter", "--where", "price > 0")
    for i, where in enumerate(filters):
        np.save("q.npy", VECTORS[i : i + 1])
        assert (
            found[i]["hits"]
            == shop("search", "s.wv", "--vectors", "q.npy", "--where", f"{where} AND price > 0")["hits"]
        )
    Path("p.csv").write_text("a,b\nn5,n6\nn7,n8\n")
    expected = [shop("exemplars", "s.wv", *pair) for pair in (("n5", "n6"), ("n7", "n8"))]
    assert shop.lines("exemplars", "s.wv", "--pairs", "p.csv") == expected


def test_cuda_without_a_gpu_is_an_error_that_changes_nothing(shop, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    cause = "driver|no GPU" if os.environ["WHYVEC_CUDA"] == "ON" else "built without CUDA"
    before = shop("info", "s.wv")
    for line in ("search s.wv --id n5", "build t.wv v.npy", "retrain s.wv", "remove s.wv n5", "verify s.wv"):
        message = shop.fails(*line.split(), "--device", "cuda")
        assert re.search(cause, message)
        assert "--device cpu" in message
    assert shop("info", "s.wv") == before
    assert not list(Path().glob("t.wv*"))


def test_json_has_the_documented_shapes(shop):
    info = shop("info", "s.wv")
    assert (info["items"], info["dimensions"], info["metric"], info["concepts"]) == (300, 12, "cosine", 32)
    np.save("q.npy", VECTORS[:3])
    found = shop.lines("search", "s.wv", "--vectors", "q.npy", "-k", 2, "--reasons", 1, "--plan")
    assert [(line["query"], line["hits"][0]["id"]) for line in found] == list(enumerate(IDS[:3]))
    assert found[1]["hits"][0]["meta"]["price"] == 1
    assert [set(reason) for reason in found[0]["hits"][1]["reasons"]] == [REASON]
    assert found[0]["plan"]["strategy"] == "all matches"

    pair = shop("explain", "s.wv", "n5", "n6")
    assert pair["score"] == pytest.approx(pair["remainder"] + sum(r["contribution"] for r in pair["reasons"]), abs=1e-6)
    Path("p.csv").write_text("A;B\nn5;n6\n007;n6\n")
    assert shop.lines("explain", "s.wv", "--pairs", "p.csv")[0] == pair
    assert shop("explain", "s.wv", "--group", "price < 10", "--against", "price > 280")["other_items"] == 19
    exemplars = shop("exemplars", "s.wv", "n5", "n6", "-k", 3, "--anchor")["pairs"]
    assert [(e["a"], set(e)) for e in exemplars] == [("n5", {"a", "b", "agreement", "score", "reasons"})] * 3
    assert len(shop.lines("concepts", "s.wv")) == 32
    assert len(shop("concepts", "s.wv", 3, "-k", 2)["strongest"]) == 2
    page = shop("search", "s.wv", "--where", "price >= 290", "-k", 4, "--offset", 8)
    assert (page["matches"], [item["id"] for item in page["items"]]) == (10, ["n298", "n299"])


def test_ids_come_back_byte_for_byte_and_stay_text(shop):
    for i, id in enumerate(IDS[:4]):
        item = shop("get", "s.wv", "--", id)
        assert item["id"] == id
        assert np.array_equal(np.float32(item["vector"]), VECTORS[i])
    assert "\x1b" not in shop.run("search", "s.wv", "--where", "price < 5")
    assert shop("remove", "s.wv", "--", *IDS[:4]) == {"removed": 4}
    assert shop("info", "s.wv")["items"] == 296


@pytest.mark.parametrize(
    "line",
    [
        "search s.wv --where id='n5' --recall 0.5",
        "search s.wv --id n5 --meta m.csv",
        "explain s.wv n5 n6 --locate-by patches",
        "concepts s.wv 1 --named",
        "define s.wv x --remove --share 0.3",
    ],
)
def test_an_option_that_would_do_nothing_is_refused(shop, line):
    assert [word for word in line.split() if word.startswith("--")][-1] in shop.fails(*line.split(), status=2)


def test_tables_add_up_the_concepts_of_one_name(shop):
    first, second, *_ = shop("explain", "s.wv", "n5", "n6")["reasons"]
    shop.run("name", "s.wv", first["concept"], second["concept"], "both")
    assert re.search(
        rf"both \(.*{re.escape(format(first['importance'] + second['importance'], '+.4f'))}",
        shop.run("explain", "s.wv", "n5", "n6"),
    )
    Path("names.csv").write_text("Concept,Name,Threshold\n1,one,0.25\n")
    shop.run("name", "s.wv", "--file", "names.csv")
    shop.run("name", "s.wv", "one", "uno")
    shop.run("name", "s.wv", 1, "uno")
    assert shop("concepts", "s.wv", "uno")["threshold"] == 0.25
    assert shop("search", "s.wv", "--id", "n5", "--boost", "uno=2", "--without", "both") != shop(
        "search", "s.wv", "--id", "n5"
    )


def test_a_store_lives_from_empty_to_exported(whyvec):
    whyvec("create", "s.wv", "--dimensions", 12, "--metric", "L2")
    np.save("v.npy", VECTORS)
    assert whyvec("add", "s.wv", "-", stdin=Path("v.npy").read_bytes())["ids"][-1] == "299"
    assert whyvec("search", "s.wv", "--id", 1)["hits"][0]["reasons"] == []
    assert "retrain" in whyvec.fails("explain", "s.wv", 1, 2, status=2)
    fingerprint = whyvec("retrain", "s.wv")["dictionary"]
    changes = [
        {"op": "put", "id": "new", "vector": [1] * 12, "tag": "x", "size": 1},
        {"op": "update", "id": "new", "tag": None},
        {"op": "pair", "a": "new", "b": 1},
        {"op": "remove", "id": 2},
    ]
    write_lines("bad.jsonl", [*changes, {"op": "update", "id": "nobody", "size": 2}])
    assert "nobody" in whyvec.fails("update", "s.wv", "bad.jsonl")
    write_lines("good.jsonl", [*changes, {"op": "remove", "id": "nobody"}])
    assert whyvec("update", "s.wv", "good.jsonl") == {"changes": 4, "absent": ["nobody"]}
    assert whyvec("get", "s.wv", "new")["meta"] == {"size": 1}
    whyvec("pair", "s.wv", 3, 4)
    assert [whyvec("pair", "s.wv", 1, "new", "--remove")["changes"] for _ in range(2)] == [1, 0]
    whyvec("compact", "s.wv")
    whyvec("backup", "s.wv", "copy.wv")
    whyvec("export", "copy.wv", "out")
    assert whyvec("build", "again.wv", "out")["own_pairs"] == 1
    assert whyvec("exemplars", "again.wv", 5, 6, "--dictionary", fingerprint) == whyvec("exemplars", "s.wv", 5, 6)
    next(Path("s.wv").glob("*/index/*.rows")).unlink()
    assert "whyvec repair" in whyvec.fails("verify", "s.wv")
    assert whyvec("repair", "s.wv")["rebuilt"]
    assert whyvec("verify", "s.wv")["ok"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("search s.wv", 2, "needs --id"),
        ("search s.wv --id n5 -k -1", 2, "whole number"),
        ("search s.wv --id n5 -k 100001", 2, "at most 100000"),
        ("search s.wv --id n5 --wher x", 2, "no option --wher"),
        ("search s.wv --id n5 --where prise>1", 2, "did you mean 'price'"),
        ("search s.wv --id n5 --boost 3", 2, "CONCEPT=WEIGHT"),
        ("search s.wv --id n5 --device tpu", 2, "cpu,cuda"),
        ("search s.wv --vectors v.npy --where-column filter", 1, "row 0: the query has no filter in 'filter'"),
        ("exemplars s.wv n5", 2, "two ids"),
        ("search s.wv --id n5 --dictionary 00", 1, "not '00'"),
        ("search s.wv --id nobody", 1, "nobody"),
        ("explain s.wv n5", 2, "two ids"),
        ("serch s.wv", 2, "serch"),
        ("info nowhere", 1, "no store"),
        ("build s.wv v.npy", 1, "--overwrite"),
        ("build t.wv v.npy --concepts 4 --active 5", 2, "active"),
        ("add s.wv v.npy", 1, "has no id"),
    ],
)
def test_errors(shop, arguments, status, message):
    assert message in shop.fails(*arguments.split(), status=status)


def test_rebuilds_keep_the_held_out_figure_and_the_row_numbers(whyvec):
    np.save("v.npy", VECTORS)
    figure = whyvec("build", "s.wv", "v.npy")["variance_explained"]
    whyvec("export", "s.wv", "out")
    for arguments in (["out"], ["v.npy", "--like", "s.wv"]):
        assert whyvec("build", "t.wv", *arguments, "--overwrite")["variance_explained"] == pytest.approx(figure)
        assert whyvec("add", "t.wv", "v.npy")["ids"][0] == "300"


def test_a_terminal_shows_bars_and_an_interrupted_build_resumes(whyvec):
    np.save("v.npy", np.random.default_rng(0).normal(size=(5000, 32)))
    ours, theirs = pty.openpty()
    with subprocess.Popen([os.environ["WHYVEC"], "build", "s.wv", "v.npy"], stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"training concepts" not in shown:
            shown += os.read(ours, 4096)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 1
    assert "█" in shown.decode(errors="ignore")
    assert not Path("s.wv").exists()
    assert whyvec("build", "s.wv", "v.npy")["items"] == 5000
    assert whyvec.warnings == "whyvec: resuming an interrupted build\n"


@pytest.mark.parametrize(
    "archive", sorted((Path(__file__).parent / "stores").glob("*.tar.xz")), ids=lambda path: path.name
)
def test_a_store_of_each_format_opens_whole(whyvec, archive):
    with tarfile.open(archive) as tar:
        tar.extractall(filter="data")
    answers = [json.loads(line) for line in Path("answers.jsonl").read_text().splitlines()]

    def check():
        for arguments, expected in answers:
            every = ["--reasons", 1000] if '"reasons"' in json.dumps(expected) else []
            assert_holds(whyvec.lines(*arguments, *every), expected)
        assert whyvec("verify", "store.wv")["ok"]
        at_ten = whyvec("search", "store.wv", "--where", "at = '2026-03-01T10:00:00Z' AND id < 'n2' AND id > 'n1'")
        assert at_ten["matches"] == sum(i % 4 < 3 for i in range(240) if "n1" < f"n{i}" < "n2")

    def files():
        return {path: path.read_bytes() for path in Path("store.wv").rglob("*") if path.is_file()}

    before = files()
    check()
    assert files() == before
    whyvec("compact", "store.wv")  # A writer brings the store to the present format.
    check()
    assert not whyvec("info", "store.wv")["outdated_index"]
    shutil.rmtree(next(Path("store.wv").glob("*/index")))
    whyvec("remove", "store.wv", "n5", "n9")
    assert whyvec("compact", "store.wv")["concepts_dropped"] == ["one"]
    assert whyvec("verify", "store.wv")["ok"]


def assert_holds(found, expected):
    """Later versions may add keys and reasons, order reasons and round differently, and withhold a reason's name."""
    if isinstance(expected, dict) and "reasons" in expected:
        reasons = {(one["space"], one["concept"]): one for one in found["reasons"]}
        for one in expected["reasons"]:
            same = reasons[one["space"], one["concept"]]
            assert_holds(same | {"name": same["name"] or one["name"]}, one)
        assert_holds(found, {key: value for key, value in expected.items() if key != "reasons"})
    elif isinstance(expected, dict):
        for key, value in expected.items():
            if key == "agreement":  # Explanation vectors are stored in 8 bits.
                assert found[key] == pytest.approx(value, abs=1e-3)
            else:
                assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == (pytest.approx(expected, abs=1e-5) if isinstance(expected, float) else expected)
