// The script of translations.html. Text reaches the page only as text nodes, a page of it at a time.
"use strict";
const PAGE = 50;
const MOST_CELLS = 1e6; // of the table that aligns two lines. Longer lines are not marked
const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const labels = new Map(data.systems.map(({ name, label }) => [name, label]));
const FIELDS = ["set", "seed", "system", "against", "order", "metric", "search", "shortest", "longest"];
let view, page;
let address; // the view that the page's address asks for, while it is being restored

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Scripts without spaces are compared by character, and others by word.
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}\p{sc=Tibt}]`;
const UNIT = new RegExp(String.raw`(?:(?!${UNSPACED})[\p{L}\p{N}]\p{M}*)+|\S\p{M}*`, "gu");
const units = (line) => line.match(UNIT) ?? [];

// The indices of `a` that are no part of a longest subsequence that it has in common with `b`.
function differing(a, b) {
  const found = new Set();
  if (a.length * b.length > MOST_CELLS) return found;
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--)
    for (let j = b.length - 1; j >= 0; j--)
      common[i][j] =
        a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  for (let i = 0, j = 0; i < a.length; ) {
    if (a[i] === b[j]) i++, j++;
    else if (j < b.length && common[i][j + 1] > common[i + 1][j]) j++;
    else found.add(i++);
  }
  return found;
}

// The text, with each occurrence of the search boxed. `start` is its place in the whole line.
function boxed(line, start = 0, end = line.length) {
  const nodes = [];
  for (const { 0: hit, index } of view.search ? line.matchAll(view.search) : []) {
    const [from, to] = [Math.max(index, start), Math.min(index + hit.length, end)];
    if (from >= to) continue;
    nodes.push(line.slice(start, from), element("span", { className: "hit" }, line.slice(from, to)));
    start = to;
  }
  return [...nodes, line.slice(start, end)];
}

function marked(line, other, inReferences) {
  const differences = differing(units(line), units(other));
  const nodes = [];
  let end = 0;
  [...line.matchAll(UNIT)].forEach(({ 0: unit, index }, number) => {
    if (!differences.has(number)) return;
    const className = inReferences.has(unit) ? "shared" : "";
    nodes.push(...boxed(line, end, index));
    nodes.push(element("mark", { className }, ...boxed(line, index, (end = index + unit.length))));
  });
  return [...nodes, ...boxed(line, end)];
}

// Keeps the choice if it is still on offer. A choice of one is hidden, but for the test set.
function offer(id, options, preferred) {
  const values = options.map(([value]) => String(value));
  const chosen = [address?.get(id), $(id).value, preferred].find((value) => values.includes(value)) ?? values[0];
  $(id).replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  $(id).value = chosen ?? "";
  $(id).parentElement.hidden = options.length < 2 && id !== "set";
  return chosen;
}

function choose() {
  const set = data.sets[offer("set", data.sets.map(({ name }, index) => [index, name]))];
  const seeds = [...new Set(set.outputs.map(({ seed }) => seed))].filter((seed) => seed !== null);
  const seed = offer("seed", seeds.map((seed) => [seed, seed]));
  const present = set.outputs.filter((output) => output.seed === null || `${output.seed}` === seed);
  const outputs = new Map(present.map((output) => [output.system, output]));
  const names = [...labels.keys()].filter((name) => outputs.has(name));
  const options = (names) => names.map((name) => [name, labels.get(name)]);
  const system = offer("system", options(names), names.find((name) => name !== data.baseline));
  const others = names.filter((name) => name !== system);
  const against = offer("against", options(others), data.baseline) ?? system;
  const metric = offer("metric", Object.keys(present[0].scores).map((name) => [name, name]));
  const further = others.filter((name) => name !== against);
  const boxes = [...$("shown").querySelectorAll("input")];
  for (const box of boxes) box.parentElement.hidden = !further.includes(box.value);
  $("shown").hidden = !further.length;
  const ticked = boxes.filter((box) => box.checked && further.includes(box.value));
  const shown = [...new Set([against, system, ...ticked.map((box) => box.value)])];
  const [ours, theirs] = [outputs.get(system), outputs.get(against)];
  return { set, metric, ours, theirs, columns: shown.map((name) => outputs.get(name)) };
}

const folded = (text) => text.normalize("NFC").toLowerCase();
const foldedColumns = new Map();
function searchable(lines) {
  if (!foldedColumns.has(lines)) foldedColumns.set(lines, lines.map(folded));
  return foldedColumns.get(lines);
}

function update() {
  const { set, metric, ours, theirs, columns } = (view = choose());
  const query = folded($("search").value);
  const literal = $("search").value.normalize("NFC").replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  view.search = query && new RegExp(literal, "giu");
  const texts = [set.sources ?? [], ...set.references, ...columns.map(({ lines }) => lines)];
  const searched = query ? texts.map(searchable) : [];
  const [shortest, longest] = [$("shortest").valueAsNumber, $("longest").valueAsNumber];
  const isWanted = (line) =>
    !(set.lengths[line] < shortest || set.lengths[line] > longest) &&
    (!query || searched.some((lines) => lines[line]?.includes(query)));
  const gain = (line) => ours.scores[metric][line] - theirs.scores[metric][line];
  const key = {
    gains: (line) => -gain(line),
    losses: gain,
    worst: (line) => ours.scores[metric][line],
    lines: (line) => line,
  }[$("order").value];
  view.lines = [...set.lengths.keys()].filter(isWanted).sort((a, b) => key(a) - key(b));
  const count = (sign) => view.lines.filter((line) => sign * gain(line) > 0).length;
  const [system, against] = [labels.get(ours.system), labels.get(theirs.system)];
  view.summary =
    ours === theirs
      ? ""
      : ` ${system} has the higher ${metric} in ${count(1).toLocaleString("en")}` +
        ` and ${against} in ${count(-1).toLocaleString("en")}.`;
  $("unit").textContent = set.unit;
  $("key").replaceChildren(
    ours === theirs
      ? "Marked are the words that differ from the reference. "
      : `Marked are the words that differ from ${against}, and in ${against} from ${system}. `,
    element("mark", { className: "shared" }, "This colour"),
    " is for a word that occurs somewhere in a reference, and ",
    element("mark", {}, "this one"),
    " for one that does not. Neither tells whether the word is right.",
    ...(query ? [" ", element("span", { className: "hit" }, "A box"), " shows the search."] : []),
  );
  const headings = (view.headings = ["Line", ...(set.sources ? ["Source"] : []), "Reference"]);
  headings.push(...columns.map(({ system }) => labels.get(system)));
  $("head").replaceChildren(...headings.map((text) => element("th", { scope: "col" }, text)));
  show(0);
}

function row(line) {
  const { set, metric, ours, theirs, columns } = view;
  const text = (side, ...nodes) => element("p", { dir: "auto", lang: set.languages[side] }, ...nodes);
  const references = set.references.map((lines) => lines[line]);
  const inReferences = new Set(references.flatMap(units));
  const cells = [[`${line + 1}`]];
  if (set.sources) cells.push([text(0, ...boxed(set.sources[line]))]);
  cells.push(references.map((reference) => text(1, ...boxed(reference))));
  for (const output of columns) {
    const other = ours === theirs ? references[0] : (output === theirs ? ours : theirs).lines[line];
    const score = output.scores[metric][line];
    const gain = score - theirs.scores[metric][line];
    const note = element("small", {}, `${metric} ${score.toFixed(1)} `);
    if (gain) {
      const size = `${gain > 0 ? "+" : "\u2212"}${Math.abs(gain).toFixed(1)}`;
      note.append(element("b", { className: gain > 0 ? "gain" : "loss" }, size));
    }
    cells.push([text(1, ...marked(output.lines[line], other, inReferences)), note]);
  }
  const made = cells.map((nodes) => element("td", {}, ...nodes));
  made.forEach((cell, column) => (cell.dataset.heading = view.headings[column]));
  return element("tr", {}, ...made);
}

function show(number) {
  const [first, all] = [(page = number) * PAGE, view.lines.length];
  const lines = view.lines.slice(first, first + PAGE);
  $("rows").replaceChildren(...lines.map(row));
  const [from, to, of] = [first + 1, first + lines.length, all].map((n) => n.toLocaleString("en"));
  $("count").textContent = all ? `${from} to ${to} of ${of}.${view.summary}` : "No sentence matches.";
  $("previous").disabled = page === 0;
  $("next").disabled = $("more").disabled = first + PAGE >= all;
  const state = new URLSearchParams(FIELDS.map((id) => [id, $(id).value]).filter(([, text]) => text));
  for (const box of $("shown").querySelectorAll("input:checked")) state.append("show", box.value);
  state.set("page", page + 1);
  history.replaceState(null, "", `#${state}`);
}

