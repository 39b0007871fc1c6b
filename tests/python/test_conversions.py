"""FAISS's index files, and pickled checkpoints."""

import json
import os
from pathlib import Path

import faiss_files
import numpy as np
import pytest
import torch
import whyvec as wv

VECTORS = np.random.default_rng(0).normal(size=(400, 16)).astype(np.float32)
PICKLES = Path(__file__).parent / "pickles"


@pytest.mark.parametrize(
    ("kind", "error"),
    [("Flat", 0), ("HNSW8", 0), ("IVF4,Flat", 0), ("IDMap,HNSW8", 0), ("IDMap2,IVF4,Flat", 0), ("IVF4,PQ4x4,RFlat", 0),
     ("SQ8", 0.02), ("IVF4,SQ8", 0.02), ("PCA16,Flat", 1e-4), ("HNSW8,SQfp16", 0.01), ("PQ16x4fs", 0.3)],
)  # fmt: skip
def test_a_faiss_index_gives_its_vectors_ids_and_metric(whyvec, kind, error):
    by_product = "HNSW" in kind
    own_ids = kind.startswith(("IDMap", "IVF4,Flat"))
    ids = np.arange(400)[::-1] * 10**12 if own_ids else np.arange(400)
    faiss_files.write("i.index", kind, VECTORS, by_product, ids if own_ids else None)
    assert whyvec("build", "s.wv", "i.index", "--training-rows", 500)["metric"] == ("dot" if by_product else "l2")
    assert ("lossy" in whyvec.warnings) == (error > 0)
    store = wv.Store.open("s.wv")
    assert np.abs([store.get(id).vector for id in ids] - VECTORS).mean() <= error
    Path("cut.index").write_bytes(Path("i.index").read_bytes()[:999])
    assert "FAISS index is damaged" in whyvec.fails("build", "t.wv", "cut.index")


def test_a_faiss_index_that_cannot_be_decoded_is_refused(whyvec):
    faiss_files.write("i.index", "IVF4,PQ16x4fs", VECTORS, by_product=False)
    assert "cannot be read back" in whyvec.fails("build", "s.wv", "i.index")


@pytest.mark.parametrize("folder", sorted(path.parent for path in PICKLES.glob("*/*.pt")), ids=lambda path: path.name)
def test_pickles_give_their_own_librarys_codes(whyvec, folder):
    expected = np.load(PICKLES / "expected.npz")
    k = {"overcomplete-TopKSAE": 3, "overcomplete-SAE": 0}.get(folder.name)
    wv.write_dictionary(wv.read_dictionary(folder, k=k), "converted")
    explainer = wv.read_explainer("converted", metric="dot")
    dictionary = explainer.dictionary()
    codes = np.zeros_like(expected[folder.name])
    for row, vector in zip(codes, expected["x"], strict=True):
        row[explainer.code(vector).concepts] = explainer.code(vector).activations
    assert codes == pytest.approx(expected[folder.name], abs=1e-4)
    assert codes @ dictionary.directions.reshape(16, 8) + dictionary.bias == pytest.approx(
        expected[folder.name + "-out"], abs=1e-3
    )


def test_prisma_applies_its_layer_norm(whyvec):
    torch.manual_seed(0)
    w = {
        "W_enc": torch.randn(768, 32) / 28,
        "b_enc": torch.randn(32),
        "W_dec": torch.randn(32, 768),
        "b_dec": torch.randn(768),
    }
    torch.save(w, "weights.pt")
    config = {"activation_fn_str": "topk", "activation_fn_kwargs": {"k": 32}, "normalize_activations": "layer_norm"}
    Path("config.json").write_text(json.dumps(config))
    x = 3 * torch.randn(768)
    expected = (((x - x.mean()) / x.std() - w["b_dec"]) @ w["W_enc"] + w["b_enc"]).relu()
    code = wv.Explainer.of(wv.read_dictionary(".")).code(x)
    assert code.activations == pytest.approx(expected[expected > 0].numpy(), abs=0.01)
    Path("config.json").write_text(json.dumps(config | {"activation_fn_str": "tanh-relu"}))
    with pytest.raises(wv.UnsupportedError, match="tanh-relu"):
        wv.read_dictionary(".")


def test_a_pickle_runs_no_code(whyvec):
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    torch.save({"W_enc": Trap()}, "ae.pt")
    with pytest.raises(wv.UnsupportedError, match="could run its code"):
        wv.read_dictionary("ae.pt")
    assert not Path("ran").exists()
