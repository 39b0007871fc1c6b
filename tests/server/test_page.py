"""Drives each view of the explorer in Chromium."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gallery import MARKUP, ODD_ID
from playwright.sync_api import expect

DEMO = Path(__file__).parents[2] / ".cache/demo"


def settled(page, address):
    """Returns the words of the view's command, as a shell reads them."""
    expect(page).to_have_url(re.compile(address))
    page.wait_for_function("() => document.querySelector('main').dataset.shown === location.hash")
    assert page.locator("main img[src=x], main [role=alert]").count() == 0
    line = page.locator("#command").inner_text()
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {line}"], text=True).splitlines()
    assert words == shlex.split(line) or not line
    return words[1:]


def type_in(page, name, text):
    page.locator(f"[name={name}]").fill(text)
    page.keyboard.press("Enter")


def shown_ids(page):
    return page.locator(".grid .face b").all_inner_texts()


def test_searching_and_steering(page, serve, whyvec, gallery):
    page.goto(serve().url)
    assert [item["id"] for item in whyvec(*settled(page, "/$"))["items"]] == shown_ids(page)
    page.get_by_role("link", name=ODD_ID).click()
    settled(page, "id=")
    for action in ("Exclude", "Boost", "Require"):
        before = page.url
        page.locator(".grid button.reason").first.press("Enter")
        page.get_by_role("button", name=action, exact=True).press("Enter")
        assert [hit["id"] for hit in whyvec(*settled(page, f"{action.lower()}="))["hits"]] == shown_ids(page)
        page.go_back()
        settled(page, re.escape(before) + "$")
    page.keyboard.press("/")
    page.keyboard.press("Control+a")
    page.keyboard.type("a red dress\n")
    assert [hit["id"] for hit in whyvec(*settled(page, "text=a"))["hits"]] == shown_ids(page)
    page.locator("[type=file]").set_input_files(gallery / "photos/9.png")
    settled(page, "photo=9.png")
    page.reload()
    settled(page, "photo=9.png")
    assert shown_ids(page)[0] == "9.png"
    page.wait_for_function("() => [...document.images].every((image) => image.naturalWidth > 0)")
    page.get_by_role("link", name="Why?").first.click()
    expect(page.get_by_text("It ranks 1 of")).to_be_visible()


def test_a_pair(page, serve, whyvec):
    page.goto(serve().url + "#/search?id=3.png")
    page.get_by_role("link", name="Why?").first.click()
    score = whyvec(*settled(page, "#/pair"))["score"]
    expect(page.get_by_role("heading", name=f"Score {score:.3f}")).to_be_visible()
    page.wait_for_function("() => document.querySelector('img.picture')?.naturalWidth > 600")
    assert page.get_by_text("agreement").count() > 3


def test_browsing_and_renaming_concepts(page, serve, whyvec):
    page.goto(serve("--write").url + "#/concepts")
    page.get_by_role("link", name=f"{MARKUP} (").first.click()
    detail = whyvec(*settled(page, "name="))
    expect(page.locator("h1")).to_have_text(MARKUP)
    assert shown_ids(page) == [item["id"] for item in detail["strongest"]]
    assert page.locator(".histogram rect").count() == len(detail["histogram"])
    type_in(page, "name", "</h1>dots")
    expect(page.locator("h1")).to_have_text("</h1>dots")
    assert whyvec("concepts", "s.wv", "</h1>dots")["concept"] == detail["concept"]


def test_groups(page, serve, whyvec):
    page.goto(serve().url + "#/group")
    page.locator("[name=against]").fill("n >= 200")
    type_in(page, "group", "n < 50")
    assert whyvec(*settled(page, "against="))["other_items"] == 40
    expect(page.get_by_text("What sets them apart from the other 40")).to_be_visible()
    assert (page.locator(".plane a").count(), page.locator(".plane .other").count()) == (90, 40)


def test_the_world(page, serve, whyvec, gallery):
    page.goto(serve().url + "#/world")
    page.locator("canvas").click()
    assert [hit["id"] for hit in whyvec(*settled(page, "lat="))["hits"]] == shown_ids(page)
    plain = page.locator("canvas").screenshot()
    page.get_by_label("Where a concept lives").select_option(MARKUP)
    settled(page, "concept=")
    assert page.locator("canvas").screenshot() != plain
    shutil.copy(gallery / "photos/9.png", ".")
    page.locator("[type=file]").set_input_files("9.png")
    first = whyvec(*settled(page, "photo="))["places"][0]
    expect(page.get_by_text(f"{first['lat']:.2f}, {first['lon']:.2f}")).to_be_visible()


def test_a_narrow_window(page, serve):
    page.set_viewport_size({"width": 360, "height": 700})
    url = serve().url
    for view in (
        "search?id=3.png",
        "pair?a=3.png&b=4.png",
        "concepts",
        "concepts?name=3",
        "group?group=n>9",
        "world?lat=40&lon=3",
    ):
        page.goto(f"{url}#/{view}")
        settled(page, view.split("?")[0])
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_a_token_errors_and_empty_results(page, serve):
    page.goto(serve(WHYVEC_TOKEN="0123456789abcdef").url + "#/search?id=3.png")
    type_in(page, "token", "0123456789abcdef")
    type_in(page, "where", "n < 0")
    expect(page.get_by_text("No item passes the filter.")).to_be_visible()
    type_in(page, "where", "nn < 0")
    expect(page.get_by_role("alert")).to_contain_text("did you mean 'n'")
    page.errors[:] = [error for error in page.errors if not re.search("status of 40[01]", error)]


