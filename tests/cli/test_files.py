import datetime
import json
import os
import shutil
import struct
import unicodedata
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

X = np.random.default_rng(0).integers(1, 100, size=(12, 5)).astype(np.float32)
IDS = [f"{i:03}é" for i in range(12)]
NUMBERS = [str(i) for i in range(12)]


def stored(whyvec, *arguments, **options):
    """Builds a store, and reads it back through an export."""
    shutil.rmtree("out", ignore_errors=True)
    whyvec("build", "s.wv", *arguments, "--overwrite", "--training-rows", 100, **options)
    warnings = whyvec.warnings
    whyvec("export", "s.wv", "out")
    whyvec.warnings = warnings
    return pq.read_table("out/items.parquet").to_pydict()


def safetensors(name, kind, array, shape=X.shape):
    header = json.dumps(
        {"__metadata__": {}, name: {"dtype": kind, "shape": shape, "data_offsets": [0, array.nbytes]}}
    ).encode()
    return struct.pack("<Q", len(header)) + header + array.tobytes()


def vecs(rows):
    return b"".join(struct.pack("<i", len(row)) + row.tobytes() for row in rows)


def table(kind):
    return pa.table({"ID": IDS, "emb": pa.array(X.astype(int).tolist(), kind)})


def arrow_stream(path):
    with pa.ipc.new_stream(path, table(pa.list_(pa.float32())).schema) as writer:
        writer.write_table(table(pa.list_(pa.float32())), max_chunksize=5)


def text(lines):
    return lambda path: path.write_text("".join(line + "\n" for line in lines))


def cells(row, separator=","):
    return separator.join(map(str, row))


