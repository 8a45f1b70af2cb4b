"""What the user and a language model have told a crawl: labels, example documents and a description of the topic."""

from collections.abc import Mapping, Sequence

from focused.base.arrays import key_of
from focused.crawler.lookup import as_crawled
from focused.extraction.document import Document
from focused.extraction.strings import NO_ADDRESS
from focused.extraction.urls import spellings
from focused.relevance.labels import Description, Label, Source, verdicts_in
from focused.store.base import Store
from focused.store.formats import Count, MetadataKey

DOCUMENT_CHARACTERS = 30_000  # that are kept of each of the user's own documents


class Labels:
    """A crawl's labels, in its store and in memory. The `Learner` decides what follows from a change."""

    def __init__(self, store: Store, *, renders: bool = False) -> None:
        self._store = store
        self._renders = renders
        self.marks: Mapping[str, bool] = verdicts_in(store.record.labels())  # the user's verdicts, by URL
        self.llm_labels = store.record.labels(Source.LLM)  # on pages
        self.link_labels = store.record.labels(Source.LLM_ON_LINK)
        self.link_verdicts = by_key(verdicts_in(self.link_labels))  # the strategy holds this very dict
        self._llm_answers = store.record.counts()[Count.LLM_ANSWERS]

    def mark(self, marks: Mapping[str, bool | None]) -> bool:
        """Store the user's verdicts on URLs, where None takes one back. Return whether any has changed."""
        marks = {spelling: verdict for url, verdict in marks.items() for spelling in self._stored_spellings(url)}
        if all(self.marks.get(url) == verdict for url, verdict in marks.items()):
            return False
        record = self._store.record
        record.label({url: None if verdict is None else Label(verdict) for url, verdict in marks.items()})
        self.marks = verdicts_in(record.labels())
        return True

    def _stored_spellings(self, url: str) -> list[str]:
        """Return the spellings of a URL that the crawl has, or else the URL."""
        url = as_crawled(url, renders=self._renders)
        candidates = spellings(url)
        if len(candidates) == 1:
            return [url]
        return [known for known in candidates if self._store.frontier.find(known)] or [url]

    def store_llm_labels(self, labels: Mapping[str, Label], source: Source) -> None:
        """Store one answer of the language model, on a page or on links."""
        self._store.record.label(labels, source)
        self._store.record.increment(Count.LLM_ANSWERS)
        self._llm_answers += 1

    def unread_llm_labels(self) -> dict[Source, dict[str, Label]]:
        """Return all the language model's labels if another process has added some since the last call, else none."""
        record = self._store.record
        answers = record.counts()[Count.LLM_ANSWERS]
        if answers == self._llm_answers:
            return {}
        self._llm_answers = answers
        return {source: record.labels(source) for source in (Source.LLM, Source.LLM_ON_LINK)}

    def note_llm_labels(self, labels: Mapping[str, Label], source: Source) -> dict[str, bool]:
        """Take stored labels of the language model into memory. Return the verdicts among them that are new."""
        known = self.llm_labels if source == Source.LLM else self.link_labels
        new = verdicts_in({url: label for url, label in labels.items() if known.get(url) != label})
        known.update(labels)
        if source == Source.LLM_ON_LINK:
            self.link_verdicts.update(by_key(new))
        return new

    def remove_llm_label(self, url: str) -> None:
        self._store.record.label({url: None}, Source.LLM)
        del self.llm_labels[url]

    def documents(self) -> list[tuple[Document, bool]]:
        """Return the user's own examples and counterexamples, each with its verdict."""
        stored = self._store.record.get_metadata(MetadataKey.DOCUMENTS) or ()
        return [(Document(url=NO_ADDRESS, title=title, text=text), verdict) for title, text, verdict in stored]

    def replace_documents(self, by_verdict: Mapping[bool, Sequence[Document]]) -> bool:
        """Store examples and counterexamples, each in place of any earlier ones. Return whether they differ."""
        stored = self._store.record.get_metadata(MetadataKey.DOCUMENTS) or []
        documents = [[title, text, verdict] for title, text, verdict in stored if verdict not in by_verdict]
        for verdict, given in by_verdict.items():
            documents += [[each.title, each.judged_text[:DOCUMENT_CHARACTERS], verdict] for each in given]
        documents.sort()
        if documents == stored:
            return False
        self._store.record.set_metadata(MetadataKey.DOCUMENTS, documents)
        return True

    @property
    def description(self) -> Description:
        """What a language model has said of the topic. Its fields are empty if none has."""
        return Description(*self._store.record.get_metadata(MetadataKey.DESCRIPTION) or ())

    def describe(self, description: Description) -> None:
        self._store.record.set_metadata(MetadataKey.DESCRIPTION, description)


def by_key(verdicts: Mapping[str, bool]) -> dict[int, bool]:
    """Return the verdicts under the keys of their URLs."""
    return {key_of(url): verdict for url, verdict in verdicts.items()}
