"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const sections = all("#details section");
const svg = document.querySelector("#graph svg");

function setUpTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  byId("theme").onclick = () => (dataset.theme = dataset.theme === "dark" ? "light" : "dark");
}

// A node's details are its own section and those of its edges.
function choose(id) {
  for (const section of sections) {
    section.hidden = ![section.dataset.for, section.dataset.from, section.dataset.to].includes(id);
  }
  for (const shape of all(".node, .edge", svg)) shape.classList.toggle("chosen", shape.id === id);
  byId("hint").hidden = id !== null;
  byId("details").scrollTop = 0;
}

function setUpGraph() {
  const view = svg.viewBox.baseVal;
  const whole = { x: view.x, y: view.y, width: view.width, height: view.height };
  const inGraph = ({ clientX, clientY }) =>
    new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
  const centre = () => ({ x: view.x + view.width / 2, y: view.y + view.height / 2 });
  const zoom = (factor, around) =>
    Object.assign(view, {
      x: around.x - (around.x - view.x) / factor,
      y: around.y - (around.y - view.y) / factor,
      width: view.width / factor,
      height: view.height / factor,
    });
  // A small graph is not blown up to fill the pane.
  const fit = () => {
    const largestScale = 1.5;
    Object.assign(view, whole);
    zoom(Math.min(1, largestScale / svg.getScreenCTM().a), centre());
  };
  fit();
  byId("fit").onclick = fit;
  byId("zoom-in").onclick = () => zoom(1.5, centre());
  byId("zoom-out").onclick = () => zoom(1 / 1.5, centre());
  svg.onwheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(-Math.max(-100, Math.min(event.deltaY, 100)) / 400), inGraph(event));
  };

  let press = null;
  svg.onpointerdown = (event) => (press = { event, grip: inGraph(event), hasMoved: false });
  addEventListener("pointermove", (event) => {
    if (press === null) return;
    const distance = Math.hypot(event.clientX - press.event.clientX, event.clientY - press.event.clientY);
    press.hasMoved ||= distance > 3;
    const point = inGraph(event);
    view.x += press.grip.x - point.x;
    view.y += press.grip.y - point.y;
  });
  addEventListener("pointerup", () => {
    if (press !== null && !press.hasMoved) choose(press.event.target.closest(".node, .edge")?.id ?? null);
    press = null;
  });

  for (const title of all("title", svg)) title.remove(); // They are only Graphviz's ids.
  for (const line of all(".edge path", svg)) {
    const target = line.cloneNode(); // A thin line is hard to hit.
    target.classList.add("target");
    line.after(target);
  }
  for (const shape of all(".node, .edge", svg)) {
    shape.tabIndex = 0;
    shape.onkeydown = (event) => event.key === "Enter" && choose(shape.id);
  }
}

function search(text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  // Quoted source is left out, since its neighbouring lines belong to other code.
  const matches = (element) => {
    const copy = element.cloneNode(true);
    for (const source of all("pre", copy)) source.remove();
    return words.every((word) => copy.textContent.toLowerCase().includes(word));
  };
  const entries = all(".card:not(.list), .list > .step");
  for (const entry of entries) entry.hidden = !matches(entry);
  for (const list of all(".list")) list.hidden = all(".step", list).every((step) => step.hidden);
  for (const section of sections) byId(section.dataset.for)?.classList.toggle("unmatched", !matches(section));
  const shown = entries.filter((entry) => !entry.hidden).length;
  byId("matches").textContent = words.length > 0 ? `${shown} of ${entries.length} match` : "";
}

setUpTheme();
if (svg !== null) setUpGraph();
document.querySelector("#graph nav").hidden = svg === null;
byId("search").oninput = (event) => search(event.target.value);
