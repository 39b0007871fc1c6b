"""What the tests of models share."""

from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from PIL import Image, ImageDraw

SHARED = Path(__file__).parents[2] / "shared/data"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DINOV2 = "facebook/dinov2-small"
TEXTS = [
    "A photo of a red dress, isn't it?",
    "  Café NAÏVE İstanbul straße ΟΔΟΣ ﬁne ①②  x\u0301 e\u0301\u0323 ",
    "日本語のテキスト 한국어 中文字 ｶﾀｶﾅ, привет мир! مرحبا हिन्दी ไทย",
    "tabs\tand\nlines\r\n\u00a0\u2003\u200b\u00ad\ufffd\x07 we'll THEY'RE $5.99 a_b <b>~^|</b> «quoted» — dash…",
    "👩‍👩‍👧 🇫🇷 ☃ \U000e0041 [MASK] <mask> x<|endoftext|>y </s> [UNK]",
    "supercalifragilistic" * 8 + " 1234567890 " + "ab" * 3000,
    "word " * 300,
    " ",
]


def hub(call):
    try:
        return call()
    except (OSError, huggingface_hub.errors.HfHubHTTPError) as error:
        pytest.skip(f"the Hugging Face Hub cannot be reached: {error}")


def scene(seed, size=(150, 110)):
    random = np.random.default_rng(seed)
    photo = Image.fromarray(random.integers(255, size=(5, 7, 3), dtype=np.uint8)).resize(size, Image.Resampling.BICUBIC)
    for _ in range(12):
        corners = np.sort(random.random((2, 2)), axis=0) * size
        ImageDraw.Draw(photo).ellipse(
            corners.ravel().tolist(), outline=tuple(random.integers(255, size=3)), width=size[1] // 50 + 1
        )
    return photo


def vectors(whyvec, folder, *inputs):
    return {row.get("id", row.get("text")): np.array(row["vector"]) for row in whyvec.lines("embed", folder, *inputs)}


def cosine(a, b):
    return float(np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))
