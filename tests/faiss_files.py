"""Writes an index with PyPI's FAISS, in another process: the unbundled extension links a library of that name."""

import subprocess
import sys

import numpy as np


def write(path, kind, vectors, by_product, ids=None):
    np.savez("faiss.npz", vectors=vectors, ids=[] if ids is None else ids)
    subprocess.run([sys.executable, __file__, path, kind, str(int(not by_product))], check=True)


if __name__ == "__main__":
    import faiss

    vectors, ids = np.load("faiss.npz").values()
    index = faiss.index_factory(vectors.shape[1], sys.argv[2], int(sys.argv[3]))
    index.train(vectors)
    index.add_with_ids(vectors, ids) if len(ids) else index.add(vectors)
    faiss.write_index(index, sys.argv[1])
