"""Unpacks the bundle beside this file, and runs its tests, compute-sanitizer and the benchmarks.

Needs PyTorch for CUDA 12 or 13, NumPy, SciPy and compute-sanitizer. All steps together take at most 570 s.
"""

import argparse
import os
import struct
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np

TIME_LIMIT = 570
SMALL_TESTS = "*Encodes*/cuda:*Explanations*/cuda:*AnyK/cuda:*BuildsAStore*/cuda"


def elf_hash(name: bytes) -> bytes:
    value = 0
    for byte in name:
        value = (value << 4) + byte
        value = (value ^ (value & 0xF0000000) >> 24) & 0x0FFFFFFF
    return struct.pack("<I", value)


def use_host_cublas(folder: Path) -> Path:
    """Returns its folder. The calls that FAISS and whyvec make are the same in versions 12 and 13."""
    places = (Path(sysconfig.get_path("purelib")) / "nvidia", Path("/usr/local/cuda/lib64"))
    found = next((library for place in places for library in place.rglob("libcublas.so.1[23]")), None)
    if found is None:
        raise SystemExit(f"no cuBLAS 12 or 13 is under {places[0]} or {places[1]}")
    old, new = b"libcublas.so.12", found.name.encode()
    for binary in (*folder.glob("bin/*"), folder / "lib/libfaiss.so"):
        # The name is also the version of its symbols, which is listed with a hash and then flags of 0.
        code = binary.read_bytes().replace(old, new).replace(elf_hash(old) + b"\0\0", elf_hash(new) + b"\0\0")
        binary.write_bytes(code.replace(b"libcublasLt.so.12", new.replace(b"cublas", b"cublasLt")))
    return found.parent


def unpack(folder: Path) -> dict[str, str]:
    """Returns the environment to run in."""
    with tarfile.open(Path(__file__).with_name("bundle.tar.xz")) as bundle:
        bundle.extractall(folder, filter="data")
    nouns = np.load(folder / "nouns.npy").astype(np.float32)
    np.save(folder / "nouns.npy", nouns / np.linalg.norm(nouns, axis=1, keepdims=True))
    libraries = f"{use_host_cublas(folder)}:{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
    return {
        **os.environ,
        "LD_LIBRARY_PATH": libraries,
        "WHYVEC_NOUNS": str(folder / "nouns.npy"),
        "WHYVEC_NEEDS_GPU": "1",
    }


def main() -> None:
    tests = ["bin/whyvec_device_tests", "--gtest_brief=1"]
    sanitizer = ["compute-sanitizer", "--error-exitcode=1", "--report-api-errors=no"]
    steps = {
        "tests": (90, [*tests, "--gtest_filter=*/cuda"]),
        "sanitizer": (120, [*sanitizer, *tests, f"--gtest_filter={SMALL_TESTS}"]),
        "benchmarks": (TIME_LIMIT, [sys.executable, "-u", "-m", "bench.gpu", "bin/whyvec_bench", "nouns.npy", "data"]),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", nargs="+", choices=steps, default=list(steps), help="default: all")
    chosen = parser.parse_args().steps
    outcomes = {}
    deadline = time.monotonic() + TIME_LIMIT
    with tempfile.TemporaryDirectory() as folder:
        environment = unpack(Path(folder))
        for name in chosen:
            limit, command = steps[name]
            start = time.monotonic()
            left = str(max(1, min(limit, deadline - start)))
            status = subprocess.run(["timeout", left, *command], cwd=folder, env=environment, check=False)
            outcomes[name] = {0: "passed", 124: "ran out of time"}.get(status.returncode, "failed")
            print(f"\n{name} {outcomes[name]} in {time.monotonic() - start:.0f} s\n", flush=True)
    sys.exit(set(outcomes.values()) != {"passed"})


main()
