// Shows the view that the address names, and keeps the theme.
const views = [...document.querySelectorAll(".view")];
const links = [...document.querySelectorAll("nav a")];

function showView() {
  const named = views.find((view) => `#${view.id}` === location.hash);
  const shown = named ?? views.find((view) => view.dataset.group === "Findings") ?? views[0];
  views.forEach((view, i) => {
    view.hidden = view !== shown;
    links[i].ariaCurrent = view === shown ? "page" : null;
  });
  links[views.indexOf(shown)].scrollIntoView({ block: "nearest" });
  scrollTo(0, 0);
}

// A page in a sandboxed frame may not use storage.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function setUpTheme() {
  const key = "waitgraph-theme";
  const { dataset } = document.documentElement;
  const systems = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  dataset.theme = withStorage((storage) => storage.getItem(key)) ?? systems;
  document.getElementById("theme").addEventListener("click", () => {
    dataset.theme = dataset.theme === "dark" ? "light" : "dark";
    withStorage((storage) => storage.setItem(key, dataset.theme));
  });
}

setUpTheme();
history.scrollRestoration = "manual";
addEventListener("hashchange", showView);
showView();