def test_a_store_of_real_text(page, serve, whyvec):
    if not (DEMO / "nouns.npy").exists():
        pytest.skip("the WordNet embeddings are absent")
    np.save("nouns.npy", np.load(DEMO / "nouns.npy")[:3000])
    Path("nouns.csv").write_text("".join((DEMO / "nouns.csv").read_text().splitlines(keepends=True)[:3001]))
    whyvec("build", "nouns.wv", "nouns.npy", "--meta", "nouns.csv")
    page.goto(serve(store="nouns.wv").url)
    page.locator(".face").first.click()
    hit = whyvec(*settled(page, "id="))["hits"][0]
    expect(page.locator(".grid .face").first).to_contain_text(hit["meta"]["definition"])
    page.get_by_role("link", name="Why?").first.click()
    assert whyvec(*settled(page, "#/pair"))["score"] == pytest.approx(hit["score"], abs=1e-5)
    assert page.locator("nav a:visible").all_inner_texts() == ["Search", "Concepts", "Groups"]


def test_documents_keywords_and_facets(page, serve, whyvec, model):
    definitions = (
        (DEMO / "nouns.csv").read_text().splitlines()[1:30000:150] if DEMO.exists() else pytest.skip("no nouns")
    )
    rows = [{"id": f"n{i}", "text": line, "kind": line.split(",")[1]} for i, line in enumerate(definitions)]
    long = "Bread is baked from flour. " * 40 + f"\n\nThe bird {MARKUP} has the ring XK-200. " + "It flies south. " * 40
    Path("t.jsonl").write_text("\n".join(map(json.dumps, [*rows, {"id": "long", "text": long}])))
    whyvec("build", "t.wv", "t.jsonl", "--passages", "--model", model("sentence-transformers/all-MiniLM-L6-v2")[0])
    page.goto(serve(store="t.wv").url)
    type_in(page, "query", "bird xk200")
    settled(page, "text=bird")
    page.get_by_label("Match").select_option("hybrid")
    assert [hit["id"] for hit in whyvec(*settled(page, "mode=hybrid"))["hits"]] == shown_ids(page)
    for link, address in [("Open", "#/item"), ("Why?", "#/why")]:
        page.locator(".card", has_text="XK-200").get_by_role("link", name=link, exact=True).click()
        assert whyvec(*settled(page, address))
        expect(page.locator("dd")).to_have_text(long)
        expect(page.locator(".passage")).to_contain_text("XK-200")
        expect(page.locator(".passage")).not_to_contain_text("Bread")
        assert "XK" in page.locator(".passage mark").all_inner_texts()
        page.go_back()
    page.locator(".facets").get_by_role("button", name=re.compile("^artifact")).last.click()
    assert {hit["meta"]["kind"] for hit in whyvec(*settled(page, "where=kind"))["hits"]} == {"artifact"}
    first = shown_ids(page)
    page.get_by_role("link", name="Next").click()
    settled(page, "offset=24")
    assert not {*first} & {*shown_ids(page)}


def test_naming_ignoring_and_defining_in_place(page, serve, whyvec):
    api = serve("--write")
    page.goto(api.url + "#/search?id=3.png")
    page.locator(".grid button.reason").first.click()
    page.get_by_label("A better name").locator("visible=true").fill("spots")
    page.keyboard.press("Enter")
    page.locator(".grid button.reason", has_text="spots").first.click()
    page.get_by_role("button", name="Ignore").click()
    expect(page.locator(".grid")).not_to_contain_text("spots")
    assert api("info")["ignored"] == [one["concept"] for one in api("concept", concept="spots")["concepts"]]
    page.locator(".chip", has_text="spots").first.click()
    expect(page.locator(".grid")).to_contain_text("spots")

    examples = shown_ids(page)[:5]
    for id in examples:
        page.get_by_label(f"{id} is an example", exact=True).check()
    type_in(page, "concept", "mine")
    expect(page.locator("h1")).to_have_text("mine")
    assert {*examples} & {*shown_ids(page)}


def test_words_labels_and_circuits(page, serve, whyvec, disc_store):
    shutil.copytree(disc_store / "s.wv", "discs.wv")
    url = serve("--write", store="discs.wv").url
    page.goto(url + "#/search?id=14.png")
    page.get_by_role("link", name="Its words").click()
    first = whyvec(*settled(page, "#/words"))["words"][0]["word"]
    expect(page.locator(".reason").first).to_contain_text(first)
    expect(page.locator("img.picture")).to_be_visible()

    page.goto(url + "#/pair?a=14.png&b=18.png")
    page.get_by_role("link", name="In your words").click()
    assert whyvec(*settled(page, "space=word"))["reasons"][0]["space"] == "word"

    page.goto(url + "#/labels?id=14.png")
    found = whyvec(*settled(page, "#/labels"))
    expect(page.locator("h1")).to_have_text("blue")
    assert page.locator(".crop").count() == sum(1 + len(one["resembles"]) for one in found["prototypes"])

    page.goto(url + "#/circuits?id=7.png")
    assert whyvec.lines(*settled(page, "#/circuits"))
    page.get_by_role("button", name="Suppress").first.click()
    expect(page.get_by_role("heading", name="Before: star")).to_be_visible()
    page.locator("[name=name]").first.fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(MARKUP)
    assert "7.png" in shown_ids(page)
