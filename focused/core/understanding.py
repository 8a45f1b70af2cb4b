"""How a crawl takes its topic."""

from collections.abc import Sequence
from dataclasses import asdict

from focused.core.options import Options
from focused.representation.embeddings import load_embedder
from focused.representation.topic import TopicReader
from focused.store.contract import Store
from focused.store.names import Memo

SHOWN_TERMS = 60


class Understanding:
    """The senses are a guess until the first hits or page settle them. From then on they are stored, and fixed."""

    def __init__(self, options: Options, store: Store, embeddings: str) -> None:
        self._store = store
        self.reader = TopicReader(
            options.topic,
            options.language,
            load_embedder(embeddings, is_off="embeddings" in options.without),
            exclude=options.exclude,
            wordnet="wordnet" not in options.without,
        )
        remembered = store.record.recall(Memo.SENSES)
        self.is_settled = remembered is not None
        self.topic = self.reader.topic(remembered if self.is_settled else self.reader.choose_senses([]))

    def settle(self, samples: Sequence[str]) -> bool:
        """Choose the senses by these texts, unless someone has already. Return whether the topic changed."""
        if self.is_settled:
            return False
        self.is_settled = True
        record, guess = self._store.record, self.topic
        names = record.remember(Memo.SENSES, self.reader.choose_senses(samples), replace=False)
        if tuple(names) != guess.sense_names:
            self.topic = self.reader.topic(names)
        terms = sorted(self.topic.terms, key=lambda term: -self.topic.terms[term])
        senses = {name: [asdict(sense) for sense in getattr(self.topic, name)] for name in ("senses", "other_senses")}
        record.remember(Memo.READING, {**senses, "terms": terms[:SHOWN_TERMS], "term_count": len(terms)})
        return self.topic is not guess
