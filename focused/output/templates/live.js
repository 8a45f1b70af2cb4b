// The source of `focused watch`. A mark is stored by the server at once.
function liveSource(first) {
  const token = new URLSearchParams(location.search).get("token");
  const GONE = "The server of this page does not answer, so the page is out of date. Run focused watch again, and open its new address.";
  const fragments = { summary: byId("summary").innerHTML, overview: byId("overview").innerHTML };
  const ownTimes = new Map(); // of the latest mark that this tab made on each page
  let { version, epoch, is_applying: isApplying, trouble } = first;
  let storedMarks = new Map(crawl.marks); // as far as the server has confirmed them
  let sending = Promise.resolve();
  let [made, answered] = [0, 0]; // marks; they differ while some are under way
  let refusal = "";
  let wasCutOff = false;
  let timer;

  async function ask(path, query = {}, options = {}) {
    const response = await fetch(`${path}?${new URLSearchParams({ ...query, token })}`, options).catch(() => null);
    if (!response?.ok) throw new Error(response && response.status !== 403 ? await response.text() : GONE);
    return response.json();
  }

  // The server has escaped all text in these.
  function showFragments() {
    for (const [id, markup] of Object.entries(fragments)) {
      const wanted = Object.assign(document.createElement("div"), { innerHTML: markup });
      showLocalTimes(wanted);
      update(byId(id), wanted);
    }
  }

  async function poll() {
    const before = answered;
    try {
      const state = document.hidden ? null : await ask("state", { version, epoch, rows: crawl.pages.length });
      if (state?.version && state.crawl !== first.crawl) return location.reload(); // the folder was crawled anew
      if (state && before === made && !(state.version <= version)) {
        const hasNews = state.version || wasCutOff || isApplying !== state.is_applying || trouble !== state.trouble;
        wasCutOff = false;
        ({ is_applying: isApplying, trouble } = state);
        if (state.version) {
          ({ version, epoch } = state);
          Object.assign(fragments, { summary: state.header, overview: state.overview });
        }
        if (hasNews) keepingPlace(() => {
          if (state.version) {
            takeState(state);
            storedMarks = new Map(crawl.marks);
          }
          showFragments();
          draw();
        });
        warn(refusal || trouble);
      }
    } catch (error) {
      wasCutOff = true;
      keepingPlace(() => doubtStatus("It was running when this page last heard of it."));
      warn(refusal || error.message);
    }
    pollIn(isApplying ? 400 : 1500);
  }

  function pollIn(milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(poll, milliseconds);
  }

  // Marks are sent one at a time, in order. The reply has the mark's time if it was stored, and the one before it.
  function post(id, fields) {
    made += 1;
    const send = async () => {
      try {
        const mark = { id, crawl: first.crawl, ...fields() };
        const reply = await ask("mark", {}, { method: "POST", body: JSON.stringify(mark), keepalive: true });
        storedMarks.set(id, reply.at ? mark.relevant : reply.before);
        if (reply.at) {
          ownTimes.set(id, reply.at);
          [isApplying, refusal] = [true, ""];
        } else {
          setMark(id, reply.before);
        }
        return reply;
      } catch (error) {
        setMark(id, storedMarks.get(id) ?? null);
        warn(refusal = `The mark was not stored. ${error.message}`);
        throw error;
      } finally {
        answered += 1;
        pollIn(200);
      }
    };
    return (sending = sending.then(send, send));
  }

  addEventListener("beforeunload", (event) => { if (made - answered > 1) event.preventDefault(); }); // one is sent in any case
  warn(trouble);
  pollIn(1000);
  return {
    explain: (url) => ask("explain", { url }).catch((error) => [error.message]),
    links: (words, state, count) => ask("links", { words: words.join(" "), state, count }).catch(() => ({ links: [], isPartial: true })),
    text: (id) => ask("text", { id }).catch((error) => ({ text: error.message, passages: [[error.message]] })),
    mark: (step) => post(step.id, () => ({ relevant: step.mark })).then(({ before }) => { step.before = before; }),
    async undo(step) {
      const reply = await post(step.id, () => ({ relevant: step.before, replaces: [step.mark, ownTimes.get(step.id)] }));
      return Boolean(reply.at);
    },
    waiting() {
      if (trouble) return "The result files do not hold the latest marks yet.";
      return isApplying || answered < made ? "Applying the marks…" : "";
    },
  };
}
