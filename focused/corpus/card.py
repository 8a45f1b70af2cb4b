"""The data card of an export's folder. A later export renews its figures, and leaves the user's words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from focused.base.terminal import printable
from focused.base.version import __version__
from focused.corpus.selection import published_on
from focused.extraction.urls import host_of, site_of
from focused.output.escapes import escaped
from focused.store.items import real_url

LISTED = 20  # in each table
SIGNATURE = "Exported by focused"

_TABLES = ("Sites", "Languages", "Licences", "Opt-outs", "Judged by")
_FACTS = ("Pages", "Words", "Rows", "Downloaded", "Published", "Options", "Left out")
_TITLE = "# Web pages on "
_DIGEST = "  description: Shards with SHA-256 "
_CONFIGURATIONS = "configs:\n- config_name: default\n  data_files:\n  - split: train\n    path: data/train-*.parquet\n"
_FACTS_HEAD = "| Fact | Value |\n|---|---|\n"
_COUNTS_HEAD = "| Value | Pages |\n|---|---|\n"
_HEADER = re.compile(r"\A\s*---\n(.*?\n)??---\n", re.DOTALL)

BLANK_CARD = "\n".join(
    [
        f"\n{_TITLE}\n",
        f"{SIGNATURE} 0 on 0000-00-00. The pages belong to their authors. Their licences are as they declare them, and"
        " have not been checked. Verdicts of the scorer and of a language model (llm) are automatic.\n",
        _FACTS_HEAD,
        *(f"## {name}\n\n{_COUNTS_HEAD}" for name in _TABLES),
    ]
)


class DataCard:
    """Counts the pages of an export, to describe them."""

    def __init__(self, topics: Iterable[str], options: Mapping[str, Any]) -> None:
        self._topics = list(dict.fromkeys(topics))
        self._options = options
        self._tables = {name: Counter[str]() for name in _TABLES}
        self._days: dict[str, set[str]] = {"Downloaded": set(), "Published": set()}
        self._pages = self._words = 0

    def add(self, row: Mapping[str, Any], words: int) -> None:
        self._pages, self._words = self._pages + 1, self._words + words
        url, opt_outs = real_url(str(row.get("url") or "")), row.get("opt_outs")
        self._tables["Sites"][site_of(host_of(url)) if url else "unknown"] += 1
        self._tables["Languages"][str(row.get("language") or "unknown")] += 1
        self._tables["Licences"][str(row.get("license") or "none declared")] += 1
        self._tables["Opt-outs"].update(map(str, opt_outs) if opt_outs and isinstance(opt_outs, list) else ["none"])
        self._tables["Judged by"][str(row.get("judged_by") or "unknown")] += 1
        self._days["Downloaded"].update(re.findall(r"^\d{4}-\d\d-\d\d", str(row.get("fetched_at"))))
        self._days["Published"].update(map(str, filter(None, [published_on(dict(row))])))

    def filled_in(self, card: str, *, rows: int, removed: Mapping[str, int], digest: str) -> str:
        """Return an earlier card, or BLANK_CARD, with this export's figures and the `digest` of its shards."""
        found = _HEADER.match(card)
        header, body = (found[1] or "", card[found.end() :]) if found else ("", card)
        title = _TITLE + _cell("; ".join(self._topics) or "a topic")
        if title not in body:
            body = _replaced(rf"^{_TITLE}.*", title, body)
        signature = f"{SIGNATURE} {__version__} on {datetime.now(UTC):%Y-%m-%d}"
        body = _replaced(rf"{SIGNATURE} \S+ on \d+-\d+-\d+", signature, body.removesuffix("\n") + "\n")
        body = _with_rows(body, "", ("Fact", "Value"), rf"\| *(?:{'|'.join(_FACTS)}) *\|", self._facts(rows, removed))
        for name, counts in self._tables.items():
            listed = counts.most_common(LISTED)
            if rest := counts.total() - sum(count for _, count in listed):
                listed.append(("all others", rest))
            body = _with_rows(body, rf"^## {name}\b(?:.*\n(?!## ))*?", ("Value", "Pages"), r".*\| *\d+ *\|", listed)
        return f"---\n{self._header(header, digest)}---\n{body}"

    def _facts(self, rows: int, removed: Mapping[str, int]) -> list[tuple[str, str]]:
        return [
            ("Pages", f"{self._pages:,}"),
            ("Words", f"{self._words:,}"),
            ("Rows", f"{rows:,}"),
            *((name, f"{min(days)} to {max(days)}") for name, days in self._days.items() if days),
            ("Options", ", ".join(f"{name}={value}" for name, value in self._options.items()) or "none"),
            ("Left out", ", ".join(f"{count:,} {cause}" for cause, count in removed.items()) or "nothing"),
        ]

    def _header(self, earlier: str, digest: str) -> str:
        """Return the card's YAML, with the digest in our configuration, since `datasets` keys its cache by that.

        The YAML is edited as text, since a parser would drop the user's comments.
        """
        codes = sorted(code for code in self._tables["Languages"] if re.fullmatch("[a-z]{2,3}", code))
        header = _replaced(r"^language:.*\n(?:[ -].*\n)*", "", earlier)
        if not re.search("^configs:", header, re.MULTILINE):
            header += _CONFIGURATIONS
        header = _replaced(rf"^ *{_DIGEST}.*\n", "", header)
        header = re.sub(r"(?m)^( *)[- ] config_name:.*\n", rf"\g<0>\1{_DIGEST}{digest}\n", header, count=1)
        return f"language: {codes}\n{header}"


def _replaced(pattern: str, new: str, text: str) -> str:
    return re.sub(pattern, lambda _: new, text, count=1, flags=re.MULTILINE)


def _with_rows(body: str, after: str, headings: tuple[str, str], ours: str, rows: Iterable[tuple[str, object]]) -> str:
    """Put `rows` in the table that follows the pattern `after`, in place of those that match the pattern `ours`."""
    table = rf"{after}^\| *{headings[0]} *\| *{headings[1]} *\|\n\|.*\n((?:\|.*\n)*)"
    if not (found := re.search(table, body, re.MULTILINE)):
        return body
    new = [f"| {_cell(name)} | {_cell(value)} |\n" for name, value in rows]
    users = [line for line in re.findall(r".*\n", found[1]) if not re.match(ours, line)]
    return "".join([body[: found.start(1)], *new, *users, body[found.end(1) :]])


def _cell(value: object) -> str:
    return escaped(printable(str(value))[:300]).replace("|", "\\|")
