"use strict";
// Users' text only ever enters the page as textContent.
const { chains, source, titles, candidates, rules } = JSON.parse(document.getElementById("browser-data").textContent);
const form = document.getElementById("browser-filters");
const list = document.getElementById("browser-chains");
const more = document.getElementById("browser-more");
const FILTERS = ["run", "transition", "behaviour", "candidate", "words"];
const PAGE = 12;
let shown = PAGE;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// These find what corpus/patterns.py does.
const anyOf = (letters) => `[${[...letters].map((each) => `\\u{${each.codePointAt(0).toString(16)}}`).join("")}]`;
const INVISIBLE = new RegExp(anyOf(rules.invisible), "gu");
const SPACES = new RegExp(`${anyOf(rules.spaces)}+`, "gu");
const phraseForm = (text) => text.replace(INVISIBLE, "").replaceAll("´", "'").normalize("NFKC").replace(SPACES, " ");

function patternOf(phrase, flags = "") {
  const groups = [...phraseForm(phrase)].map((letter) => rules.alike.find((each) => each.includes(letter)) ?? letter);
  return new RegExp(groups.map((each) => (each === " " ? " +" : anyOf(each))).join(""), `iu${flags}`);
}

// Where a phrase stands among the letters, each of which is normalised with its accents.
function placesOf(phrase, text) {
  const owners = [];
  let searched = "";
  let place = 0;
  for (const [letter] of text.matchAll(/\P{M}\p{M}*|\p{M}+/gu)) {
    const form = phraseForm(letter);
    owners.push(...Array(form.length).fill([place, (place += [...letter].length)]));
    searched += form;
  }
  return [...searched.matchAll(patternOf(phrase, "g"))]
    .filter(([found]) => found)
    .map((found) => [owners[found.index][0], owners[found.index + found[0].length - 1][1]]);
}

// A mark is [start, end, label, behaviour], in code points. Searched words have no label.
// An answer is [end, label]: how it stands once the text up to there has been read.
function marked(text, marks, answers = []) {
  const letters = [...text];
  const answersAt = (place) => answers.filter(([end]) => end === place).map(([, label]) => element("span", label, "tag answer"));
  const edges = [...new Set([0, letters.length, ...answers.map(([end]) => end), ...marks.flatMap(([start, end]) => [start, end])])].sort((a, b) => a - b);
  return answersAt(0).concat(edges.slice(1).flatMap((end, number) => {
    const start = edges[number];
    const over = marks.filter((mark) => mark[0] <= start && start < mark[1]);
    const piece = letters.slice(start, end).join("");
    const labels = over.filter((mark) => mark[2] && mark[1] === end).map((mark) => element("span", mark[2], "tag"));
    return [over.length ? element("mark", piece, over.some((mark) => !mark[2]) ? "words" : "") : piece, ...labels, ...answersAt(end)];
  }));
}

function card(chain) {
  const { behaviour, candidate, words } = form.elements;
  const marks = candidate.value
    ? chain.candidates[candidate.value].map((span) => [...span, `candidate ${candidate.value}`])
    : chain.marks.filter((mark) => !behaviour.value || mark[3] === behaviour.value);
  const text = element("div", chain.text.trim() ? "" : "(the chain is empty)", "scrolled");
  text.append(...marked(chain.text, [...marks, ...(words.value ? placesOf(words.value, chain.text) : [])], chain.answers));
  const [before, after] = [chain.before, chain.after].map((each) => each && element("div", each, "given"));
  const article = element("article", "", "chain");
  article.append(element("small", chain.heading), before, text, after);
  return article;
}

function command() {
  const { run, transition, behaviour, candidate, words } = form.elements;
  if (candidate.value) return "workbench export candidates candidates.csv";
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    "workbench search",
    run.value && `--where ${quoted(`run=${run.value}`)}`,
    transition.value && `--transition ${quoted(transition.value.replace("→", "->"))}`,
    behaviour.value && `--${source} ${behaviour.value}`,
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
  history.replaceState(null, "", `?${new URLSearchParams(given)}#browse`);
}

function draw() {
  const { run, transition, behaviour, candidate, words } = form.elements;
  const sought = patternOf(words.value);
  const found = chains.filter(
    (chain) =>
      (!run.value || chain.run === run.value) &&
      (!transition.value || chain.transition === transition.value) &&
      (!behaviour.value || chain.behaviours.includes(behaviour.value)) &&
      (!candidate.value || candidate.value in chain.candidates) &&
      (!words.value || sought.test((chain.searched ??= phraseForm(chain.text)))),
  );
  list.replaceChildren(...found.slice(0, shown).map(card));
  for (const text of list.querySelectorAll(".scrolled")) {
    const first = text.querySelector(".words") ?? text.querySelector("mark");
    if (first) text.scrollTop = first.offsetTop - 80;
  }
  const count = (number) => number.toLocaleString("en");
  form.elements.count.value = `${count(found.length)} of ${count(chains.length)} chains`;
  document.getElementById("browser-command").textContent = command();
  more.hidden = found.length <= shown;
}

// Without standard answers there are no transitions, only the answers that the chains end on.
const isPaired = chains.some((chain) => /^(?!none ).* → /.test(chain.transition));
if (!isPaired) form.elements.transition.previousElementSibling.textContent = "Answer";
for (const name of ["run", "transition"]) {
  const values = [...new Set(chains.map((chain) => chain[name]))].sort();
  form.elements[name].append(...values.map((value) => new Option(isPaired ? value : value.replace(/^none → /, ""), value)));
}
form.elements.behaviour.append(...Object.entries(titles).map(([name, title]) => new Option(title, name)));
form.elements.candidate.append(...candidates.map((number) => new Option(number, number)));
for (const choice of form.querySelectorAll("select")) {
  choice.parentElement.hidden = choice.length <= (["behaviour", "candidate"].includes(choice.name) ? 1 : 2);
}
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
