"""What a language model is asked during a crawl, so that its calls last to the end and teach most."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from focused.base.checkpoints import digest_of
from focused.crawler.crawl import Crawl
from focused.crawler.export_buffer import Delay, ExportBuffer
from focused.extraction.document import Kind
from focused.extraction.urls import host_of, normalise, shown
from focused.frontier.base import LEAST_ORDINARY, LEAST_SEED, Entry
from focused.links.examples import RELEVANT
from focused.links.strategies.adaptive import Adaptive
from focused.llm.client import Completion
from focused.llm.prompts import LONGEST_URL, MOST_LINKS, Prompt, Prompts, choices_in, count_fitting, label_in
from focused.output.report import Highlighter
from focused.output.snapshot import Snapshot
from focused.relevance.labels import Label, Source
from focused.store.base import Record
from focused.store.formats import Count, MetadataKey
from focused.store.pages import Page, Status

# Set by replaying the training topics with a simulated model.
PAGES_PER_LINK_CALL = 10
MOST_LINK_SHARE = 0.3  # of calls that do not suffice for every page
LEAST_LINKS = 15  # fewer are not worth a call
ENOUGH_LABELS = 30  # verdicts; until there are so many, calls are spent faster, and rows wait longer
EARLY_BOOST = 1.5
SAMPLE_SHARE, MOST_SAMPLED = 0.15, 50  # of the calls go to pages drawn at random, to measure the scorer
SEARCHED_LINKS = 400  # the best, among which those not yet asked about are looked for
OPENING, PASSAGES = 1_200, 4  # characters and sentences that are sent of a page
DUE_SECONDS = 120.0  # that a row waits for an answer that is due, or for the scorer to have enough labels
WAITING_PAGES = 500  # later ones, while the scorer is still learning
_NOT_ABOUT_AI = ("noarchive", "content-signal:search=", "content-usage:search=")


@dataclass(frozen=True, kw_only=True, slots=True)
class Question:
    """A prompt, and the page or links that it asks about."""

    prompt: Prompt
    source: Source
    urls: Sequence[str]
    page_id: int = 0
    expected: bool | None = None  # the scorer's verdict, if the page was drawn at random


@dataclass(slots=True)
class _Candidate:
    url: str
    is_sampled: bool
    since: float = field(default_factory=time.monotonic)


def reserve_call(record: Record, limit: int) -> bool:
    """Count a request before it is made, so that neither a kill nor other workers can take the count past the limit."""
    if record.increment(Count.LLM_CALLS) <= limit:
        return True
    record.increment(Count.LLM_CALLS, -1)
    return False


def count_tokens(record: Record, completion: Completion) -> None:
    record.increment(Count.LLM_PROMPT_TOKENS, completion.prompt_tokens)
    record.increment(Count.LLM_COMPLETION_TOKENS, completion.completion_tokens)


class Teacher:
    """Asks about the pages whose rows are not final. Each URL is noted in the store before it is sent, so once."""

    def __init__(self, crawl: Crawl, rows: ExportBuffer, *, is_model_private: bool) -> None:
        self._crawl = crawl
        self._record = crawl.store.record
        self._rows = rows
        self._is_model_private = is_model_private
        self._prompts = Prompts(crawl.options.topic, crawl.options.exclude)
        self._seen: set[int] = set()
        self._candidates: dict[int, _Candidate] = {}
        self._under_way: set[int] = set()
        self._opted_out: set[str] = set()
        self._surveyed = 0  # for those
        self._page_credit, self._link_credit = 0.0, 1.0
        self._links_looked_at = -1
        self._asks_all = True
        self.is_asking = True
        self.has_withheld = False  # a private page, from a model that is not private
        rows.patience = self._patience

    def questions(self, most: int, *, is_last: bool = False) -> list[Question]:
        """Return up to so many that are due. If it `is_last`, no more pages will come, and no call is saved."""
        counts = self._record.counts()
        calls = self._crawl.options.llm_calls - counts[Count.LLM_CALLS]
        if calls <= 0 or not self.is_asking:
            self._candidates.clear()
            return []
        self._take_pages(calls, 0 if is_last else self._pages_left())
        most, questions = min(most, calls), []
        if most and self._link_credit >= 1 and not is_last and self._links_looked_at != self._crawl.learner.count:
            self._links_looked_at = self._crawl.learner.count
            questions += self._link_questions()
        return questions + self._page_questions(most - len(questions), is_last=is_last)

    def take(self, question: Question, completion: Completion | None) -> bool:
        """Take the reply to a question, or None if there will be none. Return whether it held an answer."""
        self._under_way.discard(question.page_id)
        if completion is None:
            return False
        labels: dict[str, Label] = {}
        if question.source == Source.LLM and (label := label_in(completion.fields)):
            labels = {question.urls[0]: label}
            if question.expected is not None:
                self._record.increment(Count.LLM_SAMPLED)
                self._record.increment(Count.LLM_AGREED, int(question.expected == label.verdict))
        elif question.source == Source.LLM_ON_LINK and (choices := choices_in(completion.fields, len(question.urls))):
            labels = {url: Label(choice, question.source) for url, choice in zip(question.urls, choices, strict=True)}
        if labels:
            self._crawl.add_llm_labels(labels, question.source)
        else:
            self._record.increment(Count.LLM_UNREADABLE)
        return bool(labels)

    def withdraw(self, question: Question) -> None:
        """Take back a question that the model never worked on, so that a later run may ask it."""
        self._under_way.discard(question.page_id)
        self._record.label(dict.fromkeys(question.urls), question.source)

    def _pages_left(self) -> float:
        counts, wanted = self._record.counts(), self._crawl.options.max_relevant or inf
        share = max((counts[Count.KEPT] + 1) / (counts[Count.PAGES] + 2), 0.1)
        return max(0, min(self._crawl.budget.page_budget - counts[Count.PAGES], (wanted - counts[Count.KEPT]) / share))

    def _take_pages(self, calls: int, pages_left: float) -> None:
        """Each new page earns its share of the calls that are left."""
        open_ids = self._rows.open_ids()
        self._candidates = {n: candidate for n, candidate in self._candidates.items() if n in open_ids}
        new, self._seen = open_ids - self._seen, set(open_ids)
        pages = pages_left + len(new)
        spare = calls - pages - len(self._candidates)
        self._asks_all = spare >= 0
        if not new:
            return
        for_links = min(pages / PAGES_PER_LINK_CALL, spare if self._asks_all else MOST_LINK_SHARE * calls)
        if not isinstance(self._crawl.learner.strategy, Adaptive):
            for_links = 0
        boost = 1 if self._has_enough_labels() else EARLY_BOOST
        self._link_credit = min(self._link_credit + len(new) * for_links / pages, 2) if for_links else 0
        self._page_credit += len(new) * boost * max(0, calls - for_links - self._page_credit) / pages
        sampled = min(SAMPLE_SHARE * calls / pages, MOST_SAMPLED / (pages + self._record.counts()[Count.PAGES]))
        for page in filter(self._may_ask, self._record.some(new, whole=False)):
            is_sampled = random.Random(digest_of(self._crawl.options.topic, page.url)).random() < sampled
            self._candidates[page.id] = _Candidate(page.url, is_sampled)

    def _may_ask(self, page: Page) -> bool:
        crawl = self._crawl
        is_content = page.status == Status.PAGE and page.kind == Kind.CONTENT and crawl.options.wants(page.language)
        if not is_content or page.url in crawl.labels.marks or page.url in crawl.labels.llm_labels or _opts_out(page):
            return False
        if not self._may_send(page.url):
            self.has_withheld = True
            return False
        return not crawl.learner.is_ruled_out(page.id)

    def _may_send(self, url: str) -> bool:
        if self._is_model_private:
            return True
        return self._crawl.scope.is_public(url) and not self._record.get_metadata(MetadataKey.PRIVATE.of(host_of(url)))

    def _page_questions(self, most: int, *, is_last: bool) -> list[Question]:
        """Pages drawn at random go first, and then those that would teach the scorer most."""
        chosen = [n for n, candidate in self._candidates.items() if candidate.is_sampled][:most]
        if not self._asks_all and not is_last:
            most = min(most, int(self._page_credit))
        if others := [n for n in self._candidates if n not in chosen] if most > len(chosen) else []:
            room = most - len(chosen)
            chosen += self._crawl.learner.most_informative(others)[:room] if len(others) > room else others
        questions = []
        for page in list(self._record.some(chosen)):
            candidate = self._candidates.pop(page.id)
            if page.url not in self._crawl.labels.marks and self._record.claim_labels([page.url], Source.LLM):
                self._page_credit -= 1
                self._under_way.add(page.id)
                questions.append(self._page_question(page, is_sampled=candidate.is_sampled))
        return questions

    def _page_question(self, page: Page, *, is_sampled: bool) -> Question:
        text = self._rows.final_text(page)
        passages = ["".join(stretches) for stretches in self._highlighter.passages(text, PASSAGES)]
        opening = text[:OPENING]
        prompt = self._prompts.page(page.shown_url, page.title, opening, [p for p in passages if p not in opening])
        relevance = self._crawl.learner.final_scores.judge([page.id]).get(page.id) if is_sampled else None
        expected = None if relevance is None else relevance >= RELEVANT
        return Question(prompt=prompt, source=Source.LLM, urls=[page.url], page_id=page.id, expected=expected)

    def _link_questions(self) -> list[Question]:
        frontier, asked = self._crawl.store.frontier, self._crawl.labels.link_labels
        if not isinstance(self._crawl.learner.strategy, Adaptive) or frontier.waiting(LEAST_SEED):
            return []
        for page in self._record.pages(self._surveyed, whole=False):
            self._surveyed = page.id
            if _opts_out(page):
                self._opted_out.add(page.url)
        entries: list[Entry] = []
        for entry in frontier.best(0.0, SEARCHED_LINKS):
            if len(entries) < MOST_LINKS and entry.url not in asked and self._may_ask_about_link(entry):
                entries.append(entry)
        links = {entry.url: (shown(entry.url, entry.address), entry.anchor) for entry in entries}
        if len(links) < LEAST_LINKS:
            return []
        urls = self._record.claim_labels(list(links)[: count_fitting(list(links.values()))], Source.LLM_ON_LINK)
        asked.update(dict.fromkeys(urls, Label(None, Source.LLM_ON_LINK)))
        if not urls:
            return []
        self._link_credit -= 1
        prompt = self._prompts.links([links[url] for url in urls])
        return [Question(prompt=prompt, source=Source.LLM_ON_LINK, urls=urls)]

    def _may_ask_about_link(self, entry: Entry) -> bool:
        """A link and its anchor are part of the page that they were found on."""
        if entry.score < LEAST_ORDINARY or entry.link_features["is_listing"][0] or len(entry.url) > LONGEST_URL:
            return False
        parent = normalise(entry.parent_url or "")
        return self._may_send(entry.url) and (not parent or (parent not in self._opted_out and self._may_send(parent)))

    def _has_enough_labels(self) -> bool:
        return len(self._crawl.learner.distillation.verdicts) >= ENOUGH_LABELS

    def _patience(self, page_id: int, usual: Delay) -> Delay | None:
        """Return how long a row waits, given what a close call would, or None if the model has no bearing on it."""
        if page_id in self._under_way:
            return Delay(inf, inf)  # the call has a deadline of its own
        if not self.is_asking or (page_id in self._seen and page_id not in self._candidates):
            return None
        if self._asks_all:
            return Delay(inf, DUE_SECONDS)
        return Delay(WAITING_PAGES, usual.seconds if self._has_enough_labels() else max(usual.seconds, DUE_SECONDS))

    @cached_property
    def _highlighter(self) -> Highlighter:
        return Highlighter(Snapshot.of(self._crawl.store))


def _opts_out(page: Page) -> bool:
    return any(not name.startswith(_NOT_ABOUT_AI) for name in page.opt_outs)
