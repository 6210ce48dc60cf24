// Marks what matches in every view, and brings one match at a time into sight.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const box = document.getElementById("search");
const views = all(".view");
const links = all("nav a");
const opened = []; // For the current match.
const shownView = () => views.find((view) => !view.hidden);

// Quoted source is left out, since its neighbouring lines belong to other code.
function textsOf(view) {
  const walker = document.createTreeWalker(view, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement.closest("figure, .source")) texts.push(walker.currentNode);
  }
  return texts;
}

function clearMarks(view) {
  const marks = all("mark", view);
  for (const mark of marks) mark.replaceWith(mark.textContent);
  if (marks.length > 0) view.normalize();
  for (const shape of all(".matched", view)) shape.classList.remove("matched");
}

function markText(text, anyWord) {
  const parts = text.data.split(anyWord); // Every other one is a match.
  if (parts.length === 1) return;
  const marked = (part) => Object.assign(document.createElement("mark"), { textContent: part });
  // A repeat has no node of its own, but is part of its first step's.
  const fact = text.parentElement.closest("[data-shapes]") ??
    text.parentElement.closest(".step")?.querySelector("[data-shapes]");
  const shapes = fact?.dataset.shapes.trim().split(" ") ?? [];
  for (const id of shapes) document.getElementById(id).classList.add("matched");
  text.replaceWith(...parts.map((part, i) => (i % 2 === 1 ? marked(part) : part)));
}

function patternsOf(query) {
  const words = query.split(/\s+/).filter(Boolean);
  const escaped = words.map((word) => word.replace(/[^\w]/g, "\\$&"));
  // A thread's id is no match for a longer number.
  return escaped.map((word) => (/^\d+$/.test(word) ? `(?<!\\d)${word}(?!\\d)` : word));
}

// Returns whether the view has every word.
function markView(view, patterns) {
  clearMarks(view);
  if (patterns.length === 0) return false;
  const texts = textsOf(view);
  const whole = texts.map((text) => text.data).join("\n");
  if (!patterns.every((pattern) => new RegExp(pattern, "i").test(whole))) return false;
  const anyWord = new RegExp(`(${patterns.join("|")})`, "i");
  for (const text of texts) markText(text, anyWord);
  return true;
}

function describeMatches(matching) {
  if (matching.length === 0) return "No match";
  const isFinding = (view) => view.dataset.group === "Findings";
  const [found, total] = [matching, views].map((some) => some.filter(isFinding).length);
  const others = matching.length - found;
  const counts = [];
  if (total > 0) counts.push(`${found} of ${total} finding${total === 1 ? "" : "s"}`);
  if (others > 0) counts.push(`${others} ${total > 0 ? "other " : ""}page${others === 1 ? "" : "s"}`);
  return `In ${counts.join(" and ")}`;
}

function reveal(mark) {
  document.querySelector("mark.current")?.classList.remove("current");
  for (const part of opened.splice(0)) part.open = false;
  if (!mark) return;
  mark.classList.add("current");
  for (let part = mark; (part = part.parentElement.closest("details:not([open])")); ) {
    part.open = true;
    opened.push(part);
  }
  mark.scrollIntoView({ block: "center" });
}

const revealFirst = () => reveal(shownView().querySelector("mark"));
const saveQuery = () => history.replaceState({ query: box.value }, "");

function search() {
  const patterns = patternsOf(box.value);
  const matching = views.filter((view) => markView(view, patterns));
  views.forEach((view, i) => {
    links[i].classList.toggle("unmatched", patterns.length > 0 && !matching.includes(view));
  });
  document.getElementById("matches").value = patterns.length > 0 ? describeMatches(matching) : "";
  return matching;
}

// Following a link would take the focus out of the box.
function goTo(view) {
  history.replaceState(null, "", `#${view.id}`);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

box.addEventListener("input", () => {
  const matching = search();
  saveQuery();
  if (matching.length === 0 || matching.includes(shownView())) revealFirst();
  else goTo(matching[0]);
});
box.addEventListener("keydown", (event) => {
  const marks = all("mark");
  if (event.key !== "Enter" || marks.length === 0) return;
  const current = marks.findIndex((mark) => mark.classList.contains("current"));
  const next = marks[(current + (event.shiftKey ? marks.length - 1 : 1)) % marks.length] ?? marks[0];
  if (next.closest(".view").hidden) goTo(next.closest(".view"));
  reveal(next);
});
addEventListener("hashchange", () => {
  saveQuery();
  revealFirst();
});
box.value = history.state?.query ?? "";
search();
revealFirst();
