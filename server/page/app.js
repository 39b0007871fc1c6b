// Shows the view that the URL names.

import { concepts } from "./concepts.js";
import { group } from "./group.js";
import { item, why } from "./item.js";
import { circuits, labels, words } from "./methods.js";
import { api, count, failure, field, form, h, server, usePhoto } from "./parts.js";
import { pair, search } from "./search.js";
import { world } from "./world.js";

const VIEWS = new Map(Object.entries({ search, item, why, pair, concepts, group, world, words, labels, circuits }));
const main = document.querySelector("main");
const [shown, copy] = ["command", "copy"].map((id) => document.getElementById(id));
let latest = 0;

function route() {
  const [path, query] = location.hash.slice(2).split("?");
  const given = new URLSearchParams(query);
  const lists = Object.fromEntries(["require", "exclude", "boost", "mark"].map((name) => [name, given.getAll(name)]));
  return [VIEWS.has(path) ? path : "search", { ...Object.fromEntries(given), ...lists }];
}

function askForToken() {
  const submit = ({ token }) => {
    sessionStorage.setItem("token", token.trim().replace(/[^!-~]/g, "?"));
    show();
  };
  const input = field(sessionStorage.getItem("token") ? "That token is wrong. Try another" : "This server needs its token", "token");
  input.lastChild.type = "password";
  return form(submit, input, h("button", { class: "primary" }, "Open"));
}

async function connect() {
  const [about, info] = await Promise.all([api("about"), api("info")]);
  Object.assign(server, about, info);
  document.getElementById("about").textContent = `${about.store.split("/").filter(Boolean).at(-1)} · ${count(info.documents ?? info.items)} ${info.documents === null ? "items" : "documents"}`;
  const has = (space) => info.given_spaces.includes(space);
  const served = { search: true, concepts: info.dictionary, group: info.dictionary, world: info.geo_concepts, words: has("word"), labels: has("prototype"), circuits: has("node") };
  for (const tab of document.querySelectorAll("nav a")) tab.hidden = !served[tab.hash.slice(2)];
}

async function show() {
  const turn = ++latest;
  const address = location.hash;
  const [name, state] = route();
  main.ariaBusy = true;
  let view;
  try {
    server.dictionary && !["words", "labels", "circuits"].includes(name) ? connect().catch(() => {}) : await connect();
    view = await VIEWS.get(name)(state);
  } catch (error) {
    view = { nodes: error.status === 401 ? askForToken() : [failure(error), h("button", { onclick: show }, "Try again")] };
  }
  if (turn !== latest) return;
  const typing = document.activeElement.name;
  main.replaceChildren(h("div", {}, view.nodes));
  main.ariaBusy = false;
  (([...main.querySelectorAll("input, select, canvas")].find((input) => typing && input.name === typing)) ?? main).focus({ preventScroll: true });
  if (!typing && main.dataset.view !== name + state.id + state.name + state.a + state.b + state.offset) scrollTo(0, 0);
  main.dataset.view = name + state.id + state.name + state.a + state.b + state.offset;
  main.dataset.shown = address;
  shown.textContent = view.command ?? "";
  copy.disabled = !view.command;
  copy.textContent = "Copy as a command";
  document.title = `${name} · whyvec`;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
}

copy.addEventListener("click", () => {
  getSelection().selectAllChildren(shown);
  navigator.clipboard?.writeText(shown.textContent).then(() => (copy.textContent = "Copied"), () => {});
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input")) return;
  event.preventDefault();
  main.querySelector("input")?.focus();
  main.querySelector("input")?.select();
});
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer.files[0]) usePhoto(route()[0] === "world" ? "world" : "search", route()[1], event.dataTransfer.files[0]);
});
addEventListener("hashchange", show);
addEventListener("written", () => connect().finally(show));
show();
