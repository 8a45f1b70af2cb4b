"use strict";
// Text from the web goes into the page through textContent only.
const ROWS = 50;
const [NUMBER, TITLE, ADDRESS, RELEVANCE, PREDICTED, DEPTH, VERDICT] = [0, 1, 2, 3, 4, 5, 6];
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const marks = new Map(Object.entries(data.marks));
const searchable = data.pages.map((page) => `${page[TITLE]} ${page[ADDRESS]} ${page[VERDICT]}`.toLowerCase());
const collator = new Intl.Collator();
let order = { column: NUMBER, sign: 1 };
let shown = [];
let first = 0;

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

function addMarks(cell, address) {
  const buttons = new Map([true, false].map((verdict) => {
    const name = verdict ? "right" : "wrong";
    return [verdict, add(cell, "button", name, name)];
  }));
  const show = () => buttons.forEach((button, verdict) => button.setAttribute("aria-pressed", marks.get(address) === verdict));
  buttons.forEach((button, verdict) => button.addEventListener("click", () => {
    if (marks.get(address) === verdict) marks.delete(address);
    else marks.set(address, verdict);
    show();
    showCount();
  }));
  show();
}

function showCount() {
  byId("save").textContent = `Save ${marks.size} ${marks.size === 1 ? "mark" : "marks"}`;
  byId("save").disabled = !marks.size;
}

function draw() {
  byId("rows").replaceChildren();
  for (const page of shown.slice(first, first + ROWS)) {
    const row = add(byId("rows"), "tr");
    add(row, "td", page[NUMBER], "number optional");
    const cell = add(row, "td");
    const link = add(cell, "a");
    add(link, "bdi", page[TITLE] || "(no title)");
    if (/^https?:\/\//.test(page[ADDRESS])) Object.assign(link, { href: page[ADDRESS], target: "_blank", rel: "noreferrer noopener" });
    add(cell, "small", page[ADDRESS]);
    add(row, "td", page[RELEVANCE].toFixed(2), "number");
    add(row, "td", page[PREDICTED].toFixed(2), "number optional");
    add(row, "td", page[DEPTH], "number optional");
    add(row, "td", page[VERDICT], "optional");
    addMarks(add(row, "td"), page[ADDRESS]);
  }
  const last = Math.min(first + ROWS, shown.length);
  byId("place").textContent = shown.length ? `${first + 1}–${last} of ${shown.length}` : "No page matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === shown.length;
}

function select() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const { column, sign } = order;
  const compare = column === TITLE || column === VERDICT ? collator.compare : (a, b) => a - b;
  shown = data.pages.filter((_, index) => words.every((word) => searchable[index].includes(word)));
  shown.sort((a, b) => sign * compare(a[column], b[column]));
  first = 0;
  draw();
}

for (const button of document.querySelectorAll("[data-column]")) {
  button.addEventListener("click", () => {
    const column = Number(button.dataset.column);
    const usual = column === RELEVANCE || column === PREDICTED ? -1 : 1;
    order = { column, sign: column === order.column ? -order.sign : usual };
    document.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    button.parentElement.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    select();
  });
}
for (const [id, step] of [["previous", -ROWS], ["next", ROWS]]) {
  byId(id).addEventListener("click", () => {
    first += step;
    draw();
    byId("pages").scrollIntoView();
  });
}
byId("search").addEventListener("input", select);
byId("save").addEventListener("click", () => {
  const rows = [...marks].map(([address, verdict]) => `"${address.replaceAll('"', '""')}",${verdict}\r\n`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["url,relevant\r\n", ...rows], { type: "text/csv" }));
  link.download = "feedback.csv";
  link.click();
});
showCount();
select();
