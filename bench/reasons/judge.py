"""Decides whether words are true of a pair of texts, with a model that naming never sees."""

import shelve
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import torch
from transformers import AutoModel, AutoTokenizer

Matrix = npt.NDArray[np.float32]

CACHE = Path(".cache/reasons")
JUDGE = "sentence-transformers/all-mpnet-base-v2"
MOST_TOKENS = 256
SYNONYMS = 0.7  # The judge's cosine between two phrases that say the same.


@cache
def load(model: str) -> tuple[Any, Any]:
    return AutoTokenizer.from_pretrained(model), AutoModel.from_pretrained(model).eval()


def embed(model: str, texts: Sequence[str]) -> Matrix:
    """Unit-length means of the tokens. Each text is embedded once, and kept."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with shelve.open(CACHE / Path(model).name) as known, torch.inference_mode():
        missing = sorted({text for text in texts if text not in known}, key=len)
        for first in range(0, len(missing), 16):
            tokenizer, network = load(model)
            batch = missing[first : first + 16]
            tokens = tokenizer(batch, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt")
            sums = (network(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
            known.update(zip(batch, torch.nn.functional.normalize(sums).numpy(), strict=True))
        return np.array([known[text] for text in texts], np.float32)


class Judge:
    """Words are true of a text if it is in the tenth of the collection that is nearest to them."""

    def __init__(self, sample: Sequence[str], texts: Sequence[str], phrases: Sequence[str]) -> None:
        self.vectors = dict(zip([*texts, *phrases], embed(JUDGE, [*texts, *phrases]), strict=True))
        others = embed(JUDGE, sample)
        self.least = {phrase: np.quantile(others @ self.vectors[phrase], 0.9) for phrase in phrases}

    def verdicts(self, pair: Sequence[str], phrases: Sequence[str]) -> list[bool]:
        """A phrase is false if it is empty, misses either text, or repeats an earlier one."""
        return [
            bool(phrase)
            and all(self.vectors[text] @ self.vectors[phrase] >= self.least[phrase] for text in pair)
            and all(self.vectors[earlier] @ self.vectors[phrase] < SYNONYMS for earlier in phrases[:i] if earlier)
            for i, phrase in enumerate(phrases)
        ]
