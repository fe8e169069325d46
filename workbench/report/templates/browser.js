"use strict";
// Users' text only ever enters the page as textContent.
const { chains, titles } = JSON.parse(document.getElementById("browser-data").textContent);
const form = document.getElementById("browser-filters");
const list = document.getElementById("browser-chains");
const more = document.getElementById("browser-more");
const FILTERS = ["run", "transition", "behaviour", "words"];
const PAGE = 12;
let shown = PAGE;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function card(chain) {
  const article = element("article", "", "chain");
  article.append(element("small", [chain.run, chain.dataset, chain.transition].join(" · ")));
  if (chain.prompt) article.append(element("div", chain.prompt, "given"));
  article.append(
    element("div", chain.chain || "(the chain is empty)"),
    element("div", chain.answer, "given"),
    ...chain.behaviours.map((name) => element("span", titles[name], "tag")),
    element("small", chain.source_id || chain.chain_id),
  );
  return article;
}

function command() {
  const { run, transition, behaviour, words } = form.elements;
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const kind = transition.value.includes("→") ? transition.value.replace("→", "->") : "unanswered";
  return [
    "workbench search",
    run.value && `--model ${quoted(run.value)}`,
    transition.value && `--transition ${quoted(kind)}`,
    behaviour.value && `--label ${behaviour.value}`,
    words.value && `${words.value.startsWith("-") ? "-- " : ""}${quoted(words.value)}`,
  ]
    .filter(Boolean)
    .join(" ");
}

// The filters live in the address's query, so that Back, a reload and a link all keep them.
function readAddress() {
  const asked = new URLSearchParams(location.search);
  for (const name of FILTERS) form.elements[name].value = asked.get(name) ?? "";
  draw();
}

function writeAddress() {
  const given = FILTERS.map((name) => [name, form.elements[name].value]).filter(([, value]) => value);
  history.replaceState(null, "", `?${new URLSearchParams(given)}#browser`);
}

function draw() {
  const { run, transition, behaviour, words } = form.elements;
  const sought = words.value.toLowerCase();
  const found = chains.filter(
    (chain) =>
      (!run.value || chain.run === run.value) &&
      (!transition.value || chain.transition === transition.value) &&
      (!behaviour.value || chain.behaviours.includes(behaviour.value)) &&
      chain.chain.toLowerCase().includes(sought),
  );
  list.replaceChildren(...found.slice(0, shown).map(card));
  const count = (number) => number.toLocaleString("en");
  form.elements.count.value = `${count(found.length)} of ${count(chains.length)} chains`;
  document.getElementById("browser-command").textContent = command();
  more.hidden = found.length <= shown;
}

for (const name of ["run", "transition"]) {
  const values = [...new Set(chains.map((chain) => chain[name]))].sort();
  form.elements[name].append(...values.map((value) => new Option(value, value)));
}
form.elements.behaviour.append(...Object.entries(titles).map(([name, title]) => new Option(title, name)));
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  shown = PAGE;
  draw();
  writeAddress();
});
more.addEventListener("click", () => {
  shown += PAGE;
  draw();
});
for (const event of ["pageshow", "popstate"]) addEventListener(event, readAddress);
readAddress();

// Firefox prints a closed section empty.
let closed = [];
addEventListener("beforeprint", () => {
  closed = [...document.querySelectorAll("details:not([open])")];
  for (const section of closed) section.open = true;
});
addEventListener("afterprint", () => {
  for (const section of closed) section.open = false;
});
