"""Leaves a relocatable tarball and a self-contained wheel in dist/, from the build in build/."""

import platform
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scikit_build_core.build import prepare_metadata_for_build_wheel

from package.libraries import bundle, copy_licences, output

DIST = Path("dist").absolute()
ENVIRONMENT = Path(sys.prefix).resolve()


def make_tarball(scratch: Path, version: str) -> Path:
    root = scratch / f"whyvec-{version}-linux-{platform.machine()}"
    output("cmake", "--install", "build", "--strip", "--prefix", root)
    programs = [root / "bin/whyvec", *(file for file in root.glob("lib/*.so.*") if not file.is_symlink())]
    copy_licences(programs, root / "share/licenses", ENVIRONMENT)
    bundle(programs, root / "lib/whyvec", ENVIRONMENT, apart=False)
    for runtime in ("libstdc++.so.6", "libgcc_s.so.1"):
        (root / "lib" / runtime).symlink_to(f"whyvec/{runtime}")
    tarball = DIST / f"{root.name}.tar.gz"
    output(
        "tar",
        "--create",
        "--use-compress-program=gzip -3",
        "--owner=0",
        "--group=0",
        "--file",
        tarball,
        "-C",
        scratch,
        root.name,
    )
    return tarball


def make_wheel(root: Path, metadata: Path) -> Path:
    output("cmake", "--install", "build", "--strip", "--component", "python", "--prefix", root)
    programs = [root / "whyvec/bin/whyvec", *root.glob("whyvec/*.so")]
    copy_licences(programs, metadata / "licenses", ENVIRONMENT)
    shutil.copy("LICENSE", metadata / "licenses")
    bundle(programs, root / "whyvec/lib", ENVIRONMENT, apart=True)
    glibc = next(ENVIRONMENT.glob("conda-meta/sysroot_linux*")).name.split("-")[-2].replace(".", "_")
    tag = f"cp312-abi3-manylinux_{glibc}_{platform.machine()}"
    (metadata / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: whyvec\nRoot-Is-Purelib: false\nTag: {tag}\n")
    output(sys.executable, "-m", "wheel", "pack", "--dest-dir", DIST, root)
    return DIST / f"{metadata.stem}-{tag}.whl"


def main() -> None:
    DIST.mkdir(exist_ok=True)
    for old in DIST.glob("whyvec-*"):
        old.unlink()
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        root = Path(name) / "wheel"
        metadata = root / prepare_metadata_for_build_wheel(str(root))
        made = [
            pool.submit(make_tarball, Path(name), metadata.stem.split("-")[1]),
            pool.submit(make_wheel, root, metadata),
        ]
        for file in (job.result() for job in made):
            print(f"dist/{file.name}: {file.stat().st_size / 1e6:.0f} MB")


main()
