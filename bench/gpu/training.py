"""A TopK autoencoder in PyTorch with bfloat16, against whyvec's, by the time to reach one held-out error."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from bench.gpu import card
from bench.ours import DataSet
from bench.report import duration, table

ACTIVE = 32
BATCH = 2048


@dataclass
class Weights:
    encoder: torch.Tensor
    encoder_bias: torch.Tensor
    directions: torch.Tensor
    bias: torch.Tensor

    def errors(self, rows: torch.Tensor) -> torch.Tensor:
        """The decoder is a dense product: on tensor cores that beats a gather at this size."""
        pre = functional.linear(rows - self.bias, self.encoder, self.encoder_bias)
        values, concepts = pre.topk(ACTIVE, sorted=False)
        return torch.zeros_like(pre).scatter(1, concepts, values.relu()) @ self.directions + self.bias - rows

    def explained(self, rows: torch.Tensor) -> float:
        with torch.no_grad():
            return 1 - float(self.errors(rows).square().sum() / (rows - rows.mean(0)).square().sum())


def train_theirs(base: torch.Tensor, concepts: int, rows: int, rate: float) -> tuple[Weights, float]:
    """Under whyvec's schedule. It spends no time on dead concepts."""
    torch.manual_seed(0)
    start = functional.normalize(torch.randn(concepts, base.shape[1], device=card.DEVICE))
    tensors = [start * 0.2, torch.zeros(concepts, device=card.DEVICE), start, base.mean(0)]
    weights = Weights(*(tensor.requires_grad_() for tensor in tensors))
    optimiser = torch.optim.Adam(tensors, rate, fused=True)
    steps = rows // BATCH
    batches = torch.randint(len(base), (steps, BATCH), device=card.DEVICE)

    def train() -> None:
        for step, batch in enumerate(batches):
            optimiser.param_groups[0]["lr"] = rate * min(1, (step + 1) / steps / 0.02, (1 - step / steps) / 0.4)
            with torch.autocast(card.DEVICE, torch.bfloat16):
                loss = weights.errors(base[batch]).square().sum()
            optimiser.zero_grad()
            loss.backward()
            with torch.no_grad():
                start.grad -= (start.grad * start).sum(1, keepdim=True) * start
                optimiser.step()
                start.div_(start.norm(dim=1, keepdim=True))

    return weights, card.seconds(train, passes=1)


def train_ours(data: DataSet, concepts: int, rows: int, device: str = "cuda") -> tuple[Weights, float]:
    """The time includes copying the vectors to the card, which the peer's does not."""
    data.run("train", {"train": [(data.folder / "base.npy", concepts, ACTIVE, rows)]}, 0, device)
    names = ("encoder", "encoder_bias", "directions", "bias")
    flat = [torch.from_numpy(np.fromfile(data.work / f"trained.{name}", np.float32)).to(card.DEVICE) for name in names]
    weights = Weights(flat[0].view(concepts, -1), flat[1], flat[2].view(concepts, -1), flat[3])
    return weights, float(data.answers("train")[0][0])


def run(data: DataSet) -> None:
    concepts = len(data.directions)
    peer_rows = 4 * len(data.base)
    base, queries = (torch.from_numpy(rows).to(card.DEVICE) for rows in (data.base, data.queries))
    trained = [train_theirs(base, concepts, peer_rows, rate) for rate in (1e-3, 3e-3, 6e-3)]
    goal = max(weights.explained(queries) for weights, _ in trained)
    theirs = min(seconds for _, seconds in trained)
    rows = [[f"PyTorch, {peer_rows:,} rows", duration(theirs), f"{goal:.2%}", ""]]
    for count in (int(peer_rows * 2 ** (step / 2)) for step in range(-4, 3)):
        weights, seconds = train_ours(data, concepts, count)
        explained = weights.explained(queries)
        ratio = f"{theirs / seconds:.1f}×" if explained >= goal else "not as good"
        rows.append([f"whyvec, {count:,} rows", duration(seconds), f"{explained:.2%}", ratio])
        if explained >= goal:
            break
    table(f"Training {concepts:,} concepts on {card.name()}", ("Trainer", "Time", "Variance explained", "Ratio"), rows)
