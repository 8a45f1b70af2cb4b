"""A downloaded page as numbers: all that the scorer and the strategies keep of it."""

from dataclasses import dataclass, field

import numpy as np

from focused.base.arrays import Floats, Integers
from focused.extraction.document import Kind

# Each is a similarity or a count, never a word, so one set of weights serves any topic.
WORD_FEATURES = (
    *("keywords", "opening_keywords", "title_keywords", "url_keywords", "keyword_density", "rarest_keyword"),
    *("keyword_pairs", "keyword_spread", "term_density", "opening_terms", "title_term"),
    *("narrow_density", "narrow_title", "no_sibling_title", "no_siblings"),
    *("qualifier_mention", "qualifier_share", "qualifier_title"),
    *("has_qualifiers", "has_terms", "has_title", "topic_words", "length"),
)
VECTOR_FEATURES = (
    *("body_cosine", "body_z", "opening_cosine", "title_cosine", "passage_cosine"),
    *("widened_body", "widened_opening", "widened_title", "widened_url", "widened_links", "body_lead"),
    *("near_words", "near_opening", "weighted_keywords", "soft_keywords", "weakest_soft_keyword"),
    *("vector_spread", "vector_generality"),
)
ENCODER_FEATURES = (
    *("encoded_cosine", "encoded_centred", "encoded_z", "encoded_title", "encoded_alternative", "encoded_widened"),
    *("encoded_sibling_lead", "encoded_spread", "encoded_generality"),
)
SIGNALS = (*WORD_FEATURES, *VECTOR_FEATURES, *ENCODER_FEATURES, "has_vectors", "is_encoded")
EXCLUSION_FEATURES = ("title", "opening", "density", "share", "meaning")


def _nothing() -> Floats:
    return np.zeros(0, np.float32)


@dataclass(frozen=True, kw_only=True, slots=True)
class Impression:
    key: int  # the URL's hash
    folders: Integers  # hashes of its folder and the two above
    signals: Floats  # named by SIGNALS; none depends on any other page
    lacks_quote: bool = False  # it does not contain what the topic has in quotes
    exclusion: Floats = field(default_factory=_nothing)  # EXCLUSION_FEATURES of the likeliest that it mentions, if any
    vector: Floats  # of the same kind as its links' vectors
    encoding: Floats = field(default_factory=_nothing)  # by the sentence encoder, if that read it
    words: Integers  # hashes of its distinct stems
    links: Integers  # hashes of the URLs that its content links to
    kind: Kind = Kind.CONTENT
    language: int = 0  # a hash; 0 if unknown
