"""Reads the pickled checkpoints of dictionary_learning, overcomplete and ViT-Prisma, without running their code."""

import json
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from whyvec import _core
from whyvec._inputs import Vector
from whyvec.errors import InvalidArgumentError, InvalidInputError, NotFoundError, UnsupportedError

type Tensors = dict[str, Vector]
type Parts = dict[str, Any]


def read_dictionary(path: str | os.PathLike[str], *, k: int | None = None) -> _core.Dictionary:
    """Reads a checkpoint's folder or file. Pickles need PyTorch.

    overcomplete does not save how many concepts are active: give it as `k`, or 0 for a plain ReLU.
    """
    path = Path(path)
    files = [path] if path.suffix in (".pt", ".pth") else sorted([*path.glob("*.pt"), *path.glob("*.pth")])
    if not files or (path.is_dir() and (path / "cfg.json").exists()):
        return _core.read_dictionary(path)
    file = next((file for file in files if file.name in ("ae.pt", "weights.pt")), files[0])
    if len(files) > 1 and file.name not in ("ae.pt", "weights.pt"):
        raise InvalidArgumentError(f"{path} holds several checkpoints: name one")
    tensors = read_tensors(file)
    try:
        if "dictionary._weights" in tensors:
            parts = overcomplete(tensors, k)
        else:
            if k is not None:
                raise InvalidArgumentError("only overcomplete's checkpoints take k")
            config = read_config(file)
            parts = dictionary_learning(tensors, config["trainer"]) if "trainer" in config else prisma(tensors, config)
    except KeyError as error:
        raise UnsupportedError(f"{file} is of no layout that whyvec knows: it lacks {error}") from error
    if tensors:
        raise UnsupportedError(f"{file} has tensors that whyvec does not know: {', '.join(tensors)}")
    if parts["encoder"].shape != parts["directions"].shape:
        raise InvalidInputError(f"{file}: the encoder's and the decoder's shapes disagree")
    return _core.Dictionary(dimensions=parts["directions"].shape[1], **parts)


def read_tensors(file: Path) -> Tensors:
    import torch

    if not file.is_file():
        raise NotFoundError(f"there is no file {file}")
    if torch.torch_version.TorchVersion(torch.__version__) < "2.6":
        raise UnsupportedError("reading pickles safely takes PyTorch 2.6 or later")
    try:
        state = torch.load(file, map_location="cpu", weights_only=True)
        state = state.get("state_dict", state)
        return {name: tensor.detach().float().numpy() for name, tensor in state.items()}
    except (pickle.UnpicklingError, RuntimeError, EOFError, AttributeError, KeyError, IndexError) as error:
        raise UnsupportedError(
            f"{file} is damaged, or holds more than tensors, and loading it could run its code:"
            " save only the model's state_dict()"
        ) from error


def read_config(file: Path) -> dict[str, Any]:
    config = file.with_name("config.json")
    if not config.is_file():
        raise NotFoundError(f"{file} needs its config.json beside it")
    return dict(json.loads(config.read_text()))


def uncentred(parts: Parts) -> Parts:
    """For an encoder that sees its input without the decoder's bias taken off."""
    return parts | {"encoder_bias": parts["encoder_bias"] + parts["encoder"] @ parts["bias"]}


def matrices(tensors: Tensors) -> Parts:
    take = tensors.pop
    return {
        "encoder": take("W_enc").T,
        "encoder_bias": take("b_enc"),
        "directions": take("W_dec"),
        "bias": take("b_dec"),
    }


def dictionary_learning(tensors: Tensors, config: dict[str, Any]) -> Parts:
    kind, take = config["dict_class"], tensors.pop
    if kind == "JumpReluAutoEncoder":
        return uncentred(matrices(tensors)) | {"threshold": take("threshold").clip(0)}
    if kind == "MatryoshkaBatchTopKSAE":
        take("group_sizes")
        parts = matrices(tensors)
    else:
        parts = {"encoder": take("encoder.weight"), "directions": take("decoder.weight").T}
    if kind == "AutoEncoder":
        return parts | {"encoder_bias": take("encoder.bias"), "bias": take("bias")}
    if kind == "GatedAutoEncoder":
        gate, gain = take("gate_bias"), np.exp(take("r_mag"))
        return parts | {
            "encoder_bias": gate,
            "bias": take("decoder_bias"),
            "gain": gain,
            "shift": take("mag_bias") - gain * gate,
        }
    if kind in ("AutoEncoderTopK", "BatchTopKSAE"):
        parts |= {"encoder_bias": take("encoder.bias"), "bias": take("b_dec")}
    elif kind != "MatryoshkaBatchTopKSAE":
        raise UnsupportedError(f"dictionary_learning's {kind} is not read")
    active = int(take("k", config.get("k", 0)))
    threshold = float(take("threshold", np.array(-1, np.float32)))
    if kind == "AutoEncoderTopK":
        return parts | {"active": active}
    if threshold < 0:
        raise UnsupportedError(f"this {kind} was saved before it had learned its threshold")
    return parts | {"threshold": np.full(len(parts["encoder"]), threshold)}


def overcomplete(tensors: Tensors, k: int | None) -> Parts:
    """Its default linear encoder, and its default dictionary of unit rows."""
    take = tensors.pop
    rows = take("dictionary._weights")
    parts: Parts = {
        "encoder": take("encoder.final_block.0.weight"),
        "encoder_bias": take("encoder.final_block.0.bias"),
        "directions": rows / np.linalg.norm(rows, axis=1, keepdims=True) * np.exp(take("dictionary.multiplier", 0)),
        "bias": np.zeros(rows.shape[1]),
    }
    if "thresholds" in tensors:
        return parts | {"threshold": np.exp(take("thresholds"))}
    if k is None:
        raise InvalidArgumentError("overcomplete does not save its top_k: give it as k, or k=0 for a plain ReLU")
    return parts | {"active": k}


def prisma(tensors: Tensors, config: dict[str, Any]) -> Parts:
    architecture, activation = config.get("architecture", "standard"), config["activation_fn_str"]
    scaling = config.get("normalize_activations", "layer_norm") or "none"
    for value, known in (
        (architecture, ["standard"]),
        (activation, ["relu", "topk"]),
        (scaling, ["none", "layer_norm", "constant_norm_rescale"]),
    ):
        if value not in known:
            raise UnsupportedError(f"ViT-Prisma's setting {value!r} is not read: only {', '.join(known)}")
    parts: Parts = matrices(tensors) | {"active": config["activation_fn_kwargs"]["k"] if activation == "topk" else 0}
    d = len(parts["bias"])
    if scaling != "layer_norm":
        return parts | {"input_length": 0 if scaling == "none" else d**0.5}
    # Centring is folded into the encoder. The length that is scaled is still the uncentred one.
    centred = parts["encoder"] - parts["encoder"].mean(axis=1, keepdims=True)
    bias = parts["encoder_bias"] + (centred - parts["encoder"]) @ parts["bias"]
    return parts | {"encoder": centred, "encoder_bias": bias, "input_length": (d - 1) ** 0.5}
