"""The benchmarks of a GPU host. docs/gpu.md explains them."""

import argparse
import shutil
from pathlib import Path

import numpy as np
import torch

from bench import agreements
from bench.gpu import card, kernels, search, training
from bench.ours import DataSet, Matrix
from bench.report import duration, table


def grow(real: Matrix, count: int) -> Matrix:
    """Each row is a real one, mixed with two of its 30 nearest."""
    torch.manual_seed(0)
    rows = torch.from_numpy(real).to(card.DEVICE)
    near = torch.cat([(part @ rows.T).topk(31).indices[:, 1:] for part in rows.split(4096)])
    picked = torch.randint(len(rows), (count,), device=card.DEVICE)
    mixed = rows[picked]
    for _ in range(2):
        others = near[picked, torch.randint(30, (count,), device=card.DEVICE)]
        mixed += torch.rand(count, 1, device=card.DEVICE) * rows[others]
    return np.asarray(torch.nn.functional.normalize(mixed).cpu().numpy(), np.float32)


def prepare(folder: Path, vectors: Path, count: int) -> None:
    """A twentieth of the real vectors, in runs, are the queries."""
    real = np.load(vectors)
    asked = np.arange(len(real)) // 50 % 20 == 0
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    np.save(folder / "queries.npy", real[asked][:10_000])
    np.save(folder / "base.npy", real[~asked][:count] if count <= (~asked).sum() else grow(real[~asked], count))
    (folder / "meta.csv").write_text("number\n" + "".join(f"{row}\n" for row in range(count)))


def build(data: DataSet, device: str) -> float:
    shutil.rmtree(data.store, ignore_errors=True)
    data.run("build", {"build": [(data.folder / "base.npy",)]}, 0, device)
    return float(data.answers("build")[0][0])


def against_the_cpu(data: DataSet, builds: list[float], pairs: list[tuple[int, int]]) -> None:
    times = {"The whole build": builds}
    cases = {"explain": pairs, "exemplars": pairs[:1024]}
    encoded = [data.run("encode", {}, 0, device)["encode"] for device in ("cpu", "cuda")]
    batches = [data.run("pair-batches", cases, 0, device) for device in ("cpu", "cuda")]
    times["Encode an item"] = [seconds / len(data.queries) for seconds in encoded]
    times["Explain a pair"] = [seconds["explain"] / len(pairs) for seconds in batches]
    work = f"Exemplars of a pair, at recall {agreements.recall(*agreements.answered(data, 'exemplars')):.3f}"
    times[work] = [seconds["exemplars"] / len(cases["exemplars"]) for seconds in batches]
    rows = [[name, duration(gpu), duration(cpu), f"{cpu / gpu:.1f}×"] for name, (cpu, gpu) in times.items()]
    table(f"{card.name()} against all cores", ("Work", "GPU", "CPU", "Ratio"), rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    parser.add_argument("program", type=Path, help="whyvec_bench, or whyvec_emulated_bench")
    parser.add_argument("vectors", type=Path, help="a .npy file of real embeddings, at unit length")
    parser.add_argument("folder", type=Path, help="for the store and the answers; it is emptied")
    parser.add_argument("--items", type=int, default=1_000_000, help="mixtures make up what the file lacks")
    parser.add_argument("--batch", type=int, default=4096, help="queries a batch, a multiple of 64")
    arguments = parser.parse_args()
    prepare(arguments.folder, arguments.vectors, arguments.items)
    data = DataSet(arguments.folder, arguments.program)
    builds = [build(data, device) for device in ("cpu", "cuda")]

    asked = np.random.default_rng(0).integers(len(data.base), size=arguments.batch)
    base = torch.from_numpy(data.base).to(card.DEVICE)
    fifth = torch.cat([(rows @ base.T).topk(6).indices[:, 5] for rows in base[asked].split(256)])
    pairs = list(zip(asked.tolist(), fifth.tolist(), strict=True))
    against_the_cpu(data, builds, pairs)
    training.run(data)
    batches = search.run(data, arguments.batch)
    kernels.run(data, batches["none of its three strongest"].lines, pairs)
    shutil.rmtree(arguments.folder)


main()
