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
LISTS = {"concepts-by": "values", "duplicates": "groups"}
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
    (
        "search",
        [],
        {"like": ["i1", "i2"], "unlike": ["i3"], "offset": 2, "diverse": 0.4, "fields": ["shop"], "reasons": 1},
    ),
    ("search", ["i1"], {"text": "3 4", "mode": "hybrid", "keywords": ["shop"], "with_vectors": True, "reasons": 2}),
    (
        "search",
        ["i1"],
        {"where": "shop IN :s AND id != :i", "params": {"s": [1, 2], "i": "'"}, "min_score": 0.4, "reasons": 0},
    ),
    ("list", [], {"where": "shop = 2", "order_by": "price", "descending": True, "fields": ["price"]}),
    ("group", ["shop = :a"], {"against": "shop = :b", "params": {"a": 1, "b": 2}}),
    ("facets", [], {"where": "shop < :s", "params": {"s": 4}, "like": ["i1"], "k": 50}),
    ("duplicates", [], {"min_score": 0.999}),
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
    line += [f"--param={name}={json.dumps(value)}" for name, value in options.get("params", {}).items()]
    for name, value in as_text(options).items():
        if name == "params":
            continue
        flag = "-k" if name == "k" else f"--{name.replace('_', '-')}"
        line += [flag] if value is True else [word for one in np.atleast_1d(value) for word in (flag, one)]
    try:
        return {LISTS[request]: whyvec.lines(*line)} if request in LISTS else whyvec(*line)
    except AssertionError:
        return whyvec.warnings.removeprefix("whyvec: ").strip()


def by_python(store, request, operands, options):
    if request == "write":
        Path("changes.json").write_text(json.dumps(CHANGES))
        store.write(wv.read_batch("changes.json"))
        return None
    calls = {"search": "search_id" if operands else "search", "group": "explain_group"}
    call = getattr(store, (calls | {"explain-query": "explain_query_id"}).get(request, request.replace("-", "_")))
    try:
        result = call(*operands, **{"with_" if name == "with" else name: value for name, value in options.items()})
    except wv.Error as error:
        return str(error)
    if request == "ignore":
        return {"concepts": result}
    if request in LISTS:
        return {LISTS[request]: [json.loads(one.to_json()) for one in result]}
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
    assert [isinstance(answer, str) for answer in answers] == [False] * 20 + [True] * 3
    assert answers[2]["hits"][0]["id"] == "new"


def test_writes_by_filter_and_batches(whyvec, api):
    store = wv.Store.open("python.wv", write=True)
    where, params = "shop = :s", {"s": 3}
    line = ["--where", where, "--param", "s=3"]
    changes = {"maker": {"name": "a=b"}, "price": None, "colour": "red"}
    flags = ['--set=maker={"name": "a=b"}', "--set=price=null", "--set=colour=red"]
    assert whyvec("update", "command.wv", *line, *flags) == {"updated": 50}
    assert api("update", where=where, params=params, set=changes)["updated"] == 50
    assert store.update(where, changes, params=params).updated == 50
    items = api("get", ids=["i3", "nobody"])["items"]
    assert items == [whyvec("get", "command.wv", "i3"), None] == [json.loads(store.get("i3").to_json()), None]
    assert items[0]["meta"] == {"maker.name": "a=b", "colour": "red", "shop": 3}
    assert (
        whyvec("remove", "command.wv", *line)["removed"] == api("remove", where=where, params=params)["removed"] == 50
    )
    assert whyvec("remove", "command.wv", "i3", "i1") == {"removed": 1, "absent": ["i3"]}
    assert (api("remove", ids=["i3"])["absent"], api("remove", ids=[])["removed"]) == (["i3"], 0)
    assert api.request("POST", "/api/remove", b'{"where": ""}')[0] == 400

    requests = [{"id": "i1", "k": 2}, {"id": "i2", "where": where, "params": {"s": 1}}]
    answers = json.loads(api.request("POST", "/api/search", json.dumps(requests).encode())[1])
    assert answers == {"results": [api("search", **request) for request in requests]}
    status, body = api.request("POST", "/api/search", json.dumps([*requests, {"id": "i3"}]).encode())
    assert (status, b"request 2: " in body) == (404, True)


def test_each_search_option_is_in_each_interface(whyvec, api):
    keywords = set(re.findall(r"(\w+): ", wv.Store.search_id.__doc__.splitlines()[0])) - {"id"}
    described = json.loads(api.request("GET", "/openapi.json")[1])["paths"]["/api/search"]["get"]["parameters"]
    assert {one["name"] for one in described} - {"id", "vector", "plan"} == keywords > {"k", "boost"}
    assert keywords - {"params"} <= {
        flag.replace("-", "_") for flag in re.findall(r" -+([\w-]+)", whyvec.run("search", "--help"))
    }


def test_an_error_names_an_option_as_its_interface_does(whyvec):
    np.save("v.npy", VECTORS[:2])
    Path("m.csv").write_text("day\n01/02/2026\n03/04/2026\n")
    assert "Pass --dates dmy or --dates mdy" in whyvec.fails("build", "s.wv", "v.npy", "--meta", "m.csv")
    with pytest.raises(wv.InvalidInputError, match="Pass `dates=dmy` or `dates=mdy`"):
        wv.Store.build("s.wv", "v.npy", meta="m.csv")
