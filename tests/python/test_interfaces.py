"""One script gives the same answers through the command line, Python and HTTP."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import whyvec as wv

from bench.served import served

VECTORS = np.random.default_rng(0).normal(size=(400, 12))
CHANGES = [
    {"op": "put", "id": "new", "vector": VECTORS[1].tolist(), "shop": 9, "price": 1},
    {"op": "update", "id": "i2", "price": None, "vector": VECTORS[3].tolist()},
    {"op": "remove", "id": "i4"},
    {"op": "pair", "a": "new", "b": "i5"},
]
SCRIPT = [
    ("search", ["i1"], {"k": 4, "reasons": 2}),
    ("write", [], {}),
    ("search", ["i1"], {"k": 4, "reasons": 2, "where": "price < 200", "distinct": "shop", "recall": 0.99}),
    ("search", ["i3"], {"reasons": 1, "boost": {"3": 2.5}, "without": ["4", "5"], "exact": True}),
    ("list", [], {"where": "price IS NULL OR shop > 5", "limit": 3, "offset": 1}),
    ("group", ["shop = 1"], {"against": "shop = 2", "reasons": 4}),
    ("group", ["shop < 5"], {"with": "shop = 6", "sample": 100}),
    ("exemplars", ["i1", "i7"], {"k": 2, "reasons": 1, "anchor": True, "where": "shop > 0"}),
    ("ignore", ["3"], {}),
    ("explain-query", ["i1", "i7"], {"where": "shop < 5 AND price < 200", "reasons": 4, "boost": {"4": 1}}),
    ("concepts-by", ["shop"], {"k": 2}),
    ("search", [], {"boost": {"5": 1, "6": -1}, "reasons": 3}),
    ("ignore", ["3"], {"undo": True}),
    ("search", ["i4"], {}),
    ("search", ["i1"], {"where": "prise < 3"}),
    ("exemplars", ["i1", "i7"], {"dictionary": "00"}),
]


def as_text(options):
    """The options as the command line and HTTP take them."""
    boosts = [f"{name}={weight}" for name, weight in options.get("boost", {}).items()]
    return {"k" if name == "limit" else name: boosts if name == "boost" else value for name, value in options.items()}


def by_command(whyvec, request, operands, options):
    if request == "write":
        whyvec("update", "command.wv", "-", stdin=json.dumps(CHANGES).encode())
        return None
    start = {
        "search": ["search", "--id"] if operands else ["search"],
        "list": ["search"],
        "group": ["explain", "--group"],
        "explain-query": ["explain"],
        "concepts-by": ["concepts", "--by"],
    }.get(request, [request])
    line = [start[0], "command.wv", *start[1:], *operands]
    for name, value in as_text(options).items():
        flag = "-k" if name == "k" else f"--{name}"
        line += [flag] if value is True else [word for one in np.atleast_1d(value) for word in (flag, one)]
    try:
        return {"values": whyvec.lines(*line)} if request == "concepts-by" else whyvec(*line)
    except AssertionError:
        return whyvec.warnings.removeprefix("whyvec: ").strip()


def by_python(store, request, operands, options):
    if request == "write":
        Path("changes.json").write_text(json.dumps(CHANGES))
        store.write(wv.read_batch("changes.json"))
        return None
    calls = {"search": "search_id" if operands else "search_concepts", "group": "explain_group"}
    call = getattr(store, (calls | {"explain-query": "explain_query_id"}).get(request, request.replace("-", "_")))
    try:
        result = call(*operands, **{"with_" if name == "with" else name: value for name, value in options.items()})
    except wv.Error as error:
        return str(error)
    if request == "ignore":
        return {"concepts": result}
    if request == "concepts-by":
        return {"values": [json.loads(one.to_json()) for one in result]}
    if request == "exemplars":
        return {"pairs": [json.loads(one.to_json())["pairs"][0] for one in result]}
    return json.loads(result.to_json())


def by_http(api, request, operands, options):
    names = {
        "search": ["id"],
        "group": ["group"],
        "explain-query": ["id", "b"],
        "concepts-by": ["field"],
        "ignore": ["concept"],
    }.get(request, ["a", "b"])
    body = CHANGES if request == "write" else dict(zip(names, operands, strict=False)) | as_text(options)
    status, answer = api.request("POST", f"/api/{request}", json.dumps(body).encode())
    if status != 200:
        return json.loads(answer)["error"]["message"]
    return None if request == "write" else json.loads(answer)


@pytest.fixture
def api(whyvec):
    rows = ({"id": f"i{i}", "vector": vector, "price": i, "shop": i % 8} for i, vector in enumerate(VECTORS))
    wv.Store.build("http.wv", rows, concepts=32, active=4)
    for copy in ("command.wv", "python.wv"):
        shutil.copytree("http.wv", copy)
    with served(os.environ["WHYVEC"], "http.wv", "--write") as server:
        yield server


def test_a_script_gives_the_same_answers_and_errors(whyvec, api):
    store = wv.Store.open("python.wv", write=True)
    answers = [by_command(whyvec, *step) for step in SCRIPT]
    assert [by_python(store, *step) for step in SCRIPT] == answers
    assert [by_http(api, *step) for step in SCRIPT] == answers
    assert [isinstance(answer, str) for answer in answers] == [False] * 13 + [True] * 3
    assert answers[2]["hits"][0]["id"] == "new"


def test_each_search_option_is_in_each_interface(whyvec, api):
    keywords = set(re.findall(r"(\w+): ", wv.Store.search_id.__doc__.splitlines()[0])) - {"id"}
    described = json.loads(api.request("GET", "/openapi.json")[1])["paths"]["/api/search"]["get"]["parameters"]
    assert {one["name"] for one in described} - {"id", "vector", "plan"} == keywords > {"k", "boost"}
    assert keywords <= {flag.replace("-", "_") for flag in re.findall(r" -+([\w-]+)", whyvec.run("search", "--help"))}


def test_an_error_names_an_option_as_its_interface_does(whyvec):
    np.save("v.npy", VECTORS[:2])
    Path("m.csv").write_text("day\n01/02/2026\n03/04/2026\n")
    assert "Pass --dates dmy or --dates mdy" in whyvec.fails("build", "s.wv", "v.npy", "--meta", "m.csv")
    with pytest.raises(wv.InvalidInputError, match="Pass `dates=dmy` or `dates=mdy`"):
        wv.Store.build("s.wv", "v.npy", meta="m.csv")
