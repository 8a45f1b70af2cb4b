"""The encoder and the word senses with which a crawl takes its topic."""

from collections.abc import Collection, Iterator, Sequence

from focused.base.errors import FocusedError
from focused.base.terminal import program
from focused.crawler.options import ANY, Options
from focused.links.model_files import Model
from focused.store.base import Store
from focused.store.formats import MetadataKey
from focused.text.encoders import ENGLISH, KEYWORDS, MULTILINGUAL, STATIC, load_embeddings
from focused.topic.builder import TopicBuilder
from focused.topic.lexicon import keywords_of
from focused.topic.senses import LEAST_HITS, Meaning, rivals_of
from focused.topic.topic import paraphrase

SHOWN_TERMS = 60


def encoder_for(languages: Collection[str]) -> str:
    return ENGLISH if set(languages) <= {"en", ANY} else MULTILINGUAL


def wanted_encoder(options: Options, given: str) -> str:
    """A topic in another script is not English, whatever `language` is by default."""
    if given or "embeddings" in options.without:
        return given or STATIC
    return encoder_for([options.language, *options.languages]) if options.is_in_latin_script else MULTILINGUAL


class EncoderChoice:
    """Fetches the encoder that a crawl wants, or the one that it has `begun_with`. No other takes its place."""

    def __init__(self, options: Options, given: str, begun_with: str | None = None) -> None:
        self._options = options
        self._wanted = wanted_encoder(options, given)
        self._given = given
        if begun_with is None or given:
            self.name = self._wanted
            self._load(is_begun=self.name == begun_with)
        else:
            self.resume(begun_with)

    def resume(self, begun_with: str) -> None:
        """A crawl's stored numbers hold only for the encoder that it began with."""
        self.name = begun_with
        self._load(is_begun=True)

    def _load(self, *, is_begun: bool) -> None:
        try:
            load_embeddings(self.name)
        except FocusedError as error:
            languages = " ".join(sorted({self._options.language, *self._options.languages} - {"en", ANY})) or "zh"
            which = f" -s FOCUSED_EMBEDDINGS={self._given}" if self._given else f" {languages}"
            other = "This crawl began with it, and needs it to go on; only a new one can" if is_begun else "Or"
            instead = "FOCUSED_EMBEDDINGS to a model's folder, or to keywords, which miss many relevant pages"
            if self.name == ENGLISH:
                which, instead = "", "FOCUSED_EMBEDDINGS=static, which needs no download and is less accurate"
            raise FocusedError(
                f"{error} Run `{program()} download{which}` when it can be reached. {other} set {instead}."
            ) from None

    def notices(self, model: Model | None = None) -> Iterator[str]:
        if self.name != self._wanted:
            instead = {KEYWORDS: "keywords alone", STATIC: "English word vectors"}.get(self.name, self.name)
            yield f"Judging by {instead}, as this crawl began. A new crawl would use {self._wanted}."
        if not load_embeddings(self.name).is_shipped:
            yield f"The scorer was fitted to other vectors than {self.name}: check its first verdicts."
        if model and model.had_page_weights:
            yield "This model file is of an earlier release. Its link models are used, with the shipped page scorer."


class TopicSetup:
    """The senses are a guess until the first hits or page choose them. From then on they are stored, and fixed."""

    def __init__(self, options: Options, store: Store, embeddings: str) -> None:
        self._store = store
        embedder = load_embeddings(embeddings, is_off="embeddings" in options.without).words
        self._has_our_vectors = embedder is load_embeddings().words
        self.builder = TopicBuilder(
            options.topic,
            options.language,
            embedder,
            exclude=options.exclude,
            wordnet="wordnet" not in options.without,
        )
        remembered = store.record.get_metadata(MetadataKey.SENSES)
        self.has_final_senses = remembered is not None
        self.topic = self.builder.topic(remembered if self.has_final_senses else self.builder.choose_senses([]))
        if self.has_final_senses and "keywords" not in (store.record.get_metadata(MetadataKey.READING) or {}):
            self._describe([])

    def choose_senses(self, samples: Sequence[str], chosen: Meaning | None = None) -> bool:
        """Choose the senses by these texts, unless the user or another worker has. Return whether the topic changed."""
        if self.has_final_senses:
            return False
        self.has_final_senses = True
        guess, own = self.topic, self.builder.names_for(chosen) if chosen else self.builder.choose_senses(samples)
        names = self._store.record.set_metadata(MetadataKey.SENSES, own, replace=False)
        if tuple(names) != guess.sense_names:
            self.topic = self.builder.topic(names)
        self._describe(self.builder.meanings(samples))
        return self.topic is not guess

    def _describe(self, meanings: Sequence[Meaning]) -> None:
        topic = self.topic
        terms = sorted(topic.terms, key=lambda term: -topic.terms[term])
        reading = {
            "lines": list(paraphrase(topic)),
            "keywords": list(filter(None, keywords_of(topic))),
            "other_topics": self._other_topics(meanings),
            "terms": terms[:SHOWN_TERMS],
            "term_count": len(terms),
            "vector": topic.vector.astype(float).round(3).tolist() if self._has_our_vectors else None,
        }
        self._store.record.set_metadata(MetadataKey.READING, reading)

    def _other_topics(self, meanings: Sequence[Meaning]) -> list[str]:
        """Return topics that ask for the other senses of a one-word topic, first those that the hits show."""
        topic, word = self.topic, self.builder.only_word
        if not word or topic.exclusions:
            return []
        rivals = rivals_of(topic.senses, topic.other_senses)
        labels = []
        for meaning in meanings:
            is_likely = not meaning.sense or meaning.sense in rivals or meaning.hits >= LEAST_HITS
            if meaning.is_named and is_likely and meaning.sense not in topic.senses:
                labels.append(meaning.label)
        seen = {meaning.sense for meaning in meanings}
        labels += [sense.kind for sense in rivals if sense not in seen]
        return [f"{word} {label}" for label in dict.fromkeys(labels) if label != topic.hint]
