"""Backslash escapes in Markdown: only those without which text could be read as markup."""

import re
from collections.abc import Iterator

PLACEHOLDER = "\ufdd0"  # a noncharacter; it stands for text that is put in later, which may hold any markup
INDENT = 40  # characters that tell whether a place is at the start of its line

# An escape, a span of code, a link's target, or a character that has a meaning as it stands.
_TOKEN = re.compile(
    r"(?P<run>(?:\\\*)++|(?:\\_)++|(?:\\~)++)|\\(?P<escaped>.)"
    r"|(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)|\]\((?:<[^<>]*>|(?:\\.|[^)\s])*)\)"
    rf"|[*_~\[\]{PLACEHOLDER}]"
)
_LINE_START = re.compile(r"[-+*>.)\d\s]*")  # the marks of lists and quotations
# Before these, the character can begin no escape, heading, list, entity or tag, and ends no heading or tag.
_HARMLESS = re.compile(
    r"\\\\[^\W_]|\\[-+=#.)](?:\\?[-#]){0,3}+[^\W_]|(?<=[^\W_])\\#|\\&(?!\\?#?\w+;)(?!\w*\\_)|\\<(?:\s|[\d=-]++\s)"
)
_PROSE_BEFORE = re.compile(r"[^\W_](?: | ?[-=])\Z")  # as in "a > b" and "a->b"


def escaped(text: str) -> str:
    """Return plain text as Markdown that holds no link, tag, heading, code or emphasis."""
    paragraphs = re.sub(r"([\\<>\[\]`*_#&])", r"\\\1", text).strip().split("\n\n")
    return "\n\n".join(map(with_fewer_escapes, paragraphs))


def with_fewer_escapes(paragraph: str) -> str:
    """Return lines of Markdown that hold no block of code, without the escapes that change nothing."""
    if "\\" not in paragraph:
        return paragraph
    tokens = list(_TOKEN.finditer(paragraph))
    needless = [*_inert_brackets(tokens), *filter(_is_harmless, tokens)]
    for delimiter in "*_~":
        needless += _inert_delimiters(tokens, delimiter)
    pieces, start = [], 0
    for token in sorted(needless, key=re.Match.start):
        pieces += [paragraph[start : token.start()], token[0][1::2]]
        start = token.end()
    return "".join([*pieces, paragraph[start:]])


def _is_harmless(token: re.Match[str]) -> bool:
    if token["escaped"] == ">":
        return _PROSE_BEFORE.search(token.string, max(0, token.start() - 3), token.start()) is not None
    return bool(token["escaped"] and _HARMLESS.match(token.string, token.start()))


def _inert_brackets(tokens: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    """Yield the pairs of brackets that make neither a link nor its definition."""
    opened: list[re.Match[str]] = []
    for token in tokens:
        if token["escaped"] == "[":
            opened.append(token)
        elif token["escaped"] == "]" and opened:
            opening = opened.pop()
            if _around(token)[1] not in ("(", ":"):
                yield from (opening, token)
        elif not token["escaped"] and any(character in token[0] for character in f"[]{PLACEHOLDER}"):
            opened.clear()


def _inert_delimiters(tokens: list[re.Match[str]], delimiter: str) -> list[re.Match[str]]:
    """Return the escaped runs of `*`, `_` or `~` that could pair with no other."""
    runs = [token for token in tokens if token["run"] and token[0][1] == delimiter and not _may_open_block(token)]
    openers = [run for run in runs if _is_flanking(run, opens=True)]
    closers = [run for run in runs if _is_flanking(run, opens=False)]
    has_pair = bool(openers and closers) and openers[0].start() < closers[-1].start()
    if not has_pair and not any(token[0] in (delimiter, PLACEHOLDER) for token in tokens):
        return runs
    flanking = {*openers, *closers}
    return [run for run in runs if run not in flanking]


def _is_flanking(run: re.Match[str], *, opens: bool) -> bool:
    """Whether a run could open, or else close, emphasis. Underscores do neither within a word."""
    before, after = _around(run)
    outer, inner = (before, after) if opens else (after, before)
    return bool(inner.strip()) and not (run[0][1] == "_" and outer.isalnum())


def _may_open_block(run: re.Match[str]) -> bool:
    """Whether a run could be a bullet, a rule or a fence, or a part of one."""
    before, after = _around(run)
    if before.strip(" \t\n>") or (after.isalnum() and not run[0].startswith(r"\~\~\~")):
        return False
    line = run.string[max(0, run.start() - INDENT) : run.start()].rpartition("\n")[2]
    return _LINE_START.fullmatch(line) is not None


def _around(token: re.Match[str]) -> tuple[str, str]:
    """Return the characters before and after it. Each is empty at the paragraph's edge."""
    return token.string[max(0, token.start() - 1) : token.start()], token.string[token.end() : token.end() + 1]
