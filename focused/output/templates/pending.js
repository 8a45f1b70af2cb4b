// The marks made in report.html, which wait in the browser's storage until the crawl has them.
// They are kept by URL, each with its time. Other tabs share them, and may show the report as it was at another time.
function pendingMarks({ file, written }) {
  const name = `focused marks ${file.crawl}`;
  const applied = (key) => file.marks[key] ?? [null, 0]; // the crawl's mark, and its time if that is known
  const ownTimes = new Map(); // of the latest mark that this tab made on each URL
  let stored = { marks: {}, saves: 0, fileName: null }; // that of the latest save, until the marks change
  let isStorable = true;

  function load() {
    try {
      if (isStorable) stored = JSON.parse(localStorage.getItem(name)) ?? stored;
    } catch { /* the first mark says so */ }
  }

  function store() {
    try {
      localStorage.setItem(name, JSON.stringify(stored));
    } catch {
      isStorable = false;
      warn("This browser cannot remember marks for a file. Save them before you leave or reload this page.");
    }
  }

  const waitingOn = (key) => (stored.marks[key]?.at > applied(key)[1] ? stored.marks[key] : undefined);
  const waiting = () => Object.entries(stored.marks).filter(([key]) => waitingOn(key));
  const markOn = (key) => (waitingOn(key) ? waitingOn(key).mark : applied(key)[0]);

  // Once a mark is saved, the crawl may have it without this page knowing. So taking it back is a mark to save too.
  function put({ key, url }, mark, time) {
    const wasSaved = waitingOn(key)?.wasSaved ?? false;
    const at = Math.max(time, (stored.marks[key]?.at ?? 0) + 1, applied(key)[1] + 1);
    if (mark === applied(key)[0] && !wasSaved) delete stored.marks[key];
    else stored.marks[key] = { url, mark, at, wasSaved };
    ownTimes.set(key, stored.marks[key]?.at);
    stored.fileName = null;
    store();
  }

  // A crawl can also come by a saved mark without its time, as when the file was edited down to two columns.
  function forgetApplied() {
    const known = waiting().filter(([key, { mark, savedAt }]) => mark === applied(key)[0] && savedAt < Date.parse(written));
    if (!known.length) return;
    for (const [key] of known) delete stored.marks[key];
    store();
  }

  // Earlier releases kept marks by row, under the folder's path. Those on rows that are not listed stay there.
  function migrate() {
    try {
      const oldName = `focused ${ownFolder()} ${file.began}`;
      const { marks } = JSON.parse(localStorage.getItem(oldName)) ?? { marks: {} };
      for (const [id, [mark, replaced]] of Object.entries(marks)) {
        const page = crawl.withId.get(Number(id));
        if (!page) continue;
        if (replaced === markOn(page.key)) put(page, mark, Date.now());
        delete marks[id];
        if (isStorable) localStorage.setItem(oldName, JSON.stringify({ marks }));
      }
    } catch { /* without storage there are none */ }
  }

  // A browser would rename a second file of one name, and the command would then apply the first.
  function nextFileName() {
    const latest = Object.values(stored.marks).reduce((time, { at }) => Math.max(time, at), 0);
    const stamp = new Date(latest || written).toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
    return `marks-${file.crawl}-${stamp}-${stored.saves + 1}.csv`;
  }

  load();
  forgetApplied();
  migrate();
  addEventListener("beforeunload", (event) => {
    if (!isStorable && !stored.fileName && waiting().length) event.preventDefault();
  });

  return {
    load,
    markOn,
    waiting,
    fileName: () => stored.fileName ?? nextFileName(),
    // Returns the mark that it replaces.
    mark(page, mark) {
      load();
      const before = markOn(page.key);
      put(page, mark, Date.now());
      return before;
    },
    // Returns false if the mark has been changed elsewhere. Its time is just past that of the step that it undoes,
    // so that it cannot outrank a later mark which only the crawl knows.
    undo(page, { mark, before }) {
      load();
      if (markOn(page.key) !== mark || stored.marks[page.key]?.at !== ownTimes.get(page.key)) return false;
      put(page, before, stored.marks[page.key] ? 0 : Date.now());
      return true;
    },
    // Returns the name and the lines of a new file with all the marks that wait.
    save() {
      load();
      const marks = waiting().map(([, each]) => Object.assign(each, { wasSaved: true, savedAt: Date.now() }));
      Object.assign(stored, { fileName: nextFileName(), saves: stored.saves + 1 });
      store();
      const rows = marks.map(({ url, mark, at }) =>
        `"${url.replaceAll('"', '""')}",${mark ?? "unmarked"},${new Date(at).toISOString()}\r\n`);
      return [stored.fileName, ["url,relevant,marked_at\r\n", ...rows]];
    },
  };
}
