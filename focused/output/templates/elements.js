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

// The warning is always in the window: under the buttons that were last used for a mark while they are in view.
let lastButtons = () => null;

function warn(text) {
  Object.assign(byId("warning"), { textContent: text, hidden: !text });
  placeWarning();
}

function placeWarning() {
  const [warning, buttons] = [byId("warning"), lastButtons()];
  warning.style.cssText = "";
  if (warning.hidden || !buttons || !isInView(buttons)) return;
  const { top, bottom, right } = buttons.getBoundingClientRect();
  const fits = bottom + warning.offsetHeight + 16 < innerHeight;
  const gap = Math.max(8, Math.min(innerWidth - right, innerWidth - warning.offsetWidth - 24));
  warning.style.cssText = `top: ${fits ? bottom : top - warning.offsetHeight - 12}px; bottom: auto; right: ${gap}px`;
}

// Replaces a status of running that can no longer be confirmed.
function doubtStatus(text) {
  if (crawl.phase === "running") Object.assign(byId("status"), { textContent: text, className: "silent" });
}

// Makes a change, and then scrolls so that what the reader is at stays where it was.
function keepingPlace(change) {
  const used = [document.querySelector("#rows tr:hover"), document.activeElement.closest("#rows tr"), ...document.querySelectorAll("#rows .opened"), document.activeElement.closest("section")];
  const others = scrollY > 0 ? document.querySelectorAll("header, #rows tr, section:not(#pages), #links") : [];
  const places = [...used, ...others].filter((each) => each && isInView(each)).map((each) => [each, each.getBoundingClientRect().top]);
  change();
  const [anchor, top] = places.find(([each]) => each.isConnected) ?? [];
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

// Makes an element's content like another's. Its own nodes stay where they can, and so do focus, selection and what is open.
function update(element, wanted) {
  const children = [...wanted.childNodes];
  while (element.childNodes.length > children.length) element.lastChild.remove();
  children.forEach((child, place) => {
    const own = element.childNodes[place];
    if (!own) element.append(child);
    else if (own.nodeName !== child.nodeName) own.replaceWith(child);
    else if (own.nodeType === Node.TEXT_NODE) { if (own.data !== child.data) own.data = child.data; }
    else {
      for (const name of own.getAttributeNames()) if (name !== "open" && !child.hasAttribute(name)) own.removeAttribute(name);
      for (const { name, value } of child.attributes) if (own.getAttribute(name) !== value) own.setAttribute(name, value);
      update(own, child);
    }
  });
}

function showLocalTimes(parent) {
  for (const time of parent.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, { dateStyle: "medium", timeStyle: time.id ? "long" : "short" });
  }
}

const LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i", ς: "σ" };

function unescaped(text) {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => {
    try { return decodeURIComponent(escapes); } catch { return escapes; }
  });
}

// Returns the text without case, accents or a URL's escapes.
function folded(text) {
  text = unescaped(text).toLowerCase();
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
  Object.assign(crawl, { review: state.review, changed: state.changed, phase: state.phase, version: state.version });
  byId("written").dateTime = state.written;
  showLocalTimes(document);
}

function setMark(id, mark) {
  if (mark === null) crawl.marks.delete(id);
  else crawl.marks.set(id, mark);
}

// The text's own element is filled once, so that it stays scrolled where the reader left it.
function showText(element, { text, isCut }) {
  element.textContent = text ? text + (isCut ? " […]" : "") : "No text is stored for this page.";
}
