"""Runs every snippet of the README and the manual. A block without a language is a picture of output or of a format."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shop
import whyvec as wv

from bench.served import served

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ["WHYVEC"])
BLOCKS = [
    (page.name, language, text)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M)
]
CPP_PRELUDE = """
#include <iostream>
#include <numeric>
const std::vector<float> query(24, 1), queries(48, 1), embedding = query, a = query, b = query;
const std::vector<std::string> filters = {"price < 9", ""};
const std::vector<whyvec::Item> items = {{"shirt-17", {1, 0}, {{"price", 19.5}}}, {"hat", {0, 1}, {}}};
double my_score(std::span<const double> x, std::span<const double> y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}
"""


def blocks(*languages):
    return [
        pytest.param(page, text, id=f"{page}-{i}")
        for i, (page, language, text) in enumerate(BLOCKS)
        if language in languages
    ]


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("shop")):
        shop.make()
        return Path.cwd()


@pytest.fixture
def files(original, whyvec, request):
    shutil.copytree(original, ".", dirs_exist_ok=True)
    Path("manual").mkdir()
    for page in ("operation.md", "ray.md"):
        shutil.copy(ROOT / "docs" / page, "manual")
    if "methods.md" in request.node.name:
        shutil.copytree(request.getfixturevalue("disc_store") / "s.wv", "discs.wv")
        shop.add_anchors()


def run_line(line):
    words = shlex.split(line, comments=True)
    if words[0] in ("./dev", "python3"):
        # These build, fetch or measure for minutes. CI runs most, and here they must at least exist.
        listed = subprocess.check_output([ROOT / "dev", "help"], text=True)
        assert re.search(rf"^  {words[1]} ", listed, re.M) or (ROOT / words[1].replace("dist", "bench")).exists()
        return
    assert words[0] == "whyvec"
    if words[1] == "serve":
        with served(PROGRAM, *re.sub(r" --port \d+", "", shlex.join(words[2:])).split()) as server:
            assert server("info")["items"] > 0
        return
    if words[1] in ("build", "create") and "--overwrite" not in words:
        shutil.rmtree(words[2], ignore_errors=True)
    if "photos/" in words:  # The published models are slow, and have tests of their own.
        words = [re.sub("^(google|facebook)/.*", "clip", word) for word in words]
        words += ["--model", "clip"] * (words[1] == "build" and "--model" not in words)
    if "--geoclip" in words:
        shop.fetch.fetch("geoclip", Path("geoclip"))
    if "--meta" in words and "photos/" in words:
        shutil.copy("photos.csv", "items.csv")
    done = subprocess.run([PROGRAM, *words[1:]], capture_output=True, text=True, check=False)
    assert done.returncode == 0 or ("cuda" in words and re.search("CUDA|GPU|NVIDIA", done.stderr)), (
        f"{line}\n{done.stderr}"
    )


def test_each_language_is_run():
    # package/check.py runs install.md's CMake, and test_walkthroughs.py the blocks of bash.
    assert {language for _, language, _ in BLOCKS} <= {
        "",
        "sh",
        "bash",
        "console",
        "json",
        "cpp",
        "python",
        "sql",
        "cmake",
    }
    assert {page for page, language, _ in BLOCKS if language in ("cmake", "sql")} == {"install.md", "pgvector.md"}


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(("page", "text"), blocks("sh", "console"))
def test_commands(page, text):
    if text.startswith("$"):
        for name in ("nouns.npy", "nouns.csv"):
            if not (ROOT / ".cache/demo" / name).exists():
                pytest.skip("the WordNet embeddings are absent")
            Path(name).symlink_to(ROOT / ".cache/demo" / name)
        text = "\n".join(re.findall(r"^\$ (.*)", text, re.M))
    for line in text.splitlines():
        run_line(line)


@pytest.mark.usefixtures("files")
def test_filters_and_changes(whyvec):
    for page, language, text in BLOCKS:
        if language == "json":
            assert whyvec("update", "tiny.wv", "-", stdin=text.encode())["changes"] == len(text.splitlines())
        elif page == "filters.md" and not text.startswith("whyvec"):
            for line in text.splitlines():
                assert whyvec("search", "shop.wv", "--where", line)["matches"] > 0


def run_python(page):
    vectors = np.load("vectors.npy")
    names = {"vectors": vectors, "query": vectors[0], "frame": pd.read_parquet("frame.parquet")}
    if page == "frameworks.md":
        from langchain_core.embeddings import DeterministicFakeEmbedding
        from llama_index.core import MockEmbedding

        names |= {"embeddings": DeterministicFakeEmbedding(size=8), "embed_model": MockEmbedding(8), "texts": ["red"]}
    for other, language, text in BLOCKS:
        if other == page and language == "python":
            exec(text, names)
        elif other == page and language == "sh" and page not in ("README.md", "methods.md"):
            run_line(text.splitlines()[-1])
    return names


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "page", sorted({page for page, language, _ in BLOCKS if language == "python"} - {"pgvector.md"})
)
def test_python(page, request):
    if page == "ray.md":
        request.getfixturevalue("cluster")
    names = run_python(page)
    if page == "lancedb.md":
        check_recipe(page, names, lambda sql: names["table"].count_rows(sql))


@pytest.mark.usefixtures("files")
def test_pgvector(postgres):
    def psql(script):
        return subprocess.check_output([postgres, "-qtA", "-v", "ON_ERROR_STOP=1"], input=script, text=True)

    psql("CREATE EXTENSION vector; CREATE TABLE items (id text, embedding vector(24));\n\\copy items FROM 'rows.tsv'")
    wv.export_concepts(wv.Store.open("shop.wv"), "for-postgres", codes="pgvector")
    psql(next(text for _, language, text in BLOCKS if language == "sql"))
    shutil.rmtree("for-postgres")
    names = run_python("pgvector.md")
    check_recipe(
        "pgvector.md", names, lambda sql: int(psql(f"SELECT count(*) FROM items JOIN codes USING (id) WHERE {sql}"))
    )
    assert {'o"dd,\\{', "stripes"} <= set(psql("SELECT DISTINCT unnest(names) FROM codes").splitlines())


def check_recipe(page, names, count):
    store = wv.Store.open("shop.wv")
    assert names["result"].ids == store.search(names["query"], where="concept('stripes')", exact=True).ids
    for ours, theirs in re.findall(r"^\| `(.*?)` \| `(.*?)` \|", (ROOT / "docs" / page).read_text(), re.M):
        assert count(theirs) == store.list(where=ours).matches > 0


def test_cpp(original, whyvec):
    snippets = [text for _, language, text in BLOCKS if language == "cpp"]
    includes = "".join(re.findall(r"^#include.*\n", "".join(snippets), re.M))
    cases = "".join(f"case {i}: {{ {re.sub(r'#include.*', '', text)} }} break;\n" for i, text in enumerate(snippets))
    catch = "catch (const whyvec::Error& e) { std::cerr << e.what(); return e.code() != whyvec::ErrorCode::kDevice; }"
    Path("all.cc").write_text(
        f"{includes}{CPP_PRELUDE}int main(int, char** v) try {{ switch (std::stoi(v[1])) {{ {cases} }} }} {catch}"
    )
    libraries, tools = PROGRAM.parents[1] / "lib", Path(sys.base_prefix)
    flags = [
        "-std=c++23",
        f"-I{ROOT}/include",
        f"-L{libraries}",
        f"-Wl,-rpath,{libraries}:{tools}/lib",
        "-Wl,--allow-shlib-undefined",
    ]
    subprocess.run(
        [next(tools.glob("bin/*-gnu-g++")), "all.cc", *flags, "-lwhyvec_media", "-lwhyvec_files", "-lwhyvec"],
        check=True,
    )
    for i, text in enumerate(snippets):
        folder = shutil.copytree(
            original, str(i), ignore=shutil.ignore_patterns("shop.wv") if 'build("shop.wv"' in text else None
        )
        done = subprocess.run(
            [Path("a.out").absolute(), str(i)], cwd=folder, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, text + done.stderr
