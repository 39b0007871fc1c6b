"""Writes the checkpoints here, and the codes that their own libraries give. Needs sae-lens and eai-sparsify."""

import os
from pathlib import Path

os.environ["SPARSIFY_DISABLE_TRITON"] = "1"

import numpy as np
import sae_lens as lens
import sparsify
import torch

HERE = Path(__file__).parent
D, M = 8, 16


def main():
    torch.manual_seed(0)
    x = torch.randn(12, D) * 2
    sizes = {"d_in": D, "d_sae": M}
    models = {
        "standard": lens.StandardSAE(lens.StandardSAEConfig(**sizes)),
        "standard-uncentred": lens.StandardSAE(lens.StandardSAEConfig(**sizes, apply_b_dec_to_input=False)),
        "topk": lens.TopKSAE(lens.TopKSAEConfig(**sizes, k=3)),
        "topk-rescaled": lens.TopKSAE(lens.TopKSAEConfig(**sizes, k=3, rescale_acts_by_decoder_norm=True)),
        "topk-constant-norm": lens.TopKSAE(
            lens.TopKSAEConfig(**sizes, k=3, normalize_activations="constant_norm_rescale")
        ),
        "jumprelu": lens.JumpReLUSAE(lens.JumpReLUSAEConfig(**sizes)),
        "gated": lens.GatedSAE(lens.GatedSAEConfig(**sizes)),
        "sparsify-topk": sparsify.SparseCoder(D, sparsify.SparseCoderConfig(expansion_factor=2, k=3)),
        "sparsify-groupmax": sparsify.SparseCoder(
            D, sparsify.SparseCoderConfig(num_latents=M, k=4, activation="groupmax")
        ),
    }
    expected = {"inputs": x.numpy()}
    for name, model in models.items():
        for weights in model.requires_grad_(False).parameters():
            weights.copy_(torch.randn_like(weights) / 2)
        if name.startswith("sparsify"):
            model.save_to_disk(HERE / name)
            values, concepts, _ = model.encode(x)
            codes, decoded = torch.zeros(len(x), M).scatter(1, concepts, values), model.decode(values, concepts)
        else:
            model.save_model(HERE / name)
            codes = model.encode(x)
            decoded = model.decode(codes)
        expected |= {f"{name} codes": codes.numpy(), f"{name} decoded": decoded.numpy()}
    np.savez(HERE / "expected.npz", **expected)


main()
