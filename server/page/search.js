// The search view, and a pair of its items.
import { facets } from "./facets.js";
import {
  api, bars, card, command, count, droppedFace, evidenceOf, face, field, filterOf, form, go, grid, gridFor, guarded, h, hitCards, largestOf, linesOf, link, note,
  pager, PAIR_SIDES, photoChooser, picture, quoted, server, steering, titleOf, vectorOf, written,
} from "./parts.js";

const PAGE = 24;
const MODES = { vector: "Meaning", hybrid: "Meaning and words", keyword: "Words" };
const modes = () => (server.keywords.length === 0 ? [] : server.takes_text ? Object.keys(MODES) : ["vector", "keyword"]);

// The parameters that say what a view's search scores, and the same for the command line.
export const queryOf = (state) => ({ id: state.id, text: state.text, vector: vectorOf(state), mode: state.text && state.mode, boost: state.boost.map((name) => `${name}=2`) });
export const flagsOf = (state) => ({ "--text": state.text, "--image": state.photo, "--mode": queryOf(state).mode, "--boost": queryOf(state).boost });

async function listing(state, where, steer) {
  const { matches, items } = await api("list", { where, k: PAGE, offset: state.offset });
  const cards = items.map((item) => card(face(item.id, item.meta), h("a", { href: link("item", { b: item.id }) }, "Open")));
  return h("div", { class: "sides" }, h("div", {}, facets(state, { where }, steer), ignored()),
    h("div", {}, note(server.items ? `${count(matches)} items. Choose one to see what is like it, and why.` : "The store is empty: fill it with whyvec add."),
      grid(cards, "Nothing here.", gridFor(items)), pager("search", state, PAGE, matches)));
}

async function queryPanel(state, steer) {
  if (!state.id) return vectorOf(state) && card(droppedFace(state), h("span"));
  const { meta, concepts } = await api("get", { id: state.id });
  const lines = linesOf(concepts.filter((c) => c.activation >= concepts[0].activation / 5).map((c) => ({ ...c, importance: c.activation })), 8);
  return card(face(state.id, meta), h("a", { href: link("item", { b: state.id }) }, "Open"), lines.length > 0 && h("b", {}, "Its concepts"), bars(lines, { steer }),
    server.geo_concepts > 0 && h("a", { href: link("world", { id: state.id }) }, "Where is it from?"),
    [["word", "words", "Its words"], ["prototype", "labels", "Why this label?"], ["node", "circuits", "Its circuits"]].map(([space, view, text]) =>
      meta.photo_path && server.given_spaces.includes(space) && h("a", { href: link(view, { id: state.id }) }, text)));
}

function ignored() {
  if (server.ignored.length === 0) return false;
  const chip = (concept) => {
    const title = h("span", {}, `concept ${concept}`);
    api("concept", { concept, k: 0 }).then(({ concepts }) => (title.textContent = `${titleOf(concepts[0])} (${concept})`), () => {});
    return h("button", { class: "chip", disabled: !server.write, title: "Count it again", onclick: () => written(place, api("ignore", { concept, undo: true })) }, title, server.write && " ✕");
  };
  const place = h("section", { class: "panel" }, h("h2", {}, "Ignored in all scores"), h("div", { class: "row" }, server.ignored.map(chip)));
  return place;
}

function defining(state) {
  if (!server.write || !server.dictionary) return false;
  const byText = server.takes_text && state.text && !state.id;
  const submit = ({ concept }) => {
    const ids = [...document.querySelectorAll("input.example:checked")].map((box) => box.value);
    const name = concept.trim();
    written(place, api("define", ids.length === 0 && byText ? { name, phrase: state.text } : { name, ids }).then(() => go("concepts", { name: `own:${name}` })));
  };
  const place = h("section", { class: "panel" }, h("h2", {}, "Define a concept"), note(`Tick the hits that are examples of it${byText ? ", or tick none to use your words" : ""}.`),
    form(submit, field("Its name", "concept"), h("button", {}, "Define")));
  return place;
}

async function results(state, where, steer) {
  const asked = queryOf(state);
  const hasReasons = server.dictionary || asked.mode;
  const [{ hits }, panel] = await Promise.all([api("search", { ...asked, where, k: PAGE, offset: state.offset, reasons: hasReasons ? 6 : 0 }), queryPanel(state, steer)]);
  const isPair = state.id && !state.text && state.boost.length === 0;
  const query = { id: state.id, text: state.text, vector: state.vector, photo: state.photo, mode: asked.mode, boost: state.boost };
  const links = (hit) => h("span", { class: "links" },
    server.write && server.dictionary && h("input", { type: "checkbox", class: "example", value: hit.id, "aria-label": `${hit.id} is an example` }),
    !hit.meta.photo_path && h("a", { href: link("item", { b: hit.id, passage: hit.passage, mark: evidenceOf(hit.reasons, 1) }) }, "Open"),
    hasReasons && h("a", { href: isPair && !(hit.passage > 1) ? link("pair", { a: state.id, b: hit.id }) : link("why", { ...query, b: hit.id }) }, "Why?"));
  const total = Number(state.offset ?? 0) + hits.length + (hits.length === PAGE ? 1 : 0);
  return h("div", { class: "sides" },
    h("div", { class: "query" }, panel, hits.length > 0 && facets(state, { ...asked, where }, steer), ignored(), defining(state), note("Click a reason to act on its concept.")),
    h("div", {}, hitCards(hits, steer, links, asked.mode === "keyword" ? "No item has these words." : undefined), pager("search", state, PAGE, total)));
}

