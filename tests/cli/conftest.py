import json
import os
import resource
import subprocess

import pytest


class Whyvec:
    """Runs the program in a folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.remarks = ""

    def run(self, *arguments, status=0, stdin=None, capped=False):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

        command = [os.environ["WHYVEC"], *map(str, arguments)]
        limit = cap if capped and "ASAN_OPTIONS" not in os.environ else None
        done = subprocess.run(
            command, cwd=self.folder, input=stdin, capture_output=True, preexec_fn=limit, timeout=120, check=False
        )
        self.remarks = done.stderr.decode()
        assert done.returncode == status, self.remarks
        return done.stdout.decode()

    def lines(self, *arguments, **options):
        return [json.loads(line) for line in self.run("--json", *arguments, **options).split("\n")[:-1]]

    def __call__(self, *arguments, **options):
        (result,) = self.lines(*arguments, **options)
        return result

    def fails(self, *arguments, status=1, **options):
        assert self.run(*arguments, status=status, capped=True, **options) == ""
        return self.remarks


@pytest.fixture
def whyvec(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Whyvec(tmp_path)
