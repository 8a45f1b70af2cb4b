"""Which vectors a crawl goes by."""

from collections.abc import Collection, Iterator

from focused.base.errors import FocusedError
from focused.core.options import ANY, Options
from focused.intelligence.models.files import Model
from focused.representation import hub
from focused.representation.embeddings import BUILT_IN, KEYWORDS, MULTILINGUAL, load_embedder, title_of


def encoder_for(languages: Collection[str]) -> str:
    return BUILT_IN if set(languages) <= {"en", ANY} else MULTILINGUAL


def wanted_encoder(options: Options, given: str) -> str:
    """A topic in another script is not English, whatever `language` is by default."""
    if given or "embeddings" in options.without:
        return given
    return encoder_for([options.language, *options.languages]) if options.is_in_latin_script else MULTILINGUAL


class EncoderChoice:
    """Fetches the encoder that a new crawl wants. If that is ours and cannot be had, keywords take its place."""

    def __init__(self, options: Options, given: str) -> None:
        self._options = options
        self._wanted = self.name = wanted_encoder(options, given)
        self._trouble = ""
        if self.name == MULTILINGUAL and not given:
            try:
                hub.fetch(self.name)
            except FocusedError as error:
                self.name, self._trouble = BUILT_IN if self._is_english() else KEYWORDS, str(error)
        load_embedder(self.name)

    def resume(self, begun_with: str) -> None:
        """A crawl's stored numbers hold only for the encoder that it began with."""
        if begun_with == MULTILINGUAL and self._trouble:
            raise FocusedError(f"This crawl began with a sentence encoder, and needs it to go on. {self._trouble}")
        self.name = begun_with

    def notices(self, model: Model) -> Iterator[str]:
        instead = "keywords alone" if self.name == KEYWORDS else "English word vectors"
        if self._trouble:
            languages = " ".join(sorted({self._options.language, *self._options.languages} - {"en", ANY})) or "zh"
            yield (
                f"Judging by {instead}, which miss many relevant pages: {self._trouble}"
                f" `focused download {languages}` fetches it for later crawls."
            )
        elif self.name != self._wanted:
            yield f"Judging by {instead}, as this crawl began. A new crawl would use {title_of(self._wanted)}."
        fitted_to = model.judges[load_embedder(self.name).basis].encoder
        if fitted_to != title_of(self.name) and "embeddings" not in self._options.without:
            yield f"The page judge was fitted to {fitted_to}, not {title_of(self.name)}: check its first verdicts."

    def _is_english(self) -> bool:
        return self._options.language == "en" and self._options.is_in_latin_script
