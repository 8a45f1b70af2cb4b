"""Which of the topic's keywords a crawl's pages do not meet, in words for the user."""

from collections.abc import Sequence

import numpy as np

from focused.base.arrays import Flags, Floats
from focused.extraction.document import Kind
from focused.links.examples import RELEVANT
from focused.store.base import ReadableRecord
from focused.store.formats import MetadataKey
from focused.store.pages import Status

LATEST = 1_000  # training examples that are read
ABOUT = 0.5  # a keyword's strength in a page that has it in its title, or uses it often
LEAST_SHARE = 1 / 3  # of the kept pages, which should mention each keyword


class Coverage:
    """How well each of the latest content pages meets each keyword."""

    def __init__(self, record: ReadableRecord) -> None:
        reading = record.get_metadata(MetadataKey.READING) or {}
        self._groups: Sequence[Sequence[str]] = reading.get("keywords", ())  # one for each of the topic's alternatives
        size, after = sum(map(len, self._groups)), max(0, record.last_id() - LATEST)
        relevances = {n: relevance for n, _, status, relevance in record.verdicts(after) if status == Status.PAGE}
        strengths: dict[int, Floats] = {}
        for page_id, example in record.training_examples(after):
            page = example.page_features
            if page_id in relevances and page and page.kind == Kind.CONTENT and len(page.strengths) == size:
                strengths[page_id] = page.strengths
        self._strengths = np.array(list(strengths.values())).reshape(len(strengths), size)
        self._is_kept = np.array([relevances[page_id] >= RELEVANT for page_id in strengths], bool)

    def why_none_kept(self) -> str:
        """Return a sentence on the part of the topic that was not found, or "" if there is nothing to say."""
        if not self._strengths.size:
            return ""
        best = self._strengths.max(axis=0)
        if unmentioned := self._lacking(best == 0):
            return f"No page mentions {unmentioned}."
        if passing := self._lacking(best < ABOUT):
            return f"No page is about {passing}."
        if min(map(len, self._groups)) > 1:
            return "Pages were found on each of the topic's words, but none on the whole of it."
        return ""

    def partial_match(self) -> str:
        """Return a warning if most kept pages lack a part of a topic of several words, or else ""."""
        kept = self._strengths[self._is_kept]
        if not kept.size or min(map(len, self._groups)) < 2:
            return ""
        if lacking := self._lacking((kept > 0).mean(axis=0) < LEAST_SHARE):
            return f"Most of the kept pages do not mention {lacking}, so they may meet only a part of the topic."
        return ""

    def _lacking(self, is_lacking: Flags) -> str:
        """Return those keywords in quotes, or "" if one of the topic's alternatives lacks none."""
        flags = iter(is_lacking.tolist())
        by_group = [[word for word in group if next(flags)] for group in self._groups]
        if not all(by_group):
            return ""
        return " or ".join(dict.fromkeys(f'"{word}"' for group in by_group for word in group))
