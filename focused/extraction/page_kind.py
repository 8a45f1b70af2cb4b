"""Whether a page is content, a list, thin, a wall or spam, whatever it is about.

These are turns of phrase, not nouns, so that an article about cookies or passwords is no wall. A short wall in a
language that is not here comes out as thin, which is not kept either.

The measures follow the repetition and stop-word filters of Gopher (Rae et al. 2021). Each bound lies beyond nearly
all of the real pages that docs/measurements.md counts.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from focused.extraction.document import Kind, Link
from focused.extraction.passages import SENTENCE_SIZE, Line, Passages, size_of
from focused.extraction.urls import host_of, hostname_of, site_of

LONGEST_WALL = 4_000
LONGEST_TEASER = 1_500
WALL_SHARE = 0.4  # of the text, in sentences that a wall would say
LITTLE_ELSE = 200

_GATE = re.compile(
    r"\b(?:(?:log|sign)[ -]?(?:in|on) (?:to|or|with|using|required|below)|(?:please|must|need to) (?:log|sign)[ -]?in"
    r"|be (?:logged|signed) in|forgot(?:ten)? (?:your )?password|(?:create|have) an? (?:free )?account|members only"
    r"|uses? (?:\w+ )?cookies|(?:accept|reject|allow|decline) (?:all|cookies)|your (?:consent|privacy|personal data)"
    r"|(?:manage|change) (?:your )?(?:\w+ )?(?:choices|preferences|consent)|our (?:\d+ )?(?:partners|vendors)"
    r"|(?:cookie|privacy) (?:settings|policy|preferences)|personali[sz]ed (?:ads|advertising|content)"
    r"|(?:enable|turn on|requires?) (?:javascript|cookies)|(?:check|verify)ing (?:your|that you|if the|the site)"
    r"|(?:you are|you're) (?:not )?(?:a )?(?:human|robot|bot|over \d\d|\d\d or)|not a robot|(?:the|this) captcha"
    r"|unusual (?:traffic|activity)|access (?:is |has been )?denied|(?:been|was) blocked\."
    r"|your (?:ad ?blocker|connection)"
    r"|melden sie sich|passwort vergessen|(?:verwenden|nutzen|verwendet) cookies|alle akzeptieren|ihre einwilligung"
    r"|kein roboter|connectez-vous|mot de passe oublié|utilis\w+ des cookies|tout accepter|votre consentement"
    r"|pas un robot|inici[ae]r? sesión|(?:utiliza|usa)(?:mos)? cookies|aceptar tod|aceitar tod|faça login"
    r"|utilizziamo i cookie|accetta tutt|gebruik\w* cookies"
    r"|войдите|забыли пароль|(?:использу\w+|файлы) cookie|не робот)"
    r"|ログインして|cookieを使用|请登录|請登入|使用 ?cookie|人机验证|로그인이 필요"
)
_PAY = re.compile(
    r"\b(?:(?:subscribe|register|sign up|(?:log|sign) in)(?: \w+){0,3}"
    r" to (?:continue|read|keep reading|unlock|view the)"
    r"|to (?:continue|keep) reading|already an? (?:subscriber|member)|subscribers?[ -]only"
    r"|(?:for|to) (?:paid )?subscribers"
    r"|(?:your|of) free articles|(?:purchase|buy|unlock) (?:this|the full) (?:article|story)|nur für abonnenten"
    r"|weiterlesen mit|bereits abonnent|réservé aux abonnés|déjà abonné|(?:para|solo) suscriptores|seguir leyendo"
    r"|riservato agli abbonati|para assinantes|только для подписчиков)|有料会員|付费阅读"
)
_PARKED = re.compile(
    r"\b(?:domain\w*|dominio|domínio|домен)\b[^\n]{0,60}?(?:for sale|parked|parking|has expired|zum verkauf|kaufen"
    r"|à vendre|en venta|à venda|in vendita|te koop|прода)|\b(?:buy|purchase|about) this domain"
    r"|\bparked (?:free|domain|by)|域名.{0,8}(?:出售|转让)"
)
_YOU = re.compile(r"\b(?:you|your|sie|ihre?|vous|votre|usted)\b")
_SENTENCE = re.compile(r"[^.!?。\n]+[.!?。]?")

LEAST_WORDS = 80
SAMPLE_WORDS = 400
LEAST_USED_ONCE = 0.15  # of its distinct words; usual is 0.7
LEAST_VARIETY = 0.85  # usual is 2.3
MOST_KEYWORDS, KEYWORD_ALLOWANCE = 0.14, 16  # the share of its three commonest long words, and a few more
MOST_DISORDER = 0.12  # of its articles, followed by a word that cannot follow one; usual is 0
FIGURES = 0.03  # with more of its characters digits, a text repeats its units, as in results and statistics
NAMES = 0.35  # of a line's words begin with a capital, in a list of names
FARM_HOSTS = 6
FARM_SHARE = 0.7

_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}|(?:[^\W\d_]|[\u0900-\u0dff])+")
_ONLY_LETTERS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))
_GENERATED = re.compile(r"\d{4}|(?:[a-z]\d+){3}|(?:-[^.-]+){3}")
_ARTICLES = frozenset(("the", "an", "its", "their"))
_NEVER_AFTER_ARTICLE = frozenset("the of and is was are were with to that by for from which it as at has or".split())

# Sizes are in letters. Set by reading the kinds given to real news, blog, encyclopedia and manual pages.
LEAST_TEXT = 110  # besides its heading: about one sentence
SOME_PROSE = 400
LONG_PASSAGE = 900  # more than a teaser has
LEAST_ENTRIES = 5
TEASER_SHARE = 0.6
ARTICLE_PARAGRAPHS = 3  # in a row

# Set by reading the kinds given to the pages of ten manuals.
LEAST_DEFINITION = 30  # besides its heading: a signature and a few words
LEAST_INTRODUCTION = 140  # of sentences above a chapter's table of contents: more than one that only announces it
LIST_LINES = 3  # of links in a row
INDEX_ENTRIES = 10
INDEX_SHARE = 0.6  # of the text, in lines with links
LONG_INDEX = 200  # entries
INDEX_NOTES = 0.03  # of a long index's text may be sentences that belong to no entry
IN_ORDER = 0.75  # of an index's entries sort after the one before; by chance half do
OUTLINE_SHARE = 0.8  # of a hierarchy's lines are list items with links

_PERSON = re.compile(r"/(?:u|users?|members?|memberlist|profiles?)[/.?]|/@[^/]+/?$", re.IGNORECASE)
_CUT_SHORT = re.compile(r"(?:\.\.\.|…)\W{0,3}(?:\w+ ?){0,3}\W{0,3}$")


def is_wall(title: str, text: str, *, has_password: bool) -> bool:
    size = size_of(text)
    if size > LONGEST_WALL:
        return False
    text = text.lower().replace("\u2019", "'")
    if size < LONGEST_TEASER and _PAY.search(text):
        return True
    gates = sum(size_of(sentence) for sentence in _SENTENCE.findall(text) if _GATE.search(sentence))
    is_suspect = gates or has_password or _GATE.search(title.lower())
    return gates > WALL_SHARE * size or bool(is_suspect and size - gates < LITTLE_ELSE)


def is_parked(title: str, text: str) -> bool:
    return size_of(text) < LONGEST_TEASER / 2 and _PARKED.search(f"{title}\n{text}".lower()) is not None


def is_about_its_host(host: str, title: str, text: str) -> bool:
    """Whether a short page has no subject but its host's name, as one does that is served for any host and path."""
    name = host.removeprefix("www.")
    if size_of(text) > LONGEST_TEASER / 2 or "." not in name or name[-1].isdigit():
        return False
    title, text = title.lower().removeprefix("www."), text.lower()
    signs = min(text.count(name), 2)
    if title == name:
        signs += 2
    elif title.startswith(name):
        signs += 1
    return signs >= 2 or (signs == 1 and len(_YOU.findall(text)) > len(text) / 250)


