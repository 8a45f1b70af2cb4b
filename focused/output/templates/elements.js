// Text from the web goes into the page through textContent only.
const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

function addLink(parent, url, text) {
  const link = add(parent, "a");
  add(link, "bdi", text || url);
  if (/^https?:\/\//.test(url)) Object.assign(link, { href: url, target: "_blank", rel: "noreferrer noopener" });
}

// A double click counts once: by its second click, another page may be under the pointer.
function onClick(button, action) {
  button.addEventListener("click", (event) => { if (event.detail <= 1) action(); });
}

const ENOUGH_PIXELS = 100; // of a tall element, to tell what it is

// Whether half of it, or enough, is in the window and not under the bar at the top.
function isInView(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  const seen = Math.min(bottom, innerHeight) - Math.max(top, document.querySelector("nav").getBoundingClientRect().bottom);
  return seen > Math.min(height / 2, ENOUGH_PIXELS);
}

function goTo(id) {
  byId(id).scrollIntoView();
  byId(id).focus({ preventScroll: true });
}

function warn(text) {
  byId("warning").textContent = text;
  byId("warning").hidden = !text;
}

const LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i", ς: "σ" };

// Returns the text without case, accents or a URL's escapes.
function folded(text) {
  if (text.includes("%")) {
    text = text.replace(/(%[\da-f]{2})+/gi, (escapes) => {
      try { return decodeURIComponent(escapes); } catch { return escapes; }
    });
  }
  text = text.toLowerCase();
  if (/^[ -~]*$/.test(text)) return text;
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replace(/[ßæœøłđðþıς]/g, (letter) => LETTERS[letter]);
}

// The crawl as the page knows it. A source, of a file or of a server, fills it and keeps the marks.
const crawl = { pages: [], withId: new Map(), marks: new Map(), unlistedMarks: 0, review: [], changed: null };

function takeState(state) {
  crawl.pages.length = state.start ?? 0;
  for (const [id, title, url, relevance, predicted, verdict, isMarkable, key, reason] of state.rows) {
    const page = { id, title, url, relevance, predicted, verdict, isMarkable, key: key ?? url, reason };
    crawl.pages.push(page);
    crawl.withId.set(id, page);
  }
  crawl.marks = new Map(Object.entries(state.marks).map(([id, mark]) => [Number(id), mark]));
  Object.assign(crawl, { review: state.review, changed: state.changed });
  const written = new Date(state.written).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
  Object.assign(byId("written"), { dateTime: state.written, textContent: written });
}

function setMark(id, mark) {
  if (mark === null) crawl.marks.delete(id);
  else crawl.marks.set(id, mark);
}
