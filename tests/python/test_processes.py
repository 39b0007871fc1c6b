"""What the host process does must harm neither it nor the store: it forks, has few files, or cuts files short."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest
import whyvec as wv

PRELUDE = """
import os, signal, sys, warnings
from pathlib import Path
import numpy as np, pytest, whyvec
warnings.simplefilter("ignore", DeprecationWarning)
signal.alarm(100)
random = np.random.default_rng(0)

def put(store, name):
    store.add([{"id": name, "vector": random.normal(size=16)}])

def in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        work()
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def run(program):
    subprocess.run([sys.executable, "-c", PRELUDE + textwrap.dedent(program)], check=True)


@pytest.fixture(autouse=True)
def store(whyvec):
    wv.Store.build("s", np.random.default_rng(0).normal(size=(3000, 16)), concepts=32, active=4, rows=10_000)


def test_a_child_reads_and_its_writes_are_refused():
    run("""
        store = whyvec.Store.open("s", write=True)
        put(store, "before")
        queries = random.normal(size=(500, 16))
        expected = [result.ids for result in store.search_batch(queries)]

        def child():
            assert [result.ids for result in store.search_batch(queries)] == expected
            with pytest.raises(whyvec.BusyError, match="fork"):
                put(store, "child")
            with pytest.raises(whyvec.BusyError):
                whyvec.Store.open("s", write=True)
            with whyvec.Store.create("own", 16) as own:
                put(own, "mine")
            store.close()

        in_child(child)
        put(store, "after")
        os._exit(0)
    """)
    assert wv.Store.verify("s") == []
    assert [bool(wv.Store.open("s").get(name)) for name in ("before", "child", "after")] == [True, False, True]


def test_a_child_holds_no_lock_and_sees_later_writes():
    run("""
        store = whyvec.Store.open("s", write=True)
        put(store, "first")
        wait, go = os.pipe()
        if (child := os.fork()) == 0:
            os.read(wait, 1)
            assert store.refresh() and store.get("second")
            with whyvec.Store.open("s", write=True) as own:
                put(own, "third")
            sys.exit(0)
        store.close()
        with whyvec.Store.open("s", write=True) as again:
            put(again, "second")
        os.write(go, b".")
        assert os.waitpid(child, 0)[1] == 0
    """)
    assert wv.Store.verify("s") == []
    assert wv.Store.open("s").get("third")


def test_children_are_forked_while_threads_write_merge_and_search():
    run("""
        import threading
        store, busy = whyvec.Store.open("s", write=True), True
        vectors = random.normal(size=(150, 16))

        def repeat(work):
            while busy:
                work()

        search = lambda: store.search_batch(vectors, where="concept(3) AND id > '1'", reasons=2)
        threads = [threading.Thread(target=repeat, args=[work]) for work in (lambda: store.add(vectors), search)]
        [thread.start() for thread in threads]
        try:
            for _ in range(25):
                in_child(lambda: (search(), store.refresh(), search(), store.close()))
        finally:
            busy = False
        [thread.join() for thread in threads]
    """)
    assert wv.Store.verify("s") == []


def test_a_child_embeds_with_its_parents_model(gallery):
    run(f"""
        encoder = whyvec.Encoder.of(whyvec.Store.open("{gallery}/s.wv"), threads=2)
        embed = lambda: [*encoder.embed_photo("{gallery}/photos/7.png"), *encoder.embed_text("red")]
        expected = embed()
        for _ in range(3):
            in_child(lambda: np.testing.assert_allclose(embed(), expected, atol=1e-5))
            assert embed() == expected
    """)


def test_a_file_that_is_cut_short_is_an_error_and_no_signal():
    run("""
        store = whyvec.Store.open("s")
        store.search_id("1")
        for file in Path("s").glob("*/index/*.rows"):
            os.truncate(file, 100)
        with pytest.raises(whyvec.CorruptionError):
            store.search_id("2")

        np.save("v.npy", random.normal(size=(5000, 16)))
        items = whyvec.read_items("v.npy")
        next(items)
        os.truncate("v.npy", 1000)
        with pytest.raises(whyvec.InvalidInputError, match="cut short"):
            list(items)
    """)


def test_a_store_of_many_writes_needs_few_open_files():
    run("""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48))
        for i in range(120):
            with whyvec.Store.open("s", write=True) as store:
                put(store, f"new-{i}")
        readers = [whyvec.Store.open("s") for _ in range(60)]
        assert all(reader.info().items == 3120 for reader in readers)
    """)
