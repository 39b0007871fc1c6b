"""Makes GeoCLIP's folder from its authors' package, whose weights are pickles."""

import importlib
import io
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import Mock, patch

RELEASE = "geoclip==1.3.0"
PARTS = {"location_encoder": "location_encoder", "image_encoder_mlp": "image_encoder.mlp"}


def unpack(folder: Path) -> Path:
    """It is not installed, since it pins other libraries."""
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    if subprocess.run([*download, "--dest", folder, RELEASE], check=False).returncode != 0:
        raise OSError(f"pip cannot download {RELEASE}")
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


def reference_encoder() -> Any:
    """The package's own location encoder."""
    # It decorates with TorchScript, which PyTorch has dropped, and imports all that its training needs.
    with tempfile.TemporaryDirectory() as scratch, patch("torch.jit.script", lambda function: function, create=True):
        sys.modules["geoclip"] = ModuleType("geoclip")
        source = str(unpack(Path(scratch)) / "geoclip/model")
        sys.modules["geoclip"].__path__ = [source]
        sys.modules["geoclip.misc"] = Mock(file_dir=source)
        return importlib.import_module("geoclip.location_encoder").LocationEncoder().eval().requires_grad_(False)


def fill(folder: Path) -> None:
    import torch
    from safetensors.torch import save_file

    with tempfile.TemporaryDirectory() as scratch:
        files = {file.name: file.read_bytes() for file in unpack(Path(scratch)).rglob("*") if file.is_file()}

    def load(part: str) -> Any:
        return torch.load(io.BytesIO(files[f"{part}_weights.pth"]), map_location="cpu", weights_only=True)

    tensors = {f"{prefix}.{name}": value for part, prefix in PARTS.items() for name, value in load(part).items()}
    folder.mkdir()
    save_file({**tensors, "logit_scale": load("logit_scale").detach()}, folder / "model.safetensors")
    (folder / "gallery.csv").write_bytes(files["coordinates_100K.csv"])
    (folder / "LICENSE").write_bytes(files["LICENSE"])