def is_made_up(prose: str) -> bool:
    """Whether a text is stuffed with keywords, filled in from a template, or (told in English only) shuffled."""
    words = _sample(prose)
    if len(words) < LEAST_WORDS:
        return False
    counts = Counter(words)
    used_once = list(counts.values()).count(1) / len(counts)
    variety = len(counts) / len(words) ** 0.75  # by Heaps' law, about alike for short and long texts
    if used_once < LEAST_USED_ONCE or (variety < LEAST_VARIETY and used_once < 3 * LEAST_USED_ONCE):
        return True
    if (
        _is_stuffed(words)
        and sum(map(str.isdigit, prose)) < FIGURES * len(prose)
        and _is_stuffed(_sample(_unlisted(prose)))
    ):
        return True
    after = [second for first, second in pairwise(words) if first in _ARTICLES]
    return sum(map(_NEVER_AFTER_ARTICLE.__contains__, after)) > MOST_DISORDER * (len(after) + 8)


def _sample(prose: str) -> list[str]:
    sentences = dict.fromkeys(prose[: 7 * SAMPLE_WORDS].lower().replace("\n", " ").replace("。", ". ").split(". "))
    return _words(" ".join(sentences))[:SAMPLE_WORDS]


def _is_stuffed(words: list[str]) -> bool:
    """Whether several words are repeated too often, or one beyond reason. An honest text may repeat its subject."""
    counts = (count for word, count in Counter(words).items() if count > 4 and (len(word) > 3 or word > "\u0e00"))
    first, second, third, *_ = *sorted(counts, reverse=True), 0, 0, 0
    return max(first, min(first, 1.5 * second) + second + third) > MOST_KEYWORDS * len(words) + KEYWORD_ALLOWANCE


