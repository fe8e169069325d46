"use strict";
// Users' text only ever enters the page as textContent.
const { chains, titles, rules } = JSON.parse(document.getElementById("browser-data").textContent);
const form = document.getElementById("browser-filters");
const list = document.getElementById("browser-chains");
const more = document.getElementById("browser-more");
const FILTERS = ["run", "transition", "behaviour", "words"];
const PAGE = 12;
const LONGEST = 4000;
let shown = PAGE;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function shortened(text) {
  const letters = [...text];
  if (letters.length <= LONGEST) return text;
  const gap = `\n[… ${(letters.length - LONGEST).toLocaleString("en")} characters left out …]\n`;
  return letters.slice(0, LONGEST / 2).join("") + gap + letters.slice(-LONGEST / 2).join("");
}

// These find what corpus/patterns.py does.
const anyOf = (letters) => `[${[...letters].map((each) => `\\u{${each.codePointAt(0).toString(16)}}`).join("")}]`;
const INVISIBLE = new RegExp(anyOf(rules.invisible), "gu");
const SPACES = new RegExp(`${anyOf(rules.spaces)}+`, "gu");
const phraseForm = (text) => text.replace(INVISIBLE, "").replaceAll("´", "'").normalize("NFKC").replace(SPACES, " ");

function patternOf(phrase) {
  const groups = [...phraseForm(phrase)].map((letter) => rules.alike.find((each) => each.includes(letter)) ?? letter);
  return new RegExp(groups.map(anyOf).join(""), "iu");
}

function card(chain) {
  const article = element("article", "", "chain");
  article.append(element("small", [chain.run, chain.dataset, chain.heading].join(" · ")));
  if (chain.prompt) article.append(element("div", chain.prompt, "given"));
  article.append(
    element("div", shortened(chain.chain.trim()) || "(the chain is empty)"),
    element("div", chain.answer, "given"),
    ...chain.behaviours.map((name) => element("span", titles[name], "tag")),
    element("small", chain.source_id || chain.chain_id),
  );
  return article;
}

function command() {
  const { run, transition, behaviour, words } = form.elements;
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    "workbench search",
    run.value && `--where ${quoted(`run=${run.value}`)}`,
    transition.value && `--transition ${quoted(transition.value.replace("→", "->"))}`,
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
  const sought = patternOf(words.value);
  const found = chains.filter(
    (chain) =>
      (!run.value || chain.run === run.value) &&
      (!transition.value || chain.transition === transition.value) &&
      (!behaviour.value || chain.behaviours.includes(behaviour.value)) &&
      (!words.value || sought.test((chain.searched ??= phraseForm(chain.chain)))),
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
