import io
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import made_up_models
import pytest
from gallery import MARKUP, ODD_ID
from PIL import Image

from models import fetch

TOKEN = "0123456789abcdef"


def refusal(answer):
    status, body = answer
    return status, json.loads(body)["error"]["code"]


def test_answers_are_the_command_lines(serve, whyvec, gallery):
    api = serve()
    for path, parameters, line in [
        ("info", {}, "info s.wv"),
        ("get", {"id": "3.png"}, "get s.wv 3.png"),
        ("list", {"where": "n>9", "offset": 3}, "search s.wv --where n>9 --offset 3"),
        ("search", {"id": "3.png", "boost": ["4=2"], "without": "5"}, "search s.wv --id 3.png --boost 4=2 --without 5"),
        ("search", {"text": "red", "where": "n<50", "k": 3}, "search s.wv --text red --where n<50 -k 3"),
        ("explain", {"a": "3.png", "b": "4.png"}, "explain s.wv 3.png 4.png"),
        ("exemplars", {"a": "3.png", "b": "4.png", "anchor": True}, "exemplars s.wv 3.png 4.png --anchor"),
        (
            "group",
            {"group": "n<120", "against": "n>150", "sample": 100},
            "explain s.wv --group n<120 --against n>150 --sample 100",
        ),
        ("geo/at", {"lat": 50, "lon": -3}, "geo at s.wv 50 -3"),
        ("geo/search", {"box": [40, 0, 50, 9]}, "geo search s.wv --box 40,0,50,9"),
        ("geo/locate", {"id": "3.png"}, "geo locate s.wv --id 3.png"),
        ("geo/map", {"concept": "forest", "columns": 30}, "geo map s.wv forest --columns 30"),
    ]:
        assert api(path, **parameters) == whyvec(*line.split())
    assert api("concepts")["concepts"] == whyvec.lines("concepts", "s.wv")
    assert api("concept", concept=MARKUP)["concepts"] == whyvec.lines("concepts", "s.wv", MARKUP)
    assert json.loads(api.request("GET", f"/api/search?k=2&id={quote(ODD_ID)}")[1]) == api("search", id=ODD_ID, k=2)
    vector = json.loads(api.request("POST", "/api/embed", (gallery / "photos/7.png").read_bytes())[1])["vector"]
    assert api("search", vector=vector)["hits"][0]["id"] == "7.png"


def assert_conforms(value, schema):
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"}
    assert kinds.get(type(value), "null") in schema.get("type", kinds.values())
    for name, inner in schema.get("properties", {}).items():
        assert_conforms(value[name], inner)
    for element in value if isinstance(value, list) else []:
        assert_conforms(element, schema["items"])


def test_the_openapi_document_describes_each_answer(serve, disc_store):
    places, discs = serve(), serve(store=disc_store / "s.wv")
    values = {"id": "3.png", "a": "3.png", "b": "4.png", "group": "colour = 'red'", "concept": "1", "lat": 50, "lon": 3}
    values |= {"ids": "7.png", "nodes": "3,4"}
    paths = json.loads(places.request("GET", "/openapi.json")[1])["paths"]
    assert len(paths) > 15
    for path, get in ((path, ways["get"]) for path, ways in paths.items() if "get" in ways):
        api = places if "/geo/" in path or "concepts-by" in path else discs
        values["field"] = "land" if api is places else "colour"
        names = [one["name"] for one in get["parameters"] if one["name"] in values]
        if path == "/api/get":
            names.remove("ids")  # It takes one of the two.
        status, body = api.request("GET", path + "?" + "&".join(f"{name}={quote(str(values[name]))}" for name in names))
        assert status == 200, (path, body)
        ((kind, content),) = get["responses"]["200"]["content"].items()
        if kind == "image/jpeg":
            assert Image.open(io.BytesIO(body)).format == "JPEG"
        else:
            assert_conforms(json.loads(body), content["schema"])


def test_errors_are_json(serve):
    api = serve()
    for method, path, body, expected in [
        ("GET", "/api/search?id=none", None, (404, "not_found")),
        ("GET", "/api/search?id=3.png&where=nn%3C3", None, (400, "invalid_filter")),
        ("GET", "/api/search?id=3.png&k=1e9", None, (400, "invalid_argument")),
        ("GET", "/api/search?id=3.png&kk=1", None, (400, "invalid_argument")),
        ("GET", "/api/get?id=%FF", None, (400, "invalid_argument")),
        ("GET", "/api/search?id=3.png&dictionary=0", None, (409, "conflict")),
        ("POST", "/api/search", b"{", (400, "invalid_argument")),
        ("POST", "/api/search", b'{"vector": [1, 2]}', (400, "invalid_input")),
        ("POST", "/api/embed", b"<svg/>", (400, "invalid_input")),
        ("POST", "/api/embed", b"", (400, "invalid_input")),
        ("GET", "/../WHYVEC", None, (404, "not_found")),
        ("DELETE", "/api/get", None, (405, "method_not_allowed")),
        ("POST", "/api/write", b"[]", (403, "read_only")),
    ]:
        assert refusal(api.request(method, path, body)) == expected
    assert refusal(api.request("POST", "/api/search", Content_Length=str(1 << 30))) == (413, "too_large")
    assert b'whyvec_requests_total{route="/api/search",status="400"} 5' in api.request("GET", "/metrics")[1]


