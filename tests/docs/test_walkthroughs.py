"""Runs each walkthrough as one script, in an empty folder."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from embedding import MINILM, SHARED

ROOT = Path(__file__).parents[2]


def run(page, **variables):
    """Returns what it prints, and the lines of that which are JSON."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    blocks = re.findall(r"^```bash\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M)
    script = "curl() { command curl --noproxy localhost -w '\\n' \"$@\"; }\n" + "".join(blocks).replace("8080", port)
    environment = os.environ | variables | {"PATH": f"{Path(os.environ['WHYVEC']).parent}:{os.environ['PATH']}"}
    with Path("output").open("w+") as output:
        shell = subprocess.Popen(
            ["bash", "-eo", "pipefail", "-c", script], env=environment, stdout=output, process_group=0
        )
        try:
            assert shell.wait(600) == 0, Path("output").read_text()
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    text = Path("output").read_text()
    return text, [json.loads(line) for line in text.splitlines() if line.startswith(("{", "["))]


def test_documents(whyvec, model):
    model(MINILM)
    text, (_health, written, hit, removed) = run("walkthrough-documents.md", CHECKOUT=str(ROOT))
    assert re.search(r"models\.md.*\n.*it has “HF_HUB_OFFLINE”", text)
    assert re.search(r"The item ranks \d+ of \d+", text)
    assert (written["ids"], removed["removed"]) == (["returns", "salaries"], 1)
    assert (hit["id"], hit["passage"], "“RT204”" in hit["summary"]) == ("returns", 1, True)
    assert whyvec("search", "manual.wv", "--where", "team IS NOT NULL")["matches"] == 1


@pytest.mark.skipif(not (SHARED / "clothing").exists(), reason="the photos of clothing are absent")
def test_photos(whyvec, model, tmp_path_factory):
    model("google/siglip2-base-patch16-224")
    source = tmp_path_factory.mktemp("catalogue")
    for category in ("dress", "pants", "shoes"):
        (source / category).mkdir()
        for photo in sorted(SHARED.glob(f"clothing/photos/{category}/*"))[:16]:
            shutil.copy(photo, source / category)
    text, (_health, *hits, facets, more, written, updated, sale) = run("walkthrough-photos.md", PHOTOS=str(source))
    assert re.search(r"\d  pants/", text)
    assert Path("found.png").exists()
    assert [hit["id"].split("/")[0] for hit in hits] == ["shoes"] * 6
    assert facets["fields"][0]["values"][0] == {"value": "shoes", "items": 10}
    assert [id.split("/")[0] for id in more[:2]] == ["shoes"] * 2
    assert (written["ids"], updated["updated"], sale["matches"]) == (["new-1"], 17, 17)
    assert {item["id"] for item in whyvec("duplicates", "shop.wv")["items"]} == {"new-1", hits[0]["id"]}