export async function search(state) {
  const { steer, chips } = steering("search", state);
  const where = filterOf(state);
  const hasVector = Boolean(state.id || state.vector);
  const hasQuery = hasVector || Boolean(state.text);
  const changes = server.takes_text && server.dictionary && hasVector;
  const shown = state.id ?? (state.vector ? "" : state.text) ?? "";
  // What is typed is an id if the store has it, and else text.
  const submit = async ({ query: pasted, where: typed, change, mode = "vector" }) => {
    const query = pasted === state.id ? pasted : pasted.trim();
    const kept = { ...state, where: typed, offset: null, mode: mode === "vector" ? null : mode, boost: mode === "keyword" ? [] : state.boost };
    if (query === shown && !(state.id && mode === "keyword")) return go("search", changes ? { ...kept, text: change.trim() } : kept);
    const exists = () => api("list", { where: `id = ${quoted(query)}`, k: 0 }).then((found) => found.matches > 0, () => false);
    const isId = mode === "vector" && (modes().length === 0 && !server.takes_text || (await exists()));
    go("search", { ...kept, id: null, text: null, vector: null, photo: null, [isId ? "id" : "text"]: query, ...(!isId && !server.takes_text && { mode: "keyword" }) });
  };
  const modeChooser = modes().length > 0 && h("label", { class: "narrow" }, h("span", {}, "Match"),
    h("select", { name: "mode", onchange: (event) => event.target.form.requestSubmit() }, modes().map((mode) => h("option", { value: mode, selected: mode === state.mode }, MODES[mode]))));
  return {
    nodes: [
      form(submit, field(server.takes_text || modes().length > 0 ? "Text, or an item's id" : "An item's id", "query", shown),
        changes && field(state.mode ? "With the words…" : "But…", "change", state.text, "blue"), modeChooser,
        field("Filter", "where", state.where, "concept(12) AND price < 40"), h("button", { class: "primary" }, "Search"), photoChooser("search", state, "Photo…")),
      chips, await guarded(() => (hasQuery ? results : listing)(state, where, steer))],
    command: command("search", { ...(hasQuery && { "--id": state.id, ...flagsOf(state) }), "--where": where || (!hasQuery && "id IS NOT NULL"), "-k": PAGE, "--offset": state.offset }),
  };
}

export async function pair({ a, b, space }) {
  const [why, { pairs }, ...ends] = await Promise.all([api("explain", { a, b, space }), api("exemplars", { a, b, k: 12, reasons: 2 }), api("get", { id: a }), api("get", { id: b })]);
  const lines = pairs.map((found) => linesOf(found.reasons, 2, PAIR_SIDES));
  const cards = pairs.map((found, i) => card(h("div", { class: "two" }, face(found.a), face(found.b)),
    h("div", { class: "split" }, h("b", {}, `agreement ${found.agreement.toFixed(2)}`), h("a", { href: link("pair", { a: found.a, b: found.b }) }, "Why?")),
    bars(lines[i], { largest: largestOf(lines) })));
  const hasPhotos = server.takes_photos && ends.every((item) => item.meta.photo_path);
  return {
    nodes: h("div", { class: "sides" },
      card(h("div", { class: "two" }, ends.map((item, side) => face(item.id, item.meta, "search", evidenceOf(why.reasons, side)))), h("h1", {}, `Score ${why.score.toFixed(3)}`),
        why.summary && h("p", {}, `${why.summary[0].toUpperCase()}${why.summary.slice(1)}.`), bars(linesOf(why.reasons, 10, PAIR_SIDES)),
        note("Each bar is how far the score drops without that concept. Blue ones set the two apart."),
        server.given_spaces.includes("word") && h("a", { href: link("pair", { a, b, space: space ? null : "word" }) }, space ? "In the learned concepts" : "In your words")),
      h("div", {}, hasPhotos && picture("heatmap", { a, b, space }, "Where each reason lies in both photos"), h("h2", {}, "More pairs alike for these reasons"), grid(cards, "The store has no other such pair.", "wide"))),
    command: command("explain", { "--space": space, "--heatmap": hasPhotos && "why.png" }, [a, b]),
  };
}
