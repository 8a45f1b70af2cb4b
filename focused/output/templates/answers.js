// Finds the answer on a pasted URL among those in report.html. The report also says which parts of a URL to ignore.
const LONGEST_PATH = 100;

function answerFinder({ links: known, refused, unknown, ignored }) {
  const [parameter, session, optional] = [`^(?:${ignored.parameter})`, ignored.session, ignored.optional].map((pattern) => new RegExp(pattern, "gi"));
  const withUrl = new Map(known.map((link) => [link[0], link]));
  let indexes;

  function nameOf(address) {
    try {
      const url = new URL(/^https?:/i.test(address) ? address : `https://${address}`);
      const pairs = url.search.slice(1).split("&").filter((pair) => pair && !pair.match(parameter));
      return `${url.origin}${unescaped(url.pathname.replace(session, ""))}?${pairs.map(unescaped).sort().join("&")}`;
    } catch {
      return address;
    }
  }

  // Returns a function that finds the first row with a name, or else the first that differs in optional parts.
  function indexOf(rows) {
    const named = rows.map((row) => [nameOf(row[0]), row]).reverse();
    const [exact, loose] = [new Map(named), new Map(named.map(([name, row]) => [name.replace(optional, ""), row]))];
    return (name) => exact.get(name) ?? loose.get(name.replace(optional, ""));
  }

  function linesOn(link) {
    const path = [];
    for (let step = link; step && path.length < LONGEST_PATH; step = withUrl.get(step[1])) path.unshift(`  ${step[2]}`);
    return [link[0], ...link.slice(5), "Path from a seed:", ...path];
  }

  // Returns the URL as the crawl has it, and the lines on it. A row's own URL needs no index, which is slow to make.
  return (address) => {
    if (withUrl.get(address)?.[4] === "") return linesOn(withUrl.get(address));
    const [findKnown, findRefused] = indexes ??= [known, refused].map(indexOf);
    const link = findKnown(nameOf(address));
    return link ? linesOn(link) : findRefused(nameOf(address)) ?? [address, ...unknown];
  };
}
