"""The leading libraries for search without a filter. Each is imported when used, so that a missing one is named."""

import importlib
import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import index_cache, targets
from bench.contest import Dial, Search
from bench.ours import DataSet, Matrix
from bench.workloads import Call, K

CORES = len(os.sched_getaffinity(0))
MOST_CANDIDATES = 4096
RERANKED = (100, 60, 40, 25, 15, 160, 250, 400, 800, 1600)  # The likeliest winners come first.


class Peer(ABC):
    name: str
    module: str

    @abstractmethod
    def build(self, base: Matrix, path: Path) -> None:
        """Saves an index of unit vectors at `path`."""

    @abstractmethod
    def load(self, path: Path, batches: list[Matrix], threads: int) -> Iterator[Dial]:
        """Each search makes one call for each batch, and leaves the conversion of its results off the clock."""

    def limitation(self) -> tuple[str, str] | None:
        """A method that this machine cannot run, and why."""
        return None

    def path(self, data: DataSet) -> Path:
        return data.folder / f"index.{self.name}"

    def ensure_built(self, data: DataSet) -> None:
        if not self.path(data).exists():
            index_cache.save(self.path(data), partial(self.build, data.base))

    def dials(self, data: DataSet, calls: list[Call], threads: int) -> Iterator[Dial]:
        self.ensure_built(data)
        return self.load(self.path(data), [data.queries[call.queries] for call in calls], threads)


class SymphonyQG(Peer):
    module = "rabitqlib"

    def __init__(self, degree: int) -> None:
        self.name, self.degree = f"symphonyqg{degree}", degree

    def build(self, base: Matrix, path: Path) -> None:
        from rabitqlib import SymqgIndex

        index = SymqgIndex(base.shape[1], max_degree=self.degree, ef_construction=200, seed=0)
        index.add(base, num_threads=CORES)
        index.save(path)

    def load(self, path: Path, batches: list[Matrix], threads: int) -> Iterator[Dial]:
        from rabitqlib import SymqgIndex

        search = SymqgIndex.load(path).search

        def prepare(effort: int) -> Search:
            return lambda: [search(batch, K, effort, num_threads=threads)[0] for batch in batches]

        yield Dial(f"SymphonyQG {self.degree}", MOST_CANDIDATES, prepare)


class RaBitQ(Peer):
    name, module = "rabitq-ivf", "rabitqlib"

    def build(self, base: Matrix, path: Path) -> None:
        from rabitqlib import IvfIndex

        index = IvfIndex(base.shape[1], round(2 * np.sqrt(len(base))), nbits=32, seed=0)
        index.add(base, num_threads=CORES)
        index.save(path)

    def load(self, path: Path, batches: list[Matrix], threads: int) -> Iterator[Dial]:
        from rabitqlib import IvfIndex

        index = IvfIndex.load(path)

        def prepare(probes: int) -> Search:
            return lambda: [index.search(batch, K, probes, num_threads=threads)[0] for batch in batches]

        yield Dial("rabitqlib IVF", index.num_clusters, prepare)


