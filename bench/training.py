"""A TopK autoencoder in PyTorch (eai-sparsify) against whyvec's, by the time to reach one held-out error."""

import os
import time

os.environ["SPARSIFY_DISABLE_TRITON"] = "1"  # Its Triton decoder runs on GPUs only.

import numpy as np
import torch
from sparsify import SparseCoder, SparseCoderConfig

from bench import targets
from bench.ours import DataSet
from bench.report import duration, table

CONCEPTS, ACTIVE = 4096, 32
BATCH = 1024
RATES = (3e-3, 6e-3)  # The peer gets the better. The library's default, 4e-4, is much slower.


def new_coder(dimensions: int) -> SparseCoder:
    return SparseCoder(dimensions, SparseCoderConfig(num_latents=CONCEPTS, k=ACTIVE))


def judge(coder: SparseCoder, data: DataSet) -> tuple[float, float]:
    """Variance explained on the queries, which neither side has seen, and the share dead over 200,000 items."""
    coder.requires_grad_(False)
    explained = 1 - float(coder(torch.from_numpy(data.queries)).fvu)
    fired = torch.zeros(CONCEPTS, dtype=torch.bool)
    for rows in torch.from_numpy(data.base[:: max(1, len(data.base) // 200_000)]).split(4096):
        values, concepts, _ = coder.encode(rows)
        fired[concepts[values > 0]] = True
    return explained, 1 - float(fired.float().mean())


def train_theirs(data: DataSet, rows: int, rate: float) -> tuple[SparseCoder, float]:
    """The library's model and loss, under whyvec's schedule and its rule for dead concepts."""
    torch.manual_seed(0)
    base = torch.from_numpy(data.base)
    coder = new_coder(base.shape[1])
    coder.b_dec.data = base[::16].mean(0)
    optimiser = torch.optim.Adam(coder.parameters(), rate, fused=True)
    steps = rows // BATCH
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / steps / 0.02, (1 - step / steps) / 0.5)
    )
    order = torch.cat([torch.randperm(len(base)) for _ in range(1 + rows // len(base))])
    idle = torch.zeros(CONCEPTS)
    start = time.perf_counter()
    for batch in order[: steps * BATCH].split(BATCH):
        output = coder(base[batch], dead_mask=idle > 1000 * CONCEPTS / ACTIVE)
        optimiser.zero_grad()
        (output.fvu + output.auxk_loss / 32).backward()
        coder.remove_gradient_parallel_to_decoder_directions()
        optimiser.step()
        schedule.step()
        coder.set_decoder_norm_to_unit_norm()
        idle += BATCH
        idle[output.latent_indices.flatten()] = 0
    return coder, time.perf_counter() - start


def train_ours(data: DataSet, rows: int) -> tuple[SparseCoder, float]:
    """With 0 rows, the default. The weights are judged by the same PyTorch code as the peer's."""
    data.run("train", {"train": [(data.folder / "base.npy", CONCEPTS, ACTIVE, rows)]}, threads=0)
    coder = new_coder(data.base.shape[1])
    for name, weights in (
        ("encoder", coder.encoder.weight),
        ("encoder_bias", coder.encoder.bias),
        ("directions", coder.W_dec),
        ("bias", coder.b_dec),
    ):
        weights.data = torch.from_numpy(np.fromfile(data.work / f"trained.{name}", np.float32)).reshape(weights.shape)
    return coder, float(data.answers("train")[0][0])


def run(data: DataSet) -> None:
    peer_rows = 1_024_000
    trained = [train_theirs(data, peer_rows, rate) for rate in RATES]
    goal, dead = max(judge(coder, data) for coder, _ in trained)
    peer_seconds = min(seconds for _, seconds in trained)
    rows = [[f"PyTorch, {peer_rows:,} rows", duration(peer_seconds), f"{goal:.2%}", f"{dead:.1%}", ""]]
    for count in (round(peer_rows * 2 ** (step / 2), -3) for step in range(-2, 5)):
        coder, seconds = train_ours(data, int(count))
        explained, dead = judge(coder, data)
        if explained >= goal:
            rows.append(
                [
                    f"whyvec, {count:,.0f} rows",
                    duration(seconds),
                    f"{explained:.2%}",
                    f"{dead:.1%}",
                    f"{peer_seconds / seconds:.1f}×",
                ]
            )
            targets.record(targets.TRAINING, data.name, peer_seconds / seconds)
            break
    else:
        targets.record(targets.TRAINING, data.name, 0, "the peer's error was not reached")
    coder, seconds = train_ours(data, 0)
    explained, dead = judge(coder, data)
    rows.append(["whyvec, default", duration(seconds), f"{explained:.2%}", f"{dead:.1%}", ""])
    table(
        f"Training {CONCEPTS:,} concepts, {ACTIVE} active, on `{data.name}`",
        ("Trainer", "Time", "Variance explained", "Dead", "Ratio"),
        rows,
    )
