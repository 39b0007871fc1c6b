"""Times the models, from files to a store, beside transformers and sentence-transformers on the same cores."""

import argparse
import csv
import itertools
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from sentence_transformers import SentenceTransformer
from transformers import AutoModel

from bench.report import best_time, duration, table
from bench.served import served
from demo.wordnet import senses
from models.exporting import write_onnx
from models.reference import embed_photos, processor_of

PROGRAM = Path("build/bin/whyvec").absolute()
PHOTO_MODEL = "google/siglip2-base-patch16-224"
TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ONNX_TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
PHOTOS, PEERS_PHOTOS = 300, 24
COLUMNS = (
    "Input",
    "whyvec, to vectors",
    "whyvec, to a store",
    "PyTorch",
    "ONNX Runtime",
    "Ratio, to vectors",
    "Ratio, to a store",
)


def run(*arguments: object) -> None:
    subprocess.run([PROGRAM, *map(str, arguments)], check=True, capture_output=True)


def rates(title: str, source: Path, count: int, model: str, peers: list[float]) -> list[str]:
    """whyvec's times include starting and loading the model. The peers' do not, and they only make vectors."""
    lines: list[list[object]] = [["embed", model, source], ["build", f"{source}.wv", source, "--model", model]]
    ours = [count / best_time(partial(run, *line), 1) for line in lines]
    return [title, *(f"{x:.1f}" for x in (*ours, *peers)), *(f"{x / max(peers):.1f}×" for x in ours)]


def best_rate(embed: Callable[[int], object], count: int, sizes: tuple[int, ...]) -> float:
    return count / min(best_time(partial(embed, size), 1) for size in sizes)


def photo_peers(files: list[Path], scratch: Path) -> list[float]:
    model, processor = AutoModel.from_pretrained(PHOTO_MODEL).eval(), processor_of(PHOTO_MODEL)
    tower = model.vision_model
    write_onnx(tower, lambda x: tower(x).pooler_output, {"x": torch.zeros(1, 3, 224, 224)}, ["y"], scratch / "m.onnx")
    session = onnxruntime.InferenceSession(scratch / "m.onnx")

    def by_torch(size: int) -> None:
        for batch in itertools.batched(files, size):
            embed_photos(model, processor, [Image.open(file) for file in batch])

    def by_onnx(_size: int) -> None:
        for file in files:
            session.run(None, {"x": processor(Image.open(file), return_tensors="np")["pixel_values"]})

    return [best_rate(by_torch, len(files), (1, 8)), best_rate(by_onnx, len(files), (1,))]


def text_peers(texts: list[str]) -> list[float]:
    """The second does what the ONNX back end of sentence-transformers does, with less overhead."""
    model = SentenceTransformer(TEXT_MODEL, device="cpu")
    session = onnxruntime.InferenceSession(hf_hub_download(ONNX_TEXT_MODEL, "onnx/model.onnx"))

    def by_onnx(size: int) -> None:
        for batch in itertools.batched(sorted(texts, key=len), size):
            tokens = model.tokenizer(
                batch, padding=True, truncation=True, max_length=256, return_tensors="np", return_token_type_ids=True
            )
            (session.run(None, dict(tokens))[0] * tokens["attention_mask"][..., None]).sum(1)

    return [
        best_rate(embed, len(texts), (8, 32)) for embed in (lambda size: model.encode(texts, batch_size=size), by_onnx)
    ]


def throughput(data: Path, scratch: Path) -> Iterator[list[str]]:
    files = sorted((data / "clothing/photos").rglob("*.jpg"))[::11][:PHOTOS]
    for folder, some in ("warm", files[:60]), ("photos", files):
        (scratch / folder).mkdir()
        for i, file in enumerate(some):
            shutil.copy(file, scratch / folder / f"{i}.jpg")
    run("build", scratch / "warm.wv", scratch / "warm", "--concepts", 8)  # It fetches the model, and embeds its words.
    yield rates("Photos", scratch / "photos", len(files), PHOTO_MODEL, photo_peers(files[:PEERS_PHOTOS], scratch))
    with (data / "cranfield/documents.csv").open(newline="") as documents:
        abstracts = [row["text"] for row in csv.DictReader(documents)]
    definitions = [sense.definition for sense in senses()][::6]
    for title, texts, stride in ("Definitions", definitions, 10), ("Abstracts", abstracts, 7):
        (scratch / f"{title}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        yield rates(title, scratch / f"{title}.jsonl", len(texts), TEXT_MODEL, text_peers(texts[::stride]))


def latencies(scratch: Path) -> Iterator[list[str]]:
    def median(work: Callable[[], Any]) -> str:
        times = []
        for _ in range(5):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return duration(float(np.median(times)))

    store, photo, picture = scratch / "photos.wv", scratch / "photos/0.jpg", scratch / "why.png"
    with served(PROGRAM, store) as server:

        def post(path: str, body: bytes) -> None:
            if server.request("POST", f"/api/{path}", body)[0] != 200:
                raise RuntimeError(f"the server refused {path}")

        for title, line, request in [
            ("Search by text", ["search", store, "--text", "red dress"], partial(server, "search", text="red dress")),
            ("Search by photo", ["search", store, "--image", photo], partial(post, "embed", photo.read_bytes())),
            (
                "A pair's heatmaps",
                ["explain", store, "0.jpg", "1.jpg", "--heatmap", picture],
                partial(post, "heatmap", b'{"a": "0.jpg", "b": "1.jpg"}'),
            ),
        ]:
            yield [title, median(partial(run, *line)), median(request)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev embedding", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with clothing/photos and cranfield/documents.csv")
    with tempfile.TemporaryDirectory() as scratch:
        table("Items a second", COLUMNS, list(throughput(parser.parse_args().data, Path(scratch))))
        table("One request", ("Request", "Command", "Server"), list(latencies(Path(scratch))))


main()
