// One doubtful page at a time, and what the marks have changed.
const SHOWN_CHANGES = 5;
const SURE = 0.95; // as in correction.py
const READING_TIME = 1000; // ms after a card has changed by itself, in which an answer is meant for the one before
const review = { current: null, drawn: undefined, recalled: null, replacedAt: -Infinity, skipped: new Set(), history: [], notice: "" };

// Shows a mark at once. `storing` says when the source has it. If that fails, the source says so and restores the mark.
async function showMark(id, mark, storing, onFailure) {
  review.notice = "";
  setMark(id, mark);
  const stored = storing().catch(onFailure);
  redraw();
  await stored;
  redraw();
}

// The source corrects the step's `before`, since another tab may just have marked the page.
function markPage(id, mark, { isInTable = false } = {}) {
  const [step, madeAt] = [{ id, mark, before: crawl.marks.get(id) ?? null, isInTable }, performance.now()];
  review.history.push(step);
  showMark(id, mark, () => source.mark(step), () => {
    review.history = review.history.filter((other) => other !== step);
    if (isInTable || review.current === review.recalled && review.current !== null) return; // the first of several that fail is shown
    review.current = review.recalled = id;
    if (performance.now() > madeAt + READING_TIME) review.replacedAt = performance.now();
  });
}

const lastStep = (fits = () => true) => review.history.findLast((step) => !step.isUndone && fits(step));

const isCardInView = () => isInView(byId("card").querySelector("h3") ?? byId("card"));

// A page whose title cannot be seen is not answered: it is brought into view.
function canAnswer() {
  if (isCardInView()) return review.current !== null && performance.now() > review.replacedAt + READING_TIME;
  goTo("review");
  return false;
}

function answer(mark) {
  lastButtons = () => document.querySelector(".choices");
  if (canAnswer()) markPage(review.current, mark);
}

function skip() {
  if (!canAnswer()) return;
  review.skipped.add(review.current);
  review.history.push({ id: review.current });
  redraw();
}

// A step that could not be undone stays in the history, for another try.
function undo(step) {
  const { id } = step;
  step.isUndone = true;
  review.skipped.delete(id);
  review.current = review.recalled = id;
  if (!("mark" in step)) return redraw();
  const storing = async () => {
    if (await source.undo(step)) return;
    const { title, url } = crawl.withId.get(id);
    review.notice = `Nothing was undone: the mark on “${title || url}” has since been changed elsewhere.`;
  };
  showMark(id, step.before, storing, () => { step.isUndone = false; });
}

function undoOnCard() {
  if (!lastStep()) return;
  lastButtons = () => document.querySelector(".choices");
  undo(lastStep());
  if (!isCardInView()) goTo("review");
}

function isSure(id) {
  const { relevance } = crawl.withId.get(id);
  return Math.max(relevance, 1 - relevance) >= SURE;
}

// The page on show stays until it is answered. Only a sure one that no undo brought back gives way, to a doubtful one.
function drawReview() {
  const isOpen = (id) => id !== null && !crawl.marks.has(id) && !review.skipped.has(id);
  const next = crawl.review.find(isOpen) ?? null;
  if (!isOpen(review.current)) {
    review.current = next;
  } else if (next !== null && review.current !== review.recalled && isSure(review.current) && !isSure(next)) {
    Object.assign(review, { current: next, replacedAt: performance.now() });
  }
  for (const id of ["on", "off", "skip"]) byId(id).disabled = review.current === null;
  byId("undo").disabled = !lastStep();
  const marked = crawl.marks.size + crawl.unlistedMarks;
  byId("marked").textContent = marked ? counted(marked, "mark") : "";
  const page = crawl.withId.get(review.current);
  if (review.drawn !== review.current) drawCard(page);
  review.drawn = review.current;
  if (page) byId("judged").textContent = `${verdictInWords(page)} · ${page.url}`;
  drawChanges();
}

function verdictInWords({ verdict, relevance }) {
  const score = `its relevance is ${relevance.toFixed(2)}, and a page needs 0.50`;
  return verdict === "kept" ? `Kept: ${score}` : `Not kept: ${verdict === "off topic" ? score : verdict}`;
}

async function drawCard(page) {
  byId("card-text").hidden = !page;
  byId("card").scrollTop = 0;
  const card = document.createElement("div");
  byId("card").replaceChildren(card);
  if (!page) return add(card, "p", "No page is left to review. Any other can be marked in the table.", "quiet");
  addLink(add(card, "h3"), page.url, page.title || "(no title)");
  add(card, "small").id = "judged";
  const text = add(document.createElement("div"), "div", "", "text");
  byId("card-text").lastChild.replaceWith(Object.assign(text, { dir: "auto" }));
  const content = await source.text(page.id);
  keepingPlace(() => showText(text, content));
  for (const stretches of content.passages) {
    const passage = Object.assign(add(card, "p"), { dir: "auto" });
    stretches.forEach((stretch, place) => add(passage, place % 2 ? "mark" : "span", stretch));
  }
}

function drawChanges() {
  const box = document.createElement("div");
  const waiting = source.waiting();
  if (review.notice) add(box, "p", review.notice, "notice");
  if (waiting) add(box, "p", waiting);
  if (crawl.changed && !waiting) {
    const { added, removed } = crawl.changed;
    add(box, "p", added.length || removed.length ? "The latest marks changed these verdicts." : "The latest marks changed no verdict.");
    for (const [ids, words, className] of [[added, "now kept", "on"], [removed, "no longer kept", "off"]]) {
      const titles = ids.slice(0, SHOWN_CHANGES).map((id) => crawl.withId.get(id)).filter(Boolean).map((page) => page.title || page.url);
      if (!ids.length) continue;
      const line = add(box, "p");
      add(line, "b", `${counted(ids.length, "page")} ${words}: `, className);
      add(line, "bdi", titles.join(" · ") + (ids.length > SHOWN_CHANGES ? " · …" : ""));
    }
  }
  if (box.textContent !== byId("changed").textContent) byId("changed").replaceChildren(...box.children);
}

function startReview() {
  onClick(byId("on"), () => answer(true));
  onClick(byId("off"), () => answer(false));
  onClick(byId("skip"), skip);
  onClick(byId("undo"), undoOnCard);
}
