"""Packs the CUDA build's tests and benchmarks, with real vectors, into under 64 MiB. `./dev pack-gpu` runs this."""

import argparse
import re
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np

PROGRAMS = ("whyvec_device_tests", "whyvec_bench")
TOOLS = Path(".cache/cuda-env/bin")


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


def entries(body: memoryview) -> list[memoryview]:
    """A fat binary's entries each start with their kind (u16), and at 4 the sizes of their header and their code."""
    found = []
    while body:
        size = sum(struct.unpack_from("<IQ", body, 4))
        found.append(body[:size])
        body = body[size:]
    return found


def prune(library: Path, architecture: int) -> None:
    """Blanks the GPU code of all other cards, which is most of FAISS."""
    image = bytearray(library.read_bytes())
    section = re.findall(r"\.nv_fatbin +\w+ +\w+ +(\w+) +(\w+)", output("readelf", "--sections", "--wide", library))[0]
    position, end = int(section[0], 16), int(section[0], 16) + int(section[1], 16)
    while (position := image.find(struct.pack("<I", 0xBA55ED50), position, end)) >= 0:
        header, size = struct.unpack_from("<HQ", image, position + 6)
        body = slice(position + header, position + header + size)
        machine_code = (entry for entry in entries(memoryview(image[body])) if entry[0] == 2)
        kept = b"".join(entry for entry in machine_code if struct.unpack_from("<I", entry, 28)[0] == architecture)
        if not kept:
            raise SystemExit(f"FAISS has no code for sm_{architecture}")
        image[body] = kept + bytes(size - len(kept))
        struct.pack_into("<Q", image, position + 8, len(kept))
        position = body.stop
    library.write_bytes(image)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev pack-gpu", description=__doc__)
    parser.add_argument("--architecture", type=int, default=90, help="80 for an A100, 90 for an H100 or H200")
    architecture = parser.parse_args().architecture
    folder = Path("build/gpu-bundle")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree("bench", folder / "bench", ignore=shutil.ignore_patterns("__pycache__", "programs"))
    (folder / "bin").mkdir()
    (folder / "lib").mkdir()
    for program in PROGRAMS:
        shutil.copy(f"build/bin/{program}", folder / "bin")
        for name, path in re.findall(r"(\S+) => (\S+/\.cache/\S+)", output("ldd", f"build/bin/{program}")):
            if "cublas" not in name:  # The host's PyTorch brings one.
                shutil.copy(path, folder / "lib" / name)
        output(TOOLS / "patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", folder / "bin" / program)
    output("strip", "--strip-debug", *folder.glob("lib/libstdc++*"), *folder.glob("lib/libgfortran*"))
    prune(folder / "lib/libfaiss.so", architecture)
    nouns = np.load(".cache/demo/nouns.npy")
    np.save(folder / "nouns.npy", np.rint(127 * nouns / np.abs(nouns).max(axis=1, keepdims=True)).astype(np.int8))

    target = Path("dist/gpu")
    target.mkdir(parents=True, exist_ok=True)
    shutil.copy("bench/gpu/run.py", target)
    output("tar", "--create", "--use-compress-program=xz -6 -T0", "-f", target / "bundle.tar.xz", "-C", folder, ".")
    size = (target / "bundle.tar.xz").stat().st_size / 2**20
    print(f"Copy {target} ({size:.0f} MiB) to the GPU host, and run `python3 {target}/run.py` there.")


main()
