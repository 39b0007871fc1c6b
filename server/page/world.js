// The world map.

import {
  api, bars, card, command, complain, droppedFace, face, field, filterOf, form, go, guarded, h, hitCards, linesOf, link, note, photoChooser, SEARCH_SIDES, server,
  steering, vectorOf,
} from "./parts.js";

const [WIDTH, HEIGHT] = [1800, 760];
let land;
let lastMap = {};

async function mapOf(concept) {
  if (lastMap.concept !== concept) lastMap = { concept, cells: (await api("geo/map", { concept })).features };
  return lastMap.cells;
}

function colourOf(activation) {
  const share = Math.min(1, Math.abs(activation) / 3);
  return `rgb(${(activation > 0 ? [190, 70, 0] : [20, 90, 180]).map((full) => 253 + share * (full - 253))})`;
}

// What the model knows: a town, or the world without its far ends.
function viewOf(cells) {
  const rings = cells.map((cell) => cell.geometry.coordinates[0]);
  const [west, north] = rings[0][3];
  const [east, south] = rings.at(-1)[1];
  const across = east - west + (east <= west ? 360 : 0);
  if (across > 359) return { west: -180, north: 84, x: WIDTH / 360, y: WIDTH / 360 };
  const squeeze = Math.cos(((north + south) / 360) * Math.PI);
  const y = Math.min(HEIGHT / (north - south), WIDTH / across / squeeze);
  return { west: west + across / 2 - WIDTH / y / squeeze / 2, north: (north + south) / 2 + HEIGHT / y / 2, x: y * squeeze, y };
}

function atlas(cells, painted, marks, choose) {
  const view = viewOf(cells);
  const at = (lon, lat) => [((((lon - view.west) % 360) + 360) % 360) * view.x, (view.north - lat) * view.y];
  const canvas = h("canvas", { width: WIDTH, height: HEIGHT, role: "img", "aria-label": "A map. Click a place, or type its coordinates above." });
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#cdd0d6";
  pen.fillRect(0, 0, WIDTH, HEIGHT);
  for (const { properties: { activation }, geometry: { coordinates: [[[west, south], , [east, north]]] } } of cells) {
    if (activation === null) continue;
    pen.fillStyle = painted ? colourOf(activation) : "#fdfdfd";
    pen.fillRect(...at(west, north), (east - west) * view.x + 0.6, (north - south) * view.y + 0.6);
  }
  Object.assign(pen, { strokeStyle: "#6c727e", lineWidth: 1.2, textAlign: "center", textBaseline: "middle", font: "bold 20px system-ui" });
  for (const ring of view.x < 300 ? land : []) {
    for (let i = 0, last = -Infinity; i < ring.length; i += 2) {
      const [x, y] = at(Math.min(ring[i], 179.99), ring[i + 1]);
      Math.abs(x - last) > 180 * view.x ? pen.moveTo(x, y) : pen.lineTo(x, y);
      last = x;
    }
  }
  pen.stroke();
  for (const { lat, lon, label } of marks.toReversed()) {
    const dot = new Path2D();
    dot.arc(...at(lon, lat), label ? 16 : 9, 0, 7);
    Object.assign(pen, { fillStyle: "#1c2028", strokeStyle: "#fff", lineWidth: 3 });
    pen.fill(dot);
    pen.stroke(dot);
    pen.fillStyle = "#fff";
    pen.fillText(label ?? "", ...at(lon, lat));
  }
  canvas.addEventListener("click", (event) => {
    const scale = WIDTH / canvas.clientWidth;
    const lon = ((view.west + (event.offsetX * scale) / view.x + 540) % 360) - 180;
    const lat = Math.max(-90, Math.min(90, view.north - (event.offsetY * scale) / view.y));
    choose(lat.toFixed(view.x < 300 ? 2 : 5), lon.toFixed(view.x < 300 ? 2 : 5));
  });
  return canvas;
}

