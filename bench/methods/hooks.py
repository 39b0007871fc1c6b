"""GCC in PyTorch, with hooks: the peer of the benchmark, and the oracle of the tests."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from models.reference import processor_of


class FarEnoughError(Exception):
    pass


class Hooked:
    def __init__(self, source: Path | str, folder: Path) -> None:
        self.model = transformers.AutoModel.from_pretrained(source).eval().requires_grad_(False)
        self.processor = processor_of(folder)
        self.is_grid = self.model.config.model_type == "resnet"
        names = dict(self.model.named_modules())
        blocks = (block for stage in self.model.encoder.stages for block in stage.layers) if self.is_grid else ()
        self.layers = list(blocks) or [module for name, module in names.items() if name.endswith("mlp.activation_fn")]

    def pixels(self, file: Path | str) -> torch.Tensor:
        return self.processor(Image.open(file).convert("RGB"), return_tensors="pt")["pixel_values"]

    def by_unit(self, output: torch.Tensor) -> torch.Tensor:
        """A view: [units, positions]."""
        return output[0].view(output.shape[1], -1) if self.is_grid else output[0].T

    def run(self, pixels: torch.Tensor, zeroed: Iterable[tuple[int, int]] = (), last: int | None = None) -> list[Any]:
        """Each layer's output, up to `last`."""
        outputs: list[torch.Tensor] = []

        def hook(_module: Any, _inputs: Any, output: torch.Tensor) -> None:
            for layer, unit in zeroed:
                if layer == len(outputs):
                    self.by_unit(output)[unit] = 0
            outputs.append(output)
            if len(outputs) - 1 == last:
                raise FarEnoughError

        handles = [layer.register_forward_hook(hook) for layer in self.layers]
        with suppress(FarEnoughError), torch.no_grad():
            self.model(pixels)
        for handle in handles:
            handle.remove()
        return outputs

    def scores(self, outputs: list[Any]) -> list[np.ndarray]:
        tops = (units.topk(-(-units.shape[1] // 10)).values for units in map(self.by_unit, outputs))
        return [top.mean(1).numpy() for top in tops]


def index_of(store: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What trace() takes, from a store that has no other given space."""
    (space,) = store.given_spaces()
    scores = np.zeros((space.size, store.info().items), np.float32)
    for i, item in enumerate(store.items()):
        scores[item.codes[0].concepts, i] = item.codes[0].activations
    tops = scores > 0
    rare, high = scores.min(1, where=tops, initial=np.inf), np.frombuffer(space.model[-4 * space.size :], np.float32)
    return rare, high, tops


def tail_threshold(values: np.ndarray) -> float:
    t = np.quantile(values.astype(float), 0.9)
    excess = values[values > t] - t
    if len(excess) < 3 or excess.var() == 0:
        return float(t)
    shape = (1 - excess.mean() ** 2 / excess.var()) / 2
    return float(t + excess.mean() * (1 - shape) / shape * ((0.05 * len(values) / len(excess)) ** -shape - 1))


def trace(
    net: Hooked, file: Path | str, rare: np.ndarray, high: np.ndarray, tops: np.ndarray, one_block: bool = False
) -> set[tuple[int, int]]:
    """The edges of all circuits. `tops` is [nodes, photos]. With `one_block`, a ResNet's pass starts at the source."""
    pixels = net.pixels(file)
    outputs = net.run(pixels)
    by_layer = net.scores(outputs)
    starts, scores = np.cumsum([0, *map(len, by_layer)]), np.concatenate(by_layer)

    def by_hooks(layer: int, unit: int) -> Any:
        return net.run(pixels, [(layer, unit)], layer + 1)[-1]

    def by_block(layer: int, unit: int) -> Any:
        return net.layers[layer + 1](outputs[layer].index_fill(1, torch.tensor(unit), 0))

    ablate: Callable[[int, int], Any] = by_block if one_block else by_hooks
    edges: set[tuple[int, int]] = set()
    waiting, seen = np.flatnonzero(scores >= rare).tolist(), set()
    while waiting:
        source = waiting.pop()
        layer = int(np.searchsorted(starts, source, "right") - 1)
        if source in seen or layer + 1 == len(outputs):
            continue
        seen.add(source)
        targets = np.arange(starts[layer + 1], starts[layer + 2])
        flow = tops[targets[0] : targets[-1] + 1, tops[source]].sum(1) / max(1, tops[source].sum())
        candidates = scores[targets] >= high[targets]
        if not (flow[candidates] > 0.1).any():
            continue
        drops = net.by_unit(outputs[layer + 1] - ablate(layer, int(source - starts[layer]))).mean(1).numpy()
        candidates &= drops > 0
        if candidates.any():
            strong = drops >= np.float32(tail_threshold(drops[candidates]))
            linked = targets[candidates & strong & (flow > 0.1) & (flow >= flow[candidates].mean() - 1e-6)].tolist()
            edges |= {(source, target) for target in linked}
            waiting += linked
    return edges