def test_other_sites_and_strangers_are_kept_out(serve, whyvec):
    api = serve()
    for headers in ({"Host": "shop.example"}, {"Origin": "http://shop.example"}, {"Sec_Fetch_Site": "cross-site"}):
        assert refusal(api.request("GET", "/api/info", **headers)) == (403, "forbidden")
    assert "WHYVEC_TOKEN" in whyvec.fails("serve", "s.wv", "--host", "0.0.0.0", status=2)
    whyvec.run("serve", "s.wv", "--port", api.port, status=1)
    assert "--port" in whyvec.warnings

    api = serve("--host-name", "shop.example", WHYVEC_TOKEN=TOKEN)
    for path in ("/api/info", "/metrics", "/api/photo?id=3.png"):
        assert refusal(api.request("GET", path)) == (401, "unauthorized")
        assert api.request("GET", path, Authorization=f"Bearer {TOKEN}x")[0] == 401
        assert api.request("GET", path, Authorization=f"Bearer {TOKEN}", Host="shop.example")[0] == 200
    assert api.request("GET", "/health") == (200, b'{"ok":true}')


def test_only_the_items_photos_are_served(serve, whyvec):
    Path("secret.txt").write_text("secret")
    Path("change.jsonl").write_text(json.dumps({"id": "3.png", "photo_path": str(Path("secret.txt").absolute())}))
    whyvec("update", "s.wv", "change.jsonl")
    api = serve("--write")
    assert Image.open(io.BytesIO(api.request("GET", "/api/photo?id=4.png&size=40")[1])).size == (40, 40)
    assert refusal(api.request("GET", "/api/photo?id=3.png")) == (400, "invalid_input")
    assert refusal(api.request("GET", "/api/photo?id=../photos/4.png")) == (404, "not_found")
    assert refusal(api.request("POST", "/api/write", b'{"id": "4.png", "Photo_Path": "x.png"}')) == (403, "forbidden")
    assert refusal(api.request("POST", "/api/write", b'{"id": "4.png", "photo_path": null}')) == (403, "forbidden")
    assert api.request("POST", "/api/write", json.dumps({"op": "put", "id": "4.png", "vector": [1] * 24}))[0] == 200
    assert api.request("GET", "/api/photo?id=4.png")[0] == 200


def test_a_rebuild_with_another_model_is_followed(serve, whyvec, gallery):
    api, photo = serve(), (gallery / "photos/7.png").read_bytes()
    assert api.request("POST", "/api/embed", photo)[0] == 200
    made_up_models.save("clip", Path("saved"), seed=1)
    fetch.fetch("saved", Path("other"))
    built = whyvec("build", "s.wv", gallery / "photos", "--model", "other", "--overwrite")
    deadline = time.monotonic() + 20
    while api("info")["dictionary"] != built["dictionary"]:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    vector = json.loads(api.request("POST", "/api/embed", photo)[1])["vector"]
    assert vector == pytest.approx(api("get", id="7.png")["vector"], abs=1e-4)


def test_writes_are_whole_and_seen_by_other_servers(serve, whyvec):
    writer, reader = serve("--write"), serve()
    vector = writer("get", id="3.png")["vector"]

    def put_and_find(i):
        assert (
            writer.request("POST", "/api/write", json.dumps([{"op": "put", "id": f"new {i}", "vector": vector}]))[0]
            == 200
        )
        return writer("search", vector=vector, where=f"id = 'new {i}'")["hits"][0]["score"]

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(put_and_find, range(48))) == pytest.approx([1] * 48)
    assert (
        writer.request("POST", "/api/write", b'{"op": "remove", "id": "4.png"}\n{"op": "update", "id": "no", "a": 1}')[
            0
        ]
        == 404
    )
    deadline = time.monotonic() + 20
    while reader("info")["items"] != 240 + 48:
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_request_under_way_is_answered_before_the_end(serve):
    api = serve()
    with socket.create_connection(("127.0.0.1", api.port)) as client:
        client.sendall(
            b"POST /api/info HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"
        )
        assert b"100 Continue" in client.recv(100)
        api.process.terminate()
        time.sleep(0.3)
        client.sendall(b"{}")
        assert b'"items":240' in client.makefile("rb").read()
    assert api.process.wait(10) == 0