def _unlisted(prose: str) -> str:
    """Return the prose without lists of names, such as a genus's species, which repeat words by nature."""
    lines = prose.split("\n")
    return "\n".join(
        line for line in lines if sum(word[0].isupper() for word in line.split()) < NAMES * line.count(" ") + 1
    )


def _words(text: str) -> list[str]:
    data = text.encode(errors="replace")
    if len(data) > 1.05 * len(text):
        return _WORD.findall(text)
    return data.translate(_ONLY_LETTERS).decode().split()  # nearly the same for the Latin script, and far quicker


def is_generated(host: str) -> bool:
    """Whether a subdomain looks made by a program."""
    return host.count(".") > 1 and _GENERATED.search(host.removesuffix(site_of(host))) is not None


def is_link_farm(url: str, links: Sequence[Link]) -> bool:
    """Whether most links lead out, each to another host: made-up ones, a ring of sites, or under one keyword."""
    own = host_of(url)
    anchors = {host: link for link in links if (host := host_of(link.url)) != own}
    if len(anchors) < FARM_HOSTS or 2 * len(anchors) <= len(links):
        return False
    if 2 * sum(map(is_generated, anchors)) > len(links):
        return True
    in_text = {host: link.anchor.lower() for host, link in anchors.items() if link.in_text}
    if len(in_text) < FARM_HOSTS or 2 * len(in_text) <= len(links):
        return False
    return _is_ring(list(in_text)) or _share_a_keyword(list(in_text.values()))


def _is_ring(hosts: Sequence[str]) -> bool:
    """Whether most of these hosts belong to a few sites that each have several of them."""
    ring = [count for count in Counter(map(site_of, hosts)).values() if count > 1]
    return len(ring) > 1 and sum(ring) > FARM_SHARE * len(hosts)


def _share_a_keyword(anchors: Sequence[str]) -> bool:
    """Whether most of the anchors that are short phrases have one word in common."""
    phrases = {anchor for anchor in anchors if 0 < anchor.count(" ") < 4}
    keywords = Counter(word for phrase in phrases for word in set(phrase.split()) if len(word) > 3)
    most = max(keywords.values(), default=0)
    return most >= FARM_HOSTS and most > FARM_SHARE * len(phrases)


@dataclass(frozen=True, kw_only=True, slots=True)
class Hints:
    """What a page's markup says beyond its text."""

    is_reference: bool  # it shows code; such pages repeat themselves and are full of links by nature
    is_manual: bool  # it is a page of documentation, with or without code
    names_code: bool  # it marks up an identifier or a signature
    list_items: int
    has_table: bool
    has_password: bool

    @property
    def is_documentation(self) -> bool:
        return self.is_reference or self.is_manual


