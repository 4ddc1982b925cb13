"use strict";
// The filters live in the address, so that a link shows what its sender saw.
const form = document.getElementById("filters");
const EXAMPLES = 3;

function applyFilters() {
  const link = new URLSearchParams(location.hash.slice(1));
  const chosen = ["event", "stage", "kind"].map((name) => [name, link.get(name)]).filter(([, value]) => value);
  const has = (tags, [name, value]) => tags.some((tag) => tag[0] === name && tag[1] === value);
  for (const select of form.elements) {
    const value = link.get(select.name) ?? "";
    if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
    select.value = value;
  }

  const rows = [...document.querySelectorAll("[data-shares]")];
  for (const row of rows) {
    const shares = JSON.parse(row.dataset.shares).filter(([tags]) => chosen.every((it) => has(tags, it)));
    const count = shares.reduce((sum, [, part]) => sum + part, 0);
    const bar = row.querySelector(".bar");
    row.hidden = count === 0;
    row.querySelector(".figure").textContent = bar.title = bar.ariaLabel = count.toLocaleString("en-US");
    bar.firstChild.style.width = `${(100 * count) / bar.dataset.whole}%`;
    let room = EXAMPLES;
    for (const example of row.querySelectorAll("[data-tags]")) {
      example.hidden = !chosen.every((it) => has(JSON.parse(example.dataset.tags), it)) || room-- <= 0;
    }
  }

  const status = document.getElementById("filtered");
  const shown = rows.filter((row) => !row.hidden).length;
  const filters = chosen.map(([name, value]) => `${name} is ${value}`).join(" and ");
  const reset = Object.assign(document.createElement("a"), { href: "#all", textContent: `Show all ${rows.length}` });
  const text = shown ? `${shown} of ${rows.length} groups, where ${filters}. ` : `Nothing matches where ${filters}. `;
  status.replaceChildren(...(chosen.length ? [text, reset] : []));
  status.className = shown ? "note" : "warning";
}

if (form) {
  // An empty address would scroll to the top.
  form.onchange = () => {
    location.hash = `${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}` || "all";
  };
  onhashchange = applyFilters;
  applyFilters();
}