class ScaNN(Peer):
    name = module = "scann"

    def build(self, base: Matrix, path: Path) -> None:
        import scann

        leaves = min(round(2 * np.sqrt(len(base))), len(base) // 100)
        builder = scann.scann_ops_pybind.builder(base, K, "dot_product").set_n_training_threads(CORES)
        builder.tree(leaves, 1, 250_000, spherical=True, quantize_centroids=True, soar_lambda=1.5)
        builder.score_ah(2, anisotropic_quantization_threshold=0.2).reorder(100, scann.ReorderType.BFLOAT16)
        path.mkdir()
        builder.build().serialize(str(path), relative_path=True)

    def load(self, path: Path, batches: list[Matrix], threads: int) -> Iterator[Dial]:
        import scann

        index = scann.scann_ops_pybind.load_searcher(str(path.resolve())).searcher
        leaves = int(np.load(path / "datapoint_to_token.npy").max()) + 1
        singles, share = [batch[0] for batch in batches], -(-len(batches[0]) // threads)

        def pad(rows: Any) -> Any:
            return rows if len(rows) == K else np.pad(rows.astype(np.int64), (0, K - len(rows)), constant_values=-1)

        def prepare(probes: int, reranked: int) -> Search:
            if len(batches[0]) == 1:
                return lambda: [pad(index.search(query, K, reranked, probes)[0]) for query in singles]
            return lambda: [index.search_batched(batch, K, reranked, probes, True, share)[0] for batch in batches]

        for reranked in RERANKED:
            yield Dial("ScaNN", leaves, partial(prepare, reranked=reranked))


class SVS(Peer):
    name = module = "svs"

    def limitation(self) -> tuple[str, str] | None:
        if "GenuineIntel" in Path("/proc/cpuinfo").read_text():
            return None
        return "SVS's LVQ and LeanVec", "they run only on Intel processors; SVS ran in float16"

    def build(self, base: Matrix, path: Path) -> None:
        import svs

        parameters = svs.VamanaBuildParameters(graph_max_degree=64, window_size=128)
        path.mkdir()
        index = svs.Vamana.build(parameters, base.astype(np.float16), svs.MIP, CORES)
        index.save(*(str(path / part) for part in ("config", "graph", "data")))

    def load(self, path: Path, batches: list[Matrix], threads: int) -> Iterator[Dial]:
        import svs

        vectors = svs.VectorDataLoader(str(path / "data"), svs.float16)
        if not self.limitation():  # Elsewhere, LVQ ends the process.
            vectors = svs.LVQLoader(vectors, 4, 8)
        graph = svs.GraphLoader(str(path / "graph"))
        index = svs.Vamana(str(path / "config"), graph, vectors, svs.MIP, num_threads=threads)

        def prepare(effort: int) -> Search:
            parameters = index.search_parameters
            parameters.buffer_config = svs.SearchBufferConfig(effort, max(effort, K))
            index.search_parameters = parameters
            return lambda: [index.search(batch, K)[0] for batch in batches]

        yield Dial("SVS", MOST_CANDIDATES, prepare)


class LoRANN(Peer):
    name = module = "lorann"

    def build(self, base: Matrix, path: Path) -> None:
        from lorann import LorannIndex

        index = LorannIndex(base, round(np.sqrt(len(base))), global_dim=128 if base.shape[1] <= 384 else 256)
        index.build(n_threads=CORES)
        index.save(str(path))

    def load(self, path: Path, batches: list[Matrix], threads: int) -> Iterator[Dial]:
        from lorann import LorannIndex

        loaded = LorannIndex.load(str(path))
        search, asked = loaded.index.search, [batch[0] if len(batch) == 1 else batch for batch in batches]

        def prepare(probes: int, reranked: int) -> Search:
            return lambda: [search(batch, K, probes, reranked, False, threads) for batch in asked]

        for reranked in RERANKED:
            yield Dial("LoRANN", loaded.n_clusters, partial(prepare, reranked=reranked))


class USearch(Peer):
    name, module = "usearch", "usearch.index"

    def build(self, base: Matrix, path: Path) -> None:
        from usearch.index import Index

        index = Index(ndim=base.shape[1], metric="ip", dtype="f16")
        index.add(np.arange(len(base)), base)
        index.save(path)

    def load(self, path: Path, batches: list[Matrix], threads: int) -> Iterator[Dial]:
        from usearch.index import Index

        index = Index.restore(path)

        def prepare(effort: int) -> Search:
            index.expansion_search = effort
            return lambda: [index.search(batch, K, threads=threads).keys for batch in batches]

        yield Dial("USearch", MOST_CANDIDATES, prepare)


PEERS = (SymphonyQG(32), SymphonyQG(64), RaBitQ(), ScaNN(), LoRANN(), SVS(), USearch())


@dataclass
class Choice:
    """The peers that a run asks for."""

    names: Collection[str] | None = None  # None is all.
    built_only: bool = False

    def obstacle(self, peer: Peer, data: DataSet) -> str:
        if self.names is not None and peer.name not in self.names:
            return "--peers leaves it out"
        if self.built_only and not peer.path(data).exists():
            return "its index is not built"
        try:
            importlib.import_module(peer.module)
        except ImportError as error:
            return f"it does not import: {error}"
        return ""

    def peers(self, data: DataSet) -> Iterator[Peer]:
        """Those that can run. The others are reported, with the reason."""
        for peer in PEERS:
            if reason := self.obstacle(peer, data):
                targets.absent(peer.name, data.name, reason)
                continue
            if limitation := peer.limitation():
                targets.absent(limitation[0], data.name, limitation[1])
            yield peer