def kind_of(url: str, title: str, passages: Passages, links: Sequence[Link], hints: Hints) -> Kind:
    """Return the page's kind. The first test that it meets decides."""
    in_content = [link for link in links if not link.in_menu]
    if is_link_farm(url, in_content):
        return Kind.SPAM
    if not hints.is_documentation and (kind := _kind_of_placeholder(url, title, passages, in_content, hints)):
        return kind
    if _is_hierarchy(passages, hints) or _is_index(passages, hints):
        return Kind.LIST
    if hints.is_manual and _has_introduction(passages):
        return Kind.CONTENT
    heading = next((line.size for line in passages.own[:3] if line.text in title), 0)
    body = passages.own_size - heading
    if body < LEAST_TEXT:
        return _kind_of_short_page(body, passages, in_content, hints)
    return _kind_of_long_page(url, passages, in_content, hints)


def _kind_of_placeholder(url: str, title: str, passages: Passages, links: Sequence[Link], hints: Hints) -> Kind | None:
    """Return the kind of a parked domain, a host's default page or a wall, and None for any other page."""
    if is_parked(title, passages.text):
        return Kind.SPAM
    if is_about_its_host(hostname_of(url), title, passages.own_text):
        searches = sum("?" in link.url for link in links)
        if searches >= LEAST_ENTRIES:
            return Kind.SPAM
        return Kind.LIST if len(links) >= LEAST_ENTRIES else Kind.WALL
    return Kind.WALL if is_wall(title, passages.own_text, has_password=hints.has_password) else None


def _kind_of_short_page(body: int, passages: Passages, links: Sequence[Link], hints: Hints) -> Kind:
    """Return the kind of a page whose own text, without its heading, has a size `body` under LEAST_TEXT."""
    if _has_entries(passages):
        return Kind.LIST
    if hints.is_manual and hints.names_code and body >= LEAST_DEFINITION:
        return Kind.CONTENT
    return Kind.LIST if len(links) >= LEAST_ENTRIES else Kind.THIN


def _kind_of_long_page(url: str, passages: Passages, links: Sequence[Link], hints: Hints) -> Kind:
    """Return the kind of a page that has at least a sentence of its own."""
    if _is_mostly_links(passages, is_spared=hints.is_reference or hints.has_table):
        return Kind.LIST
    if hints.is_reference:
        return Kind.CONTENT
    if len(links) >= LEAST_ENTRIES:
        if _is_a_view(url, passages, links) or _is_teasers(url, passages, links):
            return Kind.LIST
        if not hints.has_table and _is_entries(passages, links):
            return Kind.LIST
    if not hints.is_documentation and is_made_up(passages.sentences):
        return Kind.SPAM
    return Kind.CONTENT


def _has_entries(passages: Passages) -> bool:
    return len(passages.lines) - len(passages.own) >= LEAST_ENTRIES


def _has_introduction(passages: Passages) -> bool:
    """Whether sentences of its own stand above its first list of links, as they do where a chapter opens."""
    size = linked = 0
    for line in passages.lines:
        linked = 0 if line.is_own else linked + 1
        if size and linked == LIST_LINES:
            break
        if line.is_sentence and not line.opens_with_link:
            size += line.size
        if size >= LEAST_INTRODUCTION:
            return True
    return False


def _is_index(passages: Passages, hints: Hints) -> bool:
    """Whether most of it is entries with links, in alphabetical order. In a long index each may have a summary."""
    entries = [line for line in passages.lines if line.anchors and line.size > 1]  # a letter leads to its part
    if len(entries) < INDEX_ENTRIES:
        return False
    if not _is_nearly_sorted([line.text.lower() for line in entries]):
        return False
    if not hints.is_manual and 2 * sum(line.is_notation for line in entries) < len(entries):
        return False  # it may be a table of facts
    total = sum(line.size for line in passages.lines)
    if len(entries) >= LONG_INDEX:
        return _size_of_notes(passages.lines) < INDEX_NOTES * total
    if _has_introduction(passages) or size_of(passages.sentences) >= SOME_PROSE:
        return False
    return sum(line.size for line in entries) > INDEX_SHARE * total


def _is_nearly_sorted(terms: Sequence[str]) -> bool:
    return sum(first <= second for first, second in pairwise(terms)) >= IN_ORDER * (len(terms) - 1)


def _size_of_notes(lines: Sequence[Line]) -> int:
    """Return the size of the sentences that belong to no entry: neither they nor the line above has a link."""
    apart = (line for before, line in pairwise(lines) if not line.anchors and not before.anchors)
    return sum(line.size for line in apart if line.is_sentence)


