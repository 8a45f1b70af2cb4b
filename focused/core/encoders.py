"""Which vectors a crawl goes by."""

from collections.abc import Collection, Iterator

from focused.base.errors import FocusedError
from focused.core.options import ANY, Options
from focused.intelligence.models.files import Model
from focused.representation.embeddings import KEYWORDS, STATIC, load_embeddings
from focused.representation.encoder import ENGLISH, MULTILINGUAL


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
        self.name = begun_with or STATIC  # earlier releases stored no name for those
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
                f"{error} Run `focused download{which}` when it can be reached. {other} set {instead}."
            ) from None

    def notices(self, model: Model) -> Iterator[str]:
        if self.name != self._wanted:
            instead = {KEYWORDS: "keywords alone", STATIC: "English word vectors"}.get(self.name, self.name)
            yield f"Judging by {instead}, as this crawl began. A new crawl would use {self._wanted}."
        if not load_embeddings(self.name).is_shipped:
            yield f"The scorer was fitted to other vectors than {self.name}: check its first verdicts."
        if model.had_page_weights:
            yield "This model file is of an earlier release. Its link models are used, with the shipped page scorer."
