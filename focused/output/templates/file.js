// The source of report.html.
function fileSource(state) {
  const { file } = state;
  const pending = pendingMarks(state);
  const withKey = new Map(crawl.pages.map((page) => [page.key, page]));
  let unpacking, findAnswer;

  function showMarks() {
    crawl.marks = new Map();
    for (const [key, page] of withKey) setMark(page.id, pending.markOn(key));
    const elsewhere = new Set([...Object.keys(file.marks), ...pending.waiting().map(([key]) => key)]);
    crawl.unlistedMarks = [...elsewhere].filter((key) => !withKey.has(key) && pending.markOn(key) !== null).length;
  }

  function save() {
    const [download, lines] = pending.save();
    const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download }).click();
    redraw();
  }

  function details() {
    unpacking ??= (async () => {
      const bytes = atob(byId("details").textContent);
      const packed = new Uint8Array(bytes.length);
      for (let index = 0; index < bytes.length; index++) packed[index] = bytes.charCodeAt(index);
      return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
    })();
    return unpacking;
  }

  async function explain(address) {
    const all = await details();
    const [url, ...lines] = (findAnswer ??= answerFinder(all))(address);
    const isPending = pending.waiting().some(([key]) => key === url);
    return [url, ...(isPending ? ["You have changed its mark since. The verdict below is from before that."] : []), ...lines];
  }

  // A file cannot know whether its crawl is still alive.
  function showStatus() {
    const seconds = (Date.now() - new Date(state.written)) / 1000;
    const isOverdue = seconds > 3 * (file.again_in ?? 20) + 30;
    doubtStatus(`It was running when this was written. Reload this page${isOverdue ? "; if nothing changes, it is no longer running" : " for the latest"}.`);
    if (state.phase === "running" && !isOverdue) byId("status").className = "";
  }

  showMarks();
  showStatus();
  setInterval(showStatus, 5000);
  onClick(byId("save"), save);
  byId("watch").textContent = commandLine("watch");
  byId("no-folder").hidden = ownFolder() !== null;
  addEventListener("storage", () => { pending.load(); showMarks(); redraw(); });

  return {
    explain,
    async links(words, state, count) {
      const all = await details();
      const fits = (link) => link[4] && (!state || (link[4].includes(":") ? "failures" : link[4]) === state)
        && words.every((word) => (link.searchable ??= folded(`${link[0]} ${link[3]} ${link[4]}`)).includes(word));
      const found = all.links.filter(fits);
      return { links: found.slice(0, count).map((link) => [link[0], link[3], link[4]]), hasMore: found.length > count, isPartial: !all.has_all_links };
    },
    async text(id) {
      const { texts, passages } = await details();
      const [text, isCut] = texts[id] ?? ["", false];
      return { text, isCut, passages: passages[id] ?? [[text.length > 400 ? `${text.slice(0, 400).replace(/\s+\S*$/, "")} …` : text]] };
    },
    async mark(step) {
      step.before = pending.mark(crawl.withId.get(step.id), step.mark);
      showMarks();
    },
    async undo(step) {
      const isUndone = pending.undo(crawl.withId.get(step.id), step);
      showMarks();
      return isUndone;
    },
    // Shows how to apply the marks, and returns a line on those that wait.
    waiting() {
      const marks = pending.waiting();
      const overturned = marks.filter(([key, { mark }]) => withKey.has(key) && mark === (withKey.get(key).verdict !== "kept"));
      Object.assign(byId("save"), { textContent: `Save ${counted(marks.length, "mark")}`, disabled: !marks.length });
      byId("command").textContent = commandLine("mark", pending.fileName());
      return marks.length ? `${counted(marks.length, "mark")} not applied yet, against ${counted(overturned.length, "verdict")}.` : "";
    },
  };
}
