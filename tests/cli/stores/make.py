"""Writes format-N.tar.xz: a store with every kind of record, and its answers.

Run it in this folder with the release that introduced the format, whose program WHYVEC names and whose Python package
is on the path. An archive never changes afterwards.
"""

import json
import os
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import whyvec

TIMES = ["2026-03-01T10:00:00Z", "2026-03-01T12:00:00+02:00", "2026-03-01T05:00:00-05:00", "2026-03-01T11:00:00+02:00"]
QUESTIONS = [
    ["get", "n1"],
    ["get", "n3"],
    ["get", "late-0"],
    ["get", "last"],
    ["search", "--where", "id IS NOT NULL", "-k", 1000],
    ["search", "--id", "n1", "--exact"],
    ["search", "--id", "n2", "--exact", "--where", "concept('first') OR price < 20", "--boost", "mine=2"],
    *(
        ["search", "--where", where, "-k", 1000]
        for where in (
            "concept('kind-1')",
            "concept('mine')",
            "concept('one')",
            "concept('tag:odd')",
            "near(48, 2, 30)",
            "sizes CONTAINS 'M' AND sale",
        )
    ),
    ["explain", "n1", "late-0"],
    ["explain", "--group", "kind = 'kind-2'"],
    ["exemplars", "n1", "n2", "--exact"],
    ["exemplars", "n1", "n2", "--exact", "--where", "id IN ('n8', 'late-1')"],
    ["concepts", "kind-1"],
    ["concepts", "first"],
    ["geo", "at", 48.2, 2.2],
    ["geo", "search", 48.2, 2.2, "--exact"],
    ["geo", "locate", "--id", "n4", "--exact"],
]
INFO = ("items", "dimensions", "metric", "concepts", "pairs", "own_pairs", "dictionary", "located", "given_spaces")


def items(names, random):
    centres = np.random.default_rng(1).normal(size=(4, 12))
    return [
        {
            "id": name,
            "vector": 2 * centres[i % 4] + random.normal(size=12),
            "kind": f"kind-{i % 4}",
            "price": i / 2,
            "sale": i % 3 == 0,
            "sizes": ["S", "M"][: i % 3],
            "at": TIMES[i % 4],
            "lat": round(48 + i % 2 + random.uniform(0, 0.4), 4),
            "lon": round(2 + i // 2 % 2 + random.uniform(0, 0.4), 4),
        }
        for i, name in enumerate(names)
    ]


def write_store():
    random = np.random.default_rng(0)
    names = [f"n{i}" for i in range(240)]
    whyvec.Store.build("live", items(names, random), concepts=32, active=4, queries=random.normal(size=(50, 12)))
    with whyvec.Store.open("live", write=True) as store:
        store.learn_names(values=["kind"])
        store.name([whyvec.ConceptName(0, "first", threshold=0.05)])
        store.define("mine", where="kind = 'kind-0'")
        store.define("one", examples=["n9"])
        odd = {name: [whyvec.GivenCode("tag", 1, [1], [0.5])] for name in names[1:40:2]}
        store.give([whyvec.GivenSpace("tag", 1, 2, names=[whyvec.ConceptName(1, "odd")])], odd)
        store.fit_geo(values=["kind"], steps=60)
        store.add(items(["late-0", "late-1", "late-2"], random))
        store.write(whyvec.Batch().update("n3", {"price": 99, "sale": None}).remove("n7").pair("n8", "late-1"))
        store.add(items(["last"], random))
        shutil.copytree("live", "store.wv")  # As a killed writer leaves it: the last writes are only in the log.


def ask(*arguments):
    place = 2 if arguments[0] == "geo" else 1
    line = [*map(str, arguments[:place]), "store.wv", *map(str, arguments[place:])]
    output = subprocess.check_output([os.environ["WHYVEC"], "--json", *line], text=True)
    if '"reasons"' in output:  # As the test asks, since the remainder depends on which reasons are left out.
        output = subprocess.check_output([os.environ["WHYVEC"], "--json", *line, "--reasons", "1000"], text=True)
    return line, [json.loads(answer) for answer in output.splitlines()]


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


folder = Path.cwd()
with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
    write_store()
    line, (info,) = ask("info")
    answers = [(line, [{key: info[key] for key in INFO}]), *(ask(*question) for question in QUESTIONS)]
    Path("answers.jsonl").write_text("".join(json.dumps(answer) + "\n" for answer in answers))
    with tarfile.open(folder / f"format-{Path('store.wv/WHYVEC').read_text().split()[1]}.tar.xz", "w:xz") as tar:
        for name in ("store.wv", "answers.jsonl"):
            tar.add(name, filter=anonymous)
