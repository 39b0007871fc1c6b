"""Writes the checkpoints here, and their own libraries' codes. Needs dictionary-learning and overcomplete."""

import json
from pathlib import Path

import numpy as np
import torch
from dictionary_learning import dictionary
from dictionary_learning.trainers import batch_top_k, matryoshka_batch_top_k, top_k
from overcomplete import sae

HERE = Path(__file__).parent
D, M = 8, 16


def main():
    torch.manual_seed(0)
    x = torch.randn(12, D) * 2
    expected = {"x": x}
    for model in (
        dictionary.AutoEncoder(D, M),
        dictionary.GatedAutoEncoder(D, M),
        dictionary.JumpReluAutoEncoder(D, M),
        top_k.AutoEncoderTopK(D, M, 3),
        batch_top_k.BatchTopKSAE(D, M, 3),
        matryoshka_batch_top_k.MatryoshkaBatchTopKSAE(D, M, 3, [4, 12]),
        sae.SAE(D, M),
        sae.TopKSAE(D, M, 3),
        sae.JumpSAE(D, M),
    ):
        kind, library = type(model).__name__, type(model).__module__.split(".")[0]
        for name, tensor in model.state_dict().items():
            if tensor.is_floating_point():
                tensor.copy_(torch.rand_like(tensor) if name == "threshold" else torch.randn_like(tensor) / 2)
        folder = HERE / f"{library}-{kind}"
        folder.mkdir(exist_ok=True)
        torch.save(model.state_dict(), folder / "ae.pt")
        code = model.eval().encode(x)
        if library == "overcomplete":
            code = code[1]
        else:
            (folder / "config.json").write_text(json.dumps({"trainer": {"dict_class": kind}}))
        expected |= {folder.name: code, folder.name + "-out": model.decode(code)}
    np.savez(HERE / "expected.npz", **{name: value.detach().numpy() for name, value in expected.items()})


main()
