// What the model sees in one photo: its words, its label and its circuits.

import { api, bars, card, command, complain, face, field, form, go, grid, guarded, h, later, link, note, photoUrl, picture, server } from "./parts.js";

const percent = (share) => `${(100 * share).toFixed(0)}%`;
const has = (space) => server.given_spaces.includes(space);

const missing = (what, name, operands) => ({
  nodes: [h("h1", {}, `This store has no ${what} yet`), note("Run the command below, on a store of photos.")],
  command: command(name, {}, operands),
});

const chooser = (view, id) => form((typed) => go(view, { id: typed.id.trim() }), field("An item's id", "id", id), h("button", { class: "primary" }, "Show"));

async function itemsFor(view) {
  const { items } = await api("list", { k: 24 });
  return [note("Choose a photo."), grid(items.map((item) => card(face(item.id, item.meta, view), h("span"))), "The store is empty.")];
}

function crop(id, [left, top, right, bottom]) {
  const image = h("image", { width: 1, height: 1, preserveAspectRatio: "none" });
  photoUrl(id, 448).then((url) => image.setAttribute("href", url), () => {});
  return h("a", { href: link("labels", { id }), title: id },
    h("svg", { class: "crop", viewBox: `${left} ${top} ${right - left} ${bottom - top}`, preserveAspectRatio: "none" }, image));
}

export async function words({ id }) {
  if (!has("word")) return { ...missing("words", "vocabulary fit"), command: command("vocabulary fit", { "--anchors": "masks.csv" }) };
  const described = async () => {
    const found = (await api("vocabulary/show", { id })).words.slice(0, 10);
    const lines = found.map(({ word, activation, present }) => ({ key: `word:${word}`, title: present ? word : `${word} (faint)`, value: activation }));
    return h("div", { class: "sides" }, card(face(id), bars(lines)), picture("vocabulary/picture", { id }, "Where each word lies in the photo"));
  };
  return {
    nodes: [chooser("words", id), await guarded(id ? described : () => itemsFor("words"))],
    command: id && command("vocabulary show", { "--id": id, "--picture": "words.png" }),
  };
}

async function predicted(id) {
  const { labels, prototypes } = await api("prototypes/predict", { id });
  const largest = Math.max(...prototypes.map((one) => Math.abs(one.contribution)));
  const cards = prototypes.map(({ prototype, contribution, region, resembles }) => card(
    bars([{ key: `prototype:${prototype}`, title: prototype, value: contribution }], { largest }),
    h("div", { class: "crops" }, crop(id, region), resembles.map((patch) => crop(patch.id, patch.region)))));
  const lines = labels.slice(0, 3).map(({ label, probability }) => ({ key: `label:${label}`, title: label, value: probability, figure: percent(probability) }));
  return h("div", { class: "sides" }, card(face(id), h("h1", {}, labels[0].label), bars(lines, { largest: 1 })),
    h("div", {}, note("Each prototype: its part of this photo, and then the stored patches that have most of it."), grid(cards, "No prototype fires.", "wider")));
}

async function disputed() {
  const { disputes } = await api("prototypes/disputes", { k: 48 });
  const cards = disputes.map((one) => card(face(one.id, undefined, "labels"), h("b", {}, `${one.predicted}, ${percent(one.probability)}`), h("span", {}, `stored as ${one.stored}`)));
  return [h("h2", {}, "Stored labels that the prototypes dispute"), note("Each was judged by a head that had not seen it. Its own page may repeat the label that was learned."), grid(cards, "None.")];
}

export async function labels({ id }) {
  if (!has("prototype")) return missing("prototypes", "prototypes fit", ["label"]);
  return {
    nodes: [chooser("labels", id), await guarded(id ? () => predicted(id) : disputed)],
    command: id ? command("prototypes predict", { "--id": id, "--picture": "label.png" }) : command("prototypes disputes", { "-k": 48 }),
  };
}

async function effect(id, nodes, gain) {
  const { before, after } = await api("circuits/scale", { id, nodes, gain });
  const side = (title, { label, logit, neighbours }) => [h("h2", {}, label ? `${title}: ${label}. The old class's logit is ${logit.toFixed(2)}.` : title),
    grid(neighbours.map((hit) => card(face(hit.id, hit.meta), h("b", {}, hit.score.toFixed(3)))), "No neighbours.")];
  return [side("Before", before), side("After", after)];
}

function circuitPanel(id, circuit, drawing) {
  const nodes = circuit.nodes.map((one) => one.node);
  const outcome = h("div");
  const scale = (gain) => () => outcome.replaceChildren(later("Running the model…", () => effect(id, nodes, gain)));
  const save = ({ name }) => api("circuits/save", { name: name.trim(), nodes }).then(() => go("concepts", { name: `circuit:${name.trim()}` }), (error) => complain(panel, error));
  const panel = h("section", { class: "panel" },
    h("div", { class: "row" }, h("button", { onclick: scale(0) }, "Suppress"), h("button", { onclick: scale(2) }, "Amplify")),
    server.write && form(save, field("Save it as a concept", "name"), h("button", {}, "Save")), outcome,
    h("div", { class: "scroll", tabindex: 0 }, h("img", { alt: `A circuit of ${nodes.length} nodes`, src: `data:image/svg+xml,${encodeURIComponent(drawing)}` })));
  return panel;
}

export async function circuits({ id }) {
  if (!has("node")) return missing("circuits", "circuits index");
  const traced = async () => {
    const found = await api("circuits/trace", { ids: [id], draw: true });
    return found.circuits.length ? found.circuits.map((circuit, i) => circuitPanel(id, circuit, found.drawings[i])) : note("Nothing that stands out here is passed on to the next layer.");
  };
  return {
    nodes: [chooser("circuits", id), id ? h("div", { class: "sides" }, card(face(id), h("span")), later("Tracing, which takes some seconds…", traced)) : await itemsFor("circuits")],
    command: id && command("circuits trace", { "--id": id, "--svg": "circuits.svg" }),
  };
}
