// What holds a group together, and what sets it apart.

import { api, bars, command, count, field, form, go, guarded, h, linesOf, link, note, photoUrl, server } from "./parts.js";

const SAMPLE = 4000;
const SIDE = 0.13;

// Photos stand in for those dots that they would not cover each other at.
function plane(points) {
  const shown = [];
  const marks = points.map((point) => {
    const free = server.fields.includes("photo_path") && shown.every((other) => Math.max(Math.abs(other.x - point.x), Math.abs(other.y - point.y)) > SIDE * 1.15);
    const mark = h("svg:a", { href: link("search", { id: point.id }), class: point.other && "other", tabindex: !free && "-1" },
      h("title", {}, point.id), h("circle", { cx: point.x, cy: point.y, r: 0.012 }));
    if (!free) return [mark, 0];
    shown.push(point);
    const box = { x: point.x - SIDE / 2, y: point.y - SIDE / 2, width: SIDE, height: SIDE };
    photoUrl(point.id, 64).then((href) => mark.append(h("image", { ...box, href, preserveAspectRatio: "xMidYMid slice" }), h("rect", box)), () => {});
    return [mark, 1];
  });
  const [x, y] = ["x", "y"].map((axis) => [Math.min, Math.max].map((end, i) => end(...points.map((point) => point[axis])) + (i ? SIDE : -SIDE)));
  return h("svg", { class: "plane", viewBox: `${x[0]} ${y[0]} ${x[1] - x[0]} ${y[1] - y[0]}`, "aria-label": "The items on a plane" },
    marks.sort((a, b) => a[1] - b[1]).map(([mark]) => mark));
}

// A group's many rare concepts each set a few pairs apart, which says nothing of the group.
const joining = (reasons) => linesOf(reasons).filter((line) => line.value > 0).slice(0, 7);

async function explained(group, against) {
  const asked = { group, sample: SAMPLE };
  const [own, contrast, { points }] = await Promise.all([api("group", asked), against && api("group", { ...asked, against }), api("layout", { group, against })]);
  return h("div", { class: "sides" },
    h("section", { class: "panel" }, h("h2", {}, `What holds these ${count(own.items)} together`), bars(joining(own.reasons)),
      contrast && [h("h2", {}, `What sets them apart from the other ${count(contrast.other_items)}`), bars(joining(contrast.reasons))],
      note(`Two of them score ${own.score.toFixed(3)} on average${own.sampled ? ", judging by a sample" : ""}.`)),
    h("section", { class: "panel" }, plane(points), note(`${points.length} items along the two directions in which they differ most.${against ? " The other group is blue." : ""}`)));
}

export async function group(state) {
  const fields = server.fields.filter((name) => name !== "photo_path").join(", ");
  return {
    nodes: [form((typed) => go("group", typed), field("A group, as a filter", "group", state.group, "label = 'dress'"),
      field("Against another, if you like", "against", state.against, "label = 'hat'"), h("button", { class: "primary" }, "Explain")),
    state.group ? await guarded(() => explained(state.group, state.against))
      : note(`Write a filter, such as concept(12), to see what its items have in common.${fields && ` The fields are ${fields}.`}`)],
    command: state.group && command("explain", { "--group": state.group, "--against": state.against, "--sample": SAMPLE }),
  };
}
