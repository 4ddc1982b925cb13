"use strict";
// Text from the logs goes only into text nodes.
const { records, shares, rejects } = JSON.parse(document.getElementById("data").textContent);
const KINDS = ["added", "changed", "retyped", "removed"];
const FILTERS = ["event", "stage", "kind"];
const CHART_ROWS = 15;
const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en-US");
const total = (list) => list.reduce((sum, share) => sum + share.count, 0);
const fieldName = (share) => share.path || "(whole record)";

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function grouped(list, keyOf) {
  const groups = new Map();
  for (const share of list) groups.set(keyOf(share), [...(groups.get(keyOf(share)) ?? []), share]);
  return [...groups];
}

function bar(parts, whole) {
  return element("div", "bar", ...parts.filter(([, count]) => count).map(([kind, count]) => {
    const part = element("span", kind);
    part.style.width = `${(100 * count) / whole}%`;
    part.title = `${number(count)} ${kind}`;
    return part;
  }));
}

function drawBalance() {
  const parts = ["same", "changed", "added", "removed", "rejected"].map((kind) => [kind, records[kind]]);
  const tiles = parts.map(([kind, count]) => element("div", `tile ${kind}`, element("b", "", number(count)), kind));
  byId("balance").append(element("div", "tiles", ...tiles), bar(parts, parts.reduce((sum, [, n]) => sum + n, 0)));
}

function drawChart(id, list, nameOf) {
  const rows = grouped(list, nameOf).sort((a, b) => total(b[1]) - total(a[1]));
  byId(id).replaceChildren(...rows.slice(0, CHART_ROWS).flatMap(([name, own]) => [
    element("code", "", name),
    bar(KINDS.map((kind) => [kind, total(own.filter((share) => share.kind === kind))]), total(rows[0][1])),
    element("span", "count", number(total(own))),
  ]));
  if (rows.length > CHART_ROWS) byId(id).append(element("span", "note", `and ${rows.length - CHART_ROWS} more`));
}

// Marks the part of `text` that `other` does not start or end with.
function marked(text, other, tag) {
  if (text === null) return [];
  const [own, others] = [[...text], [...(other ?? "")]];
  const shortest = Math.min(own.length, others.length);
  let [head, tail] = [0, 0];
  while (head < shortest && own[head] === others[head]) head++;
  while (head + tail < shortest && own.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const [before, middle, after] = [[0, head], [head, own.length - tail], [own.length - tail]].map((range) => own.slice(...range).join(""));
  return [before, element(tag, "", middle), after];
}

function exampleView({ places, rows }) {
  const lines = rows.map(([path, before, after, differs]) => element("tr", differs ? "differs" : "unchanged",
    element("th", "", path),
    element("td", differs && before !== null ? "old" : "", ...(differs ? marked(before, after, "del") : [before])),
    element("td", differs && after !== null ? "new" : "", ...(differs ? marked(after, before, "ins") : [after]))));
  const head = element("tr", "", ...["Field", "Before", "After"].map((name) => element("th", "", name)));
  const table = element("table", "example brief", element("thead", "", head), element("tbody", "", ...lines));
  const caption = element("p", "note", places.join(" → "), " ");
  const unchanged = rows.filter(([, , , differs]) => !differs).length;
  if (unchanged) {
    const toggle = element("button", "", `${unchanged} unchanged fields`);
    toggle.onclick = () => table.classList.toggle("brief");
    caption.append(toggle);
  }
  return element("div", "", caption, table);
}

function groupView(own, isOpen) {
  const [first] = own;
  const summary = element("summary", "", element("span", `kind ${first.kind}`, first.kind), element("code", "", fieldName(first)),
    element("span", "note", first.stage), element("span", "count", number(total(own))));
  const details = element("details", "", summary);
  // One of each event before a second of any.
  const examples = [0, 1, 2].flatMap((index) => own.flatMap((share) => share.examples[index] ?? [])).slice(0, 3);
  details.ontoggle = () => details.replaceChildren(summary, ...(details.open ? examples.map(exampleView) : []));
  if (isOpen) {
    details.open = true;
    details.ontoggle();
  }
  return details;
}

// The filters live in the address, so that a link shows what its sender saw.
function draw() {
  const chosen = new URLSearchParams(location.hash.slice(1));
  for (const name of FILTERS) byId("filters").elements[name].value = chosen.get(name) ?? "";
  const list = shares.filter((share) => FILTERS.every((name) => !chosen.get(name) || chosen.get(name) === share[name]));
  drawChart("by-field", list, fieldName);
  drawChart("by-stage", list, (share) => share.stage);
  const groups = grouped(list, (share) => JSON.stringify([share.path, share.kind, share.stage]));
  const views = groups.map(([, own], index) => groupView(own, index === Math.max(0, groups.findIndex(([, [it]]) => it.path))));
  byId("groups").replaceChildren(...(views.length ? views : [element("p", "note", "No differences.")]));
}

function drawRejects() {
  const rows = rejects.map(([place, stage, reason, start]) => element("tr", "", element("th", "", place),
    element("td", "", stage), element("td", "", reason, element("pre", "", start))));
  const note = rejects.length < records.rejected ? `The first ${rejects.length} of ${number(records.rejected)}.` : "";
  byId("rejects").append(element("p", "note", rows.length ? note : "None."), element("table", "", ...rows));
}

for (const name of FILTERS) {
  const values = [...new Set(shares.map((share) => share[name]))].filter(Boolean).sort();
  const select = byId("filters").elements[name];
  select.append(new Option("all", ""), ...values.map((value) => new Option(value, value)));
  select.parentElement.hidden = !values.length;
}
byId("stages").hidden = !shares.some((share) => share.stage);
byId("filters").onchange = () => {
  location.hash = new URLSearchParams([...new FormData(byId("filters"))].filter(([, value]) => value));
};
onhashchange = draw;
drawBalance();
drawRejects();
draw();
