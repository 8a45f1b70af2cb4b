// The links that brought no page: those that a search finds, or all with one state. Also the lookup of any URL.
const LINK_LISTS = { failures: "Failed and skipped links", waiting: "Waiting links", dropped: "Dropped links" };
const IS_URL = /^(https?:\/\/\S+|([\w-]+\.)+[a-z]{2,}(:\d+)?\/\S*)$/i;
const links = { count: 25, asked: "", timer: 0, found: null }; // `found` is the crawl's URL for the pasted one

// Asks again when the question or the crawl has changed. It waits for a pause in the typing, since the search is slow.
function drawLinks() {
  const [address, list, words] = [byId("search").value.trim(), byId("verdict").value, searchWords()];
  const isListed = list in LINK_LISTS || (!list && words.length > 0);
  const asked = JSON.stringify([address, list, links.count, crawl.version, [...crawl.marks]]);
  if (asked === links.asked) return;
  if (JSON.parse(links.asked || "[]")[0] !== address) byId("lookup").textContent = "Looking it up…";
  links.asked = asked;
  byId("lookup").hidden = !IS_URL.test(address);
  if (!isListed) byId("links").hidden = true;
  clearTimeout(links.timer);
  links.timer = setTimeout(async () => {
    const [lines, found] = await Promise.all([
      IS_URL.test(address) && source.explain(address),
      isListed && source.links(words, list, links.count),
    ]);
    const [latestAddress, latestList] = JSON.parse(links.asked);
    if (latestAddress !== address || latestList !== list) return;
    keepingPlace(() => {
      if (lines) byId("lookup").textContent = lines.join("\n");
      if (found) showLinks(found, list);
      if (lines && links.found !== lines[0]) {
        links.found = lines[0];
        selectRows();
      }
    });
  }, 250);
}

function showLinks({ links: found, hasMore, isPartial }, list) {
  const rows = document.createElement("tbody");
  for (const [url, anchor, state] of found) {
    const row = add(rows, "tr");
    const cell = add(row, "td");
    addLink(cell, url, anchor);
    add(cell, "small", anchor ? url : "");
    add(row, "td", state);
  }
  update(byId("link-rows"), rows);
  byId("links").hidden = !list && !found.length;
  byId("more-links").hidden = !hasMore;
  byId("link-note").textContent = `${counted(found.length, "link")} shown.${isPartial ? " Not all of the crawl's links were searched." : ""}`;
}
