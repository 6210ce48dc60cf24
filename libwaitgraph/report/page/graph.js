// Makes each graph movable, and ties its nodes and arrows to the facts beside it.
const all = (selector, root) => [...root.querySelectorAll(selector)];

// Graphviz gives a node its key as a title, and an arrow "FROM->TO".
const keysOf = (shape) => shape.querySelector("title").textContent.split("->");
const wordsOf = (shape) => all("text", shape).map((line) => line.textContent.trim()).join(" ");

// An actor does what opens a step, and a resource's holders are the details of one.
function findFacts(view, keys) {
  const about = (some) => all(`.fact${some.map((key) => `[data-keys~="${key}"]`).join("")}`, view);
  const both = about(keys);
  const facts = both.length > 0 ? both : about(keys.slice(0, 1));
  const role = keys[0].startsWith("r") ? "detail" : "head";
  const best = facts.filter((fact) => fact.classList.contains(role));
  const rest = keys.length === 1 ? facts.filter((fact) => !best.includes(fact)) : [];
  return best.length > 0 ? [...best, ...rest] : facts;
}

function choose(view, shape, facts) {
  for (const chosen of all(".chosen", view)) chosen.classList.remove("chosen");
  for (const each of all("[role=button]", view)) each.ariaPressed = each === shape;
  for (const element of [shape, ...facts]) element.classList.add("chosen");
  if (facts.length === 0) return;
  facts[0].closest("details")?.setAttribute("open", "");
  facts[0].querySelector("details.site")?.setAttribute("open", "");
  facts[0].scrollIntoView({ block: "nearest" });
}

function setUpShapes(view, svg) {
  const names = new Map(all(".node", svg).map((node) => [keysOf(node)[0], wordsOf(node)]));
  for (const shape of all(".node, .edge", svg)) {
    const keys = keysOf(shape);
    const [from, to] = keys.map((key) => names.get(key));
    const facts = findFacts(view, keys);
    // The search reads this, to make the shapes of what it has found stand out.
    for (const fact of facts) fact.dataset.shapes = `${fact.dataset.shapes ?? ""} ${shape.id}`;
    shape.tabIndex = 0;
    shape.setAttribute("role", "button");
    shape.ariaLabel = to === undefined ? from : `${from}: ${wordsOf(shape)}: ${to}`;
    shape.addEventListener("click", () => choose(view, shape, facts));
    shape.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      choose(view, shape, facts);
    });
  }
  for (const title of all("title", svg)) title.remove();
  for (const line of all(".edge path", svg)) {
    const target = line.cloneNode(); // A thin line is hard to hit.
    target.classList.add("target");
    line.after(target);
  }
}

function setUpDragging(svg, inGraph) {
  const box = svg.viewBox.baseVal;
  let press = null;
  svg.addEventListener("pointerdown", (event) => {
    if (event.pointerType !== "touch" && event.button === 0) press = { event, grip: inGraph(event) };
  });
  svg.addEventListener("pointermove", (event) => {
    if (event.buttons === 0) press = null;
    if (press === null) return;
    if (Math.hypot(event.clientX - press.event.clientX, event.clientY - press.event.clientY) > 3) {
      svg.setPointerCapture(event.pointerId); // So that the drag ends in no shape's click.
    }
    if (!svg.hasPointerCapture(event.pointerId)) return;
    const point = inGraph(event);
    box.x += press.grip.x - point.x;
    box.y += press.grip.y - point.y;
  });
}

function setUpMovement(figure, svg) {
  const box = svg.viewBox.baseVal;
  const whole = { x: box.x, y: box.y, width: box.width, height: box.height };
  const inGraph = ({ clientX, clientY }) =>
    new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
  const centre = () => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });
  const zoom = (factor, around) =>
    Object.assign(box, {
      x: around.x - (around.x - box.x) / factor,
      y: around.y - (around.y - box.y) / factor,
      width: box.width / factor,
      height: box.height / factor,
    });
  const fit = () => Object.assign(box, whole);
  figure.querySelector(".fit").addEventListener("click", fit);
  figure.querySelector(".zoom-in").addEventListener("click", () => zoom(1.5, centre()));
  figure.querySelector(".zoom-out").addEventListener("click", () => zoom(1 / 1.5, centre()));
  svg.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(-Math.max(-100, Math.min(event.deltaY, 100)) / 400), inGraph(event));
  });
  svg.addEventListener("focusin", (event) => {
    const [shape, frame] = [event.target, svg].map((it) => it.getBoundingClientRect());
    const isOutside = shape.right < frame.left || shape.left > frame.right ||
      shape.bottom < frame.top || shape.top > frame.bottom;
    if (isOutside) fit();
  });
  setUpDragging(svg, inGraph);
}

for (const svg of all("figure svg", document)) {
  const figure = svg.parentElement;
  figure.prepend(document.getElementById("graph-tools").content.cloneNode(true));
  svg.setAttribute("role", "group");
  svg.ariaLabel = "Graph";
  svg.tabIndex = -1; // Chromium would stop at anything that listens for focus.
  setUpShapes(svg.closest(".view"), svg);
  setUpMovement(figure, svg);
}
