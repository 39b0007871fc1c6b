"""The card as PyTorch sees it. Without one, PyTorch's CPU stands in, to try the benchmarks beside the emulator."""

from collections.abc import Callable
from functools import cache

import torch

from bench.report import best_time

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
HALF = torch.float16 if DEVICE == "cuda" else torch.float32


def name() -> str:
    return str(torch.cuda.get_device_name()) if DEVICE == "cuda" else "no card"


def seconds(work: Callable[[], object], passes: int = 3) -> float:
    def to_the_end() -> None:
        work()
        if DEVICE == "cuda":
            torch.cuda.synchronize()

    return best_time(to_the_end, passes)


@cache
def bandwidth() -> float:
    """Bytes a second that a large copy reads and writes."""
    source = torch.zeros(1 << 26, device=DEVICE)
    target = torch.empty_like(source)
    return float(2 * source.nbytes / seconds(lambda: target.copy_(source), 10))


@cache
def arithmetic(tensor_cores: bool) -> float:
    """Operations a second of a large float32 product."""
    size = 8192 if DEVICE == "cuda" else 1024
    matrix = torch.randn(size, size, device=DEVICE)
    torch.set_float32_matmul_precision("high" if tensor_cores else "highest")
    rate = 2 * size**3 / seconds(lambda: matrix @ matrix)
    torch.set_float32_matmul_precision("highest")
    return rate