ROWS = list(zip(IDS, X.tolist(), strict=True))
FORMATS = {
    **{
        f"{kind}.npy": (NUMBERS, lambda p, kind=kind: np.save(p, X.astype(kind)))
        for kind in ("f2", ">f4", "f8", ">f8", "i1", "u1", ">i2", "u4", "i8")
    },
    "fortran.npy": (NUMBERS, lambda p: np.save(p, np.asfortranarray(X))),
    "batches.npy": (NUMBERS, lambda p: np.save(p, X[:, None])),
    "plain.npz": (NUMBERS, lambda p: np.savez(p, X)),
    "packed.npz": (IDS, lambda p: np.savez_compressed(p, ids=IDS, embeddings=X)),
    "a.fvecs": (NUMBERS, lambda p: p.write_bytes(vecs(X))),
    "a.bvecs": (NUMBERS, lambda p: p.write_bytes(vecs(X.astype("u1")))),
    "f16.safetensors": (NUMBERS, lambda p: p.write_bytes(safetensors("x", "F16", X.astype("f2")))),
    "bf16.safetensors": (NUMBERS, lambda p: p.write_bytes(safetensors("x", "BF16", (X.view("u4") >> 16).astype("u2")))),
    "list.parquet": (IDS, lambda p: pq.write_table(table(pa.list_(pa.float64())), p, row_group_size=5)),
    "fixed.parquet": (IDS, lambda p: pq.write_table(table(pa.list_(pa.float32(), 5)), p, compression="zstd")),
    "wide.parquet": (IDS, lambda p: pq.write_table(pa.table({"id": IDS} | {str(i): X[:, i] for i in range(5)}), p)),
    "a.arrow": (IDS, lambda p: pa.feather.write_feather(table(pa.large_list(pa.int16())), p)),
    "stream.arrow": (IDS, arrow_stream),
    "a.jsonl": (IDS, text(json.dumps({"id": id, "embedding": row}) for id, row in ROWS)),
    "bare.jsonl": (NUMBERS, text(map(json.dumps, X.tolist()))),
    "array.json": (IDS, text([json.dumps([{"id": id, "vector": row} for id, row in ROWS], indent=1)])),
    "bare.csv": (NUMBERS, lambda p: np.savetxt(p, X, delimiter=",")),
    "bare.txt": (NUMBERS, lambda p: np.savetxt(p, X)),
    "glove.txt": (IDS, text(f"{id} {cells(row, ' ')}" for id, row in ROWS)),
    "frame.csv": (NUMBERS, text(["0,1,2,3,4", *map(cells, X)])),
    "wide.tsv": (IDS, text(["id\td0\td1\td2\td3\td4", *(f"{id}\t{cells(row, chr(9))}" for id, row in ROWS)])),
    "commas.csv": (IDS, text(["ID;a;b;c;d;e", *(f"{id};{cells(row, ';').replace('.', ',')}" for id, row in ROWS)])),
    "uint64.parquet": (IDS, lambda p: pq.write_table(table(pa.list_(pa.uint64())), p)),
    "lists.csv": (IDS, text(["id,v", *(f'{id},"{row}"' for id, row in ROWS)])),
    "numpy.csv": (IDS, text(["id,v", *(f"{id},{np.array(row)}" for id, row in ROWS)])),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_items(whyvec, name):
    ids, write = FORMATS[name]
    path = Path(name.replace(">", "big-"))
    write(path)
    assert stored(whyvec, path) == {"id": ids, "vector": X.tolist()}
    if path.suffix != ".bvecs":
        assert stored(whyvec, "-", stdin=path.read_bytes()) == {"id": ids, "vector": X.tolist()}
    if path.suffix not in (".csv", ".tsv", ".txt"):
        path.write_bytes(path.read_bytes()[:-11])
        assert path.name in whyvec.fails("build", "t.wv", path)
        assert not list(Path().glob("t.wv*"))


def test_shards_are_read_in_numeric_order(whyvec):
    os.mkdir("shards")
    for i, row in enumerate(X):
        np.save(f"shards/part-{i}.npy", row[None])
    Path("shards/meta.csv").write_text("id\n" + "\n".join(IDS))
    assert stored(whyvec, "shards", "--meta", "shards/meta.csv") == {"id": IDS, "vector": X.tolist()}


CLEAN = (
    "id,name,price,added,new,zip\n"
    '007,"Tee, ""long""",1234.5,2026-01-02,true,01234\n'
    "b,日本語,,2026-12-31,false,99999\n"
    "c,,7,,,\n"
)
META = {
    "name": ['Tee, "long"', "日本語", None],
    "price": [1234.5, None, 7],
    "added": ["2026-01-02", "2026-12-31", None],
    "new": [True, False, None],
    "zip": ["01234", "99999", None],
}
GERMAN = (
    "ID;name;price;added;new;zip\r\n"
    '007;"Tee, ""long""";1.234,50;02.01.2026;TRUE;01234\r\n'
    "b;日本語;;31.12.2026;FALSE;99999\r\n"
    "c;;7;;;\r\n"
)
SAVED = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "German": GERMAN,
    "Excel's hint": "sep=;\n" + GERMAN,
    "title": "Products, autumn\n\n" + CLEAN,
    "padded title": "Products;;;;;\n;;;;;\n" + GERMAN,
    "empty rows": CLEAN.replace("\nb", "\n\n,,,,,\nb") + "\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace("id,name", "id, name").replace(",2026", " , 2026").replace("\nb,", "\nb , "),
    "American": CLEAN.replace("2026-01-02", "1/2/26").replace("2026-12-31", "12/31/26").replace("1234.5", '"1,234.50"'),
    "British": CLEAN.replace("2026-01-02", "02/01/2026").replace("2026-12-31", "31/12/2026"),
    "month names": CLEAN.replace("2026-01-02", '"Jan 2, 2026"').replace("2026-12-31", "31-Dec-2026"),
    "missing marks": CLEAN.replace("語,,", "語,NA,").replace("7,,,", "7,NULL,#N/A,"),
}


@pytest.mark.parametrize("name", SAVED)
def test_metadata_as_people_save_it(whyvec, name):
    np.save("v.npy", X[:3])
    Path("m.csv").write_bytes(SAVED[name].encode())
    whyvec("build", "s.wv", "v.npy", "--meta", "m.csv")
    items = whyvec("search", "s.wv", "--where", "id IS NOT NULL")["items"]
    assert [item["id"] for item in items] == ["007", "b", "c"]
    assert [item["meta"] for item in items] == [
        {k: v[i] for k, v in META.items() if v[i] is not None} for i in range(3)
    ]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"id,day\na,01/02/2026\nb,03/04/2026\n", "line 2: 01/02/2026: does the day or the month come first"),
        (b"id;weight\na;1.234\nb;2\n", "line 2: 1.234: is that mark decimal"),
        (b"id,name\na,caf\xe9\nb,x\n", "line 2: this is not UTF-8"),
        ("id,name\na,x\nb,y\n".encode("utf-16"), "this is UTF-16"),
        (b"cat\ndog\n", "was taken for a header ('cat')"),
        (b'id,name\na,x\nb,"cut', "line 3: a quote is never closed"),
        (b"id,name\na,x\nb,y,z\n", "line 3: the line has 3 cells where 2"),
        (b"id,name\na,x\na,y\n", "line 3: the id 'a' has come before"),
        (b"id,name\na,x\n,y\n", "line 3: 'id' is empty"),
        (b"id,name,Name\na,x,x\nb,y,y\n", "two columns are named"),
        (b"id\na\n", "has only 1 rows"),
        (b"id\na\nb\nc\n", "3 rows for 2 vectors"),
        (b"", "empty"),
    ],
)
def test_unclear_metadata_is_refused_with_its_cause(whyvec, contents, message):
    np.save("v.npy", X[:2])
    Path("m.csv").write_bytes(contents)
    assert message in whyvec.fails("build", "s.wv", "v.npy", "--meta", "m.csv")
    assert not list(Path().glob("s.wv*"))