def _is_hierarchy(passages: Passages, hints: Hints) -> bool:
    """Whether nearly all is list items that name something and link to it, as in a tree of classes."""
    entries = min(hints.list_items, sum(bool(line.anchors) for line in passages.lines))
    if entries < max(LEAST_ENTRIES, OUTLINE_SHARE * len(passages.lines)):
        return False
    return not passages.sentences


def _is_mostly_links(passages: Passages, *, is_spared: bool) -> bool:
    linked = [line.size for line in passages.lines if not line.is_own]
    prose = size_of(passages.prose)
    if len(linked) < LEAST_ENTRIES or prose > LONG_PASSAGE:
        return False
    if is_spared:
        return prose < SENTENCE_SIZE and sum(linked) > 3 * passages.own_size
    return sum(linked) > (1 if prose < SOME_PROSE / 2 else 3) * passages.own_size


def _is_teasers(url: str, passages: Passages, links: Sequence[Link]) -> bool:
    """Whether linked headlines take turns with short passages, and nothing longer stands among them."""
    sentences = [line.text for line in passages.own if line.size > SENTENCE_SIZE]
    if sum(not link.in_text for link in links) < LEAST_ENTRIES or max(map(len, sentences), default=0) > LONG_PASSAGE:
        return False
    cut_short = sum(_CUT_SHORT.search(text[-60:]) is not None for text in sentences)
    if cut_short >= LEAST_ENTRIES and 2 * cut_short > len(sentences):
        return True
    return _are_teasers(_runs(passages.lines, {link.anchor for link in links if _may_be_headline(link, url)}))


def _are_teasers(runs: list[tuple[bool, list[int]]]) -> bool:
    """Whether most of the text is in runs of a sentence or two under a headline, and no run is an article."""
    teasers = [sum(run) for is_headed, run in runs if is_headed and 0 < len(run) <= 2]
    sizes = [sum(run) for _, run in runs]
    has_article = any(sum(size > LEAST_TEXT for size in run) >= ARTICLE_PARAGRAPHS for _, run in runs)
    is_even = max(sizes) < min(LONG_PASSAGE, 0.4 * sum(sizes))
    return len(teasers) >= LEAST_ENTRIES and sum(teasers) > TEASER_SHARE * sum(sizes) and is_even and not has_article


def _may_be_headline(link: Link, url: str) -> bool:
    """Whether a link may head a teaser: it is no date, no author of a post, and leads to no other site."""
    is_date = 3 * sum(map(str.isdigit, link.anchor)) > len(link.anchor)
    return not (is_date or _PERSON.search(link.url)) and site_of(host_of(link.url)) == site_of(host_of(url))


def _runs(lines: Sequence[Line], anchors: set[str]) -> list[tuple[bool, list[int]]]:
    """Return the sizes of the page's own sentences between lines of links, and whether a headline stood before them."""
    runs: list[tuple[bool, list[int]]] = [(False, [])]
    for line in lines:
        if line.is_own and line.size >= SENTENCE_SIZE / 2:
            runs[-1][1].append(line.size)
        elif not line.is_own:
            was_headed, sizes = runs[-1] if runs[-1][1] else runs.pop()
            runs.append((line.text in anchors or (was_headed and not sizes), []))
    return runs


def _is_entries(passages: Passages, links: Sequence[Link]) -> bool:
    """Whether nearly all is short lines that open with a link, as on a disambiguation page or in a directory."""
    people = {link.anchor for link in links if _PERSON.search(link.url)}
    opened = (line for line in passages.lines if line.opens_with_link and line.anchors[0] not in people)
    entries = [line.size for line in opened if line.size < SOME_PROSE / 2]
    total = sum(line.size for line in passages.lines)
    return len(entries) >= LEAST_ENTRIES and sum(entries) > 0.6 * total and total - sum(entries) < 2 * LONG_PASSAGE


def _is_a_view(url: str, passages: Passages, links: Sequence[Link]) -> bool:
    """Whether it has next to no prose, and leads mostly to itself with other parameters: a filter or a calendar."""
    path = f"{url.partition('?')[0]}?"
    views = sum(link.url.startswith(path) and not link.in_text for link in links)
    is_program = path.endswith(("/?", "index.php?"))  # where every page of a site may have this path
    return (
        not is_program and views >= LEAST_ENTRIES and 3 * views > len(links) and size_of(passages.prose) < LONG_PASSAGE
    )
