// The commands that report.html shows. The file holds no path: the crawl's folder is the one that it was opened from.
const IS_WINDOWS = location.protocol === "file:" && (location.host !== "" || /^\/[a-z]:\//i.test(location.pathname));

// Returns null unless the page was opened as a file, with a path that can be written as text.
function ownFolder() {
  if (location.protocol !== "file:") return null;
  try {
    const path = decodeURIComponent(location.pathname.replace(/\/[^/]*$/, "")) || "/";
    if (!IS_WINDOWS) return path;
    return (location.host ? `//${location.host}${path}` : path.slice(1).replace(/:$/, ":/.")).replaceAll("/", "\\");
  } catch {
    return null;
  }
}

// On Windows, cmd and PowerShell both take double quotes, but only PowerShell's single ones stop every expansion.
function quoted(word) {
  if (/^[\w./-]+$/.test(word)) return word;
  if (!IS_WINDOWS) return `'${word.replace(/['\\]/g, "'\\$&'")}'`;
  return /[$`\u201c-\u201e]|%.*%/.test(word) ? `'${word.replace(/['\u2018-\u201b]/g, "$&$&")}'` : `"${word}"`;
}

const commandLine = (name, ...words) => ["focused", name, ownFolder() ?? "FOLDER", ...words].map(quoted).join(" ");
