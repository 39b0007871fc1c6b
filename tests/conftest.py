import json
import os
import resource
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, chdir
from pathlib import Path

import pytest

from bench.local_ray import local_ray
from bench.served import served


class Whyvec:
    """Runs the program in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.warnings = ""
        self.prefix = []

    def run(self, *arguments, status=0, stdin=None, capped=False, timeout=120):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

        command = [*self.prefix, os.environ["WHYVEC"], *map(str, arguments)]
        limit = cap if capped and "ASAN_OPTIONS" not in os.environ else None
        done = subprocess.run(
            command, cwd=self.folder, input=stdin, capture_output=True, preexec_fn=limit, timeout=timeout, check=False
        )
        self.warnings = done.stderr.decode()
        assert done.returncode == status, self.warnings
        return done.stdout.decode()

    def lines(self, *arguments, **options):
        return [json.loads(line) for line in self.run("--json", *arguments, **options).split("\n")[:-1]]

    def __call__(self, *arguments, **options):
        (result,) = self.lines(*arguments, **options)
        return result

    def fails(self, *arguments, status=1, **options):
        assert self.run(*arguments, status=status, capped=True, **options) == ""
        return self.warnings


@pytest.fixture
def whyvec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Whyvec(tmp_path)


@pytest.fixture(scope="session")
def cluster():
    with local_ray(num_cpus=2, object_store_memory=200 << 20):
        yield


@pytest.fixture(scope="session")
def postgres():
    """A server on loopback, which libpq's variables name."""
    programs = Path(__file__).parents[1] / ".cache/postgres-env/bin"
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as data, socket.socket() as probe, pytest.MonkeyPatch.context() as patch:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        if user:
            shutil.chown(data, user)
        for name, value in {"PGHOST": "127.0.0.1", "PGPORT": str(port), "PGUSER": "postgres", "PGDATA": data}.items():
            patch.setenv(name, value)

        def run(program, *arguments):
            subprocess.run([programs / program, *arguments], user=user, cwd=data, check=True)

        run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "--log=log", "-o", "-h 127.0.0.1 -k ''")
        yield programs / "psql"
        run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    from gallery import make_gallery  # It imports PyTorch.

    with chdir(tmp_path_factory.mktemp("gallery")):
        make_gallery()
        return Path.cwd()


@pytest.fixture
def serve(gallery, whyvec):
    """Starts servers, by default on a copy of the gallery's store. Each must end cleanly."""
    shutil.copytree(gallery / "s.wv", "s.wv")
    with ExitStack() as stack:
        yield lambda *options, store="s.wv", **environment: stack.enter_context(
            served(os.environ["WHYVEC"], store, *options, environment=environment)
        )


@pytest.fixture(scope="session")
def disc_store(tmp_path_factory):
    from discs import make_store

    with chdir(tmp_path_factory.mktemp("discs")):
        make_store()
        return Path.cwd()


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """For a made-up kind, gives its ONNX folder and the original. For a name, checks that the Hub can be reached."""
    from embedding import hub
    from huggingface_hub import hf_hub_download

    made = {}

    def get(kind, seed=0):
        if (kind, seed) not in made and "/" in kind:
            hub(lambda: hf_hub_download(kind, "config.json"))
            made[kind, seed] = kind, None
        elif (kind, seed) not in made:
            import made_up_models  # These import PyTorch.

            from models import fetch

            folder = tmp_path_factory.mktemp("model")
            original = made_up_models.save(kind, folder / "saved", seed)
            fetch.fetch(str(folder / "saved"), folder / "ready")
            made[kind, seed] = folder / "ready", original
        return made[kind, seed]

    return get