def test_options_settle_what_is_unclear(whyvec):
    np.save("v.npy", X[:1])
    Path("m.csv").write_text("sku;day;weight\na;01/02/2026 2:30 PM;1.234\n")
    items = stored(whyvec, "v.npy", "--meta", "m.csv", "--dates", "dmy", "--decimal", "comma", "--id-column", "SKU")
    assert (items["id"], items["day"], items["weight"]) == (["a"], ["2026-02-01T14:30:00"], [1234])


def test_nothing_is_dropped_or_retyped_in_silence(whyvec):
    pq.write_table(table(pa.list_(pa.float32())).append_column("photo", pa.array([b"x"] * 12)), "v.parquet")
    Path("m.csv").write_text(f"id,price\n{IDS[2]},1\nstranger,2\n{IDS[0]},3\n{IDS[1]},ask\n")
    assert stored(whyvec, "v.parquet", "--meta", "m.csv")["price"][:4] == ["3", "ask", "1", None]
    for warning in ("'photo' is left out", "no row for 9 of the vectors", "such as 'stranger'", "line 5 has 'ask'"):
        assert warning in whyvec.warnings
    Path("m.csv").write_text("id,price\n0,1\n")
    assert "none of its ids" in whyvec.fails("build", "t.wv", "v.parquet", "--meta", "m.csv")


def test_parquet_types(whyvec):
    np.save("v.npy", X[:1])
    columns = {
        "id": pa.array([2**64 - 1], pa.uint64()),
        "price": pa.array([19.99], pa.float32()),
        "cost": [Decimal("1.50")],
        "gap": [float("nan")],
        "day": [datetime.date(2026, 1, 2)],
        "at": pa.array([datetime.datetime(2026, 1, 2, 3, 4, tzinfo=datetime.UTC)], pa.timestamp("ms", "UTC")),
        "kind": pa.array(["a"]).dictionary_encode(),
        "sizes": [["S", "M"]],
        "maker": [{"name": "x"}],
    }
    pq.write_table(pa.table(columns), "m.parquet")
    whyvec("build", "s.wv", "v.npy", "--meta", "m.parquet")
    where = "price = 19.99 AND cost = 1.5 AND day = '2026-01-02' AND at = '2026-01-02T03:04'"
    where += " AND kind = 'a' AND sizes CONTAINS 'M' AND maker.name = 'x'"
    (item,) = whyvec("search", "s.wv", "--where", where)["items"]
    assert item["id"] == str(2**64 - 1)
    assert "gap" not in item["meta"]


