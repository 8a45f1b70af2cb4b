"""How a crawl takes its topic, and reads documents in that light."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from focused.arrays import Integers
from focused.core.duplicates import sketch_of
from focused.core.options import Options
from focused.extraction.document import Document
from focused.frontier.contract import Store
from focused.representation.attributes import Observation, Observer
from focused.representation.embeddings import Embedder, NoEmbeddings
from focused.representation.topic import Topic, TopicReader

SHOWN_TERMS = 60


@dataclass(frozen=True, kw_only=True, slots=True)
class Reading:
    """A document, with only the links that may be followed, and its numbers."""

    document: Document
    observation: Observation
    sketch: Integers


class Understanding:
    """The senses are a guess until the first hits or page settle them. From then on they are stored, and fixed."""

    def __init__(self, options: Options, store: Store, embedder: Embedder) -> None:
        self._store = store
        self._reads_urls = "urls" not in options.without
        self._embedder = NoEmbeddings() if "embeddings" in options.without else embedder
        self.reader = TopicReader(
            options.topic,
            options.language,
            self._embedder,
            exclude=options.exclude,
            wordnet="wordnet" not in options.without,
        )
        remembered = store.recall("senses")
        self.is_settled = remembered is not None
        self.sense_names: list[str] = remembered if self.is_settled else self.reader.choose_senses([])
        self.topic, self.observer = self._adopt()

    def settle(self, samples: Sequence[str]) -> bool:
        """Choose the senses by these texts, unless someone has already. Return whether the topic changed."""
        if self.is_settled:
            return False
        self.is_settled = True
        guess: list[str] = self.sense_names
        self.sense_names = self._store.remember("senses", self.reader.choose_senses(samples), replace=False)
        if self.sense_names != guess:
            self.topic, self.observer = self._adopt()
        terms = sorted(self.topic.terms, key=lambda term: -self.topic.terms[term])
        senses = {name: [asdict(sense) for sense in getattr(self.topic, name)] for name in ("senses", "other_senses")}
        self._store.remember("reading", {**senses, "terms": terms[:SHOWN_TERMS], "term_count": len(terms)})
        return bool(self.sense_names != guess)

    def read(self, document: Document) -> Reading:
        sketch = sketch_of(document.title, document.text)
        return Reading(document=document, observation=self.observer.observe(document), sketch=sketch)

    def _adopt(self) -> tuple[Topic, Observer]:
        topic = self.reader.topic(self.sense_names)
        return topic, Observer(topic, self._embedder, reads_urls=self._reads_urls)
