// One item in full, and why a search finds it.
import { api, bars, command, count, evidenceOf, h, linesOf, link, marked, photoUrl, picture, SEARCH_SIDES, server } from "./parts.js";
import { flagsOf, queryOf } from "./search.js";

// Shows all fields. In a document's text, the passage of that number stands out.
async function whole(id, passage, words, showsPhoto = true) {
  const { meta: { photo_path: hasPhoto, ...fields } } = await api("get", { id });
  const passageText = (number) => api("get", { id: `${id}¶${number}` }).then(({ meta }) => meta[server.keywords[0]], () => "");
  const text = (name, value) => (name === server.keywords[0] && typeof value === "string" ? value : null);
  const [own, next] = await Promise.all([passage > 1 ? passageText(passage) : "", Number(passage) === 1 && api("get", { ids: [`${id}¶2`] })]);
  const body = (name, value) => {
    const all = text(name, value) ?? "";
    const start = own ? all.indexOf(own) : 0;
    const end = own ? start + own.length : next?.items?.[0] ? all.indexOf(next.items[0].meta[name], 1) : -1;
    if (!all || start < 0 || end < 0) return marked([value].flat().join(", "), words);
    const best = h("span", { class: "passage" }, marked(all.slice(start, end), words));
    if (start > 0) setTimeout(() => best.scrollIntoView({ block: "center" }), 50);
    return [marked(all.slice(0, start), words), best, marked(all.slice(end), words)];
  };
  const image = hasPhoto && showsPhoto && h("img", { class: "picture", alt: "" });
  if (image) photoUrl(id, 640).then((url) => (image.src = url), () => (image.alt = "The photo is missing"));
  const entries = Object.entries(fields).filter(([name]) => !name.startsWith("_")).sort((a, b) => (String(a[1]).length > 200) - (String(b[1]).length > 200));
  const node = h("article", { class: "panel document" }, h("div", { class: "split" }, h("h1", {}, id), h("a", { href: link("search", { id }) }, "More like this")), image,
    h("dl", {}, entries.map(([name, value]) => [h("dt", {}, name), h("dd", {}, body(name, value))])));
  return { node, hasPhoto };
}

export async function item({ b, passage, mark }) {
  return { nodes: (await whole(b, passage, mark)).node, command: command("get", {}, [b]) };
}

export async function why(state) {
  const { id, text, b } = state;
  const asked = { ...queryOf(state), b };
  const found = await api("explain-query", asked);
  const draws = server.takes_photos && found.reasons.some((reason) => reason.space !== "keyword");
  const { node, hasPhoto } = await whole(b, found.passage, evidenceOf(found.reasons, 1), !draws);
  const example = id ?? state.photo;
  const title = !text ? `like ${example}` : !example ? `“${text}”` : asked.mode ? `like ${example}, with “${text}”` : `“like ${example}, but ${text}”`;
  return {
    nodes: h("div", { class: "sides" },
      h("section", { class: "panel beside" }, h("h1", {}, `Score ${found.score.toFixed(3)}`),
        found.summary && h("p", {}, `${found.summary[0].toUpperCase()}${found.summary.slice(1)}.`),
        h("p", {}, `It ranks ${count(found.rank)} of ${count(found.matches)} for ${title}.`),
        found.lacks.length > 0 && h("p", {}, `${found.passage ? "Its best passage" : "It"} lacks the query's ${linesOf(found.lacks, 4).map((line) => line.title).join(", ")}.`),
        bars(linesOf(found.reasons, 10, SEARCH_SIDES))),
      h("div", {}, draws && hasPhoto && picture("heatmap-query", asked, "Where each reason lies in the photo"), node)),
    command: command("explain", { ...flagsOf(state), "--heatmap": draws && hasPhoto && "why.png" }, id ? [id, b] : [b]),
  };
}