def npy_header(shape):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.npy", npy_header((10**12, 384)), "cut short"),
        ("a.npy", npy_header((2**62, 2**62)), "cut short"),
        ("a.npy", npy_header((10**15, 0)), "1 to 16384 dimensions"),
        ("a.npy", npy_header((1, 16385)) + bytes(4 * 16385), "1 to 16384 dimensions"),
        (
            "a.npy",
            npy_header((2, 1)) + np.float32([1, np.nan]).tobytes(),
            "a.npy, row 1: column 0 of the vector is nan",
        ),
        ("a.fvecs", struct.pack("<i", 2**31 - 1), "1 to 16384 dimensions"),
        ("a.fvecs", vecs([X[0], X[1, :4], X[2]]), "row 1: the vector has 4 dimensions where 5"),
        ("a.safetensors", struct.pack("<Q", 2**60) + b"{}", "cut short"),
        ("a.safetensors", safetensors("x", "F32", X, (10**12, 5)), "cut short"),
        ("a.jsonl", b'{"v": [1.5, 2]}\n{"v": [1]}\n', "line 2: the vector has 1 dimensions"),
        ("a.jsonl", b'{"u": [1.5], "v": [2.5]}\n', "--vector-column"),
        ("a.jsonl", b'{"v": [1.5, NaN]}\n', "no NaN"),
        ("a.csv", b"," * 10**6, "more cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_vectors_are_refused_under_a_memory_cap(whyvec, name, contents, message):
    Path(name).write_bytes(contents)
    assert message in whyvec.fails("build", "s.wv", name)


@pytest.mark.parametrize(("name", "shape"), [("clip-float16.npy", (1000, 512)), ("sift-queries.fvecs", (100, 128))])
def test_files_that_others_saved(whyvec, name, shape):
    path = Path(__file__).parents[3] / "shared/data/formats" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside the checkout")
    expected = (
        np.load(path) if path.suffix == ".npy" else np.fromfile(path, np.float32).reshape(-1, shape[1] + 1)[:, 1:]
    )
    assert np.array_equal(stored(whyvec, path)["vector"], expected.reshape(shape))


def test_one_column_does_not_decide_how_another_is_read(whyvec):
    np.save("v.npy", X[:1])
    Path("m.csv").write_text("id,ip,weight,cost\na,192.168.100.200,1.250,$12.5\n")
    items = stored(whyvec, "v.npy", "--meta", "m.csv")
    assert (items["ip"], items["weight"]) == (["192.168.100.200"], [1.25])
    assert "'cost' is read as text" in whyvec.warnings
    Path("m.csv").write_text('id,sizes,weight\na,"38,40",1.250\n')
    assert "--decimal" in whyvec.fails("build", "t.wv", "v.npy", "--meta", "m.csv")


def test_later_files_keep_to_the_types_that_fields_have(whyvec):
    np.save("v.npy", X[:2])
    Path("m.csv").write_text("id,zip,price,day\na,02134,1,2026-01-05\nb,10001,2,2026-01-06\n")
    whyvec("build", "s.wv", "v.npy", "--meta", "m.csv")
    whyvec("update", "s.wv", "-", stdin=b"id,ZIP,price,day\na,90210,N/A,31.12.2026\n")
    assert whyvec("get", "s.wv", "a")["meta"] == {"zip": "90210", "day": "2026-12-31"}
    assert whyvec("search", "s.wv", "--where", "day >= '2026-02'")["matches"] == 1
    assert whyvec("search", "s.wv", "--where", "day >= '2026/02/01'")["matches"] == 1
    for day in ("01/01/2027", "2026-1-1"):
        assert "holds dates" in whyvec.fails("search", "s.wv", "--where", f"day >= '{day}'", status=2)
    whyvec("update", "s.wv", "-", stdin=b"id,price\na,ask\n")
    assert "'price' now holds values of several types" in whyvec.warnings


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_csv("x"),
        lambda frame: frame.to_csv("x", header=False),
        lambda frame: frame.to_csv("x", index_label="row"),
        lambda frame: frame.set_axis(range(50, 14, -3)).to_csv("x"),
        lambda frame: frame.set_axis(range(50, 14, -3)).reset_index().to_csv("x", index=False),
        lambda frame: frame.set_axis(IDS).to_csv("x"),
        lambda frame: frame.reset_index(names="Unnamed: 0").to_csv("x"),
        lambda frame: frame.set_axis(list(range(50, 14, -3))).to_parquet("x", index=True),
    ],
)
def test_an_index_column_is_no_dimension(whyvec, save):
    save(pd.DataFrame(X, columns=list("abcde")))
    assert stored(whyvec, "x")["vector"] == X.tolist()


def test_hive_partitions_are_fields_of_vectors_and_of_metadata(whyvec):
    fields = {"year": [2025, 2026] * 6, "shop": ["a/b c", "7", None] * 4}
    pq.write_to_dataset(pa.table({"id": IDS, "vector": list(X), **fields}), "both", list(fields))
    pq.write_to_dataset(pa.table({"id": IDS, **fields}), "meta", list(fields))
    np.savez("v.npz", ids=IDS, vectors=X)
    for arguments in (["both"], ["v.npz", "--meta", "meta"]):
        items = pd.DataFrame(stored(whyvec, *arguments), dtype=object).sort_values("id").to_dict("list")
        assert items == {"id": IDS, "vector": X.tolist(), **fields}


def test_unsigned_integers_are_one_type_of_number(whyvec):
    hashes = [0, 5, 2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1]
    np.save("v.npy", X[:6])
    pq.write_table(pa.table({"hash": pa.array(hashes, pa.uint64())}), "m.parquet")
    Path("m.csv").write_text("hash\n" + "\n".join(map(str, hashes)))
    Path("m.jsonl").write_text("\n".join(json.dumps({"hash": one}) for one in hashes))
    for name in ("m.parquet", "m.csv", "m.jsonl"):
        assert stored(whyvec, "v.npy", "--meta", name)["hash"] == hashes
        for i, one in enumerate(hashes):
            assert [whyvec("search", "s.wv", "--where", f"hash {op} {one}")["matches"] for op in "<="] == [i, 1]


