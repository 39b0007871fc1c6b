// What the views are made of. Text reaches the page only as text nodes and attributes.

export const server = {};  // /api/about and /api/info.

export function h(tag, attributes = {}, ...children) {
  const drawn = ["svg", "rect", "circle", "image", "title", "svg:a"].includes(tag);
  const node = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", "")) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(3).filter((child) => child || child === 0));
  return node;
}

export async function request(path, parameters = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`api/${path}`, {
    method: "POST",
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    body: parameters instanceof Blob ? parameters : JSON.stringify(parameters),
  }).catch(() => { throw new Error("The server does not answer."); });
  if (response.ok) return response;
  throw Object.assign(new Error((await response.json()).error.message), { status: response.status });
}

// An integer that a double cannot hold stays as its digits.
const exactly = (key, value, { source } = {}) => (/^-?\d{16,}$/.test(source) ? source : value);

export async function api(path, parameters) {
  const text = await (await request(path, parameters)).text();
  return JSON.parse(text, /[:,[]-?\d{16}/.test(text) ? exactly : undefined);
}

// ---- The URL holds all of a view's state.

export function link(view, state = {}) {
  const pairs = Object.entries(state).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  return `#/${view}?${new URLSearchParams(pairs.filter(([, value]) => value != null && value !== ""))}`;
}

export function go(view, state) {
  const same = location.hash === link(view, state);
  same ? dispatchEvent(new Event("hashchange")) : (location.hash = link(view, state));
}

export function shellWord(word) {
  if (/^[\w./:=@+,-]+$/.test(word)) return word;
  return /'/.test(word) && !/["$`\\!]/.test(word) ? `"${word}"` : `'${String(word).replaceAll("'", "'\\''")}'`;
}

export function command(name, options = {}, operands = []) {
  const given = Object.entries(options).flatMap(([option, value]) => [value].flat().filter((one) => one || one === 0).map((one) => [option, one]));
  const words = given.flatMap(([option, value]) => (value === true ? [option] : /^-/.test(value) ? [`${option}=${value}`] : [option, value]));
  const dashes = operands.some((word) => /^-\D/.test(word)) ? ["--"] : [];
  return ["whyvec", ...name.split(" "), ...[server.store, ...words, ...dashes, ...operands].map(shellWord)].join(" ");
}

// ---- Concepts

// What a filter calls it.
export const reference = (c, space = c.space) => (space && space !== "sae" ? `${space}:` : "") + (c.name ?? c.concept);
export const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
export const titleOf = (c) => c.name ?? (c.examples?.length ? `like ${c.examples.join(", ")}` : `concept ${c.concept}`);
export const condition = (name) => (/^\d+$/.test(name) ? `concept(${name})` : `concept(${quoted(name)})`);

export function filterOf(state) {
  const parts = [...state.require.map(condition), ...state.exclude.map((name) => `NOT ${condition(name)}`)];
  return [state.where && (parts.length ? `(${state.where})` : state.where), ...parts].filter(Boolean).join(" AND ");
}

export const [PAIR_SIDES, SEARCH_SIDES] = [["A", "B"], ["the query", "this"]];

// As the command line's tables say it.
function sideOf({ space, name, phrase, shared, importance, activations: [a, b] }, sides) {
  if (space === "geo" || (shared && (phrase ? importance >= 0 : !name))) return "";
  return `, ${shared || (phrase && phrase !== name && importance >= 0) ? "mostly" : "only"} ${sides[b > a ? 1 : 0]}`;
}

// Reasons that show the same words are added up. `sides` is left out for a group, and for one item's concepts.
export function linesOf(reasons, count, sides) {
  const lines = new Map();
  for (const reason of reasons) {
    const key = reason.space === "geo" && !reason.name ? null : reason.space === "keyword" ? reference(reason) : (reason.phrase ?? reference(reason));
    const words = reason.space === "keyword" ? `word “${reason.phrase}”` : reason.space === "sae" && reason.phrase ? reason.phrase : titleOf(reason);
    const line = lines.get(key) ?? { key, title: key ? words + (sides ? sideOf(reason, sides) : "") : "unnamed axes", value: 0, concepts: [] };
    const isLearned = (reason.space ?? "sae") === "sae";
    lines.set(key, { ...line, value: line.value + reason.importance, concepts: [...line.concepts, ...(isLearned ? [String(reason.concept)] : [])] });
  }
  const all = [...lines.values()];
  return (sides ? all.sort((a, b) => Math.abs(b.value) - Math.abs(a.value)) : all).slice(0, count);
}

// The words of one side that carry a pair's keywords and main positive reasons.
export const evidenceOf = (reasons, side) => reasons.filter((reason) => reason.space === "keyword" || reason.importance > Math.abs(reasons[0].importance) / 5).flatMap((reason) => reason.evidence[side]);

export function marked(text, words) {
  const word = /([\p{L}\p{N}\p{M}]+)/gu;
  const wanted = new Set(words.flatMap((one) => one.toLowerCase().match(word) ?? []));
  return text.split(word).map((part) => (wanted.has(part.toLowerCase()) ? h("mark", {}, part) : part));
}

export const largestOf = (lines) => Math.max(1e-30, ...lines.flat().map((line) => Math.abs(line.value)));
const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(3);

// Shows the view again, once a write has changed what it shows.
export const written = (place, writing) => writing.then(() => dispatchEvent(new Event("written")), (error) => complain(place, error));

// Names or ignores the learned concepts behind a line.
function editing({ key, concepts }) {
  if (!server.write || !concepts?.length) return false;
  const each = async (path, more) => { for (const concept of concepts) await api(path, { concept, ...more }); };
  const ignore = async () => {
    if ((await api("concepts")).concepts.some((c) => c.space === "sae" && c.name === key)) await api("ignore", { concept: `sae:${key}` });
    await each("ignore");
  };
  const place = form(({ name }) => name.trim() && written(place, each("name", { name: name.trim() })),
    h("input", { name: "name", placeholder: "A better name", "aria-label": "A better name", autocomplete: "off" }), h("button", {}, "Name"),
    h("button", { type: "button", title: "Leave it out of all scores and reasons", onclick: () => written(place, ignore()) }, "Ignore"));
  return place;
}

// With steer(action, name), a click offers to require, exclude or boost. Otherwise it opens the concept.
export function bars(lines, { largest = largestOf(lines), steer, target = (name) => link("concepts", { name }) } = {}) {
  return h("div", {}, lines.map((line) => {
    const bar = h("span", { class: line.value < 0 ? "bar against" : "bar" });
    bar.style.width = `${Math.max(1, (100 * Math.abs(line.value)) / largest)}%`;
    const inside = [h("span", { class: "split" }, h("span", { class: "cut", title: line.title }, line.title), line.figure ?? signed(line.value)), bar];
    const isWord = line.key?.startsWith("keyword:");
    if (line.key === null || (isWord && !steer)) return h("div", { class: "reason" }, inside);
    if (!steer) return h("a", { class: "reason", href: target(line.key) }, inside);
    const actions = h("div", { class: "actions", hidden: true },
      ["Require", "Exclude", !isWord && steer.boosts && "Boost"].map((action) => action && h("button", { onclick: () => steer(action.toLowerCase(), line.key) }, action)),
      !isWord && h("a", { href: target(line.key) }, "Inspect"), editing(line));
    const toggle = (event) => event.currentTarget.setAttribute("aria-expanded", !(actions.hidden = !actions.hidden));
    return [h("button", { class: "reason", "aria-expanded": "false", onclick: toggle }, inside), actions];
  }));
}

export function steering(view, state) {
  const without = (action, name) => ({ [action]: state[action].filter((other) => other !== name) });
  const steer = (action, name) => {
    const cleared = { ...state, offset: null, ...without("require", name), ...without("exclude", name), ...without("boost", name) };
    go(view, { ...cleared, [action]: [...cleared[action], name] });
  };
  steer.boosts = state.mode !== "keyword";
  const chips = ["require", "exclude", "boost"].flatMap((action) => state[action].map((name) =>
    h("button", { class: "chip", title: "Take this back", onclick: () => go(view, { ...state, offset: null, ...without(action, name) }) },
      `${action} ${/^\d+$/.test(name) ? "concept " : ""}${name} ✕`)));
  return { steer, chips: chips.length > 0 && h("div", { class: "row" }, chips), boost: state.boost.map((name) => `${name}=2`) };
}

// ---- Items

const photos = new Map();

// An img cannot send the token, so the page fetches the bytes.
export function photoUrl(id, size = 256) {
  const key = `${size} ${id}`;
  if (!photos.has(key)) photos.set(key, request("photo", { id, size }).then(async (r) => URL.createObjectURL(await r.blob())));
  photos.get(key).catch(() => photos.delete(key));
  for (const [old, url] of [...photos].slice(0, -2000)) photos.delete(old) && url.then(URL.revokeObjectURL, () => {});
  return photos.get(key);
}

// A long text starts shortly before its first marked word, so that a card shows it.
function excerpt(text, evidence) {
  const at = Math.min(...evidence.map((word) => text.indexOf(word)).filter((found) => found >= 0));
  return at > 90 && at < Infinity ? `…${text.slice(text.indexOf(" ", at - 50))}` : text;
}

// It is fetched if `meta` is not given.
export function face(id, meta, view = "search", evidence = []) {
  const node = h("a", { class: "face", href: link(view, { id }), title: id }, h("b", { class: "cut" }, id));
  const fill = ({ photo_path: hasPhoto, ...fields }) => {
    const isLong = ([, value]) => String(value).length > 30;
    const shown = Object.entries(fields).filter(([name]) => !name.startsWith("_")).sort((a, b) => isLong(b) - isLong(a) || (b[0] === server.keywords[0]) - (a[0] === server.keywords[0]));
    node.append(h("p", {}, marked(shown.map((one) => (isLong(one) ? excerpt(String(one[1]), evidence) : one.join(": "))).join(" · "), evidence)));
    if (!hasPhoto) return;
    const image = h("img", { alt: "" });
    node.prepend(image);
    photoUrl(id).then((url) => (image.src = url), () => (image.alt = "The photo is missing"));
  };
  meta ? fill(meta) : api("get", { id }).then((item) => fill(item.meta), () => {});
  return node;
}

export const note = (text) => h("p", { class: "note" }, text);
export const failure = (error) => h("p", { class: "error", role: "alert" }, error.message);
export const card = (...children) => h("article", { class: "card" }, children);
export const grid = (cards, ifEmpty, kind = "") => (cards.length ? h("div", { class: `grid ${kind}` }, cards) : note(ifEmpty));
export const count = (number) => number.toLocaleString("en");

// A part that fails says so, and leaves the rest of its view to correct it with.
export const guarded = (make) => make().catch(failure);

// For what takes a model's pass over photos, which a view does not wait for.
export function later(meanwhile, make) {
  const place = h("div", {}, note(meanwhile));
  guarded(make).then((nodes) => place.replaceChildren(h("div", {}, nodes)));
  return place;
}

export const picture = (path, parameters, alt) => later("Looking at the photos…", async () =>
  h("img", { class: "picture", alt, src: URL.createObjectURL(await (await request(path, parameters)).blob()), onload: (event) => URL.revokeObjectURL(event.target.src) }));

export function complain(place, error) {
  place.querySelector(":scope > .error")?.remove();
  place.prepend(failure(error));
}

// A grid of texts needs wider cards than one of photos.
export const gridFor = (items) => (items.some(({ meta }) => !meta.photo_path && JSON.stringify(meta).length > 250) ? "wide" : "");

export function hitCards(hits, steer, linkOf = () => false, ifEmpty = "No item passes the filter.") {
  const lines = hits.map((hit) => linesOf(hit.reasons, 3, SEARCH_SIDES));
  // Several concepts can show the same words, and naming or ignoring those words means all of them.
  const byKey = Map.groupBy(hits.flatMap((hit) => linesOf(hit.reasons, Infinity)), (line) => line.key);
  for (const line of lines.flat()) line.concepts = [...new Set(byKey.get(line.key).flatMap((same) => same.concepts))];
  const cards = hits.map((hit, i) => card(face(hit.id, hit.meta, "search", evidenceOf(hit.reasons, 1)), h("div", { class: "split" }, h("b", {}, hit.score.toFixed(3)), linkOf(hit)),
    bars(lines[i], { largest: largestOf(lines), steer })));
  return grid(cards, ifEmpty, gridFor(hits));
}

export const field = (label, name, value, placeholder) =>
  h("label", {}, h("span", {}, label), h("input", { name, value, placeholder, autocomplete: "off", spellcheck: "false" }));

export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h("form", { onsubmit }, children);
}

