"""Writes a function of a PyTorch model as an ONNX file."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any


def write_onnx(model: Any, compute: Callable[..., Any], inputs: dict[str, Any], outputs: list[str], file: Path) -> None:
    import torch  # It takes seconds, and ready files do not need it.

    class Part(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, *values: Any) -> Any:
            return compute(*values)

    # Photos come one at a time and at one size, which lets the exporter fold their position embeddings.
    axes = {name: {0: "texts", 1: "tokens"} for name in inputs if name in ("input_ids", "attention_mask")}
    with warnings.catch_warnings(action="ignore"):
        arguments = {"input_names": list(inputs), "output_names": outputs, "dynamic_axes": axes}
        torch.onnx.export(Part().eval(), tuple(inputs.values()), file, dynamo=False, **arguments)
