"""From features to places among GeoCLIP's 100,000, beside the geoclip package with its gallery encoded beforehand."""

import shutil
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn.functional import normalize

from bench.evidence.stores import CACHE, Items, lines, write_lines
from bench.ours import DataSet, command
from bench.places.accuracy import embedded, geoclip
from bench.report import COLUMNS, best_time, table, versus
from models.geoclip_weights import reference_encoder

QUERIES, BATCH = 1024, 256


class Peer:
    def __init__(self, folder: Path) -> None:
        weights = load_file(folder / "model.safetensors")
        self.encoder = reference_encoder()
        self.mlp = torch.nn.Sequential(torch.nn.Linear(768, 768), torch.nn.ReLU(), torch.nn.Linear(768, 512))
        prefix = "image_encoder.mlp."
        self.mlp.load_state_dict({key.removeprefix(prefix): value for key, value in weights.items() if prefix in key})
        self.mlp.requires_grad_(False)
        self.scale = weights["logit_scale"].exp()
        self.places = torch.tensor(np.loadtxt(folder / "gallery.csv", delimiter=",", skiprows=1), dtype=torch.float32)
        self.gallery = normalize(torch.cat([self.encoder(part) for part in self.places.split(4096)]))

    def locate(self, features: torch.Tensor) -> torch.Tensor:
        """As GeoCLIP.predict, after the backbone."""
        return (self.scale * (normalize(self.mlp(features)) @ self.gallery.T)).softmax(dim=-1).topk(5)

    def features_for(self, places: torch.Tensor) -> torch.Tensor:
        """Stand-ins for CLIP's: each points at a place, blurred by 0.01 to 10 degrees, at a cosine of about 0.4."""
        torch.manual_seed(0)
        blur = 10 ** (3 * torch.rand(len(places), 1) - 2)
        around = sum(
            self.encoder(
                (places + blur * torch.randn_like(places)).clamp(torch.tensor([-90, -180]), torch.tensor([90, 180]))
            )
            for _ in range(16)
        )
        wanted = normalize(0.4 * normalize(around) + 0.9 * normalize(torch.randn(len(places), 512)))
        features = (0.65 * torch.randn(len(places), 768)).requires_grad_()
        optimiser = torch.optim.Adam([features], 0.05)
        for _ in range(100):
            optimiser.zero_grad()
            (-(normalize(self.mlp(features)) * wanted).sum()).backward()
            optimiser.step()
        return features.detach()


def run(data: Path) -> None:
    peer = Peer(geoclip())
    places = torch.tensor([[row["lat"], row["lon"]] for row in Items.read(embedded(data)).rows])
    features = peer.features_for(
        places[torch.randperm(len(places), generator=torch.Generator().manual_seed(0))[:QUERIES]]
    )
    folder = CACHE / "geoclip"
    folder.mkdir(exist_ok=True)
    for name in ("base.npy", "queries.npy"):
        np.save(folder / name, features.numpy())
    ours = DataSet(folder)
    shutil.rmtree(ours.store, ignore_errors=True)
    command("build", ours.store, folder / "base.npy")
    command("geo", "fit", ours.store, "--geoclip", geoclip())

    asked = write_lines(CACHE / "places.jsonl", ({"lat": lat, "lon": lon} for lat, lon in places.tolist()))
    embeddings = torch.tensor([at["embedding"] for at in lines("geo", "at", ours.store, "--places", asked)])
    least = torch.cosine_similarity(embeddings, peer.encoder(places)).min()
    print(f"\nThe least cosine between location embeddings: {least:.7f}")

    np.save(folder / "gallery.npy", peer.places.numpy())
    rows = []
    for name, size, threads in (
        ("One query a call", 1, 1),
        ("The same, two threads for the peer", 1, 2),
        (f"Batches of {BATCH}, two threads", BATCH, 2),
    ):
        seconds = ours.run("locate", {"locate": [[folder / "gallery.npy", size]]}, threads)["locate"] / QUERIES
        torch.set_num_threads(threads)
        parts = features[: max(64, 2 * size)].split(size)
        theirs = best_time(lambda parts=parts: [peer.locate(part) for part in parts]) / (len(parts) * size)  # type: ignore[misc]
        rows.append(versus(name, seconds, "geoclip", theirs))
    table("Locating among 100,000 places, a query", COLUMNS, rows)

    found = np.array(ours.answers("locate"), float)
    probabilities = (peer.scale * normalize(peer.mlp(features)) @ peer.gallery.T).softmax(dim=-1)
    # The gallery repeats places, which whyvec counts together.
    distinct, which = np.unique(peer.places.numpy(), axis=0, return_inverse=True)
    best, rows_of_best = (
        torch.zeros(QUERIES, len(distinct)).index_add_(1, torch.tensor(which), probabilities).max(dim=1)
    )
    same = np.abs(found[:, :2] - distinct[rows_of_best]).max(axis=1) < 1e-4
    errors = np.abs(found[same, 2] / best.numpy()[same] - 1)
    print(
        f"\nThe first place is the package's for {same.mean():.1%}."
        f" Its probability is off by {errors.mean():.1%} of itself on average."
    )