// The address holds the whole view, so that it can be shared.
function restore() {
  address = new URLSearchParams(location.hash.slice(1));
  for (const id of ["search", "shortest", "longest"]) $(id).value = address.get(id) ?? "";
  $("order").value = address.get("order");
  $("order").selectedIndex = Math.max($("order").selectedIndex, 0);
  for (const box of address.has("page") ? $("shown").querySelectorAll("input") : [])
    box.checked = address.getAll("show").includes(box.value);
  update();
  const wanted = Math.floor(address.get("page")) - 1;
  if (wanted > 0 && wanted * PAGE < view.lines.length) show(wanted);
  address = undefined;
}

if (data.sets.length) {
  data.systems.forEach(({ name, label }, index) => {
    const box = element("input", { type: "checkbox", value: name, checked: index < 4 });
    $("shown").append(element("label", {}, box, label));
  });
  $("controls").addEventListener("input", update);
  $("controls").addEventListener("submit", (event) => event.preventDefault());
  $("previous").onclick = () => show(page - 1);
  $("next").onclick = () => show(page + 1);
  $("more").onclick = () => (show(page + 1), $("controls").scrollIntoView());
  addEventListener("hashchange", restore);
  restore();
} else {
  $("controls").hidden = true;
  $("count").textContent = "There are no translations of a test set.";
}
