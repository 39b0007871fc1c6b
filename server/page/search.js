// The search view, and a pair of its items.

import {
  api, bars, card, command, count, droppedFace, evidenceOf, face, field, filterOf, form, go, grid, guarded, h, hitCards, largestOf, linesOf, link, note,
  pager, PAIR_SIDES, photoChooser, picture, SEARCH_SIDES, server, steering, vectorOf,
} from "./parts.js";

const PAGE = 24;
const reasons = () => (server.dictionary ? 3 : 0);

async function listing(state, where) {
  const { matches, items } = await api("list", { where, k: PAGE, offset: state.offset });
  return [note(server.items ? `${count(matches)} items. Choose one to see what is like it, and why.` : "The store is empty: fill it with whyvec add."),
    grid(items.map((item) => card(face(item.id, item.meta), h("span"))), "Nothing here."), pager("search", state, PAGE, matches)];
}

async function queryPanel(state, steer) {
  if (!state.id) return card(state.text && !vectorOf(state) ? h("div", { class: "face" }, h("b", {}, `“${state.text}”`)) : droppedFace(state), h("span"));
  const { meta, concepts } = await api("get", { id: state.id });
  const lines = linesOf(concepts.filter((c) => c.activation >= concepts[0].activation / 5).map((c) => ({ ...c, importance: c.activation })), 8);
  return card(face(state.id, meta), lines.length > 0 && h("b", {}, "Its concepts"), bars(lines, { steer }),
    server.geo_concepts > 0 && h("a", { href: link("world", { id: state.id }) }, "Where is it from?"),
    [["word", "words", "Its words"], ["prototype", "labels", "Why this label?"], ["node", "circuits", "Its circuits"]].map(([space, view, text]) =>
      meta.photo_path && server.given_spaces.includes(space) && h("a", { href: link(view, { id: state.id }) }, text)));
}

export async function search(state) {
  const { steer, chips, boost } = steering("search", state);
  const where = filterOf(state);
  const asked = { id: state.id, text: state.text, vector: vectorOf(state) };
  const changes = server.takes_text && server.dictionary && Boolean(asked.id || asked.vector);
  const hasQuery = Object.values(asked).some(Boolean);

  // What is typed is an id if the store has it, and else text.
  const submit = async ({ query: pasted, where: typed, change }) => {
    const query = pasted === state.id ? pasted : pasted.trim();
    const kept = { ...state, where: typed, offset: null };
    if (query === (state.id ?? (asked.vector ? "" : state.text) ?? "")) return go("search", changes ? { ...kept, text: change.trim() } : kept);
    const named = { where: `id = '${query.replaceAll("'", "''")}'`, k: 0 };
    const isId = !server.takes_text || (await api("list", named).then((found) => found.matches, () => 0)) > 0;
    go("search", { ...kept, id: null, text: null, vector: null, photo: null, [isId ? "id" : "text"]: query });
  };
  const results = async () => {
    const [{ hits }, panel] = await Promise.all([api("search", { ...asked, where, boost, k: PAGE, reasons: reasons() }), queryPanel(state, steer)]);
    const why = (hit) => server.dictionary && (state.text && !asked.vector
      ? h("a", { href: link("why", { id: state.id, text: state.text, boost: state.boost, b: hit.id }) }, "Why?")
      : state.id && h("a", { href: link("pair", { a: state.id, b: hit.id }) }, boost.length ? "Unboosted" : "Why?"));
    return h("div", { class: "sides" }, h("div", { class: "query" }, panel, note("Click a reason to require, exclude or boost its concept.")), hitCards(hits, steer, why));
  };
  const query = { "--id": state.id, "--text": state.text, "--image": state.photo, "--boost": boost };
  return {
    nodes: [
      form(submit, field(server.takes_text ? "Text, or an item's id" : "An item's id", "query", state.id ?? (asked.vector ? "" : state.text)),
        changes && field("But…", "change", state.text, "blue"),
        field("Filter", "where", state.where, "concept(12) AND price < 40"), h("button", { class: "primary" }, "Search"), photoChooser("search", state, "Photo…")),
      chips, await guarded(hasQuery ? results : () => listing(state, where))],
    command: command("search", hasQuery ? { ...query, "--where": where, "-k": PAGE } : { "--where": where || "id IS NOT NULL", "-k": PAGE, "--offset": state.offset }),
  };
}

// Why a search by words finds the item b.
export async function why(state) {
  const { id, text, b } = state;
  const asked = { id, text, b, boost: steering("why", state).boost };
  const [found, item] = await Promise.all([api("explain-query", asked), api("get", { id: b })]);
  const hasPhoto = server.takes_photos && item.meta.photo_path;
  return {
    nodes: h("div", { class: "sides" },
      card(face(item.id, item.meta, "search", evidenceOf(found.reasons, 1)), h("h1", {}, `Score ${found.score.toFixed(3)}`),
        h("p", {}, `It ranks ${count(found.rank)} of ${count(found.matches)} for ${id ? `“like ${id}, but ${text}”` : `“${text}”`}.`),
        found.lacks.length > 0 && h("p", {}, `It lacks the query's ${linesOf(found.lacks, 3).map((line) => line.title).join(", ")}.`),
        bars(linesOf(found.reasons, 10, SEARCH_SIDES))),
      h("div", {}, hasPhoto && picture("heatmap-query", asked, "Where each reason lies in the photo"))),
    command: command("explain", { "--text": text, "--boost": asked.boost, "--heatmap": hasPhoto && "why.png" }, id ? [id, b] : [b]),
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