export function pager(view, state, size, total) {
  const offset = Number(state.offset ?? 0);
  return h("p", { class: "split" }, h("span", {}, offset > 0 && h("a", { href: link(view, { ...state, offset: Math.max(0, offset - size) }) }, "← Previous")),
    offset + size < total && h("a", { href: link(view, { ...state, offset: offset + size }) }, "Next →"));
}

// ---- Photos that are dropped or chosen. The URL carries their vectors.

export const dropped = new Map();  // Their pictures, while the page stays open.
export const vectorOf = (state) => state.vector && [...new Float32Array(Uint8Array.from(atob(state.vector), (c) => c.charCodeAt(0)).buffer)];

export async function usePhoto(view, state, file) {
  const main = document.querySelector("main");
  main.ariaBusy = true;
  try {
    const bytes = new Uint8Array(new Float32Array((await api("embed", file)).vector).buffer);
    const vector = btoa(String.fromCharCode(...bytes));
    dropped.set(vector, URL.createObjectURL(file));
    go(view, { ...state, id: null, text: null, lat: null, lon: null, offset: null, photo: file.name, vector });
  } catch (error) {
    main.ariaBusy = false;
    complain(main, error);
  }
}

export const photoChooser = (view, state, label) => server.takes_photos && h("label", { class: "button" }, label,
  h("input", { type: "file", class: "hidden", accept: "image/*", onchange: (event) => event.target.files[0] && usePhoto(view, state, event.target.files[0]) }));

export const droppedFace = (state) =>
  h("div", { class: "face" }, dropped.has(state.vector) && h("img", { src: dropped.get(state.vector), alt: "" }), h("b", {}, state.photo ?? "A vector"));
