// The table of pages. Only one row is in the order of tabs; arrows reach the others.
const ROWS = 25;
const PAGE_LISTS = { marked: "Pages that you marked", changed: "Verdicts that marks changed" };
const ASKS_FOR_KEPT = new Map([["relevant", true], ["kept", true], ["irrelevant", false], ["rejected", false]]);
const collator = new Intl.Collator();
const table = { column: "id", sign: 1, shown: [], first: 0, current: null, opened: new Map() };

const searchWords = (typed = byId("search").value) => folded(typed).replace(/^\s*https?:\/\//, "").split(/\s+/).filter(Boolean);

// Words are looked for in titles and URLs. Only if no page has them all may they also name a verdict.
function matching(list) {
  const { added = [], removed = [], all = [] } = crawl.changed ?? {};
  const members = { marked: crawl.marks, changed: new Set(crawl.changed?.all ? all : [...added, ...removed]) }[list];
  const listed = crawl.pages.filter((page) => (members ? members.has(page.id) : !list || page.verdict === list));
  const has = (page, word) => (page.searchable ??= folded(`${page.title} ${page.url}`)).includes(word);
  const is = (page, word) => (ASKS_FOR_KEPT.has(word) ? ASKS_FOR_KEPT.get(word) === (page.verdict === "kept") : page.verdict.includes(word));
  const words = searchWords();
  const named = listed.filter((page) => page.key === links.found || words.every((word) => has(page, word)));
  if (named.length) return named;
  const withVerdicts = searchWords(byId("search").value.replace(/\bon[ -]topic\b/gi, "kept"));
  return listed.filter((page) => withVerdicts.every((word) => has(page, word) || is(page, word)));
}

function offerLists(chosen) {
  const select = byId("verdict");
  const named = { "": "All pages", ...PAGE_LISTS, ...LINK_LISTS };
  const verdicts = [...new Set([...crawl.pages.map((page) => page.verdict), chosen])].filter((name) => !(name in named)).sort();
  const names = ["", ...verdicts, ...Object.keys(named).slice(1)];
  if (names.join() !== [...select.options].map((option) => option.value).join()) {
    select.replaceChildren(...names.map((name) => new Option(named[name] ?? `Verdict: ${name}`, name)));
  }
  if (select.value !== chosen) select.value = chosen;
}

// The `held` pages come first and in their own order, whether they match or not.
function selectRows(list = byId("verdict").value, held = []) {
  const { column, sign } = table;
  const compare = column === "title" || column === "verdict" ? collator.compare : (a, b) => a - b;
  offerLists(list);
  document.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  document.querySelector(`[data-column=${column}]`).parentElement.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  for (const element of [byId("page-table"), byId("place"), byId("next").parentElement]) element.hidden = list in LINK_LISTS;
  table.shown = [...new Set([...held, ...matching(list).sort((a, b) => sign * compare(a[column], b[column]))])];
  if (table.first >= table.shown.length) table.first = 0;
  drawRows();
  drawLinks();
}

// Shows what has changed in the crawl. While a row's text is open, the rows up to the last on show keep their places.
function updateRows() {
  const held = [...table.opened.values()].some((row) => row.isConnected) ? table.shown.slice(0, table.first + ROWS) : [];
  selectRows(byId("verdict").value, held.map(({ id }) => crawl.withId.get(id)));
}

// The view is kept in the history's entry, so that a reload and Back restore it.
function rememberView() {
  const { column, sign, first } = table;
  const view = { search: byId("search").value, list: byId("verdict").value, column, sign, first };
  if (JSON.stringify(view) !== JSON.stringify(history.state)) history.replaceState(view, "");
}

function restoreView() {
  const { search = "", list = "", ...order } = history.state ?? {};
  byId("search").value = search;
  Object.assign(table, order);
  selectRows(list);
}

// A row that stays is changed in place and not moved, so it keeps the focus, and its open text keeps its position.
function drawRows() {
  const { shown, first, opened } = table;
  const pages = shown.slice(first, first + ROWS);
  const body = byId("rows");
  byId("place").textContent = shown.length ? `${first + 1}–${first + pages.length} of ${shown.length}` : "No page matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + ROWS >= shown.length;
  const hadFocus = body.contains(document.activeElement);
  const place = [...body.querySelectorAll("[data-id]")].indexOf(rowOf(table.current));
  const rows = pages.flatMap((page) => [drawRow(page), opened.get(page.id) ?? []].flat());
  for (const row of [...body.children]) if (!rows.includes(row)) row.remove();
  rows.forEach((row, index) => { if (body.children[index] !== row) body.insertBefore(row, body.children[index] ?? null); });
  // If the row with the focus has left, the arrows go on from its place. Until then no row has the focus.
  const row = rowOf(table.current);
  makeCurrent(row ? table.current : pages[hadFocus ? Math.min(place, pages.length - 1) : 0]?.id);
  if (hadFocus && !body.contains(document.activeElement)) (row?.querySelector(".title") ?? body).focus({ preventScroll: true });
  rememberView();
}

const rowOf = (id) => byId("rows").querySelector(`tr[data-id="${id}"]`);

// Returns the id of the page whose row or open text holds the element, or null.
function pageAround(element) {
  const row = element.closest("#rows tr");
  return row && Number((row.matches(".opened") ? row.previousElementSibling : row).dataset.id);
}

const isRowInView = (id) => [rowOf(id), table.opened.get(id)].some((row) => row?.isConnected && isInView(row));

function makeCurrent(id) {
  table.current = id;
  for (const button of byId("rows").querySelectorAll("[data-id] button")) {
    button.tabIndex = button.closest("tr").dataset.id === String(id) ? 0 : -1;
  }
  return rowOf(id);
}

function drawRow(page) {
  const wanted = document.createElement("tr");
  add(wanted, "td", page.id, "number optional");
  const cell = add(wanted, "td", "", "page");
  const title = add(cell, "button", "", "title");
  add(title, "bdi", page.title || "(no title)");
  title.setAttribute("aria-expanded", table.opened.has(page.id));
  add(cell, "small", page.url);
  if (page.reason !== null) add(cell, "small", `Judged by the language model. ${page.reason}`, "reason");
  add(wanted, "td", page.relevance.toFixed(2), "number");
  add(wanted, "td", page.predicted.toFixed(2), "number optional");
  add(wanted, "td", page.verdict, page.verdict === "kept" ? "verdict kept" : "verdict");
  const marks = add(wanted, "td", "", "marks");
  for (const mark of page.isMarkable ? [true, false] : []) {
    add(marks, "button", mark ? "On topic" : "Off topic", mark ? "on" : "off").setAttribute("aria-pressed", crawl.marks.get(page.id) === mark);
  }
  const row = rowOf(page.id) ?? Object.assign(document.createElement("tr"), { tabIndex: -1 });
  row.dataset.id = page.id;
  update(row, wanted);
  if (table.opened.has(page.id)) explainOpened(page);
  return row;
}

function clickRow(event) {
  const [button, id] = [event.target.closest("button"), Number(event.target.closest("[data-id]")?.dataset.id)];
  if (!button || !id) return;
  const mark = button.matches(".on");
  if (button.matches(".title")) toggleText(crawl.withId.get(id));
  else if (event.detail <= 1) markRow(id, crawl.marks.get(id) === mark ? null : mark);
}

function markRow(id, mark) {
  lastButtons = () => rowOf(id)?.querySelector(".marks");
  if (crawl.withId.get(id).isMarkable && (crawl.marks.get(id) ?? null) !== mark) markPage(id, mark, { isInTable: true });
}

// Takes back the row's own mark. If it has none, the last step is undone if that can be seen.
function undoAtRow(id) {
  const [own, last] = [lastStep((step) => step.id === id && "mark" in step), lastStep()];
  lastButtons = () => rowOf(id)?.querySelector(".marks");
  if (own) undo(own);
  else if (crawl.marks.has(id)) markRow(id, null);
  else if (last && ("mark" in last ? isRowInView(last.id) : isCardInView())) undo(last);
}

async function toggleText(page) {
  if (table.opened.delete(page.id)) return redraw();
  const row = Object.assign(document.createElement("tr"), { className: "opened", tabIndex: -1 });
  const cell = Object.assign(add(row, "td"), { colSpan: 6 });
  addLink(add(cell, "p"), page.url, "Open the page itself");
  const text = Object.assign(add(cell, "div", "", "text"), { dir: "auto" });
  add(cell, "p", "", "told");
  table.opened.set(page.id, row);
  drawRows();
  showText(text, await source.text(page.id));
}

async function explainOpened(page) {
  const told = table.opened.get(page.id).querySelector(".told");
  const verdict = JSON.stringify([page.verdict, page.relevance, crawl.marks.get(page.id)]);
  if (told.dataset.verdict === verdict) return;
  told.dataset.verdict = verdict;
  const lines = await source.explain(page.url);
  if (told.dataset.verdict === verdict) keepingPlace(() => { told.textContent = lines.slice(1).join("\n"); });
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
  selectRows();
  makeCurrent(table.shown[table.first]?.id);
  focusRows();
}

function focusRows() {
  byId("pages").scrollIntoView();
  (rowOf(table.current)?.querySelector(".title") ?? byId("pages")).focus();
}

function showList(list) {
  byId("search").value = "";
  links.found = null;
  [table.first, links.count] = [0, ROWS];
  selectRows(list);
  goTo("pages");
}

function startTable() {
  const afresh = () => { [table.first, links.count] = [0, ROWS]; selectRows(); };
  for (const button of document.querySelectorAll("[data-column]")) {
    button.addEventListener("click", () => {
      const { column } = button.dataset;
      const usual = column === "relevance" || column === "predicted" ? -1 : 1;
      Object.assign(table, { column, sign: column === table.column ? -table.sign : usual });
      afresh();
    });
  }
  byId("rows").addEventListener("click", clickRow);
  byId("rows").addEventListener("focusin", ({ target }) => {
    const id = pageAround(target);
    if (id) makeCurrent(id);
  });
  byId("more-links").addEventListener("click", () => { links.count *= 4; drawLinks(); });
  addEventListener("hashchange", rememberView);
  byId("previous").addEventListener("click", () => turnPage(-1));
  byId("next").addEventListener("click", () => turnPage(1));
  byId("verdict").addEventListener("change", afresh);
  byId("search").addEventListener("input", () => {
    Object.assign(links, { found: null, asked: "" });
    afresh();
    byId("pages").scrollIntoView();
  });
  byId("search").addEventListener("keydown", (event) => {
    if (event.key === "Enter") { event.preventDefault(); focusRows(); }
    if (event.key === "Escape" && !event.target.value) event.target.blur();
  });
  restoreView();
}
