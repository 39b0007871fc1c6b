// What a search's hits, or a filter's matches, are about.
import { api, bars, count, go, h, later, note, quoted, titleOf } from "./parts.js";

const literal = (value) => (typeof value === "string" ? quoted(value) : String(value).toUpperCase());
const identifier = (name) => (/^[a-z_][\w.]*$/i.test(name) && !/^(id|not)$/i.test(name) ? name : `"${name.replaceAll('"', '""')}"`);

function values(state, { name, values: common }) {
  // A list needs CONTAINS, and only the store knows which fields hold lists.
  const narrow = async (value) => {
    const equals = `${identifier(name)} = ${literal(value)}`;
    const added = await api("list", { where: equals, k: 0 }).then(({ matches }) => matches > 0, () => false) ? equals : `${identifier(name)} CONTAINS ${literal(value)}`;
    go("search", { ...state, offset: null, where: state.where ? `${/\bor\b/i.test(state.where) ? `(${state.where})` : state.where} AND ${added}` : added });
  };
  return common.length > 0 && [h("h2", {}, name), common.map(({ value, items }) =>
    h("button", { class: "reason split", onclick: () => narrow(value) }, h("span", { class: "cut" }, String(value)), count(items)))];
}

export const facets = (state, asked, steer) => later("Counting…", async () => {
  const { items, concepts, fields } = await api("facets", { ...asked, limit: 8 });
  const lines = concepts.map((c) => ({ key: c.name, title: c.examples.length ? titleOf({ examples: c.examples }) : c.name, value: c.items, figure: count(c.items) }));
  return h("section", { class: "panel facets" },
    h("h2", {}, asked.id || asked.text || asked.vector ? `The best ${count(items)} are about` : `These ${count(items)} are about`),
    lines.length ? bars(lines, { steer }) : note("No concept stands out."), fields.slice(0, 4).map((field) => values(state, field)));
});
