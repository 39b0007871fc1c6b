"""Runs `whyvec serve` on a free port of loopback."""

import http.client
import json
import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit


@dataclass
class Served:
    process: subprocess.Popen[bytes]
    url: str

    @property
    def port(self) -> int:
        return urlsplit(self.url).port or 0

    def request(self, method: str, path: str, body: bytes | None = None, **headers: str) -> tuple[int, bytes]:
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): text for name, text in headers.items()})
            response = connection.getresponse()
            return response.status, response.read()

    def __call__(self, path: str, /, **parameters: object) -> Any:
        status, body = self.request("POST", f"/api/{path}", json.dumps(parameters).encode())
        if status != 200:
            raise RuntimeError(body.decode())
        return json.loads(body)


@contextmanager
def served(program: Path | str, *arguments: object, environment: Mapping[str, str] = {}) -> Iterator[Served]:
    line = [program, "serve", "--json", "--port", "0", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, env={**os.environ, **environment}) as process:
        try:
            yield Served(process, json.loads(process.stdout.readline() if process.stdout else "")["url"])
        finally:
            process.terminate()
    if process.returncode != 0:
        raise RuntimeError(f"the server ended with status {process.returncode}")
