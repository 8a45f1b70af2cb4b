// The table of pages, and the lookup of any URL. Only one row is in the order of tabs; arrows reach the others.
const ROWS = 25;
const IS_URL = /^(https?:\/\/\S+|([\w-]+\.)+[a-z]{2,}(:\d+)?\/\S*)$/i;
const ASKS_FOR_KEPT = new Map([["relevant", true], ["kept", true], ["irrelevant", false], ["rejected", false]]);
const collator = new Intl.Collator();
const table = { column: "id", sign: 1, shown: [], first: 0, current: null, opened: new Map(), drawn: "" };

function matching() {
  const query = folded(byId("search").value).replace(/\bon[ -]topic\b/g, "kept").replace(/^\s*https?:\/\//, "");
  const words = query.split(/\s+/).filter(Boolean);
  const verdict = byId("verdict").value;
  const fits = (page, word) => ASKS_FOR_KEPT.has(word)
    ? ASKS_FOR_KEPT.get(word) === (page.verdict === "kept")
    : (page.searchable ??= folded(`${page.title} ${page.url} ${page.verdict}`)).includes(word);
  return crawl.pages.filter((page) => (!verdict || page.verdict === verdict) && words.every((word) => fits(page, word)));
}

function selectRows() {
  const { column, sign } = table;
  const compare = column === "title" || column === "verdict" ? collator.compare : (a, b) => a - b;
  const select = byId("verdict");
  const verdicts = ["", ...new Set([...crawl.pages.map((page) => page.verdict), select.value].filter(Boolean))].sort();
  if (verdicts.join() !== [...select.options].map((option) => option.value).join() || !select.length) {
    select.replaceChildren(...verdicts.map((name) => new Option(name || "All verdicts", name, false, name === select.value)));
  }
  table.shown = matching().sort((a, b) => sign * compare(a[column], b[column]));
  if (table.first >= table.shown.length) table.first = 0;
  drawRows();
}

function drawRows() {
  const { shown, first, opened } = table;
  const pages = shown.slice(first, first + ROWS);
  byId("place").textContent = shown.length ? `${first + 1}–${first + pages.length} of ${shown.length}` : "No page matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + ROWS >= shown.length;
  const looks = JSON.stringify(pages.map(({ id, relevance, verdict, reason }) => [id, relevance, verdict, reason, crawl.marks.get(id), opened.has(id)]));
  if (looks === table.drawn) return;
  table.drawn = looks;
  const focused = byId("rows").contains(document.activeElement) && document.activeElement.classList[0];
  const place = [...byId("rows").querySelectorAll("[data-id]")].indexOf(rowOf(table.current));
  byId("rows").replaceChildren();
  for (const page of pages) {
    addRow(page);
    if (opened.has(page.id)) byId("rows").append(opened.get(page.id));
  }
  // If the row with the focus has left, the arrows go on from its place. Until then no row has the focus.
  const row = rowOf(table.current);
  const next = pages[focused === false ? 0 : Math.min(place, pages.length - 1)];
  makeCurrent(row ? table.current : next?.id);
  if (focused !== false) (row?.querySelector(`.${focused}`) ?? byId("rows")).focus({ preventScroll: true });
}

const rowOf = (id) => byId("rows").querySelector(`tr[data-id="${id}"]`);

function makeCurrent(id) {
  table.current = id;
  for (const button of byId("rows").querySelectorAll("[data-id] button")) {
    button.tabIndex = button.closest("tr").dataset.id === String(id) ? 0 : -1;
  }
  return rowOf(id);
}

function addRow(page) {
  const row = add(byId("rows"), "tr");
  row.dataset.id = page.id;
  row.addEventListener("focusin", () => makeCurrent(page.id));
  add(row, "td", page.id, "number optional");
  const cell = add(row, "td", "", "page");
  const title = add(cell, "button", "", "title");
  add(title, "bdi", page.title || "(no title)");
  title.setAttribute("aria-expanded", table.opened.has(page.id));
  title.addEventListener("click", () => toggleText(page));
  add(cell, "small", page.url);
  if (page.reason !== null) add(cell, "small", `Judged by the language model. ${page.reason}`, "reason");
  add(row, "td", page.relevance.toFixed(2), "number");
  add(row, "td", page.predicted.toFixed(2), "number optional");
  add(row, "td", page.verdict, page.verdict === "kept" ? "verdict kept" : "verdict");
  const marks = add(row, "td", "", "marks");
  for (const mark of page.isMarkable ? [true, false] : []) {
    const button = add(marks, "button", mark ? "On topic" : "Off topic", mark ? "on" : "off");
    button.setAttribute("aria-pressed", crawl.marks.get(page.id) === mark);
    onClick(button, () => markRow(page.id, crawl.marks.get(page.id) === mark ? null : mark));
  }
}

function markRow(id, mark) {
  if (crawl.withId.get(id).isMarkable && (crawl.marks.get(id) ?? null) !== mark) markPage(id, mark);
}

async function toggleText(page) {
  if (table.opened.delete(page.id)) return drawRows();
  const row = Object.assign(document.createElement("tr"), { className: "opened" });
  const cell = Object.assign(add(row, "td"), { colSpan: 6 });
  addLink(add(cell, "p"), page.url, "Open the page itself");
  const [body, told] = [add(cell, "div", "", "text"), add(cell, "p", "", "told")];
  table.opened.set(page.id, row);
  drawRows();
  const { text, isCut } = await source.text(page.id);
  Object.assign(body, { dir: "auto", textContent: text ? text + (isCut ? " […]" : "") : "No text is stored for this page." });
  told.textContent = (await source.explain(page.url)).slice(1).join("\n");
}

function moveRow(step) {
  const index = table.shown.findIndex((page) => page.id === table.current) + step;
  if (index < 0 || index >= table.shown.length) return;
  table.first = index - (index % ROWS);
  drawRows();
  makeCurrent(table.shown[index].id).querySelector(".title").focus();
}

function turnPage(step) {
  const first = table.first + step * ROWS;
  if (first < 0 || first >= table.shown.length) return;
  table.first = first;
  drawRows();
  makeCurrent(table.shown[first].id);
  focusRows();
}

function focusRows() {
  byId("pages").scrollIntoView();
  (rowOf(table.current)?.querySelector(".title") ?? byId("pages")).focus();
}

// Waits for a pause in the typing, since looking for an unknown URL reads every page.
let lookupTimer;
function lookUp() {
  const address = byId("search").value.trim();
  clearTimeout(lookupTimer);
  Object.assign(byId("lookup"), { hidden: !IS_URL.test(address), textContent: "Looking it up…" });
  lookupTimer = IS_URL.test(address) && setTimeout(async () => {
    const lines = await source.explain(address);
    if (byId("search").value.trim() === address) byId("lookup").textContent = lines.join("\n");
  }, 250);
}

function startTable() {
  const afresh = () => { table.first = 0; selectRows(); };
  for (const button of document.querySelectorAll("[data-column]")) {
    button.addEventListener("click", () => {
      const { column } = button.dataset;
      const usual = column === "relevance" || column === "predicted" ? -1 : 1;
      Object.assign(table, { column, sign: column === table.column ? -table.sign : usual });
      document.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
      button.parentElement.setAttribute("aria-sort", table.sign > 0 ? "ascending" : "descending");
      afresh();
    });
  }
  byId("previous").addEventListener("click", () => turnPage(-1));
  byId("next").addEventListener("click", () => turnPage(1));
  byId("verdict").addEventListener("change", afresh);
  byId("search").addEventListener("input", () => {
    afresh();
    lookUp();
    byId("pages").scrollIntoView();
  });
  byId("search").addEventListener("keydown", (event) => {
    if (event.key === "Enter") { event.preventDefault(); focusRows(); }
    if (event.key === "Escape" && !event.target.value) event.target.blur();
  });
}
