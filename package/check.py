"""Builds and searches a store outside the checkout with each way to get whyvec."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1].absolute()
ENVIRONMENT = Path(sys.prefix)
BARE = {"PATH": "/usr/local/bin:/usr/bin:/bin"}
# What activating the environment sets, as far as a build needs it.
TOOLS = os.environ | {
    "CC": str(next(ENVIRONMENT.glob("bin/*-conda-linux-gnu-gcc"))),
    "CXX": str(next(ENVIRONMENT.glob("bin/*-conda-linux-gnu-g++"))),
    "CMAKE_PREFIX_PATH": str(ENVIRONMENT),
    "CMAKE_GENERATOR": "Ninja",
    "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count()),
}
SEARCH = """
import numpy
vectors = numpy.load("vectors.npy")
whyvec.Store.build("python.wv", vectors, overwrite=True)
hit = whyvec.Store.open("python.wv").search(vectors[7], reasons=1)[0]
assert hit.id == "7" and hit.reasons, hit
"""
BESIDE = """
import pyarrow
table = pyarrow.table({"id": [str(i) for i in range(len(vectors))], "vector": list(vectors)})
assert whyvec.Store.build("python.wv", table, overwrite=True).items == len(vectors)
whyvec.export_store(whyvec.Store.open("python.wv"), tempfile.mkdtemp(dir=".") + "/export")
index = faiss.IndexHNSWFlat(vectors.shape[1], 16)
index.add(vectors)
assert index.search(vectors[7:8], 1)[1] == 7
weights = torch.tensor(vectors, requires_grad=True)
(weights @ weights.T).sum().backward()
assert whyvec.Store.open("python.wv").search_batch(weights, k=1)[9].ids == ["9"]
"""


def run(*command: object, env: dict[str, str] = BARE) -> str:
    done = subprocess.run([str(word) for word in command], env=env, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(
            f"{' '.join(map(str, command))[:300]} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
        )
    return done.stdout


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise SystemExit(problem)


def check_command_line(program: Path) -> None:
    run(program, "build", "cli.wv", "vectors.npy", "--overwrite")
    found = run(program, "search", "cli.wv", "--vectors", "vectors.npy", "--json").splitlines()[7]
    require(json.loads(found)["hits"][0]["id"] == "7", f"{program} finds {found}")


def check_self_contained(*programs: Path) -> None:
    require(str(ROOT) not in run("ldd", *programs), "a library comes from the checkout")


def check_backend(*options: str, env: dict[str, str]) -> None:
    run(
        ENVIRONMENT / "bin/cmake",
        "-S",
        shutil.copytree(ROOT / "examples/backend", "backend"),
        "-B",
        "made",
        *options,
        env=env,
    )
    run(ENVIRONMENT / "bin/cmake", "--build", "made", env=env)
    require("shirt-0" in run("made/backend", "backend.wv"), "the example does not find its item")


def tarball() -> None:
    run("tar", "-xf", next(ROOT.glob("dist/whyvec-*.tar.gz")))
    prefix = next(Path().glob("whyvec-*")).rename("moved").absolute()
    check_self_contained(prefix / "bin/whyvec", *prefix.glob("lib/*.so"))
    check_command_line(prefix / "bin/whyvec")
    # The system's compiler cannot see the environment's libraries, so it makes the better check if it is new enough.
    system = all(shutil.which(tool, path=BARE["PATH"]) for tool in ("c++", "make"))
    system = system and int(run("c++", "-dumpversion").split(".")[0]) >= 16
    check_backend(f"-DCMAKE_PREFIX_PATH={prefix}", env=BARE if system else TOOLS)


def wheel() -> None:
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", "--no-compile", next(ROOT.glob("dist/whyvec-*.whl")), env=dict(os.environ))
    check_self_contained(*Path("venv").glob("lib/*/site-packages/whyvec/*.so"))
    check_command_line(Path("venv/bin/whyvec"))
    run("venv/bin/python", "-c", "import whyvec" + SEARCH)
    others = next(ROOT.glob(".cache/tests-env/lib/*/site-packages"))
    (next(Path("venv").glob("lib/*/site-packages")) / "others.pth").write_text(str(others))
    for order in ("whyvec, torch, faiss", "torch, faiss, whyvec", "faiss, whyvec, torch"):
        run("venv/bin/python", "-c", f"import tempfile, {order}" + SEARCH + BESIDE)


def pip_git() -> None:
    run(sys.executable, "-m", "venv", "venv")
    run("venv/bin/pip", "install", f"git+file://{ROOT}", env=TOOLS)
    check_command_line(Path("venv/bin/whyvec"))
    run("venv/bin/python", "-c", "import whyvec" + SEARCH)


def fetch_content() -> None:
    """With the manual's own lines in place of the example's find_package."""
    lines = re.findall(r"```cmake\n(include\(FetchContent.*?)```", (ROOT / "docs/install.md").read_text(), re.S)[0]
    lines = lines.replace("GIT_TAG main", "GIT_TAG " + run("git", "-C", ROOT, "rev-parse", "HEAD").strip())
    Path("fetch.cmake").write_text(lines.split("target_link")[0])
    options = [f"-DWHYVEC_URL=file://{ROOT}", f"-DCMAKE_PROJECT_backend_INCLUDE={Path('fetch.cmake').absolute()}"]
    check_backend(*options, "-DCMAKE_BUILD_TYPE=Release", env=TOOLS)


WAYS = {"tarball": tarball, "wheel": wheel, "pip-git": pip_git, "fetch-content": fetch_content}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev check-package", description=__doc__)
    parser.add_argument(
        "ways", nargs="*", choices=[*WAYS, []], help="default: all; the last two compile the last commit"
    )
    for way in parser.parse_args().ways or WAYS:
        with tempfile.TemporaryDirectory() as scratch:
            os.chdir(scratch)
            np.save("vectors.npy", np.random.default_rng(0).normal(size=(600, 24)).astype(np.float32))
            WAYS[way]()
        print(f"{way}: ok", flush=True)


main()