@pytest.mark.parametrize(
    ("cells", "expected", "warning"),
    [
        ("12E45 10432 77310", ["12E45", "10432", "77310"], "12E45"),
        ("1e3 1.5E3 2E+3", [1000, 1500, 2000], ""),
        ("1.9 1.10 2.0", ["1.9", "1.10", "2.0"], "versions"),
        ("9.5 12.50 3.99", [9.5, 12.5, 3.99], ""),
        ("1.90 1.10 2.00", [1.9, 1.1, 2], ""),
        ("9.5 12.50 3", [9.5, 12.5, 3], ""),
        ("12/31/26 1/2/99 1/3/26", ["2026-12-31", "1999-01-02", "2026-01-03"], "century"),
        ("12/31/55 1/2/99 1/3/26", ["12/31/55", "1/2/99", "1/3/26"], "12/31/55"),
    ],
)
def test_what_was_written_comes_back_or_a_warning_names_the_doubt(whyvec, cells, expected, warning):
    np.save("v.npy", X[:3])
    Path("m.csv").write_text("part\n" + cells.replace(" ", "\n"))
    whyvec("build", "s.wv", "v.npy", "--meta", "m.csv")
    assert warning in whyvec.warnings if warning else not whyvec.warnings
    assert [whyvec("get", "s.wv", row)["meta"]["part"] for row in range(3)] == expected


def test_numbers_that_look_like_versions_stay_numbers_where_that_is_known(whyvec):
    Path("x.csv").write_text("id,d0,d1,price\na,0.5,1.10,9.5\nb,0.10,2.5,12.20\n")
    items = stored(whyvec, "x.csv", "--decimal", "point")
    assert items["price"] == [9.5, 12.2]
    whyvec("add", "s.wv", "x.csv")
    assert (whyvec.warnings, whyvec("get", "s.wv", "b")["meta"]) == ("", {"price": 12.2})
    assert stored(whyvec, "x.csv")["vector"] == items["vector"]


def test_old_parquet_times_and_pandas_periods(whyvec):
    np.save("v.npy", X[:2])
    times = pa.array([datetime.datetime(1500, 1, 2), datetime.datetime(9999, 12, 31)], pa.timestamp("us"))
    pq.write_table(pa.table({"at": times}), "m.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert [time[:10] for time in stored(whyvec, "v.npy", "--meta", "m.parquet")["at"]] == ["1500-01-02", "9999-12-31"]
    pd.DataFrame({"month": pd.period_range("2026-01", periods=2, freq="M"), "n": [1, 2]}).to_parquet("m.parquet")
    assert stored(whyvec, "v.npy", "--meta", "m.parquet").keys() == {"id", "vector", "n"}
    assert "'month' is left out" in whyvec.warnings


@pytest.mark.parametrize(("ours", "theirs"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_ids_join_in_either_unicode_form(whyvec, ours, theirs):
    ids = [unicodedata.normalize(ours, id) for id in IDS]
    np.savez("v.npz", ids=ids, vectors=X)
    Path("m.csv").write_text(
        unicodedata.normalize(theirs, "id,n\n" + "\n".join(f"{id},{i}" for i, id in enumerate(IDS)))
    )
    assert stored(whyvec, "v.npz", "--meta", "m.csv") == {"id": ids, "vector": X.tolist(), "n": list(range(12))}


def test_linked_folders_are_read_once_and_other_systems_waste_is_not(whyvec):
    for i, folder in enumerate(["all/a", "disk", "all/@eaDir/x", "all/#recycle", "all/a/__MACOSX", "beside"]):
        os.makedirs(folder)
        np.save(f"{folder}/v.npy", X[i : i + 1])
    for link, target in {"all/b": "../disk", "all/0-again": "a", "all/a/loop": "..", "all/up": ".."}.items():
        os.symlink(target, link)
    assert stored(whyvec, "all")["vector"] == X[:2].tolist()


def test_a_folder_that_cannot_be_read_is_counted(whyvec):
    os.makedirs("all/locked")
    np.save("all/v.npy", X)
    os.chmod("all/locked", 0)
    if os.geteuid() == 0:
        whyvec.prefix = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    assert whyvec("build", "s.wv", "all")["items"] == 12
    assert "1 of the folders below all cannot be read" in whyvec.warnings


def test_a_table_in_a_text_file_is_not_embedded_whole(whyvec):
    Path("t.txt").write_text("d1\ta red dress\nd2\ta blue shirt\n")
    assert "each line holds a tab" in whyvec.fails("build", "s.wv", "t.txt")
