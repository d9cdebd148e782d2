"use strict";
const dialog = document.querySelector("dialog");
const marks = [...document.querySelectorAll("button.mark")];
let runs; // parsed on first use, so that a large page opens at once

// Text only ever enters the page as textContent.
function add(parent, tag, text = "", kind = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = kind;
  return element;
}

function addDiff(block, text) {
  const kinds = { "+": "added", "-": "removed", "@": "place" };
  for (const line of text.split("\n")) {
    const isFile = /^(--- (a|\/dev)\/|\+\+\+ (b|\/dev)\/|=== )/.test(line);
    add(block, "span", `${line}\n`, isFile ? "file" : kinds[line[0]]);
  }
}

function openRun(number) {
  runs ??= JSON.parse(document.getElementById("runs").textContent);
  const run = runs[number];
  const body = document.getElementById("run");
  document.getElementById("run-name").textContent = run.name;
  body.replaceChildren();
  add(body, "p", run.headline, `verdict ${run.status}`);
  const facts = add(body, "dl");
  for (const [name, value] of run.facts) {
    add(facts, "dt", name);
    add(facts, "dd", value);
  }
  for (const [title, text, note] of run.parts) {
    add(body, "h3", title);
    if (note) add(body, "p", note, "note");
    if (text && title === "Change") addDiff(add(body, "pre", "", "diff"), text);
    else if (text) add(body, "pre", text);
  }
  dialog.showModal();
  body.scrollTop = 0;
}

// The nearest mark above (-1) or below (1) in the same column.
function inColumn(mark, direction) {
  const cell = mark.closest("td");
  const place = [...mark.parentElement.children].indexOf(mark);
  const rows = cell.closest("table").rows;
  for (let at = cell.parentElement.rowIndex + direction; rows[at]; at += direction) {
    const found = rows[at].cells[cell.cellIndex].querySelectorAll("button");
    if (found.length) return found[Math.min(place, found.length - 1)];
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.run) openRun(target.dataset.run);
  else if (target === dialog || target.id === "close") dialog.close();
});

// The grid is one stop for the Tab key, however many marks it has.
let current = marks[0];
current.tabIndex = 0;
document.addEventListener("focusin", ({ target }) => {
  if (!target.matches("button.mark")) return;
  current.tabIndex = -1;
  current = target;
  current.tabIndex = 0;
});

document.addEventListener("keydown", (event) => {
  if (event.target !== current || event.altKey || event.ctrlKey || event.metaKey) return;
  const move = {
    ArrowLeft: () => marks[marks.indexOf(current) - 1],
    ArrowRight: () => marks[marks.indexOf(current) + 1],
    ArrowUp: () => inColumn(current, -1),
    ArrowDown: () => inColumn(current, 1),
    Home: () => marks[0],
    End: () => marks.at(-1),
  }[event.key];
  if (!move) return;
  event.preventDefault();
  move()?.focus();
});
