"""Each checkpoint gives the codes and the reconstruction that its own library gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(__file__).parent / "checkpoints"
EXPECTED = np.load(FOLDER / "expected.npz")
NAMES = sorted(path.parent.name for path in FOLDER.glob("*/cfg.json"))


def build(whyvec, checkpoint):
    np.save("x.npy", EXPECTED["inputs"])
    return whyvec("build", "s.wv", "x.npy", "--sae", checkpoint, "--metric", "dot", "--accept-poor-fit")


def codes_in(whyvec, store):
    codes = np.zeros((len(EXPECTED["inputs"]), 16))
    for row, code in enumerate(codes):
        for entry in whyvec("get", store, row)["concepts"]:
            code[entry["concept"]] = entry["activation"]
    return codes


def edited(name, **changes):
    shutil.copytree(FOLDER / name, "sae")
    settings = json.loads(Path("sae/cfg.json").read_text()) | changes
    Path("sae/cfg.json").write_text(json.dumps({key: value for key, value in settings.items() if value is not None}))
    return "sae"


@pytest.mark.parametrize("name", NAMES)
def test_matches_the_library_and_survives_an_export(whyvec, name):
    build(whyvec, FOLDER / name)
    assert codes_in(whyvec, "s.wv") == pytest.approx(EXPECTED[f"{name} codes"], abs=2e-5)
    # Under dot, the contributions and the baseline are what the reconstructions explain.
    (a, b), (decoded_a, decoded_b) = EXPECTED["inputs"][:2], EXPECTED[f"{name} decoded"][:2]
    pair = whyvec("explain", "s.wv", 0, 1, "--reasons", 1000)
    assert pair["score"] - pair["remainder"] + pair["baseline"] == pytest.approx(
        (decoded_a @ b + a @ decoded_b) / 2, abs=1e-4
    )
    whyvec("export", "s.wv", "out")
    whyvec("build", "again.wv", "out")
    assert codes_in(whyvec, "again.wv") == pytest.approx(EXPECTED[f"{name} codes"], abs=2e-5)


def test_topk_as_saelens_saved_it_before_version_6(whyvec):
    build(
        whyvec, edited("topk", architecture="standard", k=None, activation_fn_str="topk", activation_fn_kwargs={"k": 3})
    )
    assert codes_in(whyvec, "s.wv") == pytest.approx(EXPECTED["topk codes"], abs=2e-5)


def test_the_scale_of_a_training_checkpoint_is_applied(whyvec):
    checkpoint = edited("topk", normalize_activations="expected_average_only_in")
    Path("sae/activation_scaler.json").write_text('{"scaling_factor": 4.0}')
    np.save("x.npy", EXPECTED["inputs"] / 4)
    whyvec("build", "s.wv", "x.npy", "--sae", checkpoint, "--metric", "dot", "--accept-poor-fit")
    assert codes_in(whyvec, "s.wv") == pytest.approx(EXPECTED["topk codes"], abs=2e-5)


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("topk", {}, "of these vectors' variance"),
        ("topk", {"architecture": "matching_pursuit"}, "architecture = matching_pursuit"),
        ("topk", {"normalize_activations": "layer_norm"}, "normalize_activations = layer_norm"),
        ("topk", {"normalize_activations": "expected_average_only_in"}, "activation_scaler.json"),
        ("topk", {"d_sae": 17}, "cfg.json implies (17)"),
        ("jumprelu", {"architecture": "standard"}, "tensor threshold"),
        ("sparsify-topk", {"transcode": True}, "transcode = true"),
    ],
)
def test_refusals(whyvec, name, changes, message):
    np.save("x.npy", EXPECTED["inputs"])
    assert message in whyvec.fails("build", "s.wv", "x.npy", "--sae", edited(name, **changes))
