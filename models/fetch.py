"""Makes a folder that whyvec can load from a model's name on the Hugging Face Hub, or from a local copy of it."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from huggingface_hub import list_repo_files, snapshot_download

from models import geoclip_weights, layers
from models.exporting import write_onnx

SETTINGS = ["*.json", "*/config.json"]
PHOTO_MODELS = ("dinov2", "dinov2_with_registers", "resnet", "vit")
TOWERS = ["onnx/vision_model.onnx", "onnx/text_model.onnx"]


def ready_networks(files: list[str], kind: str) -> list[str]:
    """The files that can be taken as they are. The ONNX files of ResNet and ViT give classes, and no features."""
    if kind == "siglip":
        return ["model.safetensors"]
    wanted = TOWERS if kind == "clip" else ["onnx/model.onnx"]
    return wanted if set(wanted) <= set(files) and kind not in ("resnet", "vit") else []


def external_weights(source: Path, network: str) -> list[str]:
    """The files beside an ONNX file in which it keeps its weights."""
    import onnx

    graph = onnx.load(source / network, load_external_data=False).graph
    tensors = [*graph.initializer, *(attribute.t for node in graph.node for attribute in node.attribute)]
    places = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    if any(Path(place).is_absolute() or ".." in Path(place).parts for place in places):
        raise ValueError(f"{network} keeps weights outside its folder")
    return sorted(str(Path(network).parent / place) for place in places)


def export(source: Path, kind: str, folder: Path) -> None:
    import torch  # It takes seconds, and ready files do not need it.
    from transformers import AutoModel, logging

    logging.set_verbosity_error()
    model = AutoModel.from_pretrained(source, attn_implementation="eager", dtype=torch.float32).eval()

    def write(file: str, inputs: dict[str, Any], output: str, compute: Any) -> None:
        write_onnx(
            model, lambda *values: compute(**dict(zip(inputs, values, strict=True))), inputs, [output], folder / file
        )

    ids = torch.arange(3, 19).view(2, 8)
    text = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    photo = {"pixel_values": torch.zeros(1, 3, *view_size(source))} if kind in (*PHOTO_MODELS, "clip") else {}
    if kind == "clip":
        write(TOWERS[0], photo, "image_embeds", lambda **x: model.visual_projection(model.vision_model(**x)[1]))
        write(TOWERS[1], text, "text_embeds", lambda **x: model.text_projection(model.text_model(**x)[1]))
    else:
        write("onnx/model.onnx", photo or text, "last_hidden_state", lambda **x: model(**x).last_hidden_state)


def view_size(source: Path) -> tuple[int, int]:
    """The height and width that preprocessing leaves."""
    config = json.loads((source / "preprocessor_config.json").read_text())
    size = config.get("crop_size" if config.get("do_center_crop") else "size", 224)
    if isinstance(size, int):
        return size, size
    return size.get("height") or size["shortest_edge"], size.get("width") or size["shortest_edge"]


def fill(name: str, folder: Path) -> None:
    local = Path(name).is_dir()

    def download(patterns: list[str]) -> Path:
        return Path(name if local else snapshot_download(name, allow_patterns=patterns))

    source = download(SETTINGS)
    files = [str(file.relative_to(source)) for file in source.rglob("*")] if local else list_repo_files(name)
    kind = json.loads((source / "config.json").read_text())["model_type"]
    ready = ready_networks(files, kind)
    source = download([*SETTINGS, *ready])
    weights = [file for network in ready if network.endswith(".onnx") for file in external_weights(source, network)]
    source = download([*SETTINGS, *ready, *weights])
    settings = [path.relative_to(source) for pattern in SETTINGS for path in source.glob(pattern)]
    for file in (*settings, *map(Path, ready + weights)):
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / file, folder / file)
    if not local:  # The engine knows E5, which needs prompts, by its name.
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps({**config, "_name_or_path": name}, indent=2))
    if not ready:
        (folder / "onnx").mkdir(exist_ok=True)
        export(with_weights(name), kind, folder)


def with_weights(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    safe = any(file.endswith(".safetensors") for file in list_repo_files(name))
    return Path(snapshot_download(name, allow_patterns=[*SETTINGS, "*.safetensors" if safe else "pytorch_model.bin"]))


def add_layers(name: str, folder: Path) -> None:
    """They appear whole, or not at all."""
    import torch

    source = with_weights(name)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        layers.write(source, torch.zeros(1, 3, *view_size(source)), Path(scratch) / "layers")
        (Path(scratch) / "layers").rename(folder / "layers")


def fetch(name: str, folder: Path) -> None:
    """The folder appears whole, or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if name == "geoclip":
            geoclip_weights.fill(Path(scratch) / "model")
        else:
            fill(name, Path(scratch) / "model")
        (Path(scratch) / "model").rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev model", description=__doc__)
    parser.add_argument("name", help="such as facebook/dinov2-small, or geoclip, or a folder")
    parser.add_argument("folder", type=Path, help="where to put it; only --layers adds to one that exists")
    parser.add_argument("--layers", action="store_true", help="add what circuits and CLIP's patches need")
    arguments = parser.parse_args()
    made = arguments.folder / "layers" if arguments.layers else arguments.folder
    if made.exists():
        raise SystemExit(f"{made} exists: choose another folder")
    try:
        if not arguments.folder.exists():
            fetch(arguments.name, arguments.folder)
        if arguments.layers:
            add_layers(arguments.name, arguments.folder)
    except (OSError, ValueError) as error:
        raise SystemExit(f"cannot fetch {arguments.name}: {error}") from error
    print(f"Pass --{'geoclip' if arguments.name == 'geoclip' else 'model'} {arguments.folder} to whyvec.")


if __name__ == "__main__":
    main()
