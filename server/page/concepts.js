// The concept browser.

import { api, bars, card, command, complain, condition, count, face, field, form, go, grid, h, link, note, pager, reference, server, shellWord, titleOf, written } from "./parts.js";

const PAGE = 24;
const percent = (share) => `${(100 * share).toPrecision(2).replace("1.0e+2", "100")}%`;

// The concept alone, even where its name covers others.
const single = (c, space = c.space) => (space === "sae" ? String(c.concept) : reference(c, space));

const numbered = (c) => (c.name || c.examples?.length ? `${titleOf(c)} (${c.concept})` : titleOf(c));

function preview(c) {
  const faces = h("div", { class: "two" });
  api("concept", { concept: single(c), k: 2 }).then(({ concepts }) => faces.append(...concepts[0].strongest.map((item) => face(item.id, item.meta))), () => {});
  return card(h("div", { class: "split" }, h("a", { class: "cut", href: link("concepts", { name: single(c) }) }, h("b", {}, c.space === "sae" ? numbered(c) : reference(c))),
    h("span", { title: `${count(c.items)} items` }, percent(c.frequency))), faces, h("span"));
}

async function overview(state) {
  const wanted = (state.find ?? "").toLowerCase();
  const found = (await api("concepts")).concepts.filter((c) => c.items > 0 && `${c.space}:${titleOf(c)} ${c.concept}`.toLowerCase().includes(wanted))
    .sort((a, b) => !a.name - !b.name || (a.space !== "sae") - (b.space !== "sae") || b.items - a.items);
  const offset = Number(state.offset ?? 0);
  return {
    nodes: [form(({ find }) => go("concepts", { find }), field("Name or number", "find", state.find), h("button", { class: "primary" }, "Find")),
      note(`${count(found.length)} concepts, the named and the common first, each with its strongest items.`),
      grid(found.slice(offset, offset + PAGE).map(preview), "No concept matches.", "wide"), pager("concepts", state, PAGE, found.length)],
    command: command("concepts") + (wanted && ` | grep -iF -e ${shellWord(wanted)}`),
  };
}

function histogram(c) {
  const tallest = Math.max(1, ...c.histogram);
  const step = c.largest / c.histogram.length;
  return [h("svg", { class: "histogram", viewBox: `0 0 ${c.histogram.length} 8`, role: "img", "aria-label": "How many items have each activation" },
    c.histogram.map((items, i) => {
      const height = items && Math.max(0.06, (8 * items) / tallest);
      return h("rect", { x: i + 0.06, y: 8 - height, width: 0.88, height }, h("title", {}, `${count(items)} items up to ${(step * (i + 1)).toPrecision(2)}`));
    })), h("div", { class: "split note" }, h("span", {}, "0"), h("span", {}, c.largest.toPrecision(2)))];
}

function renaming(c) {
  if (c.space === "own" && server.write) {
    const row = h("div", { class: "row" }, h("button", { onclick: () => written(row, api("define", { name: c.name, remove: true }).then(() => go("concepts"))) }, "Remove"));
    return row;
  }
  if (c.space !== "sae") return false;
  if (!server.write) return note("To rename or ignore concepts, serve with --write.");
  const submit = ({ name }) => api("name", { concept: single(c), name: name.trim() }).then(() => go("concepts", { name: single(c) }), (error) => complain(place, error));
  const place = form(submit, field("Name", "name", c.name), h("button", {}, "Rename"),
    h("button", { type: "button", onclick: () => written(place, api("ignore", { concept: single(c), undo: c.ignored })) }, c.ignored ? "Count it again" : "Ignore"));
  return place;
}

function detail(c) {
  const related = c.co_occurring.slice(0, 8).map((other) => ({ key: single(other, c.space), title: c.space === "sae" ? numbered(other) : titleOf(other), value: other.overlap, figure: percent(other.overlap) }));
  return h("div", { class: "sides" },
    h("section", { class: "panel" }, h("h1", {}, titleOf(c)), note(`${c.space} ${c.concept} · ${count(c.items)} items, ${percent(c.frequency)} of all`), renaming(c),
      h("div", { class: "row" }, h("a", { href: link("search", { require: single(c) }) }, "Its items"), h("a", { href: link("group", { group: condition(single(c)) }) }, "As a group"),
        c.space === "geo" && h("a", { href: link("world", { concept: c.name }) }, "On the map")),
      h("h2", {}, "Activations"), histogram(c), h("h2", {}, "Occurs with"), related.length ? bars(related) : note("No other concept.")),
    grid(c.strongest.map((item) => card(face(item.id, item.meta), h("b", {}, item.activation.toFixed(3)))), "No item has this concept."));
}

export async function concepts(state) {
  if (!state.name) return overview(state);
  const [first, ...others] = (await api("concept", { concept: state.name, k: 18 })).concepts.sort((a, b) => b.largest - a.largest);
  const siblings = others.length > 0 && h("div", { class: "row note" }, "This name also covers",
    others.map((c) => h("a", { href: link("concepts", { name: single(c) }) }, String(c.concept))));
  return { nodes: [siblings, detail(first)], command: command("concepts", { "-k": 18 }, [state.name]) };
}
