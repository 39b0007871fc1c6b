"""Fetching models by name, from a stand-in for the Hugging Face Hub on loopback."""

import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import made_up_models
import pytest

COMMIT, LATER = "a" * 40, "b" * 40
WEIGHTS = "model.safetensors"


class Handler(BaseHTTPRequestHandler):
    """Like the Hub, it redirects a large file to another host, and names that file by its SHA-256."""

    def answer(self, status, headers=(), body=b""):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_GET(self):
        hub = self.server
        hub.requests.append((self.command, self.path, self.headers["Range"], self.headers["Authorization"]))
        if self.path == "/large":
            first = int((self.headers["Range"] or "bytes=0-")[6:-1]) if hub.takes_ranges else 0
            rest = hub.spoil(hub.files[WEIGHTS])[first:]
            sent = hub.cuts.pop(0) if hub.cuts and self.command == "GET" else None
            return self.answer(206 if first else 200, {"Content-Length": len(rest), "ETag": '"other"'}, rest[:sent])
        name, _, place = self.path[1:].partition("/resolve/")
        revision, _, file = place.partition("/")
        if name != "maker/tiny" or (hub.token and self.headers["Authorization"] != f"Bearer {hub.token}"):
            return self.answer(401)
        if revision not in ("main", COMMIT, hub.main) or file not in hub.files:
            return self.answer(404)
        data = hub.files[file]
        headers = {"X-Repo-Commit": hub.main if revision == "main" else revision}
        if file != WEIGHTS:
            return self.answer(
                200, headers | {"ETag": f'"{hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()}"'}, data
            )
        linked = {"X-Linked-ETag": f'"{hashlib.sha256(data).hexdigest()}"', "X-Linked-Size": len(data)}
        return self.answer(302, headers | linked | {"Location": f"http://localhost:{hub.server_port}/large"})

    def do_HEAD(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    made_up_models.save_text_model("Bert", folder)
    modules = [{"path": "", "type": "Transformer"}, {"path": "1_Pooling", "type": "Pooling"}]
    extra = {"modules.json": json.dumps(modules).encode(), "1_Pooling/config.json": b'{"pooling_mode": "cls"}'}
    return {file.name: file.read_bytes() for file in folder.iterdir()} | extra | {"unused.bin": b"x"}


@pytest.fixture
def hub(files, whyvec, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(
            files=dict(files), requests=[], cuts=[], token=None, main=COMMIT, takes_ranges=True, spoil=bytes
        )
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(whyvec.folder / "home"))
        Path("t.txt").write_text("a dog\na red dress\n")
        yield server
        server.shutdown()


def cached(file):
    return Path(huggingface_hub.try_to_load_from_cache("maker/tiny", file, cache_dir="home/hub")).read_bytes()


def ranges(hub):
    return [wanted for method, path, wanted, _ in hub.requests if (method, path) == ("GET", "/large")]


def test_a_model_is_fetched_once_into_the_standard_cache_and_its_revision_is_kept(whyvec, hub, monkeypatch):
    assert whyvec("build", "s.wv", "t.txt", "--model", "maker/tiny", "--skip-naming")["model"] == f"maker/tiny@{COMMIT}"
    assert "downloading maker/tiny" in whyvec.warnings
    assert all(cached(file) == hub.files[file] for file in (WEIGHTS, "tokenizer.json", "1_Pooling/config.json"))
    assert not any("unused" in path for _, path, _, _ in hub.requests)
    hub.requests.clear()
    whyvec.run("embed", "maker/tiny", "t.txt")
    assert whyvec("search", "s.wv", "--text", "a dog")["hits"][0]["id"] == "0"
    assert (hub.requests, whyvec.warnings) == ([], "")

    # On another machine, after the model has changed, a write of vectors needs no model, and a query gets the old one.
    hub.main = LATER
    monkeypatch.setenv("HF_HUB_CACHE", "elsewhere")
    whyvec("update", "s.wv", "-", stdin=b'{"id": "0", "price": 3}')
    assert hub.requests == []
    whyvec("search", "s.wv", "--text", "a dog")
    assert [folder.name for folder in Path("elsewhere/models--maker--tiny/snapshots").iterdir()] == [COMMIT]


def test_offline_mode_uses_only_the_cache(whyvec, hub, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        assert "HF_HUB_OFFLINE is set" in whyvec.fails("embed", "maker/tiny", "t.txt")
        assert hub.requests == []
    before = whyvec.run("embed", "maker/tiny", "t.txt")
    monkeypatch.setenv("HF_HUB_OFFLINE", "TRUE")
    assert whyvec.run("embed", "maker/tiny", "t.txt") == before


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_broken_download_is_resumed(whyvec, hub, takes_ranges):
    hub.cuts, hub.takes_ranges = [1000, 0], takes_ranges
    assert "cannot fetch" in whyvec.fails("embed", "maker/tiny", "t.txt")
    whyvec.run("embed", "maker/tiny", "t.txt")
    assert ranges(hub) == [None, "bytes=1000-", "bytes=1000-"]
    assert cached(WEIGHTS) == hub.files[WEIGHTS]


def test_a_damaged_download_is_not_kept(whyvec, hub):
    hub.spoil = lambda data: data[:-1] + b"?"
    assert "arrived damaged" in whyvec.fails("embed", "maker/tiny", "t.txt")
    hub.spoil = bytes
    whyvec.run("embed", "maker/tiny", "t.txt")
    assert cached(WEIGHTS) == hub.files[WEIGHTS]


def test_processes_share_one_download(whyvec, hub):
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(lambda _: whyvec.run("embed", "maker/tiny", "t.txt"), range(4)))) == 1
    assert len(ranges(hub)) == 1


def test_a_token_goes_only_to_the_hub(whyvec, hub):
    hub.token = "secret"
    assert "HF_TOKEN" in whyvec.fails("embed", "maker/tiny", "t.txt")
    Path("home").mkdir(exist_ok=True)
    Path("home/token").write_text("secret\n")
    whyvec.run("embed", "maker/tiny", "t.txt")
    assert {token for _, path, _, token in hub.requests if path == "/large"} == {None}


def test_what_is_no_model_is_named(whyvec, hub):
    Path("models").mkdir()
    Path("taken").write_text("x")
    for name in ("models/typo", "typo", "maker/../tiny"):
        assert "is no model's folder" in whyvec.fails("embed", name, "t.txt")
    assert "exists and is not a store" in whyvec.fails("build", "taken", "t.txt")
    assert hub.requests == []
    for name in ("maker/absent", "maker/tiny@v9", f"maker/tiny@{LATER}"):
        assert "neither a folder nor" in whyvec.fails("embed", name, "t.txt")
    del hub.files[WEIGHTS]
    assert "export it to ONNX" in whyvec.fails("embed", "maker/tiny", "t.txt")
