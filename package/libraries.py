"""Copies the libraries that programs need out of a conda environment, so that they run anywhere."""

import json
import re
import shutil
import struct
import subprocess
from collections.abc import Iterable
from pathlib import Path

SYMBOL_TABLE, GLOBAL, UNIQUE = 11, 1, 10
COMPILED_IN = ("cli11", "cpp-httplib", "eigen", "nanobind", "nanoflann")


def output(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def needed_by(programs: Iterable[Path], environment: Path) -> dict[str, Path]:
    """By the names that they are asked for. The system brings the C library."""
    found = re.findall(r"(\S+) => (/\S+)", output("env", f"LD_LIBRARY_PATH={environment}/lib", "ldd", *programs))
    return {name: Path(path).resolve() for name, path in found if Path(path).resolve().is_relative_to(environment)}


def without_unique_symbols(elf: bytes) -> bytes:
    """The loader shares such symbols among all libraries, which would tie two C++ runtimes in one process together."""
    patched = bytearray(elf)
    (headers,) = struct.unpack_from("<Q", elf, 0x28)
    header_size, count = struct.unpack_from("<HH", elf, 0x3A)
    for header in range(headers, headers + count * header_size, header_size):
        kind, _, _, offset, size = struct.unpack_from("<IQQQQ", elf, header + 4)
        for info in range(offset + 4, offset + size, 24) if kind == SYMBOL_TABLE else ():
            if elf[info] >> 4 == UNIQUE:
                patched[info] = GLOBAL << 4 | elf[info] & 15
    return bytes(patched)


def bundle(programs: list[Path], folder: Path, environment: Path, *, apart: bool) -> None:
    """Points `programs` at copies in `folder`. With `apart`, those cannot be taken for another package's."""
    module = next(environment.glob("lib/vips-modules-*/vips-heif.so"))
    libraries = needed_by([*programs, module], environment)
    names = {name: name.replace(".so", "-whyvec.so", 1) if apart else name for name in libraries}
    folder.mkdir(parents=True, exist_ok=True)
    copies = {folder / names[name]: path for name, path in libraries.items()} | {folder / module.name: module}
    for copy, original in copies.items():
        output("strip", "--strip-unneeded", "-o", copy, original)
    prefix = bytes(environment)
    for file in [*copies, *programs]:
        # Paths that conda wrote in then lead to the system's own, such as /etc/fonts.
        elf = file.read_bytes().replace(prefix, b"/" * len(prefix))
        file.write_bytes(without_unique_symbols(elf) if apart else elf)
        edits = ["--set-rpath", f"$ORIGIN:$ORIGIN/{folder.relative_to(file.parent, walk_up=True)}"]
        for name in output("patchelf", "--print-needed", file).split() if apart else ():
            edits += ["--replace-needed", name, names[name]] if name in names else []
        output("patchelf", *edits, *(["--set-soname", file.name] if apart and file in copies else []), file)


def copy_licences(programs: list[Path], folder: Path, environment: Path) -> None:
    """Those of the packages that they link, and of those that are compiled in."""
    module = next(environment.glob("lib/vips-modules-*/vips-heif.so"))
    used = {str(path.relative_to(environment)) for path in needed_by([*programs, module], environment).values()}
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for record in sorted(environment.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if used.isdisjoint(package["files"]) and package["name"] not in COMPILED_IN:
            continue
        lines.append(f"{package['name']} {package['version']}: {package.get('license', 'see its folder')}\n")
        texts = Path(package.get("extracted_package_dir") or package["link"]["source"]) / "info/licenses"
        if texts.is_dir():
            shutil.copytree(texts, folder / package["name"], dirs_exist_ok=True)
    lines.append("snowball: BSD-3-Clause\n")
    (folder / "snowball").mkdir(exist_ok=True)
    shutil.copy(environment / "share/snowball/COPYING", folder / "snowball")
    (folder / "BUNDLED.txt").write_text("".join(lines))
