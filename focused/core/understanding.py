"""How a crawl takes its topic."""

from collections.abc import Sequence

from focused.core.options import Options
from focused.representation.ambiguity import APART, Meaning
from focused.representation.embeddings import load_embeddings
from focused.representation.interpretation import TopicReader
from focused.representation.paraphrase import paraphrase
from focused.store.contract import Store
from focused.store.names import Memo

SHOWN_TERMS = 60


class Understanding:
    """The senses are a guess until the first hits or page settle them. From then on they are stored, and fixed."""

    def __init__(self, options: Options, store: Store, embeddings: str) -> None:
        self._store = store
        embedder = load_embeddings(embeddings, is_off="embeddings" in options.without).words
        self._has_our_vectors = embedder is load_embeddings().words
        self.reader = TopicReader(
            options.topic,
            options.language,
            embedder,
            exclude=options.exclude,
            wordnet="wordnet" not in options.without,
        )
        remembered = store.record.recall(Memo.SENSES)
        self.is_settled = remembered is not None
        self.topic = self.reader.topic(remembered if self.is_settled else self.reader.choose_senses([]))
        if self.is_settled and "lines" not in (store.record.recall(Memo.READING) or {}):
            self._describe([])

    def settle(self, samples: Sequence[str], chosen: Meaning | None = None) -> bool:
        """Choose the senses by these texts, unless the user or another worker has. Return whether the topic changed."""
        if self.is_settled:
            return False
        self.is_settled = True
        guess, own = self.topic, self.reader.names_for(chosen) if chosen else self.reader.choose_senses(samples)
        names = self._store.record.remember(Memo.SENSES, own, replace=False)
        if tuple(names) != guess.sense_names:
            self.topic = self.reader.topic(names)
        self._describe(self.reader.meanings(samples))
        return self.topic is not guess

    def _describe(self, meanings: Sequence[Meaning]) -> None:
        topic, word = self.topic, self.reader.only_word
        word = None if topic.exclusions else word
        seen = [meaning.label for meaning in meanings if meaning.is_named or meaning.vector @ topic.vector < APART / 2]
        ours = {topic.hint, *(m.label for m in meanings if m.sense in topic.senses)}
        shown = {meaning.sense for meaning in meanings}
        known = [sense.kind for sense in topic.other_senses if sense not in shown]
        terms = sorted(topic.terms, key=lambda term: -topic.terms[term])
        reading = {
            "lines": list(paraphrase(topic)),
            "other_topics": list(
                dict.fromkeys(f"{word} {label}" for label in seen + known if word and label not in ours)
            ),
            "terms": terms[:SHOWN_TERMS],
            "term_count": len(terms),
            "vector": topic.vector.astype(float).round(3).tolist() if self._has_our_vectors else None,
        }
        self._store.record.remember(Memo.READING, reading)
