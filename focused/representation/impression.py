"""A downloaded page as numbers: all that the judge and the strategies keep of it."""

from dataclasses import dataclass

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
)


@dataclass(frozen=True, kw_only=True, slots=True)
class Impression:
    key: int  # the URL's hash
    folders: Integers  # hashes of its folder and the two above
    signals: Floats  # named by SIGNALS; none depends on any other page
    excluded: float  # how much it speaks of the excluded words, 0 to 1
    vector: Floats
    words: Integers  # hashes of its distinct stems
    links: Integers  # hashes of the URLs that its content links to
    kind: Kind = Kind.CONTENT
    language: int = 0  # a hash; 0 if unknown
