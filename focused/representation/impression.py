"""A downloaded page as numbers: all that the judge and the strategies keep of it."""

from dataclasses import dataclass, field

import numpy as np

from focused.base.arrays import Floats, Integers
from focused.extraction.document import Kind

SIGNALS = (
    "body_meaning",
    "opening_meaning",
    "url_meaning",
    "links_meaning",
    "keyword_density",
    "opening_keywords",
    "url_keywords",
    "term_density",
    "opening_terms",
    "has_terms",
    "title_meaning",
    "body_lead",
    "opening_lead",
    "near_words",
    "near_opening",
    "nearest_word",
    "weakest_subject",
    "weakest_meaning",
    "narrowed_mention",
    "narrowed_word",
    "named_member",
    "named_outsider",
    "defined_member",
    "defined_outsider",
    # These are the same for all of a topic's pages, and set the bar.
    "is_class",
    "is_phrase",
    "has_conditions",
    "breadth",
)
MOST_QUALIFIERS = 3


@dataclass(frozen=True, kw_only=True, slots=True)
class Impression:
    key: int  # the URL's hash
    folders: Integers  # hashes of its folder and the two above
    signals: Floats  # named by SIGNALS; none depends on any other page
    # For each of the topic's qualifiers a 1, and for the likeliest exclusion a -1, each followed by its SUPPORT.
    conditions: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    vector: Floats
    words: Integers  # hashes of its distinct stems
    links: Integers  # hashes of the URLs that its content links to
    kind: Kind = Kind.CONTENT
    language: int = 0  # a hash; 0 if unknown