async function placeView(state, marks) {
  const { steer, chips, boost } = steering("world", state);
  const place = { lat: state.lat, lon: state.lon };
  const [at, { hits }] = await Promise.all([api("geo/at", place), api("geo/search", { ...place, where: filterOf(state), boost, k: 12, reasons: 2048 })]);
  marks.push(at);
  const lines = at.concepts.map((c) => ({ key: c.name, title: c.name, value: c.activation, figure: `${c.activation.toFixed(1)} σ` }));
  return [chips, h("div", { class: "sides" },
    h("section", { class: "panel" }, h("h2", {}, `At ${at.lat}, ${at.lon}`), !at.known && note("This is far from all training data, so it is a guess."),
      bars(lines, { target: (concept) => link("world", { ...state, concept }) })), hitCards(hits, steer))];
}

async function locateView(state, marks) {
  const { places, within } = await api("geo/locate", { id: state.id, vector: vectorOf(state), reasons: 2048 });
  marks.push(...places.map((place, i) => ({ ...place, label: String(i + 1) })));
  return h("div", { class: "grid" }, card(state.id ? face(state.id) : droppedFace(state), h("span")), places.map(({ lat, lon, probability, reasons }, i) =>
    card(h("h1", {}, `${i + 1} · ${(100 * probability).toFixed(1)}%`), h("a", { href: link("world", { lat, lon, concept: state.concept }) }, `within ${within} km of ${lat.toFixed(2)}, ${lon.toFixed(2)}`),
      bars(linesOf(reasons, 5, SEARCH_SIDES), { target: (concept) => link("world", { ...state, concept: concept.slice(4) }) }))));
}

function commandOf(state) {
  if (state.id || state.vector) return command("geo locate", { "--id": state.id, "--image": state.photo });
  if (state.lat) return command("geo search", { "--where": filterOf(state), "--boost": steering("world", state).boost, "-k": 12 }, [state.lat, state.lon]);
  return state.concept && command("geo map", { "--picture": "map.png" }, [state.concept]);
}

export async function world(state) {
  if (!server.geo_concepts) {
    const advice = server.located ? "Run the command below, and reload." : "Give its items the fields lat and lon, and run the command below.";
    return { nodes: [h("h1", {}, "This store has no geographic concepts yet"), note(advice)], command: command("geo fit") };
  }
  land ??= (await (await fetch("land.txt")).text()).trim().split("\n").map((ring) => ring.split(" ").map(Number));
  const names = (await api("geo/at", { lat: 0, lon: 0, k: 1000 })).concepts.map((c) => c.name).sort();
  const marks = [];
  const choose = (lat, lon) => go("world", { ...state, id: null, vector: null, photo: null, lat, lon });
  const type = ({ place }) => {
    const numbers = place.trim().split(/[\s,;]+/).map(Number);
    numbers.length === 2 && numbers.every(Number.isFinite) ? choose(...numbers) : complain(controls, new Error("A place is two numbers, such as 48.85, 2.35."));
  };
  if (!names.includes(state.concept)) state.concept = undefined;
  const [cells, below] = await Promise.all([mapOf(state.concept ?? "0"),
    state.id || state.vector ? guarded(() => locateView(state, marks)) : state.lat && guarded(() => placeView(state, marks))]);
  const chooser = h("select", { name: "concept", onchange: (event) => go("world", { ...state, concept: event.target.value }) },
    h("option", { value: "" }, "None"), names.map((name) => h("option", { value: name, selected: name === state.concept }, name)));
  const controls = h("div", {}, form(type, field("A place", "place", state.lat && `${state.lat}, ${state.lon ?? ""}`, "48.85, 2.35"),
    h("button", { class: "primary" }, "Go"), h("label", {}, h("span", {}, "Where a concept lives"), chooser), photoChooser("world", state, "Locate a photo…")));
  return {
    nodes: [controls,
    atlas(cells, state.concept, marks, choose),
    note(`Click a place for its concepts, and the items that look like it. ${state.concept ? "Orange has more of the concept, and blue less. " : ""}Grey is far from all training data.`), below],
    command: commandOf(state),
  };
}
